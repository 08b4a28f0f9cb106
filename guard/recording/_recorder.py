"""Polls the probes, and gives each change to the calls that were open when it happened."""

from __future__ import annotations

import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from denial_guard.model._call import ANOTHER_WORKER, Call, Sighting
from denial_guard.model._change import Delta, Gap, Spool, spooling
from denial_guard.model._probe import Probe
from denial_guard.model._threads import fork_aware
from denial_guard.recording._activity import NOBODY, Activity, ActivityLog, Owners
from denial_guard.recording._sources import Source, name_sources

__all__ = ["Activity", "Recorder"]

#: A session that is never checked or closed never ends its turn.
MAX_OPEN_TURNS = 10_000


class Recorder:
    """Splits time into intervals at the start and end of every call.

    The lock covers a poll and the set of open calls, never a tool, so tools run side by side.
    """

    def __init__(self, probes: Sequence[Probe]) -> None:
        self.sources = name_sources(probes)
        self.lock = threading.RLock()
        #: Set by a ledger, which keeps the changes that a delta has no room to list.
        self.spool: Spool | None = None
        self._open: dict[str, Call] = {}
        #: Every call that is still held somewhere, since a tagged write may commit after its call has ended.
        self._known: weakref.WeakValueDictionary[str, Call] = weakref.WeakValueDictionary()
        #: Sessions that have made a call and not yet replied, with the time of that call.
        self._mid_turn: OrderedDict[str, float] = OrderedDict()
        self._activity = ActivityLog()
        fork_aware.add(self)

    def begin(self, call: Call) -> None:
        """Open a call, or resume it."""
        with self.lock:
            # A gap now leaves the call with a stale starting point, even if the probe has recovered by its end.
            add_gaps(call, self.poll())
            self._open[call.id] = self._known[call.id] = call
            if call.session_id is not None:
                self._mid_turn.setdefault(call.session_id, call.started_at)
                if len(self._mid_turn) > MAX_OPEN_TURNS:
                    self._mid_turn.popitem(last=False)

    def end(self, call: Call, *, for_good: bool = True) -> None:
        """Stop giving changes to a call, for good or until it resumes."""
        with self.lock:
            if call.id not in self._open:
                add_gaps(call, (Gap(source.name, "the process forked during the call") for source in self.sources))
                return
            try:
                self.poll()
                for source in self.sources if for_good else ():
                    add_gaps(call, source.gaps_after(call))
            finally:
                self._open.pop(call.id, None)

    def drop(self, call: Call) -> None:
        """Close a call without a poll."""
        with self.lock:
            self._open.pop(call.id, None)

    def disown(self, call: Call) -> None:
        """Doubt the changes that are a call's only because no other was open."""
        with self.lock:
            call._sightings[:] = [s if s.overlapping else replace(s, contested=True) for s in call._sightings]

    def end_turn(self, session_id: str) -> None:
        self._mid_turn.pop(session_id, None)  # without the lock, which an event loop must not wait for

    def poll(self) -> list[Gap]:
        """End the current interval, and return what the probes could not see."""
        with self.lock:
            gaps = []
            token = spooling.set(self.spool if self._open or self._mid_turn else None)
            try:
                for source in self.sources:
                    gaps += self._poll(source)
            finally:
                spooling.reset(token)
            if gaps:
                for call in list(self._open.values()):
                    add_gaps(call, gaps)
            return gaps

    def is_shared(self, source: str, collection: str) -> bool:
        """Whether a collection has other writers: as its probe says, or else as far as has been seen."""
        return any(known.is_shared(collection) for known in self.sources if known.name == source)

    def activity_of_others(self, session_id: str, since: float) -> list[Activity]:
        """Changes seen at or after `since` while no call of this session was open, the newest first."""
        with self.lock:
            return self._activity.of_others(session_id, since)

    def close(self) -> None:
        with self.lock:
            if self._open:
                self.poll()  # running calls keep what they have done so far
            for source in self.sources:
                source.close()

    def _poll(self, source: Source) -> list[Gap]:
        blind, writers = source.gaps, source.uncommitted_by
        delta = source.poll()
        owners = frozenset(call.session_id for call in list(self._open.values()))
        if delta.uncommitted:
            source.uncommitted_by = writers or owners or NOBODY
        elif all(gap.collection or gap.path for gap in delta.gaps):  # a poll that saw nothing proves no commit
            source.uncommitted_by = None
        for call_id, part in delta._tagged.items():
            self._assign_tagged(call_id, part)
        if delta._tally:
            # A transaction that someone else began has ended, so what it wrote shows only now.
            inherited = writers is not None and not delta.uncommitted and writers != owners
            late, fresh = _split(delta, blind)
            self._assign(source, late, owners, contested=True)
            sighting = self._assign(source, fresh, owners, contested=inherited or len(owners) > 1)
            if sighting and len(owners) > 1 and not inherited:
                source.learn_from_overlap(sighting)
            if not owners and self._mid_turn:
                source.learned_shared.update(bucket.collection for bucket in fresh._tally)
        for call, gap in source.gaps_closed():
            call.gaps[:] = [known for known in call.gaps if known != gap]
        return delta.gaps

    def _assign(self, source: Source, delta: Delta, owners: Owners, *, contested: bool) -> Sighting | None:
        if not delta._tally:
            return None
        calls = list(self._open.values())
        sighting = Sighting(
            delta,
            contested=contested,
            overlapping=tuple(call._as_stand_in() for call in calls) if len(calls) > 1 else (),
            shared=any(source.is_shared(bucket.collection) for bucket in delta._tally),
        )
        for call in calls:
            call._sightings.append(sighting)
        self._activity.add(delta, owners or NOBODY)
        return sighting

    def _assign_tagged(self, call_id: str, delta: Delta) -> None:
        owners: Owners = frozenset({ANOTHER_WORKER}) if call_id == ANOTHER_WORKER else NOBODY
        if call := self._known.get(call_id):
            call._sightings.append(Sighting(delta, tagged=True))
            add_gaps(call, delta.gaps)
            turn_began = self._mid_turn.get(call.session_id or "")
            # A call of a turn that is over may never be looked at again, so its changes stay in view as nobody's.
            if call_id in self._open or (turn_began is not None and call.started_at >= turn_began):
                owners = frozenset({call.session_id})
        self._activity.add(delta, owners)

    def _after_fork(self) -> None:
        self.lock = threading.RLock()
        self._open = {}
        self._mid_turn = OrderedDict()


def _split(delta: Delta, blind: list[Gap]) -> tuple[Delta, Delta]:
    """The changes in places that the previous poll could not see, which may be of any age, and the others."""
    late = Delta()
    if not blind:
        return late, delta
    collections = {gap.collection for gap in blind if gap.path is None}
    folders = tuple("" if gap.path in ("", ".") else f"{gap.path}/" for gap in blind if gap.path is not None)
    if None in collections:
        return delta, late
    fresh = Delta()
    for change in delta.changes:
        on_disk = change.subject in ("file", "folder")
        paths = (change.key, (change.before or {}).get("path", change.key)) if on_disk else ()
        hidden = change.collection in collections or any(f"{path}/".startswith(folders) for path in paths)
        (late if hidden else fresh).add(change)
    for bucket in delta._unlisted():
        hidden = bucket.collection in collections or (bool(folders) and bucket.subject in ("file", "folder"))
        (late if hidden else fresh)._take_unlisted(delta, bucket)
    return late, fresh


def add_gaps(call: Call, gaps: Iterable[Gap]) -> None:
    if gaps := list(gaps):
        call.gaps[:] = dict.fromkeys([*call.gaps, *gaps])
