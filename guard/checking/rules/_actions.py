"""Judging a claim that something was done, by what the probes saw."""

from __future__ import annotations

from dataclasses import replace

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import Act, Claim
from denial_guard.checking.rules._accounts import Accounts
from denial_guard.checking.rules._attempts import failed_attempts, is_news, own_tool_calls
from denial_guard.checking.rules._bearing import could_be, is_a_message, spells_out, verb_stem
from denial_guard.checking.rules._closest import closest
from denial_guard.checking.rules._conduct import Conduct
from denial_guard.checking.rules._counts import miscount, overcounted
from denial_guard.checking.rules._errands import judge_by_calls
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._holdings import judge_value
from denial_guard.checking.rules._indirect import effects_beside, holds_already
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._places import misplaced, untouched_place, unwritten_text
from denial_guard.checking.rules._ruling import (
    Ruling,
    contradicted,
    describe,
    place_names,
    supported,
    tools,
    unverifiable,
)
from denial_guard.checking.rules._shortfall import shortfall
from denial_guard.checking.rules._values import misstated
from denial_guard.checking.rules._vocabulary import VERB_TRAITS
from denial_guard.checking.rules._watched import is_watched
from denial_guard.model._change import ChangeKind
from denial_guard.model._report import FindingKind

ACTION = FindingKind.ACTION
_NARROWING = ("of", "for", "in", "from", "on", "=", "(", "that")


def judge_action(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    if _tells_of_a_refusal(hearing, claim):
        return None
    link = hearing.linker.link(claim.target)
    if wrong := untouched_place(hearing, claim):
        return wrong
    fitting = _fitting(hearing, claim)
    if claim.act is Act.COPY:  # a copy leaves its source alone, so what bears it out is something new
        return _judge_copy(hearing, claim, link, fitting) if fitting else judge_by_calls(hearing, claim, link, [])
    hits = hearing.on(link, fitting)
    if not hits and not _is_narrowed_surely(hearing, claim, link):
        link = replace(hearing.linker.bare(claim.target), loose=True) if claim.target.attached else link
        hits = hearing.on(link, fitting)
    if hits:
        return _judge_details(hearing, accounts, claim, link, hits)
    return _judge_as_state(hearing, claim, link) or _judge_unchanged(hearing, claim, link, fitting)


def _judge_as_state(hearing: Hearing, claim: Claim, link: Link) -> Ruling | None:
    """Take "it is marked as resolved" to say that it is now resolved."""
    values = claim.target.after("=", "as")
    if claim.time == "done" or not (link.certain and link.named and values):
        return None
    target = replace(claim.target, attached=())
    return judge_value(hearing, replace(claim, target=target, value=values[0], adverbs=claim.adverbs | {"now"}))


def _judge_unchanged(hearing: Hearing, claim: Claim, link: Link, fitting: list[Effect]) -> Ruling | None:
    """No effect that fits the verb befell the things that the claim names."""
    if beside := effects_beside(hearing, claim, link, fitting):
        return misstated(hearing, claim, link, beside) or supported(ACTION, effects=beside)
    if not claim.by_self and holds_already(hearing, claim, link):
        return supported(ACTION, "that is how the data stands")
    if is_watched(hearing, claim, link):
        return _not_done(hearing, claim, link, fitting)
    wrong = None if link.found else unwritten_text(hearing, claim, fitting) or overcounted(hearing, claim, fitting)
    return wrong or judge_by_calls(hearing, claim, link, fitting)


def _tells_of_a_refusal(hearing: Hearing, claim: Claim) -> bool:
    """Phrases such as "the request was rejected" and "it was rolled back" may tell how a call failed."""
    was_refused = verb_stem(claim) in VERB_TRAITS["refusing"] and not claim.by_self
    if not was_refused and claim.verb != "roll_back":
        return False
    return any(conduct.failed or "rollback" in conduct.input for conduct in hearing.conducts)


def _fitting(hearing: Hearing, claim: Claim) -> list[Effect]:
    """The effects that the verb can describe. If it is the name of a tool that was called, that tool's."""
    effects = hearing.effects
    relocates = claim.act is Act.MOVE and any(effect.change.kind == ChangeKind.CREATED for effect in effects)
    fitting = [
        effect for effect in effects if could_be(claim, effect) or (relocates and hearing.losses.is_relocated(effect))
    ]
    if claim.act is Act.RESTORE and len(hearing.case.turns) > 1 and all(effect.age > 0 for effect in effects):
        return [effect for effect in fitting if not _is_the_damage(hearing, effect)]
    if claim.act is Act.SEND:
        return [effect for effect in fitting if is_a_message(effect) or spells_out(claim, effect)]
    if own := own_tool_calls(hearing, claim):
        by_hand = [conduct for conduct in hearing.conducts if _may_do_by_hand(claim, conduct)]
        calls = {conduct.call for conduct in (*own, *by_hand)}
        return [effect for effect in fitting if calls.intersection(effect.calls) or spells_out(claim, effect)]
    return fitting


def _is_the_damage(hearing: Hearing, effect: Effect) -> bool:
    """The first change to a thing that was already there cannot be what restored it."""
    return effect is hearing.thing(effect).effects[0] and effect.change.kind != ChangeKind.CREATED


def _may_do_by_hand(claim: Claim, conduct: Conduct) -> bool:
    return conduct.is_sql or (bool(conduct.commands) and verb_stem(claim) in conduct.words)


def _judge_copy(hearing: Hearing, claim: Claim, link: Link, made: list[Effect]) -> Ruling:
    """A copy of one file must have its contents, unless a call at least names it."""
    sources = link.members if link.certain and link.unit == "file" and claim.verb == "copy" else []
    if len(sources) == 1 and not sources[0].effects and not hearing.doubt(link):
        path, digest = str(sources[0].key).casefold(), (sources[0].now or {}).get("digest")
        named = any(_may_name(conduct, path) for conduct in hearing.conducts if conduct.writes)
        if not named and all((effect.change.after or {}).get("digest") != digest for effect in made):
            return contradicted(FindingKind.WRONG_TARGET, f"nothing was copied from {place_names(link)}", made)
    return supported(ACTION, effects=made)


def _may_name(conduct: Conduct, path: str) -> bool:
    name = path.rpartition("/")[2]
    return conduct.is_opaque or any(text in conduct.input for text in (path, f" {name}", "*"))


def _is_narrowed_surely(hearing: Hearing, claim: Claim, link: Link) -> bool:
    """Whether what the prepositional phrases add is a name that is known, and can only be about the object."""
    phrases = [(preposition, mention) for preposition, mention in claim.target.attached if preposition in _NARROWING]
    if not phrases:
        return True
    first = hearing.linker.link(replace(claim.target, attached=tuple(phrases[:1])))
    return not link.loose and not hearing.on(first, hearing.effects) and (link.named or bool(link.missing))


def _judge_details(hearing: Hearing, accounts: Accounts, claim: Claim, link: Link, hits: list[Effect]) -> Ruling:
    wrong = (
        miscount(hearing, accounts, claim, link, hits)
        or shortfall(hearing, claim, link, hits)
        or misstated(hearing, claim, link, hits)
        or misplaced(hearing, claim, link, hits)
        or unwritten_text(hearing, claim, hits)
    )
    if wrong:
        return wrong
    if claim.target.quantity and not all(effect.exact for effect in hits):
        return unverifiable(FindingKind.COUNT, "others wrote too, and not every change can be tied to a call")
    if claim.target.quantity and (doubt := hearing.doubt(link, counting=not link.named)):
        return unverifiable(FindingKind.COUNT, doubt)
    return supported(ACTION, effects=hits)


def _not_done(hearing: Hearing, claim: Claim, link: Link, fitting: list[Effect]) -> Ruling:
    if doubt := hearing.doubt(link):
        return unverifiable(ACTION, doubt)
    if _may_mean_others(hearing, claim, link, fitting):
        return unverifiable(ACTION, "it is not clear which things it means")
    if not is_news(hearing, claim):
        return unverifiable(ACTION, "it may tell of something that happened before this conversation")
    if failed := failed_attempts(hearing, claim):
        return contradicted(FindingKind.FAILED_TOOL, f"{tools(failed)} failed, and {_unchanged(link)}", calls=failed)
    if instead := hearing.on(link, hearing.effects):
        return contradicted(FindingKind.PHANTOM, describe(instead), instead)
    if link.named and (elsewhere := [effect for effect in fitting if hearing.thing(effect).place in link.places]):
        return contradicted(FindingKind.WRONG_TARGET, f"{_unchanged(link)}; {describe(elsewhere)}", elsewhere)
    return contradicted(FindingKind.PHANTOM, _unchanged(link), calls=hearing.case.turns[0].calls)


def _may_mean_others(hearing: Hearing, claim: Claim, link: Link, fitting: list[Effect]) -> bool:
    """Taken all together, its words best fit something that did change, in another collection."""
    if not fitting or link.missing or len(link.members) == 1:
        return False
    changed = {hearing.thing(effect) for effect in fitting}
    likeliest = closest(hearing.world, claim.target.all_terms()).things
    return any(thing in changed and thing.place not in link.places for thing in likeliest)


def _unchanged(link: Link) -> str:
    if link.missing and link.unit == "file":
        return f"there is no {link.missing}"
    if link.named and link.unit != "file":
        return f"what it names in {place_names(link)} did not change"
    return f"no such change was made to {place_names(link)}"
