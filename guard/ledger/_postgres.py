"""A ledger in a schema of its own in PostgreSQL, for many workers and hosts at once."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from denial_guard.ledger._chain import FORMAT_VERSION, Entry
from denial_guard.ledger._store import ENTRY_COLUMNS, FIND_HASH, PATIENCE, TABLES, LedgerError, Store
from denial_guard.model._postgres import (
    LEDGER_WRITER,
    SERVER_RUN,
    Connection,
    Dsn,
    Silence,
    Unreachable,
    ledger_commits,
)

SCHEMA = "denial_guard_ledger"

# The lock on the session's row puts concurrent writers in order.
_APPEND = f"""
WITH tip AS (
    INSERT INTO {SCHEMA}.sessions AS old
    SELECT %(session)s, %(at)s, %(at)s, 1, encode(sha256(convert_to(%(digest)s, 'UTF8')), 'hex')
    FROM {SCHEMA}.format WHERE version = {FORMAT_VERSION}
    ON CONFLICT (session) DO UPDATE SET
        updated = greatest(old.updated, excluded.updated),
        length = old.length + 1,
        head = encode(sha256(convert_to(old.head || %(digest)s, 'UTF8')), 'hex')
    RETURNING length, head
)
INSERT INTO {SCHEMA}.records (seq, hash, {ENTRY_COLUMNS})
SELECT length, head, %(session)s, %(kind)s, %(id)s, %(at)s, %(summary)s, %(body)s FROM tip
RETURNING hash, {SERVER_RUN}, txid_current()
"""
_EXISTS = "SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = %s AND tablename = 'format'"
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
#: For one transaction only: behind a pooler, the session is the application's too.
_SETTINGS = f"SET LOCAL statement_timeout = '{PATIENCE}s'; SET LOCAL application_name = '{LEDGER_WRITER}'"
_CREATION_LOCK = int.from_bytes(b"DGLR")
_cursor_numbers = itertools.count()


class PostgresStore(Store):
    def __init__(self, dsn: str, *, create: bool) -> None:
        self._dsn = Dsn(dsn)
        self.name = f"postgres:{self._dsn.database or '(default database)'}"
        self._create = create
        self._begin = f"{_BEGIN}; {_SETTINGS}" if create else _BEGIN
        self._connection: Connection | None = None

    def open(self) -> None:
        with self._connected():
            pass

    def append(self, entry: Entry) -> str:
        with self._connected():
            try:
                stored = self._execute(_APPEND, {**entry._asdict(), "digest": entry.digest()})
                ledger_commits.extend((server, transaction) for _, server, transaction in stored)
            except psycopg.errors.UniqueViolation:  # an earlier try was committed, though its answer never came
                stored = self._execute(_local(FIND_HASH), (entry.session, entry.id, entry.kind))
        if not stored:
            self.close()
            self.open()  # which says so if the format has changed
            raise LedgerError(f"The ledger {self.name} did not take a record. Run denial-guard verify on it.")
        return str(stored[0][0])

    def rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        with self._connected():
            return self._execute(_local(query), values)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._connected() as db, db.transaction():
            db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield

    def stream(self, query: str, *values: object) -> Iterator[tuple[Any, ...]]:
        assert self._connection is not None
        with self._connection.cursor(f"ledger_{next(_cursor_numbers)}") as cursor:
            cursor.itersize = 20 if "body" in query else 200  # a body may hold a megabyte of rows
            yield from cursor.execute(_local(query), values)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def _execute(self, query: str, values: Any) -> list[tuple[Any, ...]]:
        """Run a statement that is safe to repeat: once more, if the idle connection turns out to have died."""
        db = self._current()
        if db.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
            return db.execute(query, values).fetchall()
        try:
            return self._transact(db, query, values)
        except psycopg.Error as error:
            if isinstance(error, Silence) or not db.closed:
                raise
        self.close()
        return self._transact(self._current(), query, values)

    def _transact(self, db: Connection, query: str, values: Any) -> list[tuple[Any, ...]]:
        """Run a statement in a transaction of its own, in one round trip.

        Not in a pipeline, which costs more and hides where an exception from a signal handler came from.
        """
        try:
            cursor = psycopg.ClientCursor(db).execute(f"{self._begin}; {query}; COMMIT", values)
        except BaseException:
            if db.info.transaction_status == psycopg.pq.TransactionStatus.INERROR:
                db.rollback()
            elif db.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                self.close()
            raise
        while cursor.rownumber is None and cursor.nextset():
            pass
        return cursor.fetchall()

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        try:
            yield self._current()
        except Unreachable as error:
            raise LedgerError(f"The ledger {self.name} cannot be used. {error}") from None
        except psycopg.Error as error:
            self.close()
            cause = " ".join((error.diag.message_primary or str(error)).partition("\n")[0].split()).rstrip(".")
            raise LedgerError(f"The ledger {self.name} cannot be used: {cause}.") from None

    def _current(self) -> Connection:
        if self._connection is None:
            try:
                # A tool waits for a guard's ledger. The server's own time limit comes first.
                self._connection = self._dsn.connect(patience=PATIENCE + 1) if self._create else self._dsn.connect()
                self._prepare(self._connection)
            except BaseException:
                self.close()
                raise
        return self._connection

    def _prepare(self, db: Connection) -> None:
        if not db.execute(_EXISTS, [SCHEMA]).fetchone():
            if not self._create:
                raise LedgerError(f"There is no ledger in {self.name}: it has no schema {SCHEMA}. Check the URL.")
            db.execute(self._begin)
            _initialise(db)
            db.execute("COMMIT")
        version = db.execute(f"SELECT max(version) FROM {SCHEMA}.format").fetchall()[0][0]
        self._check_version(version or 0)


def _initialise(db: Connection) -> None:
    db.execute("SELECT pg_advisory_xact_lock(%s)", [_CREATION_LOCK])
    if db.execute(_EXISTS, [SCHEMA]).fetchone():
        return
    # IF NOT EXISTS would need the right to create schemas, even where one was made for this role.
    if not db.execute("SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = %s", [SCHEMA]).fetchone():
        db.execute(f"CREATE SCHEMA {SCHEMA}")
    for table in TABLES:
        db.execute(_local(table))
    db.execute(f"CREATE TABLE {SCHEMA}.format (version integer PRIMARY KEY)")
    db.execute(f"INSERT INTO {SCHEMA}.format VALUES ({FORMAT_VERSION})")


def _local(query: str) -> str:
    return query.replace("ledger.", f"{SCHEMA}.").replace("?", "%s")
