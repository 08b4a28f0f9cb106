"""The life of one call. The decorators and the framework adapters all record through this."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from denial_guard._calls import Call
from denial_guard._context import open_calls
from denial_guard._threads import off_loop

if TYPE_CHECKING:
    from denial_guard._guard import Guard
    from denial_guard._session import Session


class Recording:
    """Records one call: `with` or `async with` around the tool, and set `call.result` inside."""

    def __init__(
        self,
        guard: Guard,
        tool: str,
        arguments: Mapping[str, Any],
        *,
        read_only: bool = False,
        session: Session | None = None,
    ) -> None:
        self._guard = guard
        self._session = session or guard._current_session()
        self.call = Call(
            tool,
            arguments,
            session_id=self._session.id if self._session else None,
            read_only=read_only,
            capture_content=guard._capture_content,
        )

    def __enter__(self) -> Call:
        self._guard._observers.tell("call_started", self.call)
        self._open()
        self._token = open_calls.set((*open_calls.get(), self.call))
        return self.call

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        open_calls.reset(self._token)
        self._close(error)
        self._guard._observers.tell("call_finished", self.call)

    async def __aenter__(self) -> Call:
        self._guard._observers.tell("call_started", self.call)
        try:
            await off_loop(self._open)
        except BaseException as error:
            await self._afinish(error)
            raise
        self._token = open_calls.set((*open_calls.get(), self.call))
        return self.call

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        open_calls.reset(self._token)
        await self._afinish(error)

    async def _afinish(self, error: BaseException | None) -> None:
        try:
            await off_loop(lambda: self._close(error))
        finally:
            self._guard._observers.tell("call_finished", self.call)

    def _open(self) -> None:
        with self._timed():
            if self._session:
                self._session._history.add_call(self.call)
            if self._guard._ledger:
                self._guard._ledger.call_started(self.call)
            self._guard._recorder.begin(self.call)

    def _close(self, error: BaseException | None) -> None:
        self.call.error = error
        with self._timed():
            self._guard._recorder.end(self.call)
            self.call.ended_at = time.time()
            if self._guard._ledger:
                self._guard._ledger.call_finished(self.call)

    @contextmanager
    def _timed(self) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.call.overhead += time.perf_counter() - start
