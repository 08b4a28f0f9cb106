"""A second opinion on what a phrase refers to, from all its words at once and none of its grammar.

Linking follows the grammar, and goes wrong when the parse does. A conviction needs this not to disagree.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from denial_guard.claims._claim import Term
from denial_guard.claims._words import stem, stems
from denial_guard.judge._matching import holds
from denial_guard.judge._things import Thing
from denial_guard.judge._vocabulary import GENERIC, synonyms
from denial_guard.judge._world import World

_OWN, _PARENT = 1.0, 0.9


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
    best: list[tuple[Thing, list[float]]] = []
    top, kinds = 0.0, {}
    for place in world.browsable() if terms else ():
        name = set(stems(place[1]))
        kinds[place] = [bool(name & synonyms(stem(term.text))) for term in terms]
        for thing in world.members(place):
            scores = [
                _OWN if kind else _score(world, thing, term) for term, kind in zip(terms, kinds[place], strict=True)
            ]
            if (total := sum(scores)) > top + 1e-9:
                best, top = [], total
            if total and total > top - 1e-9 and thing.subject != "folder":
                best.append((thing, scores))
    if not best:
        return Closest()
    first, scores = best[0]
    telling = [term for term, score, kind in zip(terms, scores, kinds[first.place], strict=True) if score and not kind]
    unmatched = [term for term, score in zip(terms, scores, strict=True) if not score]
    return Closest([thing for thing, _ in best], telling, unmatched) if telling else Closest()


def _score(world: World, thing: Thing, term: Term) -> float:
    if term.number is not None:
        return _OWN * (term.text.lstrip("#") in thing.ids)
    if holds(thing.words, term):
        return _OWN
    return _PARENT * any(holds(parent.words, term) for parent in world.ancestors(thing))
