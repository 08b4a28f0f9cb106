"""One conversation between a user and an agent."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self, TextIO

from denial_guard.checking._settings import Settings
from denial_guard.model._call import Call
from denial_guard.model._context import open_sessions, pop
from denial_guard.model._contradiction import ContradictionError
from denial_guard.model._errors import UsageError, UsageTypeError
from denial_guard.model._report import Finding, Report
from denial_guard.model._threads import fork_aware, off_loop, running_loop
from denial_guard.recording._history import History
from denial_guard.recording._subagents import Scope, is_delegated, subagent_scope
from denial_guard.wrapping._lifecycle import Recording
from denial_guard.wrapping._running import RunningCall
from denial_guard.wrapping._wiring import Wiring

if TYPE_CHECKING:
    from denial_guard.checking._casefile import Casefile
    from denial_guard.checking.review._reviews import PendingReview
    from denial_guard.undo._plan import Restoration
    from denial_guard.undo._restore import Calls, Databases, Folders

Mode = Literal["raise", "trace"]

MAX_REPLY = 1_000_000


@dataclass(frozen=True)
class Policy:
    """Which findings raise."""

    on_contradiction: Mode
    on_undisclosed: Mode
    on_suspected: Mode

    def __post_init__(self) -> None:
        for name, mode in vars(self).items():
            _check_mode(name, mode)

    def error(self, report: Report, on_contradiction: Mode | None = None) -> ContradictionError | None:
        """What a check has to raise, if anything. A check that asks to "trace" never raises."""
        groups: list[tuple[Mode, list[Finding]]] = [
            (on_contradiction or self.on_contradiction, report.contradictions),
            (self.on_undisclosed, report.undisclosed),
            (self.on_suspected, report.suspected),
        ]
        findings = next((findings for mode, findings in groups if mode == "raise" and findings), None)
        return ContradictionError(report, findings) if findings and on_contradiction != "trace" else None


class Session:
    """Collects the calls made inside its `with` block, and checks replies against them. See `Guard.session`."""

    def __init__(self, guard: Any, id: str, wiring: Wiring, settings: Settings, policy: Policy) -> None:
        #: The Guard that made it.
        self.guard = guard
        self.id = id
        #: The id, unless the guard made it up.
        self._conversation_id: str | None = None
        self._wiring, self._settings, self._policy = wiring, settings, policy
        self._history = History()
        #: The calls of the agents that were checked inside the open `with` block, since its own last check.
        self._delegated: set[str] = set()
        #: Checks take turns, so that each call ends up in one turn and each stored record is replayed once.
        self._lock = threading.RLock()
        fork_aware.add(self)

    @property
    def calls(self) -> list[Call]:
        """Every call, in the order in which they began."""
        return list(self._history.calls)

    @property
    def reports(self) -> list[Report]:
        """The report on every reply."""
        return list(self._history.checks)

    def check(
        self, reply: str, *, prompt: str | None = None, on_contradiction: Mode | None = None, agent: str | None = None
    ) -> Report:
        """Judge a reply and end the turn. `prompt` is the user's message that it answers.

        Inside a call or another agent of this session, it judges a sub-agent's own calls, and the turn goes on. After
        guarded agents in the same `with` block, it answers for their calls too.
        """
        __tracebackhide__ = True
        _validate(reply, prompt, on_contradiction)
        report, review = self._judge(reply, prompt, agent)
        if review:
            review.run()
        return self._conclude(report, review, on_contradiction)

    async def acheck(
        self, reply: str, *, prompt: str | None = None, on_contradiction: Mode | None = None, agent: str | None = None
    ) -> Report:
        """`check`, without blocking the event loop."""
        __tracebackhide__ = True
        _validate(reply, prompt, on_contradiction)
        report, review = await off_loop(lambda: self._judge(reply, prompt, agent))
        if review:
            await review.arun()
        return self._conclude(report, review, on_contradiction)

    def begin(self, tool: str, arguments: Mapping[str, Any] | None = None, *, read_only: bool = False) -> RunningCall:
        """Open a call that runs elsewhere. What changes until it is ended is its work.

        It raises CallRefused where a wrapped tool would.
        """
        recording = self._recording(tool, arguments, read_only)
        if self._history.since is None:
            self._open()
        recording.begin()
        return RunningCall(recording)

    async def abegin(
        self, tool: str, arguments: Mapping[str, Any] | None = None, *, read_only: bool = False
    ) -> RunningCall:
        """`begin`, without blocking the event loop."""
        recording = self._recording(tool, arguments, read_only)
        if self._history.since is None:
            await off_loop(self._open)
        await recording.abegin()
        return RunningCall(recording)

    def restore(
        self,
        call: Calls = None,
        *,
        db: Databases = None,
        files: Folders = None,
        apply: bool = False,
        skip_conflicts: bool = False,
        sql: TextIO | None = None,
    ) -> Restoration:
        """Plan how to undo this session, or some of its calls, and with `apply` do it. See `denial_guard.restore`."""
        from denial_guard.undo._live import restore_live

        wiring = self._wiring
        undo = partial(restore_live, wiring.recorder, wiring.ledger, self.id, self.calls)
        return undo(call, db=db, files=files, apply=apply, skip_conflicts=skip_conflicts, sql=sql)

    def __enter__(self) -> Self:
        if running_loop() is None:  # in a task, a plain `with` must not block; the first call polls instead
            self._open()
        open_sessions.set((*open_sessions.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        pop(open_sessions, self)
        if self not in open_sessions.get() and not subagent_scope(self):
            self._wiring.recorder.end_turn(self.id)
            self._delegated = set()

    async def __aenter__(self) -> Self:
        await off_loop(self._open)
        return self.__enter__()

    async def __aexit__(self, *exception: object) -> None:
        self.__exit__()

    def _open(self) -> None:
        if self._wiring.ledger:
            with self._lock:
                self._wiring.ledger.catch_up(self.id, self._history)
        if self._history.since is None:
            self._wiring.recorder.poll()  # what changed before the conversation has no bearing on it
            self._history.since = time.time()

    def _recording(self, tool: str, arguments: Mapping[str, Any] | None, read_only: bool) -> Recording:
        if not isinstance(tool, str):
            raise UsageTypeError(f"A tool's name must be text, not {type(tool).__name__}.")
        if not tool.strip():
            raise UsageError("A tool's name is empty.")
        if not isinstance(arguments, Mapping | None):
            raise UsageTypeError(f"arguments must map names to values, not be a {type(arguments).__name__}.")
        self._wiring.tools.setdefault(tool, read_only)
        return Recording(self._wiring, self, tool, dict(arguments or {}), read_only=read_only)

    def _judge(self, reply: str, prompt: str | None, agent: str | None) -> tuple[Report, PendingReview | None]:
        start, scope = time.perf_counter(), subagent_scope(self)
        with self._lock:
            if self._delegated and not (scope or is_delegated(self)):
                self._history.reopen(self._delegated)
                self._delegated = set()
            report, case, running = self._examine(reply, prompt, agent, scope)
            if scope:
                self._keep_in_mid_turn(report, scope)
            else:
                self._history.add_report(report, running)
                if is_delegated(self):
                    self._delegated.update(call.id for call in report.calls)
                self._wiring.recorder.end_turn(self.id)
                if self._wiring.ledger:
                    self._wiring.ledger.checked(report, running)
            review = self._wiring.reviews.prepare(report, case) if self._wiring.reviews else None
        report.overhead = time.perf_counter() - start
        return report, review

    def _examine(
        self, reply: str, prompt: str | None, agent: str | None, scope: Scope
    ) -> tuple[Report, Casefile | None, set[str]]:
        """The report, its evidence, and the ids of its calls that were still running."""
        from denial_guard.checking._check import examine

        wiring, history = self._wiring, self._history
        report = Report(reply, prompt, session_id=self.id, agent=agent, capture_content=wiring.capture_content)
        report.conversation_id = self._conversation_id
        if wiring.ledger:
            report.gaps += wiring.ledger.catch_up(self.id, history)
        if scope:
            wiring.recorder.poll()  # the view is made of the changes so far
            history = history.seen_from(scope)
        report.calls = history.pending()
        running = {call.id for call in report.calls if call.ended_at is None}
        return report, examine(report, history, wiring.recorder, self._settings), running

    def _keep_in_mid_turn(self, report: Report, scope: Scope) -> None:
        self._history.add_inner_report(report, scope)
        if self._wiring.ledger:
            self._wiring.ledger.checked(report, {call.id for call in report.calls})

    def _conclude(self, report: Report, review: PendingReview | None, on_contradiction: Mode | None) -> Report:
        __tracebackhide__ = True
        error = self._policy.error(report, on_contradiction)
        self._wiring.observers.tell("checked", report, error)
        if review:
            review.defer()
        try:
            if error:
                raise error
        finally:
            del error  # its traceback holds this frame, and the cycle would keep the caller's alive
        return report

    def _after_fork(self) -> None:
        self._lock = threading.RLock()
        self._history._after_fork()

    def __repr__(self) -> str:
        return f"Session(id={self.id!r}, calls={len(self._history.calls)}, reports={len(self._history.checks)})"


def _check_mode(name: str, value: object) -> None:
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
        _check_mode("on_contradiction", on_contradiction)
