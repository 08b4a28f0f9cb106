"""Noun phrases: the words by which a clause names things, how many, and where."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from denial_guard.checking.claims._lexicon import FUNCTION_WORDS, WORDS, is_plural
from denial_guard.checking.claims._tokens import END, Token, Tokens, flattened

_COORDINATORS = frozenset({",", "and", "or", "nor", "plus"})
_RELATIVES = WORDS["relative"] | {"i", "you", "we"}
_PREPOSITIONS = WORDS["preposition"] | {"except", "→"}
#: What a word before a number allows, as multiples of the number.
_BOUNDS = {
    **dict.fromkeys(("approximately", "about", "around"), (0.7, 1.3)),
    **dict.fromkeys(("at-least", "over"), (1.0, math.inf)),
    **dict.fromkeys(("at-most", "under"), (0.0, 1.0)),
}
_MAX_PHRASES = 50


@dataclass(frozen=True, slots=True)
class Count:
    low: float
    high: float

    def __contains__(self, number: float) -> bool:
        return self.low <= number <= self.high


@dataclass(frozen=True, slots=True)
class Phrase:
    #: Its nouns, names and adjectives, in order.
    terms: tuple[Token, ...] = ()
    #: Its determiners, pronouns and adverbs.
    marks: frozenset[str] = frozenset()
    count: Count | None = None
    #: The phrases that follow it, each with its preposition: "that" for a relative clause, and "(" for an aside.
    details: tuple[tuple[str, Phrase], ...] = ()

    def has(self, word_class: str) -> bool:
        return not self.marks.isdisjoint(WORDS[word_class])

    @property
    def is_none(self) -> bool:
        return self.has("none") or self.count == Count(0, 0)

    @property
    def is_pronoun(self) -> bool:
        return not self.terms and self.has("pronoun")

    @property
    def is_plural(self) -> bool:
        return is_plural(self.head) or self.has("plural")

    @property
    def head(self) -> str:
        return self.terms[-1].text if self.terms else ""

    @property
    def bare(self) -> Phrase:
        return Phrase(self.terms, self.marks, self.count)

    @property
    def parts(self) -> list[Phrase]:
        return [self, *(phrase for _, phrase in self.details)]

    def after(self, *prepositions: str) -> list[Phrase]:
        return [phrase for preposition, phrase in self.details if preposition in prepositions]

    def narrowed_by(self, prepositions: Sequence[str]) -> list[Phrase]:
        """Its own details. In "X to Y of Z", the Z is Y's."""
        details = (detail for detail in self.details if detail[0] not in ("", "("))
        return [phrase for _, phrase in takewhile(lambda detail: detail[0] in prepositions, details)]

    def with_terms(self, terms: tuple[Token, ...]) -> Phrase:
        return Phrase(terms, self.marks, None, self.details)

    def with_details(self, *details: tuple[str, Phrase]) -> Phrase:
        return Phrase(self.terms, self.marks, self.count, (*self.details, *details))


ANYTHING = Phrase()
IT = Phrase(marks=frozenset({"it"}))


def phrases(tokens: Tokens) -> list[Phrase]:
    """One for each thing in a list. "X in a and b" is two: X in a, and X in b."""
    found: list[Phrase] = []
    for link, chunk in _chunks(tokens):
        phrase, last = _simple(chunk), found[-1] if found else ANYTHING
        if link == "of" and not last.details and all(term.kind == "number" for term in last.terms):
            found[-1:] = [_part_of(last, phrase)]
        elif link:
            found[-1:] = [last.with_details((link, phrase))]
        elif last.after("except") and last.bare == ANYTHING:  # "apart from the log, nothing"
            found[-1:] = [phrase.with_details(*last.details)]
        elif not _goes_on_listing(last, phrase):
            found.append(phrase)
        elif (preposition := last.details[-1][0]) != "across":
            last = replace(last, count=None)
            found[-1:] = [last, replace(last, details=(*last.details[:-1], (preposition, phrase)))]
    return found[:_MAX_PHRASES]


def _chunks(tokens: Tokens) -> Iterator[tuple[str, Tokens]]:
    """Runs of words, each with the preposition that leads to it; that is empty after a comma or an "and"."""
    link, chunk = "", list[Token]()
    for position, (token, after) in enumerate(zip(tokens, (*tokens[1:], END), strict=False)):
        follows_a_noun = bool(chunk) and chunk[-1].word not in FUNCTION_WORDS
        if follows_a_noun and token.word in _RELATIVES:
            yield from [(link, chunk), ("that", flattened(tokens[position + 1 :]))]
            return
        if follows_a_noun and _begins_a_purpose(token, after) and position + 2 < len(tokens):
            break
        if (divider := _divider(token, after)) is None:
            chunk.append(token)
            continue
        yield from [(link, chunk)] * bool(chunk) + [("(", token.inner)] * bool(token.inner)
        link, chunk = divider, []
    if chunk:
        yield link, chunk


def _divider(token: Token, after: Token) -> str | None:
    if token.word in _COORDINATORS:
        return ""
    if token.word in _BOUNDS and after.number is not None:
        return None
    return token.word.replace("→", "to") if token.word in _PREPOSITIONS else "(" if token.inner else None


def _begins_a_purpose(token: Token, after: Token) -> bool:
    """As in "to free up space" and "before removing the folder"."""
    return after.has_form({"to": "base", "before": "ing", "after": "ing"}.get(token.word, ""))


def _simple(tokens: Tokens) -> Phrase:
    terms, marks, count = list[Token](), set[str](), None
    for before, token, after in zip((END, *tokens), tokens, (*tokens[1:], END), strict=False):
        if token.number is not None and not (terms or count) and _is_count(token, after):
            count = Count(*(token.number * factor for factor in _BOUNDS.get(before.word, (1, 1))))
        elif token.word in FUNCTION_WORDS or token.word in _BOUNDS:
            marks.add(token.word)
        elif token.kind not in ("mark", "aside"):
            terms.append(token)
    if "both" in marks and all(is_plural(term.text) for term in terms[-1:]):
        count = Count(2, 2)
    return Phrase(tuple(terms), frozenset(marks), None if "many" in marks else count)


def _is_count(token: Token, after: Token) -> bool:
    """Whether a number says how many. It does not in "2021 articles", "15 seconds" or "to 80"."""
    if after is END:
        return token.kind == "word" and token.word != "one"
    is_whole = token.kind == "word" or token.text.replace(",", "").isdigit()
    return is_whole and not token.is_year and after.word not in WORDS["unit"] and after.word != "'s"


def _part_of(part: Phrase, whole: Phrase) -> Phrase:
    """As in "four of the 12 articles" and "none of them"."""
    count = next((Count(term.number, term.number) for term in part.terms if term.number), part.count)
    if not part.has("every") and (count or part.has("some") or "one" in part.marks):
        return replace(whole, marks=whole.marks - WORDS["every"] | part.marks - {"one"} | {"some"}, count=count)
    return replace(whole, marks=whole.marks | part.marks, count=count or whole.count)


def _goes_on_listing(last: Phrase, phrase: Phrase) -> bool:
    """Whether, after "in a.py", "and b.py" is another place rather than another thing."""
    preposition, detail = last.details[-1] if last.details else ("(", ANYTHING)
    if preposition == "(" or not (phrase.terms and detail.terms):
        return False
    if not last.terms or "both" in detail.marks:
        return True
    kind = phrase.terms[-1].kind
    if kind != "word":
        return detail.terms[-1].kind == kind != last.terms[-1].kind
    return detail.terms[-1].kind == kind and not (phrase.marks | detail.marks or phrase.count)
