"""Which sessions and calls are open in the running thread or task."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import Protocol, TypeVar

from denial_guard.model._call import Call

T = TypeVar("T")


class OpenSession(Protocol):
    """As much of a session as the lowest floor knows."""

    @property
    def id(self) -> str: ...
    @property
    def guard(self) -> object: ...


#: Outermost first. They may belong to different guards.
open_sessions: ContextVar[tuple[OpenSession, ...]] = ContextVar("denial_guard_sessions", default=())
open_calls: ContextVar[tuple[Call, ...]] = ContextVar("denial_guard_calls", default=())
_probing: ContextVar[list[bool] | None] = ContextVar("denial_guard_probing", default=None)


def push(stack: ContextVar[tuple[T, ...]], item: T) -> None:
    stack.set((*stack.get(), item))


def pop(stack: ContextVar[tuple[T, ...]], item: T) -> None:
    """Undo `push`. Unlike a token, this tolerates another context, as when the collector closes a coroutine."""
    items = stack.get()
    for index in reversed(range(len(items))):
        if items[index] is item:
            stack.set(items[:index] + items[index + 1 :])
            return


def as_probe(work: Callable[[], T]) -> T:
    """Run a probe's code. A tool that it calls is not the agent's doing, and must not poll again."""
    # In a context of its own, so that no exception, wherever it lands, can leave the mark on the caller's.
    context, mark = copy_context(), [True]
    context.run(_probing.set, mark)
    try:
        return context.run(work)
    finally:
        mark.clear()  # for any task that the probe started, which has a copy of the context


def inside_probe() -> bool:
    return bool(_probing.get())
