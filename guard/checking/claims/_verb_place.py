"""Finding the main verb of a clause, from the vocabulary and the words around each candidate."""

from __future__ import annotations

from denial_guard.checking.claims._lexicon import ADVERBS, AUXILIARIES, DETERMINERS, FUNCTION_WORDS, WORDS
from denial_guard.checking.claims._tokens import END, Token, Tokens
from denial_guard.checking.claims._words import is_plural

#: These stand as a predicate with no verb: "tests unchanged".
STATES = WORDS["intact"] - {"same"} | WORDS["absent"] | {"intact", "safe", "read-only"}
_LINKING = frozenset({"remain", "remains", "remained", "stay", "stays", "stayed"})
_STATIVE = frozenset({"remain", "succeed", "fail", "show", "seem", "have", "cause", "say"})
_PRONOUNS = WORDS["subject_pronoun"] | {"that", "this", "which", "nothing", "everything", "nobody", "none", "there"}
_OPENS_RELATIVE = WORDS["relative"] | WORDS["subject_pronoun"] - {"it"} | {"what"}
_OPENS_OBJECT = DETERMINERS | WORDS["pronoun"]
_OPENS_PHRASE = WORDS["preposition"] | WORDS["subject_pronoun"] | {"this", "last", "next"}
# After these a verb's form is a noun or an adjective: "the deleted rows", "of failed jobs".
_BEFORE_NOUN = WORDS["article"] | WORDS["preposition"] | WORDS["other"] - {"else"} | {"'s"}
_BEFORE_ADJECTIVE = (_BEFORE_NOUN | DETERMINERS) - WORDS["every"] - {"none", "neither"}


def verb_index(tokens: Tokens) -> int | None:
    """Where the main verb group begins. Verbs inside a relative clause are passed over."""
    firm: list[int] = []
    loose: list[int] = []
    embedded, previous = False, END
    for index, token in enumerate(tokens):
        is_firm = _is_surely_verb(tokens, index, previous.word)
        if not is_firm and not _may_be_verb(tokens, index, previous):
            opens = token.word in _OPENS_RELATIVE and previous is not END and previous.word not in WORDS["preposition"]
            embedded = embedded or opens
            previous = previous if token.word in ADVERBS else token
            continue
        if embedded and (firm or loose):
            break
        if not embedded or _is_opening_phrase(tokens[:index]):
            (firm if is_firm else loose).append(index)
        embedded, previous = False, token
    return _choose(tokens, firm, loose)


def opens_object(token: Token) -> bool:
    return token is not END and (token.kind != "word" or token.number is not None or token.word in _OPENS_OBJECT)


def _choose(tokens: Tokens, firm: list[int], loose: list[int]) -> int | None:
    if firm:
        # In "deleted the rows as they were stale" the first word is the verb; in "deleted rows are gone" it is not.
        early = (i for i in loose if i < firm[0] and tokens[i].has_form("past") and opens_object(tokens[i + 1]))
        return next(early, firm[0])
    past = [index for index in loose if tokens[index].has_form("past") or tokens[index].word in STATES]
    if past[:1] == [0] and past[1:2] in ([2], [3]) and not opens_object(tokens[1]):
        return past[1]  # "failed jobs cleared"
    return next(iter(past or loose), None)


def _is_opening_phrase(tokens: Tokens) -> bool:
    """True of "in that step I…", and not of a noun that a clause narrows: "the rows I…"."""
    return next((token for token in tokens if token.word not in ADVERBS), tokens[0]).word in _OPENS_PHRASE


def _is_surely_verb(tokens: Tokens, index: int, before: str) -> bool:
    token = tokens[index]
    if token.word in AUXILIARIES:
        return before not in AUXILIARIES and before != "to" and not (token.word == "may" and before in _BEFORE_NOUN)
    if token.verb is None:
        return False
    if before in ("this", "that"):  # but not "this change" or "that deleted row"
        following = _after(tokens, index)
        takes_object = following is END or opens_object(following) or following.word in WORDS["particle"]
        return takes_object and not token.has_form("base") and not token.has_form("ing")
    if before in _PRONOUNS:
        return not token.has_form("ing")
    announced = index > 1 and tokens[index - 1].word in ("now", "still") and token.has_form("s")
    return (announced and before not in AUXILIARIES) or (token.word in _LINKING and before not in _BEFORE_NOUN)


def _may_be_verb(tokens: Tokens, index: int, previous: Token) -> bool:
    token, following = tokens[index], _after(tokens, index)
    if token.kind != "word" or previous.word in AUXILIARIES:
        return False
    closes = following.kind in ("mark", "aside") or following.word in FUNCTION_WORDS
    announced = index > 1 and tokens[index - 1].word in ("now", "still", "no-longer")
    if token.word in STATES:
        return closes and previous.word not in WORDS["article"]
    if token.verb is None:  # "it now pins"
        return announced and token.word.endswith("s") and token.word not in FUNCTION_WORDS and following is not END
    if previous is END:  # a command, but not the noun in "order 1041"
        numbers_it = following.kind in ("number", "aside", "mark") or following.text.startswith("#")
        return token.has_form("past") or (not token.has_form("s") and opens_object(following) and not numbers_it)
    if previous.word in _BEFORE_ADJECTIVE:
        return False
    counted = previous.number is not None and (previous.kind == "word" or previous is tokens[0])
    if token.has_form("past"):
        return closes or not (
            token.has_form("base") or counted or previous.word in DETERMINERS or previous.has_form("past")
        )
    agrees = (
        token.has_form("s") or is_plural(previous.text) or previous.number is not None or previous.word in DETERMINERS
    )
    return announced or (token.verb.verb.sense in _STATIVE and (agrees or (token.has_form("ing") and closes)))


def _after(tokens: Tokens, index: int) -> Token:
    return tokens[index + 1] if index + 1 < len(tokens) else END
