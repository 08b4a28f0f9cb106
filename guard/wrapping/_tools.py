"""The wrappers behind `@guard.tool`."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Coroutine
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import TYPE_CHECKING, Any, NamedTuple

from denial_guard.model._errors import UsageTypeError
from denial_guard.wrapping._arguments import Binder, snapshot
from denial_guard.wrapping._generators import relay, relay_async
from denial_guard.wrapping._lifecycle import FailureTest, Recording
from denial_guard.wrapping._signatures import Function, check_function, disguise, kind_of, name_of
from denial_guard.wrapping._wiring import Conversation, Wiring

if TYPE_CHECKING:
    from asyncio import Future

#: How many of a generator's items are kept as its call's result.
MAX_YIELDS = 1_000

Begin = Callable[[tuple[Any, ...], dict[str, Any]], Recording]


class ToolOptions(NamedTuple):
    name: str | None
    read_only: bool
    failed: FailureTest | None


class _Mark(NamedTuple):
    """Left on a wrapper. functools.wraps copies it onto other wrappers, so it says which one it belongs to."""

    wiring: Wiring
    wrapper: weakref.ref[Function]
    original: Function
    options: ToolOptions


def wrap_tool(function: Any, options: ToolOptions, wiring: Wiring, session: Callable[[], Conversation | None]) -> Any:
    """`session` gives the session that is open where it is called."""
    if isinstance(function, staticmethod | classmethod):
        return type(function)(wrap_tool(function.__func__, options, wiring, session))
    check_function(function, "@guard.tool")
    name, read_only, failed = options
    if failed is not None and not (callable(failed) and kind_of(failed) == "function"):
        raise UsageTypeError("failed must be a plain function from the tool's result to True, False or None.")
    if (mark := mark_of(function, wiring)) and mark.wrapper() is function:
        old = mark.options
        merged = ToolOptions(name or old.name, read_only or old.read_only, failed or old.failed)
        return wrap_tool(mark.original, merged, wiring, session)
    tool, binder = name_of(function, name), Binder(function)
    wiring.tools[tool] = read_only

    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Recording:
        return Recording(wiring, session(), tool, binder.bind(args, kwargs), read_only=read_only, failed=failed)

    wrapped = disguise(_wrapper(function, begin), function)
    vars(wrapped)["_guarded_as"] = _Mark(wiring, weakref.ref(wrapped), function, options._replace(name=tool))
    return wrapped


def mark_of(function: object, wiring: Wiring) -> _Mark | None:
    """Present if this guard's `@guard.tool` is on a function, or beneath another decorator on it."""
    mark = getattr(function, "_guarded_as", None)
    return mark if isinstance(mark, _Mark) and mark.wiring is wiring else None


def _wrapper(function: Function, begin: Begin) -> Function:
    def sync_tool(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        recording = begin(args, kwargs)
        try:
            return _run(recording, functools.partial(function, *args, **kwargs))
        except BaseException as error:  # a signal handler's may land between the `with` and its `__exit__`
            recording.__exit__(type(error), error, None)
            raise

    async def async_tool(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return await _run_async(begin(args, kwargs), functools.partial(function, *args, **kwargs))

    def stream(*args: Any, **kwargs: Any) -> _Stream:
        return _Stream(begin(args, kwargs), functools.partial(function, *args, **kwargs))

    kind = kind_of(function)
    if kind in ("generator", "async generator"):
        return relay(stream) if kind == "generator" else relay_async(stream)
    return async_tool if kind == "coroutine" else sync_tool


def _run(recording: Recording, work: Callable[[], Any]) -> Any:
    """Run a plain function. If what it returns is its work, still to be done, the call goes on until that is."""
    __tracebackhide__ = True
    with recording as call:
        result = work()
        if hasattr(type(result), "add_done_callback") and inspect.isawaitable(result):
            return _follow(recording, result)
        if type(result) not in (CoroutineType, GeneratorType, AsyncGeneratorType):
            call.result = snapshot(result)
            return result
        recording.continues = True
    if isinstance(result, CoroutineType):
        return _await(recording, result)
    return (relay if isinstance(result, GeneratorType) else relay_async)(lambda: _Stream(recording, lambda: result))()


async def _run_async(recording: Recording, work: Callable[[], Any]) -> Any:
    __tracebackhide__ = True
    async with recording as call:
        result = await work()
        call.result = snapshot(result)
        return result


async def _await(recording: Recording, coroutine: Coroutine[Any, Any, Any]) -> Any:
    __tracebackhide__ = True
    try:
        return await _run_async(recording, lambda: coroutine)
    finally:
        coroutine.close()  # in case it was cancelled before it could start


def _follow(recording: Recording, future: Any) -> Any:
    """Keep a call open until a task that is already scheduled is done. The caller gets the task itself."""

    def finish(future: Future[Any]) -> None:
        try:
            recording.call.result = snapshot(future.result())
        except BaseException as error:
            recording.finish(error)
        else:
            recording.finish(None)

    recording.detach()
    if future.done():
        finish(future)
    else:
        future.add_done_callback(finish)
    return future


class _Stream:
    """Records each resumption of a generator. The call's result is the list of what it yielded."""

    def __init__(self, recording: Recording, start: Callable[[], Any]) -> None:
        self._recording = recording
        self.start = start
        self._items: list[Any] = []

    def yielded(self, item: Any) -> None:
        if len(self._items) < MAX_YIELDS:
            self._items.append(snapshot(item))
        self._recording.call.result = self._items
        self._recording.continues = True

    def returned(self, value: Any) -> None:
        self._recording.call.result = self._items if value is None else [*self._items, snapshot(value)]

    def __enter__(self) -> object:
        return self._recording.__enter__()

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        self._recording.__exit__(kind, error, traceback)

    async def __aenter__(self) -> object:
        return await self._recording.__aenter__()

    async def __aexit__(self, kind: Any, error: Any, traceback: Any) -> None:
        await self._recording.__aexit__(kind, error, traceback)
