"""Whether a stored change is known to be the work of the calls that are being undone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any
from uuid import UUID

from denial_guard.calls._failure import row_counts
from denial_guard.ledger._session_changes import Poll, SessionChanges
from denial_guard.model import _probe
from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Bucket, Change, bucket_of
from denial_guard.recording.attribution import Tie, tie

_READERS: dict[type, Callable[[str], Any]] = {
    **{kind: kind for kind in (str, int, float, Decimal, UUID)},
    bool: "t".__eq__,
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
}


class Ownership:
    """For the changes of one poll. Where others may have had a part, only an exact match with a call counts."""

    def __init__(
        self,
        session: SessionChanges,
        poll: Poll,
        calls: Collection[str],
        tables: Callable[[], Mapping[str, _probe.Collection]],
    ) -> None:
        self._session, self.poll, self._calls, self._read_tables = session, poll, calls, tables
        self.listed = session.sighting(poll).delta.changes
        self._positions = {id(change): position for position, change in enumerate(self.listed)}
        self._beside_others = poll.open_calls > sum(call in calls for call in poll.calls)

    def is_in_doubt(self, bucket: Bucket) -> bool:
        return self._beside_others or self._session.is_disputed(self.poll, bucket)

    def is_own(self, change: Change) -> bool:
        if not self.is_in_doubt(bucket_of(change)):
            return True
        position = self._positions.get(id(change))
        if position is None and not self._counts_cover(bucket_of(change)):
            return False
        makers = [
            call.id
            for call, seen in self._suspects
            for its_view in [self._typed(change) if position is None else seen.delta.changes[position]]
            if tie(call, its_view, seen, self._tables) is Tie.EXACT
        ]
        return bool(makers) and all(maker in self._calls for maker in makers)

    @cached_property
    def _suspects(self) -> list[tuple[Call, Sighting]]:
        """Each of the session's open calls, with its own copy of the sighting, which knows the calls beside it."""
        calls = map(self._session.call, self.poll.calls)
        return [(call, seen) for call in calls for seen in call._sightings if seen.id == self.poll.id]

    @cached_property
    def _tables(self) -> Mapping[str, _probe.Collection]:
        return self._read_tables()

    def _counts_cover(self, bucket: Bucket) -> bool:
        """`tie` holds a call's own count of rows against the listed changes alone."""
        counts = [number for call, _ in self._suspects for number in row_counts(call)]
        return not counts or sum(counts) >= self.poll.tally[bucket]

    def _typed(self, change: Change) -> Change:
        """A row that was stored as a line, with the types that the listed rows show, and without its other values."""
        if change._exact is None or change.subject != "row":
            return change
        readers = self._readers[change.collection]
        try:
            key, before, after = (
                row and {name: text and readers[name](text) for name, text in row.items() if name in readers}
                for row in (change.key, change.before, change.after)
            )
        except (ValueError, ArithmeticError):  # such as the date 'infinity'
            key, before, after = None, change.before and {}, change.after and {}
        return replace(change, key=key, before=before, after=after)

    @cached_property
    def _readers(self) -> defaultdict[str, dict[str, Callable[[str], Any]]]:
        readers: defaultdict[str, dict[str, Callable[[str], Any]]] = defaultdict(dict)
        for change in self.listed:
            for name, value in (change.before or change.after or {}).items():
                if type(value) in _READERS:
                    readers[change.collection][name] = _READERS[type(value)]
        return readers
