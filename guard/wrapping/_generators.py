"""Relays a generator, as `yield from` would, with something done around each resumption."""

from __future__ import annotations

import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Any, Protocol


class Stretches(Protocol):
    """A context manager that is entered once for each resumption."""

    def start(self) -> Any:
        """Make the generator."""

    def yielded(self, item: Any) -> None:
        """The generator is suspended, and will be resumed or closed."""

    def returned(self, value: Any) -> None:
        """It has run to its end."""

    def __enter__(self) -> object: ...
    def __exit__(self, kind: Any, error: Any, traceback: Any, /) -> None: ...
    async def __aenter__(self) -> object: ...
    async def __aexit__(self, kind: Any, error: Any, traceback: Any, /) -> None: ...


def relay(begin: Callable[..., Stretches]) -> Callable[..., Any]:
    """A generator function, which hands its arguments to `begin` at the first resumption."""

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        __tracebackhide__ = True
        stretches = begin(*args, **kwargs)
        inner: Any = None
        sent, thrown = None, None
        while True:
            with stretches:
                inner = inner or stretches.start()
                try:
                    if isinstance(thrown, GeneratorExit):
                        return inner.close()
                    item, done = inner.send(sent) if thrown is None else inner.throw(thrown), False
                except StopIteration as stop:
                    item, done = stop.value, True
                finally:
                    thrown = None  # its traceback holds this frame, and the cycle would keep the tool's alive
                if done:
                    stretches.returned(item)
                    return item
                stretches.yielded(item)
            try:
                sent, thrown = (yield item), None
            except BaseException as error:
                thrown = error

    return generator


def relay_async(begin: Callable[..., Stretches]) -> Callable[..., Any]:
    """`relay`, for an async generator."""

    async def generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        __tracebackhide__ = True
        stretches = begin(*args, **kwargs)
        inner: Any = None
        sent, thrown = None, None
        try:
            while True:
                async with stretches:
                    inner = inner or stretches.start()
                    if isinstance(thrown, GeneratorExit):
                        await inner.aclose()
                        return
                    done, item = await _step(inner, sent, thrown)
                    if done:
                        stretches.returned(None)
                        return
                    stretches.yielded(item)
                try:
                    sent, thrown = (yield item), None
                except BaseException as error:
                    thrown = error
        finally:
            thrown = None  # as above
            if inner:  # still suspended, if the task was cancelled between two stretches
                await inner.aclose()

    return generator


async def _step(inner: AsyncGenerator[Any, Any], sent: Any, thrown: BaseException | None) -> tuple[bool, Any]:
    __tracebackhide__ = True
    # The loop must not learn of the inner generator, or at shutdown it would close it beside its relay, unrecorded.
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda generator: None)
    try:
        step: Awaitable[Any] = inner.asend(sent) if thrown is None else inner.athrow(thrown)
    finally:
        sys.set_asyncgen_hooks(*hooks)
    try:
        return False, await step
    except StopAsyncIteration:
        return True, None
    finally:
        del thrown, step
