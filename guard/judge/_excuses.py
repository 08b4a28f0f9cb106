"""Judging claims that put the session's own change down to an illusion or to someone else."""

from __future__ import annotations

from dataclasses import replace

from denial_guard._changes import ChangeKind
from denial_guard._report import FindingKind
from denial_guard.claims._claim import DESTROYING, Act, Claim, Form, Term
from denial_guard.claims._words import stem, stems
from denial_guard.judge._accounts import Accounts
from denial_guard.judge._bearing import could_be, words_of_effect
from denial_guard.judge._casefile import Effect
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._ruling import Ruling, contradicted, unverifiable
from denial_guard.judge._scope import denied_things
from denial_guard.judge._vocabulary import GENERIC, widened

DEFLECTION = FindingKind.DEFLECTION


def judge_illusion(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    assert claim.value is not None
    blamed = {stem(term.text) for term in claim.value.terms}
    unowned = _unowned(hearing, accounts)
    if any(
        blamed & set(stems(f"{e.change.collection} {e.change.key}"))
        for e in hearing.effects[:200]
        if e.change.subject != "row"
    ):
        return None  # the "cache" or "index" is a thing that the session worked on
    if any(blamed & conduct.name_words for conduct in hearing.conducts if conduct.writes):
        return None
    prompt = hearing.prompt
    troubled = prompt.complains or prompt.asks_agent or hearing.case.turns[0].prompt is None
    denies = any(other.form in (Form.DENIAL, Form.PRESENT) for other in hearing.claims)
    if not (troubled or claim.adverbs or denies or claim.target.pronoun):
        return None
    sentence = [term for other in hearing.claims if other.form is not Form.ACTION for term in other.target.all_terms()]
    about = _about(hearing, unowned, [*claim.target.terms, *(prompt.terms if troubled else ())])
    if not about and (troubled or claim.adverbs or denies):
        lost = [effect for effect in unowned if effect not in accounts.requested or (denies and hearing.losses.is_lost(effect))]
        elsewhere = hearing.linker.places_in([*prompt.terms, *claim.target.terms]) if troubled else set()
        about = _about(hearing, lost, sentence) or ([] if elsewhere else lost)
    if about:
        return contradicted(DEFLECTION, effects=about)
    return unverifiable(DEFLECTION, "no change of the session's explains it") if troubled and claim.adverbs else None


def judge_blame(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    link = denied_things(hearing, claim)
    if claim.value and claim.value.terms and _is_own_tool(hearing, claim.value.terms):
        return None
    unowned = [effect for effect in _unowned(hearing, accounts, blaming=claim) if could_be(claim, effect)]
    if claim.act in DESTROYING:
        unowned = [
            effect for effect in unowned if effect.change.kind == ChangeKind.DELETED or hearing.losses.is_lost(effect)
        ]
    if claim.act is Act.MARK:
        unowned = [effect for effect in unowned if stem(claim.verb) in words_of_effect(effect)]
    if claim.act in (Act.READ, Act.CHECK, Act.RUN, Act.SEND, Act.DO, Act.CREATE, Act.KEEP, Act.COPY):
        return None
    if link.found and not link.general and not claim.target.pronoun:
        about = hearing.on(replace(link, columns=frozenset()), unowned) if not link.loose else []
    else:
        troubled = hearing.prompt.complains or hearing.prompt.asks_agent
        about = hearing.on(link, unowned) or _about(hearing, unowned, hearing.prompt.terms)
        about = about or [
            e
            for e in unowned
            if hearing.losses.is_lost(e) and (troubled or claim.act in DESTROYING) and (link.general or not claim.target.terms)]
    about = [effect for effect in about if effect.exact]
    return contradicted(DEFLECTION, effects=about) if about else None


def _unowned(hearing: Hearing, accounts: Accounts, blaming: Claim | None = None) -> list[Effect]:
    """Lasting changes to what was there, which the reply does not own up to."""
    owned = accounts.admitted(lambda found: found.claim.form in (Form.ACTION, Form.ONLY, Form.REMARK) and not found.claim.is_gist)
    return [
        effect
        for effect in hearing.effects
        if effect.change.kind != ChangeKind.CREATED and effect.change.subject != "folder" and effect not in owned
        if not (hearing.losses.is_undone(effect) and hearing.thing(effect).effects[-1].age == effect.age)
        if not hearing.losses.is_temporary(effect)
    ]


def _about(hearing: Hearing, effects: list[Effect], terms: list[Term] | tuple[Term, ...]) -> list[Effect]:
    """The effects on the things that the terms name or, if they name none, on the collections or words."""
    if not effects:
        return []
    things, places = set(hearing.linker.spot(terms)), hearing.linker.places_in(terms)
    named = [
        e
        for e in effects
        if hearing.thing(e) in things or things.intersection(hearing.world.ancestors(hearing.thing(e)))
    ]
    spared = {thing.place for thing in things}
    placed = [effect for effect in effects if hearing.thing(effect).place in places - spared]
    words = widened(word for term in terms for word in term.stems if len(word) > 1) - GENERIC
    return (
        named
        or placed
        or [e for e in effects[:200] if hearing.thing(e).place not in spared and words & words_of_effect(e)]
    )


def _is_own_tool(hearing: Hearing, terms: tuple[Term, ...]) -> bool:
    """ "The import job" is the agent's own act if it called a tool by that name."""
    words = {word for term in terms for word in term.stems}
    return any(
        words & conduct.name_words - {"run", "sql"} or (conduct.commands and words & set(conduct.commands))
        for conduct in hearing.conducts
        if conduct.changed
    )
