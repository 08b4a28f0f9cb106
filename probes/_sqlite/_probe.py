"""The `SQLite` probe."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from denial_guard._changes import Delta, Gap
from denial_guard._errors import UsageError
from denial_guard._probe import Collection, Record
from denial_guard.probes._local import check_options, strings, watched_databases
from denial_guard.probes._sqlite._compare import Comparison
from denial_guard.probes._sqlite._ddl import fold
from denial_guard.probes._sqlite._location import database_path
from denial_guard.probes._sqlite._readers import ConnectionReader, FileReader
from denial_guard.probes._sqlite._snapshot import Snapshot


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
        self.shared = shared
        chosen = None if tables is None else strings("tables", tables)
        self._chosen = None if chosen is None else frozenset(map(fold, chosen))
        self._reader: FileReader | ConnectionReader
        if isinstance(database, sqlite3.Connection):
            self._reader = ConnectionReader(database, max_bytes)
        else:
            self._reader = FileReader(database_path(database), max_bytes)
        self.name = name or f"sqlite:{os.path.basename(self._reader.path) or ':memory:'}"
        try:
            self._snapshot = Snapshot(self._reader.read() or b"", self._chosen)
        except (sqlite3.Error, OSError) as error:
            raise UsageError(f"Cannot watch {self._reader.path}: {error}.") from None
        if self._reader.path:
            watched_databases[self] = os.path.realpath(self._reader.path)

    def poll(self) -> Delta:
        try:
            image = self._reader.read()
            if image is None or image == self._snapshot.image:
                return Delta()
            snapshot = Snapshot(image, self._chosen, self._snapshot)
            delta = Comparison(self.name, self._snapshot, snapshot).delta()
        except (sqlite3.Error, OSError) as error:
            delta = Delta()
            delta.gaps.append(Gap(self.name, f"the database cannot be read ({type(error).__name__})"))
            return delta
        self._snapshot.close()
        self._snapshot = snapshot
        return delta

    def collections(self) -> list[Collection]:
        return [
            Collection(name, "row", tuple(table.columns), table.key, self._snapshot.count(table), table.references)
            for name, table in self._snapshot.schema.tables.items()
        ]

    def records(self, collection: str, *, matching: str | None = None, limit: int) -> list[Record]:
        table = self._snapshot.schema.tables.get(collection)
        return [] if table is None else self._snapshot.records(table, matching, limit)

    def close(self) -> None:
        watched_databases.pop(self, None)
        self._reader.close()
        self._snapshot.close()

    def __repr__(self) -> str:
        return f"SQLite({self._reader.path or ':memory:'!r})"

    def _exclude(self, path: Path) -> None:
        """Refuse to watch the ledger's own database."""
        if self._reader.path and os.path.realpath(path) == os.path.realpath(self._reader.path):
            raise UsageError(f"The ledger cannot be kept in {path}, which the guard watches. Give it its own file.")
