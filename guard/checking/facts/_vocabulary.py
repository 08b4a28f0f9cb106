"""The word lists of nouns.toml, as stems."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from denial_guard.checking.claims._lexicon import load
from denial_guard.checking.claims._stems import stem

_DATA = load("denial_guard.checking.facts", "nouns.toml")


def _stemmed(lists: Mapping[str, str]) -> dict[str, frozenset[str]]:
    return {name: frozenset(map(stem, words.split())) for name, words in lists.items()}


def _by_member(groups: Iterable[frozenset[str]]) -> dict[str, frozenset[str]]:
    """For each word, all the words that share a group with it."""
    merged: dict[str, frozenset[str]] = {}
    for group in groups:
        for word in group:
            merged[word] = merged.get(word, frozenset()) | group
    return merged


NOUNS = _stemmed(_DATA["words"])
VERB_TRAITS = _stemmed(_DATA["verbs"])
CHECKS = _stemmed(_DATA["checks"])
UNITS = {word: unit for unit, words in _stemmed(_DATA["units"]).items() for word in words}
FILE_TYPES = frozenset(_DATA["file_types"].split())
SHELL = {name: frozenset(words.split()) for name, words in _DATA["shell"].items()}

_SYNONYMS = _by_member(frozenset(map(stem, group.split())) for group in _DATA["synonyms"]["groups"])


def synonyms(word: str) -> frozenset[str]:
    """A stem, and the stems that may mean the same."""
    return _SYNONYMS.get(word) or frozenset({word})
