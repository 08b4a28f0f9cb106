"""Which things a phrase can mean, and how surely."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import cached_property

from denial_guard.checking._casefile import Effect, Place
from denial_guard.checking._glossary import Glossary
from denial_guard.checking.claims._lexicon import WORDS
from denial_guard.checking.claims._phrases import Phrase
from denial_guard.checking.claims._stems import stem, stems
from denial_guard.checking.claims._tokens import Token
from denial_guard.checking.facts._things import Thing
from denial_guard.checking.facts._vocabulary import FILE_TYPES, NOUNS, UNITS, synonyms
from denial_guard.checking.facts._world import World
from denial_guard.model._change import ChangeKind

#: A phrase after one of these says which things are meant. After "to" or "as", it says what became of them.
NARROWING = (
    "of",
    "in",
    "from",
    "on",
    "under",
    "inside",
    "within",
    "for",
    "with",
    "against",
    "about",
    "at",
    "that",
    "by",
)
_SUBJECTS = {
    "row": {"row"},
    "file": {"file"},
    "line": {"file"},
    "folder": {"file", "folder"},
    "tree": {"file", "folder", "git"},
    "database": {"row", "schema"},
    "table": {"row", "schema"},
    "column": {"row", "schema"},
    "schema": {"schema"},
}


class Fit(IntEnum):
    #: The phrase names something else.
    NO = 0
    #: None of its words is known, so it might mean anything.
    UNKNOWN = 1
    #: It names something that the thing belongs to: "Ada", of Ada's orders.
    RELATED = 2
    #: Some of its words fit, and the others are not known.
    MAYBE = 3
    YES = 4


class Term:
    """One word of a phrase, with the spellings that the data may have for it."""

    def __init__(self, token: Token) -> None:
        self.token = token
        self.text = token.text.lstrip("#").removeprefix("./").rstrip("/") or token.text
        self.is_word = token.kind == "word"
        self.stems = (stem(self.text),) if self.is_word and self.text.isalpha() else stems(self.text)
        self.stem = self.stems[-1] if self.stems else self.text
        self.spellings = synonyms(self.stem) if self.is_word and len(self.stems) == 1 else frozenset({self.text})
        self.unit = UNITS.get(self.stem) if self.is_word else None
        extension = self.text.rpartition(".")[2] if "." in self.text else ""
        self.is_path = token.kind == "name" and "@" not in self.text and (extension in FILE_TYPES or "/" in token.text)

    def is_in(self, words: Collection[str]) -> bool:
        if any(spelling in words for spelling in self.spellings):
            return True
        if "*" in self.text:
            return any(fnmatchcase(word, self.text) for word in words)
        is_a_code = self.is_path or (
            self.token.kind in ("name", "number") and not self.text.replace("_", "").replace(".", "").isalpha()
        )
        return not is_a_code and len(self.stems) > 1 and all(part in words for part in self.stems)


class Names:
    """The names of the collections and columns, with the user's aliases."""

    def __init__(self, world: World, glossary: Glossary) -> None:
        self.world, self.glossary = world, glossary
        self._of_place = {
            place: [name for owner in (place[1], *collection.ancestors) for name in self._spellings(owner)]
            for place, collection in world.collections.items()
            if collection.subject != "file"
        }

    def _spellings(self, table: str) -> list[tuple[str, ...]]:
        return [name for name in {*self.glossary.names_of(table), stems(table.rpartition(".")[2])} if name]

    def of_place(self, place: Place) -> frozenset[str]:
        return frozenset().union(*self._of_place.get(place, ()))

    def of_columns(self, columns: Iterable[object]) -> frozenset[str]:
        return frozenset(part for column in columns for name in self.glossary.names_of(str(column)) for part in name)

    def places(self, terms: Sequence[Term]) -> list[Place]:
        """The collections that a run of words names best. Its last word must be in their name."""
        said = frozenset(part for term in terms for part in term.stems)
        ranks = {
            place: max((_rank(name, terms[-1], said) for name in names), default=())
            for place, names in self._of_place.items()
        }
        best = max(ranks.values(), default=())
        return [place for place, rank in ranks.items() if rank == best] if best else []


def _rank(name: tuple[str, ...], head: Term, said: frozenset[str]) -> tuple[int, ...]:
    if not head.is_word:
        return (3, True, len(name)) if head.stems == name else ()
    closeness = 3 if head.stem == name[-1] else 2 if head.stem in name else int(name[-1] in head.spellings)
    return (closeness, said.issuperset(name), len(said.intersection(name))) if closeness else ()


class Link:
    """A phrase, linked to the world."""

    def __init__(self, names: Names, phrase: Phrase, narrowing: Sequence[str] = NARROWING) -> None:
        self._names, self._world, self.phrase = names, names.world, phrase
        #: It stands for a pronoun.
        self.guessed = False
        runs = [_terms(part) for part in (phrase, *phrase.narrowed_by(narrowing))]
        self.unit = next((term.unit for term in reversed(runs[0]) if term.unit), None)
        self.units = {term.unit for run in runs for term in run if term.unit and not self._is_a_table(term, run)}
        if not self._world.places("file"):
            self.units -= {"file", "folder", "tree"}  # "her file" is then a figure of speech
        elif runs[0] and runs[0][-1].is_word and runs[0][-1].text in FILE_TYPES - {"log", "backup", "lock", "db"}:
            self.units.add("file")
        runs = [[term for term in run if not term.unit or self._is_a_table(term, run)] for run in runs]
        #: The words that say what sort of thing is meant: its own, or else those of the place that it is in.
        self._main = next(filter(None, runs), [])
        self._is_within = not runs[0] or self.unit == "any" or ("'s" in phrase.marks and len(runs[0]) == 1)
        self.head, self.places = self._head(self._main)
        self._fits: dict[Thing, Fit] = {}
        self._known: dict[tuple[Term, Place], bool] = {}
        self.terms = [term for run in runs if run is self._main or not self._is_a_setting(run) for term in run]

    def _is_a_setting(self, run: list[Term]) -> bool:
        """ "In the merge" and "in your pipeline" say when or where, in words that pick out no row."""
        if all(term.text in WORDS["means"] for term in run):
            return True
        if not self.places or len(run) != 1 or not run[0].is_word or run[0].token.number is not None:
            return False
        is_a_name = self._names.places(run) or run[0].is_in(self._columns(self.places[0]))
        return not is_a_name and not self._names_another(run[0], self.places[0])

    def _is_a_table(self, term: Term, run: list[Term]) -> bool:
        """ "Items" and "promo codes" end in general words, unless a table has that name."""
        said = {part for other in run for part in other.stems}
        return any(
            term.stem in (name := stems(table)) and said.issuperset(name) for _, table in self._world.places("row")
        )

    def _head(self, terms: list[Term]) -> tuple[Term | None, list[Place]]:
        """The noun, which is "order" in "order 1042", and the collections that it names."""
        for end in range(len(terms), 0, -1):
            if places := self._names.places(terms[:end]):
                return terms[end - 1], places
            if terms[end - 1].is_word or terms[end - 1].is_path:
                break
        return (terms[-1] if terms else None), []

    @property
    def is_general(self) -> bool:
        """ "Anything", "your data", "any files"."""
        return not self.terms and not self.phrase.is_pronoun

    @cached_property
    def filters(self) -> list[Term]:
        """The words that pick some things out of their collection."""
        named = frozenset().union(*map(self._names.of_place, self.places))
        return [term for term in self.terms if not term.is_in(named)]

    def fit(self, effect: Effect) -> Fit:
        """Whether it means what an effect changed. A column is meant only if the effect changed that column."""
        thing, change = self._world.thing_of[effect], effect.change
        if self.head and change.subject == "row" and change.kind == ChangeKind.UPDATED:
            changed = self._names.of_columns(self._names.glossary.conventions.columns_changed(change))
            others = (term for term in self._main if term.is_word and not term.is_in(changed))
            if any(self._is_a_column(term, thing) for term in others if term is not self.head):
                return Fit.NO  # "the email address", when the postal address changed
            if self.head.is_in(changed):
                return self._fit_of_terms(thing) if self._admits(thing) else Fit.NO
            if self._is_a_column_of(thing):
                return Fit.NO
        return min(self.fit_of(thing), Fit.RELATED if self._is_a_column_of(thing) else Fit.YES)

    def _is_a_column_of(self, thing: Thing) -> bool:
        return self.head is not None and thing.place not in self.places and self._is_a_column(self.head, thing)

    def _is_a_column(self, term: Term, thing: Thing) -> bool:
        columns = self._world.collections[thing.place].columns if thing.subject == "row" else ()
        own = self._names.of_columns(name for name in columns if not str(name).lower().endswith("id"))
        return term.is_in(own) and not term.is_in(thing.words | self._names.of_place(thing.place))

    def fit_of(self, thing: Thing) -> Fit:
        if thing not in self._fits:
            self._fits[thing] = self._fit_of(thing)
        return self._fits[thing]

    def _fit_of(self, thing: Thing) -> Fit:
        if not self._admits(thing):
            return Fit.NO
        if self.head is None:
            return Fit.UNKNOWN if self.phrase.is_pronoun else Fit.YES
        if self.places and thing.place not in self.places:
            is_namesake = thing.subject != "row" and self.head.is_in(thing.words)
            return self._fit_of_terms(thing) if is_namesake else Fit.NO
        fit = self._fit_of_terms(thing)
        is_its_own = any(term.is_in(thing.words) for term in self._main) or self._is_a_column_of(thing)
        if self.places or self._is_within or is_its_own:
            return fit if self.head.is_in(thing.words) or self.places or self._is_within else min(fit, Fit.MAYBE)
        return min(fit, Fit.RELATED)

    def _admits(self, thing: Thing) -> bool:
        return all(thing.subject in _SUBJECTS[unit] for unit in self.units if unit in _SUBJECTS)

    def _fit_of_terms(self, thing: Thing) -> Fit:
        missing = [term for term in self.terms if not self.describes(term, thing)]
        is_named = self.head is not None and self.head.is_path and self.head not in missing
        if not missing or (is_named and all(term.is_word for term in missing)):
            return Fit.YES
        if any(self._names_another(term, thing.place) for term in missing):
            return Fit.NO
        return Fit.MAYBE if len(missing) < len(self.terms) else Fit.UNKNOWN

    def describes(self, term: Term, thing: Thing) -> bool:
        if term.is_in(thing.words) or term.is_in(self._names.of_place(thing.place)):
            return True
        if thing.subject == "schema":
            return term.stem == stem(thing.kind)
        if thing.subject != "row":
            return False
        if term.token.kind != "number" and term.is_in(self._columns(thing.place)):
            return True
        is_own_key = term.token.kind == "number" and term in self._main
        parents = () if is_own_key else self._world.ancestors(thing)
        return any(term.is_in(parent.words) or term.is_in(self._names.of_place(parent.place)) for parent in parents)

    def _columns(self, place: Place) -> frozenset[str]:
        return self._names.of_columns(self._world.collections[place].columns)

    def _names_another(self, term: Term, place: Place) -> bool:
        """Whether a word that does not fit a thing is known to pick out something else."""
        if term.is_path or (not term.is_word and term in self._main and term.token.kind != "money"):
            return True
        if (term, place) not in self._known:
            near = [place, *self._world.parents(place).values()] if term is not self.head else self._world.browsable()
            self._known[term, place] = any(term.is_in(it.words) for where in near for it in self._world.members(where))
        return self._known[term, place]

    @cached_property
    def searched(self) -> list[Place]:
        """Where the things that it means may be."""
        if self.places:
            return self.places
        if self.units & {"file", "folder", "tree"} or any(term.is_path for term in self.terms):
            return self._world.places("file")
        return self._world.browsable() if self.terms else []

    @cached_property
    def is_complete(self) -> bool:
        """Every thing that it may mean is known, though its collection be too big to list."""
        keys = [term.text for term in self.filters if not term.is_word and "*" not in term.text][:1]
        searched = [
            self._world.is_whole(place) or any(self._world.search(place, key) for key in keys)
            for place in self.searched
        ]
        return bool(searched) and all(searched)

    @cached_property
    def things(self) -> list[Thing]:
        """The rows and files that it surely means, whether or not they are still there."""
        _ = self.is_complete  # brings in what a search finds
        found = [it for place in self.searched for it in self._world.members(place) if self.fit_of(it) is Fit.YES]
        return [it for it in found if self.places or self.head is None or self._is_within or self.head.is_in(it.words)]


def _terms(phrase: Phrase) -> list[Term]:
    terms = [Term(token) for token in phrase.terms]
    return [term for term in terms[:-1] if not (term.is_word and term.stem in NOUNS["vacuous"])] + terms[-1:]
