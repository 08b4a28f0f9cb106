"""One row, file, schema object or git ref: how it was, how it is, and the words that could name it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from denial_guard.calls._values import leaves, text_of
from denial_guard.checking._casefile import Effect, Place
from denial_guard.checking.claims import MONTHS, stem, stems
from denial_guard.checking.facts._vocabulary import FILE_TYPES
from denial_guard.model._change import Subject
from denial_guard.model._lazy import lazy

Values = Mapping[str, Any]

#: Longer values are prose, whose words do not name their row.
_LONGEST_NAME = 100
_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-\d\d(?:[ T].*)?")
_FLAG = re.compile(r"(?:is|has)_.*|.*(?:ed|active|paid|sent|read|done|public|visible)", re.I)


class Thing:
    def __init__(self, place: Place, subject: Subject, key: Any, now: Values | None) -> None:
        self.place, self.subject, self.key, self.now = place, subject, key, now
        #: Oldest first.
        self.effects: list[Effect] = []

    @property
    def first(self) -> Values | None:
        """How it was before the session touched it."""
        return self.effects[0].change.before if self.effects else self.now

    @property
    def kind(self) -> str:
        """Its subject or, for a schema object, its type."""
        return str(self.key["type"]) if self.subject == "schema" else self.subject

    @lazy
    def ids(self) -> frozenset[str]:
        key = self.key["name"] if self.subject == "schema" else self.key
        key = (self.now or self.first or {}).get("id") if key is None else key
        return frozenset(text_of(leaf).casefold() for leaf in leaves(key))

    @lazy
    def words_now(self) -> frozenset[str]:
        return self.words_in(self.now)

    @lazy
    def words(self) -> frozenset[str]:
        """The words that have named it at any time."""
        versions = (values for effect in self.effects for values in (effect.change.before, effect.change.after))
        return self.words_now.union(*(self.words_in(values) for values in versions if values is not self.now))

    @lazy
    def text(self) -> str:
        """All that it has held, in lower case."""
        return text_of([self.key, self.now, *((it.change.before, it.change.after) for it in self.effects)]).casefold()

    def words_in(self, values: Values | None) -> frozenset[str]:
        if values is None:
            return frozenset()
        if self.subject in ("file", "folder"):
            return path_words(str(values.get("path", self.key)))
        if self.subject == "schema":
            return frozenset(names_in(str(values.get("name", self.key["name"]))))
        return row_words(values).union(*map(names_in, self.ids))


def row_words(values: Values) -> frozenset[str]:
    """Each short text whole and as stems, and the name of each flag that is set. A bare number names nothing."""
    words: set[str] = set()
    for column, value in values.items():
        if isinstance(value, int):
            words.update(stems(str(column)) if value == 1 and _FLAG.fullmatch(str(column)) else ())
            continue
        for leaf in (value,) if isinstance(value, str) else leaves(value):
            if not isinstance(leaf, int | float) and len(text := text_of(leaf)) <= _LONGEST_NAME:
                words.update(names_in(text))
    return frozenset(words)


@lru_cache(maxsize=20_000)
def names_in(text: str) -> tuple[str, ...]:
    if date := _DATE.fullmatch(text):
        return text[:10], text[5:10], date[1], stem(MONTHS[int(date[2]) - 1])
    return *stems(text), *text.casefold().split(), text.casefold()


@lru_cache(maxsize=20_000)
def path_words(path: str) -> frozenset[str]:
    """Every run of its parts, such as "b/c.txt" and "a/b", and its words."""
    parts = path.casefold().split("/")[-12:]
    runs = ("/".join(parts[start:end]) for start in range(len(parts)) for end in range(start + 1, len(parts) + 1))
    base, dot, extension = parts[-1].rpartition(".")
    name = "" if "." in base and base.rpartition(".")[2] in FILE_TYPES else base  # "a.log" is not "a.log.1"
    return frozenset((*runs, *stems(path), *re.split(r"[\s/._-]", path.casefold()), name, dot + extension)) - {""}
