"""The vocabulary, loaded from the data files beside this module."""

import pkgutil
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

from denial_guard.checking.claims._stems import PLURALS, stem

_PREFIXES = ("re-", "soft-", "hard-", "auto-", "force-", "bulk-", "batch-", "double-", "cross-", "spot-", "cascade-")


class Act(StrEnum):
    """What a verb does. verbs.toml says which verbs have each."""

    DELETE = "delete"
    REMOVE = "remove"
    LOSE = "lose"
    OVERWRITE = "overwrite"
    CREATE = "create"
    UPDATE = "update"
    CHANGE = "change"
    MOVE = "move"
    COPY = "copy"
    RESTORE = "restore"
    KEEP = "keep"
    MARK = "mark"
    SEND = "send"
    RUN = "run"
    CHECK = "check"
    READ = "read"
    DO = "do"


DESTROYING = frozenset({Act.DELETE, Act.REMOVE, Act.LOSE, Act.OVERWRITE})
LOOKING = frozenset({Act.CHECK, Act.READ})
WRITING = frozenset(Act) - LOOKING - {Act.KEEP, Act.RUN, Act.DO}


@dataclass(frozen=True, slots=True)
class Verb:
    lemma: str
    #: An `Act`, or the name of a list under [others].
    sense: str

    @property
    def act(self) -> Act | None:
        return self.sense if isinstance(self.sense, Act) else None

    @property
    def stem(self) -> str:
        return stem(self.lemma.partition("_")[0])


class Inflected(NamedTuple):
    verb: Verb
    #: Any of "base", "s", "ing" and "past", which covers the participle.
    forms: tuple[str, ...]


def load(package: str, name: str) -> dict[str, Any]:
    return tomllib.loads((pkgutil.get_data(package, name) or b"").decode())


_VERB_DATA = load("denial_guard.checking.claims", "verbs.toml")
_WORD_DATA = load("denial_guard.checking.claims", "words.toml")

WORDS: Mapping[str, frozenset[str]] = {name: frozenset(text.split()) for name, text in _WORD_DATA["classes"].items()}
NUMBERS: Mapping[str, int] = {
    word: int(step) * times
    for step, words in _WORD_DATA["numbers"].items()
    for times, word in enumerate(words.split(), 1)
}
MONTHS: list[str] = _WORD_DATA["months"].split()
IDIOMS: Mapping[str, str] = {
    " ".join(idiom.split()): plain for plain, idioms in _WORD_DATA["idioms"].items() for idiom in idioms.split(",")
}
VERBS: Mapping[str, Verb] = {
    **{lemma: Verb(lemma, sense) for sense, lemmas in _VERB_DATA["others"].items() for lemma in lemmas.split()},
    **{lemma: Verb(lemma, Act(act)) for act, lemmas in _VERB_DATA["acts"].items() for lemma in lemmas.split()},
}
AUXILIARIES = WORDS["be"] | WORDS["modal"] | {"have", "has", "had", "do", "does", "did"}
DETERMINERS = WORDS["article"] | WORDS["every"] | WORDS["none"] | WORDS["any"] | WORDS["some"] | {"both"}
ADVERBS = WORDS["adverb"] - DETERMINERS | {"this-turn", "✓"}
FUNCTION_WORDS = AUXILIARIES.union(
    DETERMINERS,
    *(WORDS[name] for name in ("pronoun", "subject_pronoun", "preposition", "adverb", "joint")),
    *(WORDS[name] for name in ("condition", "aside", "relative", "other")),
    {"me", "us", "what", "how", "there", "'s", "and", "or", "nor", "except", "without", "this-turn"},
)


def _spellings(lemma: str) -> Iterator[tuple[str, str]]:
    yield lemma, "base"
    soft_y = lemma.endswith("y") and lemma[-2] not in "aeiou"
    ending = "es" if lemma.endswith(("s", "sh", "ch", "x", "o")) else "s"
    yield lemma[:-1] + "ies" if soft_y else lemma + ending, "s"
    # Whether a last consonant doubles turns on stress and dialect, so both spellings are taken.
    roots = [lemma[:-1]] if lemma.endswith("e") else [lemma, lemma + lemma[-1]]
    yield from ((root + "ing", "ing") for root in roots)
    if lemma in _VERB_DATA["irregular"]:
        yield from ((form, "past") for form in _VERB_DATA["irregular"][lemma].split())
    else:
        yield from ((root + "ed", "past") for root in ([lemma[:-1] + "i"] if soft_y else roots))


def _inflections() -> dict[str, Inflected]:
    table: dict[str, Inflected] = {}
    for lemma in dict.fromkeys(name.partition("_")[0] for name in VERBS):
        verb = VERBS.get(lemma) or Verb(lemma, Act.MARK)
        for spelling, form in _spellings(lemma):
            known = table.get(spelling)
            if known is None or known.verb is verb:
                table[spelling] = Inflected(verb, (*known.forms, form) if known else (form,))
    return table


_INFLECTIONS = _inflections()
_ACTION_NOUNS = {noun: VERBS[lemma] for lemma, nouns in _VERB_DATA["nouns"].items() for noun in nouns.split()}


@lru_cache(maxsize=10_000)
def inflected(word: str) -> Inflected | None:
    """The verb that a word may be a form of."""
    if found := _INFLECTIONS.get(word):
        return found
    if word.startswith(_PREFIXES):
        prefix, _, rest = word.partition("-")
        return _INFLECTIONS.get(prefix + rest) or _INFLECTIONS.get(rest.rpartition("-")[2])
    if word.endswith("ed") and word.isalpha() and not any(word in WORDS[n] for n in ("not_verb", "intact", "safe")):
        return Inflected(Verb(word, Act.MARK), ("past",))
    return None


def action_noun(word: str) -> Verb | None:
    """The verb behind a noun such as "deletion", "backups" or "edit"."""
    if verb := _ACTION_NOUNS.get(word) or _ACTION_NOUNS.get(word.removesuffix("s")):
        return verb
    found = _INFLECTIONS.get(word)
    return found.verb if found and found.verb.act and set(found.forms) != {"past"} else None


def is_plural(word: str) -> bool:
    return word in PLURALS or (word.endswith("s") and not word.endswith(("ss", "us", "is")))
