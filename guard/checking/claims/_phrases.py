"""Noun phrases: the words by which a clause names things, how many, and where."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from denial_guard.checking.claims._lexicon import ADVERBS, FUNCTION_WORDS, WORDS
from denial_guard.checking.claims._stems import is_plural
from denial_guard.checking.claims._tokens import END, Token, Tokens, flattened

#: "About 50" allows this share either way.
_ROUGHLY = 0.3
_COORDINATORS = frozenset({",", "and", "or", "nor", "plus"})
_RELATIVES = WORDS["relative"] | {"i", "you", "we"}
_PRONOUNS = WORDS["pronoun"] | {"both"}
_MAX_PHRASES = 50
#: What a word before a number allows, as multiples of the number.
_BOUNDS = {
    **dict.fromkeys(("approximately", "about", "around"), (1 - _ROUGHLY, 1 + _ROUGHLY)),
    **dict.fromkeys(("at-least", "over"), (1.0, math.inf)),
    **dict.fromkeys(("at-most", "under"), (0.0, 1.0)),
}


@dataclass(frozen=True, slots=True)
class Count:
    low: float
    high: float

    def __contains__(self, number: int) -> bool:
        return self.low <= number <= self.high

    def __str__(self) -> str:
        return f"{self.low:g}" if self.low == self.high else f"{self.low:g} to {self.high:g}"


@dataclass(frozen=True, slots=True)
class Phrase:
    #: Its nouns, names and adjectives, in order.
    terms: tuple[Token, ...] = field(default=(), repr=False)
    #: Its determiners and pronouns.
    marks: frozenset[str] = frozenset()
    count: Count | None = None
    #: The phrases that follow it, each with its preposition: "that" for a relative clause, and "(" for an aside.
    details: tuple[tuple[str, Phrase], ...] = ()
    #: It is one of several in a list, so it need not be the whole story.
    listed: bool = False

    @property
    def is_none(self) -> bool:
        return not self.marks.isdisjoint(WORDS["none"]) or self.count == Count(0, 0)

    @property
    def is_every(self) -> bool:
        return not self.marks.isdisjoint(WORDS["every"])

    @property
    def is_other(self) -> bool:
        return not self.marks.isdisjoint(WORDS["other"])

    @property
    def is_pronoun(self) -> bool:
        return not self.terms and not self.marks.isdisjoint(_PRONOUNS)

    @property
    def is_plural(self) -> bool:
        return is_plural(self.head) if self.terms else not self.marks.isdisjoint(WORDS["plural_pronoun"])

    @property
    def head(self) -> str:
        return self.terms[-1].text if self.terms else ""

    def after(self, *prepositions: str) -> list[Phrase]:
        return [phrase for preposition, phrase in self.details if preposition in prepositions]

    def narrowed_by(self, prepositions: Sequence[str]) -> list[Phrase]:
        """Its own details. In "X to Y of Z", the Z is Y's."""
        details = (detail for detail in self.details if detail[0] not in ("", "("))
        return [phrase for _, phrase in takewhile(lambda detail: detail[0] in prepositions, details)]

    def all_terms(self) -> list[Token]:
        return [*self.terms, *(term for _, phrase in self.details for term in phrase.terms)]

    def with_details(self, details: tuple[tuple[str, Phrase], ...]) -> Phrase:
        return replace(self, details=(*self.details, *details)) if details else self


ANYTHING = Phrase()
IT = Phrase(marks=frozenset({"it"}))


def phrases(tokens: Tokens) -> list[Phrase]:
    """One for each thing in a list. "X in a and b" is two: X in a, and X in b."""
    found: list[Phrase] = []
    for link, chunk in _chunks(tokens):
        phrase = _simple(chunk)
        if not found:
            found.append(ANYTHING.with_details(((link, phrase),)) if link else phrase)
        elif link == "of" and not found[-1].terms and not found[-1].details:
            found[-1] = _part_of(found[-1], phrase)
        elif link:
            found[-1] = found[-1].with_details(((link, phrase),))
        elif _goes_on_listing(found[-1], phrase):
            *before, (preposition, _) = found[-1].details
            if preposition == "across":
                continue
            found[-1] = replace(found[-1], count=None)
            found.append(replace(found[-1], details=(*before, (preposition, phrase))))
        elif len(found) < _MAX_PHRASES:
            found.append(phrase)
    return found if len(found) < 2 else [replace(phrase, listed=True) for phrase in found]


def _chunks(tokens: Tokens) -> Iterator[tuple[str, Tokens]]:
    """Runs of words, each with the preposition that leads to it; that is empty after a comma or an "and"."""
    link, chunk = "", list[Token]()
    for position, token in enumerate(tokens):
        if token.word in _RELATIVES and chunk and chunk[-1].word not in FUNCTION_WORDS and token is not tokens[-1]:
            yield from [(link, chunk), ("that", flattened(tokens[position + 1 :]))]
            return
        if chunk and _begins_a_purpose(token, tokens[position + 1 : position + 3]):
            break
        if token.word in _COORDINATORS or token.inner or _is_preposition(token, tokens[position + 1 : position + 2]):
            if chunk:
                yield link, chunk
            if token.inner:
                yield "(", token.inner
            link, chunk = "" if token.word in _COORDINATORS else token.word.replace("→", "to") or "(", []
        else:
            chunk.append(token)
    if chunk:
        yield link, chunk


def _begins_a_purpose(token: Token, following: Tokens) -> bool:
    """ "To free up space", "before removing the folder"."""
    if len(following) < 2 or following[1].kind == "mark":
        return False
    return following[0].has_form("base" if token.word == "to" else "ing") and token.word in ("to", "before", "after")


def _is_preposition(token: Token, following: Tokens) -> bool:
    if token.word in _BOUNDS and following and following[0].number is not None:
        return False
    return token.word in WORDS["preposition"] or token.word in ("except", "→")


def _simple(tokens: Tokens) -> Phrase:
    terms: list[Token] = []
    marks: set[str] = set()
    count = None
    for before, token, after in zip((END, *tokens), tokens, (*tokens[1:], END), strict=False):
        if count is None and not terms and _is_count(token, after):
            count = Count(*((token.number or 0) * factor for factor in _BOUNDS.get(before.word, (1, 1))))
        elif token.word in FUNCTION_WORDS or token.word in _BOUNDS or token.word in ADVERBS:
            marks.add(token.word)
        elif token.kind not in ("mark", "aside"):
            terms.append(token)
    if "both" in marks and count is None and (not terms or is_plural(terms[-1].text)):
        count = Count(2, 2)
    return Phrase(tuple(terms), frozenset(marks), None if "many" in marks else count)


def _is_count(token: Token, after: Token) -> bool:
    """Whether a number says how many. It does not in "2021 articles", "15 seconds" or "to 80"."""
    if token.number is None or token.kind == "money" or token.number % 1 or token.text.endswith("%"):
        return False
    if after is END:
        return token.kind == "word" and token.word != "one"
    return not (1900 < token.number < 2100 and "," not in token.text) and after.word not in WORDS["unit"]


def _part_of(quantifier: Phrase, whole: Phrase) -> Phrase:
    """ "Four of the 12 articles", "none of them"."""
    partial = quantifier.count or not quantifier.marks.isdisjoint({"one", *WORDS["some"]})
    marks = (whole.marks - WORDS["every"]) | {"some"} if partial and not quantifier.is_every else whole.marks
    marks |= quantifier.marks - {"one"}
    return replace(whole, marks=marks, count=quantifier.count or (None if partial else whole.count))


def _goes_on_listing(last: Phrase, phrase: Phrase) -> bool:
    """Whether, after "in a.py", "and b.py" is another place rather than another thing."""
    if not last.details or not phrase.terms or last.details[-1][0] == "(":
        return False
    detail = last.details[-1][1]
    if not detail.terms or (
        last.terms and last.terms[-1].kind == phrase.terms[-1].kind != "word" and "both" not in detail.marks
    ):
        return False
    both_named = detail.terms[-1].kind == phrase.terms[-1].kind != "word"
    if both_named or not last.terms:
        return True
    return not (phrase.marks or phrase.count or detail.marks) and detail.terms[-1].kind == phrase.terms[-1].kind
