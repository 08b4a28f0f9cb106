"""A private copy of a database at one moment."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from typing import Any

from denial_guard.model._probe import Record
from denial_guard.probes._sqlite._btree import Pages
from denial_guard.probes._sqlite._schema import (
    Definition,
    Schema,
    Table,
    by_code_point,
    read_definitions,
    read_schema,
    stand_in_for_collations,
)
from denial_guard.probes._sqlite._selection import Selection

Row = tuple[Any, ...]

_LOOKUPS_KEPT = 256


class Snapshot:
    """Holds the image twice: as bytes to compare pages, and in a connection to read rows."""

    def __init__(self, image: bytes, selection: Selection | None, previous: Snapshot | None = None) -> None:
        self.pages = Pages(image)
        self._connection = _load(image)
        try:
            definitions = read_definitions(self._connection)
            stand_in_for_collations(self._connection, definitions)
            self._definitions: list[Definition] = selection.definitions(definitions) if selection else definitions
            if previous and previous._definitions == self._definitions:
                self.schema: Schema = previous.schema
            else:
                self.schema = read_schema(self._connection, self._definitions)
        except BaseException:
            self.close()
            raise
        #: The number of rows in each table, where it is already known.
        self.counts: dict[str, int] = {}
        self._lookups: dict[tuple[str, str | None, int], list[Row]] = {}

    def rows(self, query: str, parameters: Iterable[object] = ()) -> sqlite3.Cursor:
        return self._connection.execute(query, tuple(parameters))

    def count(self, table: Table) -> int:
        if table.name not in self.counts:
            self.counts[table.name] = self.rows(f"SELECT count(*) FROM {table.source}").fetchone()[0]
        return self.counts[table.name]

    def records(self, table: Table, matching: str | None, limit: int) -> list[Record]:
        lookup = table.name, matching, limit
        if lookup not in self._lookups:
            if len(self._lookups) >= _LOOKUPS_KEPT:
                del self._lookups[next(iter(self._lookups))]
            self._lookups[lookup] = self._look_up(table, matching, limit)
        values = [dict(zip(table.columns, row, strict=True)) for row in self._lookups[lookup]]
        return [Record(key_of(table, row), row) for row in values]

    def inherit(self, previous: Snapshot, table: str) -> None:
        """Take over the answers about a table that did not change."""
        self._lookups.update((lookup, rows) for lookup, rows in previous._lookups.items() if lookup[0] == table)

    def close(self) -> None:
        self._connection.close()
        self.pages = Pages(b"")

    def _look_up(self, table: Table, matching: str | None, limit: int) -> list[Row]:
        query = f"SELECT {', '.join(table.columns.values())} FROM {table.source}"
        if matching is None:
            return self.rows(f"{query} LIMIT ?", [limit]).fetchall()
        if matching.isascii():  # casting costs half as much again, and only numbers need it
            operand = "CAST({0} AS TEXT)" if matching.lstrip("-")[:1].isdigit() else "+{0}"
            test, value = f"{operand} = ?1 COLLATE NOCASE", matching
        else:
            test = "(length({0}) < length(CAST({0} AS BLOB)) AND casefold(CAST({0} AS BLOB)) = ?1)"
            value = matching.casefold()
        condition = " OR ".join(test.format(column) for column in table.columns.values())
        return self.rows(f"{query} WHERE {condition} LIMIT ?2", [value, limit]).fetchall()


def key_of(table: Table, values: dict[str, Any]) -> dict[str, Any] | None:
    return {column: values[column] for column in table.key} or None


def _load(image: bytes) -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    if image:
        connection.deserialize(image)
    connection.text_factory = lambda data: data.decode(errors="surrogateescape")
    connection.execute("PRAGMA temp_store = MEMORY")
    encoding = connection.execute("PRAGMA encoding").fetchone()[0]
    connection.create_function("casefold", 1, lambda data: data and data.decode(encoding, "replace").casefold())
    connection.create_collation("code_point", by_code_point)
    return connection
