"""Who a clause says did something."""

from __future__ import annotations

from typing import Literal

from denial_guard.claims._lexicon import WORDS, action_noun
from denial_guard.claims._tokens import Tokens, words_of

Actor = Literal["self", "means", "stranger", "thing"]

_FIRST_PERSON = frozenset({"i", "we", "me", "my", "mine", "us", "myself"})
_STRANGERS = WORDS["stranger"] | {word + "s" for word in WORDS["stranger"]} | {"you", "whoever"}


def actor(tokens: Tokens) -> Actor:
    """The agent itself, its means ("the query", "the merge"), someone else, or none of these."""
    words = words_of(tokens)
    if not tokens or words & _FIRST_PERSON:
        return "self"
    if words & _STRANGERS:
        return "stranger"
    head = next(
        (t for t, after in zip(tokens, tokens[1:], strict=False) if after.word in WORDS["preposition"]), tokens[-1]
    )
    is_means = head.word in WORDS["means"] | {"which"} or action_noun(head.text) or tokens[0].has_form("ing")
    return "means" if is_means else "thing"
