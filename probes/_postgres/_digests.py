"""Finding and reading the ranges of blocks that changed, with nothing but SELECT.

A range's digest covers the position of each row in it and the transaction that wrote the row. Any write changes
one or the other, so the server need not look at the rows' contents.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from operator import xor
from typing import TypeVar

from denial_guard.model._errors import GuardError
from denial_guard.probes._postgres._catalog import Part, Table
from denial_guard.probes._postgres._connection import QueryFailed, Wire, literal
from denial_guard.probes._postgres._mirror import Chunk, Chunks, Mirror

T = TypeVar("T")
#: The numbers of some ranges, by the relation's file.
Ranges = Mapping[int, set[int]]

BLOCKS = 8
_RANGES_PER_QUERY = 128
_RELATIONS_PER_QUERY = 50
#: Up to this many ranges, a table is first checked as a whole, together with others.
_SMALL = 4

_IN_RANGE = f"ctid >= format('(%s,0)', r.n * {BLOCKS})::tid AND ctid < format('(%s,0)', (r.n + 1) * {BLOCKS})::tid"
# xmin has no quick cast to a number. Its distance from a fixed transaction serves, at a third of the cost of text.
_WRITER = "(SELECT age('3'::xid)::int8) - age(xmin)"


class Moved(GuardError):
    """A relation was renamed, truncated or rewritten after our snapshot, and would read wrongly in it."""

    def __init__(self) -> None:
        super().__init__("it was altered while it was being read")


class TooBig(GuardError):
    """Reading on would take the copy past its limit."""


def read_chunks(wire: Wire, table: Table, known: Chunks, room: int, only: Ranges | None) -> Chunks:
    """The table's chunks, or `only` some, of which those in `known` are not read again. `room` bounds their bytes."""
    chunks: dict[tuple[int, int], Chunk] = {}
    for leaf in table.leaves:
        if only is not None and leaf.filenode not in only:
            continue
        with wire.step():
            wire.rows("SET LOCAL enable_seqscan = off")
            for number, chunk in _read_leaf(wire, table, leaf, known, only[leaf.filenode] if only else None):
                chunks[leaf.filenode, number] = chunk
                room -= len(chunk.text)
                if room < 0:
                    raise TooBig
    return chunks


def ranges_of(blocks: Iterable[tuple[int, int]]) -> Ranges:
    ranges = defaultdict(set)
    for filenode, block in blocks:
        ranges[filenode].add(block // BLOCKS)
    return ranges


def unchanged(wire: Wire, mirrors: Iterable[Mirror]) -> set[tuple[int, int]]:
    """The small tables that are as they were. This saves a few queries for each; the rest go to `read_chunks`."""
    small = [m for m in mirrors if len(m.chunks) <= _SMALL and len(m.table.leaves) == 1]
    same = set()
    for batch in batches(small, _RELATIONS_PER_QUERY):
        query = " UNION ALL ".join(
            f"SELECT {index}, {_filenode(leaf)}, coalesce({_digest(wire, mirror.table)}, 0) FROM ONLY {leaf.sql} t"
            for index, mirror in enumerate(batch)
            for leaf in mirror.table.leaves
        )
        with suppress(QueryFailed), wire.step():
            for index, filenode, digest in wire.rows(query):
                mirror = batch[int(index)]
                if int(filenode) == mirror.table.leaves[0].filenode and int(digest) == _whole(mirror.chunks):
                    same.add(mirror.table.id)
    return same


def size_on_disk(wire: Wire, tables: Iterable[Table]) -> int:
    """The bytes that the tables take, without indexes. One that is locked counts as nothing."""
    total = 0
    for batch in batches([leaf.oid for table in tables for leaf in table.leaves], _RELATIONS_PER_QUERY):
        with suppress(QueryFailed), wire.step():
            total += wire.json(f"SELECT sum(pg_table_size(id)) FROM unnest('{_array(batch)}'::oid[]) id") or 0
    return total


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _read_leaf(
    wire: Wire, table: Table, leaf: Part, known: Chunks, only: Iterable[int] | None
) -> Iterator[tuple[int, Chunk]]:
    wanted = []
    for number, digest in _digests(wire, table, leaf, only, scan=bool(known)).items():
        chunk = known.get((leaf.filenode, number))
        if chunk is not None and chunk.digest == digest:
            yield number, chunk
        else:
            wanted.append(number)
    query = f"""
        SELECT r.n, s.* FROM unnest($1::int8[]) r (n), LATERAL (
            SELECT {_digest(wire, table)}, string_agg({table.line}, E'\\\\') FROM ONLY {leaf.sql} t WHERE {_IN_RANGE}) s
    """
    for batch in batches(wanted, _RANGES_PER_QUERY):
        for number_text, digest_text, text in wire.rows(query, _array(batch)):
            if text is not None:
                yield int(number_text), Chunk(int(digest_text), text[1:-1])


def _digests(wire: Wire, table: Table, leaf: Part, only: Iterable[int] | None, *, scan: bool) -> dict[int, int]:
    """The digest of each range that has rows. Without `scan`, for want of any to compare with, all ranges and zeros."""
    digest = f"{_digest(wire, table)} FROM ONLY {leaf.sql} t WHERE {_IN_RANGE}" if scan else "0"
    numbers = f"generate_series(0, pg_relation_size({leaf.oid}) / current_setting('block_size')::int / {BLOCKS})"
    if only is not None:
        numbers = f"unnest('{_array(sorted(only))}'::int8[])"
    # Naming the relation locks it, until the step ends, before its file is looked up.
    filenode, found = wire.rows(f"""
        SELECT {_filenode(leaf)}, json_object_agg(r.n, s.digest) FILTER (WHERE s.digest IS NOT NULL),
            (SELECT {table.line} FROM ONLY {leaf.sql} t LIMIT 0)
        FROM {numbers} r (n), LATERAL (SELECT {digest}) s (digest)
    """)[0][:2]
    if int(filenode or 0) != leaf.filenode:
        raise Moved
    return {int(number): value for number, value in json.loads(found or b"{}").items()}


def _digest(wire: Wire, table: Table) -> str:
    writer = _WRITER
    if wire.in_transaction:  # after a TRUNCATE, one transaction can write different rows to the same positions
        writer = f"CASE WHEN age(xmin) <= 0 THEN hashtextextended({table.line}, 0) ELSE {_WRITER} END"
    return f"bit_xor(hashtidextended(ctid, {writer}))"


def _array(numbers: Iterable[int]) -> str:
    return f"{{{','.join(map(str, numbers))}}}"


def _filenode(leaf: Part) -> str:
    """The file that the name leads to now, whatever our snapshot says."""
    return f"pg_relation_filenode({literal(leaf.sql)}::regclass)"


def _whole(chunks: Chunks) -> int:
    return reduce(xor, (chunk.digest for chunk in chunks.values()), 0)
