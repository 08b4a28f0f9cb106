"""The restore of one store, in the same three stages for every kind: plan, prepare and complete."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

from denial_guard.model._change import Change, ChangeKind
from denial_guard.model._errors import GuardError
from denial_guard.undo._evidence import Evidence
from denial_guard.undo._files import FolderRestore
from denial_guard.undo._plan import Step
from denial_guard.undo._record import Record
from denial_guard.undo._targets import Origin, Place, Target
from denial_guard.undo.rows._database import Database, Refused
from denial_guard.undo.rows._restore import DatabaseRestore


class Options(NamedTuple):
    apply: bool
    skip_conflicts: bool


class Job:
    def __init__(self, place: Place, target: Target, evidence: Evidence, options: Options) -> None:
        self.place, self.target, self.evidence, self.options = place, target, evidence, options
        self.steps: list[Step] = []
        #: The SQLite files that other jobs restore.
        self.databases: Collection[str] = ()
        #: The target, with what only the recording knows.
        self.origin = {
            **target.origin,
            **{key: place.origin[key] for key in ("backup", "access", "schema") if key in place.origin},
        }

    def open(self, stack: ExitStack) -> None:
        """Take the store's lock, if it has one."""

    def plan(self, record: Record) -> None:
        self.record = record

    @property
    def has_work(self) -> bool:
        return self.record.resuming or any(step.status == "ready" for step in self.steps)

    def prepare(self) -> None:
        """Do all that can still be taken back."""

    def abandon(self) -> None:
        """Another store is in conflict, so what was prepared is not to be completed."""

    def complete(self) -> None:
        self.record.start({})
        self._write()
        self._note_steps("restored")
        self.record.finish()

    def _write(self) -> None:
        for step in self.steps:
            if step.status == "ready" and step.run and step.verify:
                try:
                    step.run()
                    step.status = "restored" if step.verify() else "failed"
                except (GuardError, OSError) as error:
                    step.status, step.reason = "failed", str(error)

    def _note_steps(self, status: str) -> None:
        for step in self.steps:
            if step.change and (step.status == status or (step.status == "done" and self.record.resuming)):
                self.record.delta.add(step.change)


class FolderJob(Job):
    def plan(self, record: Record) -> None:
        super().plan(record)
        polls = map(self._without_databases, self.evidence.changes("file", "folder"))
        self._restore = FolderRestore(
            self.target.handle,
            self.origin,
            self.place.source,
            polls,
            resuming=record.resuming,
            switched=self._switched(),
        )
        self.steps = self._restore.steps

    def _without_databases(self, changes: list[Change]) -> list[Change]:
        """A database that was deleted or moved is rebuilt from its rows, which may be newer than the backup.

        The file that it was moved to stays, since it may hold more than its probe watched.
        """
        names = {os.path.relpath(path, self.target.handle) for path in self.databases}
        gone = {id(c) for c in changes if c.kind is not ChangeKind.UPDATED and c.before and c.before["path"] in names}
        return [
            replace(change, kind=ChangeKind.CREATED, before=None, after={**change.after, "copy": None})
            if change.after and id(change) in gone
            else change
            for change in changes
            if change.after or id(change) not in gone
        ]

    def _switched(self) -> set[str]:
        """The files that git swapped for another branch's. Writing them back would only make that one dirty."""
        session, calls = self.evidence.session, self.evidence.calls
        polls = [poll for poll in session.polls if any(call in calls for call in poll.calls)]
        checkouts: list[tuple[str, Any]] = [
            (poll.origin["path"], change)
            for poll in polls
            if poll.origin and any(bucket[1:3] == ("checkout", "git") for bucket in poll.tally)
            for change in session.sighting(poll).delta.changes
            if change.collection == "checkout" and change.before and change.after
        ]
        if not checkouts or checkouts[0][1].before["branch"] == checkouts[-1][1].after["branch"]:
            return set()
        root = self.place.origin.get("path") or self.target.handle
        return {
            os.path.relpath(os.path.join(tree, path), root)
            for tree, change in checkouts
            for path in change.after.get("paths", ())
        }

    def _write(self) -> None:
        self._restore.write()


class GitJob(Job):
    def plan(self, record: Record) -> None:
        from denial_guard.undo._git import undo_git

        super().plan(record)
        self.steps = undo_git(self.target.origin, [change for poll in self.evidence.changes("git") for change in poll])


class DatabaseJob(Job):
    def open(self, stack: ExitStack) -> None:
        self._db = _database(self.origin, self.target.handle)
        stack.enter_context(self._db.transaction(writing=self.options.apply))

    def plan(self, record: Record) -> None:
        super().plan(record)
        self.restore = DatabaseRestore(
            self._db, self.evidence, writing=self.options.apply, skip_conflicts=self.options.skip_conflicts
        )
        self.restore.plan(list(record.earlier()), record.witnesses)
        self.steps = self.restore.steps

    def prepare(self) -> None:
        self.record.start(self.restore.witnesses())
        try:
            self.restore.write(self.record.delta, self.place.source, resuming=self.record.resuming)
            self.record.redacted, self.record.sizes = self.restore.borrowed, self.restore.sizes
            self._note_steps("ready")
            self.record.check_kept()
        except GuardError as error:
            self.record.fail(error)
            if not isinstance(error, Refused):
                raise
            self._refused(error)

    def abandon(self) -> None:
        self._db.rollback()
        self.record.fail(Refused("another store was in conflict"))

    def complete(self) -> None:
        try:
            self._db.commit()
        except Refused as error:
            self.record.fail(error)
            self._refused(error)
            return
        for step in self.steps:
            step.status = "restored" if step.status == "ready" else step.status
        self.record.finish()

    def _refused(self, error: Refused) -> None:
        self._db.rollback()
        self.record.resuming = False
        for step in self.steps:
            if step.status == "ready":
                step.status, step.reason = "conflict", f"the database refused the restore: {error}"


JOBS = {"files": FolderJob, "git": GitJob, "sqlite": DatabaseJob, "postgres": DatabaseJob}


def _database(origin: Origin, handle: Any) -> Database:
    if origin["kind"] == "postgres":
        from denial_guard.undo.rows._postgres import PostgresDatabase

        return PostgresDatabase(handle, origin["schema"])
    from denial_guard.undo.rows._sqlite import SQLiteDatabase

    return SQLiteDatabase(handle, missing=isinstance(handle, str) and not os.path.exists(handle))
