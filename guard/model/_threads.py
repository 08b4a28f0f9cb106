"""Running the guard's blocking work beside an event loop, and surviving a fork."""

from __future__ import annotations

import contextvars
import os
import sys
import threading
import weakref
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")

MAX_THREADS = 64

_thread = threading.local()


def running_loop() -> asyncio.AbstractEventLoop | None:
    if "asyncio" not in sys.modules:  # importing it costs more than the rest of the library
        return None
    import asyncio

    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


@cache
def _executor() -> ThreadPoolExecutor:
    """The guard's own threads. The loop's default ones may all be busy with tools."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="denial-guard", initializer=_mark_as_ours)


def _mark_as_ours() -> None:
    _thread.ours = True


def in_our_thread() -> bool:
    """Whether this is one of the threads that `off_loop` uses."""
    return hasattr(_thread, "ours")


async def off_loop(work: Callable[[], T]) -> T:
    """Run `work` in a thread. A cancellation waits for it to end, so that no record is left half made."""
    loop = running_loop()
    if loop is None:
        return work()
    import asyncio

    # The thread holds on to its task for a moment after answering, and `work` may hold a tool's frames and their locks.
    handed, context = [work], contextvars.copy_context()
    try:
        future = loop.run_in_executor(_executor(), lambda: context.run(handed.pop()))
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
        return work()
    cancellation = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation is not None:
        future.exception()  # or asyncio would log that nobody looked
        try:
            raise cancellation
        finally:
            del cancellation  # its traceback holds this frame, and the cycle would keep the caller's alive
    return future.result()


def wait_for(awaitable: Awaitable[T]) -> T:
    """Await from sync code, on a new event loop: in another thread, if this one already runs a loop."""
    import asyncio

    async def result() -> T:
        return await awaitable

    def run() -> T:
        # With a factory, the runner leaves the thread's current loop as it is.
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            return runner.run(result())

    return run() if running_loop() is None else _executor().submit(contextvars.copy_context().run, run).result()


class _ForkAware(Protocol):
    def _after_fork(self) -> None: ...


#: Objects whose locks a thread may hold at a fork. That thread does not exist in the child.
fork_aware: weakref.WeakSet[_ForkAware] = weakref.WeakSet()


def _after_fork() -> None:
    _executor.cache_clear()
    for holder in list(fork_aware):
        holder._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
