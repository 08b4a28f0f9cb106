"""A call that runs elsewhere, such as in a queue's worker or another program."""

from __future__ import annotations

import threading
from typing import Any, Self

from denial_guard.model._call import Call
from denial_guard.model._errors import ToolError, UsageTypeError
from denial_guard.model._redacted import REDACTED
from denial_guard.model._threads import off_loop
from denial_guard.wrapping._arguments import snapshot
from denial_guard.wrapping._lifecycle import Recording


class RunningCall:
    """A call that `Session.begin` opened. End it from any thread; only the first ending counts.

    As a context manager it ends with its block, and takes any exception from there as its error.
    """

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._ending = threading.Lock()

    @property
    def call(self) -> Call:
        return self._recording.call

    def end(self, result: Any = None, *, error: BaseException | str | None = None, failed: bool | None = None) -> Call:
        """Record the outcome. `error` is what it raised, or the text of that; `failed` is what `result` says."""
        if not isinstance(error, BaseException | str | None):
            raise UsageTypeError(f"error must be an exception or text, not {type(error).__name__}.")
        if self._ending.acquire(blocking=False):
            self.call.result, self.call.failed = snapshot(result), None if failed is None else bool(failed)
            self._recording.finish(ToolError(error) if isinstance(error, str) else error)
        return self.call

    async def aend(
        self, result: Any = None, *, error: BaseException | str | None = None, failed: bool | None = None
    ) -> Call:
        """`end`, without blocking the event loop."""
        return await off_loop(lambda: self.end(result, error=error, failed=failed))

    def abandon(self) -> Call:
        """End a call of which no more was heard. It may never have run, so what changed meanwhile may be another's."""
        self._recording.abandoned = self.call.ended_at is None
        return self.end(REDACTED)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.end(error=error)

    def __repr__(self) -> str:
        return f"RunningCall({self.call!r})"
