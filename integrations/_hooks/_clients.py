"""Each client's contract: where its hooks are set, what its events look like, and how to answer them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

Data = Mapping[str, Any]

_TRANSCRIPT_TAIL = 4 << 20
_GEMINI_WRAPPING = re.compile(r"\A(<untrusted_context>\n)?(Output: )?|\n(Process Group PGID: \d+|</untrusted_context>)")


class Kind(Enum):
    START = auto()
    PROMPT = auto()
    BEGIN = auto()
    END = auto()
    #: Text from the model, for a client whose stop does not carry it.
    REPLY = auto()
    SUBAGENT_STOP = auto()
    STOP = auto()


@dataclass(frozen=True)
class Ending:
    """How a call ended, in the terms of `RunningCall.end`."""

    result: Any = None
    error: str | None = None
    failed: bool | None = None


@dataclass(frozen=True)
class Event:
    kind: Kind
    session: str
    cwd: str | None
    #: The prompt or the reply.
    text: str | None = None
    tool: str = ""
    arguments: Data = field(default_factory=dict)
    #: What pairs a call's beginning with its end.
    call: str = ""
    #: A call that gets no end of its own, because the client ran this one in its place.
    replaces: str | None = None
    ending: Ending = Ending()
    subagent: str | None = None
    #: The agent went on after a stop, because a hook told it to.
    continued: bool = False
    #: The session has a past, as a resumed or forked one has.
    resumed: bool = False


@dataclass(frozen=True)
class Answer:
    #: For the model, which then replies again.
    correction: str = ""
    #: For the user.
    notice: str = ""


def _claude_ending(data: Data) -> Ending:
    if "error" in data:
        return Ending(error=str(data["error"]))
    response = data.get("tool_response")
    if not (isinstance(response, dict) and "stdout" in response):
        return Ending(response)
    finished = not (response.get("interrupted") or response.get("backgroundTaskId"))
    output = "\n".join(filter(None, (response["stdout"], response.get("stderr"))))
    return Ending(output, failed=False if finished else None)


def _codex_ending(data: Data) -> Ending:
    return Ending(data.get("tool_response"))


def _gemini_ending(data: Data) -> Ending:
    response = data.get("tool_response") or {}
    if error := response.get("error"):
        return Ending(error=str(error.get("message", error) if isinstance(error, dict) else error))
    content = response.get("llmContent")
    if data.get("tool_name") != "run_shell_command" or not isinstance(content, str):
        return Ending(content)
    output = _GEMINI_WRAPPING.sub("", content)
    return Ending(output, failed=bool(re.search(r"^Exit Code: -?[1-9]", output, re.MULTILINE)))


def _cursor_ending(data: Data) -> Ending:
    if "error_message" in data:
        return Ending(error=str(data["error_message"]))
    output = data.get("tool_output")
    with suppress(TypeError, ValueError):
        output = json.loads(data["tool_output"])
    if isinstance(output, dict) and isinstance(output.get("exitCode"), int):
        return Ending(output, failed=output["exitCode"] != 0)
    return Ending(output)


def _last_message(data: Data) -> str | None:
    return data.get("last_assistant_message")


def _gemini_reply(data: Data) -> str | None:
    """Gemini runs together all that the model said in the turn. Its transcript tells where the last message begins."""
    said = str(data.get("prompt_response") or "").rstrip()
    with suppress(OSError, ValueError), open(data.get("transcript_path") or "", "rb") as transcript:
        transcript.seek(max(os.fstat(transcript.fileno()).st_size - _TRANSCRIPT_TAIL, 0))
        for record in map(json.loads, reversed(transcript.readlines())):
            message = record.get("content") if isinstance(record, dict) and record.get("type") == "gemini" else None
            if isinstance(message, str) and message.strip() and said.endswith(message.strip()):
                return message
    return said.rpartition("\n")[2]


def _blocking(answer: Answer) -> Data:
    block = {"decision": "block", "reason": answer.correction} if answer.correction else {}
    return block | ({"systemMessage": answer.notice} if answer.notice else {})


def _following_up(answer: Answer) -> Data:
    return {"followup_message": answer.correction} if answer.correction else {}


@dataclass(frozen=True)
class Client:
    title: str
    #: Its settings file, within a project.
    settings: str
    events: Mapping[str, Kind]
    #: What the user has to do before it runs a project's hooks.
    approval: str
    ending: Callable[[Data], Ending]
    reply: Callable[[Data], str | None] = _last_message
    answer: Callable[[Answer], Data] = _blocking
    shows_notices: bool = True
    #: Whether a call with no end may be still running at a stop. Otherwise it was refused or interrupted.
    leaves_calls_running: bool = False
    #: Whether its settings list groups of hooks for each event, and not the hooks themselves.
    grouped: bool = True
    timeout_units_per_second: int = 1

    def read(self, data: Data) -> Event | None:
        """None for an event that is of no interest."""
        kind = self.events.get(data.get("hook_event_name", ""))
        if kind is None or data.get("status") == "aborted":  # the user stopped Cursor, and wants no follow-up
            return None
        session = data.get("conversation_id") or data["session_id"]
        cwd = data.get("cwd") or next(iter(data.get("workspace_roots") or ()), None)
        if kind in (Kind.BEGIN, Kind.END):
            ending = self.ending(data) if kind is Kind.END else Ending()
            return Event(kind, session, cwd, subagent=data.get("agent_id"), ending=ending, **_call(data))
        text = self.reply(data) if kind is Kind.STOP else data.get("prompt", data.get("text"))
        continued = bool(data.get("stop_hook_active") or data.get("loop_count"))
        resumed = kind is Kind.START and data.get("source") not in ("startup", "clear")
        return Event(kind, session, cwd, text, subagent=data.get("agent_id"), continued=continued, resumed=resumed)


def _call(data: Data) -> dict[str, Any]:
    tool, given = data["tool_name"], data.get("tool_input") or {}
    arguments = given if isinstance(given, dict) else {"input": given}
    call = {
        "tool": tool,
        "arguments": arguments,
        "call": data.get("tool_use_id") or repr((tool, sorted(arguments.items()))),
    }
    if tool == "apply_patch" and "command" in arguments:  # it is no shell command
        call |= {"arguments": {"patch": arguments["command"]}, "replaces": data.get("parent_tool_use_id")}
    return call


_CODEX_EVENTS = {
    "SessionStart": Kind.START,
    "UserPromptSubmit": Kind.PROMPT,
    "PreToolUse": Kind.BEGIN,
    "PostToolUse": Kind.END,
    "SubagentStop": Kind.SUBAGENT_STOP,
    "Stop": Kind.STOP,
}

CLIENTS = {
    "claude-code": Client(
        "Claude Code",
        ".claude/settings.local.json",
        {**_CODEX_EVENTS, "PostToolUseFailure": Kind.END},
        "Start Claude Code in this folder, and trust the folder if it asks.",
        _claude_ending,
    ),
    "codex": Client(
        "Codex",
        ".codex/hooks.json",
        _CODEX_EVENTS,
        "Start Codex in this folder, trust the folder, and approve the hooks under /hooks. It skips them until then.",
        _codex_ending,
        leaves_calls_running=True,
    ),
    "gemini": Client(
        "Gemini CLI",
        ".gemini/settings.json",
        {
            "SessionStart": Kind.START,
            "BeforeAgent": Kind.PROMPT,
            "BeforeTool": Kind.BEGIN,
            "AfterTool": Kind.END,
            "AfterAgent": Kind.STOP,
        },
        "Start Gemini CLI in this folder, and trust the folder. It warns once of new hooks.",
        _gemini_ending,
        _gemini_reply,
        timeout_units_per_second=1000,
    ),
    "cursor": Client(
        "Cursor",
        ".cursor/hooks.json",
        {
            "beforeSubmitPrompt": Kind.PROMPT,
            "preToolUse": Kind.BEGIN,
            "postToolUse": Kind.END,
            "postToolUseFailure": Kind.END,
            "afterAgentResponse": Kind.REPLY,
            "stop": Kind.STOP,
        },
        "Open this folder in Cursor as a trusted workspace.",
        _cursor_ending,
        answer=_following_up,
        shows_notices=False,
        grouped=False,
    ),
}
