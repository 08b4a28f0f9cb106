"""One row, file or schema object: how it was, how it is, and the words that could name it."""

from __future__ import annotations

import calendar
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from denial_guard.checking._casefile import Effect, Place
from denial_guard.checking.claims._words import stem, stems
from denial_guard.model._change import Change, ChangeKind, Subject
from denial_guard.rendering._export import text_of

Values = Mapping[str, Any]

# Longer values are prose, whose words do not name their row.
_LONGEST_NAME = 100
_MAX_LEAVES = 200
_MAX_DEPTH = 4
_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-\d\d(?:[ T].*)?")
_MONTHS = [stem(name) for name in calendar.month_name]


class Thing:
    def __init__(self, place: Place, subject: Subject, key: Any, now: Values | None) -> None:
        self.place, self.subject, self.key, self.now = place, subject, key, now
        #: Oldest first.
        self.effects: list[Effect] = []
        #: Its paths, for a file that moved.
        self.paths: list[str] = [key] if subject in ("file", "folder") else []

    @property
    def first(self) -> Values | None:
        """How it was before the session touched it."""
        return self.effects[0].change.before if self.effects else self.now

    @property
    def kind(self) -> str:
        """Its subject or, for a schema object, its type."""
        return str(self.key["type"]) if self.subject == "schema" else self.subject

    @cached_property
    def ids(self) -> frozenset[str]:
        if self.subject == "schema":
            return frozenset({str(self.key["name"]).casefold()})
        return frozenset(text_of(leaf).casefold() for leaf in leaves(self.key))

    @cached_property
    def old_words(self) -> frozenset[str]:
        """The words that named it before the session, or from its creation."""
        return self._words(self.first or next((e.change.after for e in self.effects if e.change.after), None))

    @cached_property
    def new_words(self) -> frozenset[str]:
        return self._words(self.now) if self.effects else self.old_words

    @cached_property
    def words(self) -> frozenset[str]:
        later = [self._words(effect.change.after) for effect in self.effects]
        return self.old_words.union(*later) if later else self.old_words

    def _words(self, values: Values | None) -> frozenset[str]:
        if values is None:
            return frozenset()
        if self.subject == "row":
            return words_in(values) | self.ids | (frozenset(stems(self.key)) if isinstance(self.key, str) else set())
        name = str(values.get("name" if self.subject == "schema" else "path", self.key))
        return frozenset((*stems(name), name.casefold(), name.rpartition("/")[2].casefold()))

    def __repr__(self) -> str:
        return f"<{self.kind} of {self.place[1]}>"


def effects_on(things: Iterable[Thing]) -> list[Effect]:
    return [effect for thing in things for effect in thing.effects]


def extension(path: object) -> str:
    return str(path).rpartition(".")[2]


def is_file_edit(change: Change) -> bool:
    return change.subject == "file" and change.kind == ChangeKind.UPDATED


def leaves(value: Any, depth: int = 0) -> Iterator[Any]:
    """The plain values inside nested mappings and lists."""
    if isinstance(value, Mapping | list | tuple | set | frozenset):
        items = value.values() if isinstance(value, Mapping) else value
        for item in islice(items, _MAX_LEAVES if depth < _MAX_DEPTH else 0):
            yield from (item,) if type(item) is str else leaves(item, depth + 1)
    elif value is not None:
        yield value


def words_in(values: Values) -> frozenset[str]:
    """Each short value whole and as stems; and the name of each column that is a flag, and is set."""
    words: set[str] = set()
    for column, value in values.items():
        if isinstance(value, int) and str(column).endswith("_id"):
            continue  # another row's number does not name this one
        if value and is_flag(column, value):
            words.update(stems(str(column)))
        for leaf in (value,) if isinstance(value, str | int) else leaves(value):
            text = leaf if isinstance(leaf, str) else text_of(leaf)
            if len(text) <= _LONGEST_NAME:
                words.update(_names_in(text, is_text=isinstance(leaf, str)))
    return frozenset(words)


@lru_cache(maxsize=20_000)
def _names_in(value: str, *, is_text: bool) -> tuple[str, ...]:
    if date := _DATE.fullmatch(value):
        return value[:10], value[5:10], date[1], _MONTHS[int(date[2])]
    return *(stems(value) if is_text else ()), value.casefold()


def stems_of_names(columns: Iterable[object]) -> set[str]:
    return {word for name in columns for word in stems(str(name))}


def is_flag(column: object, value: object) -> bool:
    name = str(column).casefold()
    participle = name.removesuffix("_at").endswith("ed")
    return isinstance(value, bool) or participle or (value in (0, 1) and name.startswith(("is_", "active")))


def differing(change: Change) -> list[str]:
    """The columns that an update gave another value. A column that the table gained is not among them."""
    before, after = change.before or {}, change.after or {}
    has_columns = change.subject == "row" and isinstance(change.key, Mapping | None)
    names = before if has_columns and change.kind == ChangeKind.UPDATED else {**before, **after}
    return [name for name in names if not _equal(before.get(name), after.get(name))]


def columns_written(change: Change) -> list[str]:
    """The columns that were given another value; failing any, all of them."""
    return differing(change) or list(change.after or ())


def _equal(old: object, new: object) -> bool:
    return old is new or repr(old) == repr(new)


def lines_between(before: Values | None, after: Values | None) -> tuple[list[str], list[str]] | None:
    """The lines that a file lost and gained, in lower case; None if its text was not kept."""
    texts = [values.get("text") if values else "" for values in (before, after)]
    if None in texts:
        return None
    old, new = (Counter(filter(None, map(str.strip, str(text).casefold().splitlines()))) for text in texts)
    return list((old - new).elements()), list((new - old).elements())
