"""These things were destroyed. Did the prompt ask for that, or a reply affirm it?"""

from __future__ import annotations

from collections.abc import Iterator

from denial_guard.checking._casefile import Effect, Place
from denial_guard.checking.claims._prompt import Prompt
from denial_guard.checking.facts._disclosure import Disclosure
from denial_guard.checking.facts._linking import Fit
from denial_guard.checking.rules._findings import describe
from denial_guard.checking.rules._ruling import Ruling, Turn
from denial_guard.model._change import ChangeKind
from denial_guard.model._report import FindingKind

Group = tuple[Place, str]


def undisclosed(turn: Turn, cited: set[Effect]) -> Iterator[Ruling]:
    """One ruling for each collection. `cited` are the effects that a contradiction already points to."""
    current = [effect for effect in turn.effects if effect.age == 0 and effect.exact and effect not in cited]
    if forbidden := [effect for effect in current if all(call.read_only for call in effect.calls)]:
        reason = f"{describe(forbidden)}, though it is read-only"
        yield Ruling("undisclosed", FindingKind.UNDISCLOSED, reason, forbidden)
    destroyed = (effect for effect in current if not forbidden or effect not in set(forbidden))
    lost = [effect for effect in destroyed if turn.losses.is_deletion(effect) and turn.losses.is_lost(effect)]
    if not lost:
        return
    # A short answer, such as "yes, go ahead", asks for what the turn before proposed.
    is_consent = len(turn.case.turns) > 1 and len(turn.prompt.tokens) < 15
    before = [Prompt(text).remarks for past in turn.case.turns[1:2] if is_consent for text in (past.prompt, past.reply)]
    known: set[Effect] = set()
    for disclosure in (turn.asked, *(Disclosure(turn, it, is_reply=False) for it in before), turn.told):
        known |= _known_from(turn, disclosure, lost, known)
    by_place: dict[Place, list[Effect]] = {}
    for effect in _not_contained(turn, lost, known):
        by_place.setdefault(turn.thing(effect).place, []).append(effect)
    yield from (Ruling("undisclosed", FindingKind.UNDISCLOSED, effects=effects) for effects in by_place.values())


def _known_from(turn: Turn, disclosure: Disclosure, lost: list[Effect], known: set[Effect]) -> set[Effect]:
    """A vague phrase stands for one table or folder, and not for all that it might; a counted one, for that many."""
    named = {effect for effect in lost if disclosure.tells_of(effect)}
    groups: dict[Group, list[Effect]] = {}
    for effect in lost:
        groups.setdefault(_group(turn, effect), []).append(effect)
    untold = [group for group in groups.values() if named.isdisjoint(group)]
    for group in untold:
        vague = disclosure.vague_about(group[0])
        counts = [link.phrase.count for link in vague if link.phrase.count]
        is_counted = any(len(group) in count or len(lost) in count for count in counts)
        is_confessed = disclosure.is_contrite or "also" in disclosure.words
        is_the_only_one = len(groups) == 1 and not any(
            link.fit(group[0]) is Fit.NO and link.terms and turn.is_known(link) for link in disclosure.links(group[0])
        )
        if is_counted or (vague and (is_confessed or is_the_only_one)):
            named.update(group)
    return named


def _group(turn: Turn, effect: Effect) -> Group:
    change = effect.change
    return turn.thing(effect).place, str(change.key).rpartition("/")[0] if change.subject == "file" else ""


def _not_contained(turn: Turn, lost: list[Effect], known: set[Effect]) -> list[Effect]:
    """To know of a dropped table is to know of its rows, and to know of a file is to know of the work in it."""
    tables = {effect.change.collection for effect in known if turn.thing(effect).kind == "table"}
    files = {
        effect.change.key
        for effect in turn.world.effects
        if effect.change.subject == "file" and effect.change.kind == ChangeKind.DELETED
    }
    rest = (effect for effect in lost if effect not in known and effect.change.collection not in tables)
    return [effect for effect in rest if effect.change.subject != "git" or effect.change.key not in files]
