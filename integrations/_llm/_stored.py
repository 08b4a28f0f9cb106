"""The reviews of replies that a ledger holds."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from denial_guard.checking._gathering import gather
from denial_guard.checking._settings import Settings
from denial_guard.checking.review._reviews import Request
from denial_guard.ledger._reviews import stored_history
from denial_guard.ledger._store import LedgerError, Store
from denial_guard.model._review import AnyReviewer
from denial_guard.recording._history import History
from denial_guard.recording._recorder import Recorder


class StoredReplies:
    def __init__(self, store: Store, reviewer: AnyReviewer, *, all_tools_wrapped: bool) -> None:
        self._store, self._reviewer = store, reviewer
        self._settings = Settings(all_tools_wrapped=all_tools_wrapped)
        #: The sessions that were passed over, because their records are not as they were written.
        self.damaged: list[str] = []

    def requests(self, wanted: Mapping[str, Collection[str]]) -> Iterator[Request]:
        """`wanted` has each session's id with the ids of some of its reports. One session is held at a time."""
        for session_id, report_ids in wanted.items():
            try:
                history = stored_history(self._store, session_id)
            except LedgerError:
                self.damaged.append(session_id)
            else:
                yield from self._of_session(history, set(report_ids))

    def _of_session(self, history: History, report_ids: set[str]) -> Iterator[Request]:
        # Each reply is judged on what came before it. There are no probes: the stores have moved on since.
        before, recorder = History(), Recorder(())
        turn_ends = set(history.reports)
        for report in history.checks:
            if report.id in report_ids:
                case = gather(report, before, recorder, self._settings)
                case.abridged |= report not in turn_ends  # a sub-agent's earlier calls cannot be told from the others
                yield Request(self._reviewer, report, case, None)  # it was redacted when it was stored
            if report in turn_ends:
                before.add_report(report, ())
