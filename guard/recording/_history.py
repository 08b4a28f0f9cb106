"""A session's calls and replies, in turns."""

from __future__ import annotations

import bisect
import copy
import threading
from collections.abc import Collection
from operator import attrgetter

from denial_guard.model._call import Call
from denial_guard.model._change import Gap
from denial_guard.model._report import Report
from denial_guard.recording._subagents import Scope, calls_within

_started_at = attrgetter("started_at")


class History:
    """A turn is the calls since the previous reply. Once it is checked, its report holds them."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        #: The reports that ended a turn; and all of them, which include those of sub-agents.
        self.reports: list[Report] = []
        self.checks: list[Report] = []
        #: The reports of turns in which something changed, so that a long session need not be searched for them.
        self.eventful: list[Report] = []
        #: The ids of calls that were restored from a ledger with values missing.
        self.redacted: set[str] = set()
        #: Changes by others after this time may bear on what the session's replies claim.
        self.since: float | None = None
        #: What models said between this turn's calls and was not true then.
        self.remarks: dict[Scope, list[Report]] = {}
        self._pending: list[Call] = []
        #: The reports of this turn's sub-agents, each of which has turns of its own.
        self._inner: dict[Scope, list[Report]] = {}
        self._calls_by_id: dict[str, Call] = {}
        self._report_ids: set[str] = set()
        self._lock = threading.Lock()

    def add_call(self, call: Call) -> None:
        """Add a call to the turn in progress. One from another process may have begun before those held here."""
        with self._lock:
            self._calls_by_id[call.id] = call
            bisect.insort(self.calls, call, key=_started_at)
            bisect.insort(self._pending, call, key=_started_at)

    def call(self, id: str) -> Call | None:
        return self._calls_by_id.get(id)

    def holds(self, id: str) -> bool:
        """Whether a call or report with this id is here already."""
        return id in self._calls_by_id or id in self._report_ids

    def pending(self) -> list[Call]:
        """The calls of the turn in progress."""
        with self._lock:
            return list(self._pending)

    def seen_from(self, scope: Scope) -> History:
        """The history of the sub-agent that runs in a scope: the session's earlier turns, and then its own."""
        earlier = self._inner.get(scope, [])
        judged = {call.id for report in earlier for call in report.calls if call.ended_at is not None}
        view = copy.copy(self)
        view.reports, view.eventful = [*self.reports, *earlier], [*self.eventful, *filter(_is_eventful, earlier)]
        view._pending = [call for call in calls_within(scope, self.pending()) if call.id not in judged]
        return view

    def add_report(self, report: Report, running: Collection[str]) -> None:
        """End a turn. `running` has the ids of the calls that are not over and done with.

        Those, and calls that are not in `report.calls`, go on into the next turn. If all do, no turn has ended.
        """
        done = {call.id for call in report.calls if call.id not in running}
        if report.calls and not done:
            self.add_inner_report(report, frozenset())
            return
        self.reopen(done)  # as the process that made the report did
        with self._lock:
            self._pending = [call for call in self._pending if call.id not in done]
            self._inner.clear()
            self.remarks.clear()
            self._report_ids.add(report.id)
            self.checks.append(report)
            self.reports.append(report)
            if _is_eventful(report):
                self.eventful.append(report)

    def reopen(self, ids: set[str]) -> None:
        """Take back the end of the latest turns that hold these calls and no others, since they were sub-agents'."""
        with self._lock:
            pending = {call.id: call for call in self._pending}
            while self.reports and ids - pending.keys() and all(call.id in ids for call in self.reports[-1].calls):
                report = self.reports.pop()
                pending |= {call.id: call for call in report.calls}
                if self.eventful[-1:] == [report]:
                    self.eventful.pop()
            self._pending = sorted(pending.values(), key=_started_at)

    def add_unseen_past(self, gaps: list[Gap]) -> None:
        """Stand in for the turns of a conversation that began out of sight, unless something of it is known."""
        with self._lock:
            if not (self.calls or self.reports):
                self.reports.append(Report("", gaps=gaps))
                self.eventful.append(self.reports[0])

    def add_inner_report(self, report: Report, scope: Scope) -> None:
        """Keep a report that leaves the turn open."""
        with self._lock:
            self._report_ids.add(report.id)
            self.checks.append(report)
            if scope:
                self._inner.setdefault(scope, []).append(report)

    def _after_fork(self) -> None:
        self._lock = threading.Lock()


def _is_eventful(report: Report) -> bool:
    return any(call._sightings or call.gaps for call in report.calls)
