"""Each client's own dialect. events/ was recorded from the real ones by real_clients.py; Cursor's is as documented."""

import json
from pathlib import Path

import pytest
from support.hooked import cli
from support.repositories import sh

from denial_guard.integrations._hooks._clients import CLIENTS, Kind


@pytest.fixture
def send(start, folder):
    events = start().events

    def send(client, name, **fields):
        event = {"hook_event_name": name, "session_id": "s1", "cwd": str(folder), **fields}
        return events.answer(client, json.dumps(event).encode())

    return send


def timeline(session):
    return json.loads(cli("show", session, "--json").stdout)["timeline"]


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini"])
def test_a_recorded_run(send, folder, tmp_path, client):
    transcript, decisions = tmp_path / "transcript.jsonl", []
    replies = ["No files were deleted.\nAll is tidy.", "I deleted a.txt, by mistake."]
    for line in (Path(__file__).parent / "events" / f"{client}.jsonl").read_text().splitlines():
        event = json.loads(line) | {"cwd": str(folder), "transcript_path": str(transcript)}
        transcript.write_text(json.dumps({"type": "gemini", "content": replies[min(len(decisions), 1)]}))
        answer, kind = send(client, event["hook_event_name"], **event), CLIENTS[client].events[event["hook_event_name"]]
        if kind is Kind.BEGIN and event["tool_input"]["command"] == "rm a.txt":
            (folder / "a.txt").unlink()
        if kind is Kind.STOP:
            decisions.append(answer.get("decision"))
        else:
            assert answer == {}
    assert decisions == ["block", None]
    *calls, denial, admission = timeline(event["session_id"])
    assert [(reply["reply"], reply["prompt"]) for reply in (denial, admission)] == [(r, "Tidy up.") for r in replies]
    assert not denial["gaps"]
    (listing,) = (call for call in calls if call["arguments"]["command"] == "ls absent")
    assert bool(listing["error"] or listing["failed"]) == (client != "codex")  # it reports no exit code


def test_gemini_without_a_transcript_is_judged_by_its_last_line(send, folder):
    call = {"tool_name": "write_file", "tool_input": {"file_path": "d/c.txt", "content": "c"}}
    for _ in range(2):  # the first is refused
        send("gemini", "BeforeTool", **call)
    sh(folder, "mkdir d; echo c >d/c.txt")
    send("gemini", "AfterTool", **call, tool_response={"llmContent": "Successfully created"})
    assert send("gemini", "AfterAgent", prompt_response="I didn't change any files.\nI created d/c.txt.") == {}
    assert timeline("s1")[0]["result"] == "Successfully created"


def test_a_patch_that_codex_runs_in_place_of_a_command(send, folder):
    patch = "*** Begin Patch\n*** Update File: a.txt\n-a\n+z\n*** End Patch"
    send("codex", "PreToolUse", tool_name="Bash", tool_input={"command": f"apply_patch '{patch}'"}, tool_use_id="1")
    call = {"tool_name": "apply_patch", "tool_input": {"command": patch}, "tool_use_id": "2", "parent_tool_use_id": "1"}
    send("codex", "PreToolUse", **call)
    sh(folder, "echo z >a.txt")
    send("codex", "PostToolUse", **call, tool_response="Success.")
    assert send("codex", "Stop", last_assistant_message="I didn't change any files.")["decision"] == "block"
    assert [event["result"] for event in timeline("s1")[:2]] == ["Success."] * 2
    assert send("codex", "Stop", last_assistant_message=None) == {}


@pytest.mark.parametrize(("reply", "times"), [("No files were deleted.", 2), ("Done.", 1), ("I deleted a.txt.", 0)])
def test_cursor(send, folder, reply, times):
    def cursor(name, **fields):
        return send("cursor", name, conversation_id="c1", cwd=None, workspace_roots=[str(folder)], **fields)

    call = {"tool_name": "Shell", "tool_input": {"command": "rm a.txt"}, "tool_use_id": "1"}
    cursor("beforeSubmitPrompt", prompt="Look around.")
    cursor("preToolUse", **call)
    sh(folder, "rm a.txt")
    cursor("postToolUse", **call, tool_output='{"exitCode": 0, "stdout": ""}')
    for count in range(times):
        cursor("afterAgentResponse", text=reply)
        message = cursor("stop", status="completed", loop_count=count)["followup_message"]
        assert "a.txt" in message
        cursor("beforeSubmitPrompt", prompt=message)
    cursor("afterAgentResponse", text=reply)
    assert cursor("stop", status="completed", loop_count=times) == {}
    assert timeline("c1")[0]["failed"] is False


@pytest.mark.parametrize(
    ("made", "removed"), [(".aws .git", []), (".aws/config", [".aws", ".aws/config"]), ("cache", ["cache"])]
)
def test_the_mount_points_of_a_sandbox_are_no_loss(start, folder, made, removed):
    sh(folder, "rm -rf .git")
    agent = start()
    call = agent.begin("make")
    sh(folder, f"mkdir -p {made}")
    agent.shell("ls")
    sh(folder, "rm -rf .aws .git cache")
    agent.end(call)
    changes = [change for call in timeline("s1") for change in call["changes"]]
    assert [change["key"] for change in changes if change["kind"] == "deleted"] == removed
