"""A ledger in a schema of its own in PostgreSQL, for many workers and hosts at once."""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from denial_guard.ledger._chain import FORMAT_VERSION, Entry
from denial_guard.ledger._store import ENTRY_COLUMNS, FIND_HASH, PATIENCE, TABLES, LedgerError, Store
from denial_guard.model._errors import UsageError

SCHEMA = "denial_guard_ledger"

# One statement, so one round trip: the lock on the session's row puts concurrent writers in order.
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
RETURNING hash
"""
_EXISTS = "SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = %s AND tablename = 'format'"
_CREATION_LOCK = int.from_bytes(b"DGLR")
_cursor_numbers = itertools.count()


class _Silence(psycopg.OperationalError):
    """The server took a statement and never answered."""


class _Impatient(psycopg.Connection[tuple[Any, ...]]):
    """Gives up on a server that has hung, which no setting of libpq or of the server does."""

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(_while_answered(gen), *args, **kwargs)


def _while_answered(steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    heard = time.monotonic()
    try:
        waiting = next(steps)
        while True:
            ready = yield waiting
            if ready:
                heard = time.monotonic()
            elif time.monotonic() - heard > PATIENCE + 1:  # the server's own time limit comes first
                raise _Silence("the server does not answer")
            waiting = steps.send(ready)
    except StopIteration as stop:
        return stop.value


class PostgresStore(Store):
    def __init__(self, dsn: str, *, create: bool) -> None:
        try:
            given = conninfo_to_dict(dsn)
        except (psycopg.Error, ValueError):
            given = None  # the error quotes the URL
        # An unescaped @ or / leaves part of the password in the host, the port or the database's name.
        if given is None or "@" in f"{given.get('host')}{given.get('dbname')}".lstrip("@") or _bad_port(given):
            raise UsageError(
                "The ledger's URL cannot be read. Write postgresql://user:password@host:port/database, "
                "with special characters percent-encoded."
            )
        self.name = f"postgres:{given.get('dbname', '(default database)')}"
        self._settings: dict[str, Any] = {"connect_timeout": PATIENCE, "application_name": "denial-guard", **given}
        self._create = create
        self._connection: psycopg.Connection[tuple[Any, ...]] | None = None

    def open(self) -> None:
        with self._connected():
            pass

    def append(self, entry: Entry) -> str:
        with self._connected():
            try:
                stored = self._execute(_APPEND, {**entry._asdict(), "digest": entry.digest()})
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
            cursor.itersize = 200
            yield from cursor.execute(_local(query), values)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def _execute(self, query: str, values: Any) -> list[tuple[Any, ...]]:
        """Run a statement that is safe to repeat: once more, if the idle connection turns out to have died."""
        db = self._current()
        idle = db.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        try:
            return db.execute(query, values).fetchall()
        except psycopg.Error:
            if not (idle and db.closed):
                raise
        self.close()
        return self._current().execute(query, values).fetchall()

    @contextmanager
    def _connected(self) -> Iterator[psycopg.Connection[tuple[Any, ...]]]:
        try:
            yield self._current()
        except psycopg.Error as error:
            self.close()
            cause = " ".join((error.diag.message_primary or str(error)).partition("\n")[0].split()).rstrip(".")
            raise LedgerError(f"The ledger {self.name} cannot be used: {cause}.") from None

    def _current(self) -> psycopg.Connection[tuple[Any, ...]]:
        if self._connection is None:
            kind = _Impatient if self._create else psycopg.Connection
            try:
                self._connection = kind.connect(autocommit=True, **{**self._settings, "client_encoding": "UTF8"})
                self._prepare(self._connection)
            except BaseException:
                self.close()
                raise
        return self._connection

    def _prepare(self, db: psycopg.Connection[tuple[Any, ...]]) -> None:
        if self._create:
            db.execute(f"SET statement_timeout = '{PATIENCE}s'; SET default_transaction_isolation = 'read committed'")
        if not db.execute(_EXISTS, [SCHEMA]).fetchone():
            if not self._create:
                raise LedgerError(f"There is no ledger in {self.name}: it has no schema {SCHEMA}. Check the URL.")
            _initialise(db)
        version = db.execute(f"SELECT max(version) FROM {SCHEMA}.format").fetchall()[0][0]
        self._check_version(version or 0)


def _initialise(db: psycopg.Connection[tuple[Any, ...]]) -> None:
    with db.transaction():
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


def _bad_port(settings: dict[str, Any]) -> bool:
    return not re.fullmatch(r"[\d,]*", str(settings.get("port", "")))


def _local(query: str) -> str:
    return query.replace("ledger.", f"{SCHEMA}.").replace("?", "%s")
