"""A project with the hooks installed, and a stand-in for its client that runs them as the settings say."""

import itertools
import json
import subprocess
from pathlib import Path

from click.testing import CliRunner
from support.repositories import sh

from denial_guard.integrations._cli import main
from denial_guard.integrations._hooks._clients import CLIENTS
from denial_guard.integrations._hooks._events import Events
from denial_guard.integrations._hooks._project import Project

_numbers = itertools.count()


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def run_hook(folder, client, event):
    """Run the installed command for an event, as a client does, and return its answer."""
    entry = json.loads((folder / CLIENTS[client].settings).read_text())["hooks"][event["hook_event_name"]][-1]
    command = entry.get("hooks", [entry])[0]["command"]
    done = subprocess.run(command, shell=True, cwd=folder, input=json.dumps(event), capture_output=True, text=True)
    assert done.returncode == 0
    return json.loads(done.stdout)


class Agent:
    """Speaks as Claude Code does: to `events` in this process, or else through the installed hooks."""

    def __init__(self, folder: Path, events: Events | None = None, session="s1", client="claude-code"):
        self.folder, self.events, self.session, self.client = folder, events, session, client

    @property
    def project(self):
        return Project.at(self.folder)

    def send(self, name, **fields):
        event = {"hook_event_name": name, "session_id": self.session, "cwd": str(self.folder), **fields}
        if self.events:
            return self.events.answer(self.client, json.dumps(event).encode())
        return run_hook(self.folder, self.client, event)

    def prompt(self, text="Look around."):
        assert self.send("UserPromptSubmit", prompt=text) == {}

    def begin(self, command=None, tool="Bash", agent_id=None, **arguments):
        call = {"tool_name": tool, "tool_input": arguments or {"command": command}, "agent_id": agent_id}
        call["tool_use_id"] = f"toolu_{next(_numbers)}"
        assert self.send("PreToolUse", **call) == {}
        return call

    def end(self, call, output=""):
        assert self.send("PostToolUse", **call, tool_response={"stdout": output, "stderr": ""}) == {}

    def shell(self, command, **options):
        call = self.begin(command, **options)
        self.end(call, sh(self.folder, command))

    def stop(self, reply, again=False):
        return self.send("Stop", last_assistant_message=reply, stop_hook_active=again)
