"""What the database's catalogs say: the watched tables, and the objects of their schemas."""

from __future__ import annotations

import difflib
import json
import secrets
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from denial_guard.model._errors import UsageError
from denial_guard.model._probe import Collection
from denial_guard.probes._postgres._connection import Wire, identifier, script
from denial_guard.probes._postgres._objects import Listed, SchemaObject, rendered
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
    "pg_extension": "oid",
}
_DIGEST = "SELECT bit_xor(hashtidextended(ctid, xmin::text::int8)) FROM"
_VERSION = f"""
SELECT has_table_privilege('pg_authid', 'SELECT'), concat_ws(',',
    ({_DIGEST} pg_namespace), ({_DIGEST} pg_database WHERE datname = current_database()),
    {", ".join(f"({_DIGEST} {name} WHERE {oid} >= {FIRST_USER_OID})" for name, oid in _CATALOGS.items())})
"""
#: With it, the digest of a password tells nothing outside this process.
_SALT = secrets.token_hex()


class Column(NamedTuple):
    number: int
    name: str
    type: int
    #: Whether rows show a value for it that was never written: it was added with a default, or is virtual.
    backfilled: bool
    version: str
    #: pg_attribute.attgenerated: "s" is stored, "v" is virtual, and "" is not generated.
    generated: str
    #: The OID of a virtual column's expression. A new one changes values without writing them.
    expression: int | None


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
    unlogged: bool
    #: Whether it is stored in PostgreSQL's own way, and not an extension's.
    heap: bool


@dataclass(frozen=True, slots=True)
class Table:
    #: The OIDs of the database and the table.
    id: tuple[int, int]
    layout: Layout
    columns: tuple[Column, ...]
    references: Mapping[str, str]
    #: The table itself comes first.
    parts: tuple[Part, ...]
    #: The names of the tables that it INHERITS from, however distantly. A query of one of those finds its rows too.
    ancestors: tuple[str, ...]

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
        columns, key = self.layout.columns, self.layout.key
        return Collection(self.name, "row", columns, key, count, self.references, ancestors=self.ancestors)


@dataclass(frozen=True, slots=True)
class Catalog:
    version: bytes = b""
    tables: Mapping[tuple[int, int], Table] = field(default_factory=dict)
    objects: tuple[SchemaObject, ...] = ()
    #: The definitions of enums and composite types. Changing one changes how rows read, without writing them.
    types: frozenset[tuple[int, str]] = frozenset()
    #: Each domain's base type.
    domains: Mapping[int, int] = field(default_factory=dict)
    #: What each object is called in the definitions of others, whether it is watched or not.
    spellings: Mapping[Any, Any] = field(default_factory=dict)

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

    @property
    def is_whole(self) -> bool:
        """Only then are roles and the like watched, which belong to no schema."""
        return self.schemas is None and self.tables is None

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
    sees_passwords, version = wire.rows(_VERSION)[0]
    roles = b"[]"
    if selection.is_whole:
        query = script("roles").format(roles="pg_authid" if sees_passwords == b"t" else "pg_roles")
        roles = wire.rows(query, _SALT)[0][0]
    if version + roles == previous.version:
        return previous
    raw = wire.json(script("catalog"))
    if not previous.version:
        selection.check(raw)
    listed = [Listed(*item) for item in (*raw["objects"], *json.loads(roles))]
    domains = {int(oid): base for oid, base in (raw["domains"] or {}).items()}
    tables = {table.id: table for table in _tables(raw, selection, previous, domains)}
    spellings = {item[:3]: (item.schema, item.name, item.type == "type" and item.text) for item in listed}
    renamed = any(spellings.get(key, old) != old for key, old in previous.spellings.items())
    objects = rendered(wire, _drafts(raw["database"], listed, selection, tables), () if renamed else previous.objects)
    types = frozenset((item.oid, item.version) for item in listed if item.type == "type")
    everything = (*_table_objects(tables.values(), objects), *objects)
    return Catalog(version + roles, tables, everything, types, domains, spellings)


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
        lineage = [root]
        for relation in lineage:
            lineage += [relations[oid] for oid in relation["inherits"] or () if oid in relations]
        # A table renamed out of the selection stays watched: its rows were not deleted.
        if any(selection.has_table(r["schema"], r["name"]) for r in lineage) or table_id in previous.tables:
            family = [root]
            for relation in family:
                family += children.get(relation["oid"], ())
            ancestors = tuple(dict.fromkeys(labels[relation["oid"]] for relation in lineage[1:]))
            yield _table(table_id, family, ancestors, labels, domains)


def _table(
    table_id: tuple[int, int],
    family: list[Any],
    ancestors: tuple[str, ...],
    labels: Mapping[int, str],
    domains: Mapping[int, int],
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
            r["unlogged"],
            r["heap"],
        )
        for r in family
    )
    return Table(table_id, layout, columns, references, parts, ancestors)


def _drafts(
    database: int, listed: list[Listed], selection: Selection, tables: Mapping[Any, Table]
) -> Iterable[tuple[SchemaObject, Listed]]:
    """The watched objects. Their definitions still lack the part that the server renders."""
    owners = {part.oid: table for table in tables.values() for part in table.parts}
    for item in listed:
        name = item.name or item.schema or ""
        table = owners.get(item.parent or 0)
        if table is None:
            chosen = selection.has_schema(item.schema) if item.schema else selection.is_whole
            if item.parent or selection.tables is not None or not chosen:
                continue
            name = selection.label(item.schema, name) if item.schema and item.name else name
        owner, collection = (table.id, table.name) if table else (None, name)
        identity = (database, item.oid, item.number)
        yield SchemaObject(item.type, identity, owner, collection, name, item.version, item.text, item.head), item


def _table_objects(tables: Iterable[Table], objects: list[SchemaObject]) -> Iterable[SchemaObject]:
    members = defaultdict(list)
    for item in objects:
        if item.type in ("column", "constraint"):
            members[item.table].append(f"{item.name if item.type == 'column' else ''} {item.definition or ''}".strip())
    for table in tables:
        yield SchemaObject("table", table.id, table.id, table.name, table.name, "", ", ".join(members[table.id]))
