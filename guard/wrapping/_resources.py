"""Lets go of what a finished call's record must not keep alive: connections, cursors, files and frames.

A record lasts as long as its session. Were it to hold a connection, it would hold that connection's locks too.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from denial_guard.model._call import Call
from denial_guard.model._errors import ToolError, reraise_signal
from denial_guard.rendering._export import text_of
from denial_guard.wrapping._arguments import snapshot

#: A type with one of these is a connection or ORM session, a cursor or result, a file or socket, or a frame.
_MARKS = ("execute", "fetchone", "fileno", "tb_frame", "f_locals")
_MAX_NESTED_ERRORS = 5


def let_go(call: Call) -> None:
    call.arguments, call.result = snapshot(call.arguments, _inert), snapshot(call.result, _inert)
    call.error = call.error if call.error is None else _without_traceback(call.error, 0)
    call._update_stand_in()


def _inert(value: Any, depth: int = 0) -> Any:
    kind: type = type(value)
    if isinstance(value, BaseException):
        return _without_traceback(value, depth + 1)
    return f"<{kind.__name__}>" if _is_resource(kind) else value


@lru_cache(maxsize=256)
def _is_resource(kind: type) -> bool:
    return any(hasattr(kind, mark) for mark in _MARKS)


def _without_traceback(error: BaseException, depth: int) -> BaseException:
    """A copy, of the same type if that can be made to read the same. The caller's own exception is left as it is."""
    text = text_of(error)
    try:
        if depth < _MAX_NESTED_ERRORS and text_of(copy := _copy(error, depth)) == text:
            return copy
    except Exception as failure:
        reraise_signal(failure)
    stand_in: BaseException = _named(type(error).__name__)(text)
    return stand_in


def _copy(error: BaseException, depth: int) -> BaseException:
    """Unlike `copy.copy`, this runs no `__init__` of the application's, which may expect other arguments."""
    kind = type(error)
    base: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins" and issubclass(base, BaseException))
    _, arguments, *state = snapshot(base.__reduce__(error), lambda value: _inert(value, depth))
    copy: BaseException = base.__new__(kind, *arguments)
    base.__init__(copy, *arguments)
    _set(copy, state)
    # What a class leaves out when it is pickled is what lives: psycopg's error holds its connection. Only the copy is
    # asked, since psycopg answers by changing the error.
    _set(copy, snapshot(copy.__reduce__()[2:], lambda value: _inert(value, depth)))
    return copy


def _set(error: BaseException, state: Any) -> None:
    for name, value in (state[0] if state and isinstance(state[0], dict) else {}).items():
        object.__setattr__(error, name, value)


@lru_cache(maxsize=256)
def _named(name: str) -> type:
    return type(name, (ToolError,), {"__reduce__": lambda self: (ToolError, self.args)})
