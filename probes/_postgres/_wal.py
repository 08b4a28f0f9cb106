"""Asking the write-ahead log which blocks were written, through pg_walinspect, so that no table need be scanned.

An answer is given only when it is provably whole: every transaction that became visible began to write after we
began to read the log, and its commit, which follows all its writes, is in the part that we have read.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress

from denial_guard.probes._postgres._connection import QueryFailed, Wire
from denial_guard.probes._postgres._status import Snapshot

#: A relation's file, and the number of a block in it.
Block = tuple[int, int]

#: Aborted transactions are remembered for as long as an older one stays open.
_MAX_PENDING = 10_000

_SCHEMA = """
SELECT extnamespace::regnamespace FROM pg_extension JOIN pg_proc p ON pronamespace = extnamespace
WHERE extname = 'pg_walinspect' AND p.proname = 'pg_get_wal_records_info'
    AND has_function_privilege(p.oid, 'EXECUTE') AND has_schema_privilege(extnamespace, 'USAGE') LIMIT 1
"""
_STATE = f"""
SELECT json_build_array(({_SCHEMA}),
    (SELECT oid::int8 FROM pg_database WHERE datname = current_database()), pg_current_wal_flush_lsn() - '0/0')
"""
_RECORDS = """
SELECT xid::text, max(end_lsn) - '0/0',
    string_agg(DISTINCT block_ref, ' ') FILTER (WHERE resource_manager IN ('Heap', 'Heap2') AND xid <> '0'),
    min(concat(xid, substring(description FROM 'subxacts:([ 0-9]+)')))
        FILTER (WHERE resource_manager = 'Transaction' AND record_type = 'COMMIT')
FROM {schema}.pg_get_wal_records_info('0/0'::pg_lsn + {start}, '0/0'::pg_lsn + {end}) GROUP BY 1
"""
_ANY_COMMITTED = """
SELECT bool_or(coalesce(pg_xact_status(id), 'committed') = 'committed') FROM unnest($1::xid8[]) id
"""
_BLOCK = re.compile(rb"rel \d+/(\d+)/(\d+) fork (\w+) blk (\d+)")


def is_readable(wire: Wire) -> bool:
    return bool(wire.rows(_SCHEMA))


class Wal:
    def __init__(self) -> None:
        self._following = False
        #: Where the next record begins, and the first transaction that is sure to have written nothing before we began.
        self._position = self._first = 0
        #: Of the transactions that the last snapshot may not have seen: what each wrote, and whose commit covers each.
        self._pending: dict[int, set[Block]] = {}
        self._commits: dict[int, int] = {}

    def written(self, wire: Wire, then: Snapshot | None, now: Snapshot, budget: int) -> set[Block] | None:
        """The blocks that may differ between two snapshots. None if that is unknown, or past `budget` bytes of log.

        `now` is that of the open transaction, which must not have called age() yet. `then` is the `now` of the last
        call, or a later snapshot with the same rows, or None if there is no such snapshot.
        """
        schema, database, flushed = wire.json(_STATE)
        if schema is None:
            self._following = False
            return None
        if then and self._following and flushed - self._position <= budget and len(self._pending) < _MAX_PENDING:
            with suppress(QueryFailed), wire.step():  # as when the log has been recycled
                self._read(wire, schema, database, flushed, now)
                whole = then.oldest >= self._first and self._has_commits(wire, now.ended_since(then))
                blocks = set().union(*self._pending.values())
                self._forget(now)
                return blocks if whole else None
        self._begin(wire, now)
        return None

    def _begin(self, wire: Wire, now: Snapshot) -> None:
        self._position = wire.json("SELECT pg_current_wal_insert_lsn() - '0/0'")
        # age() counts from the next id to be given out, and so tells it without using one up.
        self._first = _widened(3 + wire.json("SELECT age('3'::xid)"), now)
        self._following, self._pending, self._commits = True, {}, {}

    def _read(self, wire: Wire, schema: str, database: int, flushed: int, now: Snapshot) -> None:
        if flushed <= self._position:
            return
        for xid, end, references, committed in wire.rows(
            _RECORDS.format(schema=schema, start=self._position, end=flushed)
        ):
            self._position = max(self._position, int(end))
            transaction = _widened(int(xid), now)
            if blocks := _blocks(references or b"", database):
                self._pending.setdefault(transaction, set()).update(blocks)
            self._commits |= {_widened(int(part), now): transaction for part in (committed or b"").split()}

    def _has_commits(self, wire: Wire, ended: Iterable[int]) -> bool:
        """False after an asynchronous commit, which is visible before it is in the log that can be read."""
        missing = ",".join(str(xid) for xid in ended if xid not in self._commits)
        return not missing or wire.rows(_ANY_COMMITTED, f"{{{missing}}}") == [[b"f"]]

    def _forget(self, now: Snapshot) -> None:
        seen = {xid for xid, top in self._commits.items() if top < now.next and top not in now.running}
        self._pending = {xid: blocks for xid, blocks in self._pending.items() if xid >= now.oldest and xid not in seen}
        self._commits = {xid: top for xid, top in self._commits.items() if xid not in seen}


def _blocks(references: bytes, database: int) -> set[Block]:
    found = _BLOCK.findall(references)
    if references.strip() and not found:
        raise QueryFailed("unknown")  # a later version words them otherwise
    return {(int(file), int(block)) for db, file, fork, block in found if int(db) == database and fork == b"main"}


def _widened(xid: int, near: Snapshot) -> int:
    """The log holds the low 32 bits of an id, and a snapshot all 64."""
    return near.next + (xid - near.next + 2**31) % 2**32 - 2**31
