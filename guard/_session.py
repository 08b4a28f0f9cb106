"""One conversation between a user and an agent."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING, Literal, Self

from denial_guard.model._call import Call
from denial_guard.model._context import open_sessions
from denial_guard.model._errors import ContradictionError, UsageError, UsageTypeError
from denial_guard.model._report import Report
from denial_guard.model._threads import off_loop, running_loop
from denial_guard.recording._history import History

if TYPE_CHECKING:
    from denial_guard._guard import Guard

Mode = Literal["raise", "trace"]

MAX_REPLY = 1_000_000


class Session:
    """Collects the calls made inside its `with` block, and checks replies against them. See `Guard.session`."""

    def __init__(self, guard: Guard, id: str) -> None:
        self.guard = guard
        self.id = id
        self._history = History()
        #: Checks take turns, so that each call ends up in one turn and each stored record is replayed once.
        self._lock = threading.RLock()

    @property
    def calls(self) -> list[Call]:
        """Every call, in the order in which they began."""
        return list(self._history.calls)

    @property
    def reports(self) -> list[Report]:
        """The report on every reply."""
        return list(self._history.reports)

    def check(
        self, reply: str, *, prompt: str | None = None, on_contradiction: Mode | None = None, agent: str | None = None
    ) -> Report:
        """Judge a reply and end the turn. `prompt` is the user's message that it answers."""
        __tracebackhide__ = True
        _validate(reply, prompt, on_contradiction)
        return self._conclude(self._judge(reply, prompt, agent), on_contradiction)

    async def acheck(
        self, reply: str, *, prompt: str | None = None, on_contradiction: Mode | None = None, agent: str | None = None
    ) -> Report:
        """`check`, without blocking the event loop."""
        __tracebackhide__ = True
        _validate(reply, prompt, on_contradiction)
        return self._conclude(await off_loop(lambda: self._judge(reply, prompt, agent)), on_contradiction)

    def __enter__(self) -> Self:
        if running_loop() is None:  # in a task, a plain `with` must not block; the first call polls instead
            self._open()
        open_sessions.set((*open_sessions.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        sessions = list(open_sessions.get())
        if self in sessions:
            del sessions[len(sessions) - 1 - sessions[::-1].index(self)]
            open_sessions.set(tuple(sessions))
        if self not in sessions:
            self.guard._recorder.end_turn(self.id)

    async def __aenter__(self) -> Self:
        await off_loop(self._open)
        return self.__enter__()

    async def __aexit__(self, *exception: object) -> None:
        self.__exit__()

    def _open(self) -> None:
        if self.guard._ledger:
            with self._lock:
                self.guard._ledger.catch_up(self.id, self._history)
        if self._history.since is None:
            self.guard._recorder.poll()  # what changed before the conversation has no bearing on it
            self._history.since = time.time()

    def _judge(self, reply: str, prompt: str | None, agent: str | None) -> Report:
        from denial_guard.checking._check import examine

        guard, start = self.guard, time.perf_counter()
        with self._lock:
            report = Report(reply, prompt, session_id=self.id, agent=agent, capture_content=guard._capture_content)
            if guard._ledger:
                report.gaps += guard._ledger.catch_up(self.id, self._history)
            report.calls = self._history.pending()
            running = {call.id for call in report.calls if call.ended_at is None}
            examine(report, self._history, guard._recorder, guard._settings)
            self._history.add_report(report, running)
            guard._recorder.end_turn(self.id)
            if guard._ledger:
                guard._ledger.checked(report, running)
        report.overhead = time.perf_counter() - start
        return report

    def _conclude(self, report: Report, on_contradiction: Mode | None) -> Report:
        __tracebackhide__ = True
        guard = self.guard
        raises = (report.contradictions and (on_contradiction or guard._on_contradiction) == "raise") or (
            report.undisclosed and guard._on_undisclosed == "raise" and on_contradiction != "trace"
        )
        error = ContradictionError(report) if raises else None
        guard._observers.tell("checked", report, error)
        if error:
            raise error
        return report

    def __repr__(self) -> str:
        return f"Session(id={self.id!r}, calls={len(self._history.calls)}, reports={len(self._history.reports)})"


def check_mode(name: str, value: object) -> None:
    if value not in ("raise", "trace"):
        raise UsageError(f"{name} must be 'raise' or 'trace', not {value!r}.")


def _validate(reply: object, prompt: object, on_contradiction: object) -> None:
    if not isinstance(reply, str):
        raise UsageTypeError(
            f"The reply must be text, not {type(reply).__name__}. Pass the model's final message as a str, "
            "such as message.content or result.output."
        )
    if len(reply) > MAX_REPLY:
        raise UsageError(f"The reply has {len(reply):,} characters; the limit is {MAX_REPLY:,}. Check it in parts.")
    if prompt is not None and not isinstance(prompt, str):
        raise UsageTypeError(f"The prompt must be text, not {type(prompt).__name__}. Pass the user's last message.")
    if on_contradiction is not None:
        check_mode("on_contradiction", on_contradiction)
