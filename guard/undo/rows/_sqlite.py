"""Restoring to SQLite."""

from __future__ import annotations

import math
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import compress, groupby
from typing import Any

from denial_guard.ledger._images import Image, named
from denial_guard.model._change import Change
from denial_guard.undo.rows._database import (
    BATCH,
    Database,
    Definition,
    Existing,
    Link,
    Refused,
    RestoreError,
    Side,
    Table,
    Trigger,
    live,
    quoted,
)

_PATIENCE = 10
_EVENTS = frozenset({"insert", "update", "delete"})
_VIRTUAL = re.compile(r"\s*CREATE\s+VIRTUAL\b.*?\bUSING\s+(\w+)", re.I | re.S)
_WRITTEN = re.compile(r"\b(?:INTO|DELETE\s+FROM|UPDATE(?:\s+OR\s+\w+)?)\s+[\"'`\[]?(\w+)", re.I)
_EXTERNAL = re.compile(r"\bcontent\s*=\s*(''|\"\")?", re.I)
_CHECKS = "restore_checks"
_OTHER_UNIQUES = """
SELECT m.sql FROM pragma_index_list({}) i JOIN main.sqlite_master m ON m.name = i.name AND m.type = 'index'
WHERE i."unique" AND (i.partial OR EXISTS (SELECT 1 FROM pragma_index_info(i.name, 'main') WHERE name IS NULL))
"""


class SQLiteDatabase(Database):
    """Foreign keys are off while it writes, so the checks stand in for them, and nothing cascades."""

    rowid = "rowid"
    update = "UPDATE OR ABORT"
    begin_script = f"PRAGMA foreign_keys = OFF;\nBEGIN;\nCREATE TEMP TABLE {_CHECKS} (fault text)"

    def __init__(self, database: str | sqlite3.Connection, *, missing: bool = False) -> None:
        """With `missing`, the file is not there. It is put together elsewhere, and appears on commit."""
        self._given, self._missing = database, missing
        self._assertions = 0

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        with _translating(), self._connected() as self._connection:
            self.run("BEGIN IMMEDIATE" if writing else "BEGIN")
            self._encoding = self.rows("PRAGMA encoding")[0][0]
            try:
                yield
            finally:
                self.rollback()

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        if isinstance(self._given, str):
            with closing(sqlite3.connect("" if self._missing else self._given, timeout=_PATIENCE)) as connection:
                connection.text_factory = _text
                yield connection
            return
        connection = self._given
        if connection.in_transaction:
            raise RestoreError("The connection is in a transaction. Commit or roll back first.")
        settings = connection.text_factory, connection.row_factory
        connection.text_factory, connection.row_factory = _text, None
        (enforced,) = connection.execute("PRAGMA foreign_keys").fetchone()
        connection.execute("PRAGMA foreign_keys = OFF")
        try:
            yield connection
        finally:
            connection.execute(f"PRAGMA foreign_keys = {enforced}")
            connection.text_factory, connection.row_factory = settings

    def run(self, statement: str) -> int:
        with _translating():
            return self._connection.execute(statement).rowcount

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with _translating():
            return self._connection.execute(query).fetchall()

    def commit(self) -> None:
        self.run("COMMIT")
        if self._missing:
            self._connection.execute("VACUUM INTO ?", [self._given])

    def rollback(self) -> None:
        if self._connection.in_transaction:
            self.run("ROLLBACK")

    def read_links(self) -> None:
        keys = self.rows("""
            SELECT m.name, k.id, parent.name, k."from", target.name, target.type LIKE '%INT%'
            FROM main.sqlite_master m, pragma_foreign_key_list(m.name, 'main') k, main.sqlite_master parent
                LEFT JOIN pragma_table_xinfo(parent.name, 'main') target
                    ON coalesce(target.name = k."to" COLLATE NOCASE, target.pk = k.seq + 1)
            WHERE m.type = 'table' AND parent.type = 'table' AND parent.name = k."table" COLLATE NOCASE
            ORDER BY 1, 2, k.seq
        """)
        self.links = []
        for (child, _, parent), parts in groupby(keys, lambda row: row[:3]):
            columns, targets, is_numeric = zip(*(row[3:] for row in parts), strict=True)
            if None not in targets:
                link = Link(child, quoted("main", child), columns, parent, quoted("main", parent), targets, True)
                self.links.append(link._replace(numeric=tuple(compress(targets, is_numeric))))

    def table(self, name: str) -> Table | None:
        if (definition := self._definition("table", name)) is None:
            return None
        sql, argument = quoted("main", name), f"{self.text(name)}, 'main'"
        info = self.rows(f'SELECT name, pk, hidden, "notnull" FROM pragma_table_xinfo({argument}) WHERE hidden <> 1')
        columns = tuple(column for column, _, hidden, _ in info if not hidden)
        key = tuple(column for column, position, *_ in sorted(info, key=lambda row: row[1]) if position)
        if module := _VIRTUAL.match(definition):
            columns = ("rowid", *columns) if module[1].lower().startswith("fts") else columns
            key = columns[:1]
        computed = tuple(column for column, _, hidden, _ in info if hidden)
        rowid = next((alias for alias in ("rowid", "_rowid_", "oid") if alias not in map(str.lower, columns)), "rowid")
        uniques = [index for index in self._uniques(argument) if set(index) <= set(columns)]
        return Table(
            name,
            sql,
            sql,
            columns,
            insertable=columns,
            updatable=tuple(column for column in columns if column not in key),
            key=key,
            locator=(f"t.{rowid}",),
            may_lack_key=key in uniques and not all(required for _, position, _, required in info if position),
            computed=computed,
            uniques=uniques,
            other_uniques=[sql for (sql,) in self.rows(_OTHER_UNIQUES.format(argument))],
            triggers=self._triggers(name),
        )

    def _uniques(self, argument: str) -> list[tuple[str, ...]]:
        parts = self.rows(f"""
            SELECT i.name, c.name FROM pragma_index_list({argument}) i, pragma_index_info(i.name, 'main') c
            WHERE i."unique" AND NOT i.partial ORDER BY 1, c.seqno
        """)
        return [tuple(row[1] for row in index) for _, index in groupby(parts, lambda row: row[0])]

    def _triggers(self, table: str) -> list[Trigger]:
        """A full-text index over the table has no rows to restore. Its trigger stays on, or else it is rebuilt."""
        objects = self.rows("SELECT type, name, tbl_name, sql FROM main.sqlite_master WHERE sql NOT NULL")
        indexes = {
            name.lower(): [] if content[1] else [f"INSERT INTO {quoted(name)} ({quoted(name)}) VALUES ('rebuild')"]
            for _, name, _, sql in objects
            if _VIRTUAL.match(sql) and (content := _EXTERNAL.search(sql))
        }
        triggers = []
        for type, name, owner, sql in objects:
            written = set(_WRITTEN.findall(re.split(r"(?i)\bBEGIN\b", sql, maxsplit=1)[-1].lower()))
            if (type, owner.lower()) == ("trigger", table.lower()) and not (written and written <= indexes.keys()):
                rebuilds = [statement for index in sorted(written) for statement in indexes.get(index, ())]
                triggers.append(Trigger(name, _EVENTS, f"DROP TRIGGER {quoted('main', name)}", [sql, *rebuilds]))
        return triggers

    def existing(self, type: str, collection: str, name: str) -> Existing | None:
        sql = self._definition(type, name)
        return Existing(f"DROP {type.upper()} {quoted('main', name)}", sql.__eq__) if sql else None

    def _definition(self, type: str, name: str) -> str | None:
        query = f"SELECT max(sql) FROM main.sqlite_master WHERE type = {self.text(type)} AND name = {self.text(name)}"
        return self.rows(query)[0][0] or None

    def dependents(self, table: str) -> list[str]:
        objects = self.rows("SELECT name, tbl_name, sql FROM main.sqlite_master WHERE type <> 'table' AND sql NOT NULL")
        reads = re.compile(rf"\b(?:FROM|JOIN|INTO|UPDATE)\W+{re.escape(table)}(?!\w)", re.I)
        return [name for name, owner, sql in objects if owner.lower() == table.lower() or reads.search(sql)]

    def outline(self, collections: Collection[str]) -> str:
        """Each definition that mentions one of them."""
        mentions = " OR ".join(f"instr(lower(sql), lower({self.text(name)}))" for name in collections) or "0"
        ordered = f"SELECT sql FROM main.sqlite_master WHERE {mentions} ORDER BY sql"
        return f"SELECT coalesce(group_concat(sql, '; '), '') FROM ({ordered})"

    def definition(self, change: Change) -> Definition | None:
        sql = (change.before or change.after or {})["definition"]
        return Definition([sql], []) if change.key["type"] == "table" else Definition([], [sql])

    def stored(self, table: Table, side: Side) -> dict[str, str]:
        return {quoted(f"{side} {column}"): "" for column in table.columns}

    def value(self, side: Side, column: str) -> str:
        if side == "either":
            return f"coalesce({self.value('was', column)}, {self.value('now', column)})"
        return f"p.{quoted(f'{side} {column}')}"

    def shown(self, value: str) -> str:
        return f"CASE typeof({value}) WHEN 'blob' THEN quote({value}) ELSE {value} END"

    def fingerprint(self, values: Iterable[str]) -> str:
        parts = (
            f"CASE typeof({value}) WHEN 'text' THEN 't' || hex({value}) ELSE quote({value}) END" for value in values
        )
        return _balanced(list(parts), "|| ',' ||")

    def same_key(self, table: Table) -> str:
        """The first comparison can use the key's index, whatever its collation."""
        pairs = zip(live(table.key), (self.value("either", column) for column in table.key), strict=True)
        return " AND ".join(f"{theirs} = {mine} AND +{theirs} = {mine} COLLATE BINARY" for theirs, mine in pairs)

    def same_row(self, table: Table, side: Side) -> str:
        pairs = zip(live(table.columns), (self.value(side, column) for column in table.columns), strict=True)
        return _balanced([f"+{a} IS {b} COLLATE BINARY AND typeof({a}) = typeof({b})" for a, b in pairs], "AND")

    def among(self, values: Iterable[str], selected: Iterable[str], source: str, *, negated: bool = False) -> str:
        test = f"({', '.join(values)}) IN (SELECT {', '.join(selected)} FROM {source})"
        return f"CASE WHEN {test} THEN 0 ELSE 1 END" if negated else test  # NOT IN would search for NULLs each time

    def takes(self, table: Table, columns: Sequence[str], rows: Sequence[Image]) -> bool:
        return columns == table.columns

    def image(self, table: Table, columns: Sequence[str], row: Image) -> Image | None:
        values = named(columns, row)
        return [values[column] for column in table.columns]

    def load(self, stage: str, table: Table, fixed: Mapping[str, Any], sides: Mapping[Side, Sequence[Image]]) -> None:
        columns = [column for side in sides for column in self.stored(table, side)]
        shared = ", ".join(map(self._literal, fixed.values()))
        start = f"INSERT INTO {stage} ({', '.join([*fixed, *columns])}) VALUES ({shared}"
        first, *other = sides.values()
        rows = [[*was, *now] for was, now in zip(first, *other, strict=True)] if other else first
        written = self._connection.total_changes
        try:
            with _translating():
                self._connection.executemany(f"{start}{', ?' * len(columns)})", rows)
        except UnicodeEncodeError:  # text that is not UTF-8, which the driver cannot pass
            for row in rows[self._connection.total_changes - written :]:
                self.run(f"{start}, {', '.join(map(self._literal, row))})")

    def images(self, table: Table, sides: Sequence[Side], source: str) -> Iterator[list[Any]]:
        values, width = [self.value(side, column) for side in sides for column in table.columns], len(table.columns)
        for rows in self._batches(values, source):
            if len(sides) == 2:
                yield [(row[:width], row[width:]) for row in rows]
            else:
                yield [(None, row) for row in rows] if sides[0] == "was" else [(row, None) for row in rows]

    def present(self, table: Table, key: Mapping[str, Any]) -> dict[str, Any] | None:
        where = " AND ".join(f"{quoted(column)} = {self._literal(value)}" for column, value in key.items())
        found = self.rows(f"SELECT +{', +'.join(live(table.columns))} FROM {table.source} AS t WHERE {where}")
        return named(table.columns, found[0]) if found else None

    def literals(self, columns: Sequence[str], source: str) -> Iterator[list[list[str]]]:
        return ([list(map(self._literal, row)) for row in rows] for rows in self._batches(columns, source))

    def insert(self, table: Table, columns: str) -> str:
        return f"INSERT OR ABORT INTO {table.sql} ({columns})"

    def together(self, statements: Sequence[str]) -> list[str]:
        return list(statements)

    def assertion(self, faults: str, message: str) -> str:
        self._assertions += 1
        return f"INSERT INTO {_CHECKS} SELECT CASE WHEN EXISTS ({faults}) THEN {self.text(message)} END"

    def end_script(self, made: Iterable[tuple[str, bool]]) -> str:
        """The shell goes on after an error. So it rolls back here, unless every check has run and passed."""
        unmade = [
            self.assertion(
                f"SELECT 1 WHERE {'NOT ' * wanted}EXISTS (SELECT 1 FROM sqlite_master WHERE name = {self.text(name)})",
                f"{name} could not be {'made' if wanted else 'dropped'}",
            )
            for name, wanted in made
        ]
        gate = [
            f"SELECT fault || ', so nothing was restored.' FROM {_CHECKS} WHERE fault NOT NULL",
            f"CREATE TEMP TABLE restore_gate (n, CONSTRAINT nothing_was_restored CHECK (n = {self._assertions}))",
            f"INSERT OR ROLLBACK INTO restore_gate SELECT count(*) FROM {_CHECKS} WHERE fault IS NULL",
            *(f"DROP TABLE IF EXISTS temp.{name}" for name in ("restore_gate", _CHECKS)),
        ]
        return ";\n".join([*unmade, *gate, "COMMIT"])

    def text(self, text: str) -> str:
        if text.isprintable():
            return "'" + text.replace("'", "''") + "'"
        data = text.encode(self._encoding, "surrogateescape")  # a shell would alter some of these characters
        return f"CAST(x'{data.hex()}' AS text)"

    def _literal(self, value: Any) -> str:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, float):
            return self._real(value)
        return "NULL" if value is None else f"x'{value.hex()}'" if isinstance(value, bytes) else str(int(value))

    def _real(self, value: float) -> str:
        """SQLite reads some decimals one bit off. It multiplies and divides by powers of two exactly."""
        if math.isinf(value):
            return "9e999" if value > 0 else "-9e999"
        if self.rows(f"SELECT {value!r}")[0][0] == value:
            return repr(value)
        fraction, exponent = math.frexp(value)
        steps, rest = divmod(abs(exponent - 53), 62)
        sign = " * " if exponent > 53 else " / "
        return f"({sign.join([f'CAST({int(fraction * 2**53)} AS real)', *[str(2**62)] * steps, str(2**rest)])})"

    def _batches(self, columns: Sequence[str], source: str) -> Iterator[list[Any]]:
        cursor = self._connection.execute(f"SELECT {', '.join(columns)} FROM {source}")
        while rows := cursor.fetchmany(BATCH):
            yield rows


@contextmanager
def _translating() -> Iterator[None]:
    """Close to each statement, or the ledger's own connection would take the error for its own."""
    try:
        yield
    except sqlite3.IntegrityError as error:
        raise Refused(str(error)) from None
    except sqlite3.Error as error:
        raise RestoreError(f"The database cannot be used: {error}.") from None


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _balanced(parts: list[str], operator: str) -> str:
    """SQLite refuses an expression that is over 1,000 deep."""
    if len(parts) <= 50:
        return f"({f' {operator} '.join(parts)})"
    return _balanced([_balanced(parts[start : start + 50], operator) for start in range(0, len(parts), 50)], operator)
