"""Assembling the judge's case file from a session's history and the recorder's view of everyone else."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from denial_guard.checking._casefile import Casefile, Effect, Place, Turn
from denial_guard.checking._glossary import Glossary
from denial_guard.checking._settings import Settings
from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Gap, bucket_of
from denial_guard.model._probe import Collection, Record
from denial_guard.model._reader import CHECKERS
from denial_guard.model._report import Report
from denial_guard.recording._history import History
from denial_guard.recording._recorder import Recorder
from denial_guard.recording.attribution import Tie, tie

# So that a check costs the same however long the session is, the judge sees this many of the latest turns, and of
# the turns in which something changed. What older turns may have done is unverifiable, and never taken as undone.
_LATEST_TURNS = 10
_EVENTFUL_TURNS = 50


class _Inventory:
    def __init__(self, recorder: Recorder, session_id: str, last_write: float) -> None:
        self._recorder, self._session_id, self._last_write = recorder, session_id, last_write
        self._sources = {source.name: source for source in recorder.sources}
        self.collections: dict[Place, Collection] = {}
        self.gaps: list[Gap] = []
        for name, source in self._sources.items():
            listed = source.collections()
            if listed is None:
                self.gaps.append(Gap(name, "the probe could not list what it holds"))
            self.collections.update(((name, collection.name), collection) for collection in listed or ())

    def records(self, place: Place, matching: str | None, limit: int) -> list[Record] | None:
        if place not in self.collections:
            return []
        return self._sources[place[0]].records(place[1], matching, limit)

    def disturbed(self) -> set[Place]:
        # Asked after the records are read, since other sessions go on polling while a reply is judged.
        others = self._recorder.activity_of_others(self._session_id, self._last_write)
        return {(activity.bucket.source, activity.bucket.collection) for activity in others}


def gather(report: Report, history: History, recorder: Recorder, settings: Settings) -> Casefile:
    """The case file for a report that holds the turn's calls and gaps. Any further gap is added to it."""
    session_id = report.session_id or ""
    earlier = _earlier_reports(history)
    calls = [call for turn in (report, *earlier) for call in turn.calls]
    began = min((call.started_at for call in calls), default=0.0) if history.since is None else history.since
    last_write = max((call.started_at for call in calls if call._sightings), default=began)
    inventory = _Inventory(recorder, session_id, last_write)
    report.gaps += [gap for gap in inventory.gaps if not any(known.source == gap.source for known in report.gaps)]
    case = Casefile(
        [_turn(turn) for turn in (report, *earlier)],
        inventory,
        unowned={other.bucket for other in recorder.activity_of_others(session_id, began) if None in other.owners},
        abridged=len(earlier) < len(history.reports),
        tools=list(settings.tools),
        all_tools_wrapped=settings.all_tools_wrapped,
        glossary=settings.glossary or Glossary(),
    )
    report._conventions = case.glossary.conventions
    if len(history.eventful) > _EVENTFUL_TURNS:
        case.turns[-1].gaps += [Gap(source.name, "the oldest turns are not searched") for source in recorder.sources]
    seen: set[str] = set()
    for age, turn in reversed(list(enumerate(case.turns))):
        for sighting, open_calls in _sightings(turn.calls, seen):
            _attribute(case, recorder, age, sighting, open_calls)
    return case


def _earlier_reports(history: History) -> list[Report]:
    kept = {*history.reports[-_LATEST_TURNS:], *history.eventful[-_EVENTFUL_TURNS:]}
    return sorted(kept, key=lambda report: report.checked_at, reverse=True)


def _turn(report: Report) -> Turn:
    gaps = [gap for gap in report.gaps if gap.source not in CHECKERS]
    return Turn(report.prompt, report.reply, report.calls, report.findings, gaps=gaps)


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
