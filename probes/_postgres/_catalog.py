"""What the database's catalogs say: the watched tables, and the objects of their schemas."""

from __future__ import annotations

import difflib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from denial_guard.model._errors import UsageError
from denial_guard.model._probe import Collection
from denial_guard.probes._postgres._link import QueryFailed, Wire, identifier, script
from denial_guard.probes._postgres._rows import Layout

FIRST_USER_OID = 16384
FOREIGN = "its rows are on a foreign server, which is not watched"

#: Each catalog, with an indexed column that tells the user's rows from the system's.
_CATALOGS = {
    "pg_class": "oid",
    "pg_attribute": "attrelid",
    "pg_attrdef": "oid",
    "pg_constraint": "oid",
    "pg_index": "indexrelid",
    "pg_inherits": "inhrelid",
    "pg_trigger": "oid",
    "pg_policy": "oid",
    "pg_rewrite": "oid",
    "pg_sequence": "seqrelid",
    "pg_proc": "oid",
    "pg_type": "oid",
    "pg_enum": "oid",
}
_DIGEST = "SELECT bit_xor(hashtidextended(ctid, xmin::text::int8)) FROM"
_VERSION = "SELECT concat_ws(',', ({} pg_namespace), {})".format(
    _DIGEST, ", ".join(f"({_DIGEST} {name} WHERE {oid} >= {FIRST_USER_OID})" for name, oid in _CATALOGS.items())
)


class Column(NamedTuple):
    number: int
    name: str
    type: int
    #: Whether it was added with a default, which older rows show without having been written.
    backfilled: bool
    version: str


class Part(NamedTuple):
    """A relation that makes up a table: the table itself, and each of its partitions."""

    oid: int
    #: Its name, quoted for a query.
    sql: str
    #: pg_class.relkind: "r" holds rows, "p" is partitioned, "f" is foreign.
    kind: str
    filenode: int
    pages: int
    #: The versions of the journal's triggers that are enabled on it.
    triggers: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Table:
    #: The OIDs of the database and the table.
    id: tuple[int, int]
    layout: Layout
    columns: tuple[Column, ...]
    references: Mapping[str, str]
    #: The table itself comes first.
    parts: tuple[Part, ...]

    @property
    def name(self) -> str:
        return self.layout.collection

    @property
    def leaves(self) -> list[Part]:
        return [part for part in self.parts if part.kind == "r"]

    @property
    def is_foreign(self) -> bool:
        return any(part.kind == "f" for part in self.parts)

    @property
    def line(self) -> str:
        """The SQL for one of its rows as text, whichever partition holds it."""
        return f"ROW({', '.join(identifier(column.name) for column in self.columns)})::text"

    def collection(self, count: int | None) -> Collection:
        return Collection(self.name, "row", self.layout.columns, self.layout.key, count, self.references)


@dataclass(frozen=True, slots=True)
class SchemaObject:
    type: str
    #: The OIDs of the database and the object, and a column's number.
    id: tuple[int, ...]
    #: The table that it is, or belongs to.
    table: tuple[int, int] | None
    collection: str
    name: str
    version: str
    #: None while a lock keeps it from being rendered.
    definition: str | None


@dataclass(frozen=True, slots=True)
class Catalog:
    version: bytes = b""
    tables: Mapping[tuple[int, int], Table] = field(default_factory=dict)
    objects: tuple[SchemaObject, ...] = ()
    #: The definitions of enums and composite types. Changing one changes how rows read, without writing them.
    types: frozenset[tuple[int, str]] = frozenset()
    #: Each domain's base type.
    domains: Mapping[int, int] = field(default_factory=dict)

    def named(self, collection: str) -> Table | None:
        return next((table for table in self.tables.values() if table.name == collection), None)


@dataclass(frozen=True, slots=True)
class Selection:
    """Which tables are watched, and what they are called."""

    default_schema: str
    schemas: frozenset[str] | None
    tables: frozenset[str] | None

    def label(self, schema: str, name: str) -> str:
        return name if schema == self.default_schema else f"{schema}.{name}"

    def has_schema(self, schema: str) -> bool:
        return self.schemas is None or any(_spells(wanted, schema) for wanted in self.schemas)

    def has_table(self, schema: str, name: str) -> bool:
        return self.has_schema(schema) and (self.tables is None or bool(self._naming(schema, name)))

    def check(self, raw: Mapping[str, Any]) -> None:
        """Refuse a name that matches nothing, which would leave a table unwatched without a word."""
        schemas = [item[4] for item in raw["objects"] or () if item[0] == "schema"]
        for wanted in self.schemas or ():
            if not any(_spells(wanted, schema) for schema in schemas):
                raise _unknown("schema", wanted, schemas)
        tables = [(t["schema"], t["name"]) for t in raw["tables"] or () if not t["parent"]]
        found = {wanted for table in tables if self.has_schema(table[0]) for wanted in self._naming(*table)}
        for wanted in sorted((self.tables or frozenset()) - found):
            raise _unknown("table", wanted, [self.label(*table) for table in tables if self.has_schema(table[0])])

    def _naming(self, schema: str, name: str) -> list[str]:
        bare = schema == self.default_schema or self.schemas is not None
        spellings = (f"{schema}.{name}", name) if bare else (f"{schema}.{name}",)
        return [wanted for wanted in self.tables or () if any(_spells(wanted, each) for each in spellings)]


def _spells(wanted: str, name: str) -> bool:
    return name in (wanted, wanted.replace('"', "") if '"' in wanted else wanted.lower())


def _unknown(kind: str, wanted: str, names: list[str]) -> UsageError:
    close = difflib.get_close_matches(wanted, names, n=1, cutoff=0.5)
    mend = f"Did you mean {close[0]!r}?" if close else f"Create it first, or take it out of {kind}s=."
    return UsageError(f"The database has no {kind} {wanted!r} to watch. {mend}")


def read_catalog(wire: Wire, selection: Selection, previous: Catalog) -> Catalog:
    """The catalog as it is now, which is `previous` itself if nothing in it was written."""
    version = wire.rows(_VERSION)[0][0]
    if version == previous.version:
        return previous
    raw = wire.json(script("catalog"))
    if not previous.version:
        selection.check(raw)
    domains = {int(oid): base for oid, base in (raw["domains"] or {}).items()}
    tables = {table.id: table for table in _tables(raw, selection, previous, domains)}
    objects = _rendered(wire, _objects(raw, selection, tables), previous)
    types = frozenset((item[1], item[6]) for item in raw["objects"] or () if item[0] == "type")
    return Catalog(version, tables, (*_table_objects(tables.values(), objects), *objects), types, domains)


def base_type(oid: int, domains: Mapping[int, int]) -> int:
    while oid in domains:
        oid = domains[oid]
    return oid


def _tables(
    raw: Mapping[str, Any], selection: Selection, previous: Catalog, domains: Mapping[int, int]
) -> Iterable[Table]:
    relations = {relation["oid"]: relation for relation in raw["tables"] or ()}
    children = defaultdict(list)
    for relation in relations.values():
        children[relation["parent"]].append(relation)
    labels = {oid: selection.label(relation["schema"], relation["name"]) for oid, relation in relations.items()}
    for root in children[None]:
        table_id = (raw["database"], root["oid"])
        # A table renamed out of the selection stays watched: its rows were not deleted.
        if selection.has_table(root["schema"], root["name"]) or table_id in previous.tables:
            family = [root]
            for relation in family:
                family += children.get(relation["oid"], ())
            yield _table(table_id, family, labels, domains)


def _table(
    table_id: tuple[int, int], family: list[Any], labels: Mapping[int, str], domains: Mapping[int, int]
) -> Table:
    root = family[0]
    columns = tuple(Column(*column) for column in root["columns"] or ())
    names = {column.number: column.name for column in columns}
    types = tuple(base_type(column.type, domains) for column in columns)
    layout = Layout(labels[root["oid"]], tuple(names.values()), types, tuple(names[n] for n in root["key"] or ()))
    references = {
        names[number]: labels[target]
        for numbers, target in root["references"] or ()
        for number in numbers
        if target in labels
    }
    parts = tuple(
        Part(
            r["oid"],
            identifier(r["schema"], r["name"]),
            r["kind"],
            r["filenode"],
            r["pages"],
            tuple(r["triggers"] or ()),
        )
        for r in family
    )
    return Table(table_id, layout, columns, references, parts)


#: An object whose definition still lacks the part that the server renders from this kind and OID.
_Draft = tuple[SchemaObject, tuple[str, int] | None]


def _objects(raw: Mapping[str, Any], selection: Selection, tables: Mapping[Any, Table]) -> Iterable[_Draft]:
    owners = {part.oid: table for table in tables.values() for part in table.parts}
    for type_, oid, number, parent, schema, name, version, text, render, render_id in raw["objects"] or ():
        table = owners.get(parent)
        if table is None:
            if parent or selection.tables is not None or not selection.has_schema(schema):
                continue
            name = name if type_ == "schema" else selection.label(schema, name)
        owner, collection = (table.id, table.name) if table else (None, name)
        draft = SchemaObject(type_, (raw["database"], oid, number), owner, collection, name, version, text)
        yield draft, (render, render_id) if render_id else None


def _rendered(wire: Wire, drafts: Iterable[_Draft], previous: Catalog) -> list[SchemaObject]:
    """Complete the definitions. Only new versions are rendered, because rendering waits for locks."""
    known = {(old.type, old.id, old.version): old.definition for old in previous.objects}
    objects: list[SchemaObject] = []
    wanted = {}
    for draft, source in drafts:
        definition = known.get((draft.type, draft.id, draft.version))
        if source and definition is None:
            wanted[len(objects)] = source
        objects.append(draft if definition is None else replace(draft, definition=definition))
    for index, text in zip(wanted, _definitions(wire, list(wanted.values())), strict=True):
        definition = None if text is None else f"{objects[index].definition}{text}".strip()
        objects[index] = replace(objects[index], definition=definition)
    return objects


def _definitions(wire: Wire, sources: list[tuple[str, int]]) -> list[str | None]:
    if 0 < len(sources) <= 500:  # more might fill the server's lock table
        with suppress(QueryFailed), wire.step():
            return list(wire.json(script("definitions"), json.dumps(sources)))
    if len(sources) <= 1:
        return [None] * len(sources)
    middle = len(sources) // 2
    return _definitions(wire, sources[:middle]) + _definitions(wire, sources[middle:])


def _table_objects(tables: Iterable[Table], objects: list[SchemaObject]) -> Iterable[SchemaObject]:
    members = defaultdict(list)
    for item in objects:
        if item.type in ("column", "constraint"):
            members[item.table].append(f"{item.name if item.type == 'column' else ''} {item.definition or ''}".strip())
    for table in tables:
        yield SchemaObject("table", table.id, table.id, table.name, table.name, "", ", ".join(members[table.id]))
