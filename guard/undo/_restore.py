"""Undoing a session, or some of its calls, from a ledger."""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from typing import TextIO

from denial_guard.ledger._chain import session_key
from denial_guard.ledger._config import LedgerConfig
from denial_guard.ledger._location import store_at
from denial_guard.ledger._reading import find_session, reading
from denial_guard.ledger._session_changes import SessionChanges
from denial_guard.ledger._store import Store, postgres_dsn
from denial_guard.model._call import Call
from denial_guard.model._errors import UsageError, UsageTypeError
from denial_guard.undo._evidence import Evidence
from denial_guard.undo._jobs import JOBS, DatabaseJob, Job, Options
from denial_guard.undo._plan import Restoration, Step
from denial_guard.undo._record import PREFIX, Record
from denial_guard.undo._targets import Place, Target, assign, database, merged, named_targets, places_of
from denial_guard.undo.rows._script import script

Location = str | os.PathLike[str]
Databases = Location | sqlite3.Connection | Sequence[Location | sqlite3.Connection] | None
Folders = Location | Sequence[Location] | None
Calls = str | Call | Iterable[str | Call] | None


def restore(
    ledger: Location | LedgerConfig,
    session: str,
    *,
    call: Calls = None,
    db: Databases = None,
    files: Folders = None,
    apply: bool = False,
    skip_conflicts: bool = False,
    trust_target: bool = False,
    sql: TextIO | None = None,
) -> Restoration:
    """Plan how to undo a stored session and, with `apply`, do it.

    Args:
        ledger: The ledger that holds the session.
        session: Its id.
        call: Undo only this call, or these.
        db: The database to write to. PostgreSQL has to be named; a SQLite file is found where it was.
        files: The folder to write to. Once `db` or `files` is given, no other store is written to.
        apply: Write. Otherwise only plan.
        skip_conflicts: Restore the rest when something has changed since. Otherwise nothing is written.
        trust_target: `db` or `files` is the recorded store, though it has been moved or copied.
        sql: A text file to which the database's part is written as a script, in place of `apply`.
    """
    location = (ledger if isinstance(ledger, LedgerConfig) else LedgerConfig(ledger))._location
    request = Request(location, str(session), call_ids(call), named_targets(db, files), trust_target)
    return request.run(apply=apply, skip_conflicts=skip_conflicts, sql=sql)


def call_ids(call: Calls) -> list[str]:
    given = [] if call is None else list(call) if isinstance(call, Iterable) and not isinstance(call, str) else [call]
    if not all(isinstance(item, str | Call) for item in given):
        raise UsageTypeError("call takes a Call or its id, or a list of them.")
    if call is not None and not given:
        raise UsageError("call is empty. Leave it out to restore the whole session.")
    return [item if isinstance(item, str) else item.id for item in given]


@dataclass
class Request:
    ledger: str = field(repr=False)
    session: str
    calls: list[str]
    targets: list[Target]
    trust: bool = False
    #: Where to write if no store is named: stores at hand, and URLs that are tried if PostgreSQL was changed.
    defaults: Sequence[Target] = ()
    known: Sequence[str] = field(default=(), repr=False)
    #: Is told what is being done, for a progress line.
    tell: Callable[[str], None] = lambda _: None

    def run(self, *, apply: bool, skip_conflicts: bool, sql: TextIO | None = None) -> Restoration:
        if apply and sql:
            raise UsageError("--sql prints a script and --apply writes. Give only one of them.")
        with ExitStack() as stack:
            self.tell("Reading the ledger")
            store = stack.enter_context(reading(self.ledger))
            session = SessionChanges(store, _session_key(store, self.session))
            chosen = sorted({_call_id(session, given) for given in self.calls})
            jobs, left = self._jobs(session, chosen or list(session.calls), Options(apply, skip_conflicts))
            records = stack.enter_context(closing(store_at(self.ledger)))
            for job in jobs:
                self.tell(f"Comparing with {job.place.source}")
                job.open(stack)
                with records.snapshot():  # only now, when no other restore can be writing to the database
                    job.plan(Record(records, session.id, chosen, job.place.source, job.origin))
            if sql:
                sql.writelines(script(_only_database(jobs).restore, skip_conflicts=skip_conflicts))
            written = self._write(jobs, skip_conflicts) if apply else None
        steps = [replace(step, source=job.place.source) for job in jobs for step in (*job.steps, *job.evidence.left())]
        result = Restoration(session.id, [*steps, *left], applied=written is not None)
        if written:
            result.recorded_as, result.call_ids = PREFIX + session.id, [job.record.call.id for job in written]
            result._origins = [job.record.origin for job in written]
            targets = [job.target for job in written]
            result._undo = replace(self, session=result.recorded_as, calls=result.call_ids, targets=targets).run
        return result

    def _jobs(self, session: SessionChanges, calls: list[str], options: Options) -> tuple[list[Job], list[Step]]:
        """A job for each store that can be written to, and the steps that say what else is left."""
        chosen = set(calls)
        places = places_of(poll for poll in session.polls if not chosen.isdisjoint(poll.calls))
        assign(places, self.targets, self.defaults or self._known_databases(places), trust=self.trust)
        jobs, left = [], _unseen(session, calls)
        for place in merged(places):
            evidence = Evidence(session, chosen, place.polls)
            if place.target:
                jobs.append(JOBS[place.target.origin["kind"]](place, place.target, evidence, options))
            else:
                evidence.leave_all(place.reason)
                left += [replace(step, source=place.source) for step in evidence.left()]
        databases = [job.origin["path"] for job in jobs if job.origin["kind"] == "sqlite" and job.origin["path"]]
        for job in jobs:
            job.databases = databases
        # Folders first: a database's file may have to be put back into one.
        return sorted(jobs, key=lambda job: isinstance(job, DatabaseJob)), left

    def _known_databases(self, places: list[Place]) -> list[Target]:
        """The ledger may be kept in the very database that was changed."""
        if self.targets or all(place.origin.get("kind") != "postgres" for place in places):
            return []
        return [database(url) for url in (*self.known, self.ledger) if postgres_dsn(url)]

    def _write(self, jobs: list[Job], skip_conflicts: bool) -> list[Job] | None:
        """The jobs that wrote, or None if a conflict stopped them all."""
        prepared: list[Job] = []
        for job in [*jobs, None]:
            if not skip_conflicts and any(step.status == "conflict" for each in jobs for step in each.steps):
                for each in prepared:
                    each.abandon()
                return None
            if job and job.has_work:
                self.tell(f"Writing to {job.place.source}")
                job.prepare()
                prepared += [job] * job.has_work
        for job in prepared:
            job.complete()
        return prepared


def _session_key(store: Store, given: str) -> str:
    """Only an id that the guard made up may be cut short: "chat-4" must not stand for "chat-42"."""
    key = find_session(store, given)
    if key != session_key(given) and not re.fullmatch("(?:restore:|call:)*[0-9a-f-]{6,}", given):
        raise UsageError(f"The ledger has no session {given!r}. Give its whole id, such as {key!r}.")
    return key


def _call_id(session: SessionChanges, given: str) -> str:
    found = [given] if given in session.calls else [id for id in session.calls if given and id.startswith(given)]
    if len(found) != 1:
        problem = "several calls that begin with" if found else "no call"
        raise UsageError(f"The session has {problem} {given!r}. 'denial-guard find LEDGER --session ID' names them.")
    return found[0]


def _unseen(session: SessionChanges, calls: list[str]) -> list[Step]:
    stored = [session.calls[call] for call in calls]
    gaps = dict.fromkeys(gap for call in stored for gap in call.gaps if gap.source != "ledger")
    steps = [
        Step(gap.path or gap.collection or "", "", "not seen", "left", gap.reason, count=0, source=gap.source)
        for gap in gaps
    ]
    reason = "it was interrupted or is still running, so its changes are unknown"
    return steps + [
        Step(call.tool, call.id, "the call", "left", reason, count=0) for call in stored if not call.finished
    ]


def _only_database(jobs: list[Job]) -> DatabaseJob:
    databases = [job for job in jobs if isinstance(job, DatabaseJob)]
    if len(databases) != 1:
        raise UsageError("A script is for one database that the session changed. Name it with --db.")
    return databases[0]
