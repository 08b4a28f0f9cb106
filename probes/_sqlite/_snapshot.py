"""A private copy of a database at one moment."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from typing import Any

from denial_guard._probe import Record
from denial_guard.probes._sqlite._ddl import fold
from denial_guard.probes._sqlite._schema import (
    Definition,
    Schema,
    Table,
    by_code_point,
    read_definitions,
    read_schema,
    stand_in_for_collations,
)

Row = tuple[Any, ...]

_WAL_FORMAT = 2
_LOOKUPS_KEPT = 256


class Snapshot:
    """Holds the image twice: as bytes to compare pages, and in a connection to read rows."""

    def __init__(self, image: bytes, chosen: frozenset[str] | None, previous: Snapshot | None = None) -> None:
        self.image = image
        self._connection = _load(image)
        try:
            self._definitions: list[Definition] = read_definitions(self._connection)
            stand_in_for_collations(self._connection, self._definitions)
            unchanged = previous is not None and previous._definitions == self._definitions
            self.schema: Schema = previous.schema if previous and unchanged else self._read_schema(chosen)
        except BaseException:
            self.close()
            raise
        self._counts: dict[str, int] = {}
        self._lookups: dict[tuple[str, str | None, int], list[Row]] = {}

    def rows(self, query: str, parameters: Iterable[object] = ()) -> sqlite3.Cursor:
        return self._connection.execute(query, tuple(parameters))

    def count(self, table: Table) -> int:
        if table.name not in self._counts:
            self._counts[table.name] = self.rows(f"SELECT count(*) FROM {table.source}").fetchone()[0]
        return self._counts[table.name]

    def records(self, table: Table, matching: str | None, limit: int) -> list[Record]:
        lookup = table.name, matching, limit
        if lookup not in self._lookups:
            if len(self._lookups) == _LOOKUPS_KEPT:
                del self._lookups[next(iter(self._lookups))]
            self._lookups[lookup] = self._look_up(table, matching, limit)
        values = [dict(zip(table.columns, row, strict=True)) for row in self._lookups[lookup]]
        return [Record(key_of(table, row), row) for row in values]

    def inherit(self, previous: Snapshot, untouched: set[str]) -> None:
        """Take over the answers about tables that did not change."""
        self._counts.update((name, count) for name, count in previous._counts.items() if name in untouched)
        self._lookups.update((lookup, rows) for lookup, rows in previous._lookups.items() if lookup[0] in untouched)

    def close(self) -> None:
        self._connection.close()
        self.image = b""

    def _read_schema(self, chosen: frozenset[str] | None) -> Schema:
        schema = read_schema(self._connection, self._definitions)
        if chosen is None:
            return schema
        return Schema(
            {name: table for name, table in schema.tables.items() if fold(name) in chosen},
            {key: item for key, item in schema.others.items() if fold(item.table) in chosen},
        )

    def _look_up(self, table: Table, matching: str | None, limit: int) -> list[Row]:
        query = f"SELECT {', '.join(table.columns.values())} FROM {table.source}"
        if matching is None:
            return self.rows(f"{query} LIMIT ?", [limit]).fetchall()
        if matching.isascii():
            test, value = "CAST({0} AS TEXT) = ?1 COLLATE NOCASE", matching
        else:
            test, value = "casefold(CAST({0} AS BLOB)) = ?1", matching.casefold()
        condition = " OR ".join(test.format(column) for column in table.columns.values())
        return self.rows(f"{query} WHERE {condition} LIMIT ?2", [value, limit]).fetchall()


def key_of(table: Table, values: dict[str, Any]) -> dict[str, Any] | None:
    return {column: values[column] for column in table.key} or None


def _load(image: bytes) -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    if image:
        if image[18] == _WAL_FORMAT:  # a database in memory cannot be in WAL mode
            image = b"".join((image[:18], b"\1\1", memoryview(image)[20:]))
        connection.deserialize(image)
    connection.text_factory = lambda data: data.decode(errors="surrogateescape")
    connection.execute("PRAGMA temp_store = MEMORY")
    encoding = connection.execute("PRAGMA encoding").fetchone()[0]
    connection.create_function("casefold", 1, lambda data: data and data.decode(encoding, "replace").casefold())
    connection.create_collation("code_point", by_code_point)
    return connection
