"""Assembling the judge's case file from a session's history and the recorder's view of everyone else."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from denial_guard._attribution import Tie, tie
from denial_guard._calls import Call, Sighting
from denial_guard._changes import Gap, bucket_of
from denial_guard._probe import Collection, Record
from denial_guard._recorder import Recorder
from denial_guard._report import Report
from denial_guard.judge._casefile import Casefile, Effect, Place, Turn
from denial_guard.judge._vocabulary import Glossary

if TYPE_CHECKING:
    from denial_guard._session import Session

# So that a check costs the same however long the session is, the judge sees this many of the latest turns, and of
# the turns in which something changed. What older turns may have done is unverifiable, and never taken as undone.
_LATEST_TURNS = 10
_EVENTFUL_TURNS = 50


class _Inventory:
    def __init__(self, recorder: Recorder) -> None:
        self._lock = recorder.lock
        self._sources = {source.name: source for source in recorder.sources}
        self.collections: dict[Place, Collection] = {}
        self.gaps: list[Gap] = []
        for name, source in self._sources.items():
            with self._lock:
                listed = source.collections()
            if listed is None:
                self.gaps.append(Gap(name, "the probe could not list what it holds"))
            self.collections.update(((name, collection.name), collection) for collection in listed or ())

    def records(self, place: Place, matching: str | None, limit: int) -> list[Record] | None:
        if place not in self.collections:
            return []
        with self._lock:
            return self._sources[place[0]].records(place[1], matching, limit)


def gather(report: Report, session: Session) -> Casefile:
    """The case file for a report that holds the turn's calls and gaps. Any further gap is added to it."""
    guard, history = session.guard, session._history
    inventory = _Inventory(guard._recorder)
    report.gaps += [gap for gap in inventory.gaps if not any(known.source == gap.source for known in report.gaps)]
    kept = {*history.reports[-_LATEST_TURNS:], *history.eventful[-_EVENTFUL_TURNS:]}
    reports = [report, *sorted(kept, key=lambda earlier: earlier.checked_at, reverse=True)]
    case = Casefile(
        [Turn(r.prompt, r.reply, r.calls, r.findings, gaps=list(r.gaps)) for r in reports],
        inventory,
        tools=list(guard._tools),
        all_tools_wrapped=guard._all_tools_wrapped,
        glossary=guard._glossary or Glossary(),
        abridged=len(kept) < len(history.reports),
    )
    if len(history.eventful) > _EVENTFUL_TURNS:
        case.turns[-1].gaps += [
            Gap(s.name, "the session's oldest turns are not searched") for s in guard._recorder.sources
        ]
    seen: set[str] = set()
    for age, turn in reversed(list(enumerate(case.turns))):
        for sighting, calls in _sightings(turn.calls, seen):
            _attribute(case, guard._recorder, age, sighting, calls)
    _add_others(case, session)
    return case


def _sightings(calls: Sequence[Call], seen: set[str]) -> Iterator[tuple[Sighting, tuple[Call, ...]]]:
    """Each interval once, in order, with the calls that were open in it."""
    found: dict[str, tuple[Sighting, list[Call]]] = {}
    for call in calls:
        for sighting in list(call._sightings):
            if sighting.id not in seen:
                found.setdefault(sighting.id, (sighting, []))[1].append(call)
    seen.update(found)
    return (
        (sighting, tuple(open_calls)) for sighting, open_calls in sorted(found.values(), key=lambda pair: pair[0].at)
    )


def _attribute(case: Casefile, recorder: Recorder, age: int, sighting: Sighting, calls: tuple[Call, ...]) -> None:
    turn, delta = case.turns[age], sighting.delta
    disputed = {
        bucket
        for bucket in delta._tally
        if not sighting.tagged and (sighting.contested or recorder.is_shared(bucket.source, bucket.collection))
    }
    source = next(iter(disputed)).source if disputed else None
    collections = {name: c for (owner, name), c in case.inventory.collections.items() if owner == source}
    for change in delta.changes:
        if not disputed or bucket_of(change) not in disputed:
            turn.effects.append(Effect(change, calls, age))
            continue
        ties = {call: tie(call, change, sighting, collections) for call in calls}
        best = max(ties.values())
        if best is Tie.NONE:
            case.unowned.add(bucket_of(change))
        else:
            turn.effects.append(Effect(change, tuple(c for c in calls if ties[c] is best), age, best is Tie.EXACT))
    for bucket, number in delta._unlisted().items():
        if bucket in disputed:
            case.unowned.add(bucket)
        else:
            turn.unlisted[bucket] += number


def _add_others(case: Casefile, session: Session) -> None:
    calls = [call for turn in case.turns for call in turn.calls]
    began = min((call.started_at for call in calls), default=0.0)
    last_write = max((call.started_at for call in calls if call._sightings), default=0.0)
    recorder = session.guard._recorder
    with recorder.lock:
        others = recorder.activity_of_others(session.id, began if session._since is None else session._since)
    case.unowned.update(activity.bucket for activity in others if None in activity.owners)
    recent = (activity.bucket for activity in others if activity.at >= last_write)
    case.disturbed = {(bucket.source, bucket.collection) for bucket in (*recent, *case.unowned)}
