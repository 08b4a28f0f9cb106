"""The statements that write staged rows, and that read them back."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from denial_guard.undo.rows._checks import census, exists
from denial_guard.undo.rows._database import Trigger, live, quoted
from denial_guard.undo.rows._stage import Stage


def writes(stages: Collection[Stage]) -> list[str]:
    """Rows go before others take their unique values. Each statement ends in a WHERE that may be added to."""
    return [
        *(_delete(stage) for stage in stages if stage.actions & {"delete", "replace"}),
        *(_update(stage) for stage in stages if "update" in stage.actions and stage.table.updatable),
        *(_insert(stage) for stage in stages if stage.actions & {"insert", "replace"}),
    ]


def triggers(stage: Stage) -> list[Trigger]:
    """Those that the writes would set off. What they did the first time is among the changes that are undone."""
    events = stage.actions | {"insert", "delete"} if "replace" in stage.actions else stage.actions
    return [trigger for trigger in stage.table.triggers if trigger.events & events]


def not_written(stage: Stage) -> Iterator[str]:
    """Queries for the rows that are not as they were meant to be left."""
    if not stage.table.key:
        yield f"SELECT 1 FROM {census(stage)} WHERE census.have <> census.wanted"
        return
    if stage.actions - {"delete"}:
        yield f"SELECT 1 FROM {stage.ready('was')} AND NOT {exists(stage, 'was')}"
    if "delete" in stage.actions:
        yield f"SELECT 1 FROM {stage.ready()} AND p.action = 'delete' AND {exists(stage)}"


def _delete(stage: Stage) -> str:
    db, table, going = stage.db, stage.table, f"{stage.ready()} AND p.action IN ('delete', 'replace')"
    if table.key:
        return (
            f"DELETE FROM {table.source} AS t WHERE {db.among(live(table.key), stage.values('now', table.key), going)}"
        )
    theirs, mine = db.fingerprint(live(table.columns)), stage.fingerprint("now")
    places = [f"place_{number}" for number, _ in enumerate(table.locator)]
    located = ", ".join(f"{part} AS {place}" for part, place in zip(table.locator, places, strict=True))
    numbered = f"""(
        SELECT {located}, {theirs} AS print, row_number() OVER (PARTITION BY {theirs}) AS nth
        FROM {table.source} AS t WHERE {db.among([theirs], [mine], going)}
    ) alike WHERE {db.among(["alike.print", "alike.nth"], [mine, "p.nth"], going)}"""
    return f"DELETE FROM {table.source} AS t WHERE {db.among(table.locator, places, numbered)}"


def _update(stage: Stage) -> str:
    db, table = stage.db, stage.table
    settings = ", ".join(f"{quoted(column)} = {db.value('was', column)}" for column in table.updatable)
    rows = f"{stage.ready()} AND p.action = 'update' AND {db.same_key(table)}"
    return f"{db.update} {table.source} AS t SET {settings} FROM {rows}"


def _insert(stage: Stage) -> str:
    table = stage.table
    start = stage.db.insert(table, ", ".join(map(quoted, table.insertable)))
    values = ", ".join(stage.values("was", table.insertable))
    return f"{start} SELECT {values} FROM {stage.ready()} AND p.action IN ('insert', 'replace')"
