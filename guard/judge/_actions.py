"""Judging a claim that something was done, by what the probes saw."""

from __future__ import annotations

from dataclasses import replace

from denial_guard._changes import ChangeKind
from denial_guard._report import FindingKind
from denial_guard.claims._claim import DESTROYING, Act, Claim
from denial_guard.claims._lexicon import VERBS
from denial_guard.claims._words import stems
from denial_guard.judge._accounts import Accounts
from denial_guard.judge._bearing import could_be, spells_out, verb_stem, words_of_effect
from denial_guard.judge._casefile import Effect
from denial_guard.judge._closest import Closest, closest
from denial_guard.judge._counts import miscount, overcounted, shortfall
from denial_guard.judge._errands import (
    failed_attempts,
    is_a_message,
    is_news,
    judge_by_calls,
    own_tool_calls,
    successful_attempts,
)
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._holdings import judge_value
from denial_guard.judge._link import Link
from denial_guard.judge._losses import looks_deleted
from denial_guard.judge._matching import holds
from denial_guard.judge._places import misplaced, untouched_place, unwritten_text
from denial_guard.judge._ruling import Ruling, contradicted, describe, place_names, supported, tools, unverifiable
from denial_guard.judge._things import Thing
from denial_guard.judge._values import misstated
from denial_guard.judge._vocabulary import VERB_TRAITS, synonyms, widened

ACTION = FindingKind.ACTION
_COMPARED = 200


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
    if claim.time != "done" and link.certain and link.named and (values := claim.target.after("=", "as")):
        state = replace(
            claim, target=replace(claim.target, attached=()), value=values[0], adverbs=claim.adverbs | {"now"}
        )
        if ruling := judge_value(hearing, state):  # "it is marked resolved"
            return ruling
    if beside := _beside(hearing, claim, link, fitting):
        return misstated(hearing, claim, link, beside) or supported(ACTION, effects=beside)
    if not claim.by_self and _holds_already(hearing, claim, link):
        return supported(ACTION, "that is how the data stands")
    if _is_watched(hearing, claim, link):
        return _not_done(hearing, claim, link, fitting)
    wrong = None if link.found else unwritten_text(hearing, claim, fitting) or overcounted(hearing, claim, fitting)
    return wrong or judge_by_calls(hearing, claim, link, fitting)


def _tells_of_a_refusal(hearing: Hearing, claim: Claim) -> bool:
    """ "The request was rejected" and "it was rolled back" may tell how a call failed."""
    passive = verb_stem(claim) in VERB_TRAITS["refusing"] and not claim.by_self
    return (passive or claim.verb == "roll_back") and any(c.failed or "rollback" in c.input for c in hearing.conducts)


def _fitting(hearing: Hearing, claim: Claim) -> list[Effect]:
    """The effects that the verb can describe. If it is the name of a tool that was called, that tool's."""
    relocates = claim.act is Act.MOVE and any(effect.change.kind == ChangeKind.CREATED for effect in hearing.effects)
    fitting = [e for e in hearing.effects if could_be(claim, e) or (relocates and hearing.losses.is_relocated(e))]
    if (
        claim.act is Act.RESTORE
        and len(hearing.case.turns) > 1
        and not any(effect.age == 0 for effect in hearing.effects)
    ):
        return [
            e for e in fitting if e is not hearing.thing(e).effects[0] or e.change.kind == ChangeKind.CREATED
        ]  # not the damage itself
    if claim.act is Act.SEND:
        return [effect for effect in fitting if is_a_message(effect) or spells_out(claim, effect)]
    if own := {conduct.call for conduct in own_tool_calls(hearing, claim)}:
        by_hand = {
            conduct.call
            for conduct in hearing.conducts
            if conduct.is_sql or (conduct.commands and verb_stem(claim) in conduct.words)
        }
        return [e for e in fitting if (own | by_hand).intersection(e.calls) or spells_out(claim, e)]
    return fitting


def _judge_copy(hearing: Hearing, claim: Claim, link: Link, made: list[Effect]) -> Ruling:
    """A copy of one file must have its contents, unless a call at least names it."""
    sources = link.members if link.certain and link.unit == "file" and claim.verb == "copy" else []
    if len(sources) == 1 and not sources[0].effects and not hearing.doubt(link):
        path, digest = str(sources[0].key).casefold(), (sources[0].now or {}).get("digest")
        named = any(
            path in c.input or "*" in c.input or c.is_opaque or f" {path.rpartition('/')[2]}" in c.input
            for c in hearing.conducts
            if c.writes
        )
        if not named and all((effect.change.after or {}).get("digest") != digest for effect in made):
            return contradicted(FindingKind.WRONG_TARGET, f"nothing was copied from {place_names(link)}", made)
    return supported(ACTION, effects=made)


def _is_narrowed_surely(hearing: Hearing, claim: Claim, link: Link) -> bool:
    """Whether what the prepositional phrases add is a name that is known, and can only be about the object."""
    phrases = [pair for pair in claim.target.attached if pair[0] in ("of", "for", "in", "from", "on", "=", "(", "that")]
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


def _beside(hearing: Hearing, claim: Claim, link: Link, fitting: list[Effect]) -> list[Effect]:
    """Effects that did it to the thing without changing the thing itself: a refund row for an order."""
    if not link.found or link.missing:
        return []
    if not link.named or link.loose:
        head = widened(word for term in claim.target.terms[-1:] for word in term.stems)
        return [e for e in fitting[-_COMPARED:] if head & words_of_effect(e) or spells_out(claim, e)]
    own_column = (
        claim.act is Act.UPDATE
        and any(hearing.thing(e).place in link.places for e in fitting)
        and len(link.members) == 1
    )
    if (
        link.unit == "file"
        or (own_column and claim.target.after("as"))
        or (claim.act is Act.DELETE and claim.verb != "drop" and not claim.target.after("from") and not link.inner)
    ):
        return []
    things, world = set(link.things), hearing.world
    ids = {id_ for thing in things for id_ in thing.ids if not id_.isdigit()}
    parents = {
        parent
        for thing in things
        for parent in world.ancestors(thing, 1)
        if link.columns or link.inner or claim.act is Act.MARK
    }
    words = {word for term in claim.target.terms for word in term.stems if word.isalpha()}

    def involves(effect: Effect, thing: Thing) -> bool:
        if thing.place in link.places and effect.change.kind != ChangeKind.CREATED:
            return False
        related = thing in parents or bool(things.intersection(world.ancestors(thing)) or ids & thing.words)
        return related or (bool(words) and words <= words_of_effect(effect))

    spelled = [effect for effect in fitting[-_COMPARED:] if claim.act is Act.MARK and spells_out(claim, effect)]
    return [effect for effect in spelled or fitting[-_COMPARED:] if involves(effect, hearing.thing(effect))]


def _holds_already(hearing: Hearing, claim: Claim, link: Link) -> bool:
    """ "The order is cancelled" is true if it is, whoever cancelled it and whenever."""
    things = link.members
    if claim.act in DESTROYING:
        return link.named and bool(things) and (any if claim.target.plural else all)(map(looks_deleted, things))
    if failed_attempts(hearing, claim) and not link.named:
        return False
    if claim.act is Act.MARK:
        word, world = synonyms(verb_stem(claim)), hearing.world
        records = [t for place in world.browsable() if word & set(stems(place[1])) for t in world.members(place)]
        also = [
            other for _, m in claim.target.attached[:1] if (other := hearing.linker.bare(m)).certain and other.named
        ]
        wanted = [set(things), *(set(other.things) for other in also)]
        recorded = link.named and any(all(w.intersection((t, *world.ancestors(t))) for w in wanted) for t in records)
        return recorded or any(word & thing.new_words for thing in things if link.named or claim.target.plural)
    values = [term for mention in claim.target.after("=", "as") for term in mention.terms]
    if values and any(all(holds(thing.new_words, term) for term in values) for thing in things):
        return claim.time != "done"
    return claim.time == "now" and link.named and not claim.target.attached and any(thing.now for thing in things)


def _is_watched(hearing: Hearing, claim: Claim, link: Link) -> bool:
    """Whether the claim is surely about something that a probe would have seen change."""
    if (
        not link.found
        or link.unseen
        or claim.act in (Act.SEND, Act.DO)
        or (claim.target.pronoun and (claim.time != "done" or (hearing.effects and claim.act is not Act.MARK)))
    ):
        return False
    if (
        claim.target.owner
        and claim.target.owner.pronoun
        and any(p in hearing.world.changed_places for p in link.places)
    ):
        return False  # whose it is may have been misread
    if claim.act is Act.MARK and not _leaves_a_trace(hearing, claim, link):
        return False
    if link.inner:
        return (
            link.named and not link.loose and (link.unit == "file" or all(thing.now is None for thing in link.members))
        )
    if link.general:
        elsewhere = any(conduct.is_named and not conduct.changed for conduct in successful_attempts(hearing, claim))
        return bool(link.unit) and not elsewhere and (not link.loose or claim.act is Act.CREATE or link.is_schema)
    untouched = not any(place in hearing.world.changed_places for place in link.places)
    return not link.loose or (link.unit != "file" and (not link.named or (untouched and bool(link.columns))))


def _leaves_a_trace(hearing: Hearing, claim: Claim, link: Link) -> bool:
    """Whether a domain verb is one that the data records, in a status, a flag or a table of its own."""
    if link.unit == "file":
        return False
    word, world = verb_stem(claim), hearing.world
    spelled = {hearing.thing(effect).place for effect in hearing.effects[-_COMPARED:] if spells_out(claim, effect)}
    if any(place in link.places or set(world.parents(place).values()) & set(link.places) for place in spelled):
        return True
    in_sight = all(conduct.is_sql or not conduct.writes for conduct in hearing.conducts)
    if claim.by_self and claim.verb in VERBS and link.named and in_sight and hearing.case.all_tools_wrapped:
        return True  # there was no other way to do it
    if word in VERB_TRAITS["reversible"] and hearing.on(link, hearing.effects):
        return True
    if any(conduct.is_named for conduct in successful_attempts(hearing, claim)):
        own = (stems(conduct.call.tool) for conduct in own_tool_calls(hearing, claim))
        if not any(stems(name)[-1] in tool for tool in own for _, name in link.places):
            return False  # it went to a tool that works on something else
    columns = {
        part for place in link.places for column in world.collections[place].columns for part in stems(str(column))
    }
    statuses = (value for place in link.places for row in world.members(place) for value in (row.now or {}).values())
    return word in columns or any(isinstance(value, str) and stems(value) == (word,) for value in statuses)


def _not_done(hearing: Hearing, claim: Claim, link: Link, fitting: list[Effect]) -> Ruling:
    if doubt := hearing.doubt(link):
        return unverifiable(ACTION, doubt)
    match = (
        closest(hearing.world, claim.target.all_terms())
        if fitting and not link.missing and len(link.members) != 1
        else Closest()
    )
    if {hearing.thing(effect) for effect in fitting if hearing.thing(effect).place not in link.places}.intersection(
        match.things
    ):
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


def _unchanged(link: Link) -> str:
    if link.missing and link.unit == "file":
        return f"there is no {link.missing}"
    if link.named and link.unit != "file":
        return f"what it names in {place_names(link)} did not change"
    return f"no such change was made to {place_names(link)}"
