"""Which things bear the words of a phrase."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from collections.abc import Set as AbstractSet

from denial_guard.checking.claims._claim import Term
from denial_guard.checking.claims._words import stem
from denial_guard.checking.rules._things import Thing
from denial_guard.checking.rules._vocabulary import synonyms
from denial_guard.checking.rules._world import World

# A thing's key counts for more than its other values, and those for more than its parents' or children's.
_KEY, _OWN, _SYNONYM, _RELATIVE = 1.5, 1.0, 0.8, 0.6
# And a value that is the whole phrase beats one that holds its words.
_WHOLE = 0.1
# Word sets are compared in pairs only up to this many.
_MOST_SETS = 200


def holds(words: AbstractSet[str], term: Term) -> bool:
    text = term.text.lstrip("#")
    if term.number is not None:
        return text in words or f"{term.number:g}" in words
    return text in words or (words >= set(term.stems) and any(word.isalpha() for word in term.stems))


def best_matches(
    world: World, things: Sequence[Thing], terms: Sequence[Term], *, as_it_was: bool, relatives: bool = True
) -> tuple[list[Thing], list[Term]]:
    """The things that bear most of the terms, and the terms that none of those bears."""
    scores = {thing: [_score(thing, term, as_it_was) for term in terms] for thing in things}
    if relatives and not any(all(row) for row in scores.values()):
        for thing, row in scores.items():
            words = frozenset().union(*(parent.words for parent in world.ancestors(thing)))
            row[:] = [score or _RELATIVE * holds(words, term) for score, term in zip(row, terms, strict=True)]
    phrase = " ".join(term.text for term in terms)
    exact = len(terms) > 1 or terms[0].kind == "quoted"
    totals = {thing: sum(row) + _WHOLE * (exact and phrase in thing.words) for thing, row in scores.items()}
    top = max(totals.values(), default=0)
    best = [thing for thing, total in totals.items() if total == top]
    return best, [term for index, term in enumerate(terms) if not best or not scores[best[0]][index]]


def _score(thing: Thing, term: Term, as_it_was: bool) -> float:
    if term.kind != "word" and term.text.lstrip("#") in thing.ids:
        return _KEY
    words = thing.old_words if as_it_was else thing.words
    if holds(words, term):
        return _OWN
    return _SYNONYM if term.kind == "word" and words & synonyms(stem(term.text)) else 0


def spotted(things: Sequence[Thing], terms: Sequence[Term]) -> dict[Thing, int]:
    """The members of one collection that a text names. "Jon Reyes" names him, and not every Reyes."""
    wanted = {key for term in terms for key in _keys(term)}
    numbers = {term.text.lstrip("#") for term in terms if term.number is not None}
    borne = {thing: (thing.words & wanted) - (numbers - thing.ids) for thing in things}
    bearers = Counter(word for words in borne.values() for word in words)
    everywhere = {word for word, count in bearers.items() if count == len(things) > 2}
    telling = {thing: words - everywhere for thing, words in borne.items()}
    sets = set(telling.values()) - {frozenset()}
    fullest = {words for words in sets if len(sets) > _MOST_SETS or not any(words < other for other in sets)}
    return {thing: len(words) for thing, words in telling.items() if words in fullest}


def _keys(term: Term) -> tuple[str, ...]:
    text = term.text.lstrip("#")
    if term.kind in ("word", "quoted") or text.startswith((".", "*")):
        return (text, *term.stems)
    steps = text.rstrip("/").split("/")
    top_folder = steps[0] if text.endswith("/") else ""
    return (text, steps[-1], top_folder)
