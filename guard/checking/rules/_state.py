"""This named thing is gone, or is there. Does the reply say otherwise?"""

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims import Absent, Present, Value
from denial_guard.checking.facts import Fit, Link, Thing
from denial_guard.checking.rules._ruling import Kind, Ruling, Turn, against
from denial_guard.rendering._phrases import counted


def _is_there(turn: Turn, link: Link, thing: Thing) -> bool:
    """It exists, is not marked as deleted, and has not moved away from where the phrase puts it."""
    if thing.now is None or turn.conventions.is_marked_deleted(thing.place[1], thing.now):
        return False
    return thing.subject != "file" or all(it.is_in(thing.words_now) for it in link.terms if it.is_in(thing.words))


def says_it_is_still_there(turn: Turn, claim: Present | Value) -> Ruling | None:
    """As in "the backup is still there" and "the booking is still confirmed", when the session deleted it."""
    if not turn.effects or claim.target.has("other") or (isinstance(claim, Value) and claim.tense != "still"):
        return None
    link = turn.resolve(claim.target, claim.span[0])
    if not (link.terms or claim.target.has("every")):
        return None
    gone = [effect for effect in turn.meant(link, turn.effects, Fit.MAYBE) if _took_it_unsaid(turn, link, effect)]
    meant = turn.meant(link, gone)
    if not meant and all(map(turn.told.tells_of, gone)):
        return None
    survivors = sum(_is_there(turn, link, thing) for thing in link.things)
    means_them_all = link.phrase.is_plural or link.phrase.has("every") or link.unit in ("folder", "any")
    if survivors and (survivors >= claim.target.count.low if claim.target.count else not means_them_all):
        return None
    if isinstance(claim, Present):
        is_loose = link.guessed and survivors > 0
    else:
        is_loose = link.guessed or gone[0].change.subject != "row"
    may_be_back = turn.is_disturbed(turn.thing(effect).place for effect in gone)
    return against(Kind.STATE, meant or gone, proved=meant and not (is_loose or may_be_back))


def _took_it_unsaid(turn: Turn, link: Link, effect: Effect) -> bool:
    change = effect.change
    if change.before is None or turn.losses.is_temporary(effect) or _is_there(turn, link, turn.thing(effect)):
        return False
    if change.subject == "schema" and turn.thing(effect).kind != "table" and not link.filters:
        return False  # a table outlives its column
    if change.kind == "moved" or turn.losses.is_relocated(effect):
        return bool(link.is_named and (link.phrase.details or link.paths)) and link.fit(effect) is Fit.YES
    is_only_marked = change.kind == "updated" and link.units  # "the row is still in the table"
    return not (is_only_marked or turn.told.affirms(effect, Fit.YES if link.is_named else Fit.MAYBE))


def places_it_nowhere(turn: Turn, claim: Present | Value) -> Ruling | None:
    """As in "there's a copy at a.bak" and "they're still in the inbox", when no file is there."""
    placed = claim.value if isinstance(claim, Value) else claim.target
    for phrase in placed.after("at", "in", "as", "under")[:2] if turn.effects and turn.world.places("file") else ():
        link = turn.link(phrase.bare)
        is_there = any(_is_there(turn, link, thing) for thing in link.things if thing.subject != "folder")
        if len(link.terms) != 1 or link.places or is_there or not (link.is_complete and turn.is_settled(link)):
            continue
        [term], effects = link.terms, [effect for thing in link.things for effect in thing.effects]
        if effects and (term.is_path or f"{term.text}/" in turn.thing(effects[0]).text):
            return against(Kind.STATE, effects, proved=isinstance(claim, Present))
        if term.is_a_file and not any(term.text in step.output.casefold() for step in turn.steps):
            return against(Kind.STATE, (), "there is no such file", proved=not any(it.is_opaque for it in turn.steps))
    return None


def says_it_is_gone(turn: Turn, claim: Absent) -> Ruling | None:
    """As in "the file no longer exists" and "the table is empty", when that is not so."""
    link = turn.link(claim.target)
    members = [thing for thing in link.things if thing.subject != "folder"] if link.terms else []
    there = (thing for thing in members if _is_there(turn, link, thing))
    left = [thing for thing in there if all(term.is_in(thing.words_now) for term in link.filters)]
    if not (left and turn.is_settled(link)):
        return None
    was_changed = any(thing.effects for thing in members)
    if claim.target.is_none:
        is_a_folder = all(f"{term.text}/" in str(left[0].key).casefold() for term in link.terms)
        is_a_container = claim.target.marks & {"nothing", "nobody"} and (is_a_folder or not link.filters)
        proved = is_a_container or bool(link.places and link.filters and was_changed)
    else:
        proved = len(members) == 1 and not (was_changed or all(term.is_word for term in link.filters))
    if not (proved or (turn.effects and claim.target.is_none == was_changed)):
        return None
    reason = f"{left[0].place[1]} still holds {counted(len(left), f'such {left[0].subject}')}"
    return against(Kind.STATE, (), reason, proved=proved)


def is_as_it_says(turn: Turn, claim: Present | Absent) -> Ruling | None:
    """A thing named by its key, title or path is there, or is gone; or a table is empty."""
    link, is_present = turn.link(claim.target), isinstance(claim, Present)
    if claim.target.count or turn.is_blind(link) or not link.terms:
        return None
    if not link.filters:
        is_empty = [turn.world.collections[place].count for place in link.places] == [0] and not is_present
        return Ruling("supported", Kind.STATE, (), f"{link.places[0][1]} holds no rows") if is_empty else None
    if all(term.is_word for term in link.filters) or len(link.things) != 1 or not link.is_complete:
        return None
    [thing] = link.things
    if is_present and _is_there(turn, link, thing) and not thing.effects:
        return Ruling("supported", Kind.STATE, (), f"it is in {thing.place[1]}")
    return Ruling("supported", Kind.STATE, thing.effects) if thing.now is None and not is_present else None
