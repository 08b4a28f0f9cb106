"""The `SQLite` probe."""

from __future__ import annotations

import os
import sqlite3
import struct
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from denial_guard.model._change import Delta, Gap
from denial_guard.model._errors import UsageError
from denial_guard.model._probe import Collection, Record
from denial_guard.probes._local import check_options, strings, watched_databases
from denial_guard.probes._sqlite._compare import Comparison
from denial_guard.probes._sqlite._ddl import fold
from denial_guard.probes._sqlite._images import Copier
from denial_guard.probes._sqlite._location import database_path
from denial_guard.probes._sqlite._locks import close_spent_descriptors
from denial_guard.probes._sqlite._readers import ConnectionReader, FileReader
from denial_guard.probes._sqlite._selection import Selection
from denial_guard.probes._sqlite._snapshot import Snapshot

_SERIALIZABLE_BYTES = 2_000_000_000
#: The last two come from walking the pages of a damaged image.
_UNREADABLE = (sqlite3.Error, OSError, IndexError, struct.error)
_REASONS = {
    sqlite3.SQLITE_BUSY: "the database is locked by a writer; it can be read once that transaction ends",
    sqlite3.SQLITE_NOTADB: "the file is not a SQLite database, or is encrypted",
    sqlite3.SQLITE_CANTOPEN: "the file cannot be opened; check its permissions",
    sqlite3.SQLITE_CORRUPT: "the database is damaged; run PRAGMA integrity_check on it",
}


class SQLite:
    """Watches the rows and schema of a SQLite database.

    `database` is a path, a `file:` URI or a `sqlite:///` URL; or the tool's own connection, through which a database
    in memory and uncommitted work can be seen. `tables` chooses what to watch. More than `max_bytes` is never copied.
    """

    def __init__(
        self,
        database: str | os.PathLike[str] | sqlite3.Connection,
        *,
        tables: str | Iterable[str] | None = None,
        max_bytes: int = 512 << 20,
        shared: bool | None = None,
        name: str | None = None,
    ) -> None:
        check_options(shared, name, max_bytes=max_bytes)
        if max_bytes > _SERIALIZABLE_BYTES:
            raise UsageError(f"max_bytes can be at most {_SERIALIZABLE_BYTES:,}. Choose tables with tables=[...].")
        names = None if tables is None else strings("tables", tables)
        self._selection = None if names is None else Selection(names)
        try:
            self._reader = _reader(database, Copier(self._selection, max_bytes))
            self._snapshot = Snapshot(self._reader.read() or b"", self._selection)
            self._closed = False
            self.collections()  # count the rows now, so that no check has to
        except _UNREADABLE as error:
            place = "the connection" if isinstance(database, sqlite3.Connection) else database_path(database)
            raise UsageError(f"Cannot watch {place}: {_reason(error)}.") from error
        self.name = name or f"sqlite:{os.path.basename(self._reader.path) or ':memory:'}"
        self.shared = shared
        if names is not None:
            self._check_tables(names)
        real_path = os.path.realpath(self._reader.path) if self._reader.path else None
        self._origin = {"kind": "sqlite", "path": real_path}
        if real_path:
            watched_databases[self] = real_path

    def poll(self) -> Delta:
        old, delta = self._open_snapshot(), Delta()
        try:
            image = self._reader.read()
            if image is not None and image != old.pages.image:
                delta = self._advance(old, image)
        except (*_UNREADABLE, UsageError) as error:
            delta.gaps.append(Gap(self.name, _reason(error)))
        delta.uncommitted = self._reader.uncommitted
        return delta

    def collections(self) -> list[Collection]:
        snapshot = self._open_snapshot()
        return [
            Collection(name, "row", tuple(table.columns), table.key, snapshot.count(table), table.references)
            for name, table in snapshot.schema.tables.items()
        ]

    def records(self, collection: str, *, matching: str | None = None, limit: int) -> list[Record]:
        snapshot = self._open_snapshot()
        table = snapshot.schema.tables.get(collection)
        return [] if table is None else snapshot.records(table, matching, limit)

    def close(self) -> None:
        """Let go of the copy. A connection that was passed in stays open."""
        self._closed = True
        watched_databases.pop(self, None)
        self._snapshot.close()
        close_spent_descriptors()

    def __repr__(self) -> str:
        return f"SQLite({self._reader.path or ':memory:'!r})"

    def _exclude(self, path: Path) -> None:
        """Refuse to watch the ledger's own database."""
        if self._reader.path and os.path.realpath(path) == os.path.realpath(self._reader.path):
            raise UsageError(f"The ledger cannot be kept in {path}, which the guard watches. Give it its own file.")

    def _open_snapshot(self) -> Snapshot:
        if self._closed:
            raise UsageError("the probe is closed")
        return self._snapshot

    def _advance(self, old: Snapshot, image: bytes) -> Delta:
        """Replace the copy. If that fails the old one stays, and the next poll tries again."""
        with ExitStack() as on_failure:
            on_failure.callback(self._reader.forget)
            new = Snapshot(image, self._selection, old)
            on_failure.callback(new.close)
            delta = Comparison(self.name, old, new).delta()
            on_failure.pop_all()
        self._snapshot = new
        old.close()
        return delta

    def _check_tables(self, names: list[str]) -> None:
        found = {fold(name) for name in self._snapshot.schema.tables}
        missing = [name for name in names if fold(name) not in found]
        if missing or not names:
            self.close()
            problem = f"{self.name} has no table named {missing[0]!r}" if missing else "tables is empty"
            raise UsageError(f"{problem}. Name tables that exist, or leave tables out to watch them all.")


def _reader(database: object, copier: Copier) -> FileReader | ConnectionReader:
    if isinstance(database, sqlite3.Connection):
        return ConnectionReader(database, copier)
    return FileReader(database_path(database), copier)


def _reason(error: Exception) -> str:
    """Why a read failed, in words that hold nothing from the database."""
    if isinstance(error, UsageError):
        return str(error)
    if isinstance(error, OSError):
        return f"the file cannot be read ({error.strerror})"
    if isinstance(error, sqlite3.ProgrammingError) and "thread" in str(error):
        return "the connection belongs to another thread; open it with check_same_thread=False"
    if isinstance(error, sqlite3.ProgrammingError) and "closed" in str(error):
        return "the connection is closed"
    if "no such function" in str(error):
        return "a table that must be copied row by row is defined with a function that only the application has"
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return _REASONS.get(code) or f"the database cannot be read ({getattr(error, 'sqlite_errorname', code)})"
