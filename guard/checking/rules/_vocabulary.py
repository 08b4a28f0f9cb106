"""The judge's word lists, as stems, with the user's own aliases and verbs on top."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from denial_guard.checking.claims._claim import Act
from denial_guard.checking.claims._lexicon import load
from denial_guard.checking.claims._words import stem, stems
from denial_guard.model._conventions import Conventions
from denial_guard.model._errors import UsageError, UsageTypeError

_DATA = load("denial_guard.checking.rules", "nouns.toml")
_USER_ACTS = {"delete": Act.DELETE, "create": Act.CREATE, "update": Act.UPDATE, "move": Act.MOVE, "send": Act.SEND}


def _stem_set(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


def _stemmed(lists: Mapping[str, str]) -> dict[str, frozenset[str]]:
    return {name: _stem_set(words) for name, words in lists.items()}


def _by_member(groups: Iterable[frozenset[str]]) -> dict[str, frozenset[str]]:
    """For each word, all the words that share a group with it."""
    merged: dict[str, frozenset[str]] = {}
    for group in groups:
        for word in group:
            merged[word] = merged.get(word, frozenset()) | group
    return merged


KINDS = _stemmed(_DATA["kinds"])
VERB_TRAITS = _stemmed(_DATA["verbs"])
CHECKS = _stemmed(_DATA["checks"])
FILE_TYPES = frozenset(_DATA["file_types"].split())
SHELL = {name: frozenset(words.split()) for name, words in _DATA["shell"].items()}
#: Words that name no particular thing.
GENERIC = frozenset().union(*(KINDS[name] for name in _DATA["generic"].split()))

_OPPOSITES = [_stem_set(pair) for pair in _DATA["synonyms"]["opposites"]]
_SYNONYMS = _by_member(map(_stem_set, _DATA["synonyms"]["groups"]))


def synonyms(word: str) -> frozenset[str]:
    """A stem, and the stems that may mean the same."""
    return _SYNONYMS.get(word) or frozenset({word})


def opposites(word: str) -> frozenset[str]:
    return widened(other for pair in _OPPOSITES if pair & synonyms(word) for other in pair - synonyms(word))


def widened(words: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*map(synonyms, words))


class Glossary:
    """`Guard(aliases=..., verbs=...)`, checked and stemmed."""

    def __init__(self, aliases: object = None, verbs: object = None, **conventions: object) -> None:
        self.conventions = Conventions.from_options(**conventions)
        self._names: dict[tuple[str, ...], list[str]] = {}
        for name, others in _mapping("aliases", aliases, "{'tbl_art': ['article', 'post']}").items():
            for other in [others] if isinstance(others, str) or not isinstance(others, Iterable) else others:
                if not isinstance(other, str) or not stems(other):
                    raise UsageTypeError(f"The aliases of {name!r} must be words, not {other!r}.")
                self._names.setdefault(stems(other), []).append(name)
                self._names.setdefault(stems(name), []).append(other)  # either side may be the stored name
        self.verbs: dict[str, Act] = {}
        for verb, act in _mapping("verbs", verbs, "{'retire': 'delete'}").items():
            if not isinstance(act, str) or act.lower() not in _USER_ACTS:
                raise UsageError(f"The verb {verb!r} must mean one of {', '.join(_USER_ACTS)}, not {act!r}.")
            self.verbs[stem(verb)] = _USER_ACTS[act.lower()]

    @property
    def has_aliases(self) -> bool:
        return bool(self._names)

    def names_for(self, phrase: tuple[str, ...]) -> list[str]:
        return self._names.get(phrase, [])


def _mapping(name: str, value: object, example: str) -> Mapping[str, object]:
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise UsageTypeError(f"{name} must be a mapping with text keys, such as {example}.")
    return value
