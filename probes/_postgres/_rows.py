"""Rows as text, and the changes between two sets of them.

A line is a row as PostgreSQL prints it, less the parentheses: `7,"Hello, world",,t`. Lines are compared as they
are, and turned into values only for the changes that are kept.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from operator import itemgetter
from typing import Any

from psycopg import pq
from psycopg.adapt import AdaptersMap, Transformer

from denial_guard.model._change import Bucket, Change, ChangeKind, Columns, Delta
from denial_guard.model._errors import reraise_signal
from denial_guard.model._probe import Record

BOOLEAN = 16

_FIELD = re.compile(rb',("[^"]*(?:""[^"]*)*"|[^,]*)')

#: Gives the line before and the line after for one row the same value.
Pairing = Callable[[bytes], Hashable]


def fields(line: bytes) -> list[bytes]:
    """The fields of a line, still quoted. NULL is empty."""
    return _FIELD.findall(b"," + line) if b'"' in line else line.split(b",")


def unquoted(field: bytes) -> bytes:
    return field[1:-1].replace(b'""', b'"').replace(b"\\\\", b"\\") if field[:1] == b'"' else field


@dataclass(frozen=True, slots=True)
class Layout:
    """How to read the lines of one table."""

    collection: str
    columns: tuple[str, ...]
    #: The OID of each column's type; for a domain, of its base type, as the server tells the driver.
    types: tuple[int, ...]
    key: tuple[str, ...]

    def pairing(self, columns: Sequence[str]) -> Pairing:
        """Pairs lines by these columns, or by all if there are none."""
        positions = [self.columns.index(column) for column in columns]
        if not positions:
            return bytes
        if positions == [0]:
            return lambda line: fields(line)[0] if line[:1] == b'"' else line.partition(b",")[0]
        pick = itemgetter(*positions)
        return lambda line: pick(fields(line))


class Decoder:
    """Turns lines into the values that the driver would return."""

    def __init__(self, adapters: AdaptersMap) -> None:
        self._transformer = Transformer(adapters)

    def record(self, layout: Layout, line: bytes) -> Record:
        values = {
            column: self.value(type_, field)
            for column, type_, field in zip(layout.columns, layout.types, fields(line), strict=False)
        }
        return Record({column: values[column] for column in layout.key} or None, values)

    def value(self, type_: int, field: bytes) -> Any:
        if not field:
            return None
        text = unquoted(field)
        try:
            return self._transformer.get_loader(type_, pq.Format.TEXT).load(text)
        except Exception as error:  # such as the date 'infinity', which the driver cannot return
            reraise_signal(error)
            return text.decode(errors="replace")


class RowWriter:
    """Adds the row changes of one table to a delta, building only those that it will list."""

    def __init__(self, delta: Delta, source: str, decoder: Decoder, old: Layout, new: Layout) -> None:
        self._delta, self._source, self._decoder, self._old, self._new = delta, source, decoder, old, new
        self._buckets = {kind: Bucket(source, new.collection, "row", kind) for kind in ChangeKind}
        self._columns = Columns(old.columns, new.columns, new.key)

    def write(self, before: bytes | None, after: bytes | None) -> None:
        kind = ChangeKind.CREATED if before is None else ChangeKind.DELETED if after is None else ChangeKind.UPDATED
        if not self._delta._would_list(self._buckets[kind]):
            self._delta._add_unlisted(self._buckets[kind], self._columns, ((before, after),))
            return
        old = None if before is None else self._decoder.record(self._old, before)
        new = None if after is None else self._decoder.record(self._new, after)
        key = new.key if new else old.key if old else None
        sides = (old.values if old else None, new.values if new else None)
        self._delta.add(Change(kind, "row", self._source, self._new.collection, key, *sides, (before, after)))

    def write_many(self, kind: ChangeKind, pairs: Sequence[tuple[bytes | None, bytes | None]]) -> None:
        """Write up to a few thousand changes of one kind."""
        for index, pair in enumerate(pairs):
            if not self._delta._would_list(self._buckets[kind]):
                self._delta._add_unlisted(self._buckets[kind], self._columns, pairs[index:])
                return
            self.write(*pair)

    def has_room(self, kind: ChangeKind) -> bool:
        return self._delta._has_room(self._buckets[kind])

    def count(self, kind: ChangeKind, number: int) -> None:
        self._delta._count(self._buckets[kind], number)


def paired(
    old: Iterable[tuple[Hashable, bytes]], new: Iterable[tuple[Hashable, bytes]]
) -> Iterator[tuple[bytes | None, bytes | None]]:
    """Join lines that have the same pairing value, as (before, after); a line with no partner comes with None.

    The sides are read in step, and nothing is held back once one has run out. So a mass update, which keeps the
    rows' order, and a mass delete both need little memory.
    """
    befores: dict[Hashable, list[bytes]] = {}
    afters: dict[Hashable, list[bytes]] = {}
    for left, right in zip_longest(old, new):
        if left is not None:
            partner = _take(afters, left[0])
            if partner is not None or right is None:
                yield left[1], partner
            else:
                befores.setdefault(left[0], []).append(left[1])
        if right is not None:
            partner = _take(befores, right[0])
            if partner is not None or left is None:
                yield partner, right[1]
            else:
                afters.setdefault(right[0], []).append(right[1])
    yield from ((line, None) for lines in befores.values() for line in lines)
    yield from ((None, line) for lines in afters.values() for line in lines)


def _take(waiting: dict[Hashable, list[bytes]], key: Hashable) -> bytes | None:
    lines = waiting.get(key)
    if lines is None:
        return None
    if len(lines) == 1:
        del waiting[key]
    return lines.pop()
