"""Three ways from a connection to an image of its database in memory, for where its files cannot be read."""

from __future__ import annotations

import io
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass

from denial_guard.model._errors import UsageError
from denial_guard.probes._sqlite._schema import Definition, Selection, read_definitions, stand_in_for_collations
from denial_guard.probes._sqlite._sql import ask, encoding_of, quote, rows_of

_JOURNAL_MODE_OFFSET, _ROLLBACK_JOURNAL = 18, b"\1\1"


@dataclass(frozen=True, slots=True)
class Copier:
    selection: Selection | None
    #: The most that is copied through memory, and the most that is read straight from the files: -1 for never.
    max_bytes: int
    max_file_bytes: int

    def may_read_pages(self, connection: sqlite3.Connection, at_most: int) -> bool:
        """Whether to read the files instead, of a database that holds `at_most` so many bytes."""
        if self.selection is None and at_most <= self.max_file_bytes:
            return True
        return self.max_file_bytes > 0 and self._fits(connection, self.max_file_bytes)

    def serialize(self, connection: sqlite3.Connection) -> bytes:
        """Page by page. No other thread may be using the connection: SQLite does this without its mutex."""
        return _serialize(connection) if self._fits(connection, self.max_bytes) else self._copy_rows(connection)

    def back_up(self, connection: sqlite3.Connection) -> bytes:
        """Safe beside other threads. A backup cannot run in a write transaction, so there it copies rows."""
        if self._fits(connection, self.max_bytes):
            with suppress(BlockingIOError), closing(sqlite3.connect(":memory:")) as copy:
                connection.backup(copy, progress=_stop_if_busy)
                return _serialize(copy)
        return self._copy_rows(connection)

    def _fits(self, connection: sqlite3.Connection, limit: int) -> bool:
        """Whether the whole database may be copied. If not, chosen tables still may be."""
        size = _size(connection)
        if self.selection:
            self.selection.follow(read_definitions(connection))
        elif size > limit:
            raise UsageError(
                f"The database holds {size:,} bytes, more than max_bytes={limit:,}. "
                "Choose the tables to watch with tables=[...], or raise max_bytes."
            )
        return size <= limit

    def _copy_rows(self, source: sqlite3.Connection) -> bytes:
        """Build a database that holds only the chosen tables."""
        definitions = read_definitions(source)
        if self.selection:
            definitions = self.selection.definitions(definitions)
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
            copy.execute(f"PRAGMA encoding = '{encoding_of(source)}'")
            copy.execute(f"PRAGMA max_page_count = {self.max_bytes // ask(copy, 'PRAGMA page_size')[0] + 1}")
            copy.execute("PRAGMA ignore_check_constraints = ON")
            stand_in_for_collations(copy, definitions)
            try:
                _fill(source, copy, definitions)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_FULL:
                    raise
                raise UsageError(
                    f"The chosen tables hold more than max_bytes={self.max_bytes:,}. Choose fewer, or raise max_bytes."
                ) from None
            return _serialize(copy)


def _serialize(connection: sqlite3.Connection) -> bytes:
    if not _size(connection):
        return b""
    # A database in memory cannot be in WAL mode. As the only holder of the bytes, BytesIO edits them without a copy.
    image = io.BytesIO(connection.serialize())
    image.seek(_JOURNAL_MODE_OFFSET)
    image.write(_ROLLBACK_JOURNAL)
    return image.getvalue()


def _size(connection: sqlite3.Connection) -> int:
    return int(ask(connection, "PRAGMA main.page_count")[0] * ask(connection, "PRAGMA main.page_size")[0])


def _stop_if_busy(status: int, remaining: int, total: int) -> None:
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise BlockingIOError


def _fill(source: sqlite3.Connection, copy: sqlite3.Connection, definitions: list[Definition]) -> None:
    copy.execute("BEGIN")
    for item in sorted((item for item in definitions if item.root), key=lambda item: item.type != "table"):
        copy.execute(item.sql)
        if item.type == "table":
            _copy_table(source, copy, quote(item.name))
    # Views, triggers and virtual tables are only text. Writing them down spares running them.
    copy.execute("PRAGMA writable_schema = ON")
    copy.executemany("INSERT INTO sqlite_master VALUES (?, ?, ?, ?, ?)", [d for d in definitions if not d.root])
    copy.execute("COMMIT")


def _copy_table(source: sqlite3.Connection, copy: sqlite3.Connection, table: str) -> None:
    """Text travels as bytes and a flag, and every value as an expression, past any `text_factory` or converter."""
    columns = [quote(row[1]) for row in copy.execute(f"PRAGMA table_xinfo({table})") if not row[6]]
    selected = ", ".join(
        f"typeof({name}) = 'text' AS t, CASE typeof({name}) WHEN 'text' THEN CAST({name} AS BLOB) ELSE {name} END AS v"
        for name in columns
    )
    values = ", ".join(
        f"CASE WHEN ?{flag} THEN ?{flag + 1} || '' ELSE ?{flag + 1} END" for flag in range(1, 2 * len(columns), 2)
    )
    with closing(rows_of(source, f"SELECT {selected} FROM main.{table} NOT INDEXED")) as rows:
        copy.executemany(f"INSERT OR REPLACE INTO {table} ({', '.join(columns)}) VALUES ({values})", rows)
