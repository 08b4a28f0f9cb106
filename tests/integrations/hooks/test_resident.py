import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.hooked import Agent, cli
from support.repositories import sh

from denial_guard.integrations._hooks._installing import stop_resident


@pytest.fixture
def agent(folder):
    cli("hook", "install", "claude-code")
    return Agent(folder)


def resident(agent):
    return int((agent.project.state / "lock").read_text())


def test_hooks_that_start_together_share_one_private_process(agent):
    with ThreadPoolExecutor() as pool:
        calls = list(pool.map(agent.begin, ["rm a.txt", "ls", "pwd"]))
    sh(agent.folder, "rm a.txt")
    for call in calls:
        agent.end(call)
    assert agent.stop("No files were deleted.")["decision"] == "block"
    assert json.loads(cli("show", agent.project.ledger, "--json").stdout)["sessions"][0]["calls"] == 3
    assert (agent.project.state / "socket").stat().st_mode & 0o077 == 0


def test_a_killed_process_is_replaced_and_leaves_a_gap(agent):
    agent.prompt()
    call, first = agent.begin("rm a.txt"), resident(agent)
    os.kill(first, signal.SIGKILL)
    sh(agent.folder, "rm a.txt")
    agent.end(call)
    assert agent.stop("I deleted a.txt.") == {}
    assert resident(agent) != first
    assert "Not seen" in cli("show", agent.project.ledger, "s1").stdout


def test_an_outdated_process_is_replaced_between_turns(agent):
    agent.prompt()
    first = resident(agent)
    agent.project.options_file.touch()
    agent.shell("ls")
    agent.stop("Done.")
    assert resident(agent) == first
    agent.prompt()
    assert resident(agent) != first
    assert not (agent.project.state / "missed").exists()


def test_it_exits_when_idle(agent):
    program = "from denial_guard.integrations._hooks._resident import main; main(idle_seconds=0.05)"
    assert subprocess.run([sys.executable, "-c", program], cwd=agent.project.state, timeout=60).returncode == 0
    assert not (agent.project.state / "socket").exists()


def test_the_agent_goes_on_when_the_process_cannot_start(agent):
    options = agent.project.options_file.read_text()
    agent.project.options_file.write_text("nonsense")
    call = agent.begin("rm a.txt")
    assert "options.toml cannot be used" in (agent.project.state / "log").read_text()
    agent.project.options_file.write_text(options)
    agent.end(call)
    agent.stop("Done.")
    stop_resident(agent.project)
    assert "a hook failed" in cli("show", agent.project.ledger, "s1").stdout


@pytest.mark.parametrize("gone", ["_hooks/_relay.py", "denial-guard/my app"])
def test_the_agent_goes_on_when_the_package_or_the_state_is_gone(agent, gone):
    path = agent.folder / ".claude/settings.local.json"
    path.write_text(path.read_text().replace(gone, "gone"))
    assert agent.stop("Done.") == {}


def test_a_client_that_serves_as_the_reviewer_is_left_alone(agent, monkeypatch):
    monkeypatch.setenv("DENIAL_GUARD_REVIEWING", "1")
    agent.prompt()
    assert not (agent.project.state / "lock").exists()
