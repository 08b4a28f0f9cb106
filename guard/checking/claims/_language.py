"""Telling English from what the built-in reader cannot read."""

from denial_guard.checking.claims._lexicon import FUNCTION_WORDS, VERBS, WORDS
from denial_guard.checking.claims._tokens import Token, Tokens

_LATIN_ENDS = "\u024f"
# English words that other languages spell the same.
_AMBIGUOUS = frozenset(
    {"a", "i", "in", "no", "me", "on", "an", "am", "so", "as", "do", "to", "is", "was", "of", "also", "per"}
)
_ENGLISH = (FUNCTION_WORDS | WORDS["intact"] | WORDS["safe"] | WORDS["complete"]) - _AMBIGUOUS - WORDS["foreign"]


def is_foreign(sentence: Tokens, *, reply_is_english: bool) -> bool:
    words = [token for token in sentence if token.kind == "word"]
    english = sum(map(is_english, words))
    runs = [token.text for token in sentence if token.kind == "word" or (token.kind == "name" and not english)]
    if 2 * sum(len(text) for text in runs if max(text, default="") > _LATIN_ENDS) > sum(map(len, runs)):
        return True
    foreign = sum(token.text in WORDS["foreign"] for token in words)
    if reply_is_english:
        return foreign >= 2 and foreign > english
    familiar = sum(token.text in _AMBIGUOUS or token.verb is not None for token in words)
    unfamiliar = len(words) > 2 and 4 * familiar < len(words)
    return not english and (foreign > 0 or unfamiliar or not all(token.text.isascii() for token in words))


def is_english(token: Token) -> bool:
    return token.word in _ENGLISH or (token.verb is not None and token.verb.verb.lemma in VERBS and len(token.text) > 3)
