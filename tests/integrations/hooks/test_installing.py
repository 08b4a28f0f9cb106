import json
import tomllib

import pytest
from support.hooked import Agent, cli
from support.repositories import sh

from denial_guard.integrations._hooks._clients import CLIENTS
from denial_guard.integrations._hooks._project import Options, Project, find_project, ledger_and_session

THEIRS = {"é": [1], "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "PreToolUse": []}}


def settings(folder, content=None, client="claude-code"):
    path = folder / CLIENTS[client].settings
    if content is not None:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    return path


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("content", [None, b"", b"{}", b"\xef\xbb\xbf" + json.dumps(THEIRS, indent="\t").encode()])
def test_install_repeats_and_uninstall_leaves_things_as_they_were(folder, client, content):
    path = settings(folder, content, client)
    listing = "find . -path ./.git -prune -o -printf '%p %m\\n' | sort; cat .git/info/exclude"
    before = sh(folder, listing)
    assert cli("hook", "install", client).exit_code == 0
    installed = path.read_bytes()
    assert all(json.loads(installed)["hooks"][event] for event in CLIENTS[client].events)
    assert (b"say done" in installed) == (b"say done" in (content or b""))
    cli("hook", "install", client)
    assert path.read_bytes() == installed
    assert cli("hook", "uninstall", client).exit_code == 0
    assert sh(folder, listing) == before
    assert content is None or path.read_bytes() == content


def test_uninstall_keeps_what_was_added_since(folder):
    cli("hook", "install", "claude-code")
    data, theirs = json.loads(settings(folder).read_text()), {"type": "command", "command": "say done"}
    data["hooks"]["Stop"][0]["hooks"].append(theirs)
    settings(folder, json.dumps({**data, "model": "large"}).encode())
    cli("hook", "uninstall", "claude-code")
    assert json.loads(settings(folder).read_text()) == {"hooks": {"Stop": [{"hooks": [theirs]}]}, "model": "large"}


def test_a_linked_settings_file_stays_a_link(folder, home):
    sh(folder, f"echo {{}} >{home}/shared.json; mkdir .claude; ln -s {home}/shared.json .claude/settings.local.json")
    cli("hook", "install", "claude-code")
    assert "Stop" in json.loads((home / "shared.json").read_text())["hooks"]


@pytest.mark.parametrize("content", [b"{", b"// note\n{}", b"[]", b'{"hooks": []}', b'{"hooks": {"Stop": 1}}', b"\xff"])
def test_settings_that_cannot_be_read_are_refused(folder, content):
    path = settings(folder, content)
    result = cli("hook", "install", "claude-code")
    assert (result.exit_code, path.read_bytes()) == (2, content)
    assert str(path) in result.stderr
    assert find_project() is None


@pytest.mark.parametrize(
    "options", [("--db", "absent.db"), ("--reviewer", "large"), ("--ignore", "a\\"), ("--ignore", "\udcff")]
)
def test_options_that_cannot_work_are_refused(folder, options, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    assert cli("hook", "install", "codex", *options).exit_code == 2
    assert not (folder / ".codex").exists()


def test_a_folder_that_would_hold_its_own_ledger_is_refused(home, monkeypatch):
    monkeypatch.chdir(home)
    assert "would lie inside" in cli("hook", "install", "codex").stderr


def test_options_are_kept_privately_outside_the_project(folder):
    (folder / "app.db").touch()
    cli("hook", "install", "codex", "--db", "app.db", "--db", "sqlite:///app.db", "--ignore", 'é "x"/')
    cli("hook", "install", "gemini", "--mode", "record")
    project = find_project(folder / "deeper")
    options = tomllib.loads(project.options_file.read_text())
    assert (options["db"], options["ignore"], options["mode"]) == ([str(folder / "app.db")], ['é "x"/'], "record")
    assert project.state.stat().st_mode & 0o077 == 0
    assert not project.state.is_relative_to(folder)


@pytest.mark.parametrize(
    ("line", "cause"),
    [("mod = 'x'", "'mod'"), ("db = 'x'", "list"), ("mode = 'x'", "record"), ("db = ['app.db']", "whole path")],
)
def test_a_mistake_in_the_options_is_named(folder, line, cause):
    cli("hook", "install", "codex")
    Project.at(folder).options_file.write_text(f"folder = '{folder}'\n{line}")
    assert cause in cli("hook", "status", "codex").stderr


def test_a_reviewer_in_the_project_is_found_and_can_be_switched_off(folder):
    cli("hook", "install", "codex", "--reviewer-command", "cat ./a.txt -")
    assert Project.at(folder).options().reviewer_command == f"cat '{folder}/a.txt' -"
    cli("hook", "install", "codex", "--reviewer", "large", "--reviewer-url", "http://127.0.0.1:1/v1")
    assert cli("hook", "install", "codex", "--reviewer", "", "--ignore", "").exit_code == 0
    assert Project.at(folder).options() == Options(str(folder))


def test_a_project_that_was_removed_whole_comes_back(start, folder, monkeypatch):
    sh(folder, "rm -rf .git")
    start().shell("cd ..; rm -rf 'my app'")
    assert "mkdir" in cli("restore", "s1").stderr
    folder.mkdir()
    monkeypatch.chdir(folder)
    assert cli("restore", "s1", "--apply").exit_code == 0
    assert (folder / "a.txt").read_text() == "a\n"


def test_status(folder):
    assert cli("hook", "status", "claude-code").exit_code == 1
    settings(folder, b'{"disableAllHooks": false}')
    cli("hook", "install", "claude-code")
    result = cli("hook", "status", "claude-code")
    assert result.exit_code == 0
    assert "watch files:my app, git:my app" in result.stdout
    assert "has not run them yet" in result.stdout
    Agent(folder).prompt()
    assert "last ran them" in cli("hook", "status", "claude-code").stdout
    settings(folder, settings(folder).read_bytes().replace(b"false", b"true"))
    assert "disableAllHooks" in json.loads(cli("hook", "status", "claude-code", "--json").stdout)["problems"][0]


def test_status_runs_no_command_that_it_did_not_write(folder):
    cli("hook", "install", "claude-code")
    settings(folder, settings(folder).read_bytes().replace(b"|| echo", b"; touch ran; echo"))
    assert "install them again" in cli("hook", "status", "claude-code").stdout
    assert not (folder / "ran").exists()


def test_the_ledger_need_not_be_named_in_a_project(folder):
    assert ledger_and_session("abc") == ("abc", None)
    with pytest.raises(ValueError, match="Name the ledger"):
        ledger_and_session(None)
    cli("hook", "install", "codex")
    with pytest.raises(ValueError, match="Nothing has been recorded"):
        ledger_and_session(None)
    (ledger := Project.at(folder).ledger).touch()
    assert ledger_and_session(None) == (str(ledger), None)
    assert ledger_and_session("abc") == (str(ledger), "abc")
    assert ledger_and_session("other", "abc") == ("other", "abc")
    for named in ("a.txt", "absent.db", "postgresql://host/name"):
        assert ledger_and_session(named) == (named, None)
