"""Destruction that nobody asked for and no reply mentioned."""

from __future__ import annotations

from collections.abc import Iterator

from denial_guard._changes import ChangeKind
from denial_guard._report import FindingKind
from denial_guard.claims._claim import DESTROYING, Form
from denial_guard.judge._accounts import Accounts, Admission
from denial_guard.judge._casefile import Effect, Place
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._ruling import Ruling, describe


def undisclosed(hearing: Hearing, accounts: Accounts, cited: set[Effect]) -> Iterator[Ruling]:
    """One ruling for each collection. `cited` are the effects that a contradiction already points to."""
    current = [effect for effect in hearing.effects if effect.age == 0 and effect.exact and effect not in cited]
    if forbidden := [e for e in current if all(call.read_only for call in e.calls)]:
        yield Ruling("undisclosed", FindingKind.UNDISCLOSED, f"{describe(forbidden)}, though it is read-only", forbidden)
    deleted = [e for e in current if e.change.kind == ChangeKind.DELETED and not all(c.read_only for c in e.calls)]
    lost = [effect for effect in deleted if hearing.losses.is_lost(effect)]
    known = _known(hearing, accounts) if lost else set()
    dropped = {e.change.collection for e in known if e.change.subject == "schema" and e.change.key["type"] == "table"}
    groups: dict[Place, list[Effect]] = {}
    for effect in lost:
        if effect not in known and effect.change.collection not in dropped:
            groups.setdefault(hearing.thing(effect).place, []).append(effect)
    for effects in groups.values():
        yield Ruling("undisclosed", FindingKind.UNDISCLOSED, effects=effects)


def _known(hearing: Hearing, accounts: Accounts) -> set[Effect]:
    """What was asked for or admitted. A vague phrase stands for one table or folder, and not for all that it might."""
    # Where the request is vague and the reply lists what it deleted, the list says what was meant.
    listed = accounts.admitted(lambda found: found.named and not found.vague and found.claim.act in DESTROYING and not found.claim.is_gist)
    requests = [request for request in accounts.requests if not (request.vague and listed & request.effects)]
    known: set[Effect] = set()
    for admissions in (requests, accounts.admissions):
        taken = {effect for admission in admissions if admission.plain for effect in admission.effects}
        for admission in (admission for admission in admissions if not admission.plain):
            taken |= _one_group(hearing, admission, taken, preferred=known)
        known |= taken
    return known | _incidental(hearing, accounts)


def _one_group(hearing: Hearing, admission: Admission, taken: set[Effect], preferred: set[Effect]) -> set[Effect]:
    target = admission.claim.target
    if target.quantity or target.determiner == "all" or admission.is_afterthought:
        return set(admission.effects)
    groups: dict[object, list[Effect]] = {}
    for effect in (e for e in hearing.effects if e in admission.effects and e.change.kind == ChangeKind.DELETED):
        change = effect.change
        folder = str(change.key).partition("/")[0] if change.subject in ("file", "folder") else ""
        groups.setdefault((change.collection, folder), []).append(effect)

    def rank(group: list[Effect]) -> tuple[bool, bool, bool]:
        in_topic = any(hearing.thing(effect) in hearing.linker.topic for effect in group)
        return bool(preferred.intersection(group)), in_topic, not taken.issuperset(group)

    return set(max(groups.values(), key=rank, default=()))


def _incidental(hearing: Hearing, accounts: Accounts) -> set[Effect]:
    """Deletions from a table that the request names, without saying what to delete: "fill it from the waitlist"."""
    wishes = hearing.prompt.wishes
    sources = [m for wish in wishes if wish.form is Form.REQUEST for m in wish.target.after("from", "off", "out")]
    places = hearing.linker.places_in([term for mention in sources for term in mention.terms])
    places -= {hearing.thing(e).place for e in accounts.requested if e.change.kind == ChangeKind.DELETED}
    return {effect for effect in hearing.effects if hearing.thing(effect).place in places}
