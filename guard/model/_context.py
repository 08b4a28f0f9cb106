"""Which sessions and calls are open in the running thread or task."""

from __future__ import annotations

from contextvars import ContextVar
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
_probing: ContextVar[Probing | None] = ContextVar("denial_guard_probing", default=None)


def push(stack: ContextVar[tuple[T, ...]], item: T) -> None:
    stack.set((*stack.get(), item))


def pop(stack: ContextVar[tuple[T, ...]], item: T) -> None:
    """Undo `push`. Unlike a token, this tolerates another context, as when the collector closes a coroutine."""
    items = stack.get()
    for index in reversed(range(len(items))):
        if items[index] is item:
            stack.set(items[:index] + items[index + 1 :])
            return


class Probing:
    """Marks the code that a probe runs. A tool that it calls is not the agent's doing, and must not poll again."""

    __slots__ = ("_token", "active")

    def __enter__(self) -> None:
        self.active = True
        self._token = _probing.set(self)

    def __exit__(self, *exception: object) -> None:
        self.active = False  # also for any task that the probe started, which has a copy of the context
        _probing.reset(self._token)


def inside_probe() -> bool:
    mark = _probing.get()
    return mark is not None and mark.active
