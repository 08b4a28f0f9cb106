"""The probe's way to the server: a connection of its own, or the tool's, borrowed.

Queries go straight to libpq, so a borrowed connection's row factory, prepared statements and logging play no part.
"""

from __future__ import annotations

import json
import os
import selectors
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, partial
from importlib.resources import files
from typing import Any, Protocol

import psycopg
from psycopg import pq
from psycopg.adapt import AdaptersMap

from denial_guard.model._errors import GuardError
from denial_guard.model._postgres import Dsn, Unreachable

#: Seconds of silence after which the server is given up on. Outside a transaction only cheap questions are asked,
#: so a wait there means a hung backend or a full pooler. Inside one, the server's own time limit comes first.
ANSWER_SECONDS = 3
READ_SECONDS = 20

#: Under these, equal values have equal text. The journal's triggers write under them too.
OUTPUT_SETTINGS = {
    "search_path": "pg_catalog, pg_temp",
    "DateStyle": "'ISO, MDY'",
    "IntervalStyle": "postgres",
    "TimeZone": "'UTC'",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    "row_security": "off",  # an error, where rows would be hidden silently
}
_READ_SETTINGS = "".join(
    f"SET LOCAL {name} = {value};"
    for name, value in {
        **OUTPUT_SETTINGS,
        "client_encoding": "'UTF8'",
        "jit": "off",
        # Well under deadlock_timeout: in a deadlock with the tool, the probe gives way.
        "lock_timeout": "100",
        "statement_timeout": f"'{READ_SECONDS}s'",
        "idle_in_transaction_session_timeout": "60000",
    }.items()
)

LOCKED = "55P03"
_REASONS = {
    LOCKED: "another transaction holds an exclusive lock on it",
    "42501": "the probe's role lacks SELECT on it, or row security hides rows from that role",
    "57014": "reading it took too long",
}

#: A parent's connections, in a forked child. They are kept so that the child never finalises them.
_inherited: list[psycopg.Connection[Any]] = []


class ConnectionLost(Unreachable):
    """A connection that had worked no longer does. A new one may."""


class NoAnswer(Unreachable):
    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"the server did not answer in {seconds:g} s: it has hung, or its pooler has no connection free"
        )


class QueryFailed(GuardError):
    """The server refused a query. Its message may quote a row, so only its code is kept."""

    def __init__(self, sqlstate: str) -> None:
        super().__init__(_REASONS.get(sqlstate, f"the server refused a query (SQLSTATE {sqlstate})"))
        self.sqlstate = sqlstate


@cache
def script(name: str) -> str:
    """The text of one of this package's SQL files."""
    return files(__package__).joinpath(f"{name}.sql").read_text(encoding="utf-8")


def identifier(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def literal(text: str) -> str:
    """A string constant that reads the same whatever standard_conforming_strings is."""
    quoted = "'" + text.replace("'", "''") + "'"
    return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted


class Wire:
    """A connection, while the probe has the use of it."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._pgconn = connection.pgconn
        #: Whether the tool has a transaction open on it, whose writes the probe sees and others do not.
        self.in_transaction = self._pgconn.transaction_status != pq.TransactionStatus.IDLE
        #: What is still to be undone, because a query was left unanswered.
        self._owed = ""

    @property
    def is_waiting(self) -> bool:
        """Whether a query was left unanswered, after a time-out or an exception from a signal handler."""
        return self._pgconn.transaction_status == pq.TransactionStatus.ACTIVE

    @property
    def database(self) -> str:
        return self._pgconn.db.decode()

    @property
    def address(self) -> dict[str, str]:
        return {name: os.fsdecode(getattr(self._pgconn, name)) for name in ("host", "port", "user")}

    def rows(self, query: str, *parameters: str) -> list[list[Any]]:
        """The result of a query, each value as its text in bytes, or None."""
        idle = self._pgconn.transaction_status == pq.TransactionStatus.IDLE
        try:
            if parameters:
                self._pgconn.send_query_params(query.encode(), [value.encode() for value in parameters])
            else:
                self._pgconn.send_query(query.encode())
            result = self._last_result(ANSWER_SECONDS if idle else READ_SECONDS + 1)
        except (psycopg.Error, MemoryError):
            result = None
        if result is None or self._pgconn.status != pq.ConnStatus.OK:
            raise ConnectionLost("the connection to the server was lost")
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise QueryFailed((result.error_field(pq.DiagnosticField.SQLSTATE) or b"unknown").decode())
        columns = range(result.nfields)
        return [[result.get_value(row, column) for column in columns] for row in range(result.ntuples)]

    def json(self, query: str, *parameters: str) -> Any:
        """The result of a query that returns one JSON value."""
        return json.loads(self.rows(query, *parameters)[0][0] or b"null")

    @contextmanager
    def reading(self, settings: str = _READ_SETTINGS) -> Iterator[None]:
        """A short read-only transaction, or a savepoint in the tool's. Nothing of it remains afterwards."""
        if self.in_transaction:
            begin, end = "SAVEPOINT denial_guard", "ROLLBACK TO denial_guard; RELEASE denial_guard"
        else:
            begin, end = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY", "ROLLBACK"
        try:
            self.rows(f"{begin}; {settings} SAVEPOINT denial_guard_step")
            yield
        finally:
            if self.is_waiting:
                self._owed = end
            else:
                with suppress(ConnectionLost):  # which has ended its transaction
                    self.rows(end)

    @contextmanager
    def step(self) -> Iterator[None]:
        """A part of `reading` that may fail by itself. Its locks are released when it ends."""
        undo = "ROLLBACK TO denial_guard_step"
        try:
            yield
        except QueryFailed as error:
            if error.sqlstate == LOCKED:  # one wait is enough, however many tables are locked
                undo += "; SET LOCAL lock_timeout = 1; SAVEPOINT denial_guard_step"
            raise
        finally:
            if not self.is_waiting:
                self.rows(undo)

    def settle(self) -> None:
        """Wait for the answer that was given up on, however long it takes, and undo what was begun."""
        with suppress(psycopg.Error):
            self._last_result(None)
            self._pgconn.send_query(self._owed.encode())
            self._last_result(None)

    def _last_result(self, patience: float | None) -> pq.abc.PGresult | None:
        pgconn, last = self._pgconn, None
        while pgconn.flush():
            self._wait(selectors.EVENT_READ | selectors.EVENT_WRITE, patience)
        while True:
            while pgconn.is_busy():
                self._wait(selectors.EVENT_READ, patience)
            if (result := pgconn.get_result()) is None:
                return last
            last = result

    def _wait(self, events: int, patience: float | None) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._pgconn.socket, events)
            if not selector.select(patience or 1) and patience:  # without one, it still notices a closed connection
                raise NoAnswer(patience)
        self._pgconn.consume_input()


class Link(Protocol):
    #: How the driver turns text into values.
    adapters: AdaptersMap
    #: How many connections have been made. After a new one, the server may be another, or may have crashed.
    generation: int
    #: None for the tool's connection.
    dsn: Dsn | None

    def use(self) -> AbstractContextManager[Wire]: ...

    def close(self) -> None: ...


class OwnLink:
    """One connection per process, made again whenever it is lost."""

    def __init__(self, dsn: Dsn, **overrides: Any) -> None:
        self.adapters = psycopg.adapters
        self.generation = 0
        self.dsn: Dsn | None = dsn
        self._connect = partial(dsn.connect, **overrides)
        self._connection: psycopg.Connection[Any] | None = None
        self._pid = os.getpid()
        #: The last failure, if it was a slow one, and the time until which the server is left alone.
        self._failure, self._retry_at = "", 0.0

    @contextmanager
    def use(self) -> Iterator[Wire]:
        self._leave_to_parent()
        if (start := time.monotonic()) < self._retry_at:
            raise Unreachable(self._failure)
        try:
            if self._connection is None:
                self._connection = self._connect()
                self.generation += 1
            yield Wire(self._connection)
        except Unreachable as error:
            self._rest_after(error, time.monotonic() - start)
            raise
        else:
            self._failure = ""
        finally:
            if self._connection is not None and self._connection.info.transaction_status != pq.TransactionStatus.IDLE:
                self.close()

    def close(self) -> None:
        self._leave_to_parent()
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _rest_after(self, error: Unreachable, spent: float) -> None:
        """A silent server must not cost every call its time-out. One hung backend needs only a new connection."""
        if isinstance(error, NoAnswer) or (self._connection is None and spent > 1):
            if self._failure or self._connection is None:
                self._retry_at = time.monotonic() + 2 * spent
            self._failure = str(error)

    def _leave_to_parent(self) -> None:
        if self._pid != os.getpid():
            if self._connection is not None:
                _inherited.append(self._connection)
            self._connection, self._pid = None, os.getpid()


class BorrowedLink:
    """The tool's connection. Its lock is held throughout, so no statement of the tool's lands in our savepoint."""

    dsn: Dsn | None = None

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.adapters = connection.adapters
        self.generation = 1
        self._connection = connection
        self._pid = os.getpid()

    @contextmanager
    def use(self) -> Iterator[Wire]:
        if self._pid != os.getpid():
            raise Unreachable("the connection belongs to the parent process; give forked workers a DSN")
        if not self._connection.lock.acquire(timeout=0.25):
            raise Unreachable("the tool's connection is busy")
        wire = None
        try:
            self._check_state()
            yield (wire := Wire(self._connection))
        finally:
            if wire and wire.is_waiting:  # closing the connection would lose the tool's transaction
                threading.Thread(target=self._hand_back, args=[wire], name="denial-guard", daemon=True).start()
            else:
                self._connection.lock.release()

    def close(self) -> None:
        """The connection is the tool's to close."""

    def _hand_back(self, wire: Wire) -> None:
        try:
            wire.settle()
        finally:
            self._connection.lock.release()

    def _check_state(self) -> None:
        if self._connection.closed:
            raise Unreachable("the tool's connection is closed")
        pgconn = self._connection.pgconn
        if pgconn.transaction_status == pq.TransactionStatus.INERROR:
            raise Unreachable("the tool's transaction has failed, and cannot be read until it is rolled back")
        if pgconn.transaction_status == pq.TransactionStatus.ACTIVE or pgconn.pipeline_status:
            raise Unreachable("the tool's connection is busy")
