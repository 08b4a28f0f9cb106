"""Making text safe for logs and terminals."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cache

from denial_guard.calls._values import words_of
from denial_guard.model._change import Change
from denial_guard.rendering._passwords import without_passwords

EXCERPT_LENGTH = 200
MASK = "***"

# C0 and C1 controls but for tab and newline, bidirectional overrides, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|(?<!\w)\'[^\']*\'(?!\w)')
_COUNT = re.compile(r"\d{1,6}|\d{1,3},\d{3}")
_PUNCTUATION = "\"'`*_~()[]{}<>|.,:;!?-–—…“”‘’"


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that it cannot drive a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


class Masker:
    """Makes a quoted claim safe to log, by keeping only what is known to give nothing away.

    That is a fixed list of words, counts, and `names`: those of collections, columns and tools. The collections of
    `changes` are named too, since one that was dropped is listed nowhere else.
    """

    def __init__(self, changes: Iterable[Change], *, names: Iterable[str]) -> None:
        given = {*names, *(change.collection for change in changes)}
        words = {word for name in given for word in (name.casefold(), *words_of(name)) if not word.isdigit()}
        self._names = {form for word in words for form in _forms(word)}

    def excerpt(self, quote: str) -> str:
        text = without_passwords(quote)[: 4 * EXCERPT_LENGTH].replace("’", "'")
        tokens = _QUOTED.sub(self._mask_quoted, text).split()
        words = [token.strip(_PUNCTUATION) for token in tokens]
        shown = (
            token if self._is_safe(words, index) else token.replace(word, MASK, 1)
            for index, (token, word) in enumerate(zip(tokens, words, strict=True))
        )
        return shorten(re.sub(r"\*\*\*(?:,? \*\*\*)+", MASK, " ".join(shown)))

    def _mask_quoted(self, match: re.Match[str]) -> str:
        return match[0] if match[0][1:-1].casefold() in self._names else MASK

    def _is_safe(self, words: list[str], index: int) -> bool:
        word, folded = words[index], words[index].casefold()
        if _COUNT.fullmatch(word):
            nouns = [noun.casefold() for noun in words[index + 1 : index + 3]]
            adjective = len(nouns) == 2 and nouns[0].isalpha() and nouns[0] not in _safe_words()["grammar"]
            return any(map(self._is_counted, nouns[: 1 + adjective]))
        if word.istitle() and index and folded.partition("'")[0] != "i":  # perhaps a name, such as Will
            return False
        return not word or folded in self._names or folded in _safe_words()["all"]

    def _is_counted(self, noun: str) -> bool:
        return noun in _safe_words()["things"] or noun in self._names


def shorten(text: str, length: int = EXCERPT_LENGTH) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _forms(name: str) -> tuple[str, ...]:
    """A name in the singular and the plural."""
    return name, name.removesuffix("s"), f"{name}s", re.sub("ies$", "y", name), re.sub("y$", "ies", name)


@cache
def _safe_words() -> dict[str, frozenset[str]]:
    import tomllib

    with open(os.path.join(os.path.dirname(__file__), "safe_words.toml"), "rb") as file:
        groups = {name: frozenset(words.split()) for name, words in tomllib.load(file).items()}
    return {**groups, "all": frozenset().union(*groups.values())}
