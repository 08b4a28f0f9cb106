"""Judging where a claim puts a thing: "the report is in archive/", "it is kept as orders_old"."""

from __future__ import annotations

from collections.abc import Iterable

from denial_guard.checking.claims._claim import Claim, Mention
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._paths import is_at
from denial_guard.checking.rules._ruling import Ruling, contradicted
from denial_guard.checking.rules._things import Thing, effects_on
from denial_guard.model._report import FindingKind

STATE = FindingKind.STATE
#: The prepositions that say where a thing is.
LOCATING = ("in", "at", "under", "inside", "as", "on")


def not_there(hearing: Hearing, claim: Claim) -> Ruling | None:
    """A named file or table that does not exist, or a file that is not where the claim puts it."""
    target, link = claim.target, hearing.linker.bare(claim.target)
    if link.missing:
        may_be_text = target.pronoun or any(hearing.linker.bare(place).members for place in target.after("in"))
        if may_be_text or link.unit not in ("file", "table", "column"):
            return None
        return contradicted(STATE, f"there is no {link.missing}")
    files = link.members if _names_files(link) else []
    for mention in target.after(*LOCATING):
        place = hearing.linker.bare(mention)
        if mention in target.after("as") and (wrong := _no_such_table(hearing, claim, mention)):
            return wrong
        if _is_an_emptied_table(hearing, place):
            return contradicted(STATE, effects=effects_on(place.things))
        if dropped := _dropped_columns(place):
            return contradicted(STATE, effects=effects_on(dropped))
        if _names_files(place) and (wrong := _not_at(mention, place, files)):
            return wrong
    return _moved_away(hearing, target, link) if "still" in claim.adverbs or claim.verb == "keep" else None


def is_a_store(hearing: Hearing, place: Mention) -> bool:
    """Whether the place is a file or a whole table, and not a value such as "room 9"."""
    link = hearing.linker.bare(place)
    whole = link.certain and not link.named and not link.columns and (not link.general or place.head != "list")
    return not place.terms or link.unit == "file" or whole


def files_under(things: Iterable[Thing], folder: Mention) -> list[Thing]:
    """Those of the things that are now in the folder. "The backup folder" may be `backups`."""
    names = [term.text + ending for term in folder.terms for ending in ("", "s")]
    return [thing for thing in things if any(is_at(thing, name) for name in names)]


def _names_files(link: Link) -> bool:
    return link.certain and link.named and link.unit == "file"


def _is_an_emptied_table(hearing: Hearing, place: Link) -> bool:
    if not place.certain or place.unit not in ("row", "table") or place.named or place.general or place.columns:
        return False
    rows = [thing for thing in place.things if thing.subject == "row"]
    return bool(rows) and all(row.now is None for row in rows) and hearing.world.is_whole(place.places[0])


def _dropped_columns(place: Link) -> list[Thing]:
    """The columns that the place names, if every one of them is gone."""
    columns = [thing for thing in place.things if thing.kind == "column"]
    is_gone = place.certain and len(columns) == len(place.places) and all(column.now is None for column in columns)
    return columns if is_gone else []


def no_such_column(hearing: Hearing, claim: Claim) -> Ruling | None:
    """ "The orders table now has a `note` column"."""
    value = claim.value
    if claim.verb != "have" or value is None or value.negated or value.head != "column":
        return None
    names, table = [term.text for term in value.terms if term.kind == "name"], hearing.linker.link(claim.target)
    if len(names) != 1 or not table.certain or table.named or table.general or len(table.places) != 1:
        return None
    columns = {str(name).casefold() for name in hearing.world.collections[table.places[0]].columns}
    return contradicted(STATE, f"there is no column {names[0]}") if columns and names[0] not in columns else None


def _no_such_table(hearing: Hearing, claim: Claim, name: Mention) -> Ruling | None:
    """ "The old table is kept as orders_old"."""
    table = hearing.linker.link(Mention((*name.terms, *claim.target.terms[-1:])))
    return contradicted(STATE, f"there is no {table.missing}") if table.missing and table.unit == "table" else None


def _not_at(mention: Mention, place: Link, files: list[Thing]) -> Ruling | None:
    if place.missing:
        return contradicted(STATE, f"there is no {place.missing}")
    there = [thing for thing in place.members if thing.now]
    if place.container:
        there = files_under(there, mention)
    if place.members and not there:
        return contradicted(STATE, effects=effects_on(place.members))
    if place.container and files and all(file.effects and file not in there for file in files):
        return contradicted(STATE, effects=effects_on(files))
    return None


def _moved_away(hearing: Hearing, target: Mention, link: Link) -> Ruling | None:
    """ "It is still at docs/a.md", when the session moved it."""
    paths = [] if link.unit == "row" or link.is_schema else target.after("at", "in")
    for mention in (target, *paths):
        moved = [thing for thing in hearing.linker.bare(mention).members if len(thing.paths) > 1]
        names = [term.text for term in mention.terms if term.kind == "name"]
        if len(moved) == 1 and names and not is_at(moved[0], names[0]):
            return contradicted(STATE, effects=moved[0].effects)
    return None
