"""Tagging a connection of psycopg2, through its `cursor_factory`; or a class to pass as `connection_factory`."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from psycopg2 import extensions  # type: ignore[import-untyped]

from denial_guard.model._errors import UsageError
from denial_guard.model._unflushed import running_calls
from denial_guard.probes._postgres._tagging._tags import tagger_of, through

_WRITING = ("execute", "executemany", "callproc", "copy_expert", "copy_from")


def tag(target: Any) -> Any:
    if isinstance(target, type):
        return _connection_class(target) if issubclass(target, extensions.connection) else None
    if not isinstance(target, extensions.connection):
        return None
    if target.closed or target.async_:
        raise UsageError("tag() needs a connection of psycopg2 to be open, and not asynchronous.")
    target.cursor_factory = _cursor_class(target.cursor_factory or extensions.cursor)
    return target


class _Connection(extensions.connection):  # type: ignore[misc]
    """Unlike a tagged connection, this also reaches a cursor that is asked for with a factory of its own."""

    def cursor(self, name: Any = None, cursor_factory: Any = None, *args: Any, **kwargs: Any) -> Any:
        factory = _cursor_class(cursor_factory or self.cursor_factory or extensions.cursor)
        return super().cursor(name, factory, *args, **kwargs)


def _connection_class(base: type) -> type:
    if issubclass(base, _Connection):
        return base
    return _Connection if base is extensions.connection else type(base.__name__, (base, _Connection), {})


@cache
def _cursor_class(base: Any) -> Any:
    if getattr(base, "_tags", False):
        return base
    return type(base.__name__, (base,), {"_tags": True, **{name: _tagging(getattr(base, name)) for name in _WRITING}})


def _tagging(method: Any) -> Callable[..., Any]:
    def tagging(cursor: Any, *args: Any, **kwargs: Any) -> Any:
        connection, calls = cursor.connection, running_calls()
        tagger, statement = tagger_of(connection), partial(method, cursor, *args, **kwargs)
        with tagger.lock:
            if not tagger.is_needed(calls):
                return statement()
            sql = args[0] if args and method.__name__ == "execute" else None
            send = through(partial(extensions.cursor, connection))
            if connection.autocommit and connection.status == extensions.STATUS_READY:
                # Inside `with connection`, the first statement begins a transaction even so. Only sending one tells.
                send("SHOW server_version")
            return tagger.run(statement, sql, calls, send, connection.autocommit)

    return tagging
