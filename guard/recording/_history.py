"""A session's calls and replies, in turns."""

from __future__ import annotations

import bisect
import threading
from collections.abc import Collection
from operator import attrgetter

from denial_guard.model._call import Call
from denial_guard.model._report import Report

_started_at = attrgetter("started_at")


class History:
    """A turn is the calls since the previous reply. Once it is checked, its report holds them."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.reports: list[Report] = []
        #: The reports of turns in which something changed, so that a long session need not be searched for them.
        self.eventful: list[Report] = []
        #: The ids of calls that were restored from a ledger with values missing.
        self.redacted: set[str] = set()
        #: Changes by others after this time may bear on what the session's replies claim.
        self.since: float | None = None
        self._pending: list[Call] = []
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

    def add_report(self, report: Report, running: Collection[str]) -> None:
        """End a turn. `running` has the ids of the calls that had not ended when the check began.

        Those, and calls that are not in `report.calls`, go on into the next turn.
        """
        done = {call.id for call in report.calls if call.id not in running}
        with self._lock:
            self._pending = [call for call in self._pending if call.id not in done]
            self._report_ids.add(report.id)
            self.reports.append(report)
            if any(call._sightings or call.gaps for call in report.calls):
                self.eventful.append(report)

    def _after_fork(self) -> None:
        self._lock = threading.Lock()
