"""What a database defines: the tables whose rows are watched, and its other objects."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from denial_guard.probes._sqlite._sql import after_word, encoding_of, fold, quote, rows_of, split_table, words

BUILT_IN_COLLATIONS = frozenset({"binary", "nocase", "rtrim"})

#: The tables in which each built-in module keeps a virtual table.
_SHADOWS = {
    "fts3": ("content", "segments", "segdir", "stat"),
    "fts4": ("content", "segments", "segdir", "stat", "docsize"),
    "fts5": ("content", "data", "idx", "config", "docsize"),
    "rtree": ("node", "parent", "rowid"),
    "rtree_i32": ("node", "parent", "rowid"),
}
_VIRTUAL_COLUMN = 2


class Definition(NamedTuple):
    """A row of `sqlite_master`."""

    type: str
    name: str
    table: str
    root: int
    sql: str


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    sql: str
    #: The root page of the b-tree that holds the rows.
    root: int
    #: The quoted name to select rows from, and the quoted name of each column there.
    storage: str
    columns: Mapping[str, str]
    key: tuple[str, ...]
    #: A name for the rowid, if the rows are stored by one.
    rowid: str | None = None
    key_is_rowid: bool = False
    #: SQLite lets most primary keys hold NULL, any number of times.
    nullable_key: bool = False
    references: Mapping[str, str] = field(default_factory=dict)
    #: The text of each column's definition, and of the rest.
    definitions: Mapping[str, str] = field(default_factory=dict)
    constraints: str = ""

    @property
    def source(self) -> str:
        """What to SELECT FROM. An index in the copy may be in an order that only the application knows."""
        return f"{self.storage} NOT INDEXED"


@dataclass(frozen=True, slots=True)
class Schema:
    tables: dict[str, Table]
    #: Indexes, views, triggers, and virtual tables with no rows of their own, by type and name.
    others: dict[tuple[str, str], Definition]


class Selection:
    """The tables that the user named. One that is renamed stays selected, or its rows would seem deleted."""

    def __init__(self, names: list[str]) -> None:
        self._names = set(map(fold, names))
        self._tables: dict[str, Definition] = {}

    def follow(self, definitions: list[Definition]) -> None:
        """Select each new table that may be a selected one under another name."""
        tables = {fold(item.name): item for item in definitions if item.type == "table"}
        gone = [item for name, item in self._tables.items() if name in self._names and name not in tables]
        for name in tables.keys() - self._tables.keys():
            new = tables[name]
            if any(0 != old.root == new.root or split_table(old.sql) == split_table(new.sql) for old in gone):
                self._names.add(name)
        self._tables = tables

    def definitions(self, definitions: list[Definition]) -> list[Definition]:
        shadows = {name for item in definitions if fold(item.name) in self._names for name in shadow_names(item)}
        return [item for item in definitions if fold(item.table) in self._names or item.name in shadows]


def read_definitions(connection: sqlite3.Connection) -> list[Definition]:
    columns = ", ".join(f"CAST({column} AS BLOB)" for column in ("type", "name", "tbl_name", "rootpage", "sql"))
    encoding, definitions = encoding_of(connection), []
    for row in rows_of(connection, f"SELECT {columns} FROM main.sqlite_master WHERE sql NOT NULL").fetchall():
        type, name, table, root, sql = ((value or b"").decode(encoding, "replace") for value in row)
        if not fold(name).startswith("sqlite_"):
            definitions.append(Definition(type, name, table, int(root or 0), sql))
    return definitions


def read_schema(connection: sqlite3.Connection, definitions: list[Definition]) -> Schema:
    stored = {item.name: item for item in definitions if item.type == "table" and item.root}
    others = {(item.type, item.name): item for item in definitions if item.type != "table" or not item.root}
    tables = {}
    for item in [item for item in others.values() if item.type == "table"]:
        shadows = {name.rpartition("_")[2]: stored.pop(name, None) for name in shadow_names(item)}
        # A full-text index over another table, or with no content, has no rows that anyone could lose.
        if rows := shadows.get("content") or shadows.get("node"):
            tables[item.name] = _virtual_table(connection, item, rows)
            del others[item.type, item.name]
    names = {fold(name): name for name in stored}
    tables.update((name, _table(connection, item, names)) for name, item in stored.items())
    return Schema(tables, others)


def shadow_names(item: Definition) -> list[str]:
    if item.type != "table" or item.root:
        return []
    external = "=" in after_word("content", item.sql)  # then a table of that name is the user's own
    suffixes = _SHADOWS.get(after_word("using", item.sql)[0], ())
    return [f"{item.name}_{suffix}" for suffix in suffixes if not (external and suffix == "content")]


def stand_in_for_collations(connection: sqlite3.Connection, definitions: list[Definition]) -> None:
    """SQLite opens no b-tree whose collation it lacks. A scan compares nothing, so any will do."""
    names = {name for item in definitions if "collate" in item.sql.lower() for name in after_word("collate", item.sql)}
    for name in names - BUILT_IN_COLLATIONS:
        connection.create_collation(name, by_code_point)


def by_code_point(left: str, right: str) -> int:
    return (left > right) - (left < right)


def _table(connection: sqlite3.Connection, item: Definition, names: Mapping[str, str]) -> Table:
    source = quote(item.name)
    info = connection.execute(f"PRAGMA table_xinfo({source})").fetchall()
    key = [row for row in sorted(info, key=lambda row: row[5]) if row[5]]
    parts = split_table(item.sql)
    taken = {fold(row[1]) for row in info}
    rowid = next((alias for alias in ("rowid", "_rowid_", "oid") if alias not in taken), None)
    key_is_indexed = any(row[3] == "pk" for row in connection.execute(f"PRAGMA index_list({source})").fetchall())
    links = connection.execute(f"PRAGMA foreign_key_list({source})")
    return Table(
        item.name,
        item.sql,
        item.root,
        source,
        {row[1]: quote(row[1]) for row in info if row[6] != _VIRTUAL_COLUMN or _computes(connection, source, row[1])},
        tuple(row[1] for row in key),
        rowid=None if "without" in words(parts[-1]) else rowid,
        key_is_rowid=bool(key) and not key_is_indexed,
        nullable_key=key_is_indexed and not all(row[3] for row in key),
        references={row[3]: names.get(fold(row[2]), row[2]) for row in links},
        definitions={row[1]: part for row, part in zip(info, parts, strict=False)},
        constraints=", ".join(parts[len(info) :]),
    )


def _virtual_table(connection: sqlite3.Connection, item: Definition, shadow: Definition) -> Table:
    stored = replace(_table(connection, shadow, {}), name=item.name, sql=item.sql, definitions={}, constraints=item.sql)
    try:
        names = [row[1] for row in connection.execute(f"PRAGMA table_info({quote(item.name)})")]
    except sqlite3.OperationalError:  # it needs a module or tokenizer that only the application has
        return stored
    if shadow.name.endswith("_node"):
        columns = {name: quote(name) for name in names}
        return replace(stored, storage=quote(item.name), columns=columns, key=(names[0],), rowid=None)
    return replace(stored, columns=dict(zip(["rowid", *names], stored.columns.values(), strict=False)), key=("rowid",))


def _computes(connection: sqlite3.Connection, table: str, column: str) -> bool:
    """A generated column may call a function that only the application has."""
    try:
        connection.execute(f"SELECT {quote(column)} FROM {table} LIMIT 0")
    except sqlite3.OperationalError:
        return False
    return True
