"""Making again the tables and other objects that a session dropped, and dropping those that it made."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from denial_guard.model._change import Change, ChangeKind
from denial_guard.model._redacted import is_redacted
from denial_guard.undo._plan import Status, Step
from denial_guard.undo.rows._database import Database, Definition

#: What an object may need comes before it.
_ORDER = ("schema", "extension", "type", "sequence", "function", "table", "partition", "constraint", "index", "view")
_ALTERED = "an alteration is not undone"


@dataclass
class _Object:
    type: str
    collection: str
    name: str
    first: Change
    last: Change
    altered: bool = False


class SchemaPlan:
    def __init__(self, db: Database, polls: Iterable[list[Change]]) -> None:
        self._db = db
        self.steps: list[Step] = []
        #: Statements for ahead of the rows, and for after them.
        self.ahead: list[str] = []
        self._finish: list[str] = []
        self._drops: list[tuple[Step, str]] = []
        self._needless: set[str] = set()
        #: The tables that are to be dropped, and those whose rows have to stay as they are, with the reason.
        self.doomed: dict[str, tuple[Step, str]] = {}
        self.blocked: dict[str, Step] = {}
        self._definitions: dict[str, set[str]] = {}
        #: The tables whose name or columns the session changed.
        self.altered: set[str] = set()
        objects = _net(polls)
        #: The tables that did not exist before the session. If they are gone, so much the better.
        self.unwanted = {item.name for item in objects if item.type == "table" and item.first.before is None}
        for item in sorted(objects, key=lambda item: (*_ORDER, item.type).index(item.type)):
            self._plan(item)
        # A table's statements include those of its indexes, which may have steps of their own.
        self.ahead, self._finish = (
            [sql for sql in dict.fromkeys(phase) if sql not in self._needless] for phase in (self.ahead, self._finish)
        )
        #: The tables and views that it touches.
        self.collections = {step.collection for step in self.steps}

    def making_way(self) -> list[str]:
        """Drop what the session made, tables aside. It may refuse the old rows, and a table cannot go before it."""
        return [drop for step, drop in reversed(self._drops) if step.status == "ready"]

    def afterwards(self) -> list[str]:
        drops = [drop for step, drop in self.doomed.values() if step.status == "ready"]
        return [*(self._db.drop_tables(drops) if drops else ()), *self._finish]

    def drops(self, type: str, collection: str, name: str) -> bool:
        return Step(collection, name, f"drop the {type}") in (step for step, _ in self._drops)

    def made(self) -> list[tuple[str, bool]]:
        """The name of each object that is to be made or dropped, with whether it is the former."""
        return [(step.name, step.action.startswith("make")) for step in self.steps if step.status == "ready"]

    def foreign_dependent(self, table: str) -> str | None:
        """Something that needs a table which is to be dropped, and that neither goes with it nor came with it."""
        going = {step.name for step, _ in self._drops if step.status == "ready"}
        own = self._definitions[table]
        return next((name for name in self._db.dependents(table) if name not in going and name not in own), None)

    def keep_table(self, name: str, reason: str, status: Status = "conflict") -> None:
        """A table that stays keeps its indexes and triggers."""
        for step in [self.doomed[name][0], *(step for step, _ in self._drops if step.collection == name)]:
            if step.status == "ready":
                step.status, step.reason = status, reason

    def is_as_planned(self, step: Step) -> bool:
        assert step.change is not None
        there = self._db.existing(step.change.key["type"], step.collection, step.name)
        return (there is not None) == (step.change.kind is ChangeKind.CREATED)

    def _plan(self, item: _Object) -> None:
        was, now = item.first.before, item.last.after
        if (
            not item.altered
            and (was is None) == (now is None)
            and _definition(item.first, was) == _definition(item.last, now)
        ):
            return
        step = Step(item.collection, item.name, f"{'drop' if was is None else 'make'} the {item.type}")
        if item.altered or (was and now) or item.type == "column":
            step.action, step.status, step.reason = f"the {item.type}", "left", _ALTERED
            self.altered |= (
                {item.collection, (was or {}).get("name", "")} if item.type in ("table", "column") else set()
            )
        elif (definition := self._db.definition(change := item.first if was else item.last)) is None or is_redacted(
            definition
        ):
            step.status, step.reason = "left", "the ledger does not hold its whole definition"
        else:
            kind = ChangeKind.CREATED if was else ChangeKind.DELETED
            step.change = replace(change, kind=kind, before=now, after=was)
            self._compare(item, step, definition)
        if item.type == "table" and was and not now and step.status in ("conflict", "left"):
            self.blocked[item.collection] = step
        self.steps.append(step)

    def _compare(self, item: _Object, step: Step, definition: Definition) -> None:
        was, there = item.first.before, self._db.existing(item.type, item.collection, item.name)
        recorded = (was or item.last.after or {})["definition"]
        if there and not there.matches(recorded):
            step.status, step.reason = "conflict", "one of that name has another definition now"
        elif (there is None) == (was is None):
            step.status = "done"
            self._needless.update(() if there else (*definition.create, *definition.finish))
        elif there is None:
            self.ahead += definition.create
            self._finish += definition.finish
        elif there.drop is None:
            step.status, step.reason = "left", "others may have come to depend on it"
        elif item.type == "table":
            self.doomed[item.collection] = step, there.drop
            self._definitions[item.collection] = _words(" ".join([*definition.create, *definition.finish]))
        else:
            self._drops.append((step, there.drop))


def _words(sql: str) -> set[str]:
    return {bare or name.replace('""', '"') for name, bare in re.findall(r'"((?:[^"]|"")*)"|([\w$]+)', sql)}


def _definition(change: Change, side: object) -> object:
    return side and (side, change._exact)


def _net(polls: Iterable[list[Change]]) -> list[_Object]:
    objects: dict[tuple[str, str, str], _Object] = {}
    for changes in polls:
        for change in changes:
            place = change.key["type"], change.collection, change.key["name"]
            item = objects.setdefault(place, _Object(*place, change, change))
            item.last = change
            item.altered |= change.kind is ChangeKind.MOVED
    return list(objects.values())
