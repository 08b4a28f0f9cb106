"""A planned restore as a script, with the same checks in it."""

from __future__ import annotations

from collections.abc import Iterator

from denial_guard.undo.rows import _checks
from denial_guard.undo.rows._restore import DatabaseRestore
from denial_guard.undo.rows._stage import INTERLEAVED, Stage

_HEADER = """\
-- Undoes an agent's changes, in one transaction. It commits nothing if a row or a table has changed since.
-- Run it with `psql -X -v ON_ERROR_STOP=1 -f FILE URL`, or `sqlite3 -bail DATABASE < FILE`.
-- The rows are first put in temporary tables: "was" is a row before the session, and "now" as the session left it.
"""


def script(restore: DatabaseRestore, *, skip_conflicts: bool) -> Iterator[str]:
    db, stages = restore.db, restore.stages
    yield _HEADER
    outline, as_planned = restore.outline
    altered = db.assertion(f"SELECT 1 WHERE ({outline}) <> {db.text(as_planned)}", "The schema has changed since")
    yield from _statements(db.begin_script, altered, *restore.schema.ahead)
    for stage in stages.values():
        yield "\n"
        yield from _statements(stage.creation())
        yield from _staged(stage, restore.pending)
    yield "\n-- Look for conflicts.\n"
    yield from _statements(*(sql for stage in stages.values() for sql in db.analysis(stage.name)), *restore.locks())
    yield from _statements(*(sql for stage in stages.values() for sql in _checks.against_the_table(stage)))
    yield from _statements(*_checks.against_constraints(stages, db.links))
    for stage in stages.values():
        conflicts = f"SELECT 1 FROM {stage.name} WHERE state = 'conflict'"
        yield from _statements(db.assertion(conflicts, f"Rows of {stage.table.name} are in conflict"))
    if not skip_conflicts and restore.has_other_conflicts:
        yield from _statements(db.assertion("SELECT 1", "A table is in conflict"))
    yield "\n-- Write, and read back.\n"
    yield from _statements(*restore.writes())
    yield from _statements(*(db.assertion(query, "Rows did not read back as written") for query in restore.faults()))
    yield from _statements(*restore.last_writes(), db.end_script(restore.schema.made()))


def _staged(stage: Stage, states: str) -> Iterator[str]:
    """A conflict that no check can find again, because it lies in the past, stays marked."""
    columns = ["action", "nth", "held", *stage.stored("was", "now")]
    reasons = ", ".join(map(stage.db.text, (INTERLEAVED, _checks.PUT_BACK)))
    lasting = f"CASE WHEN p.reason IN ({reasons}) THEN 'conflict' ELSE 'ready' END"
    selected = [lasting, *(f"p.{column}" for column in columns)]
    for rows in stage.db.literals(selected, f"{stage.name} AS p WHERE p.state IN ({states})"):
        values = ",\n".join(f"({', '.join(row)})" for row in rows)
        yield f"INSERT INTO {stage.name} (state, {', '.join(columns)}) VALUES\n{values};\n"


def _statements(*statements: str) -> Iterator[str]:
    for statement in statements:
        # A stored definition may end in a comment.
        yield f"{statement}\n;\n" if "--" in statement.rpartition("\n")[2] else f"{statement};\n"
