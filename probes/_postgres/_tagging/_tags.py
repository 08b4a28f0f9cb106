"""What a tag is, and the SQL that sets it before a call's statement and clears it afterwards, for any driver.

A tag is `worker:call,call`, kept in the setting `denial_guard.call`.
"""

from __future__ import annotations

import os
import re
import threading
import weakref
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from denial_guard.model._call import Call, new_id
from denial_guard.model._context import open_sessions
from denial_guard.model._errors import reraise_signal

T = TypeVar("T")

SETTING = "denial_guard.call"

_BACKEND = "SELECT pg_catalog.pg_backend_pid()"
_TRANSACTION_FAILED = "25P02"
#: Rolling back to a savepoint would bring back the tag under which it was made.
_SAVEPOINT = re.compile(r"(^|;|\*/|\n)[ \t]*savepoint\b", re.IGNORECASE)
#: SQL that does the same in a transaction of its own as it does in autocommit.
_ONE_WRITE = re.compile(
    r"(\s|--.*\n|/\*[^*]*\*/)*+(insert|update|delete|merge|truncate|with)\b[^;]*;?\s*", re.IGNORECASE
)


_workers: dict[int, str] = {}


def worker() -> str:
    """This process's name in the journal. A forked child gets its own."""
    return _workers.get(os.getpid()) or _workers.setdefault(os.getpid(), new_id()[:16])


def tag_of(calls: Sequence[Call]) -> str:
    """Names the innermost call of each session, so that nested calls do not count one change twice."""
    if not calls:
        return ""
    sessions = Counter(session.id for session in set(open_sessions.get()))
    innermost = {call.session_id if sessions[call.session_id or ""] == 1 else call: call.id for call in calls}
    return f"{worker()}:{','.join(innermost.values())}"


class Tagger:
    """The tagging of one driver's connection. No tag outlasts its statement, so one sent unseen carries none."""

    def __init__(self, connection: Any) -> None:
        # A strong reference would keep a dropped connection, and so its locks.
        self._connection = weakref.ref(connection)
        #: For a connection that threads may share.
        self.lock = threading.RLock()
        #: False behind a pooler, where a session's settings pass to other clients. None until known.
        self._direct: bool | None = None
        #: What is still to be undone: a tag set for the session or for the transaction, and a BEGIN.
        self._for_session = self._for_transaction = self._began = False

    def is_needed(self, calls: Sequence[Call]) -> bool:
        return bool(calls) or self._for_session or self._for_transaction

    def run(
        self,
        statement: Callable[[], T],
        sql: object,
        calls: Sequence[Call],
        send: Callable[[str], Any],
        autocommit: bool,
    ) -> T:
        """Run a statement under the calls' tag. `send` runs SQL of ours, and returns its first value, if any."""
        failed = True
        try:
            with _unless_transaction_failed():
                if self._must_ask(autocommit):
                    self._direct = send(_BACKEND) == self._announced_pid()
                for step in self._before(tag_of(calls), sql, autocommit):
                    send(step)
            result, failed = statement(), False
            return result
        finally:
            with _quietly(failed or not self._began):
                for step in self._after(autocommit, failed):
                    send(step)

    async def arun(
        self, statement: Callable[[], Awaitable[T]], sql: object, calls: Sequence[Call], send: Callable[[str], Any]
    ) -> T:
        """`run`, for asyncpg, which is always in autocommit."""
        failed = autocommit = True
        try:
            with _unless_transaction_failed():
                if self._must_ask(autocommit):
                    self._direct = await send(_BACKEND) == self._announced_pid()
                for step in self._before(tag_of(calls), sql, autocommit):
                    await send(step)
            result, failed = await statement(), False
            return result
        finally:
            with _quietly(failed or not self._began):
                for step in self._after(autocommit, failed):
                    await send(step)

    def _must_ask(self, autocommit: bool) -> bool:
        return self._direct is None and autocommit and not self._in_transaction()

    def _before(self, tag: str, sql: object, autocommit: bool) -> Iterator[str]:
        text = sql.decode("latin-1") if isinstance(sql, bytes) else sql if isinstance(sql, str) else ""
        if _SAVEPOINT.search(text):
            tag = ""
        if not self._in_transaction():
            self._for_transaction = False
            if autocommit and self._direct:
                self._for_session = True
                yield f"SET {SETTING} = '{tag}'"
                return
            if autocommit:
                if not (tag and _ONE_WRITE.fullmatch(text)):
                    return
                self._began = True
                yield "BEGIN"
        self._for_transaction = True
        # Unlike a SELECT, this leaves the tool free to follow with SET TRANSACTION.
        yield f"SET LOCAL {SETTING} = '{tag}'"

    def _after(self, autocommit: bool, failed: bool) -> Iterator[str]:
        if self._began:
            self._began = self._for_transaction = False
            yield "COMMIT"  # which rolls back if the statement failed
        elif self._in_transaction():
            if not failed:
                yield f"SET LOCAL {SETTING} = ''"
                self._for_transaction = False
        elif self._for_session and autocommit:
            yield f"SET {SETTING} = ''"
            self._for_session = False

    def _in_transaction(self) -> bool:
        connection: Any = self._connection()
        if hasattr(connection, "is_in_transaction"):
            return bool(connection.is_in_transaction())
        return not connection.closed and connection.info.transaction_status != 0

    def _announced_pid(self) -> int:
        """A pooler announces a process id of its own making."""
        connection: Any = self._connection()
        return int(
            connection.get_server_pid() if hasattr(connection, "get_server_pid") else connection.info.backend_pid
        )


_taggers: weakref.WeakKeyDictionary[Any, Tagger] = weakref.WeakKeyDictionary()


def tagger_of(connection: Any) -> Tagger:
    return _taggers.get(connection) or _taggers.setdefault(connection, Tagger(connection))


def through(cursor_of: Callable[[], Any]) -> Callable[[str], Any]:
    """A `send` for a DB-API connection."""

    def send(sql: str) -> Any:
        cursor = cursor_of()
        try:
            cursor.execute(sql)
            return cursor.fetchone()[0] if cursor.description else None
        finally:
            cursor.close()

    return send


@contextmanager
def _unless_transaction_failed() -> Iterator[None]:
    """There the tool's statement must still be sent: it may be the ROLLBACK."""
    try:
        yield
    except Exception as error:
        if _TRANSACTION_FAILED not in (getattr(error, "sqlstate", None), getattr(error, "pgcode", None)):
            raise


@contextmanager
def _quietly(quiet: bool) -> Iterator[None]:
    """The statement's own outcome stands, unless it succeeded and our COMMIT then fails."""
    try:
        yield
    except Exception as error:
        reraise_signal(error)
        if not quiet:
            raise
