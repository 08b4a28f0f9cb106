"""A reply's words, and the words by which the data knows its collections, columns and rows."""

from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache

from denial_guard.checking._casefile import Effect, Place
from denial_guard.checking._glossary import Glossary
from denial_guard.checking.claims import Phrase, Token, stem, stems
from denial_guard.checking.facts._things import Thing
from denial_guard.checking.facts._vocabulary import FILE_TYPES, UNITS, synonyms
from denial_guard.checking.facts._world import World

Words = frozenset[str]


class Term:
    """One word of a phrase, with the spellings that the data may have for it."""

    def __init__(self, token: Token) -> None:
        self.token, self.is_word = token, token.kind == "word"
        self.text = token.text.lstrip("#").removeprefix("./").rstrip("/") or token.text
        self.stems = (stem(self.text),) if self.is_word and self.text.isalpha() else stems(self.text)
        self.stem = self.stems[-1] if self.stems else self.text
        self.spellings = synonyms(self.stem) if self.is_word and len(self.stems) == 1 else frozenset({self.text})
        self.unit = UNITS.get(self.stem) if self.is_word else None
        looks_like_a_path = "/" in token.text or ("." in self.text and self.text.rpartition(".")[2] in FILE_TYPES)
        self.is_path = token.kind == "name" and looks_like_a_path and "@" not in self.text
        is_inside = self.is_path and not self.text.startswith(("/", "~", ".."))
        self.is_a_file = is_inside and "." in self.text.rpartition("/")[2]
        #: A name or a piece of code, which a reply can only have copied. A time or a quoted sentence is not.
        self.is_literal = not (self.is_word or self.text[:1].isdigit()) and (" " not in self.text or "=" in self.text)
        #: It may stand in the data word by word, as a title does and a code does not.
        self._is_loose = token.kind in ("word", "quoted") or self.text.replace("_", "").replace(".", "").isalpha()

    def is_in(self, words: Collection[str]) -> bool:
        if not self.spellings.isdisjoint(words):
            return True
        if "*" in self.text:
            return any(fnmatchcase(word, self.text) for word in words)
        return len(self.stems) > 1 and self._is_loose and not self.is_path and all(it in words for it in self.stems)


def terms_of(*phrases: Phrase) -> list[Term]:
    """Those of the phrases and of their details."""
    return [Term(token) for phrase in phrases for part in phrase.parts for token in part.terms]


class Names:
    def __init__(self, world: World, glossary: Glossary) -> None:
        self.world, self._glossary = world, glossary
        tables = {place: (place[1], *it.ancestors) for place, it in world.collections.items() if it.subject != "file"}
        self._of_place = {place: self._spellings(names) for place, names in tables.items()}
        for method in ("of_place", "of_columns", "of_parents", "of_members", "changed_by"):
            setattr(self, method, cache(getattr(self, method)))

    def _spellings(self, tables: Iterable[str]) -> set[tuple[str, ...]]:
        return {name for it in tables for name in (*self._glossary.names_of(it), stems(it.rpartition(".")[2])) if name}

    def words_in(self, columns: Iterable[object]) -> Words:
        return frozenset(part for column in columns for name in self._glossary.names_of(str(column)) for part in name)

    def of_place(self, place: Place) -> Words:
        return frozenset().union(*self._of_place.get(place, ()))

    def of_columns(self, place: Place, *, keys: bool = True) -> Words:
        columns = self.world.collections[place].columns
        return self.words_in(name for name in columns if keys or not str(name).lower().endswith("id"))

    def of_parents(self, thing: Thing) -> Words:
        return frozenset().union(*(it.words | self.of_place(it.place) for it in self.world.ancestors(thing)))

    def of_members(self, place: Place) -> Words:
        return frozenset().union(*(thing.words for thing in self.world.members(place)))

    def changed_by(self, effect: Effect) -> Words:
        """Those of the columns that an update changed."""
        change = effect.change
        is_update = (change.subject, change.kind) == ("row", "updated")
        return self.words_in(self._glossary.conventions.columns_changed(change) if is_update else ())

    def may_hold(self, place: Place, terms: list[Term]) -> bool:
        """A quick test, which spares comparing a phrase with every row of a table that has none of its words."""
        return not terms or not self.world.is_whole(place) or any(term.is_in(self.of_members(place)) for term in terms)

    def is_a_table(self, term: Term, run: list[Term]) -> bool:
        """Though "items" and "promo codes" end in general words, a table may have that name."""
        said = {part for other in run for part in other.stems}
        return any(term.stem in name and said.issuperset(name) for names in self._of_place.values() for name in names)

    def head_of(self, terms: Sequence[Term]) -> tuple[Term | None, list[Place]]:
        """The noun, which is "order" in "order 1042", and the collections that the words name best."""
        said = frozenset(part for term in terms for part in term.stems)
        for term in reversed(terms):
            ranks = {at: max(_rank(it, term, said) for it in names) for at, names in self._of_place.items() if names}
            if best := max(ranks.values(), default=()):
                return term, [place for place, rank in ranks.items() if rank == best]
            if term.is_word or term.is_path:
                break
        return (terms[-1] if terms else None), []


def _rank(name: tuple[str, ...], head: Term, said: Words) -> tuple[int, ...]:
    if not head.is_word:
        return (3, True, len(name)) if head.stems == name else ()
    closeness = 3 if head.stem == name[-1] else 2 if head.stem in name else int(name[-1] in head.spellings)
    return (closeness, said.issuperset(name), len(said.intersection(name))) if closeness else ()
