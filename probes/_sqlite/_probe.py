"""The `SQLite` probe."""

from __future__ import annotations

import os
import sqlite3
import struct
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from denial_guard.model._call import Call
from denial_guard.model._change import Delta, Gap
from denial_guard.model._errors import UsageError, reraise_signal
from denial_guard.model._probe import Collection, Record
from denial_guard.probes._local import check_options, fork_gate, strings, watched_databases
from denial_guard.probes._sqlite import _attached, _locks
from denial_guard.probes._sqlite._connection_reader import ConnectionReader, file_of
from denial_guard.probes._sqlite._file_reader import FileReader
from denial_guard.probes._sqlite._location import database_path
from denial_guard.probes._sqlite._mirror import Mirror
from denial_guard.probes._sqlite._schema import Selection
from denial_guard.probes._sqlite._serializing import Copier
from denial_guard.probes._sqlite._shadow import OnDisk, shadows
from denial_guard.probes._sqlite._sql import fold

_FILE_BYTES, _MEMORY_BYTES, _SERIALIZABLE_BYTES = 4 << 30, 512 << 20, 2_000_000_000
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
    in memory and uncommitted work can be seen. `tables` chooses what to watch. More than `max_bytes` is never copied:
    by default 4 GiB of a file, and 512 MiB through memory or with `tables`.
    """

    def __init__(
        self,
        database: str | os.PathLike[str] | sqlite3.Connection,
        *,
        tables: str | Iterable[str] | None = None,
        max_bytes: int | None = None,
        shared: bool | None = None,
        name: str | None = None,
    ) -> None:
        check_options(shared, name, max_bytes=0 if max_bytes is None else max_bytes)
        names = None if tables is None else strings("tables", tables)
        selection = None if names is None else Selection(names)
        connection = database if isinstance(database, sqlite3.Connection) else None
        path = "" if connection else database_path(database)
        try:
            with fork_gate.in_use():
                self._open(connection, path, selection, max_bytes)
        except _UNREADABLE as error:
            reraise_signal(error)
            raise UsageError(f"Cannot watch {path or 'the connection'}: {_reason(error)}.") from error
        self.name = name or f"sqlite:{os.path.basename(self._reader.path) or ':memory:'}"
        self.shared = shared
        self.same_thread = connection is not None
        self._closed = self._saw_changes = self._relinked = False
        if names is not None:
            self._check_tables(names)
        self._locate(os.path.realpath(self._reader.path) if self._reader.path else None)

    def poll(self) -> Delta:
        self._check_open()
        with fork_gate.in_use():
            delta = self._advance_past_links()
            if self._namesakes:
                doubtful = self._namesakes.written(delta, self._mirror.snapshot.schema.tables)
                delta.gaps += [Gap(self.name, _attached.REASON, table) for table in doubtful]
        delta.uncommitted = self._reader.uncommitted
        self._saw_changes = bool(delta._tally)
        return delta

    def collections(self) -> list[Collection]:
        self._check_open()
        snapshot = self._mirror.snapshot
        with fork_gate.in_use():
            return [
                Collection(name, "row", tuple(table.columns), table.key, snapshot.count(table), table.references)
                for name, table in snapshot.schema.tables.items()
            ]

    def records(self, collection: str, *, matching: str | None = None, limit: int) -> list[Record]:
        self._check_open()
        snapshot = self._mirror.snapshot
        table = snapshot.schema.tables.get(collection)
        with fork_gate.in_use():
            return [] if table is None else snapshot.records(table, matching, limit)

    def close(self) -> None:
        """Let go of the copies. A connection that was passed in stays open."""
        self._closed = True
        watched_databases.pop(self, None)
        with fork_gate.in_use():
            self._mirror.close()
        _locks.close_spent_descriptors()

    def __repr__(self) -> str:
        return f"SQLite({self._reader.path or ':memory:'!r})"

    def _exclude(self, path: Path) -> None:
        """Refuse to watch the ledger's own database."""
        if os.path.realpath(path) == self._origin["path"]:
            raise UsageError(f"The ledger cannot be kept in {path}, which the guard watches. Give it its own file.")

    def _gaps_after(self, call: Call) -> list[Gap]:
        """What the poll at the end of a call may have missed of it."""
        doubtful = _attached.named_elsewhere(call, self._mirror.snapshot.schema.tables)
        gaps = [Gap(self.name, _attached.REASON, table) for table in doubtful]
        if not (self._saw_changes or call.read_only or call.error) and self._may_hide_a_transaction():
            gaps.append(Gap(self.name, "a write transaction may still have been open when the call ended"))
        return gaps

    def _may_hide_a_transaction(self) -> bool:
        """Through a connection, its own transaction is seen; and on Linux a poll finds any."""
        path = self._origin["path"]
        return not (_locks.SEES_OWN_LOCKS or self.same_thread) and path is not None and _locks.log_may_be_locked(path)

    def _open(
        self, connection: sqlite3.Connection | None, path: str, selection: Selection | None, max_bytes: int | None
    ) -> None:
        through_memory = _MEMORY_BYTES if max_bytes is None else min(max_bytes, _SERIALIZABLE_BYTES)
        from_files = (_MEMORY_BYTES if selection else _FILE_BYTES) if max_bytes is None else max_bytes
        copies = shadows(file_of(connection) if connection else path, through_memory)
        copier = Copier(selection, through_memory, from_files if isinstance(copies, OnDisk) else -1)
        self._reader = ConnectionReader(connection, copier) if connection else FileReader(path, copier)
        self._namesakes = _attached.Namesakes(connection) if connection else None
        self._mirror = Mirror(copies, selection)
        with ExitStack() as on_failure:
            on_failure.callback(self._mirror.close)
            self._mirror.start(self._reader.read)
            on_failure.pop_all()

    def _advance(self) -> Delta:
        try:
            with ExitStack() as on_failure:
                on_failure.callback(self._reader.forget)
                delta = self._mirror.advance(self._reader.read, self.name)
                on_failure.pop_all()
        except (*_UNREADABLE, UsageError) as error:
            reraise_signal(error)
            delta = Delta()
            delta.gaps.append(Gap(self.name, _reason(error)))
        return delta

    def _advance_past_links(self) -> Delta:
        """When a link is pointed to another database, what differs between the two is nobody's change."""
        reader, known = self._reader, self._origin["path"]
        if isinstance(reader, FileReader) and reader.path != known and os.path.realpath(reader.path) != known:
            self._locate(os.path.realpath(reader.path))
            self._reader, self._relinked = reader.anew(), True
        delta = self._advance()
        if self._relinked and not delta.gaps:
            delta, self._relinked = Delta(), False
            delta.gaps.append(Gap(self.name, "a link was pointed elsewhere, so its path now leads to another database"))
        return delta

    def _locate(self, real_path: str | None) -> None:
        self._origin = {"kind": "sqlite", "path": real_path}
        if real_path:
            watched_databases[self] = real_path

    def _check_open(self) -> None:
        if self._closed:
            raise UsageError("the probe is closed")

    def _check_tables(self, names: list[str]) -> None:
        found = {fold(name) for name in self._mirror.snapshot.schema.tables}
        missing = [name for name in names if fold(name) not in found]
        if missing or not names:
            self.close()
            problem = f"{self.name} has no table named {missing[0]!r}" if missing else "tables is empty"
            raise UsageError(f"{problem}. Name tables that exist, or leave tables out to watch them all.")


def _reason(error: Exception) -> str:
    """Why a read failed, in words that hold nothing from the database."""
    if isinstance(error, UsageError):
        return str(error)
    if isinstance(error, OSError):
        return f"the file cannot be read or copied ({error.strerror})"
    if isinstance(error, sqlite3.ProgrammingError) and "thread" in str(error):
        return "the connection belongs to another thread; open it with check_same_thread=False"
    if isinstance(error, sqlite3.ProgrammingError) and "closed" in str(error):
        return "the connection is closed"
    if "no such function" in str(error):
        return "a table that must be copied row by row is defined with a function that only the application has"
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return _REASONS.get(code) or f"the database cannot be read ({getattr(error, 'sqlite_errorname', code)})"
