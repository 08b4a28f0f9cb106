"""The word lists of nouns.toml, as stems."""

from collections.abc import Mapping
from functools import lru_cache

from denial_guard.checking.claims import load, stem

_DATA = load("denial_guard.checking.facts", "nouns.toml")


def _stemmed(lists: Mapping[str, str]) -> dict[str, frozenset[str]]:
    return {name: frozenset(map(stem, words.split())) for name, words in lists.items()}


NOUNS = _stemmed(_DATA["words"])
VERB_TRAITS = _stemmed(_DATA["verbs"])
CHECKS = _stemmed(_DATA["checks"])
UNITS = {word: unit for unit, words in _stemmed(_DATA["units"]).items() for word in words}
FILE_TYPES = frozenset(_DATA["file_types"].split())
PURPOSES = _stemmed(_DATA["purposes"])
SUBJECTS = {unit: subjects.split() for unit, subjects in _DATA["subjects"].items()}

_GROUPS = [frozenset(map(stem, group.split())) for group in _DATA["synonyms"]["groups"]]


@lru_cache(maxsize=10_000)
def synonyms(word: str) -> frozenset[str]:
    """A stem, and the stems that may mean the same."""
    return frozenset({word}).union(*(group for group in _GROUPS if word in group))
