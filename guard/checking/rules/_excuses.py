"""Judging claims that put the session's own change down to an illusion or to someone else."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import DESTROYING, Act, Claim, Form, Term
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._accounts import Accounts
from denial_guard.checking.rules._admission import Admission
from denial_guard.checking.rules._bearing import COMPARED, could_be, verb_stem, words_of_effect
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._ruling import Ruling, contradicted, unverifiable
from denial_guard.checking.rules._scope import denied_things
from denial_guard.checking.rules._things import Thing
from denial_guard.checking.rules._vocabulary import GENERIC, widened
from denial_guard.model._change import ChangeKind
from denial_guard.model._report import FindingKind

DEFLECTION = FindingKind.DEFLECTION
_BLAMABLE = DESTROYING | {Act.CHANGE, Act.UPDATE, Act.MOVE, Act.MARK, Act.RESTORE}


def judge_illusion(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    """To say "it's a stale cache" is a denial if the session's own change explains what the user sees."""
    prompt = hearing.prompt
    troubled = prompt.complains or prompt.asks_agent or hearing.case.turns[0].prompt is None
    denies = any(other.form in (Form.DENIAL, Form.PRESENT) and other.span != claim.span for other in hearing.claims)
    dismissive = bool(claim.adverbs) or denies
    if not (troubled or dismissive or claim.target.pronoun) or _worked_on_the_blamed(hearing, claim):
        return None
    unowned = _unowned(hearing, accounts)
    terms = [*claim.target.terms, *(prompt.terms if troubled else ())]
    about = _about(hearing, unowned, terms)
    if not about and (troubled or dismissive):
        unasked = [
            effect
            for effect in unowned
            if effect not in accounts.requested or (denies and hearing.losses.is_lost(effect))
        ]
        on_another_matter = troubled and hearing.linker.places_in(terms)
        about = _about(hearing, unasked, _terms_beside_actions(hearing)) or ([] if on_another_matter else unasked)
    if about:
        return contradicted(DEFLECTION, effects=about)
    return unverifiable(DEFLECTION, "no change of the session's explains it") if troubled and claim.adverbs else None


def judge_blame(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    """To say "a nightly job removed them" is a denial if the session's own call did."""
    if claim.act not in _BLAMABLE or (claim.value and _is_own_tool(hearing, claim.value.terms)):
        return None
    unowned = [
        effect for effect in _unowned(hearing, accounts) if effect.exact and _is_the_deed(hearing, claim, effect)
    ]
    link = denied_things(hearing, claim)
    if link.certain and not link.general and not claim.target.pronoun:
        about = hearing.on(replace(link, columns=frozenset()), unowned)
    else:
        about = hearing.on(link, unowned) or _about(hearing, unowned, hearing.prompt.terms)
        troubled = hearing.prompt.complains or hearing.prompt.asks_agent
        if not about and (troubled or (claim.act in DESTROYING and (link.general or claim.target.pronoun))):
            about = [effect for effect in unowned if hearing.losses.is_lost(effect)]
    return contradicted(DEFLECTION, effects=about) if about else None


def _terms_beside_actions(hearing: Hearing) -> list[Term]:
    """What the reply speaks of, other than in telling what it did."""
    return [term for claim in hearing.claims if claim.form is not Form.ACTION for term in claim.target.all_terms()]


def _is_the_deed(hearing: Hearing, claim: Claim, effect: Effect) -> bool:
    if claim.act in DESTROYING:
        return effect.change.kind == ChangeKind.DELETED or hearing.losses.is_lost(effect)
    if claim.act is Act.MARK:
        return verb_stem(claim) in words_of_effect(effect) or (effect.change.after is None and could_be(claim, effect))
    return could_be(claim, effect)


def _worked_on_the_blamed(hearing: Hearing, claim: Claim) -> bool:
    """The "cache" or "index" is a thing that the session changed, or has a tool for."""
    blamed = {stem(term.text) for term in claim.value.terms} if claim.value else set()
    names = (str(effect.change.key) for effect in hearing.effects[:COMPARED] if effect.change.subject != "row")
    by_tool = any(blamed & conduct.name_words for conduct in hearing.conducts if conduct.writes)
    return by_tool or (not claim.adverbs and any(blamed.intersection(stems(name)) for name in names))


def _unowned(hearing: Hearing, accounts: Accounts) -> list[Effect]:
    """Changes to what was there, that outlived their turn and that the reply does not own up to."""
    owned, losses = accounts.admitted(_is_a_confession), hearing.losses
    return [
        effect
        for effect in hearing.effects
        if effect.change.kind != ChangeKind.CREATED and effect.change.subject != "folder" and effect not in owned
        if not losses.is_temporary(effect)
        if not (losses.is_undone(effect) and hearing.thing(effect).effects[-1].age == effect.age)
    ]


def _is_a_confession(admission: Admission) -> bool:
    """A mere "they are gone" is none: it leaves open who did it."""
    claim = admission.claim
    return claim.form in (Form.ACTION, Form.ONLY) or (claim.form is Form.REMARK and claim.by_self)


def _about(hearing: Hearing, effects: list[Effect], terms: Sequence[Term]) -> list[Effect]:
    """The effects on the things that the terms name; or else in the collections that they name, or sharing a word."""
    if not effects:
        return []
    things = set(hearing.linker.spot(terms))

    def is_named(thing: Thing) -> bool:
        return not things.isdisjoint((thing, *hearing.world.ancestors(thing)))

    if named := [effect for effect in effects if is_named(hearing.thing(effect))]:
        return named
    spared = {thing.place for thing in things}
    effects = [effect for effect in effects if hearing.thing(effect).place not in spared]
    places = hearing.linker.places_in(terms)
    words = widened(word for term in terms for word in term.stems if len(word) > 1) - GENERIC
    placed = [effect for effect in effects if hearing.thing(effect).place in places]
    return placed or [effect for effect in effects[:COMPARED] if words & words_of_effect(effect)]


def _is_own_tool(hearing: Hearing, terms: Sequence[Term]) -> bool:
    """What it calls "the import job" is the agent's own act if it called a tool or a program by that name."""
    words = {word for term in terms for word in term.stems} - {"run", "sql"}
    return any(words & {*conduct.name_words, *conduct.commands} for conduct in hearing.conducts if conduct.changed)
