"""The restore of one database, in one transaction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from denial_guard.ledger._session_changes import Poll
from denial_guard.model._call import new_id
from denial_guard.model._change import Delta
from denial_guard.model._probe import Collection
from denial_guard.rendering._phrases import counted
from denial_guard.undo._evidence import Evidence, Rows
from denial_guard.undo._plan import Status, Step
from denial_guard.undo.rows import _checks, _writes
from denial_guard.undo.rows._database import Database, Refused, live
from denial_guard.undo.rows._reporting import record, steps_of
from denial_guard.undo.rows._schema import SchemaPlan
from denial_guard.undo.rows._stage import Stage

_UNFINISHED = "an interrupted restore of other calls wrote to the table; run that one again first"
_LAST_COPY = "it may hold the last copy of rows that cannot be restored"


class DatabaseRestore:
    """Used inside `db.transaction`. Until `write`, it makes only the tables that were dropped, which are empty."""

    def __init__(self, db: Database, evidence: Evidence, *, writing: bool, skip_conflicts: bool) -> None:
        self.db, self._evidence = db, evidence
        self._writing, self._skip_conflicts = writing, skip_conflicts
        #: The states of the rows that are to be written. A script looks for the conflicts anew.
        self.pending = "'ready'" if skip_conflicts else "'ready', 'conflict'"
        self.stages: dict[str, Stage] = {}
        self._misfits: Counter[tuple[str, Status, str]] = Counter()
        self._prefix = f"restore_{new_id()[:6]}"
        #: The statement that the writes need first, if any.
        self._mode: list[str] = []
        self._row_steps: list[Step] = []
        self._counters: list[str] = []
        #: The number of rows that it leaves in each table with no key.
        self.sizes: dict[str, int] = {}
        evidence.tables = self._collections
        db.read_links()
        self.schema = SchemaPlan(db, evidence.changes("schema"))
        query = db.outline(sorted({bucket.collection for poll in evidence.polls for bucket in poll.tally}))
        #: A query, and its answer for as long as the schema is the one that was planned for.
        self.outline: tuple[str, str] = query, db.rows(query)[0][0]

    @property
    def steps(self) -> list[Step]:
        misfits = [
            Step(table, "", counted(number, "row"), status, reason, count=number)
            for (table, status, reason), number in self._misfits.items()
        ]
        return [*self.schema.steps, *self._row_steps, *misfits]

    @property
    def borrowed(self) -> list[str]:
        """The redacted columns, whose values it took from the live rows."""
        return [f"{name}.{column}" for name, stage in self.stages.items() for column in stage.borrowed]

    @property
    def has_other_conflicts(self) -> bool:
        """Whether more than single rows are in conflict."""
        return any(step.status == "conflict" for step in self.schema.steps) or any(
            status == "conflict" for _, status, _ in self._misfits
        )

    def plan(self, earlier: list[Evidence], witnesses: Iterable[tuple[Mapping[str, Any], bool]]) -> None:
        """`earlier` has what restores have written before, and `witnesses` are those of interrupted ones."""
        self._run(self.schema.ahead)
        self.db.read_links()
        self.db.links = [link for link in self.db.links if not self.schema.drops("constraint", link.child, link.name)]
        self._stage(earlier)
        self._run(self.locks() if self._writing else ())
        for tables, of_the_same_calls in witnesses:
            for name, (fingerprint, wanted) in tables.items():
                if (stage := self.stages.get(name)) and self._count_like(stage, fingerprint) == wanted:
                    self.db.run(stage.marking(*(("done", "") if of_the_same_calls else ("left", _UNFINISHED))))
        for stage in self.stages.values():
            self._run(_checks.against_the_table(stage))
            if not stage.table.key and self._may_have_gained(stage, earlier):
                self.db.run(_checks.put_back(stage))
            self._untangle(stage)
            if any(trigger.pause is None for trigger in _writes.triggers(stage)):
                self.db.run(stage.marking("left", "its triggers would fire again, and only its owner can pause them"))
        while self._run(_checks.against_constraints(self.stages, self.db.links)) and self._skip_conflicts:
            pass
        self._keep_last_copies()
        self._keep_tables_in_use()
        for stage in self.stages.values():  # a statement's triggers fire even if it writes no row
            stage.count_actions(self.pending)
        self._row_steps = [step for stage in self.stages.values() for step in steps_of(stage)]

    def locks(self) -> Iterator[str]:
        for name, stage in self.stages.items():
            whole = name in self.schema.doomed or not stage.table.key
            if whole or stage.actions - {"insert"}:
                yield from self.db.locks(stage.table, None if whole else stage.name)

    def writes(self) -> list[str]:
        triggers = [
            trigger
            for name, stage in self.stages.items()
            for trigger in _writes.triggers(stage)
            if trigger.pause and not self.schema.drops("trigger", name, trigger.name)
        ]
        statements = _writes.writes(self.stages.values())
        return [
            *self._mode,
            *self.schema.making_way(),
            *(trigger.pause for trigger in triggers if trigger.pause),
            *(self.db.together(statements) if statements else ()),
            *(statement for trigger in triggers for statement in trigger.resume),
        ]

    def faults(self) -> Iterator[str]:
        """Queries that find nothing once the rows are written."""
        for name, stage in self.stages.items():
            yield from _writes.not_written(stage)
            if name in self.schema.doomed and self.schema.doomed[name][0].status == "ready":
                yield f"SELECT 1 FROM {stage.table.source}"

    def last_writes(self) -> Iterator[str]:
        yield from (f"DROP TABLE {stage.name}" for stage in self.stages.values())
        yield from self.schema.afterwards()
        yield from self._counters

    def witnesses(self) -> dict[str, Any]:
        """For each table with no key, one row and how often it will be there: proof that a restore was committed."""
        found = {
            name: self.db.rows(f"SELECT print, CAST(wanted AS bigint) FROM {_checks.census(stage)} ORDER BY 1 LIMIT 1")
            for name, stage in self.stages.items()
            if not stage.table.key
        }
        return {name: list(rows[0]) for name, rows in found.items() if rows}

    def write(self, delta: Delta, source: str, *, resuming: bool) -> None:
        """Write, read back, and add the changes to `delta`. With `resuming`, those that are done count as well."""
        self._run(self.writes())
        if any(self.db.rows(f"{query} LIMIT 1") for query in self.faults()):
            raise Refused("the rows did not read back as they had been written")
        self.sizes = {name: stage.size() for name, stage in self.stages.items() if not stage.table.key}
        for stage in self.stages.values():
            record(stage, delta, source, "'ready', 'done'" if resuming else "'ready'")
        self._run(self.last_writes())
        if not all(self.schema.is_as_planned(step) for step in self.schema.steps if step.status == "ready"):
            raise Refused("the schema did not read back as it had been written")

    def _run(self, statements: Iterable[str]) -> int:
        return sum(max(self.db.run(statement), 0) for statement in statements)

    def _stage(self, earlier: Iterable[Evidence]) -> None:
        for rows in self._evidence.rows():
            if stage := self._stage_for(rows):
                for reason, number in stage.load(rows):
                    self._evidence.leave(rows.bucket, reason, number)
        for name in self.schema.doomed:
            self._stage_of(name)
        for stage in self.stages.values():
            stage.settle_key()
        keyless = {name: stage for name, stage in self.stages.items() if not stage.table.key}
        # A row with a key shows by itself whether it is back. One without cannot be told from its like.
        for evidence in earlier if keyless else ():
            for rows in evidence.rows():
                if (stage := keyless.get(rows.bucket.collection)) and stage.fits(rows):
                    list(stage.load(rows, own=False))
        for stage in self.stages.values():
            stage.net()
            self._run(self.db.analysis(stage.name))
        inserting = (stage.table for stage in self.stages.values() if "insert" in stage.actions)
        self._counters = [statement for table in inserting for statement in self.db.counters(table)]

    def _stage_of(self, name: str) -> Stage | None:
        if name not in self.stages and (table := self.db.table(name)):
            self.stages[name] = Stage(self.db, table, f"{self._prefix}_{len(self.stages) + 1}")
        return self.stages.get(name)

    def _stage_for(self, rows: Rows) -> Stage | None:
        name = rows.bucket.collection
        blocked = self.schema.blocked.get(name)
        stage = None if blocked else self._stage_of(name)
        if stage and stage.fits(rows):
            return stage
        if blocked:
            self._misfits[name, blocked.status, "the table cannot be made again"] += len(rows.before)
        elif name in self.schema.altered:
            self._misfits[name, "left", "the session altered the table"] += len(rows.before)
        elif stage or name not in self.schema.unwanted:
            reason = "the table has other columns now" if stage else "the table is gone"
            self._misfits[name, "conflict", reason] += len(rows.before)
        return None

    def _untangle(self, stage: Stage) -> None:
        cascades = any(link.parent == stage.table.name and not link.passive for link in self.db.links)
        if self._run(_checks.tangles(stage, cascades=cascades and not self.db.without_cascades())):
            stage.actions.add("replace")
            if cascades and (statement := self.db.without_cascades()):
                self._mode = [statement]
                self.db.links = [link._replace(passive=True) for link in self.db.links]

    def _may_have_gained(self, stage: Stage, earlier: list[Evidence]) -> bool:
        """Whether a table may have more rows than the session and its restores have left in it."""
        name, evidence = stage.table.name, self._evidence
        first = next((poll for poll in evidence.polls if name in poll.sizes), None)
        if first is None:
            return True
        polls = [
            *(p for p in evidence.session.polls if p.source == first.source),
            *(p for e in earlier for p in e.polls),
        ]
        return stage.size() > first.sizes[name] + sum(_growth(poll, name) for poll in polls if poll.at > first.at)

    def _keep_last_copies(self) -> None:
        """While rows are lost, those in a table that the session made or altered may be what is left of them."""
        stuck = "SELECT 1 FROM {} WHERE action <> 'delete' AND state IN ('conflict', 'left') LIMIT 1"
        gone = {gap.collection for gap in self._evidence.gaps} & (self.schema.collections - self.schema.unwanted)
        if not (self._misfits or gone or self._evidence.leaves_losses) and not (
            self._skip_conflicts and any(self.db.rows(stuck.format(stage.name)) for stage in self.stages.values())
        ):
            return
        for name in self.stages.keys() & {*self.schema.doomed, *self.schema.altered}:
            stage = self.stages[name]  # without a key, an update is a delete and an insert, which stay together
            marked = self.db.run(stage.marking("left", _LAST_COPY, *["p.action = 'delete'"] * bool(stage.table.key)))
            if marked and name in self.schema.doomed:
                self.schema.keep_table(name, _LAST_COPY, "left")
        while self._run(_checks.against_constraints(self.stages, self.db.links)):
            pass

    def _keep_tables_in_use(self) -> None:
        for name in self.schema.doomed:
            stage = self.stages[name]
            if dependent := self.schema.foreign_dependent(name):
                self.schema.keep_table(name, f"{dependent} depends on it")
            query = f"SELECT (SELECT count(*) FROM {stage.table.source}) - count(*) FROM {stage.ready('now')}"
            if self.db.rows(query)[0][0]:
                self.schema.keep_table(name, "it holds rows that are to stay")
        going = {name for name, (step, _) in self.schema.doomed.items() if step.status == "ready"}
        while link := next((link for link in self.db.links if link.parent in going and link.child not in going), None):
            self.schema.keep_table(link.parent, f"{link.child} refers to it")
            going.remove(link.parent)

    def _count_like(self, stage: Stage, fingerprint: str) -> int:
        same = f"{self.db.fingerprint(live(stage.table.columns))} = {self.db.text(fingerprint)}"
        return int(self.db.rows(f"SELECT count(*) FROM {stage.table.source} AS t WHERE {same}")[0][0])

    def _collections(self) -> dict[str, Collection]:
        names = {bucket.collection for poll in self._evidence.polls for bucket in poll.tally}
        references: dict[str, dict[str, str]] = {name: {} for name in names}
        for link in self.db.links:
            references.setdefault(link.child, {}).update(dict.fromkeys(link.columns, link.parent))
        tables = filter(None, map(self.db.table, names))
        return {t.name: Collection(t.name, "row", t.columns, t.key, None, references[t.name]) for t in tables}


def _growth(poll: Poll, table: str) -> int:
    signs = {(table, "row", "created"): 1, (table, "row", "deleted"): -1}
    return sum(number * signs.get(bucket[1:], 0) for bucket, number in poll.tally.items())
