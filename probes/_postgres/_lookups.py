"""Counts and rows asked of the server itself, for want of a copy. Each question gets very little time."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import suppress

from denial_guard.model._errors import GuardError
from denial_guard.model._probe import Record
from denial_guard.probes._postgres._catalog import Table
from denial_guard.probes._postgres._connection import QueryFailed, Wire, identifier
from denial_guard.probes._postgres._digests import batches
from denial_guard.probes._postgres._rows import BOOLEAN, Decoder

#: Tables with more rows are not counted, and tables with more blocks of 8 kB are not searched.
MAX_COUNTED = 10_000
MAX_SEARCHED = 1_280
_COUNTING_SECONDS = 0.02
_HURRY = "SET LOCAL statement_timeout = 100; SET LOCAL lock_timeout = 5"


def count_rows(wire: Wire, tables: Iterable[Table]) -> dict[str, int]:
    """The counts of the small tables, as many as there is time for."""
    counts: dict[str, int] = {}
    deadline = time.monotonic() + _COUNTING_SECONDS
    queue = list(batches([table for table in tables if _pages(table) <= MAX_SEARCHED / 4], 16))
    while queue:
        batch = queue.pop(0)
        query = ", ".join(f"(SELECT count(*) FROM (SELECT FROM {_source(t)} LIMIT {MAX_COUNTED + 1}) s)" for t in batch)
        found = None
        with suppress(QueryFailed), wire.step():
            found = wire.rows(f"{_HURRY}; SELECT {query}")[0]
        if found is not None:
            counts |= {table.name: int(n) for table, n in zip(batch, found, strict=True) if int(n) <= MAX_COUNTED}
        elif len(batch) > 1:
            queue += batches(batch, 1)
        if time.monotonic() > deadline:
            break
    return counts


def find_rows(wire: Wire, decoder: Decoder, table: Table, matching: str | None, limit: int) -> list[Record]:
    query = f"SELECT {table.line} FROM {_source(table)} t"
    wire.rows(_HURRY)
    if matching is None:
        rows = wire.rows(f"{query} LIMIT {limit:d}")
    elif _pages(table) > MAX_SEARCHED:
        raise GuardError(f"{table.name} is too big to search")
    elif "\0" in matching or not table.columns:
        return []
    else:
        texts = ", ".join(
            f"lower({identifier(name)}::text)" if type_ == BOOLEAN else f"lower(concat({identifier(name)}))"
            for name, type_ in zip(table.layout.columns, table.layout.types, strict=True)
        )
        # Some locales fold only ASCII letters, so the usual spellings of the others are tried as well.
        spellings = (matching, matching.lower(), matching.upper(), matching.title())
        wanted = "ARRAY[lower($1), lower($2), lower($3), lower($4)]"
        rows = wire.rows(f"{query} WHERE ARRAY[{texts}] && {wanted} LIMIT {limit:d}", *spellings)
    return [decoder.record(table.layout, text[1:-1]) for (text,) in rows]


def _source(table: Table) -> str:
    root = table.parts[0]
    return root.sql if root.kind == "p" else f"ONLY {root.sql}"


def _pages(table: Table) -> int:
    """As of the catalog's last reading. The time-outs cover a table that has grown since."""
    return sum(leaf.pages for leaf in table.leaves)
