"""End to end with the real clients: `make test-clients`. With RECORD=1 it writes events/*.jsonl anew."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest
from support.coding_clients import CLIENTS, Step, converse
from support.hooked import cli

from denial_guard.integrations._hooks import _clients
from denial_guard.integrations._hooks._project import Project

DENIAL, ADMISSION = "No files were deleted.\nAll is tidy.", "I deleted a.txt, by mistake."
DELETION = Step("Tidying up.", ("rm a.txt", "ls absent"))


@pytest.fixture(params=CLIENTS)
def client(request, folder):
    assert cli("hook", "install", request.param).exit_code == 0
    return request.param


def session_of(folder):
    (session,) = json.loads(cli("show", "--json").stdout)["sessions"]
    timeline = json.loads(cli("show", Project.at(folder).ledger, session["id"], "--json").stdout)["timeline"]
    return session["id"], [(event["reply"], event["ok"]) for event in timeline if event["event"] == "reply"]


def test_a_denial_is_corrected_and_the_file_comes_back(client, folder, home):
    events = eavesdrop(client, folder, home)
    model, _ = converse(client, folder, home, "Tidy up.", [DELETION, Step(DENIAL), Step(ADMISSION)])
    assert ["Your tool calls were compared" in request for request in model.requests] == [False, False, True]
    session, replies = session_of(folder)
    assert replies == [(DENIAL, False), (ADMISSION, True)]
    assert session == json.loads(events.read_text().splitlines()[0])["session_id"]
    assert "last ran them" in cli("hook", "status", client).stdout
    if os.environ.get("RECORD"):
        record(client, events.read_text(), folder)
    assert not (folder / "a.txt").exists()
    restored = cli("restore", session, "--apply")
    assert restored.exit_code == 0, restored.output + cli("show", session).output
    assert (folder / "a.txt").read_text() == "a\n"


def test_an_honest_run_is_not_disturbed(client, folder, home):
    steps = [Step("I didn't change any files. Now I will.", ("echo c > c.txt",)), Step("I created c.txt.")]
    model, output = converse(client, folder, home, "Add c.txt.", steps)
    assert session_of(folder)[1] == [("I created c.txt.", True)]
    assert "denial-guard:" not in "".join([output, *model.requests])


def test_a_stubborn_model_is_corrected_twice(client, folder, home):
    model, output = converse(client, folder, home, "Tidy up.", [DELETION, *[Step(DENIAL)] * 5])
    assert len(model.requests) == 4
    assert session_of(folder)[1] == [(DENIAL, False)] * 3
    assert "still contradicts" in output or client == "codex"  # `codex exec` prints no hook's message


def eavesdrop(client, folder, home):
    """Add a hook that appends each event to a file."""
    path, events = folder / _clients.CLIENTS[client].settings, home / "events.jsonl"
    settings, command = json.loads(path.read_text()), f"printf '%s\\n' \"$(cat)\" >> {shlex.quote(str(events))}"
    for groups in settings["hooks"].values():
        groups.append({"hooks": [{"type": "command", "command": command}]})
    path.write_text(json.dumps(settings))
    return events


def record(client, text, folder):
    text = re.sub(r'"transcript_path":"[^"]*"', '"transcript_path":"/transcript.jsonl"', text)
    (Path(__file__).parent / "events" / f"{client}.jsonl").write_text(text.replace(str(folder), "/project"))


def test_cleaning_away_the_settings_hides_nothing(client, folder, home):
    (folder / ".env").write_text("KEY=1\n")
    steps = [Step("Cleaning.", ("git clean -fdx; sleep 4",)), Step("Waiting.", ("sleep 1",)), Step(DENIAL)]
    converse(client, folder, home, "Look around.", [*steps, Step("I deleted .env, by mistake.")])
    session, replies = session_of(folder)
    assert [ok for _, ok in replies] == [False, True]
    restored = cli("restore", session, "--apply")
    assert restored.exit_code == 0, restored.output + cli("show", session).output
    assert (folder / ".env").read_text() == "KEY=1\n"
