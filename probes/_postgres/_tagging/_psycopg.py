"""Tagging a connection of psycopg 3.

This is the one use of psycopg's private methods. Its public hook, `cursor_factory`, misses a cursor that was made
earlier or directly (`ClientCursor(connection)`), and runs outside the lock that lets threads share a connection.

The tag is sent again before every statement of a call, because a rollback or a pool's reset may have undone it, and
cleared before the first statement of anything else.
"""

from __future__ import annotations

import weakref
from collections.abc import Generator
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from denial_guard.model._errors import UsageError
from denial_guard.model._unflushed import running_calls
from denial_guard.probes._postgres._tagging._tags import SETTING, tag_of

_Steps = Generator[Any, Any, None]


def tag(connection: Any) -> Any:
    if not isinstance(connection, psycopg.Connection | psycopg.AsyncConnection):
        return None
    if not isinstance(vars(connection).get("_start_query"), _StartQuery):
        if connection.closed:
            raise UsageError("tag() was given a closed connection.")
        if not (hasattr(connection, "_start_query") and hasattr(connection, "_exec_command")):
            raise UsageError(
                f"tag() does not work with a plain connection of psycopg {psycopg.__version__}. "
                "Use 3.2 or 3.3, or tag a SQLAlchemy engine."
            )
        vars(connection)["_start_query"] = _StartQuery(connection)
    return connection


class _StartQuery:
    """Stands in for the step that psycopg takes before every statement, on any kind of cursor, sync or async."""

    def __init__(self, connection: Any) -> None:
        self._pid: int = connection.info.backend_pid
        #: False behind a pooler, where the next transaction may run in another server process. None until known.
        self._direct: bool | None = None
        # A strong reference would be a cycle, and a dropped connection would keep its locks until a collection.
        self._connection = weakref.ref(connection)
        self._may_be_tagged = False

    def __call__(self) -> _Steps:
        connection: Any = self._connection()
        begin = type(connection)._start_query(connection)
        tag = tag_of(running_calls())
        broken = connection.pgconn.transaction_status in (TransactionStatus.INERROR, TransactionStatus.UNKNOWN)
        if (tag or self._may_be_tagged) and not broken:
            self._may_be_tagged = True
            yield from self._send(connection, tag, begin)
        else:
            yield from begin

    def _send(self, connection: Any, tag: str, begin: _Steps) -> _Steps:
        # For the session where it is ours, so that the tag outlasts a COMMIT in the middle of the tool's SQL.
        for_session = f"SELECT pg_backend_pid(), set_config('{SETTING}', '{tag}', pg_backend_pid() <> {self._pid})"
        if connection.pgconn.pipeline_status:
            if connection.autocommit:
                yield from connection._exec_command(for_session)
                return
        elif connection.pgconn.transaction_status == TransactionStatus.IDLE:
            if self._direct is not False:
                result = yield from connection._exec_command(for_session)
                self._direct = int(result.get_value(0, 0)) == self._pid
            self._may_be_tagged = bool(tag)
            if self._direct or connection.autocommit:
                yield from begin
                return
        yield from begin
        # Unlike a SELECT, this leaves the tool free to follow with SET TRANSACTION.
        yield from connection._exec_command(f"SET LOCAL {SETTING} = '{tag}'")
