"""Who has written to which table, and who is writing now. No row is read for either."""

from __future__ import annotations

import hashlib
from typing import NamedTuple

from denial_guard.model._call import Call
from denial_guard.model._change import ChangeKind
from denial_guard.probes._postgres._connection import Wire
from denial_guard.probes._postgres._entries import entries_since
from denial_guard.probes._postgres._install import SIGNATURE

_KINDS = {"INSERT": ChangeKind.CREATED, "UPDATE": ChangeKind.UPDATED}

# A transaction has written if it holds a lock on an id of its own. A relation that is not in pg_class yet is new.
_OPEN = f"""
SELECT pg_catalog.json_agg(pg_catalog.json_build_array(signatures, relations)) FROM (
    SELECT
        pg_catalog.array_agg(objid::int8) FILTER (WHERE locktype = 'advisory' AND classid = {SIGNATURE}) AS signatures,
        pg_catalog.array_agg(coalesce(c.oid, 0)::int8) FILTER (WHERE locktype = 'relation'
            AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'ShareUpdateExclusiveLock', 'SIReadLock')) AS relations
    FROM pg_catalog.pg_locks LEFT JOIN pg_catalog.pg_class c ON c.oid = relation
    WHERE granted AND (database IS NULL
        OR database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()))
    GROUP BY virtualtransaction HAVING pg_catalog.bool_or(locktype = 'transactionid')
) transactions
"""
#: Stands for a relation that an open transaction has created.
NEW_RELATION = 0


class Write(NamedTuple):
    """A committed statement, which may have changed any number of rows, or none."""

    relation: int
    kind: ChangeKind
    #: The process that tagged it: "" for an agent role, None if nobody did.
    worker: str | None


class Uncommitted(NamedTuple):
    signatures: frozenset[int] = frozenset()
    #: The relations that transactions with no tag are writing to.
    untagged: frozenset[int] = frozenset()

    def has_work_of(self, call: Call) -> bool:
        return int(hashlib.sha256(call.id.encode()).hexdigest()[:7], 16) in self.signatures


def writes_since(wire: Wire, snapshot: str) -> list[Write]:
    """A write to a table counts for its descendants too."""
    with wire.step():
        found = wire.json(f"""
            SET LOCAL enable_seqscan = off;
            WITH RECURSIVE writes (relation, verb, worker) AS (
                SELECT layout::oid, after, split_part(calls, ':', 1) FROM {entries_since(snapshot, "worker = 'writes'")}
                UNION SELECT inhrelid, verb, worker FROM writes JOIN pg_inherits ON inhparent = relation)
            SELECT json_agg(json_build_array(relation::int8, verb, worker)) FROM writes
        """)
    return [Write(relation, _KINDS.get(verb, ChangeKind.DELETED), worker) for relation, verb, worker in found or ()]


def read_uncommitted(wire: Wire) -> Uncommitted:
    transactions = wire.json(_OPEN) or ()
    return Uncommitted(
        frozenset(signature for signatures, _ in transactions for signature in signatures or ()),
        frozenset(oid for signatures, relations in transactions if not signatures for oid in relations or ()),
    )
