"""A session's calls and replies, in turns."""

from __future__ import annotations

import threading

from denial_guard._calls import Call
from denial_guard._report import Report


class History:
    """A turn is the calls since the previous reply. Once it is checked, its report holds them."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.reports: list[Report] = []
        #: The reports of turns in which something changed, so that a long session need not be searched for them.
        self.eventful: list[Report] = []
        self._pending: list[Call] = []
        self._lock = threading.Lock()

    def add_call(self, call: Call) -> None:
        with self._lock:
            self.calls.append(call)
            self._pending.append(call)

    def pending(self) -> list[Call]:
        """The calls of the turn in progress."""
        with self._lock:
            return list(self._pending)

    def add_report(self, report: Report) -> None:
        """End a turn. Calls that are not in `report.calls`, or are still running, go on into the next one."""
        done = {call.id for call in report.calls if call.ended_at is not None}
        with self._lock:
            self._pending = [call for call in self._pending if call.id not in done]
            self.reports.append(report)
            if any(call._sightings or call.gaps for call in report.calls):
                self.eventful.append(report)
