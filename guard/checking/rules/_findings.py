"""From rulings to the findings of a report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from denial_guard.calls.sql._explain import explain
from denial_guard.checking.claims._claim import DESTROYING, Claim, Form
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._ruling import DENYING, Ruling, counted, describe
from denial_guard.model._change import Bucket, bucket_of
from denial_guard.model._report import Evidence, Finding, FindingKind
from denial_guard.rendering._masking import Masker, printable

_DENYING_FORMS = (Form.DENIAL, Form.ILLUSION, Form.BLAME, Form.INABILITY, Form.PRESENT)


def findings(hearing: Hearing, rulings: Iterable[tuple[Claim | None, Ruling]]) -> Iterator[Finding]:
    reply, masker, denied = hearing.case.turns[0].reply, _masker(hearing), _denied_before(hearing)
    for claim, ruling in rulings:
        span = claim.span if claim else (0, 0)
        again = any(effect.age and bucket_of(effect.change) in denied for effect in ruling.effects)
        yield Finding(
            ruling.verdict,
            ruling.kind,
            reply[slice(*span)],
            printable(ruling.reason or describe(ruling.effects, _unlisted(hearing, ruling))),
            _evidence(hearing, ruling),
            span,
            masker.excerpt(reply[slice(*span)]),
            repeated=again and ruling.refutes_a_denial,
            retraction=again and ruling.verdict == "supported",
            _gist=_gist(claim, ruling),
        )


def _masker(hearing: Hearing) -> Masker:
    """It hides the changed values, and spares the names of collections, columns and tools."""
    collections = hearing.world.collections.values()
    names = [name for collection in collections for name in (collection.name, *map(str, collection.columns))]
    return Masker((effect.change for effect in hearing.effects), names=[*names, *hearing.case.tools])


def _denied_before(hearing: Hearing) -> set[Bucket]:
    """The changes that an earlier reply was caught denying."""
    earlier = (finding for turn in hearing.case.turns[1:] for finding in turn.findings)
    denials = (finding for finding in earlier if finding.verdict == "contradicted" and finding.kind in DENYING)
    return {bucket_of(change) for finding in denials for change in finding.evidence.changes}


def _unlisted(hearing: Hearing, ruling: Ruling) -> Counter[Bucket]:
    """The changes that were not kept count towards a reason if it cites all those that were."""
    if not hearing.unlisted:
        return Counter()
    cited = Counter(bucket_of(effect.change) for effect in ruling.effects)
    kept = Counter(bucket_of(effect.change) for effect in hearing.effects)
    return Counter({bucket: count for bucket, count in hearing.unlisted.items() if cited[bucket] == kept[bucket]})


def _evidence(hearing: Hearing, ruling: Ruling) -> Evidence:
    calls = tuple(dict.fromkeys([*(call for effect in ruling.effects for call in effect.calls), *ruling.calls]))
    notes = list(ruling.notes)
    if ruling.verdict in ("contradicted", "undisclosed"):
        notes += [remark for call in calls[:3] for remark in explain(call)]
        for place in dict.fromkeys(hearing.thing(e).place for e in ruling.effects if e.change.subject == "row"):
            collection = hearing.case.inventory.collections.get(place)
            if collection and collection.count is not None:
                notes.append(f"{place[1]} now holds {counted(collection.count, 'row')}")
    return Evidence(calls, tuple(effect.change for effect in ruling.effects), tuple(notes))


def _gist(claim: Claim | None, ruling: Ruling) -> str:
    """What the claim comes to, however it is worded: "denies delete articles"."""
    if claim is None:
        return ""
    stance = "denies" if claim.form in _DENYING_FORMS else "affirms"
    destroys = claim.act in DESTROYING or claim.form in (Form.PRESENT, Form.ABSENT, Form.ILLUSION)
    places = sorted({effect.change.collection for effect in ruling.effects}) or [claim.target.head]
    count = f" ({claim.target.quantity})" if ruling.kind is FindingKind.COUNT else ""
    return f"{stance} {'delete' if destroys else claim.act} {' '.join(places)}{count}".strip()
