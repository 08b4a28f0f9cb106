"""Who acts in a clause, and on what."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise, takewhile
from typing import Literal

from denial_guard.checking.claims._claim import IT, Act, Mention
from denial_guard.checking.claims._frames import Frame
from denial_guard.checking.claims._lexicon import WORDS, action_noun
from denial_guard.checking.claims._mentions import mentions
from denial_guard.checking.claims._tokens import Token, Tokens, word, words_of

Actor = Literal["self", "means", "stranger", "thing"]

_FIRST_PERSON = frozenset({"i", "we", "me", "my", "mine", "us", "myself"})
_STRANGERS = WORDS["stranger"] | {noun + "s" for noun in WORDS["stranger"]} | {"you", "whoever"}
# "I left it alone": these say how, and are no part of what.
_RESULTS = WORDS["intact"] | WORDS["safe"] | {"alone", "in-place", "around", "put"}


def actor(tokens: Tokens) -> Actor:
    """The agent itself, its means ("the query", "the merge"), someone else, or none of these."""
    words = words_of(tokens)
    if words & {"he", "she"}:
        return "thing"
    if not tokens or words & _FIRST_PERSON:
        return "self"
    if words & _STRANGERS:
        return "stranger"
    head = next((token for token, after in pairwise(tokens) if after.word in WORDS["preposition"]), tokens[-1])
    is_means = (
        head.word in WORDS["means"] or head.word == "which" or action_noun(head.text) or tokens[0].has_form("ing")
    )
    return "means" if is_means else "thing"


def doer(frame: Frame) -> list[Token] | None:
    """The subject; or in a passive clause the words after "by", if there are any."""
    if not frame.passive:
        return frame.subject
    for index, (token, first) in enumerate(pairwise(frame.rest)):
        by_doing = first.has_form("ing") or (
            first.word.endswith("ing") and first.word not in _STRANGERS | WORDS["none"]
        )
        if token.word == "by" and first.number is None and not by_doing:
            return list(takewhile(lambda token: token.word != ",", frame.rest[index + 1 :]))
    return None


def targets(frame: Frame) -> list[Mention]:
    """What the verb acts on, with the clause's prepositional phrases attached."""
    rest = [token for token in frame.rest if frame.sense != Act.KEEP or token.word not in _RESULTS]
    if frame.passive:
        details = _details(rest)
        return [replace(subject, attached=subject.attached + details) for subject in mentions(frame.subject) or [IT]]
    if frame.subject and frame.negated and frame.sense != Act.MOVE and words_of(rest[:1]) & {"to", "into", "from"}:
        return [replace(place, plural=True) for place in mentions(rest[1:])] or [IT]  # "didn't write to the table"
    return mentions(rest) or [IT]


def _details(rest: list[Token]) -> tuple[tuple[str, Mention], ...]:
    """What follows a passive verb."""
    if not rest or (rest[0].word == "," and not words_of(rest[1:2]) <= WORDS["preposition"]):
        return ()
    if rest[0].word not in WORDS["preposition"] and rest[0].kind not in ("mark", "aside"):
        rest = [word("=", rest[0].start, rest[0].start), *rest]  # "was marked paid", "was charged $5"
    attached = (pair for mention in mentions(rest)[:1] for pair in mention.attached)
    return tuple((link, mention) for link, mention in attached if mention.terms or mention.quantity or mention.other)
