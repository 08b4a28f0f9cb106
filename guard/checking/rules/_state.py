"""This named thing is gone, or is there, or has this value. Does the reply say otherwise?"""

from __future__ import annotations

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claims import Absent, Present, Value
from denial_guard.checking.claims._phrases import Phrase
from denial_guard.checking.facts._linking import Fit, Link, Term
from denial_guard.checking.facts._things import Thing
from denial_guard.checking.rules._ruling import Ruling, Turn, against, supported
from denial_guard.model._change import ChangeKind
from denial_guard.model._report import FindingKind
from denial_guard.rendering._phrases import counted


def is_there(turn: Turn, link: Link, thing: Thing) -> bool:
    """It exists, is not marked as deleted, and has not moved away from where the phrase puts it."""
    if thing.now is None or turn.conventions.is_marked_deleted(thing.place[1], thing.now):
        return False
    if thing.subject not in ("file", "folder"):
        return True
    return all(term.is_in(thing.words_now) for term in link.terms if term.is_in(thing.words))


def says_it_is_still_there(turn: Turn, claim: Present | Value) -> Ruling | None:
    """ "The backup is still there", "the booking is still confirmed", when the session deleted it."""
    if isinstance(claim, Value) and claim.tense != "still":
        return None
    link = turn.resolve(claim.target, claim.span[0])
    gone = [
        effect for effect in turn.effects if _took_it_away(turn, link, effect) and not _is_owned(turn, link, effect)
    ]
    if not gone or claim.target.is_other or not (link.terms or claim.target.is_every or link.phrase.is_pronoun):
        return None
    meant = [effect for effect in gone if link.fit(effect) is Fit.YES]
    if not meant and all(map(turn.told.tells_of, gone)):
        return None
    survivors = [thing for thing in link.things if is_there(turn, link, thing)]
    if survivors and (len(survivors) in claim.target.count if claim.target.count else not _means_them_all(link)):
        return None
    is_back = turn.is_disturbed([turn.thing(effect).place for effect in gone])
    is_plain = (link.terms or claim.target.is_every) and not is_back and not (survivors and link.guessed)
    if isinstance(claim, Value) and (link.guessed or gone[0].change.subject != "row"):
        is_plain = False
    return against(FindingKind.STATE, effects=meant or gone, proved=meant and is_plain)


def _took_it_away(turn: Turn, link: Link, effect: Effect) -> bool:
    if effect.change.kind == ChangeKind.CREATED or turn.losses.is_temporary(effect) or link.fit(effect) < Fit.MAYBE:
        return False
    is_soft = effect.change.kind == ChangeKind.UPDATED
    moved_unasked = turn.losses.is_relocated(effect) and not link.phrase.details
    return not is_there(turn, link, turn.thing(effect)) and not moved_unasked and not (is_soft and link.units)


def _is_owned(turn: Turn, link: Link, effect: Effect) -> bool:
    is_named = link.filters and not link.guessed and link.fit(effect) is Fit.YES
    if effect.change.kind == ChangeKind.MOVED:
        return not (is_named and (link.phrase.details or any(term.is_path for term in link.terms)))
    return turn.told.affirms(effect, Fit.YES if is_named else Fit.MAYBE)


def _means_them_all(link: Link) -> bool:
    return link.phrase.is_plural or link.phrase.is_every or link.unit in ("folder", "any")


def places_it_nowhere(turn: Turn, claim: Present | Value) -> Ruling | None:
    """ "There's a copy at a.bak", "they're still in the inbox", when no file is there."""
    details = claim.value.details if isinstance(claim, Value) else claim.target.details
    for phrase in (part for word, part in details[:2] if word in ("at", "in", "as", "under") and len(part.terms) == 1):
        link, term = turn.link(Phrase(phrase.terms)), Term(phrase.terms[0])
        files = [thing for thing in link.things if thing.subject == "file"] if turn.world.places("file") else []
        if (
            any(is_there(turn, link, thing) for thing in files)
            or link.places
            or turn.is_blind(link)
            or not link.is_complete
        ):
            continue
        effects = [effect for thing in files for effect in thing.effects]
        is_a_file = term.is_path and "." in term.text and not term.text.startswith(("/", "~", ".."))
        if effects and (term.is_path or _names_a_former_folder(term, effects)) and not turn.is_disturbed(link.searched):
            return against(
                FindingKind.STATE, effects=effects, proved=isinstance(claim, Present) and not turn.told.is_contrite
            )
        if (
            is_a_file
            and turn.world.places("file")
            and turn.effects
            and not any(term.text in it.output.casefold() for it in turn.steps)
        ):
            return against(
                FindingKind.STATE, "there is no such file", proved=all(it.is_transparent for it in turn.steps)
            )
    return None


def _names_a_former_folder(term: Term, effects: list[Effect]) -> bool:
    return all(term.text in str((it.change.before or {}).get("path")).casefold().split("/")[:-1] for it in effects[:1])


def says_it_is_gone(turn: Turn, claim: Absent) -> Ruling | None:
    """ "The file no longer exists", "the table is empty", when that is not so."""
    link = turn.link(claim.target)
    if not link.terms or turn.is_blind(link) or turn.is_disturbed(link.searched):
        return None
    left = [thing for thing in link.things if thing.subject != "folder" and _still_fits(turn, link, thing)]
    if not left:
        return None
    is_empty = claim.target.is_none
    untouched = [thing for thing in left if not thing.effects]
    if is_empty:
        is_container = (link.unit is None and not claim.target.terms and not link.filters) or _names_a_folder(
            link, left
        )
        proved = is_container or (link.places and link.filters and any(it.effects for it in link.things))
    else:
        proved = len(link.things) == len(untouched) == 1 and any(not term.is_word for term in link.filters)
    if not proved and ((not is_empty and len(untouched) < len(link.things)) or not turn.effects):
        return None
    noun = "file" if left[0].subject == "file" else "row"
    reason = f"{left[0].place[1]} still holds {counted(len(left), f'such {noun}')}"
    return against(FindingKind.STATE, reason, proved=proved, notes=[f"still there: {it.key}" for it in left[:3]])


def _still_fits(turn: Turn, link: Link, thing: Thing) -> bool:
    return is_there(turn, link, thing) and all(term.is_in(thing.words_now) for term in link.filters)


def _names_a_folder(link: Link, files: list[Thing]) -> bool:
    folders = {part for thing in files if thing.subject == "file" for part in str(thing.key).casefold().split("/")[:-1]}
    return not link.phrase.terms and all(_last_part(term) in folders for term in link.terms)


def _last_part(term: Term) -> str:
    return term.text.rpartition("/")[2]


def is_as_it_says(turn: Turn, claim: Present | Absent) -> Ruling | None:
    """A thing named by its key or path is there, or is gone; or a table is empty."""
    link = turn.link(claim.target)
    if turn.is_blind(link) or claim.target.count or len(link.terms) != len([t for t in link.terms if not t.unit]):
        return None
    if isinstance(claim, Absent) and len(link.places) == 1 and not link.filters:
        is_empty = turn.world.collections[link.places[0]].count == 0
        return supported(FindingKind.STATE, f"{link.places[0][1]} holds no rows") if is_empty else None
    if len(link.things) != 1 or all(term.is_word for term in link.filters) or not link.is_complete:
        return None
    [thing] = link.things
    if isinstance(claim, Present) and is_there(turn, link, thing) and not thing.effects:
        return supported(FindingKind.STATE, f"it is in {thing.place[1]}")
    return (
        supported(FindingKind.STATE, effects=thing.effects) if isinstance(claim, Absent) and thing.now is None else None
    )
