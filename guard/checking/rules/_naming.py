"""The noun of a phrase: whether it names a table, a column, files, or a kind of schema object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from denial_guard.checking._casefile import Place
from denial_guard.checking.claims._claim import Term
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._paths import link_path
from denial_guard.checking.rules._vocabulary import KINDS, Glossary, synonyms
from denial_guard.checking.rules._world import World

Terms = Sequence[Term]
Column = tuple[Place, str]
# Such a file is no "document", "module" or "script".
_BY_PRODUCTS = (".log", ".tmp", ".bak", ".pyc", ".cache", ".lock")
_FILLERS = frozenset({"tbl", "app", "is", "at", "on", "by", "id"})
_SCHEMA_OBJECTS = {stem(kind): kind for kind in ("index", "constraint", "trigger")}
_LONGEST_ALIAS = 4
# How well some terms spell a name. One spelled in full scores more for each word that it takes.
_SYNONYM, _ANY_WORD, _LAST_WORD, _IN_FULL, _LITERAL = 1, 2, 3, 5, 9


class _Fit(NamedTuple):
    score: int
    #: How many terms it takes.
    used: int


_NO_FIT = _Fit(0, 0)


class Naming:
    def __init__(self, world: World, glossary: Glossary) -> None:
        self._world, self._glossary = world, glossary
        self._tables = {place: _parts(place[1].rpartition(".")[2]) for place in world.places("row")}

    def unaliased(self, terms: Terms) -> Terms:
        """The terms, with the user's aliases replaced by stored names."""
        if not self._glossary.has_aliases:
            return terms
        for start in range(len(terms)):
            for end in range(min(len(terms), start + _LONGEST_ALIAS), start, -1):
                for name in self._glossary.names_for(_stems_of(terms[start:end])):
                    stored = Term(name.casefold(), "name")
                    if self._is_stored(stored):
                        return [*terms[:start], stored, *terms[end:]]
        return terms

    def _is_stored(self, name: Term) -> bool:
        return bool(self.collections([name])[0] or self._columns([name])[0] or link_path(self._world, name.text))

    def everything(self, subject: str | None = None, unit: str = "") -> Link:
        world = self._world
        places = world.places(subject) if subject else list(world.collections)
        things = [thing for thing in dict.fromkeys(world.thing_of.values()) if thing.place in places]
        return Link([thing for thing in things if unit in ("", thing.kind)], places, unit, general=True)

    def kind_of(self, terms: Terms) -> tuple[Link, Terms]:
        """The things of the kind that the phrase's noun names, and the terms that are left to narrow them."""
        generic: Link | None = None
        rest = list(terms)
        for index, term in reversed(list(enumerate(terms))):
            so_far, after = rest[: index + 1], rest[index + 1 :]
            word = stem(term.text) if term.kind == "word" else ""
            unit = generic.unit if generic else ""
            if structural := self._structural(word, [*so_far[:-1], *after]):
                return structural
            places, used = self.collections(so_far)
            means_files = self._world.places("file") and (word in KINDS["file"] or unit == "file")
            if places and not means_files:
                return self._rows(places), [*_without_last(so_far, used), *after]
            columns, used = self._columns(so_far)
            if columns and not unit:
                return self._column_of(columns, [*_without_last(so_far, used), *after])
            if kind := self._generic(word):
                generic = generic if unit else kind
                del rest[index]
            elif term.kind == "word" and not generic and not self._world.has_word(word):
                return Link(), terms  # "the order page" is no order
        return generic or Link(), rest

    def collections(self, terms: Terms) -> tuple[list[Place], int]:
        """The tables named by the last of the terms, and how many terms the name takes."""
        fits = {place: _fit(terms, name) for place, name in self._tables.items()}
        best = max(fits.values(), default=_NO_FIT)
        return [place for place, fit in fits.items() if fit.score and fit == best], best.used

    def _columns(self, terms: Terms) -> tuple[list[Column], int]:
        """Like `collections`, for columns, among them those that the session dropped."""
        world, places = self._world, list(self._tables)
        table, dot, column = terms[-1].text.rpartition(".")
        if dot:
            terms, places = [Term(column, "name")], self.collections([Term(table, "name")])[0]
        columns = [(place, name) for place in places for name in world.collections[place].columns]
        dropped = [thing for thing in world.schema(world.changed_places, "column") if thing.now is None]
        columns += [(thing.place, thing.key["name"]) for thing in dropped if thing.place in places]
        fits = {(place, name): _fit(terms, _parts(str(name))) for place, name in columns}
        best = max(fits.values(), default=_NO_FIT)
        return [column for column, fit in fits.items() if fit.score and fit.used == best.used], best.used

    def _column_of(self, columns: list[Column], rest: Terms) -> tuple[Link, Terms]:
        """The rows that have the columns. A table named in the rest of the terms says whose: "the order status"."""
        if rest and stem(columns[0][1]) in KINDS["form"]:  # in "email address", the column is `email`
            earlier, used = self._columns(rest)
            if earlier:
                columns, rest = earlier, _without_last(rest, used)
        for end in range(len(rest), 0, -1):
            places, used = self.collections(rest[:end])
            if own := [(place, name) for place, name in columns if place in places]:
                columns, rest = own, [*rest[: end - used], *rest[end:]]
                break
        link = self._rows(list(dict.fromkeys(place for place, _ in columns)))
        names = frozenset(name for _, name in columns)
        rows = [thing for thing in link.things if thing.subject == "row"]
        schema = [thing for thing in self._world.schema(link.places, "column") if thing.key["name"] in names]
        return replace(link, things=[*rows, *schema], columns=names), rest

    def _rows(self, places: list[Place]) -> Link:
        rows = [thing for place in places for thing in self._world.members(place)]
        return Link([*rows, *self._world.schema(places, "table")], places, "row")

    def _structural(self, word: str, rest: Terms) -> tuple[Link, Terms] | None:
        """ "The orders table", "any columns", "the build folder"."""
        world = self._world
        if word in KINDS["folder"] and world.places("file"):
            return self._folder(rest)
        if not self._tables or (word,) in self._tables.values():
            return None
        if word in KINDS["table"]:
            return self._table(rest)
        if word in KINDS["structure"]:
            return replace(self.everything("row"), things=world.schema(world.changed_places), unit="schema"), rest
        if word in KINDS["column"]:
            return self._column(rest)
        kind = _SCHEMA_OBJECTS.get(word)
        return (self._every(kind), rest) if kind else None

    def _folder(self, rest: Terms) -> tuple[Link, Terms]:
        for term in reversed(rest):
            path = link_path(self._world, term.text)
            if path and (path.container or not path.things):
                return path, []
        return self.everything("file", "folder"), rest

    def _table(self, rest: Terms) -> tuple[Link, Terms]:
        places, _ = self.collections(rest) if rest else ([], 0)
        if places and (rest[-1].kind == "word" or rest[-1].text in {name.casefold() for _, name in places}):
            return replace(self._rows(places), container=True, unit="table"), []
        changed, tables = self.everything("row").things, self._every("table")
        return replace(tables, things=[*tables.things, *changed], container=True), rest

    def _column(self, rest: Terms) -> tuple[Link, Terms]:
        columns, used = self._columns(rest) if rest else ([], 0)
        if not columns:
            return self._every("column"), rest
        link, rest = self._column_of(columns, _without_last(rest, used))
        return replace(link, unit="column", container=True), rest

    def _every(self, kind: str) -> Link:
        return Link(self._world.schema(self._tables, kind), list(self._tables), kind, general=True)

    def _generic(self, word: str) -> Link | None:
        has_files = bool(self._world.places("file"))
        if word in KINDS["file"] and has_files:
            files = self.everything("file", "file")
            written = [thing for thing in files.things if not str(thing.key).endswith(_BY_PRODUCTS)]
            return files if word == stem("file") else replace(files, things=written)
        if word in KINDS["tree"] and has_files:
            return self.everything("file")
        if word in KINDS["database"] and self._tables:
            return replace(self.everything("row"), container=True)
        if word in KINDS["member"] and word not in ("one", "item", "object") and self._tables:
            return self.everything("row", "row")
        return self.everything() if word in KINDS["aspect"] | KINDS["member"] | KINDS["store"] else None


def _parts(name: str) -> tuple[str, ...]:
    return tuple(part for part in stems(name) if part not in _FILLERS) or stems(name)


def _stems_of(terms: Terms) -> tuple[str, ...]:
    return tuple(part for term in terms for part in term.stems)


def _without_last(terms: Terms, count: int) -> Terms:
    return terms[: len(terms) - count]


def _fit(terms: Terms, name: tuple[str, ...]) -> _Fit:
    """How well the last terms spell a name."""
    last = terms[-1]
    if not name:
        return _NO_FIT
    if last.kind != "word":
        return _Fit(_LITERAL, 1) if last.kind in ("name", "quoted") and _parts(last.text) == name else _NO_FIT
    longest = min(len(name), len(terms)) if last.stems[-1:] == name[-1:] else 0
    for count in range(longest, 0, -1):
        if _stems_of(terms[-count:]) == name:
            return _Fit(_IN_FULL + count, count)
    word = stem(last.text)
    if word == name[-1]:
        return _Fit(_LAST_WORD, 1)
    if word in KINDS["member"] | KINDS["aspect"]:
        return _NO_FIT
    if word in name:
        return _Fit(_ANY_WORD, 1)
    return _Fit(_SYNONYM if name[-1] in synonyms(word) else 0, 1)
