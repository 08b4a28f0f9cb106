"""Lets go of what a finished call's record must not keep alive: connections, cursors, files and frames.

A record lasts as long as its session. Were it to hold a connection, it would hold that connection's locks too.
"""

from __future__ import annotations

import gc
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any

from denial_guard.calls._values import fields_of
from denial_guard.model._call import Call
from denial_guard.model._errors import ToolError, reraise_signal
from denial_guard.rendering._export import text_of
from denial_guard.wrapping._arguments import snapshot

#: A type with one of these is a connection or ORM session, a cursor or result, a file or socket, or a frame.
_MARKS = ("execute", "fetchone", "fileno", "tb_frame", "f_locals")
#: What these refer to lives on anyway.
_CODE = (type, ModuleType, FunctionType)
_MAX_NESTED = 5
_MAX_REFERENCES = 100


def let_go(call: Call) -> None:
    call.arguments, call.result = _inert_copy(call.arguments, 0), _inert_copy(call.result, 0)
    call.error = call.error if call.error is None else _without_traceback(call.error, 0)
    call._update_stand_in()


def _inert_copy(value: Any, depth: int) -> Any:
    harmless: set[type] = set()
    return snapshot(value, lambda item: _inert(item, depth, harmless))


def _inert(value: Any, depth: int, harmless: set[type]) -> Any:
    """Of many rows of one type, only the first is searched."""
    kind: type = type(value)
    if isinstance(value, BaseException):
        return _without_traceback(value, depth + 1)
    if _is_resource(kind):
        return f"<{kind.__name__}>"
    if kind in harmless or not _holds_connection(value):
        harmless.add(kind)
        return value
    fields = fields_of(value) if depth < _MAX_NESTED else None
    return _inert_copy(dict(fields), depth + 1) if fields else f"<{kind.__name__}>"


def _holds_connection(value: object) -> bool:
    """Whether a database's connection or cursor is a few references away, as in an agent's `deps`."""
    level = [value]
    for _ in range(_MAX_NESTED):
        level = gc.get_referents(*(item for item in level if not issubclass(type(item), _CODE)))[:_MAX_REFERENCES]
        if not level or any(map(_is_connection, set(map(type, level)))):
            return bool(level)
    return False


@lru_cache(maxsize=256)
def _is_connection(kind: type) -> bool:
    return hasattr(kind, "fetchone") or (hasattr(kind, "execute") and hasattr(kind, "close"))


@lru_cache(maxsize=256)
def _is_resource(kind: type) -> bool:
    return any(hasattr(kind, mark) for mark in _MARKS)


def _without_traceback(error: BaseException, depth: int) -> BaseException:
    """A copy, of the same type if that can be made to read the same. The caller's own exception is left as it is."""
    text = text_of(error)
    try:
        if depth < _MAX_NESTED and text_of(copy := _copy(error, depth)) == text:
            return copy
    except Exception as failure:
        reraise_signal(failure)
    stand_in: BaseException = _named(type(error).__name__)(text)
    return stand_in


def _copy(error: BaseException, depth: int) -> BaseException:
    """Unlike `copy.copy`, this runs no `__init__` of the application's, which may expect other arguments."""
    kind = type(error)
    base: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins" and issubclass(base, BaseException))
    _, arguments, *state = _inert_copy(base.__reduce__(error), depth)
    copy: BaseException = base.__new__(kind, *arguments)
    base.__init__(copy, *arguments)
    _set(copy, state)
    # What a class leaves out when it is pickled is what lives: psycopg's error holds its connection. Only the copy is
    # asked, since psycopg answers by changing the error.
    _set(copy, _inert_copy(copy.__reduce__()[2:], depth))
    return copy


def _set(error: BaseException, state: Any) -> None:
    for name, value in (state[0] if state and isinstance(state[0], dict) else {}).items():
        object.__setattr__(error, name, value)


@lru_cache(maxsize=256)
def _named(name: str) -> type:
    return type(name, (ToolError,), {"__reduce__": lambda self: (ToolError, self.args)})
