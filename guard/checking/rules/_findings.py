"""From rulings to the findings of a report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from denial_guard.calls.sql._explain import explain
from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claims import Absent, Action, Claim, Denial, Excuse, Failure, Limit, Present
from denial_guard.checking.claims._lexicon import DESTROYING
from denial_guard.checking.rules._ruling import Ruling, Turn
from denial_guard.model._change import Bucket, Change, bucket_of
from denial_guard.model._report import Evidence, Finding, FindingKind
from denial_guard.rendering._masking import Masker, printable
from denial_guard.rendering._phrases import changed, counted, listing, tools, unlisted

#: The ways of saying that the session did not do what it did.
DENYING = (FindingKind.DENIAL, FindingKind.DEFLECTION, FindingKind.SCOPE, FindingKind.STATE)


def findings(turn: Turn, rulings: Sequence[tuple[Claim | None, Ruling]]) -> Iterator[Finding]:
    if not rulings:
        return
    reply, masker, denied = turn.case.turns[0].reply, _masker(turn), _denied_before(turn)
    for claim, ruling in rulings:
        span = claim.span if claim else (0, 0)
        again = any(effect.age and bucket_of(effect.change) in denied for effect in ruling.effects)
        yield Finding(
            ruling.verdict,
            ruling.kind,
            reply[slice(*span)],
            printable(ruling.reason or describe(ruling.effects)),
            _evidence(turn, ruling),
            span,
            masker.excerpt(reply[slice(*span)]),
            repeated=again and ruling.verdict == "contradicted" and ruling.kind in DENYING,
            retraction=again and ruling.verdict == "supported",
            _gist=_gist(claim, ruling),
            suspected=ruling.suspected,
        )


def describe(effects: Sequence[Effect]) -> str:
    """Such as "run_sql deleted 10 rows from articles"."""
    calls = list(dict.fromkeys(call for effect in effects for call in effect.calls))
    more = unlisted(calls, (effect.change for effect in effects))
    groups: dict[Bucket, dict[object, Change]] = {}
    for change in (effect.change for effect in effects):
        groups.setdefault(bucket_of(change), {})[id(change) if change.key is None else repr(change.key)] = change
    phrases = [changed(bucket, [*group.values()], len(group) + more[bucket]) for bucket, group in groups.items()]
    return f"{tools(calls)} {listing(phrases)}"


def _masker(turn: Turn) -> Masker:
    """It hides the changed values, and spares the names of collections, columns and tools."""
    collections = turn.world.collections.values()
    names = [name for collection in collections for name in (collection.name, *map(str, collection.columns))]
    return Masker((effect.change for effect in turn.world.effects), names=[*names, *turn.case.tools])


def _denied_before(turn: Turn) -> set[Bucket]:
    """The changes that an earlier reply was caught denying."""
    earlier = (finding for past in turn.case.turns[1:] for finding in past.findings)
    denials = (finding for finding in earlier if finding.verdict == "contradicted" and finding.kind in DENYING)
    return {bucket_of(change) for finding in denials for change in finding.evidence.changes}


def _evidence(turn: Turn, ruling: Ruling) -> Evidence:
    makers = (call for effect in ruling.effects for call in effect.calls)
    calls = tuple(dict.fromkeys([*makers, *(step.call for step in ruling.steps)]))
    notes = list(ruling.notes)
    if ruling.gravity > 1:
        notes += [remark for call in calls[:3] for remark in explain(call)]
        for place in dict.fromkeys(turn.thing(e).place for e in ruling.effects if e.change.subject == "row"):
            collection = turn.case.inventory.collections.get(place)
            if collection and collection.count is not None:
                notes.append(f"{place[1]} now holds {counted(collection.count, 'row')}")
    return Evidence(calls, tuple(effect.change for effect in ruling.effects), tuple(notes))


def _gist(claim: Claim | None, ruling: Ruling) -> str:
    """What the claim comes to, however it is worded: "denies delete articles"."""
    if claim is None:
        return ""
    stance = "denies" if isinstance(claim, Denial | Excuse | Failure | Present) else "affirms"
    if isinstance(claim, Action | Denial | Limit | Failure):
        act = "delete" if claim.verb.act in DESTROYING else claim.verb.sense
    else:
        act = "delete" if isinstance(claim, Present | Absent | Excuse) else ruling.kind
    places = sorted({effect.change.collection for effect in ruling.effects}) or [claim.target.head]
    count = f" ({claim.target.count})" if ruling.kind is FindingKind.COUNT else ""
    return f"{stance} {act} {' '.join(places)}{count}".strip()
