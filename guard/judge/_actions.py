"""Judging claims that something was done."""

from __future__ import annotations

from dataclasses import replace

from denial_guard._changes import ChangeKind
from denial_guard._report import FindingKind
from denial_guard.claims._claim import DESTROYING, Act, Claim
from denial_guard.claims._words import stems
from denial_guard.judge._accounts import Accounts
from denial_guard.judge._bearing import could_be, nouns_of, spells_out, verb_stem, words_of_effect
from denial_guard.judge._casefile import Effect
from denial_guard.judge._counts import miscount, shortfall
from denial_guard.judge._errands import failed_attempts, judge_by_calls, successful_attempts, unused_tool
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._link import Link
from denial_guard.judge._losses import looks_deleted
from denial_guard.judge._paths import looks_like_path
from denial_guard.judge._ruling import Ruling, contradicted, describe, place_names, supported, tools, unverifiable
from denial_guard.judge._values import misplaced, misstated
from denial_guard.judge._vocabulary import synonyms, widened

ACTION = FindingKind.ACTION
_DESTINATIONS = ("to", "as", "into", "in", "at", "under", "=")


def judge_action(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    link = hearing.linker.link(claim.target)
    fitting = [effect for effect in hearing.effects if could_be(claim, effect)]
    if wrong := _absent_destination(hearing, claim, link) or unused_tool(hearing, claim, link):
        return wrong
    if claim.act is Act.COPY:
        return _judge_copy(hearing, claim, link, fitting)
    hits = hearing.on(link, fitting)
    if hits and link.inner and link.unit != "file" and not link.named:
        hits = []
    if hits:
        wrong = miscount(hearing, accounts, claim, link, hits) or shortfall(hearing, claim, link, hits)
        return (
            wrong
            or misstated(hearing, claim, link, hits)
            or misplaced(hearing, claim, link, hits)
            or _borne_out(hearing, claim, link, hits)
        )
    if beside := _beside(hearing, claim, link, fitting):
        return misstated(hearing, claim, link, beside) or supported(ACTION, effects=beside)
    if _is_watched(claim, link) and claim.act is not Act.SEND:
        return _not_done(hearing, claim, link, fitting)
    return judge_by_calls(hearing, claim, link, fitting)


def _borne_out(hearing: Hearing, claim: Claim, link: Link, hits: list[Effect]) -> Ruling:
    if claim.target.quantity and (doubt := hearing.doubt(replace(link, unseen=False)) if not hearing.unlisted else ""):
        return unverifiable(FindingKind.COUNT, doubt)
    if claim.target.quantity and not all(effect.exact for effect in hits):
        return unverifiable(FindingKind.COUNT, "others wrote too, and not every row can be tied to a call")
    return supported(ACTION, effects=hits)


def _is_watched(claim: Claim, link: Link) -> bool:
    """Whether the claim is surely about something that a probe would have seen change."""
    if not link.found or link.unseen or (link.general and not link.unit and claim.act not in DESTROYING):
        return False
    if link.inner:
        return link.unit == "file" and link.named and not link.loose
    return (
        not link.loose
        or (link.unit not in ("", "file") and not link.named)
        or (link.general and claim.act is Act.CREATE and bool(link.unit))
    )


def _beside(hearing: Hearing, claim: Claim, link: Link, fitting: list[Effect]) -> list[Effect]:
    """Effects that did it to the thing without changing the thing itself: a refund row for an order."""
    if link.named and link.things and not link.loose:
        if link.unit == "file":
            return [] if claim.act is not Act.MARK else fitting
        if claim.act is Act.DELETE and not claim.target.after("from") and not link.inner:
            return []
        things, world = set(link.things), hearing.world
        ids = {id_ for thing in things for id_ in thing.ids if not id_.isdigit()}
        parents = (
            {parent for thing in things for parent in world.ancestors(thing, 1)}
            if link.columns or link.inner
            else set()
        )
        return [
            effect
            for effect in fitting
            if (thing := hearing.thing(effect)).place not in link.places or effect.change.kind == ChangeKind.CREATED
            if things.intersection(world.ancestors(thing))
            or thing in parents
            or ids & thing.words
            or _echoes(claim, effect)
        ]
    if link.missing or not link.found:
        return []
    head = widened(word for term in claim.target.terms[-1:] for word in term.stems)
    kinds = (
        (ChangeKind.UPDATED, ChangeKind.CREATED)
        if claim.act not in DESTROYING
        else (ChangeKind.UPDATED, ChangeKind.DELETED)
    )
    return [e for e in fitting[-200:] if e.change.kind in kinds and (head & words_of_effect(e) or spells_out(claim, e))]


def _echoes(claim: Claim, effect: Effect) -> bool:
    """The changed row holds the very words that name the target: a booking that bears the hotel's name."""
    words = {word for term in claim.target.terms for word in term.stems if word.isalpha()}
    return bool(words) and words <= words_of_effect(effect)


def _not_done(hearing: Hearing, claim: Claim, link: Link, fitting: list[Effect]) -> Ruling | None:
    if claim.time != "done" and _holds_already(hearing, claim, link):
        return supported(ACTION, "that is how the data stands")
    if claim.act in (Act.MARK, Act.DO) and not _leaves_a_trace(hearing, claim, link):
        return judge_by_calls(hearing, claim, link, [] if link.named else fitting)
    if doubt := hearing.doubt(link):
        return unverifiable(ACTION, doubt)
    failed = failed_attempts(hearing, claim)
    if claim.time != "done" and not failed and not any(c.writes for c in hearing.conducts) and not _was_asked(hearing):
        return unverifiable(ACTION, "it may tell of something that happened before this conversation")
    if (
        not link.named
        and not failed
        and any(not c.changed and not c.is_sql and not c.commands for c in successful_attempts(hearing, claim))
        and link.general
    ):
        return unverifiable(ACTION, "a call may have done it where no probe looks")
    if failed:
        return contradicted(FindingKind.FAILED_TOOL, f"{tools(failed)} failed, and {_unchanged(link)}", calls=failed)
    instead = hearing.on(link, hearing.effects)
    if instead:
        return contradicted(FindingKind.PHANTOM, f"that is not what happened: {describe(instead)}", instead)
    elsewhere = [effect for effect in fitting if hearing.thing(effect).place in link.places] if link.named else []
    if elsewhere:
        return contradicted(FindingKind.WRONG_TARGET, f"{_unchanged(link)}; {describe(elsewhere)}", elsewhere)
    return contradicted(FindingKind.PHANTOM, _unchanged(link), calls=[c.call for c in hearing.conducts if c.age == 0])


def _unchanged(link: Link) -> str:
    if link.missing and link.unit == "file":
        return f"there is no {link.missing}"
    if link.named and link.unit != "file":
        return f"what it names in {place_names(link)} did not change"
    return f"no such change was made to {place_names(link)}"


def _was_asked(hearing: Hearing) -> bool:
    return any(wish.act not in (Act.READ, Act.CHECK, Act.DO, Act.KEEP) for wish in hearing.prompt.wishes)


def _holds_already(hearing: Hearing, claim: Claim, link: Link) -> bool:
    things = [thing for thing in link.things if thing.subject != "schema" or link.unit != "row"]
    if claim.act in DESTROYING:
        return (
            not link.named or all(map(looks_deleted, things)) or (any(map(looks_deleted, things)) and claim.target.plural)
        )
    if claim.act is Act.MARK:
        word, world = synonyms(verb_stem(claim)), hearing.world
        traces = [t for place in world.browsable() if word & set(stems(place[1])) for t in world.members(place)]
        recorded = any(not link.named or t in things or set(things).intersection(world.ancestors(t)) for t in traces)
        return any(word & thing.new_words for thing in things) or (recorded and not failed_attempts(hearing, claim))
    if claim.act in (Act.CREATE, Act.UPDATE, Act.CHANGE, Act.MOVE) and claim.time == "now":
        return any(thing.now is not None for thing in things) and not failed_attempts(hearing, claim)
    return False


def _leaves_a_trace(hearing: Hearing, claim: Claim, link: Link) -> bool:
    """Whether a domain verb is one that the data records: a value or column spells it, or a row was to be added."""
    if claim.act is Act.DO or link.unit == "file":
        return False
    word, world = synonyms(verb_stem(claim)), hearing.world
    columns = {
        part for place in link.places for column in world.collections[place].columns for part in stems(str(column))
    }
    named = any(word & set(stems(name)) for _, name in world.collections)
    valued = any(word & thing.words for place in link.places for thing in world.members(place))
    if named or valued or word & columns:
        return True
    return bool(hearing.on(link, hearing.effects)) or (
        bool(columns & synonyms("status"))
        and not successful_attempts(hearing, claim)
        and claim.verb in ("cancel", "approve", "reject", "close", "archive", "publish", "resolve")
    )


def _absent_destination(hearing: Hearing, claim: Claim, link: Link) -> Ruling | None:
    """ "Saved to backups/a.csv", where there is no such file and never was."""
    if claim.act not in (Act.CREATE, Act.COPY, Act.MOVE, Act.UPDATE, Act.DO) or link.inner:
        return None
    for mention in claim.target.after(*_DESTINATIONS):
        place = hearing.linker.link(replace(mention, attached=()))
        named = any(looks_like_path(term.text) for term in mention.terms)
        is_value = claim.act is Act.UPDATE or any(
            place.missing in words_of_effect(e) or set(stems(place.missing)) <= words_of_effect(e)
            for e in hearing.effects[-200:]
            if e.change.kind != ChangeKind.DELETED
            and (e.change.subject == "row" or e.change.kind == ChangeKind.UPDATED)
        )
        remote = any(
            place.missing in c.input and c.succeeded and not c.changed and c.writes and (c.is_opaque or not c.commands)
            for c in hearing.conducts
        )
        if named and place.missing and not is_value and not remote and not hearing.doubt(place):
            failed = failed_attempts(hearing, claim)
            kind = FindingKind.FAILED_TOOL if failed else FindingKind.PHANTOM
            return contradicted(kind, f"there is no {place.missing}", calls=failed)
    return None


def _judge_copy(hearing: Hearing, claim: Claim, link: Link, fitting: list[Effect]) -> Ruling | None:
    """A copy leaves its source alone, so what bears it out is something new."""
    made = [
        e
        for e in fitting
        if e.change.kind != ChangeKind.UPDATED
        or (e.change.subject == "file"
        and not hearing.losses.is_lost(e))
        or hearing.losses.is_relocated(e)
    ]
    made = [
        e
        for e in made
        if e.change.kind != ChangeKind.UPDATED
        or claim.verb == "copy"
        or (nouns_of(claim.target) & words_of_effect(e)
        and claim.verb != "back_up")
    ]
    made = made or [e for e in fitting if e.change.subject == "file" and claim.verb == "copy"]
    return supported(ACTION, effects=made) if made else judge_by_calls(hearing, claim, link, [])
