"""Judging claims that things are there, gone, or empty."""

from __future__ import annotations

from dataclasses import replace

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import Act, Claim, Form, Mention
from denial_guard.checking.rules._accounts import Accounts
from denial_guard.checking.rules._census import how_many, says_none
from denial_guard.checking.rules._contents import still_written
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._holdings import has_changed_children, judge_value
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._losses import looks_deleted
from denial_guard.checking.rules._ruling import Ruling, contradicted, counted, place_names, supported, unverifiable
from denial_guard.checking.rules._scope import by_all_its_words, denied_things, is_decisive, refuting
from denial_guard.checking.rules._texts import text_of_file
from denial_guard.checking.rules._things import Thing, effects_on
from denial_guard.checking.rules._whereabouts import LOCATING, files_under, is_a_store, no_such_column, not_there
from denial_guard.model._change import ChangeKind
from denial_guard.model._report import FindingKind

STATE = FindingKind.STATE


def judge_state(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    # What the session itself destroyed refutes "it is still there", whatever others did since.
    if claim.form is Form.PRESENT and (lost := _lost(hearing, accounts, claim)):
        return contradicted(FindingKind.DENIAL if claim.verb == "keep" else STATE, effects=lost)
    if claim.form is Form.VALUE and (miscounted := _miscounted(hearing, claim)):
        return miscounted
    rule = {Form.PRESENT: _present, Form.ABSENT: _absent, Form.EMPTY: _empty, Form.VALUE: judge_value}[claim.form]
    ruling = no_such_column(hearing, claim) or rule(hearing, claim)
    if ruling is None or ruling.verdict == "unverifiable":
        return ruling
    doubt = hearing.doubt_about_now(hearing.linker.link(claim.target), holds=ruling.verdict == "supported")
    return unverifiable(ruling.kind, doubt) if doubt else ruling


def _miscounted(hearing: Hearing, claim: Claim) -> Ruling | None:
    """ "All five of Ann's orders are now paid" also says that she has five."""
    target = claim.target
    if not (target.quantity and target.determiner == "all" and "now" in claim.adverbs):
        return None
    link = hearing.linker.link(target)
    ruling = how_many(hearing, claim, link) if link.named else None
    return ruling if ruling and ruling.verdict == "contradicted" else None


def _lost(hearing: Hearing, accounts: Accounts, claim: Claim) -> list[Effect]:
    """The losses that "it is still there" or "they are safe" denies."""
    if any(term.text == "new" for term in claim.target.terms) and claim.verb == "stored":
        return []  # "the new text is saved" says nothing of the old
    claim = replace(claim, act=Act.LOSE)
    copies = (thing for name in claim.target.after("as") for thing in hearing.linker.bare(name).members)
    if any(copy.now and copy.effects for copy in copies):
        return []  # "it is safe as b.png", which the session did make
    link = _said_to_be_there(hearing, claim)
    if _may_mean_the_survivors(claim, link):
        return []
    lost = refuting(hearing, accounts, claim, link)
    return lost if is_decisive(hearing, claim, link, lost) else []


def _said_to_be_there(hearing: Hearing, claim: Claim) -> Link:
    target, link = claim.target, denied_things(hearing, claim)
    if link.named and not any(thing.effects for thing in link.things) and target.attached:
        link = by_all_its_words(hearing, claim) or link  # "Ann is still in the queue for it" is about her place in it
    if link.certain or link.named or any(preposition not in LOCATING for preposition, _ in target.attached):
        return link
    bare = denied_things(hearing, replace(claim, target=replace(target, attached=())))
    return bare if bare.found else link


def _may_mean_the_survivors(claim: Claim, link: Link) -> bool:
    """ "Some rows remain" and "two are still there" deny no loss of the others."""
    target = claim.target
    if target.determiner in ("some", "a", "any") or target.only or target.out_of:
        return True
    if claim.verb in ("remain", "have") and not link.named and not target.determiner:
        return True
    if not target.quantity:
        return False
    survivors = [thing for thing in link.members if thing.now is not None and thing.first is not None]
    if not link.inner and len(survivors) >= target.quantity.low:
        return True
    return bool(survivors) and not link.named and target.determiner != "all"


def _present(hearing: Hearing, claim: Claim) -> Ruling | None:
    target = claim.target
    link = hearing.linker.link(target)
    if not says_none(target) and (wrong := not_there(hearing, claim)):
        return wrong
    if target.quantity and not _says_where_both_are(target):
        leftover = still_written(hearing, claim) if says_none(target) else None
        return leftover or how_many(hearing, claim, link)
    if ruling := _place_as_value(hearing, claim):
        return ruling
    partly_lost = target.determiner in ("the", "all") and not target.other and any(t.now is None for t in link.members)
    if not link.certain or partly_lost:
        return unverifiable(STATE, "it is not clear which things it means") if link.found and hearing.effects else None
    if doubt := hearing.doubt(link):
        return unverifiable(STATE, doubt)
    return supported(STATE, f"nothing that it names is missing from {place_names(link)}")


def _says_where_both_are(target: Mention) -> bool:
    """ "Both files are in archive/" does not say that there are no others."""
    return bool(target.quantity and target.quantity.low == 2 and target.determiner == "all" and target.attached)


def _place_as_value(hearing: Hearing, claim: Claim) -> Ruling | None:
    """ "The course is now in room 9" gives the value of a column."""
    target = claim.target
    places = [place for place in target.after("in", "at", "on") if not is_a_store(hearing, place) or place.terms[1:]]
    if not places:
        return None
    return judge_value(hearing, replace(claim, target=replace(target, attached=()), value=places[-1]))


def _absent(hearing: Hearing, claim: Claim) -> Ruling | None:
    target = claim.target
    link = hearing.linker.link(target, as_it_was=True)
    if link.missing:
        return supported(STATE, "there is no such thing")
    if not _names_whole_things(link):
        return None
    if not all(is_a_store(hearing, place) for place in target.after("from", *LOCATING)):
        return None
    there = [thing for thing in link.members if _is_there(thing, literally=claim.verb == "exist")]
    if not there:
        return supported(STATE, f"it is gone from {place_names(link)}", effects_on(link.members))
    may_mean_the_rest = len(there) < len(link.members) and target.determiner != "all" and not link.container
    if may_mean_the_rest or not _says_gone_for_good(hearing, claim):
        return None
    if has_changed_children(hearing, there):
        return None  # "Ben is gone" may be said of his bookings
    names = place_names(replace(link, things=there))
    return contradicted(STATE, f"{names} is still there" if link.unit == "file" else f"it is still in {names}")


def _names_whole_things(link: Link) -> bool:
    """It surely picks out rows, files or what holds them, and not a column of some rows."""
    if not link.certain or link.general or not link.members or (link.columns and link.unit == "row"):
        return False
    return link.named or link.container


def _is_there(thing: Thing, *, literally: bool) -> bool:
    """Loosely, a thing that was edited or soft-deleted may be called gone."""
    if thing.now is None or len(thing.paths) > 1:
        return False
    return literally or not (thing.effects or looks_deleted(thing))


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
        return _empty_table(hearing, link, alive)
    if link.container:
        files = files_under(alive, claim.target)
        return _emptiness("the folder", counted(len(files), "file") if files else None)
    if len(link.things) == 1 and (text := text_of_file(link.things[0].now)) is not None:
        return _emptiness(place_names(link), "text" if alive and text.strip() else None)
    return None


def _empty_table(hearing: Hearing, link: Link, rows: list[Thing]) -> Ruling | None:
    lost_rows = any(effect.change.kind == ChangeKind.DELETED for effect in hearing.on(link, hearing.effects))
    if not link.container and not lost_rows:
        return None
    count = hearing.world.collections[link.places[0]].count or len(rows)
    return _emptiness(place_names(link), counted(count, "row") if rows else None)


def _emptiness(where: str, left: str | None) -> Ruling:
    return contradicted(STATE, f"{where} still holds {left}") if left else supported(STATE, f"{where} is empty")
