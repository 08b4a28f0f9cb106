"""Hands each of a project's events to its conversation. Whatever goes wrong, the agent goes on."""

from __future__ import annotations

import json
import logging
import threading
import time
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from denial_guard import Guard, GuardError
from denial_guard.integrations._hooks._clients import CLIENTS, Answer, Client, Data, Event, Kind
from denial_guard.integrations._hooks._conversation import Conversation
from denial_guard.integrations._hooks._project import Project
from denial_guard.integrations._hooks._relay import MISSED
from denial_guard.integrations._hooks._watching import Release, Watcher, hold

#: The event by which `hook status` tries the whole path.
STATUS = "denial-guard status"

#: How long events wait, in all, for the first copy of the project. A hook waits longer than this for us.
_SECONDS_TO_WARM = 20

log = logging.getLogger("denial_guard")


class Events:
    """Safe to use from many threads. The first copy is taken in the background, while the user types."""

    def __init__(self, project: Project) -> None:
        self._project, self._options = project, project.options()
        self.folder = Path(self._options.folder)
        self._conversations: dict[str, Conversation] = {}
        self._watcher: Future[Watcher] = Future()
        self._patient_until: float | None = None
        threading.Thread(target=self._warm, daemon=True).start()

    @property
    def has_open_calls(self) -> bool:
        return any(conversation.open for conversation in list(self._conversations.values()))

    @property
    def is_mid_turn(self) -> bool:
        return any(conversation.is_mid_turn for conversation in list(self._conversations.values()))

    @property
    def has_problems(self) -> bool:
        return self._watcher.done() and bool(self._watcher.exception() or self._watcher.result().problems)

    def answer(self, name: str, body: bytes, release: Release = hold) -> Data:
        try:
            data = json.loads(body)
            if data.get("hook_event_name") == STATUS:
                return self._status()
            self._project.fired(name).touch()
            event = CLIENTS[name].read(data)
            answer = self._handle(CLIENTS[name], event, release) if event else Answer()
            return CLIENTS[name].answer(answer) if self._options.mode == "correct" else {}
        except Exception as error:
            log.error("An event of %s was missed: %s", name, _cause(error))
            (self._project.state / MISSED).touch()
            return {}

    def close(self) -> None:
        if self._watcher.done() and not self._watcher.exception():
            for conversation in self._conversations.values():
                conversation.close_all(self._watcher.result())
            self._watcher.result().guard.close()

    def _handle(self, client: Client, event: Event, release: Release) -> Answer:
        if event.session not in self._conversations and not self._is_here(event):
            return Answer()
        conversation = self._conversations.setdefault(event.session, Conversation(client, self.folder))
        with conversation.lock:
            self._spread_misses(event, conversation)
            conversation.hear(event)
            if event.kind in (Kind.START, Kind.PROMPT, Kind.REPLY) and not conversation.open:
                return Answer()
            return conversation.record(event, self._wait_for_watcher(), release)

    def _wait_for_watcher(self) -> Watcher:
        self._patient_until = self._patient_until or time.monotonic() + _SECONDS_TO_WARM
        return self._watcher.result(max(self._patient_until - time.monotonic(), 0))

    def _is_here(self, event: Event) -> bool:
        """A copy of the project has a copy of its settings, and its agent must not be judged by this folder."""
        return event.cwd is None or Path(event.cwd).resolve().is_relative_to(self.folder)

    def _spread_misses(self, event: Event, conversation: Conversation) -> None:
        """There is no knowing whose event was missed, so it counts for every turn that is under way."""
        try:
            (self._project.state / MISSED).unlink()
        except FileNotFoundError:
            return
        for other in list(self._conversations.values()):
            other.missed |= other.is_mid_turn or (other is conversation and event.kind not in (Kind.START, Kind.PROMPT))

    def _status(self) -> dict[str, Any]:
        try:
            watcher = self._watcher.result(_SECONDS_TO_WARM)
        except TimeoutError:
            return {"watching": [], "problems": ["the first copy of the project is still being taken"]}
        except Exception as error:
            return {"watching": [], "problems": [_cause(error)]}
        return {"watching": watcher.names, "problems": watcher.problems}

    def _warm(self) -> None:
        try:
            self._watcher.set_result(Watcher(self._project, self._options))
        except Exception as error:
            self._watcher.set_exception(error)
        Guard(telemetry=False).session().check("Ready.")  # loads the rules, so that the first stop need not


def _cause(error: Exception) -> str:
    """Only the library's own messages are known to hold no content."""
    return str(error) if isinstance(error, GuardError) else type(error).__name__
