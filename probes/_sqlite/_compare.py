"""From two snapshots to changes."""

from __future__ import annotations

from collections.abc import Mapping

from denial_guard.model._change import Change, ChangeKind, Delta
from denial_guard.probes._sqlite._page_map import EVERY_ROW, PageMap, scope
from denial_guard.probes._sqlite._renames import match_columns, match_tables
from denial_guard.probes._sqlite._rows import Version, add_all, add_differences, differences
from denial_guard.probes._sqlite._schema import Table
from denial_guard.probes._sqlite._snapshot import Snapshot
from denial_guard.probes._sqlite._sql import fold, same_but_for

#: A schema object's name and definition.
Named = tuple[str, str]


class Comparison:
    """`pages` has just turned to the new image. Without it, every row is compared."""

    def __init__(self, source: str, old: Snapshot, new: Snapshot, pages: PageMap | None) -> None:
        self._source = source
        self._old, self._new, self._pages = old, new, pages
        self._delta = Delta()
        if pages and old.schema is new.schema:
            self._tables = {name: name for name, table in new.schema.tables.items() if table.root in pages.touched}
            new.inherit(old, new.schema.tables.keys() - self._tables)
        else:
            self._tables = match_tables(old, new)
        self._pairs = [
            (Version(old, old.schema.tables[before]), Version(new, new.schema.tables[after]))
            for before, after in self._tables.items()
        ]
        self._columns = {before.table.name: match_columns(before, after) for before, after in self._pairs}
        self._renames = {
            fold(before): fold(after)
            for names in (self._tables, *self._columns.values())
            for before, after in names.items()
            if before != after
        }

    def delta(self) -> Delta:
        if self._old.schema is not self._new.schema:
            self._compare_schemas()
        for old, new in self._pairs:
            condition = self._scope(old.table, new.table)
            growth = 0 if condition is None else self._compare_rows(old, new, condition)
            self._new.counts[new.table.name] = self._old.count(old.table) + growth
        return self._delta

    def _scope(self, old: Table, new: Table) -> str | None:
        if self._pages is None:
            return EVERY_ROW
        dirty = self._pages.follow(old.root, new.root)
        return scope(dirty, old, new, self._old.image, self._new.image) if self._same_layout(old, new) else EVERY_ROW

    def _same_layout(self, old: Table, new: Table) -> bool:
        """Whether the same bytes mean the same rows. Adding a column with a default alters rows, and no page."""
        return old is new or (
            same_but_for(self._renames, old.sql, new.sql)
            and [self._columns[old.name].get(name) for name in old.columns] == list(new.columns)
        )

    def _compare_rows(self, old: Version, new: Version, condition: str) -> int:
        """Report the rows that differ, and return by how many rows the table grew."""
        if new.is_empty():
            add_all(self._delta, self._source, ChangeKind.DELETED, old, new.table.name)
            return -self._old.count(old.table)
        if old.is_empty():
            add_all(self._delta, self._source, ChangeKind.CREATED, new, new.table.name)
            return self._new.count(new.table)
        pairs = differences(old, new, self._columns[old.table.name], condition)
        return add_differences(self._delta, self._source, old, new, pairs)

    def _compare_schemas(self) -> None:
        for name, table in self._old.schema.tables.items():
            if name not in self._tables:
                self._add("table", name, (name, table.sql), None)
                add_all(self._delta, self._source, ChangeKind.DELETED, Version(self._old, table), name)
        for old, new in self._pairs:
            self._compare_definitions(old.table, new.table, self._columns[old.table.name])
        for name, table in self._new.schema.tables.items():
            if name not in self._tables.values():
                if self._pages:
                    self._pages.add(table.root)
                self._add("table", name, None, (name, table.sql))
                add_all(self._delta, self._source, ChangeKind.CREATED, Version(self._new, table), name)
        olds, news = self._old.schema.others, self._new.schema.others
        for key, item in (olds | news).items():
            before, after = ((item.name, side[key].sql) if key in side else None for side in (olds, news))
            if not (before and after and same_but_for(self._renames, before[1], after[1])):
                self._add(item.type, item.table, before, after)

    def _compare_definitions(self, old: Table, new: Table, columns: Mapping[str, str]) -> None:
        if old.name != new.name or not same_but_for(self._renames, old.constraints, new.constraints):
            self._add("table", new.name, (old.name, old.sql), (new.name, new.sql))
        added = dict(new.definitions)
        for name, definition in old.definitions.items():
            now = columns.get(name, name)
            after = (now, added.pop(now)) if now in added else None
            if after is None or now != name or not same_but_for(self._renames, definition, after[1]):
                self._add("column", new.name, (name, definition), after)
        for column in added.items():
            self._add("column", new.name, None, column)

    def _add(self, type: str, collection: str, old: Named | None, new: Named | None) -> None:
        if old and new:
            kind = ChangeKind.UPDATED if old[0] == new[0] else ChangeKind.MOVED
        else:
            kind = ChangeKind.CREATED if new else ChangeKind.DELETED
        before, after = ({"name": side[0], "definition": side[1]} if side else None for side in (old, new))
        key = {"type": type, "name": (after or before or {})["name"]}
        self._delta.add(Change(kind, "schema", self._source, collection, key, before, after))
