"""Running the guard's blocking work beside an event loop."""

from __future__ import annotations

import contextvars
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")


def running_loop() -> asyncio.AbstractEventLoop | None:
    if "asyncio" not in sys.modules:  # importing it costs more than the rest of the library
        return None
    import asyncio

    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


async def off_loop(work: Callable[[], T]) -> T:
    """Run `work` in a thread. A cancellation waits for it to end, so that no record is left half made."""
    loop = running_loop()
    if loop is None:
        return work()
    import asyncio

    future = loop.run_in_executor(None, contextvars.copy_context().run, work)
    cancellation = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation is not None:
        raise cancellation
    return future.result()
