"""Restoring to PostgreSQL. A staged row is one value of its table's own type, read from the text that was printed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib.resources import files
from typing import Any

import psycopg
from psycopg import sql

from denial_guard.ledger._images import Image, line_of, named
from denial_guard.model._change import Change
from denial_guard.model._postgres import Dsn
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
from denial_guard.undo.rows._driver_values import NotExact, text_of

_SETTINGS = {
    "client_encoding": "'UTF8'",
    "standard_conforming_strings": "on",
    "DateStyle": "'ISO, MDY'",
    "IntervalStyle": "postgres",
    "TimeZone": "'UTC'",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    "xmloption": "content",
    "row_security": "off",  # an error, where rows would be hidden silently
    "check_function_bodies": "off",
    "jit": "off",
    "lock_timeout": "'10s'",
    "client_min_messages": "warning",
}
_BEGIN = ";\n".join(
    ["BEGIN ISOLATION LEVEL READ COMMITTED", *(f"SET LOCAL {name} = {value}" for name, value in _SETTINGS.items())]
)
_ONE_AT_A_TIME = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'DGRS')})"
_IDENTITY = """
SELECT current_database(), (SELECT oid::int8 FROM pg_database WHERE datname = current_database()), current_schema(),
    has_function_privilege('pg_control_system()', 'EXECUTE')
"""


def identity(dsn: Dsn) -> dict[str, Any]:
    """What a probe of this database would give as its `_origin`."""
    with _translating(), closing(dsn.connect()) as connection:
        name, oid, schema, may_ask = connection.execute(_IDENTITY).fetchall()[0]
        system = (
            may_ask and connection.execute("SELECT system_identifier::text FROM pg_control_system()").fetchall()[0][0]
        )
        address = {"host": connection.info.host, "port": connection.info.port, "user": connection.info.user}
    return {
        "kind": "postgres",
        "system": system or None,
        "database": name,
        "oid": oid,
        "schema": schema or "public",
        **address,
    }


class PostgresDatabase(Database):
    """Foreign keys stay on. All rows are written by one statement, at whose end they are checked."""

    rowid = "ctid"
    update = "UPDATE"
    begin_script = _BEGIN

    def __init__(self, dsn: Dsn, schema: str) -> None:
        self._dsn, self._schema = dsn, schema
        self._details: dict[str, Any] = {}

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        with _translating(), closing(self._dsn.connect()) as self._connection:
            self.run(_BEGIN)
            if writing:
                self.run(_ONE_AT_A_TIME)
            yield

    def run(self, statement: str) -> int:
        with _translating():
            return self._connection.execute(statement.encode()).rowcount

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(query.encode()).fetchall()

    def commit(self) -> None:
        self.run("COMMIT")

    def rollback(self) -> None:
        self.run("ROLLBACK")

    def read_links(self) -> None:
        found = self._catalog("links")
        self.links = [
            Link(a, a_sql, tuple(columns), b, b_sql, tuple(targets), *rest)
            for a, a_sql, columns, b, b_sql, targets, *rest in found
        ]

    def table(self, name: str) -> Table | None:
        found = self._catalog("table", name=name)
        if not found:
            return None
        details = self._details[name] = found[0][0]
        columns, key = details["columns"] or [], tuple(details["key"] or ())
        return Table(
            name,
            details["sql"],
            details["source"],
            tuple(column["name"] for column in columns if not column["virtual"]),
            insertable=tuple(column["name"] for column in columns if not column["generated"]),
            updatable=tuple(c["name"] for c in columns if not (c["generated"] or c["identity"] or c["name"] in key)),
            key=key,
            locator=("t.tableoid", "t.ctid"),
            computed=tuple(column["name"] for column in columns if column["virtual"]),
            uniques=list(map(tuple, details["uniques"] or ())),
            other_uniques=details["other_uniques"] or (),
            triggers=[Trigger(name, frozenset(events), *rest) for name, events, *rest in details["triggers"] or ()],
        )

    def existing(self, type: str, collection: str, name: str) -> Existing | None:
        """Definitions are printed as the probe prints them. Of a table's, only the columns are compared."""
        self.run("SAVEPOINT restore_path; SET LOCAL search_path = pg_catalog, pg_temp")
        found = self._catalog("existing", type=type, collection=collection, name=name)
        self.run("ROLLBACK TO restore_path; RELEASE restore_path")
        if not found:
            return None
        drop, parts = found[0]
        return Existing(drop, lambda definition: all(_gist(part) in _gist(definition) for part in parts or ()))

    def dependents(self, table: str) -> list[str]:
        return [name for (name,) in self._catalog("dependents", name=table)]

    def outline(self, collections: Collection[str]) -> str:
        values = {"schema": self._schema, "names": list(collections)}
        return psycopg.ClientCursor(self._connection).mogrify(_query("outline"), values)

    def definition(self, change: Change) -> Definition | None:
        return Definition(change._exact["create"], change._exact["finish"]) if change._exact else None

    def stored(self, table: Table, side: Side) -> dict[str, str]:
        return {side: table.sql}

    def value(self, side: Side, column: str) -> str:
        return f"({'coalesce(p.was, p.now)' if side == 'either' else f'p.{side}'}).{quoted(column)}"

    def shown(self, value: str) -> str:
        return value

    def fingerprint(self, values: Iterable[str]) -> str:
        return f'(ROW({", ".join(values)})::text COLLATE "C")'

    def same_key(self, table: Table) -> str:
        pairs = zip(live(table.key), (self.value("either", column) for column in table.key), strict=True)
        return " AND ".join(f"{theirs} = {mine}" for theirs, mine in pairs)

    def same_row(self, table: Table, side: Side) -> str:
        """Equal bytes are the quick proof. Equal text is the one that counts."""
        mine = self.fingerprint(self.value(side, column) for column in table.columns)
        return f"(t.* *= p.{side} OR {self.fingerprint(live(table.columns))} = {mine})"

    def among(self, values: Iterable[str], selected: Iterable[str], source: str, *, negated: bool = False) -> str:
        pairs = list(enumerate(zip(values, selected, strict=True)))
        columns = ", ".join(f"{theirs} AS v{number}" for number, (_, theirs) in pairs)
        equal = " AND ".join(f"q.v{number} = {mine}" for number, (mine, _) in pairs)
        return f"{'NOT ' * negated}EXISTS (SELECT FROM (SELECT {columns} FROM {source}) q WHERE {equal})"

    def takes(self, table: Table, columns: Sequence[str], rows: Sequence[Image]) -> bool:
        return columns == table.columns and not table.computed and all(type(row) is str for row in rows)

    def image(self, table: Table, columns: Sequence[str], row: Image) -> Image | None:
        values, details = named(columns, row), self._details[table.name]["columns"]
        if isinstance(row, str):
            return line_of([values.get(column["name"]) for column in details])
        try:
            return line_of([text_of(values.get(column["name"]), column) for column in details])
        except NotExact:
            return None

    def load(self, stage: str, table: Table, fixed: Mapping[str, Any], sides: Mapping[Side, Sequence[Image]]) -> None:
        first, *other = sides.values()
        # No text in PostgreSQL holds a NUL, so two of them can stand for the separators while the rest is escaped.
        lines: Any = map("\0t".join, zip(first, *other, strict=True)) if other else first
        text = "\0n".join(lines).replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n").replace("\r", "\\r")
        start = "".join(f"{value}\t" for value in fixed.values()) + "("
        text = text.replace("\0t", ")\t(").replace("\0n", f")\n{start}")
        with (
            _translating(),
            self._connection.cursor().copy(f"COPY {stage} ({', '.join([*fixed, *sides])}) FROM STDIN".encode()) as copy,
        ):
            copy.write(f"{start}{text})\n")

    def images(self, table: Table, sides: Sequence[Side], source: str) -> Iterator[list[Any]]:
        texts = {side: self.fingerprint(self.value(side, column) for column in table.columns) for side in sides}
        lines = [f"left(substr({texts[side]}, 2), -1)" if side in texts else "NULL" for side in ("now", "was")]
        return self._batches(lines, source)

    def present(self, table: Table, key: Mapping[str, Any]) -> dict[str, Any] | None:
        where = " AND ".join(f"t.{quoted(column)} = {self.text(str(value))}" for column, value in key.items())
        found = self.rows(f"SELECT {self.fingerprint(live(table.columns))} FROM {table.source} AS t WHERE {where}")
        return named(table.columns, found[0][0][1:-1]) if found else None

    def literals(self, columns: Sequence[str], source: str) -> Iterator[list[list[str]]]:
        for rows in self._batches([f"({column})::text" for column in columns], source):
            yield [["NULL" if value is None else self.text(value) for value in row] for row in rows]

    def insert(self, table: Table, columns: str) -> str:
        return f"INSERT INTO {table.sql} {columns and f'({columns})'} OVERRIDING SYSTEM VALUE"

    def together(self, statements: Sequence[str]) -> list[str]:
        """Each part waits for the one before it, by asking how many rows that wrote."""
        waits = ["", *(f" AND (SELECT count(*) FROM part_{n}) >= 0" for n in range(1, len(statements)))]
        *first, last = (statement + wait for statement, wait in zip(statements, waits, strict=True))
        parts = ",\n".join(f"part_{number} AS ({part} RETURNING 1)" for number, part in enumerate(first, 1))
        return ["SET CONSTRAINTS ALL IMMEDIATE", f"WITH {parts}\n{last}" if parts else last]

    def assertion(self, faults: str, message: str) -> str:
        complaint = self.text(f"{message}, so nothing was restored.")
        block = f"BEGIN IF EXISTS ({faults}) THEN RAISE USING MESSAGE = {complaint}; END IF; END"
        tag = next(tag for n in range(len(block)) if (tag := f"$check{n or ''}$") not in block)
        return f"DO {tag}{block}{tag}"

    def locks(self, table: Table, stage: str | None) -> list[str]:
        if stage is None:
            return [f"LOCK TABLE {table.source} IN SHARE ROW EXCLUSIVE MODE"]
        rows = f"SELECT FROM {table.source} AS t, {stage} AS p WHERE {self.same_key(table)} FOR UPDATE OF t"
        return [f"SELECT count(*) AS locked FROM ({rows}) locked"]

    def analysis(self, stage: str) -> list[str]:
        return [f"ANALYZE {stage} (action, state)"]

    def without_cascades(self) -> str | None:
        is_superuser = self.rows("SHOW is_superuser")[0][0] == "on"
        return "SET LOCAL session_replication_role = replica" if is_superuser else None

    def counters(self, table: Table) -> list[str]:
        return [
            f"SELECT setval({self.text(sequence)}, max({quoted(column['name'])})) FROM {table.source} "
            f"HAVING max({quoted(column['name'])}) > (SELECT last_value - (NOT is_called)::int FROM {sequence})"
            for column in self._details[table.name]["columns"] or ()
            if (sequence := column["sequence"])
        ]

    def drop_tables(self, drops: Sequence[str]) -> list[str]:
        """In one statement, since they may refer to each other."""
        return ["DROP TABLE " + ", ".join(drop.removeprefix("DROP TABLE ") for drop in drops)]

    def text(self, text: str) -> str:
        return sql.quote(text.replace("\0", ""), self._connection).strip() if text.isprintable() else _escaped(text)

    def _catalog(self, query: str, **values: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(_query(query), {"schema": self._schema, **values}).fetchall()

    def _batches(self, columns: Sequence[str], source: str) -> Iterator[list[Any]]:
        self.run(f"DECLARE restore_rows NO SCROLL CURSOR FOR SELECT {', '.join(columns)} FROM {source}")
        while rows := self.rows(f"FETCH {BATCH} FROM restore_rows"):
            yield rows
        self.run("CLOSE restore_rows")


def _query(name: str) -> bytes:
    common, *parts = files(__package__).joinpath("postgres.sql").read_text().split("\n-- query: ")
    text = next(part for part in parts if part.startswith(f"{name}\n")).partition("\n")[2]
    return f"{common[common.index('WITH') :]}\n{text}".encode()


def _gist(definition: str) -> str:
    """Its words. The server may print other casts and parentheses for an object that was made from its own text."""
    words = re.findall(r"\w+|[^\w\s(),;]", re.sub(r"::[a-z_ .]+(?:\[\])?", " ", definition))
    return f" {' '.join(words)} "


def _escaped(text: str) -> str:
    """With nothing in it that a terminal would act on."""
    return "E'" + "".join(c if c.isprintable() and c not in "'\\" else f"\\U{ord(c):08x}" for c in text) + "'"


@contextmanager
def _translating() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        cause = (error.diag.message_primary or str(error)).partition("\n")[0].rstrip(".")
        if isinstance(error, psycopg.IntegrityError | psycopg.DataError | psycopg.errors.DependentObjectsStillExist):
            raise Refused(cause) from None
        raise RestoreError(f"The database cannot be used: {cause}.") from None
