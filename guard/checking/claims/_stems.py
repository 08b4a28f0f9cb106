"""Reducing words and identifiers to stems, so that "leaveRequests" meets "leave request"."""

import re
from functools import lru_cache

from Stemmer import Stemmer  # type: ignore[import-not-found]

_PART = re.compile(r"[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+|\d+")
PLURALS = {"people": "person", "children": "child", "men": "man", "women": "woman", "indices": "index"}
_LONGEST_WORD = 40


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    word = word.casefold()[:_LONGEST_WORD]
    # A stemmer keeps state, so each word gets its own: checks run in many threads.
    return str(Stemmer("english", 0).stemWord(PLURALS.get(word, word)))


def stems(text: str) -> tuple[str, ...]:
    """Those of the words and numbers in a text, with snake and camel case taken apart."""
    return _short_stems(text) if len(text) <= 200 else tuple(map(stem, _PART.findall(text)))


@lru_cache(maxsize=20_000)
def _short_stems(text: str) -> tuple[str, ...]:
    return tuple(map(stem, _PART.findall(text)))
