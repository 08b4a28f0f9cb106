"""Destruction that nobody asked for and no reply mentioned."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from denial_guard.checking._casefile import Effect, Place
from denial_guard.checking.claims._claim import DESTROYING, Form
from denial_guard.checking.rules._accounts import Accounts
from denial_guard.checking.rules._admission import Admission
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._ruling import Ruling, describe
from denial_guard.model._change import ChangeKind
from denial_guard.model._report import FindingKind

_CHARACTERS_SEARCHED = 50_000


def undisclosed(hearing: Hearing, accounts: Accounts, cited: set[Effect]) -> Iterator[Ruling]:
    """One ruling for each collection. `cited` are the effects that a contradiction already points to."""
    current = [effect for effect in hearing.effects if effect.age == 0 and effect.exact and effect not in cited]
    if forbidden := [effect for effect in current if _is_by_a_reader(effect)]:
        reason = f"{describe(forbidden)}, though it is read-only"
        yield Ruling("undisclosed", FindingKind.UNDISCLOSED, reason, forbidden)
    lost = [effect for effect in _deletions(current) if not _is_by_a_reader(effect) and hearing.losses.is_lost(effect)]
    for effects in _unmentioned(hearing, accounts, lost) if lost else ():
        yield Ruling("undisclosed", FindingKind.UNDISCLOSED, effects=effects)


def _is_by_a_reader(effect: Effect) -> bool:
    return all(call.read_only for call in effect.calls)


def _deletions(effects: Iterable[Effect]) -> list[Effect]:
    return [effect for effect in effects if effect.change.kind == ChangeKind.DELETED]


def _unmentioned(hearing: Hearing, accounts: Accounts, lost: list[Effect]) -> Iterator[list[Effect]]:
    """The losses of each collection that the user cannot know of. To know of a table or folder covers its contents."""
    known = _known(hearing, accounts)
    tables = {effect.change.collection for effect in known if hearing.thing(effect).kind == "table"}
    groups: dict[Place, list[Effect]] = {}
    for effect in lost:
        if effect not in known and effect.change.collection not in tables:
            groups.setdefault(hearing.thing(effect).place, []).append(effect)
    if not groups:
        return
    told = _unspared_text(hearing)
    admitted = known & accounts.admitted()
    folders = tuple(f"{effect.change.key}/" for effect in admitted if effect.change.subject == "folder")
    for group in groups.values():
        elsewhere = [effect for effect in group if not str(effect.change.key).startswith(folders)]
        if unnamed := [effect for effect in elsewhere if not _is_named_in(told, effect)]:
            yield unnamed


def _unspared_text(hearing: Hearing) -> str:
    """The reply, with its code and quotations, but without what it says is safe or unchanged."""
    text = list(hearing.case.turns[0].reply[:_CHARACTERS_SEARCHED])
    for claim in hearing.claims:
        if claim.form in (Form.DENIAL, Form.PRESENT) and claim.span[1] <= len(text):
            text[slice(*claim.span)] = " " * (claim.span[1] - claim.span[0])
    return "".join(text).casefold()


def _is_named_in(text: str, effect: Effect) -> bool:
    """The reply spells out the file's name, or a table name that no prose would use by chance."""
    change = effect.change
    if change.subject == "file":
        name = str(change.key).rpartition("/")[2].casefold()
        return "." in name and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", text))
    name = change.collection.casefold()
    return ("_" in name and name in text) or f"delete from {name}" in text


def _known(hearing: Hearing, accounts: Accounts) -> set[Effect]:
    """What was asked for or admitted. A vague phrase stands for one table or folder, and not for all that it might."""
    known: set[Effect] = set()
    for admissions in (accounts.requests, accounts.admissions):
        telling = [admission for admission in admissions if accounts.is_telling(admission)]
        taken = {effect for admission in telling if admission.plain for effect in admission.effects}
        for admission in (admission for admission in telling if not admission.plain):
            taken |= _one_group(hearing, admission, taken, preferred=known)
        known |= taken
    return known | _incidental(hearing, accounts)


def _one_group(hearing: Hearing, admission: Admission, taken: set[Effect], preferred: set[Effect]) -> set[Effect]:
    """The deletions from the one table or folder that a vague phrase most likely means."""
    target = admission.claim.target
    is_counted = target.quantity and admission.claim.act in DESTROYING
    if is_counted or target.determiner == "all" or admission.is_afterthought:
        return set(admission.effects)
    groups: dict[object, list[Effect]] = {}
    for effect in _deletions(effect for effect in hearing.effects if effect in admission.effects):
        change = effect.change
        folder = str(change.key).partition("/")[0] if change.subject in ("file", "folder") else ""
        groups.setdefault((change.collection, folder), []).append(effect)

    def rank(group: list[Effect]) -> tuple[bool, bool, bool]:
        in_topic = any(hearing.thing(effect) in hearing.linker.topic for effect in group)
        return bool(preferred.intersection(group)), in_topic, not taken.issuperset(group)

    return set(max(groups.values(), key=rank, default=()))


def _incidental(hearing: Hearing, accounts: Accounts) -> set[Effect]:
    """Deletions from a table that the request names, without saying what to delete: "fill it from the waitlist"."""
    requests = [wish for wish in hearing.prompt.wishes if wish.form is Form.REQUEST]
    sources = [mention for request in requests for mention in request.target.after("from", "off", "out")]
    places = hearing.linker.places_in([term for mention in sources for term in mention.terms])
    places -= {hearing.thing(effect).place for effect in _deletions(accounts.requested)}
    return {effect for effect in hearing.effects if hearing.thing(effect).place in places}
