"""Comparing two versions of a table, as a merge of two sorted streams, so that memory stays flat."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from denial_guard.model._change import Bucket, Change, ChangeKind, Delta
from denial_guard.probes._sqlite._schema import Table
from denial_guard.probes._sqlite._snapshot import Row, Snapshot, key_of

Pair = tuple[Row | None, Row | None]


@dataclass(frozen=True, slots=True)
class Version:
    """A table in one snapshot."""

    snapshot: Snapshot
    table: Table

    def values(self, row: Row) -> dict[str, Any]:
        return dict(zip(self.table.columns, row, strict=True))

    def is_empty(self) -> bool:
        return self.snapshot.rows(f"SELECT 1 FROM {self.table.source} LIMIT 1").fetchone() is None

    def select(self, condition: str = "1", order: Sequence[str] = ()) -> Iterator[Row]:
        query = f"SELECT {', '.join(self.table.columns.values())} FROM {self.table.source} WHERE {condition}"
        return self.snapshot.rows(f"{query} ORDER BY {', '.join(order)}" if order else query)


def add_all(delta: Delta, source: str, kind: ChangeKind, version: Version, name: str) -> None:
    """Report every row of a table as created or deleted, reading no more of them than are kept."""
    bucket, left = Bucket(source, name, "row", kind), version.snapshot.count(version.table)
    for row in version.select():
        if not delta._has_room(bucket):
            break
        values = version.values(row)
        sides = (values, None) if kind is ChangeKind.DELETED else (None, values)
        delta.add(Change(kind, "row", source, name, key_of(version.table, values), *sides))
        left -= 1
    delta._count(bucket, left)


def add_differences(delta: Delta, source: str, old: Version, new: Version, pairs: Iterator[Pair]) -> int:
    """Report pairs of rows, and return by how many rows the table grew."""
    kinds = (ChangeKind.CREATED, ChangeKind.DELETED, ChangeKind.UPDATED)
    buckets = [Bucket(source, new.table.name, "row", kind) for kind in kinds]
    unlisted = [0, 0, 0]
    for old_row, new_row in pairs:
        which = 0 if old_row is None else 1 if new_row is None else 2
        if unlisted[which] or not delta._has_room(buckets[which]):
            unlisted[which] += 1
            continue
        before, after = old_row and old.values(old_row), new_row and new.values(new_row)
        key = key_of(new.table, after) if after else key_of(old.table, before or {})
        delta.add(Change(kinds[which], "row", source, new.table.name, key, before or None, after or None))
    for bucket, number in zip(buckets, unlisted, strict=True):
        delta._count(bucket, number)
    return delta._tally.get(buckets[0], 0) - delta._tally.get(buckets[1], 0)


def differences(old: Version, new: Version, columns: Mapping[str, str], scope: str) -> Iterator[Pair]:
    """The rows that differ, among those that meet `scope`. `columns` gives the new name of each column that stays."""
    same = _sameness(old.table, new.table, columns)
    key = _shared_key(old.table, new.table, columns)
    if not columns:
        yield from ((row, None) for row in old.select())
        yield from ((None, row) for row in new.select())
    elif not key:
        yield from _merge(old, new, columns, (scope, scope), same, by_key=False)
    elif not (old.table.nullable_key or new.table.nullable_key):
        yield from _merge(old, new, key, (scope, scope), same, by_key=True)
    else:  # a key that holds NULL identifies nothing
        nulls = [_any_null(old.table, list(key)), _any_null(new.table, list(key.values()))]
        yield from _merge(old, new, key, [f"({scope}) AND NOT ({null})" for null in nulls], same, by_key=True)
        yield from _merge(old, new, columns, [f"({scope}) AND ({null})" for null in nulls], same, by_key=False)


def _shared_key(old: Table, new: Table, columns: Mapping[str, str]) -> dict[str, str]:
    """The columns that pair rows: the old primary key or else the new, if both versions have its columns."""
    if old.key and all(column in columns for column in old.key):
        return {column: columns[column] for column in old.key}
    key = {before: after for before, after in columns.items() if after in new.key}
    return key if len(key) == len(new.key) else {}


def _any_null(table: Table, columns: list[str]) -> str:
    return " OR ".join(f"{table.columns[column]} IS NULL" for column in columns)


def _merge(
    old: Version,
    new: Version,
    identity: Mapping[str, str],
    conditions: Sequence[str],
    same: Callable[[Row, Row], bool],
    *,
    by_key: bool,
) -> Iterator[Pair]:
    plain = by_key and old.table.key_is_rowid and new.table.key_is_rowid and {*identity.values()} == {*new.table.key}
    olds, old_rank = _sorted(old, list(identity), conditions[0], plain=plain, typed=not by_key)
    news, new_rank = _sorted(new, list(identity.values()), conditions[1], plain=plain, typed=not by_key)
    before, after = next(olds, None), next(news, None)
    while before is not None and after is not None:
        if same(before, after):
            before, after = next(olds, None), next(news, None)
        elif (left := old_rank(before)) < (right := new_rank(after)):
            yield before, None
            before = next(olds, None)
        elif right < left:
            yield None, after
            after = next(news, None)
        else:
            yield before, after
            before, after = next(olds, None), next(news, None)
    while before is not None:
        yield before, None
        before = next(olds, None)
    while after is not None:
        yield None, after
        after = next(news, None)


def _sorted(
    version: Version, columns: list[str], condition: str, *, plain: bool, typed: bool
) -> tuple[Iterator[Row], Callable[[Row], Any]]:
    """Rows in the order of some columns, and a function that puts them in the same order in Python."""
    names = list(version.table.columns)
    positions = [names.index(column) for column in columns]
    expressions = [version.table.columns[column] for column in columns]
    if plain:
        return version.select(condition, expressions), itemgetter(positions[0])
    is_utf8 = version.snapshot.rows("PRAGMA encoding").fetchone()[0] == "UTF-8"
    order = [f"{expression} COLLATE {'BINARY' if is_utf8 else 'code_point'}" for expression in expressions]
    if not typed:
        return version.select(condition, order), lambda row: [_rank(row[i]) for i in positions]
    order += [f"typeof({expression}) = 'real'" for expression in expressions]
    return (
        version.select(condition, order),
        lambda row: ([_rank(row[i]) for i in positions], [type(row[i]) is float for i in positions]),
    )


def _rank(value: Any) -> tuple[int, Any]:
    """SQLite's order: NULL, numbers, text by its bytes, blobs."""
    if isinstance(value, str):
        return 2, value.encode(errors="surrogateescape")
    return (0, 0) if value is None else (3, value) if isinstance(value, bytes) else (1, value)


def _sameness(old: Table, new: Table, columns: Mapping[str, str]) -> Callable[[Row, Row], bool]:
    """A test of whether two rows hold the same values, in which a missing column counts as NULL."""
    if [columns.get(name) for name in old.columns] == list(new.columns):
        return _identical
    old_at, new_at = ({name: i for i, name in enumerate(table.columns)} for table in (old, new))
    kept = [(old_at[before], new_at[after]) for before, after in columns.items()]
    dropped = [i for name, i in old_at.items() if name not in columns]
    added = [i for name, i in new_at.items() if name not in columns.values()]
    return lambda before, after: (
        all(before[i] is None for i in dropped)
        and all(after[i] is None for i in added)
        and all(before[i] == after[j] and type(before[i]) is type(after[j]) for i, j in kept)
    )


def _identical(before: Row, after: Row) -> bool:
    return before == after and [*map(type, before)] == [*map(type, after)]  # 1 is not 1.0
