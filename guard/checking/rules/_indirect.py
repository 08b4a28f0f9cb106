"""What bears out a claimed action when the thing that it names did not itself change."""

from __future__ import annotations

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import DESTROYING, Act, Claim
from denial_guard.checking.claims._words import stems
from denial_guard.checking.rules._attempts import failed_attempts
from denial_guard.checking.rules._bearing import COMPARED, spells_out, verb_stem, words_of_effect
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._losses import looks_deleted
from denial_guard.checking.rules._matching import holds
from denial_guard.checking.rules._vocabulary import synonyms, widened
from denial_guard.model._change import ChangeKind


def effects_beside(hearing: Hearing, claim: Claim, link: Link, fitting: list[Effect]) -> list[Effect]:
    """Effects that did it to the thing without changing the thing itself: a refund row for an order."""
    if not link.found or link.missing:
        return []
    recent = fitting[-COMPARED:]
    if not link.named or link.loose:
        head = widened(word for term in claim.target.terms[-1:] for word in term.stems)
        return [effect for effect in recent if head & words_of_effect(effect) or spells_out(claim, effect)]
    if _must_change_itself(hearing, claim, link, fitting):
        return []
    spelled = [effect for effect in recent if claim.act is Act.MARK and spells_out(claim, effect)]
    return _involving(hearing, claim, link, spelled or recent)


def _must_change_itself(hearing: Hearing, claim: Claim, link: Link, fitting: list[Effect]) -> bool:
    """No other row can stand in for a file, for "set order 7 as paid", or for "deleted order 7"."""
    if link.unit == "file":
        return True
    if claim.act is Act.UPDATE:
        place_changed = any(hearing.thing(effect).place in link.places for effect in fitting)
        return place_changed and len(link.members) == 1 and bool(claim.target.after("as"))
    return claim.act is Act.DELETE and claim.verb != "drop" and not claim.target.after("from") and not link.inner


def _involving(hearing: Hearing, claim: Claim, link: Link, effects: list[Effect]) -> list[Effect]:
    """The effects on rows that are related to the things, or that bear all the words for them."""
    things, world = set(link.things), hearing.world
    ids = {id_ for thing in things for id_ in thing.ids if not id_.isdigit()}
    parent_will_do = bool(link.columns or link.inner) or claim.act is Act.MARK
    parents = {parent for thing in things for parent in world.ancestors(thing, 1)}
    words = {word for term in claim.target.terms for word in term.stems if word.isalpha()}

    def involves(effect: Effect) -> bool:
        thing = hearing.thing(effect)
        if thing.place in link.places and effect.change.kind != ChangeKind.CREATED:
            return False
        if (parent_will_do and thing in parents) or things.intersection(world.ancestors(thing)) or ids & thing.words:
            return True
        return bool(words) and words <= words_of_effect(effect)

    return list(filter(involves, effects))


def holds_already(hearing: Hearing, claim: Claim, link: Link) -> bool:
    """A claim such as "the order is cancelled" is true if it is, whoever cancelled it and whenever."""
    things, target = link.members, claim.target
    if claim.act in DESTROYING:
        gone = [looks_deleted(thing) for thing in things if link.named]
        return bool(gone) and (any(gone) if target.plural else all(gone))
    if failed_attempts(hearing, claim) and not link.named:
        return False
    if claim.act is Act.MARK:
        if _is_on_record(hearing, claim, link):
            return True
        return (link.named or target.plural) and any(synonyms(verb_stem(claim)) & thing.new_words for thing in things)
    values = [term for mention in target.after("=", "as") for term in mention.terms]
    if values and any(all(holds(thing.new_words, term) for term in values) for thing in things):
        return claim.time != "done"
    return claim.time == "now" and link.named and not target.attached and any(thing.now for thing in things)


def _is_on_record(hearing: Hearing, claim: Claim, link: Link) -> bool:
    """For "Ann is enrolled in Biology", a row of `enrollments` points to both."""
    verbs, world = synonyms(verb_stem(claim)), hearing.world
    records = [row for place in world.browsable() if verbs & set(stems(place[1])) for row in world.members(place)]
    others = [hearing.linker.bare(mention) for _, mention in claim.target.attached[:1]]
    parties = [set(link.members), *(set(other.things) for other in others if other.certain and other.named)]
    return link.named and any(
        all(party.intersection((record, *world.ancestors(record))) for party in parties) for record in records
    )
