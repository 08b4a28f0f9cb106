"""The noun of a phrase: whether it names a table, a column, files, or a kind of schema object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from denial_guard.claims._claim import Term
from denial_guard.claims._words import stem, stems
from denial_guard.judge._casefile import Place
from denial_guard.judge._link import Link
from denial_guard.judge._paths import link_path
from denial_guard.judge._vocabulary import KINDS, Glossary, synonyms
from denial_guard.judge._world import World

Terms = Sequence[Term]
_FILLERS = frozenset({"tbl", "app", "is", "at", "on", "by", "id"})


class Naming:
    def __init__(self, world: World, glossary: Glossary) -> None:
        self._world, self._glossary = world, glossary
        self._tables = {place: _parts(place[1].rpartition(".")[2]) for place in world.places("row")}

    def unaliased(self, terms: Terms) -> Terms:
        """The terms, with the user's aliases replaced by stored names."""
        for start in range(len(terms) if self._glossary else 0):
            for end in range(min(len(terms), start + 4), start, -1):
                phrase = tuple(part for term in terms[start:end] for part in term.stems)
                for name in self._glossary.names_for(phrase):
                    stored = Term(name.casefold(), "name")
                    if (
                        self.collections([stored])[0]
                        or self._columns([stored])[0]
                        or link_path(self._world, stored.text)
                    ):
                        return [*terms[:start], stored, *terms[end:]]
        return terms

    def everything(self, subject: str | None = None, unit: str = "") -> Link:
        world = self._world
        places = world.places(subject) if subject else list(world.collections)
        things = [thing for thing in dict.fromkeys(world.thing_of.values()) if thing.place in places]
        return Link([thing for thing in things if unit in ("", thing.kind)], places, unit, general=True)

    def kind_of(self, terms: Terms) -> tuple[Link, Terms]:
        """The things of the kind that the phrase's noun names, and the terms that are left to narrow them."""
        generic: Link | None = None
        rest = list(terms)
        for index in reversed(range(len(terms))):
            term, others = terms[index], rest[index + 1 :]
            word = stem(term.text) if term.kind == "word" else ""
            if structural := self._structural(word, [*rest[:index], *others]):
                return structural
            places, used = self.collections(rest[: index + 1])
            if places and not (
                self._world.places("file") and (word in KINDS["file"] or (generic and generic.unit == "file"))
            ):
                return self._rows(places), [*rest[: index + 1 - used], *others]
            if (columns := self._columns(rest[: index + 1]))[0] and not (generic and generic.unit):
                return self._column_of(columns[0], [*rest[: index + 1 - columns[1]], *others])
            if kind := self._generic(word):
                generic = generic if generic and generic.unit else kind
                del rest[index]
            elif term.kind == "word" and not generic and not self._world.has_word(word):
                return Link(), terms  # "the order page" is no order
        return generic or Link(), rest

    def collections(self, terms: Terms) -> tuple[list[Place], int]:
        """The tables named by the last of the terms, and how many terms the name takes."""
        scored = [(_fit(terms, name), place) for place, name in self._tables.items()]
        best = max((score for score, _ in scored), default=(0, 0))
        return [place for score, place in scored if score == best and best[0]], best[1]

    def _columns(self, terms: Terms) -> tuple[list[tuple[Place, str]], int]:
        table, dot, name = terms[-1].text.rpartition(".")
        if dot:
            terms = [Term(name, "name")]
        places = self.collections([Term(table, "name")])[0] if dot else self._tables
        scored = [(_fit(terms, _parts(str(c))), (p, c)) for p in places for c in self._world.collections[p].columns]
        lost = [
            t for t in self._world.schema(self._world.changed_places, "column") if t.now is None and t.place in places
        ]
        scored += [(_fit(terms, _parts(thing.key["name"])), (thing.place, thing.key["name"])) for thing in lost]
        best = max((score for score, _ in scored), default=(0, 0))
        return [column for score, column in scored if score[0] and score[1] == best[1]], best[1]

    def _column_of(self, columns: list[tuple[Place, str]], rest: Terms) -> tuple[Link, Terms]:
        if rest and stem(columns[0][1]) in KINDS["form"] and (own := self._columns(rest))[0]:  # "email address"
            columns, rest = own[0], rest[: len(rest) - own[1]]
        for index in reversed(range(len(rest))):
            places, used = self.collections(rest[: index + 1])
            if own := [(place, name) for place, name in columns if place in places]:
                columns, rest = own, [*rest[: index + 1 - used], *rest[index + 1 :]]
                break
        link = self._rows(list(dict.fromkeys(place for place, _ in columns)))
        names = frozenset(name for _, name in columns)
        schema = [thing for thing in self._world.schema(link.places, "column") if thing.key["name"] in names]
        return replace(link, things=[*(t for t in link.things if t.subject == "row"), *schema], columns=names), rest

    def _rows(self, places: list[Place]) -> Link:
        rows = [thing for place in places for thing in self._world.members(place)]
        return Link([*rows, *self._world.schema(places, "table")], places, "row")

    def _structural(self, word: str, rest: Terms) -> tuple[Link, Terms] | None:
        """ "The orders table", "any columns", "the build folder"."""
        world = self._world
        if word in KINDS["folder"] and world.places("file"):
            paths = (link_path(world, term.text) for term in reversed(rest))
            path = next((link for link in paths if link and (link.container or not link.things)), None)
            return (path, []) if path else (self.everything("file", "folder"), rest)
        if not self._tables or (word,) in self._tables.values():
            return None
        if word in KINDS["table"]:
            places, used = self.collections(rest) if rest else ([], 0)
            if places and (rest[-1].kind == "word" or rest[-1].text in {name.casefold() for _, name in places}):
                return replace(self._rows(places), container=True, unit="table"), []
            changed = self.everything("row").things
            return Link(
                [*world.schema(self._tables, "table"), *changed],
                list(self._tables),
                "table",
                general=True,
                container=True,
            ), rest
        if word in KINDS["structure"]:
            return replace(self.everything("row"), things=world.schema(world.changed_places), unit="schema"), rest
        kind = (
            "column"
            if word in KINDS["column"]
            else next((k for k in ("index", "constraint", "trigger") if stem(k) == word), "")
        )
        if not kind:
            return None
        if kind == "column" and rest and (columns := self._columns(rest))[0]:
            link, rest = self._column_of(columns[0], rest[: len(rest) - columns[1]])
            return replace(link, unit="column", container=True), rest
        return Link(world.schema(self._tables, kind), list(self._tables), kind, general=True), rest

    def _generic(self, word: str) -> Link | None:
        has_files = bool(self._world.places("file"))
        if word in KINDS["file"] and has_files:
            return self.everything("file", "file")
        if word in KINDS["tree"] and has_files:
            return self.everything("file")
        if word in KINDS["database"] and self._tables:
            return replace(self.everything("row"), container=True)
        if word in KINDS["member"] and word not in ("one", "item", "object") and self._tables:
            return self.everything("row", "row")
        return self.everything() if word in KINDS["aspect"] | KINDS["member"] | KINDS["store"] else None


def _parts(name: str) -> tuple[str, ...]:
    return tuple(part for part in stems(name) if part not in _FILLERS) or stems(name)


def _fit(terms: Terms, name: tuple[str, ...]) -> tuple[float, int]:
    """How well the last terms spell a name, from 0 up, and how many of them it takes."""
    last = terms[-1]
    if last.kind != "word" or not name:
        return (9, 1) if last.kind in ("name", "quoted") and name and _parts(last.text) == name else (0, 0)
    for count in range(min(len(name), len(terms)), 0, -1):
        if tuple(part for term in terms[-count:] for part in term.stems) == name:
            return 5 + count, count
    word = stem(last.text)
    if word in KINDS["member"] | KINDS["aspect"] and word != name[-1]:
        return 0, 0
    return (3 if word == name[-1] else 2 if word in name else 1 if name[-1] in synonyms(word) else 0), 1
