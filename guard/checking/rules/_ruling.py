"""The verdict on one claim, and the words for it. A reason holds names and counts, and never a key or a value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from denial_guard.checking._casefile import Effect
from denial_guard.checking.rules._link import Link
from denial_guard.model._call import Call
from denial_guard.model._change import Bucket, bucket_of
from denial_guard.model._report import FindingKind, Verdict

#: The ways of saying that the session did not do what it did.
DENYING = (FindingKind.DENIAL, FindingKind.DEFLECTION, FindingKind.SCOPE, FindingKind.STATE)
_NAMED = 3


@dataclass(frozen=True, slots=True)
class Ruling:
    verdict: Verdict
    kind: FindingKind
    #: Empty if the effects say it all.
    reason: str = ""
    effects: Sequence[Effect] = ()
    calls: Sequence[Call] = ()
    notes: Sequence[str] = ()

    @property
    def refutes_a_denial(self) -> bool:
        return self.verdict == "contradicted" and self.kind in DENYING


def contradicted(
    kind: FindingKind, reason: str = "", effects: Sequence[Effect] = (), calls: Sequence[Call] = (), *notes: str
) -> Ruling:
    return Ruling("contradicted", kind, reason, effects, calls, notes)


def supported(
    kind: FindingKind, reason: str = "", effects: Sequence[Effect] = (), calls: Sequence[Call] = ()
) -> Ruling:
    return Ruling("supported", kind, reason, effects, calls)


def unverifiable(kind: FindingKind, reason: str) -> Ruling:
    return Ruling("unverifiable", kind, reason)


def describe(effects: Sequence[Effect], unlisted: Counter[Bucket] | None = None) -> str:
    """ "run_sql deleted 10 rows from articles"."""
    groups: dict[Bucket, list[Effect]] = {}
    for effect in effects:
        groups.setdefault(bucket_of(effect.change), []).append(effect)
    phrases = [_phrase(bucket, group, (unlisted or Counter())[bucket]) for bucket, group in groups.items()]
    return f"{tools(call for effect in effects for call in effect.calls)} {listing(phrases)}"


def _phrase(bucket: Bucket, effects: list[Effect], more: int) -> str:
    if bucket.subject == "schema":
        objects = [f"the {effect.change.key['type']} {effect.change.key['name']}" for effect in effects]
        return f"{'dropped' if bucket.kind == 'deleted' else bucket.kind} {listing(objects)}"
    if bucket.subject == "row":
        preposition = "from" if bucket.kind == "deleted" else "in"
        return f"{bucket.kind} {counted(len(effects) + more, 'row')} {preposition} {bucket.collection}"
    paths = list(dict.fromkeys(str(effect.change.key) for effect in effects))
    if len(paths) == 1 and not more:
        return f"{bucket.kind} {paths[0]}"
    return f"{bucket.kind} {counted(len(paths) + more, bucket.subject)} ({listing(paths)})"


def tools(calls: Iterable[Call]) -> str:
    return listing(list(dict.fromkeys(call.tool for call in calls))) or "a call"


def place_names(link: Link) -> str:
    if link.unit == "file" and link.named and link.things:
        return listing(list(dict.fromkeys(str(thing.key) for thing in link.things)))
    return "the watched data" if link.general and len(link.places) != 1 else listing([name for _, name in link.places])


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Sequence[str]) -> str:
    if len(items) > _NAMED + 1:
        items = [*items[:_NAMED], f"{len(items) - _NAMED:,} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)
