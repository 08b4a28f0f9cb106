"""Recomputes every session's hash chain."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from denial_guard.ledger._chain import Entry, link, session_name
from denial_guard.ledger._store import Store

_RECORDS = """
SELECT r.session, s.length, s.head, r.seq, r.hash, r.kind, r.id, r.at, r.summary, r.body
FROM ledger.records r LEFT JOIN ledger.sessions s ON s.session = r.session ORDER BY r.session, r.seq
"""
_EMPTIED = """
SELECT session FROM ledger.sessions s WHERE NOT EXISTS (SELECT 1 FROM ledger.records r WHERE r.session = s.session)
"""


class Problem(NamedTuple):
    session: str | None
    #: The number of the first record that cannot be trusted.
    record: int | None
    reason: str


@dataclass
class Verification:
    sessions: int = 0
    records: int = 0
    #: The first in each session.
    problems: list[Problem] = field(default_factory=list)


def count_records(store: Store) -> int:
    return int(store.rows("SELECT count(*) FROM ledger.records")[0][0])


def verify(store: Store, heads: Iterable[str] = (), advance: Callable[[int], None] = lambda _: None) -> Verification:
    """Check each chain, and that each of `heads` is in an intact part of one. `advance` hears of each record."""
    result, missing = Verification(), set(heads)

    def records() -> Iterator[tuple[Any, ...]]:
        for row in store.stream(_RECORDS):
            result.records += 1
            advance(1)
            yield row

    for key, rows in groupby(records(), itemgetter(0)):
        result.sessions += 1
        if fault := _first_fault(rows, missing):
            result.problems.append(Problem(session_name(key), *fault))
    for (key,) in store.stream(_EMPTIED):
        result.sessions += 1
        result.problems.append(Problem(session_name(key), 1, "all of its records are missing"))
    result.problems += [Problem(None, None, f"no intact record has the hash {head}") for head in sorted(missing)]
    return result


def _first_fault(rows: Iterable[tuple[Any, ...]], missing: set[str]) -> tuple[int, str] | None:
    number, previous, tip = 0, "", (0, "")
    for number, (key, length, head, seq, stored, *fields) in enumerate(rows, 1):
        if seq != number:
            return number, "the record is missing"
        if link(previous, Entry(key, *fields).digest()) != stored:
            return number, "the record does not match its hash"
        missing.discard(stored)
        previous, tip = stored, (length, head)
    if tip == (number, previous):
        return None
    if isinstance(tip[0], int) and tip[0] > number:
        return number + 1, "the last records are missing"
    return number, "the session's head does not match its last record"
