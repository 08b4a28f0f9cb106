"""Telling the server which calls a statement belongs to, so that the journal's triggers can record it.

A tag is `worker:call,call`, kept in the setting `denial_guard.call`. It is sent again before every statement of a
call, because a rollback or a pool's reset may have undone it, and cleared before the first statement of anything else.
"""

from __future__ import annotations

import inspect
import os
import weakref
from collections import Counter
from collections.abc import Generator, Mapping
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from denial_guard.model._call import Call, new_id
from denial_guard.model._context import open_calls, open_sessions
from denial_guard.model._errors import UsageError, UsageTypeError

_SETTING = "denial_guard.call"

_workers: dict[int, str] = {}
#: The tagged connections on which each call has sent a statement.
_used: weakref.WeakKeyDictionary[Call, set[Tagger]] = weakref.WeakKeyDictionary()


def worker() -> str:
    """This process's name in the journal. A forked child gets its own."""
    return _workers.get(os.getpid()) or _workers.setdefault(os.getpid(), new_id()[:16])


def used_by(call: Call) -> list[Tagger]:
    return list(_used.get(call, ()))


def tag(target: Any) -> Any:
    """Make a connection, pool or engine tag its statements from now on; or return a tagged copy of an environment."""
    engine = getattr(target, "sync_engine", target)
    if isinstance(target, psycopg.Connection | psycopg.AsyncConnection):
        _tag_connection(target)
    elif isinstance(target, Mapping):
        return {**target, "PGOPTIONS": f"{target.get('PGOPTIONS', '')} -c {_SETTING}={_tag_of(_running())}".strip()}
    elif _comes_from(target, "psycopg_pool") and hasattr(target, "getconn"):
        _tag_pool(target)
    elif _comes_from(engine, "sqlalchemy") and hasattr(engine, "dialect"):
        _tag_sqlalchemy(getattr(target, "sync_connection", None) or engine)
    else:
        raise UsageTypeError(
            "tag() takes a psycopg 3 connection or pool, a SQLAlchemy engine or connection, or a subprocess's "
            f"environment, not {type(target).__name__}."
        )
    return target


class Tagger:
    """Stands in for the step that psycopg takes before every statement, on any kind of cursor, sync or async."""

    def __init__(self, connection: Any) -> None:
        self.database: str = connection.info.dbname
        self.pid: int = connection.info.backend_pid
        #: False behind a pooler, where the next transaction may run in another server process. None until known.
        self.direct: bool | None = None
        # A strong reference would be a cycle, and a dropped connection would keep its locks until a collection.
        self._connection = weakref.ref(connection)
        self._may_be_tagged = False
        #: The calls that have used the connection since it was last seen outside a transaction.
        self._recent: weakref.WeakSet[Call] = weakref.WeakSet()

    def holds_open(self, call: Call) -> bool:
        """Whether the transaction that `call` used is still open, and not some later user's."""
        connection = self._connection()
        is_open = connection is not None and connection.pgconn.transaction_status == TransactionStatus.INTRANS
        return is_open and call in self._recent

    def note(self, status: int) -> None:
        if status == TransactionStatus.IDLE:
            self._recent.clear()

    def __call__(self) -> Generator[Any, Any, None]:
        connection: Any = self._connection()
        begin = type(connection)._start_query(connection)
        calls = _running()
        self.note(status := connection.pgconn.transaction_status)
        if not (calls or self._may_be_tagged) or status in (TransactionStatus.INERROR, TransactionStatus.UNKNOWN):
            yield from begin
            return
        self._may_be_tagged = True
        if (yield from self._send(connection, _tag_of(calls), begin)):
            for call in calls:
                _used.setdefault(call, set()).add(self)
                self._recent.add(call)

    def _send(self, connection: Any, tag: str, begin: Generator[Any, Any, None]) -> Generator[Any, Any, bool]:
        """Tag the next statement, and say whether that worked."""
        # For the session where it is ours, so that the tag outlasts a COMMIT in the middle of the tool's SQL.
        for_session = f"SELECT pg_backend_pid(), set_config('{_SETTING}', '{tag}', pg_backend_pid() <> {self.pid})"
        if connection.pgconn.pipeline_status:
            if connection.autocommit:
                yield from connection._exec_command(for_session)
                return True
        elif connection.pgconn.transaction_status == TransactionStatus.IDLE:
            if self.direct is not False:
                result = yield from connection._exec_command(for_session)
                self.direct = int(result.get_value(0, 0)) == self.pid
            self._may_be_tagged = bool(tag)
            if self.direct or connection.autocommit:
                yield from begin
                return bool(self.direct)
        yield from begin
        # Unlike a SELECT, this leaves the tool free to follow with SET TRANSACTION.
        yield from connection._exec_command(f"SET LOCAL {_SETTING} = '{tag}'")
        return True


def _running() -> list[Call]:
    """The calls open here. A task that a call left behind still has it in its context."""
    return [call for call in open_calls.get() if call.ended_at is None]


def _tag_of(calls: list[Call]) -> str:
    """Names the innermost call of each session, so that nested calls do not count one change twice."""
    sessions = Counter(session.id for session in set(open_sessions.get()))
    innermost = {call.session_id if sessions[call.session_id or ""] == 1 else call: call.id for call in calls}
    return f"{worker()}:{','.join(innermost.values())}" if calls else ""


def _comes_from(target: object, package: str) -> bool:
    return any(kind.__module__.partition(".")[0] == package for kind in type(target).__mro__)


def _tag_connection(connection: Any) -> Any:
    if not isinstance(vars(connection).get("_start_query"), Tagger):
        if connection.closed:
            raise UsageError("tag() was given a closed connection.")
        if not (hasattr(connection, "_start_query") and hasattr(connection, "_exec_command")):
            raise UsageError(f"tag() does not work with psycopg {psycopg.__version__}. Use 3.2 or 3.3.")
        connection._start_query = Tagger(connection)
    connection._start_query.note(connection.pgconn.transaction_status)  # a pool comes here at every checkout
    return connection


def _tag_pool(pool: Any) -> None:
    getconn = pool.getconn

    def tagging_getconn(*args: Any, **kwargs: Any) -> Any:
        return _tag_connection(getconn(*args, **kwargs))

    async def tagging_agetconn(*args: Any, **kwargs: Any) -> Any:
        return _tag_connection(await getconn(*args, **kwargs))

    if getattr(getconn, "__module__", None) != __name__:
        pool.getconn = tagging_agetconn if inspect.iscoroutinefunction(getconn) else tagging_getconn


def _tag_sqlalchemy(target: Any) -> None:
    from sqlalchemy import Engine, event

    if target.dialect.driver != "psycopg":
        raise UsageError(
            f"tag() needs SQLAlchemy to use psycopg 3, not {target.dialect.driver}. Begin its URL with "
            "postgresql+psycopg://, or record its writes with `denial-guard journal install --agent-role`."
        )
    if not isinstance(target, Engine):
        _tag_connection(target.connection.driver_connection)
    elif not event.contains(target, "checkout", _on_checkout):
        event.listen(target, "checkout", _on_checkout)


def _on_checkout(_connection: object, record: Any, _proxy: object) -> None:
    _tag_connection(record.driver_connection)
