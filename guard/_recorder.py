"""Polls the probes, and gives each change to the calls that were open when it happened."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from denial_guard._calls import Call, Sighting
from denial_guard._changes import Bucket, Change, Delta, Gap, bucket_of
from denial_guard._probe import Probe
from denial_guard._sources import Source, name_sources

#: A source's name and one of its collections.
Place = tuple[str, str]

_INTERVALS_KEPT = 256
_SAMPLES_KEPT = 50


@dataclass(frozen=True, slots=True)
class Activity:
    """A trace of changes that every session can consult, to learn what others did meanwhile."""

    at: float
    #: The sessions with a call open. None stands for no call at all, or a call outside any session.
    owners: frozenset[str | None]
    bucket: Bucket
    count: int
    samples: tuple[Change, ...]


class Recorder:
    """Splits time into intervals at the start and end of every call.

    The lock covers a poll and the set of open calls, never a tool, so tools run side by side.
    """

    def __init__(self, probes: Sequence[Probe]) -> None:
        self.sources = name_sources(probes)
        self.lock = threading.RLock()
        self._open: dict[str, Call] = {}
        #: Sessions that have made a call and not yet replied.
        self._mid_turn: set[str] = set()
        self._learned_shared: set[Place] = set()
        self._activity: dict[Bucket, deque[Activity]] = {}

    def begin(self, call: Call) -> None:
        with self.lock:
            _add_gaps(call, self.poll())
            self._open[call.id] = call
            if call.session_id is not None:
                self._mid_turn.add(call.session_id)

    def end(self, call: Call) -> None:
        with self.lock:
            if call.id not in self._open:
                return
            try:
                self.poll()
                for source in self.sources:
                    _add_gaps(call, source.gaps_after(call))
            finally:
                del self._open[call.id]

    def end_turn(self, session_id: str) -> None:
        self._mid_turn.discard(session_id)

    def poll(self) -> list[Gap]:
        """End the current interval, and return what the probes could not see."""
        with self.lock:
            gaps = []
            for source in self.sources:
                recovering = source.gaps
                delta = source.poll()
                gaps += delta.gaps
                if delta._tally or delta._tagged:
                    self._assign(source, delta, recovering)
            for call in self._open.values():
                _add_gaps(call, gaps)
            return gaps

    def is_shared(self, source: str, collection: str) -> bool:
        declared = next((s.shared for s in self.sources if s.name == source), None)
        return (source, collection) in self._learned_shared if declared is None else declared

    def activity_of_others(self, session_id: str, since: float) -> list[Activity]:
        """Changes after `since` that were not, or not surely, this session's."""
        found = []
        for bucket, log in self._activity.items():
            if len(log) == _INTERVALS_KEPT and log[0].at > since:  # older ones are forgotten, and could be anything
                found.append(Activity(log[0].at, frozenset({None}), bucket, 1, ()))
            for activity in reversed(log):
                if activity.at < since:
                    break
                if session_id not in activity.owners:
                    found.append(activity)
        return found

    def _assign(self, source: Source, delta: Delta, recovering: list[Gap]) -> None:
        for call_id, part in delta._tagged.items():
            owner = self._open.get(call_id)
            if owner is not None:
                owner._sightings.append(Sighting(part, tagged=True))
            self._trace(part, frozenset({owner.session_id if owner else None}))
        if not delta._tally:
            return
        owners = frozenset(call.session_id for call in self._open.values())
        late = any(_covers(gap, delta) for gap in recovering)
        sighting = Sighting(delta, contested=len(owners) > 1 or late)
        for call in self._open.values():
            call._sightings.append(sighting)
        if not owners and self._mid_turn and not late:
            self._learned_shared.update((source.name, bucket.collection) for bucket in delta._tally)
        self._trace(delta, owners or frozenset({None}))

    def _trace(self, delta: Delta, owners: frozenset[str | None]) -> None:
        samples: dict[Bucket, list[Change]] = {bucket: [] for bucket in delta._tally}
        for change in delta.changes:
            samples[bucket_of(change)].append(change)
        for bucket, count in delta._tally.items():
            log = self._activity.setdefault(bucket, deque(maxlen=_INTERVALS_KEPT))
            log.append(Activity(time.time(), owners, bucket, count, tuple(samples[bucket][:_SAMPLES_KEPT])))


def _covers(gap: Gap, delta: Delta) -> bool:
    if gap.path is not None:
        return any(f"{change.key}/".startswith(f"{gap.path}/") for change in delta.changes)
    return any(gap.collection in (None, bucket.collection) for bucket in delta._tally)


def _add_gaps(call: Call, gaps: Iterable[Gap]) -> None:
    for gap in gaps:
        if gap not in call.gaps:
            call.gaps.append(gap)
