"""The schema and rows of a database at one moment."""

from __future__ import annotations

import sqlite3
import weakref
from collections.abc import Iterable
from typing import Any

from denial_guard.model._probe import Record
from denial_guard.probes._sqlite._schema import Definition, Schema, Selection, Table, read_definitions, read_schema
from denial_guard.probes._sqlite._shadow import Shadow

Row = tuple[Any, ...]

_LOOKUPS_KEPT = 256


class Snapshot:
    """Snapshots with the same `schema_version` have the same schema."""

    def __init__(
        self, shadow: Shadow, selection: Selection | None, schema_version: int = 0, previous: Snapshot | None = None
    ) -> None:
        self.shadow, self.image, self.schema_version = shadow, shadow.image, schema_version
        self._cursors: weakref.WeakSet[sqlite3.Cursor] = weakref.WeakSet()
        if previous and previous.schema_version == schema_version:
            self._definitions: list[Definition] = previous._definitions
        else:
            definitions = read_definitions(shadow.connection)
            self._definitions = selection.definitions(definitions) if selection else definitions
        shadow.prepare(schema_version, self._definitions)
        if previous and previous._definitions == self._definitions:
            self.schema: Schema = previous.schema
        else:
            self.schema = read_schema(shadow.connection, self._definitions)
        #: The number of rows in each table, where it is already known.
        self.counts: dict[str, int] = {}
        self._lookups: dict[tuple[str, str | None, int], list[Row]] = {}

    def rows(self, query: str, parameters: Iterable[object] = ()) -> sqlite3.Cursor:
        cursor = self.shadow.connection.execute(query, tuple(parameters))
        self._cursors.add(cursor)
        return cursor

    def end_queries(self) -> None:
        """A query left half read would keep the connection from noticing that its file has changed."""
        for cursor in list(self._cursors):
            cursor.close()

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

    def inherit(self, previous: Snapshot, tables: set[str]) -> None:
        """Take over the answers about tables that did not change."""
        self.counts.update((table, count) for table, count in previous.counts.items() if table in tables)
        self._lookups.update((lookup, rows) for lookup, rows in previous._lookups.items() if lookup[0] in tables)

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
