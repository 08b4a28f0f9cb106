"""The life of one call. The decorators and the framework adapters all record through this."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any

from denial_guard.model._call import Call
from denial_guard.model._change import Gap
from denial_guard.model._context import inside_probe, open_calls, pop, push
from denial_guard.model._errors import reraise_signal
from denial_guard.model._threads import off_loop
from denial_guard.recording._observers import log
from denial_guard.recording._recorder import add_gaps
from denial_guard.recording._subagents import surroundings
from denial_guard.wrapping import _approval as prevention
from denial_guard.wrapping._arguments import snapshot
from denial_guard.wrapping._resources import let_go
from denial_guard.wrapping._wiring import Conversation, Wiring

#: The result of a call that stopped to wait, as for a person's approval.
PAUSED = "[no result yet: the call is waiting]"
#: The exceptions by which a framework's tool does so, each with its package.
_PAUSES = {("langgraph", "GraphBubbleUp"), ("pydantic_ai", "ApprovalRequired"), ("pydantic_ai", "CallDeferred")}

#: Reads from a tool's result whether the call failed.
FailureTest = Callable[[Any], object]


class Recording:
    """Records one call: `with` or `async with` around the tool, and set `call.result` inside.

    Entering raises CallRefused if the tool must not run. A tool that runs in stretches, such as a generator, enters
    once for each, and sets `continues` inside all but the last.
    """

    def __init__(
        self,
        wiring: Wiring,
        session: Conversation | None,
        tool: str,
        arguments: Mapping[str, Any],
        *,
        read_only: bool = False,
        failed: FailureTest | None = None,
    ) -> None:
        self._wiring, self._session, self._failed = wiring, session, failed
        self.call = Call(
            tool,
            snapshot(arguments),
            session_id=session.id if session else None,
            conversation_id=session._conversation_id if session else None,
            read_only=read_only,
            capture_content=wiring.capture_content,
        )
        self.call._within, self.call._conventions = surroundings(), wiring.conventions
        self.continues = self.abandoned = False
        self._ignored = inside_probe()
        self._started = self._stored = self._watching = self._detached = False

    def begin(self) -> None:
        """Open the call, or its next stretch."""
        self.continues = False
        if self._ignored:
            return
        try:
            if self._start() and self._screen() and self._wiring.approve:
                prevention.ask(self._wiring.approve, self.call)
            self._open()
        except BaseException as error:
            self.finish(error)
            raise

    async def abegin(self) -> None:
        self.continues = False
        if self._ignored:
            return
        try:
            if self._start() and await off_loop(self._screen) and self._wiring.approve:
                await prevention.ask_async(self._wiring.approve, self.call)
            await self._aside(self._open)
        except BaseException as error:
            await self._afinish(error)
            raise

    def __enter__(self) -> Call:
        self.begin()
        return self._make_current()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        pop(open_calls, self.call)
        if error is None and self.continues:
            self._timed(self._stop_watching)
        elif error is not None or not self._detached:
            self.finish(error)

    async def __aenter__(self) -> Call:
        await self.abegin()
        return self._make_current()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        pop(open_calls, self.call)
        if error is None and self.continues:
            try:
                await self._aside(lambda: self._timed(self._stop_watching))
            except BaseException as cancellation:
                await self._afinish(cancellation)
                raise
        else:
            await self._afinish(error)

    def detach(self) -> None:
        """Keep the call open past its `with` block, until `finish`."""
        self._detached = True

    def finish(self, error: BaseException | None) -> None:
        if not self._ignored:
            try:
                self._close(error)
            finally:
                if self.call.ended_at is not None:  # or else it was interrupted, and may be tried again
                    self._announce_end()

    async def _afinish(self, error: BaseException | None) -> None:
        if self._ignored or isinstance(error, GeneratorExit):  # a coroutine that is being closed may not await
            self.finish(error)
            return
        try:
            await self._aside(lambda: self._close(error))
        finally:
            self._announce_end()

    def _make_current(self) -> Call:
        if not self._ignored:
            push(open_calls, self.call)
        return self.call

    def _start(self) -> bool:
        """Announce the call if this is its first stretch, and return whether it has to be screened."""
        if self._started:
            return False
        self._started = True
        self._wiring.observers.tell("call_started", self.call)
        return self._wiring.approve is not None or prevention.read_only_around(self.call) is not None

    def _screen(self) -> bool:
        start = time.perf_counter()
        try:
            return prevention.screen(self.call)
        finally:
            self.call.overhead += time.perf_counter() - start

    def _open(self) -> None:
        self._timed(self._store)
        if not self._watching:
            self._timed(self._watch)

    def _close(self, error: BaseException | None) -> None:
        if _is_pause(error):
            error, self.call.result, self._failed = None, PAUSED, None
        self.call.error, self.continues = error, False
        try:
            if self._failed and error is None:
                self._read_failure(self._failed)
            self._timed(self._store)  # a refused call was never opened
            self._timed(self._stop_watching)
        finally:
            self._wiring.recorder.drop(self.call, "the end of the call was not seen")
            if self.abandoned:
                self._wiring.recorder.disown(self.call)
            self.call._end(error)
            if (ledger := self._wiring.ledger) and not self._wiring.closed:
                self._timed(lambda: ledger.call_finished(self.call))

    def _read_failure(self, failed: FailureTest) -> None:
        try:
            answer = failed(self.call.result)
            self.call.failed = None if answer is None else bool(answer)
        except Exception as error:
            reraise_signal(error)
            log.warning("The failed= function of %s raised %s", self.call.tool, type(error).__name__)

    def _announce_end(self) -> None:
        self._ignored = True
        try:
            if self.call.read_only and self.call._sightings:
                prevention.warn_of_writes(self.call)
            self._wiring.observers.tell("call_finished", self.call)
        finally:
            self._timed(lambda: let_go(self.call))

    def _store(self) -> None:
        if self._stored:
            return
        self._stored = True
        if self._session:
            self._session._history.add_call(self.call)
        if self._wiring.ledger and not self._wiring.closed:
            self._wiring.ledger.call_started(self.call)

    def _watch(self) -> None:
        if not inside_probe():  # the collector may close a generator in the middle of a poll
            self._watching = True
            self._wiring.recorder.begin(self.call)

    def _stop_watching(self) -> None:
        if self._watching:
            self._watching = False
            recorder = self._wiring.recorder
            if inside_probe():
                recorder.drop(self.call, "the call ended during a poll")
            else:
                recorder.end(self.call, for_good=not self.continues)

    async def _aside(self, work: Callable[[], None]) -> None:
        if self._wiring.recorder.sources or self._wiring.ledger:
            await off_loop(work)
        else:  # nothing can block
            work()

    def _timed(self, work: Callable[[], None]) -> None:
        """Do some of the guard's own work, whose failure must not reach the tool."""
        start = time.perf_counter()
        try:
            work()
        except Exception as error:
            reraise_signal(error)
            reason = f"recording the call failed with {type(error).__name__}"
            log.warning("%s: %s", self.call.tool, reason)
            add_gaps(self.call, (Gap(source.name, reason) for source in self._wiring.recorder.sources))
        finally:
            self.call.overhead += time.perf_counter() - start


def _is_pause(error: BaseException | None) -> bool:
    kinds = type(error).__mro__ if error is not None else ()
    return any((str(kind.__module__).partition(".")[0], kind.__name__) in _PAUSES for kind in kinds)
