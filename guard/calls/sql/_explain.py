"""Remarks on how a call's SQL led to its changes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from denial_guard.calls.sql._intent import sql_of
from denial_guard.calls.sql._statement import Statement
from denial_guard.model._call import Call
from denial_guard.model._change import Bucket, ChangeKind


def explain(call: Call) -> list[str]:
    """Lower-case phrases with table names and counts only, such as "the DELETE on authors also removed 30 comments"."""
    writes = sql_of(call).writes
    remarks = [remark for statement in writes for remark in _about(statement)]
    return list(dict.fromkeys([*remarks, *_side_effects(call, [write for write in writes if not write.undone])]))


def _about(statement: Statement) -> Iterator[str]:
    if statement.undone:
        yield f"the {statement} was rolled back"
    elif statement.verb in ("update", "delete") and not statement.filtered:
        yield f"the {statement} had no WHERE"


def _side_effects(call: Call, writes: list[Statement]) -> Iterator[str]:
    """Rows of tables that the SQL does not name, which a cascade or a trigger must have reached."""
    if len(writes) != 1 or any(statement.verb == "unknown" for statement in sql_of(call).statements):
        return
    tally: Counter[Bucket] = Counter()
    for sighting in call._sightings:
        if sighting.tagged or not (sighting.contested or sighting.shared or sighting.overlapping):
            tally.update({bucket: count for bucket, count in sighting.delta._tally.items() if bucket.subject == "row"})
    named = {table.lower() for table in writes[0].tables}
    sources = {bucket.source for bucket in tally if bucket.collection.lower() in named}
    for bucket, count in tally.items():
        if bucket.source in sources and bucket.collection.lower() not in named:
            verb = {ChangeKind.DELETED: "removed", ChangeKind.CREATED: "added"}.get(bucket.kind, "changed")
            yield f"the {writes[0]} also {verb} {_rows(count, bucket.collection)}"


def _rows(count: int, table: str) -> str:
    if count > 1 and table.endswith("s"):
        return f"{count:,} {table}"
    return f"{count:,} {'row' if count == 1 else 'rows'} of {table}"
