"""Comparing two versions of a table, as a merge of two sorted streams, so that memory stays flat."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice, repeat
from operator import itemgetter
from typing import Any

from denial_guard.model._change import Bucket, Change, ChangeKind, Columns, Delta
from denial_guard.probes._sqlite._schema import Table
from denial_guard.probes._sqlite._snapshot import Row, Snapshot, key_of

Pair = tuple[Row | None, Row | None]

_CREATED, _DELETED, _UPDATED = ChangeKind.CREATED, ChangeKind.DELETED, ChangeKind.UPDATED
_BATCH = 200


@dataclass(frozen=True, slots=True)
class Version:
    """A table in one snapshot."""

    snapshot: Snapshot
    table: Table

    def is_empty(self) -> bool:
        return self.snapshot.rows(f"SELECT 1 FROM {self.table.source} LIMIT 1").fetchone() is None

    def select(self, condition: str = "1", order: Sequence[str] = ()) -> Iterator[Row]:
        query = f"SELECT {', '.join(self.table.columns.values())} FROM {self.table.source} WHERE {condition}"
        return self.snapshot.rows(f"{query} ORDER BY {', '.join(order)}" if order else query)


class Reporter:
    """Puts the differing rows of one table in a delta, making a `Change` only of those that it lists."""

    def __init__(self, delta: Delta, source: str, name: str, old: Table, new: Table) -> None:
        self._delta = delta
        self._old, self._new = old, new
        self.buckets = {kind: Bucket(source, name, "row", kind) for kind in (_CREATED, _DELETED, _UPDATED)}

    def add(self, kind: ChangeKind, pairs: Sequence[Pair]) -> None:
        delta, bucket, listed = self._delta, self.buckets[kind], 0
        table = self._old if kind is _DELETED else self._new
        while listed < len(pairs) and delta._would_list(bucket):
            old_row, new_row = pairs[listed]
            before, after = _values(self._old, old_row), _values(self._new, new_row)
            key = key_of(table, after or before or {})
            delta.add(Change(kind, "row", bucket.source, bucket.collection, key, before, after))
            listed += 1
        if listed < len(pairs):
            columns = Columns(tuple(self._old.columns), tuple(self._new.columns), table.key)
            delta._add_unlisted(bucket, columns, pairs[listed:])


def _values(table: Table, row: Row | None) -> dict[str, Any] | None:
    return None if row is None else dict(zip(table.columns, row, strict=True))


def add_all(delta: Delta, source: str, kind: ChangeKind, version: Version, name: str) -> None:
    """Report every row of a table as created or deleted, reading no more of them than are kept."""
    reporter = Reporter(delta, source, name, version.table, version.table)
    rows, left = version.select(), version.snapshot.count(version.table)
    pairs: Iterator[Pair] = zip(rows, repeat(None)) if kind is _DELETED else zip(repeat(None), rows)
    while delta._has_room(reporter.buckets[kind]) and (batch := _batch(pairs)):
        reporter.add(kind, batch)
        left -= len(batch)
    delta._count(reporter.buckets[kind], left)


def add_differences(delta: Delta, source: str, old: Version, new: Version, pairs: Iterator[Pair]) -> int:
    """Report pairs of rows, and return by how many rows the table grew."""
    reporter = Reporter(delta, source, new.table.name, old.table, new.table)
    while batch := _batch(pairs):
        for kind, run in groupby(
            batch, lambda pair: _CREATED if pair[0] is None else _UPDATED if pair[1] else _DELETED
        ):
            reporter.add(kind, list(run))
    return delta._tally.get(reporter.buckets[_CREATED], 0) - delta._tally.get(reporter.buckets[_DELETED], 0)


def _batch(pairs: Iterator[Pair]) -> list[Pair]:
    return list(islice(pairs, _BATCH))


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
    if before is not None:
        yield from zip(chain([before], olds), repeat(None))
    if after is not None:
        yield from zip(repeat(None), chain([after], news))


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
