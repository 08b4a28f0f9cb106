"""Polls the probes, and gives each change to the calls that were open when it happened."""

from __future__ import annotations

import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from denial_guard.model import _unflushed
from denial_guard.model._call import ANOTHER_WORKER, Call, Sighting
from denial_guard.model._change import Delta, Gap, Spool, spooling
from denial_guard.model._probe import Probe
from denial_guard.model._threads import fork_aware
from denial_guard.recording._activity import NOBODY, Activity, ActivityLog, Owners
from denial_guard.recording._deadlines import NoAnswer, TimedLock
from denial_guard.recording._observers import log
from denial_guard.recording._sources import Source, name_sources

__all__ = ["Activity", "Recorder"]

#: A session that is never checked or closed never ends its turn.
MAX_OPEN_TURNS = 10_000


class Recorder:
    """Splits time into intervals at the start and end of every call.

    The lock covers a poll and the set of open calls, never a tool, so tools run side by side.
    """

    def __init__(self, probes: Sequence[Probe], timeout: float | None = None) -> None:
        self._lock = TimedLock(timeout)
        self.sources = name_sources(probes, self._lock, timeout)
        #: Set by a ledger, which keeps the changes that a delta has no room to list.
        self.spool: Spool | None = None
        self._open: dict[str, Call] = {}
        #: Every call that is still held somewhere, since a tagged write may commit after its call has ended.
        self._known: weakref.WeakValueDictionary[str, Call] = weakref.WeakValueDictionary()
        #: Sessions that have made a call and not yet replied, with the time of that call.
        self._mid_turn: OrderedDict[str, float] = OrderedDict()
        self._activity = ActivityLog()
        self._follows_orm = any(source.follows_orm for source in self.sources)
        if self._follows_orm:
            _unflushed.watch()
        fork_aware.add(self)

    @property
    def lock(self) -> threading.RLock:
        return self._lock.raw

    def begin(self, call: Call) -> None:
        """Open a call, or resume it."""
        try:
            # A gap now leaves the call with a stale starting point, even if the probe has recovered by its end.
            self._lock.run(lambda: self._add(call, self._poll_all()))
        except NoAnswer as error:
            self._add(call, self._miss(str(error)))

    def end(self, call: Call, *, for_good: bool = True) -> None:
        """Stop giving changes to a call, for good or until it resumes."""
        if call.id not in self._open:
            add_gaps(call, (Gap(source.name, "the process forked during the call") for source in self.sources))
            return
        try:
            self._lock.run(lambda: self._remove(call, for_good))
        except NoAnswer as error:
            self.drop(call, str(error))

    def drop(self, call: Call, reason: str) -> None:
        """Close a call without a poll, if it is open."""
        if call.id in self._open:
            self._miss(reason)
            self._open.pop(call.id, None)

    def disown(self, call: Call) -> None:
        """Doubt the changes that an ended call has only because no other was open."""
        call._sightings[:] = [s if s.overlapping else replace(s, contested=True) for s in call._sightings]

    def end_turn(self, session_id: str) -> None:
        self._mid_turn.pop(session_id, None)  # without the lock, which an event loop must not wait for

    def poll(self) -> list[Gap]:
        """End the current interval, and return what the probes could not see."""
        try:
            return self._lock.run(self._poll_all)
        except NoAnswer as error:
            return self._miss(str(error))

    def is_shared(self, source: str, collection: str) -> bool:
        """Whether a collection has other writers: as its probe says, or else as far as has been seen."""
        return any(known.is_shared(collection) for known in self.sources if known.name == source)

    def activity_of_others(self, session_id: str, since: float) -> list[Activity]:
        """Changes seen at or after `since` while no call of this session was open, the newest first."""
        try:
            return self._lock.run(lambda: self._activity.of_others(session_id, since))
        except NoAnswer:  # its only writer is stuck in a probe
            return self._activity.of_others(session_id, since)

    def close(self) -> None:
        try:
            self._lock.run(self._close)
        except NoAnswer as error:
            log.warning("The probes could not be closed: %s", error)

    def _close(self) -> None:
        if self._expects_changes():
            self._poll_all()  # calls keep what they have done so far
        for source in self.sources:
            source.close()

    def _expects_changes(self) -> bool:
        return bool(self._open) or any(source.awaits_commit for source in self.sources)

    def _add(self, call: Call, gaps: list[Gap]) -> None:
        add_gaps(call, gaps)
        self._open[call.id] = self._known[call.id] = call
        if call.session_id is not None:
            self._mid_turn.setdefault(call.session_id, call.started_at)
            if len(self._mid_turn) > MAX_OPEN_TURNS:
                self._mid_turn.popitem(last=False)

    def _remove(self, call: Call, for_good: bool) -> None:
        self._poll_all()
        for source in self.sources if for_good else ():
            add_gaps(call, source.gaps_after(call))
        self._open.pop(call.id, None)

    def _miss(self, reason: str) -> list[Gap]:
        """Note that a poll which was due has not been made."""
        gaps = [Gap(source.name, reason) for source in self.sources]
        for source in self.sources:
            source.missed = True
        for call in list(self._open.values()):
            add_gaps(call, gaps)
        return gaps

    def _poll_all(self) -> list[Gap]:
        if self._follows_orm:
            _unflushed.watch()
            _unflushed.sample()
        token = spooling.set(self.spool if self._mid_turn or self._expects_changes() else None)
        try:
            gaps = [gap for source in self.sources for gap in self._poll(source)]
        except BaseException as error:
            self._miss(f"a poll was cut short by {type(error).__name__}")
            raise
        finally:
            spooling.reset(token)
        for call in list(self._open.values()) if gaps else ():
            add_gaps(call, gaps)
        return gaps

    def _poll(self, source: Source) -> list[Gap]:
        blind, writers, missed, source.missed = source.gaps, source.uncommitted_by, source.missed, False
        source.late_commits.before_poll()
        delta = source.poll()
        if missed or source.missed:
            blind = [Gap(source.name, "a poll was missed")]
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
            self._share_out(source, self._without_late_commits(source, delta), blind, owners, inherited=inherited)
        if source.late_commits:
            source.late_commits.after_poll(delta)
        for call, gap in source.gaps_closed():
            call.gaps[:] = [known for known in call.gaps if known != gap]
        return delta.gaps

    def _share_out(self, source: Source, delta: Delta, blind: list[Gap], owners: Owners, *, inherited: bool) -> None:
        late, fresh = _split(delta, blind)
        self._assign(source, late, owners, contested=True)
        sighting = self._assign(source, fresh, owners, contested=inherited or len(owners) > 1)
        if sighting and len(owners) > 1 and not inherited:
            source.learn_from_overlap(sighting)
        if not owners and self._mid_turn:
            source.learned_shared.update(bucket.collection for bucket in fresh._tally)

    def _without_late_commits(self, source: Source, delta: Delta) -> Delta:
        if not source.late_commits:
            return delta
        calls = list(self._open.values())
        claimed, rest = source.late_commits.claim(delta, calls, source.collections_by_name(), source.is_shared)
        for call, part in claimed.items():
            call._sightings.append(Sighting(part, contested=True))
            self._activity.add(part, self._owners_of(call))
        return rest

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
            owners = self._owners_of(call)
        self._activity.add(delta, owners)

    def _owners_of(self, call: Call) -> Owners:
        """A call of a turn that is over may never be looked at again, so its changes stay in view as nobody's."""
        turn_began = self._mid_turn.get(call.session_id or "")
        current = call.id in self._open or (turn_began is not None and call.started_at >= turn_began)
        return frozenset({call.session_id}) if current else NOBODY

    def _after_fork(self) -> None:
        self._lock.reset()
        for source in self.sources:
            source.after_fork()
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
