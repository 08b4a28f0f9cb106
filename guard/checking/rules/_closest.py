"""A second opinion on what a phrase refers to, from all its words at once and none of its grammar.

Linking follows the grammar, and goes wrong when the parse does. A conviction needs this not to disagree.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from denial_guard.checking._casefile import Place
from denial_guard.checking.claims._claim import Term
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._matching import holds
from denial_guard.checking.rules._things import Thing
from denial_guard.checking.rules._vocabulary import GENERIC, synonyms
from denial_guard.checking.rules._world import World

# What a word counts for when a thing bears it, and when only its parent does.
_OWN, _PARENT = 1.0, 0.9
_TOLERANCE = 1e-9


@dataclass(frozen=True, slots=True)
class Closest:
    things: Sequence[Thing] = ()
    #: The terms that tell these things from the rest of their collection.
    telling: Sequence[Term] = ()
    #: The terms that they do not bear at all.
    unmatched: Sequence[Term] = ()


def closest(world: World, words: Iterable[Term]) -> Closest:
    """The rows or files that bear the most of the words, themselves or through their parents."""
    terms = [term for term in dict.fromkeys(words) if stem(term.text) not in GENERIC and term.kind != "money"]
    best = _best_scoring(world, terms) if terms else []
    if not best:
        return Closest()
    first, scores = best[0]
    telling = [term for term, score in scores.items() if score and not _names_collection(term, first.place)]
    unmatched = [term for term, score in scores.items() if not score]
    return Closest([thing for thing, _ in best], telling, unmatched) if telling else Closest()


def _best_scoring(world: World, terms: list[Term]) -> list[tuple[Thing, dict[Term, float]]]:
    """The things that tie for the highest total, each with its score for each term."""
    best: list[tuple[Thing, dict[Term, float]]] = []
    top = 0.0
    for place in world.browsable():
        of_all = {term for term in terms if _names_collection(term, place)}
        for thing in world.members(place):
            scores = {term: _OWN if term in of_all else _score(world, thing, term) for term in terms}
            total = sum(scores.values())
            if total > top + _TOLERANCE:
                best, top = [], total
            if total and total > top - _TOLERANCE and thing.subject != "folder":
                best.append((thing, scores))
    return best


def _names_collection(term: Term, place: Place) -> bool:
    return not synonyms(stem(term.text)).isdisjoint(stems(place[1]))


def _score(world: World, thing: Thing, term: Term) -> float:
    if term.number is not None:
        return _OWN * (term.text.lstrip("#") in thing.ids)
    if holds(thing.words, term):
        return _OWN
    return _PARENT * any(holds(parent.words, term) for parent in world.ancestors(thing))
