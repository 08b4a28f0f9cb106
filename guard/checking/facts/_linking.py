"""Which things a phrase can mean, and how surely."""

from collections.abc import Sequence
from enum import IntEnum

from denial_guard.checking._casefile import Effect, Place
from denial_guard.checking.claims import WORDS, Phrase, stem
from denial_guard.checking.facts._names import Names, Term
from denial_guard.checking.facts._things import Thing
from denial_guard.checking.facts._vocabulary import FILE_TYPES, NOUNS, SUBJECTS
from denial_guard.model._lazy import lazy

#: A phrase after one of these says which things are meant. After "to" or "as", it says what became of them.
NARROWING = tuple(WORDS["narrowing"])


class Fit(IntEnum):
    #: The phrase names something else.
    NO = 0
    #: None of its words is known, so it might mean anything.
    UNKNOWN = 1
    #: It names something that the thing belongs to, or has: "Ada", of Ada's orders.
    RELATED = 2
    #: Some of its words fit, and the others are not known.
    MAYBE = 3
    YES = 4


class Link:
    """A phrase, linked to the world. It is `guessed` if it stands for a pronoun."""

    def __init__(self, names: Names, phrase: Phrase, narrowing: Sequence[str], *, guessed: bool = False) -> None:
        self._names, self._world, self.phrase, self.guessed = names, names.world, phrase, guessed
        runs = [_terms(part) for part in (phrase, *phrase.narrowed_by(narrowing))]
        general = [term for run in runs for term in run if term.unit and not names.is_a_table(term, run)]
        if [term.unit for term in runs[0]] == ["any", "file"]:  # "data files" are not all files
            general.remove(runs[0][0])
        #: The sort of thing that its own general word names, such as "row" or "folder"; and those of all its parts.
        self.unit, self.units = next((it.unit for it in runs[0][::-1] if it.unit), None), {it.unit for it in general}
        if not self._world.places("file"):
            self.units -= {"file", "folder", "tree"}  # "her file" is then a figure of speech
        elif phrase.head in FILE_TYPES - {"log", "backup", "lock", "db"}:
            self.units.add("file")
        runs = [[term for term in run if term not in general] for run in runs]
        #: The words that say what sort of thing is meant: its own, or else those of the place that it is in.
        self._main = next(filter(None, runs), [])
        self._is_within = self.unit == "any" or len(runs[0]) <= ("'s" in phrase.marks)
        self.head, self.places = names.head_of(self._main)
        self._fits: dict[Thing, Fit] = {}
        self.terms = [term for run in runs if run is self._main or not self._is_a_setting(run) for term in run]

    def _is_a_setting(self, run: list[Term]) -> bool:
        """As "in the merge" and "in your pipeline" do, it says when or where in words that pick out no row."""
        if len(run) != 1 or not self.places or run[0].text in WORDS["means"]:
            return all(term.text in WORDS["means"] for term in run)
        is_a_name = self._names.head_of(run)[1] or run[0].is_in(self._names.of_columns(self.places[0]))
        return not (is_a_name or self._names_another(run[0], self.places[0]))

    @lazy
    def filters(self) -> list[Term]:
        """The words that pick some things out of their collection."""
        named = frozenset().union(*map(self._names.of_place, self.places))
        return [term for term in self.terms if not term.is_in(named)]

    @property
    def is_named(self) -> bool:
        return bool(self.filters) and not self.guessed

    @property
    def paths(self) -> list[Term]:
        return [term for term in self.terms if term.is_path]

    def fit(self, effect: Effect) -> Fit:
        """Whether it means what an effect changed. A column is meant only if the effect changed that column."""
        thing = self._world.thing_of[effect]
        columns = [term for term in self._main if self._is_a_column(term, thing)]
        if self.head is None or not (changed := self._names.changed_by(effect)):
            is_only_a_column = self.head in columns and thing.place not in self.places
            return min(self.fit_of(thing), Fit.RELATED if is_only_a_column else Fit.YES)
        if not all(term.is_in(changed) for term in columns):
            return Fit.NO
        return self._fit_of_terms(thing) if self.head.is_in(changed) and self._admits(thing) else self.fit_of(thing)

    def _is_a_column(self, term: Term, thing: Thing) -> bool:
        if thing.subject != "row" or not term.is_in(self._names.of_columns(thing.place, keys=False)):
            return False
        return not term.is_in(thing.words | self._names.of_place(thing.place))

    def fit_of(self, thing: Thing) -> Fit:
        if thing not in self._fits:
            self._fits[thing] = self._fit_of(thing) if self._admits(thing) else Fit.NO
        return self._fits[thing]

    def _admits(self, thing: Thing) -> bool:
        return all(thing.subject in SUBJECTS[unit] for unit in self.units if unit in SUBJECTS)

    def _fit_of(self, thing: Thing) -> Fit:
        if self.head is None:
            return Fit.UNKNOWN if self.phrase.is_pronoun else Fit.YES
        if self.places and thing.place not in self.places:
            is_namesake = thing.subject != "row" and self.head.is_in(thing.words)
            return self._fit_of_terms(thing) if is_namesake else Fit.NO
        if self._has_head(thing):
            return self._fit_of_terms(thing)
        shares_a_word = any(term.is_in(thing.words) for term in self._main)
        return min(self._fit_of_terms(thing), Fit.MAYBE if shares_a_word else Fit.RELATED)

    def _has_head(self, thing: Thing) -> bool:
        if self.head is None or self.places or self._is_within:
            return True
        return self.head.is_in(thing.words) or self._is_a_column(self.head, thing)

    def _fit_of_terms(self, thing: Thing) -> Fit:
        missing = [term for term in self.terms if not self.describes(term, thing)]
        is_named_by_path = self.head in self.paths and all(term.is_word for term in missing)
        if not missing or is_named_by_path:
            return Fit.YES
        if any(self._names_another(term, thing.place) for term in missing):
            return Fit.NO
        return Fit.MAYBE if len(missing) < len(self.terms) else Fit.UNKNOWN

    def describes(self, term: Term, thing: Thing) -> bool:
        if thing.subject == "file" and term.token.kind == "name" and "." in term.text and "*" not in term.text:
            return term.text in thing.words  # a file's name is never loose
        if term.is_in(thing.words) or term.is_in(self._names.of_place(thing.place)):
            return True
        if thing.subject != "row":
            return term.stem == stem(thing.kind)
        if term.token.kind == "number" and term in self._main:  # its own key, and not a parent's
            return False
        return term.is_in(self._names.of_columns(thing.place)) or term.is_in(self._names.of_parents(thing))

    def _names_another(self, term: Term, place: Place) -> bool:
        """Whether a word that does not fit a thing is known to pick out something else."""
        if term.is_path or (term in self._main and term.token.kind not in ("word", "money")):
            return True
        near = self._world.browsable if term is self.head else [place, *self._world.parents(place).values()]
        return any(term.is_in(self._names.of_members(where)) for where in near)

    @lazy
    def searched(self) -> list[Place]:
        """Where the things that it means may be."""
        if self.paths or self.units & {"file", "folder", "tree"}:
            return self.places or self._world.places("file")
        return self.places or (self._world.browsable if self.terms else [])

    @lazy
    def is_complete(self) -> bool:
        """Every thing that it may mean is known, though its collection be too big to list."""
        key = next((term.text for term in self.filters if not term.is_word and "*" not in term.text), None)
        return min((self._world.search(place, key) for place in self.searched), default=False)

    @lazy
    def things(self) -> list[Thing]:
        """The rows and files that it surely means, whether or not they are still there."""
        _ = self.is_complete  # brings in what a search finds
        places = (it for it in self.searched if self.places or self._names.may_hold(it, self.terms))
        members = (thing for place in places for thing in self._world.members(place))
        return [thing for thing in members if self._has_head(thing) and self.fit_of(thing) is Fit.YES]


def _terms(phrase: Phrase) -> list[Term]:
    terms = [Term(token) for token in phrase.terms]
    return [term for term in terms[:-1] if term.stem not in NOUNS["vacuous"] or not term.is_word] + terms[-1:]
