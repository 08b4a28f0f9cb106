"""Assertions on exactly what changed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from denial_guard._session import Session
from denial_guard.model._call import Call
from denial_guard.model._change import Bucket, Change, ChangeKind, Delta, bucket_of
from denial_guard.model._errors import UsageTypeError

#: For each collection, how many changes there were, or to which keys.
Expected = Mapping[str, int | Collection[Any]]
#: A kind of change and the collection that it was made to.
_Place = tuple[ChangeKind, str]

_SHOWN = 10


def assert_changes(
    subject: Session | Call,
    *,
    created: Expected | None = None,
    updated: Expected | None = None,
    deleted: Expected | None = None,
    moved: Expected | None = None,
) -> None:
    """Assert that a session or a call made these changes and no others.

    Each argument maps a table, or "files", "folders" or "schema", to a count or to a list of keys. It also fails if
    a probe could not see, or if a store that is not shared changed outside the session's calls.
    """
    __tracebackhide__ = True
    kinds = zip(ChangeKind, (created, updated, deleted, moved), strict=True)
    expected = {(kind, name): value for kind, given in kinds for name, value in _validated(kind, given).items()}
    calls, unseen = _evidence(subject)
    delta = _merged(calls)
    problems = [*_differences(delta, expected), *unseen]
    if problems:
        raise AssertionError(_message(problems, delta.changes))


def assert_no_changes(subject: Session | Call) -> None:
    """Assert that a session or a call changed nothing, and that the probes could see that."""
    __tracebackhide__ = True
    assert_changes(subject)


def _validated(kind: ChangeKind, given: object) -> Expected:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or any(
        isinstance(value, str | Mapping) or not isinstance(value, int | Collection) for value in given.values()
    ):
        raise UsageTypeError(f'{kind}= maps each collection to a count or a list of keys, as in {{"users": [1, 2]}}.')
    return given


def _evidence(subject: Session | Call) -> tuple[list[Call], list[str]]:
    """The calls, and each reason to doubt that they hold every change."""
    if isinstance(subject, Call):
        return [subject], [f"could not see {gap}" for gap in subject.gaps]
    if not isinstance(subject, Session):
        raise UsageTypeError(f"Pass a Session or a Call, not {type(subject).__name__}.")
    recorder, calls = subject.guard._recorder, subject.calls
    with recorder.lock:
        gaps = dict.fromkeys([*recorder.poll(), *(gap for call in calls for gap in call.gaps)])
        others = (
            [] if subject._history.since is None else recorder.activity_of_others(subject.id, subject._history.since)
        )
    declared_shared = {source.name for source in recorder.sources if source.shared}
    strays: Counter[_Place] = Counter()
    for activity in others:
        if activity.bucket.source not in declared_shared:
            strays[_place(activity.bucket)] += activity.count
    doubts = [f"{name}: {number} {kind} outside the session's calls" for (kind, name), number in strays.items()]
    return calls, [*doubts, *(f"could not see {gap}" for gap in gaps)]


def _merged(calls: Iterable[Call]) -> Delta:
    """Parallel and nested calls share what was seen while they overlapped, which must count once."""
    delta = Delta()
    for sighting in {sighting.id: sighting for call in calls for sighting in call._sightings}.values():
        delta._merge(sighting.delta)
    return delta


def _differences(delta: Delta, expected: Mapping[_Place, int | Collection[Any]]) -> Iterable[str]:
    counts: Counter[_Place] = Counter()
    for bucket, number in delta._tally.items():
        counts[_place(bucket)] += number
    changes: defaultdict[_Place, list[Change]] = defaultdict(list)
    for change in delta.changes:
        changes[_place(bucket_of(change))].append(change)
    for place in dict.fromkeys([*expected, *counts]):
        (kind, name), wanted = place, expected.get(place, 0)
        if isinstance(wanted, int):
            if wanted != counts[place]:
                yield f"{name}: {counts[place]} {kind}, expected {wanted}"
        elif len(changes[place]) < counts[place]:
            yield f"{name}: {counts[place]} {kind}, too many to compare by key; give a count"
        else:
            yield from _key_differences(place, changes[place], wanted)


def _key_differences(place: _Place, changes: list[Change], wanted: Collection[Any]) -> Iterable[str]:
    kind, name = place
    spellings = [_spellings(change) for change in changes]
    if extra := [forms[0] for forms in spellings if not any(key in forms for key in wanted)]:
        yield f"{name}: {kind} but not expected: {_listed(extra)}"
    if missing := [key for key in wanted if not any(key in forms for forms in spellings)]:
        yield f"{name}: expected but not {kind}: {_listed(missing)}"


def _spellings(change: Change) -> list[Any]:
    """The ways to write a change's key, the shortest first."""
    key = change.key
    if not isinstance(key, Mapping):
        return [key]
    if change.subject == "schema":
        return [key["name"], key]
    values = tuple(key.values())
    return [values[0], values, key] if len(values) == 1 else [values, key]


def _place(bucket: Bucket) -> _Place:
    return bucket.kind, {"folder": "folders", "schema": "schema"}.get(bucket.subject, bucket.collection)


def _listed(keys: list[Any]) -> str:
    more = f" and {len(keys) - _SHOWN} more" if len(keys) > _SHOWN else ""
    return ", ".join(map(repr, keys[:_SHOWN])) + more


def _message(problems: list[str], changes: list[Change]) -> str:
    lines = ["The changes are not the expected ones:", *(f"  {problem}" for problem in problems)]
    if changes:
        lines += ["", *(change.diff() for change in changes[:_SHOWN])]
    return "\n".join(lines)
