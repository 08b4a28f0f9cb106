"""Which table or column is which across a change of schema. SQLite gives them no identity, so their data decides."""

from __future__ import annotations

from denial_guard.probes._sqlite._rows import Version
from denial_guard.probes._sqlite._schema import Table
from denial_guard.probes._sqlite._snapshot import Row, Snapshot
from denial_guard.probes._sqlite._sql import fold, split_table, words

_SAMPLE = 200


def match_tables(old: Snapshot, new: Snapshot) -> dict[str, str]:
    """The new name of each table that is still there."""
    before, after = old.schema.tables, new.schema.tables
    by_name = {fold(name): name for name in after}
    matches = {name: by_name[fold(name)] for name in before if fold(name) in by_name}
    taken = set(matches.values())
    for fresh in [table for name, table in after.items() if name not in taken]:
        for table in sorted(before.values(), key=lambda table: table.root != fresh.root):
            if table.name in matches and not _gave_way(table, fresh, after[matches[table.name]]):
                continue
            if _is_same_table(Version(old, table), Version(new, fresh)):
                matches[table.name] = fresh.name
                break
    return matches


def match_columns(old: Version, new: Version) -> dict[str, str]:
    """The new name of each column that is still there."""
    by_name = {fold(name): name for name in new.table.columns}
    matches = {name: by_name[fold(name)] for name in old.table.columns if fold(name) in by_name}
    fresh = [name for name in new.table.columns if name not in matches.values()]
    for gone in [name for name in old.table.columns if name not in matches]:
        if found := next((name for name in fresh if _is_same_column(old, gone, new, name)), None):
            matches[gone] = found
            fresh.remove(found)
    return matches


def _gave_way(table: Table, fresh: Table, namesake: Table) -> bool:
    """Whether a table was renamed, and another made under its old name."""
    return (
        fresh.root == table.root != namesake.root
        and fold(namesake.name) == fold(table.name)
        and split_table(fresh.sql) == split_table(table.sql)
    )


def _is_same_table(old: Version, new: Version) -> bool:
    if '"' + new.table.name.replace('"', '""') + '"' not in new.table.sql:  # as ALTER TABLE always writes it
        return False
    shared = [name for name in old.table.columns if name in new.table.columns]
    in_place = old.table.root == new.table.root  # but a new table also takes the page of one just dropped
    alike = old.table.definitions == new.table.definitions
    if not shared or not (alike or (in_place and 2 * len(shared) >= len(old.table.columns))):
        return False
    before = _sample(old, shared)
    return _mostly_within(before, _sample(new, shared)) if before else in_place


def _is_same_column(old: Version, before: str, new: Version, after: str) -> bool:
    if values := _sample(old, [before], skip_nulls=True):
        return _mostly_within(values, _sample(new, [after], skip_nulls=True))
    return (
        list(old.table.columns).index(before) == list(new.table.columns).index(after)
        and words(old.table.definitions.get(before, ""))[1:] == words(new.table.definitions.get(after, ""))[1:]
    )


def _mostly_within(before: set[Row], after: set[Row]) -> bool:
    return bool(after) and 2 * len(before & after) >= min(len(before), len(after))


def _sample(version: Version, columns: list[str], *, skip_nulls: bool = False) -> set[Row]:
    selected = ", ".join(version.table.columns[column] for column in columns)
    condition = f"{selected} NOT NULL" if skip_nulls else "1"
    query = f"SELECT {selected} FROM {version.table.source} WHERE {condition} LIMIT {_SAMPLE}"
    return set(version.snapshot.rows(query))
