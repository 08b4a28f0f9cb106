"""The statements that mark staged rows as done already, or as in conflict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from denial_guard.undo.rows._database import Link, Side, live
from denial_guard.undo.rows._stage import Stage

CHANGED, DELETED, TAKEN = "changed since", "deleted since", "another row has its key now"
PUT_BACK = "the table has no key, and has an equal row, which may have been put back already"


def against_the_table(stage: Stage) -> Iterator[str]:
    """Whether each row still is as the session left it."""
    if not stage.table.key:
        yield from _without_key(stage)
        return
    there, was, now = exists(stage), exists(stage, "was"), exists(stage, "now")
    rules = [
        ("insert", "done", "", was),
        ("insert", "conflict", TAKEN, there),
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


def put_back(stage: Stage) -> str:
    """For a table with no key, if it has gained rows that the ledger does not account for."""
    return stage.marking("conflict", PUT_BACK, "p.action = 'insert'", "p.nth <= p.held - p.known")


def tangles(stage: Stage, *, cascades: bool) -> Iterator[str]:
    """Find the updates that take a delete and an insert, such as those that pass a unique value among them."""
    table, replacing = stage.table, f"UPDATE {stage.name} AS p SET action = 'replace' WHERE p.state = 'ready'"
    if "update" not in stage.actions:
        return
    fixed = {*table.insertable} - {*table.updatable, *table.key}
    # Whether these collide cannot be worked out, so they are replaced only where that does no harm.
    indexed = {c for c in table.updatable for sql in table.other_uniques if c.lower() in sql.lower() and not cascades}
    if columns := sorted(fixed | indexed):
        yield f"{replacing} AND p.action = 'update' AND {_changes(stage, columns)}"
    for columns in map(list, table.uniques):
        was, now = stage.values("was", columns), stage.values("now", columns)
        moving = f"p.action IN ('update', 'replace') AND {stage.db.fingerprint(was)} <> {stage.db.fingerprint(now)}"
        wanted = stage.db.among(now, was, f"{stage.ready()} AND {moving}")
        yield f"{replacing} AND {moving} AND {wanted}"


def against_constraints(stages: Mapping[str, Stage], links: Sequence[Link]) -> Iterator[str]:
    """Whether the result would be consistent, and take no row of anyone else's with it."""
    for stage in stages.values():
        if stage.actions - {"delete"}:
            yield from (_unique(stage, columns) for columns in stage.table.uniques)
    for link in links:
        child, parent = stages.get(link.child), stages.get(link.parent)
        if parent and not {*link.targets} <= {*parent.table.columns}:  # a computed key is not staged
            continue
        if child and child.actions - {"delete"} and {*link.columns} <= {*child.table.columns}:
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
        needs.append(db.among(refers, _targets(link, parent, "was"), parent.ready("was"), negated=True))
    there = f"EXISTS (SELECT 1 FROM {link.parent_sql} AS t WHERE {_equal(live(link.targets), refers)})"
    reason = f"the row of {link.parent} that it refers to is gone"
    yield child.marking("conflict", reason, *needs, _changes(child, link.columns), f"NOT {there}")
    if parent and parent.actions - {"insert"}:
        going = db.among(refers, _targets(link, parent, "now"), parent.ready("now"))
        yield child.marking("conflict", f"the row of {link.parent} that it refers to would go", *needs, going)


def _children(link: Link, parent: Stage, child: Stage | None) -> str:
    db, referred = parent.db, parent.values("now", link.targets)
    goes = ["p.action <> 'insert'", _changes(parent, link.targets)]
    if link.passive:
        goes.append(db.among(referred, parent.values("was", link.targets), parent.ready("was"), negated=True))
    targets = live(link.targets, "parent")  # they are compared by the parent's type and collation
    staying = [
        _equal(targets, live(link.columns)),
        db.among(targets, referred, parent.ready("now")),
        *_untouched(child),
    ]
    needed = db.among(referred, targets, f"{link.parent_sql} parent, {link.child_sql} t WHERE {' AND '.join(staying)}")
    return parent.marking("conflict", f"a row of {link.child} that is to stay refers to it", *goes, needed)


def _targets(link: Link, parent: Stage, side: Side) -> list[str]:
    values = zip(link.targets, parent.values(side, link.targets), strict=True)
    return [f"CAST({value} AS numeric)" if name in link.numeric else value for name, value in values]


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
