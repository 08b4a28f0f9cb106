"""What the journal's triggers cannot have recorded."""

from __future__ import annotations

from collections.abc import Iterator

from denial_guard.probes._postgres._catalog import FIRST_USER_OID, FOREIGN, Catalog, Table
from denial_guard.probes._postgres._connection import Wire
from denial_guard.probes._postgres._schema import matched_tables

#: SQL for whether the event triggers are in place. A journal of version 0.1.0 has two of the four.
FOLLOWS_DDL = """(SELECT count(*) >= 2 AND bool_and(evtenabled = 'A') FROM pg_catalog.pg_event_trigger
    WHERE evtname ^@ 'denial_guard_')"""
_OUTDATED = "SELECT pg_catalog.to_json(pg_catalog.to_regproc('denial_guard.note') IS NULL)"


def is_outdated(wire: Wire) -> bool:
    """Whether the journal is of version 0.1.0, which knows nothing of writes that it does not record."""
    return bool(wire.json(_OUTDATED))


def uncovered(wire: Wire, catalog: Catalog) -> Iterator[tuple[str, str]]:
    """The tables whose writes are not being recorded, and why."""
    faulty = {int(oid) for (oid,) in wire.rows("SELECT * FROM denial_guard.uncovered()")}
    for table in catalog.tables.values():
        if table.is_foreign:
            yield table.name, FOREIGN
        elif any(part.oid in faulty or not part.triggers for part in table.parts):
            yield table.name, "the journal's triggers do not cover it; run `denial-guard journal install`"


def unrecorded(old: Catalog, new: Catalog, whole: set[int], *, follows_ddl: bool) -> Iterator[tuple[str, str]]:
    """The tables whose rows may have changed, between two catalogs, with no trigger firing.

    `whole` has the dropped relations whose rows were all recorded.
    """
    known = {part.oid for table in old.tables.values() for part in table.parts}
    retyped = not old.types <= new.types
    for before, after in matched_tables(old.tables.values(), new.tables.values()):
        if before and after and before.id == after.id:
            if reason := _alteration(before, after, retyped):
                yield after.name, reason
        elif before and (after or not whole.issuperset(leaf.oid for leaf in before.leaves)):
            yield before.name, "it was dropped, and the journal may not hold all its rows"
        elif after and (not follows_ddl or after.parts[0].oid in known):
            yield after.name, "it is new, and may have had rows before the journal covered it"


def _alteration(old: Table, new: Table, retyped: bool) -> str | None:
    if {part.oid for part in old.parts} != {part.oid for part in new.parts}:
        return "its partitions changed, and the journal may not hold the rows that came or went with them"
    if {part.triggers for part in old.parts} != {part.triggers for part in new.parts}:
        return "the journal's triggers on it were changed"
    if _changes_values(old, new, retyped):
        return "a change to its columns may have changed values, which the journal does not record"
    return None


def _changes_values(old: Table, new: Table, retyped: bool) -> bool:
    before, after = ({column.number: column.expression for column in table.columns} for table in (old, new))
    dropped_or_redefined = not before.items() <= after.items()
    backfilled = any(column.backfilled for column in new.columns if column.number not in before)
    rewritten = {part.filenode for part in old.parts} != {part.filenode for part in new.parts}
    converted = rewritten and old.columns != new.columns
    relabelled = retyped and any(column.type >= FIRST_USER_OID for column in new.columns)
    return dropped_or_redefined or backfilled or converted or relabelled
