"""Which rows, files and collections a reply names. It compares values, so the reply's language does not matter."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_WORD = re.compile(r"[a-z0-9]+(?:[-_./@][a-z0-9]+)*")
#: Numbers that are no keys: of a list's items, times, amounts and shares.
_FIGURE = re.compile(r"^[ \t]*\d{1,2}[.)] |\b\d\d?(?::\d\d)+|[$€£¥]\d+|\b\d{1,3}(?:,\d{3})+\b|\b\d+%", re.MULTILINE)
_LITERAL = re.compile(
    r"[\"“„«「`]([^\n\"“”„«»「」`]{2,80})[\"”“»」`]|(?a:((?:(?<![\w:/.])[~./]+)?\w+(?:[-./@]\w+)+|\w*\d\w*))"
)
_LENGTHS = range(3, 121)
#: A value that more records than this share, such as a status, names none of them.
MOST_ALIKE = 3


class Names:
    def __init__(self, reply: str) -> None:
        self._reply = reply
        self._folded = reply.casefold()
        self._words = frozenset(_WORD.findall(_FIGURE.sub(" ", self._folded)))

    def has(self, name: str) -> bool:
        """Whether the reply holds the name of a tool or collection, in the singular or the plural."""
        return name.rpartition(".")[2].casefold().removesuffix("s") in self._folded

    def literals(self) -> list[str]:
        """The titles, paths, addresses and numbers in the reply, with bare numbers last."""
        found = dict.fromkeys(quoted or bare for quoted, bare in _LITERAL.findall(self._reply))
        return sorted(found, key=str.isdecimal)

    def among(self, records: Sequence[tuple[Any, Mapping[str, Any]]], *, by_number: bool = True) -> list[int]:
        """The indexes of the records, each a key and its values, whose key or telling value stands in the reply."""
        hits = [{hit for hit in self._hits(key, values) if by_number or not hit.isdecimal()} for key, values in records]
        times = Counter(hit for found in hits for hit in found)
        return [index for index, found in enumerate(hits) if any(times[hit] <= MOST_ALIKE for hit in found)]

    def _hits(self, key: Any, values: Mapping[str, Any]) -> Iterator[str]:
        for part in key.values() if isinstance(key, Mapping) else [key]:
            if (word := str(part).casefold().rpartition("/")[2]) in self._words:
                yield word
        for value in values.values():
            if isinstance(value, str) and len(value) in _LENGTHS and value.casefold() in self._folded:
                yield value
