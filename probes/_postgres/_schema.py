"""The schema changes between two catalogs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from denial_guard.model._change import Change, ChangeKind
from denial_guard.probes._postgres._catalog import Catalog, Table
from denial_guard.probes._postgres._ddl import Ddl
from denial_guard.probes._postgres._objects import ATTRIBUTES, SchemaObject

T = TypeVar("T")

#: What a new table's own definition already shows.
_IN_TABLE_DEFINITION = ("column", "constraint")


def matched(old: Iterable[T], new: Iterable[T], *keys: Callable[[T], Hashable]) -> Iterator[tuple[T | None, T | None]]:
    """Pair things by the first key, those left over by the next, and the rest with None."""
    befores, afters = list(old), list(new)
    for key in keys:
        waiting = defaultdict(list)
        for before in befores:
            waiting[key(before)].append(before)
        left_over = []
        for after in afters:
            if partners := waiting.get(key(after)):
                yield partners.pop(), after
            else:
                left_over.append(after)
        befores, afters = [before for group in waiting.values() for before in group], left_over
    yield from ((before, None) for before in befores)
    yield from ((None, after) for after in afters)


def matched_tables(old: Iterable[Table], new: Iterable[Table]) -> Iterator[tuple[Table | None, Table | None]]:
    """A table stays itself through a rename, and also when it is rebuilt under the same name."""
    return matched(old, new, lambda table: table.id, lambda table: table.name)


def schema_changes(source: str, old: Catalog, new: Catalog) -> Iterator[Change]:
    tables = list(matched_tables(old.tables.values(), new.tables.values()))
    dropped = {before.id for before, after in tables if before and not after}
    created = {after.id for before, after in tables if after and not before}
    befores = [item for item in old.objects if item.type == "table" or item.table not in dropped]
    afters = [item for item in new.objects if item.type not in _IN_TABLE_DEFINITION or item.table not in created]
    pairs = matched(befores, afters, lambda item: (item.type, item.id), lambda o: (o.type, o.collection, o.name))
    makers = {ChangeKind.DELETED: Ddl(old), ChangeKind.CREATED: Ddl(new)}
    for before, after in pairs:
        item = after or before
        for kind in _kinds(before, after):
            assert item is not None
            key = {"type": item.type, "name": item.name}
            exact = makers[kind].of(item) if kind in makers else None
            yield Change(kind, "schema", source, item.collection, key, _side(before), _side(after), exact)


def _kinds(before: SchemaObject | None, after: SchemaObject | None) -> list[ChangeKind]:
    if before is None or after is None:
        item = before or after
        return [] if item and item.type in ATTRIBUTES else [ChangeKind.DELETED if before else ChangeKind.CREATED]
    altered = before.version != after.version and before.definition != after.definition
    if before.name == after.name or after.type in ATTRIBUTES:
        return [ChangeKind.UPDATED] if altered else []
    # Other definitions spell out the object's name, so they differ after any rename.
    return [ChangeKind.MOVED, ChangeKind.UPDATED] if altered and after.type == "column" else [ChangeKind.MOVED]


def _side(item: SchemaObject | None) -> dict[str, str | None] | None:
    return None if item is None else {"name": item.name, "definition": item.definition}
