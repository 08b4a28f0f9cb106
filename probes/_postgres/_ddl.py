"""The SQL that would make a schema object again, for a restore."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from denial_guard.probes._postgres._catalog import Catalog, Table
from denial_guard.probes._postgres._connection import identifier
from denial_guard.probes._postgres._objects import SchemaObject

#: "create" runs before any rows go back, and "finish" after the rows of all tables.
Statements = dict[str, list[str]]

_BEFORE_ROWS = ("schema", "extension", "type", "sequence", "function", "partition", "constraint")
_IN_CREATE_TABLE = ("column", "partitioning", "serial")


class Ddl:
    def __init__(self, catalog: Catalog) -> None:
        self._tables = catalog.tables
        self._privileges = {item.id: item for item in catalog.objects if item.type == "privileges"}
        self._members = defaultdict(list)
        for item in catalog.objects:
            if item.table and item.type != "table":
                self._members[item.table].append(item)

    def of(self, item: SchemaObject) -> Statements | None:
        """None if any part of it is unknown."""
        if item.table and item.type == "table":
            table, members = self._tables[item.table], self._members[item.table]
            return _table(table, members) if not table.is_foreign and all(map(_is_known, members)) else None
        if not _is_known(item):
            return None
        if item.table and item.type == "column":
            return _column(self._tables[item.table], item, self._members[item.table])
        privileges = [self._privileges[item.id]] if item.id in self._privileges else []
        if item.type == "constraint":  # by itself, it must wait for the rows that it may refer to
            return {"create": [], "finish": [_sql(item)]}
        return _in_phases([item, *privileges])


def _is_known(item: SchemaObject) -> bool:
    return item.head is not None and item.definition is not None


def _sql(item: SchemaObject) -> str:
    statement = f"{item.head}{item.definition}"
    # The index of a partitioned table is rendered without those of its partitions.
    return statement.replace(" ON ONLY ", " ON ", 1) if item.type == "index" else statement


def _in_phases(items: Sequence[SchemaObject]) -> Statements:
    statements: Statements = {"create": [], "finish": []}
    for item in items:
        definition = item.definition or ""
        late = definition.startswith("FOREIGN KEY") or definition.endswith("NOT VALID")
        if definition or item.type == "schema":
            statements["create" if item.type in _BEFORE_ROWS and not late else "finish"].append(_sql(item))
    return statements


def _table(table: Table, members: list[SchemaObject]) -> Statements:
    root = table.parts[0]
    columns, partitioning, serials = ([item for item in members if item.type == type_] for type_ in _IN_CREATE_TABLE)
    create = f"CREATE {'UNLOGGED ' * root.unlogged}TABLE {root.sql} ({', '.join(map(_sql, columns))})"
    depth = {part.oid: index for index, part in enumerate(table.parts)}
    others = [item for item in members if item.type not in _IN_CREATE_TABLE]
    # A partition follows its parent. A sequence takes its table's owner, so the table's privileges come first.
    rest = _in_phases(sorted(others, key=lambda item: (item.type != "partition", depth.get(item.id[1], len(depth)))))
    return {
        "create": [
            *map(_sql, serials),
            " ".join([create, *map(_sql, partitioning)]),
            *(_owned(table, serial) for serial in serials),
            *rest["create"],
        ],
        "finish": rest["finish"],
    }


def _column(table: Table, column: SchemaObject, members: list[SchemaObject]) -> Statements:
    """It may be NULL until its values are back."""
    alter = f"ALTER TABLE {table.parts[0].sql}"
    serials = [item for item in members if item.type == "serial" and item.id[2] == column.id[2]]
    definition = column.definition or ""
    required = " NOT NULL" in definition.partition(" DEFAULT ")[0].partition(" GENERATED ")[0]
    add = f"{alter} ADD COLUMN {column.head}{definition.replace(' NOT NULL', '', required)}"
    return {
        "create": [*map(_sql, serials), add],
        "finish": [f"{alter} ALTER {column.head}SET NOT NULL"] * required + [_owned(table, item) for item in serials],
    }


def _owned(table: Table, serial: SchemaObject) -> str:
    column = next(column.name for column in table.columns if column.number == serial.id[2])
    _, _, name = (serial.head or "").partition("SEQUENCE ")
    return f"ALTER SEQUENCE {name}OWNED BY {table.parts[0].sql}.{identifier(column)}"
