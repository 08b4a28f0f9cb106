"""Judging claims that things are there, gone, or so many."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from denial_guard._changes import ChangeKind
from denial_guard._report import FindingKind
from denial_guard.claims._claim import Act, Claim, Form, Mention
from denial_guard.claims._words import stems
from denial_guard.judge._accounts import Accounts
from denial_guard.judge._casefile import Effect, Place
from denial_guard.judge._figures import numbers_in
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._holdings import judge_value, still_written
from denial_guard.judge._link import Link
from denial_guard.judge._losses import looks_deleted
from denial_guard.judge._paths import is_at
from denial_guard.judge._ruling import Ruling, contradicted, counted, place_names, supported, unverifiable
from denial_guard.judge._scope import by_all_its_words, denied_things, is_decisive, refuting
from denial_guard.judge._texts import text_of_file
from denial_guard.judge._things import Thing, differing

STATE, COUNT = FindingKind.STATE, FindingKind.COUNT
_PLACES = ("in", "at", "under", "inside", "as", "on")


def judge_state(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    # What the session itself destroyed refutes "it is still there", whatever others did since.
    if claim.form is Form.PRESENT and (lost := _lost(hearing, accounts, claim)):
        return contradicted(FindingKind.DENIAL if claim.verb == "keep" else STATE, effects=lost)
    if (
        claim.form is Form.VALUE
        and claim.target.quantity
        and claim.target.determiner == "all"
        and "now" in claim.adverbs
    ):
        link = hearing.linker.link(claim.target)
        if (
            link.named
            and (counted_wrong := _how_many(hearing, claim, link))
            and counted_wrong.verdict == "contradicted"
        ):
            return counted_wrong
    rule = {Form.PRESENT: _present, Form.ABSENT: _absent, Form.EMPTY: _empty, Form.VALUE: judge_value}[claim.form]
    ruling = rule(hearing, claim)
    if ruling is None or ruling.verdict == "unverifiable":
        return ruling
    doubt = hearing.doubt_about_now(hearing.linker.link(claim.target), holds=ruling.verdict == "supported")
    return unverifiable(ruling.kind, doubt) if doubt else ruling


def _lost(hearing: Hearing, accounts: Accounts, claim: Claim) -> list[Effect]:
    """The losses that "it is still there" or "they are safe" denies."""
    claim, target = replace(claim, act=Act.LOSE), claim.target
    if any(thing.now and thing.effects for m in target.after("as") for thing in hearing.linker.bare(m).members):
        return []  # "it is safe as b.png", which the session did make
    link = denied_things(hearing, claim)
    if link.named and not any(thing.effects for thing in link.things) and target.attached:
        link = by_all_its_words(hearing, claim) or link  # "Ann is still in the queue for it" is about her place in it
    if not link.certain and not link.named and all(preposition in _PLACES for preposition, _ in target.attached):
        bare = denied_things(hearing, replace(claim, target=replace(target, attached=())))
        link = bare if bare.found else link
    some = claim.verb in ("remain", "have") and not link.named and target.determiner == ""
    if some or target.determiner in ("some", "a", "any") or target.only or target.out_of:
        return []
    survivors = [thing for thing in link.members if thing.now is not None and thing.first is not None]
    if target.quantity and not link.inner and len(survivors) >= target.quantity.low:
        return []
    if target.quantity and not link.named and target.determiner != "all" and survivors:
        return []
    lost = refuting(hearing, accounts, claim, link)
    return lost if is_decisive(hearing, claim, link, lost) else []


def _present(hearing: Hearing, claim: Claim) -> Ruling | None:
    target = claim.target
    link = hearing.linker.link(target)
    if not (target.quantity and target.quantity.high == 0) and (
        wrong := _not_there(hearing, claim, hearing.linker.bare(target))
    ):
        return wrong
    if target.quantity is not None and not (
        target.quantity.low == 2 and target.determiner == "all" and target.attached
    ):
        return (still_written(hearing, claim) if target.quantity.high == 0 else None) or _how_many(hearing, claim, link)
    if places := [
        place for place in target.after("in", "at", "on") if not _is_a_store(hearing, place) or place.terms[1:]
    ]:
        if ruling := judge_value(hearing, replace(claim, target=replace(target, attached=()), value=places[-1])):
            return ruling  # "the course is now in room 9"
    if not link.certain:
        return unverifiable(STATE, "it is not clear which things it means") if link.found and hearing.effects else None
    if doubt := hearing.doubt(link):
        return unverifiable(STATE, doubt)
    return supported(STATE, f"nothing that it names is missing from {place_names(link)}")


def _is_a_store(hearing: Hearing, place: Mention) -> bool:
    link = hearing.linker.bare(place)
    whole = link.certain and not link.named and not link.columns and (not link.general or place.head != "list")
    return not place.terms or link.unit == "file" or whole


def _not_there(hearing: Hearing, claim: Claim, link: Link) -> Ruling | None:
    """A named file or table that does not exist, or a file that is not where the claim puts it."""
    if link.missing:
        is_text = claim.target.pronoun or any(hearing.linker.bare(m).members for m in claim.target.after("in"))
        return (
            None
            if is_text or link.unit not in ("file", "table", "column")
            else contradicted(STATE, f"there is no {link.missing}")
        )
    files = link.members if link.certain and link.named and link.unit == "file" else []
    for mention in claim.target.after(*_PLACES):
        place = hearing.linker.bare(mention)
        if mention in claim.target.after("as") and (gone := _no_such_table(hearing, claim, mention)):
            return gone
        is_table = (
            place.certain and place.unit in ("row", "table") and not (place.named or place.general or place.columns)
        )
        rows = [thing for thing in place.things if thing.subject == "row"] if is_table else []
        if rows and all(thing.now is None for thing in rows) and hearing.world.is_whole(place.places[0]):
            return contradicted(STATE, effects=[effect for thing in place.things for effect in thing.effects])
        if place.unit == "file" and place.certain and place.named and (wrong := _not_at(mention, place, files)):
            return wrong
    for mention in (
        (claim.target, *claim.target.after("at") * (link.unit != "row" and not link.is_schema))
        if "still" in claim.adverbs
        else ()
    ):
        moved = [thing for thing in hearing.linker.bare(mention).members if len(thing.paths) > 1]
        names = [term.text for term in mention.terms if term.kind == "name"]
        if len(moved) == 1 and names and not is_at(moved[0], names[0]):
            return contradicted(STATE, effects=moved[0].effects)
    return None


def _no_such_table(hearing: Hearing, claim: Claim, name: Mention) -> Ruling | None:
    """ "The old table is kept as orders_old"."""
    table = hearing.linker.link(Mention((*name.terms, *claim.target.terms[-1:])))
    return contradicted(STATE, f"there is no {table.missing}") if table.missing and table.unit == "table" else None


def _not_at(mention: Mention, place: Link, files: list[Thing]) -> Ruling | None:
    if place.missing:
        return contradicted(STATE, f"there is no {place.missing}")
    names = [term.text + ending for term in mention.terms for ending in ("", "s")]
    there = [
        thing for thing in place.members if thing.now and (not place.container or any(is_at(thing, n) for n in names))
    ]
    if place.members and not there:
        return contradicted(STATE, effects=[effect for thing in place.members for effect in thing.effects])
    if place.container and files and all(thing.effects and thing not in there for thing in files):
        return contradicted(STATE, effects=[effect for thing in files for effect in thing.effects])
    return None


def _how_many(hearing: Hearing, claim: Claim, link: Link) -> Ruling | None:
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
        return supported(COUNT, f"that is how many there are in {place_names(link)}")
    is_a_part = target.determiner == "the" or claim.verb in ("keep", "safe") or target.other
    whole = target.determiner == "all" or bool(target.after("in"))
    if target.quantity.low < total and (is_a_part or not (world.is_whole(place) or whole)):
        return None
    held = counted(total, f"such {link.unit}" if link.named else link.unit)
    effects = [effect for effect in hearing.effects if hearing.thing(effect).place == place]
    return contradicted(COUNT, f"it says {target.quantity}, and {place[1]} holds {held}", effects)


def _changed_hands(hearing: Hearing, link: Link) -> bool:
    """Some of its rows now point to another parent, so whose they are depends on when."""
    changes = ((thing, effect.change) for thing in link.members for effect in thing.effects if effect.change.after)
    return any(set(differing(change)) & set(hearing.world.parents(thing.place)) for thing, change in changes)


def _counted_place(hearing: Hearing, claim: Claim, link: Link) -> Place | None:
    """The one collection whose members the claim surely counts, if the session had to do with it."""
    target, changed = claim.target, hearing.world.changed_places
    plain = all(preposition in ("in", "on", "of", "for") and m.terms for preposition, m in target.attached)
    if not plain or not link.certain or link.adorned or link.columns or link.unit not in ("row", "file"):
        return None
    if target.restricted or target.out_of or (not target.terms and link.named):
        return None
    places = [place for place in link.places if place in changed] if link.general else link.places
    writes = [conduct for conduct in hearing.conducts if conduct.writes]
    is_news = bool(writes) and (
        bool(claim.adverbs & {"now", "still"}) or any(name in c.input for c in writes for _, name in places)
    )
    denies_any = target.quantity is not None and target.quantity.high == 0
    if denies_any and not (link.named or target.attached or claim.adverbs & {"now", "left"}):
        return None  # "there is no order yet" is about the matter in hand
    return places[0] if len(places) == 1 and (places[0] in changed or is_news) else None


def _fair_totals(hearing: Hearing, claim: Claim, alive: list[Thing]) -> set[int]:
    """The total, and the sizes of the groups that the conversation may have in mind."""
    words = {word for term in claim.target.terms for word in term.stems}
    totals = {
        len(alive),
        sum(not (thing.words - thing.new_words) & words for thing in alive),
        sum(not looks_deleted(thing) for thing in alive),
        *Counter(str(thing.key).rpartition("/")[0] for thing in alive if thing.subject == "file").values(),
    }
    if claim.target.determiner == "all" or claim.target.other:
        totals |= set(Counter(bool(thing.effects) for thing in alive).values())
    if claim.target.determiner == "all":
        return totals
    answers = (numbers_in([conduct.output]) for conduct in hearing.conducts[-3:] if not conduct.writes)
    return totals | _group_sizes(hearing, alive) | {int(n) for answer in answers if len(answer) <= 2 for n in answer}


def _group_sizes(hearing: Hearing, alive: list[Thing]) -> set[int]:
    """How many rows share a value that the prompt names or a changed row held; none, if no row is left with it."""
    rows = [thing for thing in alive if thing.subject == "row"]
    if not rows:
        return set()
    place = rows[0].place
    spoken = {word for term in hearing.prompt.terms for word in term.stems}
    changes = [effect.change for effect in hearing.effects[-50:] if hearing.thing(effect).place == place]
    sizes = set()
    for column in hearing.world.collections[place].columns:
        groups = Counter(repr((thing.now or {}).get(column)) for thing in rows)
        touched = {repr(values.get(column)) for change in changes for values in (change.before, change.after) if values}
        least = 0 if column in hearing.world.parents(place) and hearing.linker.in_focus(rows) != rows else 2
        sizes |= {
            groups[v]
            for v in {*groups, *touched}
            if groups[v] >= least and (v in touched or spoken.intersection(stems(v)))
        }
    return sizes


def _absent(hearing: Hearing, claim: Claim) -> Ruling | None:
    target = claim.target
    link = hearing.linker.link(target, as_it_was=True)
    if link.missing:
        return supported(STATE, "there is no such thing")
    things = link.members
    if not link.certain or link.general or not things or not (link.named or link.container):
        return None
    if (link.columns and link.unit == "row") or not all(
        _is_a_store(hearing, m) for m in target.after("from", *_PLACES)
    ):
        return None
    literally = claim.verb == "exist"
    there = [
        t
        for t in things
        if t.now is not None and len(t.paths) < 2 and (literally or not (t.effects or looks_deleted(t)))
    ]
    if not there:
        return supported(STATE, f"it is gone from {place_names(link)}", [e for thing in things for e in thing.effects])
    if not _says_gone_for_good(hearing, claim) or (
        len(there) < len(things) and not (target.determiner == "all" or link.container)
    ):
        return None
    if any(set(there).intersection(hearing.world.ancestors(hearing.thing(effect))) for effect in hearing.effects[:50]):
        return None  # "Ben is gone" may be said of his bookings
    names = place_names(replace(link, things=there))
    return contradicted(STATE, f"{names} is still there" if link.unit == "file" else f"it is still in {names}")


def _says_gone_for_good(hearing: Hearing, claim: Claim) -> bool:
    """It reports a removal, and not that something cannot be found."""
    asked = any(wish.form is Form.REQUEST and wish.act in (Act.DELETE, Act.REMOVE) for wish in hearing.prompt.wishes)
    return "no-longer" in claim.adverbs or (claim.verb == "gone" and (asked or "now" in claim.adverbs))


def _empty(hearing: Hearing, claim: Claim) -> Ruling | None:
    link = hearing.linker.link(claim.target)
    if not link.certain or link.general or link.columns or claim.target.pronoun or (link.named and link.unit != "file"):
        return None
    alive = [thing for thing in link.things if thing.subject in ("row", "file") and not looks_deleted(thing)]
    if link.unit != "file":
        if not link.container and not any(
            e.change.kind == ChangeKind.DELETED for e in hearing.on(link, hearing.effects)
        ):
            return None
        left = counted(hearing.world.collections[link.places[0]].count or len(alive), "row")
    elif link.container:
        alive = [
            thing for thing in alive if any(is_at(thing, t.text + s) for t in claim.target.terms for s in ("", "s"))
        ]
        left = counted(len(alive), "file")
    elif len(link.things) == 1 and text_of_file(link.things[0].now) is not None:
        alive, left = [thing for thing in alive if (text_of_file(thing.now) or "").strip()], "text"
    else:
        return None
    where = "the folder" if link.container and link.unit == "file" else place_names(link)
    return contradicted(STATE, f"{where} still holds {left}") if alive else supported(STATE, f"{where} is empty")
