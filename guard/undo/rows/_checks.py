"""The statements that mark staged rows as done already, or as in conflict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from denial_guard.undo.rows._database import Link, Side, live
from denial_guard.undo.rows._stage import Stage

CHANGED, DELETED, TAKEN = "changed since", "deleted since", "another row has its key now"


def against_the_table(stage: Stage) -> Iterator[str]:
    """Whether each row still is as the session left it."""
    if not stage.table.key:
        yield from _without_key(stage)
        return
    there, was, now = exists(stage), exists(stage, "was"), exists(stage, "now")
    rules = [
        ("insert", "conflict", TAKEN, f"{there} AND NOT {was}"),
        ("insert", "done", "", there),
        ("update", "done", "", was),
        ("update", "conflict", DELETED, f"NOT {there}"),
        ("update", "conflict", CHANGED, f"NOT {now}"),
        ("delete", "done", "", f"NOT {there}"),
        ("delete", "conflict", CHANGED, f"NOT {now}"),
    ]
    for action, state, reason, condition in rules:
        for each in stage.actions & ({action, "replace"} if action == "update" else {action}):
            yield stage.marking(state, reason, f"p.action = '{each}'", condition)


def exists(stage: Stage, side: Side | None = None) -> str:
    """Whether the table has a row with this key and, with a `side`, with just those values."""
    same = f" AND {stage.db.same_row(stage.table, side)}" if side else ""
    return f"EXISTS (SELECT 1 FROM {stage.table.source} AS t WHERE {stage.db.same_key(stage.table)}{same})"


def census(stage: Stage) -> str:
    """For a table with no key: each staged row's fingerprint, how many the table has, and how many it is to have."""
    theirs = stage.db.fingerprint(live(stage.table.columns))
    return f"""(
        SELECT print, sum(have) AS have, max(held) AS held, max(held) + sum(more) AS wanted FROM (
            SELECT {stage.fingerprint("either")} AS print, 0 AS have, p.held,
                CASE p.action WHEN 'insert' THEN 1 ELSE -1 END AS more FROM {stage.ready()}
            UNION ALL SELECT {theirs}, 1, NULL, 0 FROM {stage.table.source} AS t
            WHERE {stage.db.among([theirs], [stage.fingerprint("either")], stage.ready())}
        ) both_sides GROUP BY print
    ) census"""


def _without_key(stage: Stage) -> Iterator[str]:
    """A row that is missing may have been edited, and then putting its old form back would double it."""
    mine = stage.fingerprint("either")
    yield (
        f"UPDATE {stage.name} AS p SET held = census.have FROM {census(stage)} "
        f"WHERE census.print = {mine} AND p.held IS NULL"
    )
    moved = stage.db.among([mine], ["print"], f"{census(stage)} WHERE census.have <> census.held")
    yield stage.marking("conflict", CHANGED, moved)
    yield stage.marking("conflict", "changed or deleted since", "p.action = 'delete' AND p.nth > p.held")
    unclear = f"EXISTS (SELECT 1 FROM {stage.name} WHERE state = 'conflict')"
    yield stage.marking(
        "conflict",
        "the table has no key, and this may be the old form of a row in conflict",
        "p.action = 'insert'",
        unclear,
    )


def tangles(stage: Stage) -> Iterator[str]:
    """Updates that pass a unique value among them succeed in no one order for sure."""
    for columns in stage.table.uniques if "update" in stage.actions else ():
        was, now = stage.values("was", columns), stage.values("now", columns)
        moving = f"p.action IN ('update', 'replace') AND {stage.db.fingerprint(was)} <> {stage.db.fingerprint(now)}"
        wanted = stage.db.among(now, was, f"{stage.ready()} AND {moving}")
        yield f"UPDATE {stage.name} AS p SET action = 'replace' WHERE p.state = 'ready' AND {moving} AND {wanted}"


def against_constraints(stages: Mapping[str, Stage], links: Sequence[Link]) -> Iterator[str]:
    """Whether the result would be consistent, and take no row of anyone else's with it."""
    for stage in stages.values():
        if stage.actions - {"delete"}:
            yield from (_unique(stage, columns) for columns in stage.table.uniques)
    for link in links:
        child, parent = stages.get(link.child), stages.get(link.parent)
        if child and child.actions - {"delete"}:
            yield from _parents(link, child, parent)
        if parent and parent.actions - {"insert"}:
            yield _children(link, parent, child)


def _unique(stage: Stage, columns: Sequence[str]) -> str:
    equal = _equal(live(columns), stage.values("was", columns))
    holder = f"EXISTS (SELECT 1 FROM {stage.table.source} AS t WHERE {' AND '.join([equal, *_untouched(stage)])})"
    return stage.marking("conflict", f"another row has its {', '.join(columns)} now", "p.action <> 'delete'", holder)


def _parents(link: Link, child: Stage, parent: Stage | None) -> Iterator[str]:
    db, refers = child.db, child.values("was", link.columns)
    needs = ["p.action <> 'delete'", *(f"{value} IS NOT NULL" for value in refers)]
    if parent:
        needs.append(db.among(refers, parent.values("was", link.targets), parent.ready("was"), negated=True))
    there = f"EXISTS (SELECT 1 FROM {link.parent_sql} AS t WHERE {_equal(live(link.targets), refers)})"
    reason = f"the row of {link.parent} that it refers to is gone"
    yield child.marking("conflict", reason, *needs, _changes(child, link.columns), f"NOT {there}")
    if parent and parent.actions - {"insert"}:
        going = db.among(refers, parent.values("now", link.targets), parent.ready("now"))
        yield child.marking("conflict", f"the row of {link.parent} that it refers to would go", *needs, going)


def _children(link: Link, parent: Stage, child: Stage | None) -> str:
    db, referred = parent.db, parent.values("now", link.targets)
    goes = ["p.action <> 'insert'", _changes(parent, link.targets)]
    if link.passive:
        goes.append(db.among(referred, parent.values("was", link.targets), parent.ready("was"), negated=True))
    staying = [db.among(live(link.columns), referred, parent.ready("now")), *_untouched(child)]
    needed = db.among(referred, live(link.columns), f"{link.child_sql} AS t WHERE {' AND '.join(staying)}")
    return parent.marking("conflict", f"a row of {link.child} that is to stay refers to it", *goes, needed)


def _changes(stage: Stage, columns: Sequence[str]) -> str:
    was, now = (stage.db.fingerprint(stage.values(side, columns)) for side in ("was", "now"))
    return f"(p.action <> 'update' OR {was} <> {now})"


def _untouched(stage: Stage | None) -> list[str]:
    """That the live row `t` is neither deleted nor updated by the restore."""
    if stage is None or stage.actions <= {"insert"}:
        return []
    columns, db = stage.table.key or stage.table.columns, stage.db
    theirs, mine = db.fingerprint(live(columns)), db.fingerprint(stage.values("now", columns))
    return [db.among([theirs], [mine], stage.ready("now"), negated=True)]


def _equal(left: Sequence[str], right: Sequence[str]) -> str:
    return " AND ".join(f"{a} = {b}" for a, b in zip(left, right, strict=True))
