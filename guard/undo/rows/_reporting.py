"""Staged rows as the steps of a plan, and as changes for the ledger."""

from __future__ import annotations

from collections.abc import Iterator

from denial_guard.model._change import Bucket, ChangeKind, Columns, Delta
from denial_guard.rendering._phrases import counted
from denial_guard.undo._plan import Step
from denial_guard.undo.rows._database import Side
from denial_guard.undo.rows._stage import Stage

_KEYS_SHOWN = 10
_CONFLICTS_NAMED = 1_000
_RECORDED: dict[ChangeKind, tuple[str, tuple[Side, ...]]] = {
    ChangeKind.CREATED: ("'insert'", ("was",)),
    ChangeKind.UPDATED: ("'update', 'replace'", ("now", "was")),
    ChangeKind.DELETED: ("'delete'", ("now",)),
}


def steps_of(stage: Stage) -> Iterator[Step]:
    db, table = stage.db, stage.table
    shown = [column for column in table.key or table.columns[:3] if column not in stage.borrowed]
    names = " || ', ' || ".join(
        f"coalesce(CAST({db.shown(value)} AS text), 'NULL')" for value in stage.values("either", shown)
    )
    action = "CASE p.action WHEN 'replace' THEN 'update' ELSE p.action END"
    usual = "p.state = 'ready' AND p.action = 'insert'"  # counted apart, since grouping would sort them
    groups = db.rows(
        f"SELECT {action}, p.state, p.reason, count(*) FROM {stage.name} AS p WHERE NOT ({usual}) GROUP BY 1, 2, 3 "
        f"UNION ALL SELECT 'insert', 'ready', '', count(*) FROM {stage.name} AS p WHERE {usual}"
    )
    for verb, status, reason, number in sorted(group for group in groups if group[3]):
        where = f"{action} = '{verb}' AND p.state = '{status}' AND p.reason = {db.text(reason)}"
        limit = _CONFLICTS_NAMED if status == "conflict" else _KEYS_SHOWN
        keys = [
            key for (key,) in db.rows(f"SELECT {names or 'NULL'} FROM {stage.name} AS p WHERE {where} LIMIT {limit}")
        ]
        if status == "conflict":
            yield from (Step(table.name, _named(shown, [key], 1), f"{verb} 1 row", status, reason) for key in keys)
            number, keys = number - len(keys), []
        if number:
            yield Step(
                table.name,
                _named(shown, keys, number),
                f"{verb} {counted(number, 'row')}",
                status,
                reason,
                count=number,
            )


def _named(columns: list[str], keys: list[str], number: int) -> str:
    if not (columns and keys):
        return ""
    listed = ("; " if len(columns) > 1 else ", ").join([*(key[:80] for key in keys), *["…"] * (number > len(keys))])
    return f"({', '.join(columns)} = {listed})"


def record(stage: Stage, delta: Delta, source: str, states: str) -> None:
    table = stage.table
    for kind, (actions, sides) in _RECORDED.items():
        columns = Columns(table.columns * ("now" in sides), table.columns * ("was" in sides), table.key)
        rows = f"{stage.name} AS p WHERE p.state IN ({states}) AND p.action IN ({actions})"
        for pairs in stage.db.images(table, sides, rows):
            delta._add_unlisted(Bucket(source, table.name, "row", kind), columns, pairs)
