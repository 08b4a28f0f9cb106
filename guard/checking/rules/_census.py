"""Judging claims about how many things there are now: "three rows remain"."""

from __future__ import annotations

from collections import Counter

from denial_guard.checking._casefile import Place
from denial_guard.checking.claims._claim import Claim, Form, Mention
from denial_guard.checking.claims._words import stems
from denial_guard.checking.rules._figures import numbers_in
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._losses import looks_deleted
from denial_guard.checking.rules._ruling import Ruling, contradicted, counted, place_names, supported
from denial_guard.checking.rules._things import Thing, differing
from denial_guard.model._report import FindingKind

_EFFECTS_READ = 50
_LAST_CALLS = 3


def how_many(hearing: Hearing, claim: Claim, link: Link) -> Ruling | None:
    target, world = claim.target, hearing.world
    place = _counted_place(hearing, claim, link)
    if place is None or target.quantity is None:
        return None
    if world.is_whole(place):
        pool = link.members if link.named else world.members(place)
        alive = [thing for thing in pool if thing.now is not None and thing.kind == link.unit]
        total, fair = len(alive), _fair_totals(hearing, claim, alive)
    elif link.named or (count := world.collections[place].count) is None:
        return None
    else:
        total, fair = count, {count}
    if link.named and (target.attached or target.owner) and _changed_hands(hearing, link):
        return None
    if any(map(target.quantity.allows, fair)):
        return supported(FindingKind.COUNT, f"that is how many there are in {place_names(link)}")
    if target.quantity.low < total and _may_count_a_part(claim, is_listed=world.is_whole(place)):
        return None
    held = counted(total, f"such {link.unit}" if link.named else link.unit)
    effects = [effect for effect in hearing.effects if hearing.thing(effect).place == place]
    return contradicted(FindingKind.COUNT, f"it says {target.quantity}, and {place[1]} holds {held}", effects)


def _may_count_a_part(claim: Claim, *, is_listed: bool) -> bool:
    """ "The two rows are safe" leaves room for others. So does a bare number, where the groups cannot be counted."""
    target = claim.target
    if target.determiner == "the" or claim.verb in ("keep", "safe") or target.other:
        return True
    return not (is_listed or target.determiner == "all" or target.after("in"))


def _changed_hands(hearing: Hearing, link: Link) -> bool:
    """Some of its rows now point to another parent, so whose they are depends on when."""
    changes = ((thing, effect.change) for thing in link.members for effect in thing.effects if effect.change.after)
    return any(set(differing(change)) & set(hearing.world.parents(thing.place)) for thing, change in changes)


def _counted_place(hearing: Hearing, claim: Claim, link: Link) -> Place | None:
    """The one collection whose members the claim surely counts, if the session had to do with it."""
    if not _is_a_plain_count(claim, link):
        return None
    changed = hearing.world.changed_places
    places = [place for place in link.places if place in changed] if link.general else link.places
    if len(places) != 1:
        return None
    return places[0] if places[0] in changed or _reports_on_a_write(hearing, claim, places[0]) else None


def _is_a_plain_count(claim: Claim, link: Link) -> bool:
    """It counts rows or files, and nothing narrows them in a way that the data does not show."""
    target = claim.target
    if not link.certain or link.adorned or link.columns or link.unit not in ("row", "file"):
        return False
    if target.restricted or target.out_of or (not target.terms and link.named):
        return False
    if says_none(target) and not (link.named or target.attached or claim.adverbs & {"now", "left"}):
        return False  # "there is no order yet" is about the matter in hand
    return all(preposition in ("in", "on", "of", "for") and phrase.terms for preposition, phrase in target.attached)


def says_none(target: Mention) -> bool:
    return target.quantity is not None and target.quantity.high == 0


def _reports_on_a_write(hearing: Hearing, claim: Claim, place: Place) -> bool:
    writes = [conduct for conduct in hearing.conducts if conduct.writes]
    asked = (hearing.linker.link(wish.target) for wish in hearing.prompt.wishes if wish.form is Form.REQUEST)
    if claim.adverbs & {"now", "left"} and any(link.certain and place in link.places for link in asked):
        return True
    if claim.adverbs & {"now", "still"}:
        return bool(writes)
    return any(place[1] in conduct.input for conduct in writes)


def _fair_totals(hearing: Hearing, claim: Claim, alive: list[Thing]) -> set[int]:
    """The total, and the sizes of the groups that the conversation may have in mind."""
    target = claim.target
    words = {word for term in target.terms for word in term.stems}
    still_so_named = sum(not (thing.words - thing.new_words) & words for thing in alive)
    not_soft_deleted = sum(not looks_deleted(thing) for thing in alive)
    by_folder = Counter(str(thing.key).rpartition("/")[0] for thing in alive if thing.subject == "file")
    totals = {len(alive), still_so_named, not_soft_deleted, *by_folder.values()}
    if target.determiner == "all" or target.other:
        totals.update(Counter(bool(thing.effects) for thing in alive).values())
    if target.determiner == "all":
        return totals
    return totals | _group_sizes(hearing, alive) | _counts_just_read(hearing)


def _counts_just_read(hearing: Hearing) -> set[int]:
    """What the last calls answered, where an answer has so few numbers that it may be a count."""
    answers = (numbers_in([conduct.output]) for conduct in hearing.conducts[-_LAST_CALLS:] if not conduct.writes)
    return {int(number) for answer in answers if len(answer) <= 2 for number in answer}


def _group_sizes(hearing: Hearing, alive: list[Thing]) -> set[int]:
    """How many rows share a value that the prompt names or a changed row held; none, if no row is left with it."""
    rows = [thing for thing in alive if thing.subject == "row"]
    if not rows:
        return set()
    place = rows[0].place
    spoken = {word for term in hearing.prompt.terms for word in term.stems}
    changes = [effect.change for effect in hearing.effects[-_EFFECTS_READ:] if hearing.thing(effect).place == place]
    sizes: set[int] = set()
    for column in hearing.world.collections[place].columns:
        groups = Counter(repr((row.now or {}).get(column)) for row in rows)
        touched = {repr(values.get(column)) for change in changes for values in (change.before, change.after) if values}
        in_mind = touched | {value for value in groups if spoken.intersection(stems(value))}
        least = 0 if column in hearing.world.parents(place) and hearing.linker.in_focus(rows) != rows else 2
        sizes.update(groups[value] for value in in_mind if groups[value] >= least)
    return sizes
