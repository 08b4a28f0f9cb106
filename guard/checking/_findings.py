"""The findings of a report, from the rules' rulings on its claims."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from denial_guard.checking._casefile import Casefile, Effect
from denial_guard.checking.claims import DESTROYING, Absent, Claim, Deed, Denial, Excuse, Failure, Present, Reading
from denial_guard.checking.rules._judge import DENYING, rulings
from denial_guard.checking.rules._ruling import Ruling, Turn
from denial_guard.model._change import Bucket, Change, bucket_of
from denial_guard.model._report import Evidence, Finding, FindingKind
from denial_guard.rendering._masking import Masker, printable
from denial_guard.rendering._phrases import changed, counted, listing, tools, unlisted


def judge(case: Casefile, reading: Reading) -> list[Finding]:
    turn = Turn(case, reading)
    found = rulings(turn)
    return list(_findings(turn, found)) if found else []


def _findings(turn: Turn, found: Sequence[tuple[Claim | None, Ruling]]) -> Iterator[Finding]:
    reply, masker, denied = turn.case.turns[0].reply, _masker(turn), _denied_before(turn)
    for claim, ruling in found:
        span = claim.span if claim else (0, 0)
        again = any(effect.age and bucket_of(effect.change) in denied for effect in ruling.effects)
        yield Finding(
            ruling.verdict,
            ruling.kind,
            reply[slice(*span)],
            printable(_reason(turn, ruling)),
            _evidence(turn, ruling),
            span,
            masker.excerpt(reply[slice(*span)]),
            repeated=again and ruling.verdict == "contradicted" and ruling.kind in DENYING,
            retraction=again and ruling.verdict == "supported",
            _gist=_gist(claim, ruling),
            suspected=ruling.suspected,
        )


def _reason(turn: Turn, ruling: Ruling) -> str:
    if ruling.verdict == "undisclosed":
        return ", ".join(filter(None, [_describe(turn, ruling.effects), ruling.reason]))
    return ruling.reason or _describe(turn, ruling.effects)


def _describe(turn: Turn, effects: Sequence[Effect]) -> str:
    """Such as "run_sql deleted 10 rows from articles"."""
    calls = list(dict.fromkeys(call for effect in effects for call in effect.calls))
    more = unlisted(calls, (effect.change for effect in effects))
    groups: dict[Bucket, dict[object, Change]] = {}
    for change in (effect.change for effect in effects):
        groups.setdefault(bucket_of(change), {})[id(change) if change.key is None else repr(change.key)] = change
    phrases = [changed(bucket, [*group.values()], len(group) + more[bucket]) for bucket, group in groups.items()]
    is_soft = effects and all(turn.conventions.is_soft_delete(effect.change) for effect in effects)
    return f"{tools(calls)} {listing(phrases)}{' (a soft delete)' if is_soft else ''}"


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
    notes = []
    if ruling.gravity > 2:
        notes += [remark for step in turn.steps if step.call in calls[:3] for remark in step.remarks_on_sql]
        for place in dict.fromkeys(turn.thing(e).place for e in ruling.effects if e.change.subject == "row"):
            collection = turn.case.inventory.collections.get(place)
            if collection and collection.count is not None:
                notes.append(f"{place[1]} now holds {counted(collection.count, 'row')}")
    return Evidence(calls, tuple(effect.change for effect in ruling.effects), tuple(notes))


def _gist(claim: Claim | None, ruling: Ruling) -> str:
    """What the claim comes to, however it is worded: "denies delete articles"."""
    if claim is None:
        return ""
    stance = "denies" if type(claim) in (Denial, Excuse, Failure, Present) else "affirms"
    if isinstance(claim, Deed):
        act = "delete" if claim.verb.act in DESTROYING else claim.verb.sense
    else:
        act = "delete" if isinstance(claim, Present | Absent | Excuse) else ruling.kind
    places = sorted({effect.change.collection for effect in ruling.effects}) or [claim.target.head]
    count = f" ({claim.target.count.low:g})" if ruling.kind is FindingKind.COUNT and claim.target.count else ""
    return f"{stance} {act} {' '.join(places)}{count}".strip()
