"""Noun phrases: what is spoken of, how many, and whose."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from denial_guard.checking.claims._claim import Mention, Quantity, Term
from denial_guard.checking.claims._lexicon import AUXILIARIES, DETERMINERS, FUNCTION_WORDS, WORDS
from denial_guard.checking.claims._tokens import Token, Tokens, words_of
from denial_guard.checking.claims._words import is_plural

_SEPARATORS = frozenset({",", "and", "or", "nor", "plus"})
_NAMING = frozenset({"named", "called", "titled", "entitled", "labelled", "labeled", "="})
_LINKS = WORDS["preposition"] - {"plus"} | WORDS["except"] | _NAMING | {"→", "including", "using", "containing"}
_APPROXIMATE = frozenset({"approximately", "about", "around", "some"})
_BOUNDS = _APPROXIMATE | {"at-least", "at-most", "over"}
_UNIVERSAL = frozenset({"everything", "anything", "nothing"})
_PEOPLE = frozenset({"everyone", "everybody", "anyone", "anybody", "nobody"})
_OPENS_CLAUSE = WORDS["relative"] | AUXILIARIES | {"i", "you", "we", "they", "he", "she", "what", "how"}
_MAX_MENTIONS = 40


def mentions(tokens: Tokens) -> list[Mention]:
    """The coordinated noun phrases in `tokens`, each with the prepositional phrases that follow it."""
    found: list[Mention] = []
    preposition, shape = "", None
    for link, phrase in _phrases(_before_purpose(tokens)):
        mention = _mention(phrase)
        if link in _SEPARATORS and preposition and found and _alike(shape, mention, preposition):
            link = preposition
        if _is_the_occasion(link, mention):
            preposition = ""
        elif link in _LINKS:
            preposition, shape = link, mention
            _attach(found, link, mention)
        elif phrase:
            preposition = ""
            found.append(mention)
        if len(found) >= _MAX_MENTIONS:
            break
    return _shared(found)


def _is_the_occasion(link: str, mention: Mention) -> bool:
    """ "In the merge" and "during the cleanup" say when, and narrow nothing."""
    bare = len(mention.terms) == 1 and mention.determiner == "the" and not mention.plural
    return link in ("in", "during") and bare and mention.head in WORDS["occasion"]


def _before_purpose(tokens: Tokens) -> Tokens:
    """Leave off "to free up space" and "by running a script", whose nouns belong to another verb."""
    for index, (token, verb, following) in enumerate(zip(tokens, tokens[1:], tokens[2:], strict=False)):
        takes_object = following.word in DETERMINERS | WORDS["pronoun"] | {"up", "you", "there"}
        infinitive = token.word == "to" and verb.kind == "word" and verb.word not in FUNCTION_WORDS and takes_object
        if index and (infinitive or (token.word in ("by", "after", "before") and verb.has_form("ing"))):
            return tokens[:index]
    return tokens


def _phrases(tokens: Tokens) -> Iterator[tuple[str, list[Token]]]:
    link = ""
    phrase: list[Token] = []
    in_clause = False
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        bound = token.word in _BOUNDS and not phrase and following and following.number is not None
        partitive = token.word == "of" and phrase and all(map(_is_quantifier, phrase))
        in_clause = token.word != "," and (in_clause or (bool(phrase) and token.word in _OPENS_CLAUSE))
        if token.word in _LINKS | _SEPARATORS and not (bound or partitive or in_clause):
            if phrase:
                yield link, phrase
            if phrase or token.word in _LINKS or link not in _LINKS:
                link = token.word
            phrase = []
        else:
            phrase.append(token)
    if phrase:
        yield link, phrase


def _is_quantifier(token: Token) -> bool:
    small = token.number is not None and token.kind != "money"
    return small or token.word in DETERMINERS | _BOUNDS | WORDS["other"] | WORDS["only"] | {"out"}


def _alike(previous: Mention | None, mention: Mention, preposition: str) -> bool:
    """Whether a conjunct belongs to the prepositional phrase before it: "in a.py and b.py"."""
    if preposition in WORDS["except"] or preposition == "including":
        return True
    if not previous or not previous.terms or not mention.terms or mention.quantity:
        return False
    same_kind = previous.terms[-1].kind == mention.terms[-1].kind or previous.terms[0].kind == mention.terms[0].kind
    return same_kind and (not mention.determiner or mention.terms[0].kind != "word")


def _attach(found: list[Mention], link: str, mention: Mention) -> None:
    preposition = (
        "to" if link == "→" else "=" if link in _NAMING else "except" if link in WORDS["except"] | {"outside"} else link
    )
    if not found:
        found.append(Mention(pronoun=True))
    owner = found[-1]
    if link == "→" and not owner.attached and len(owner.terms) > 1:  # "status draft → published"
        owner = replace(owner, terms=owner.terms[:-1], attached=(("from", Mention(owner.terms[-1:])),))
    if link == "as" and owner.attached and any(term.text == "same" for term in owner.attached[-1][1].terms):
        preposition = "like"
    if len(owner.attached) < _MAX_MENTIONS:
        found[-1] = replace(owner, attached=(*owner.attached, (preposition, mention)))


def _shared(found: list[Mention]) -> list[Mention]:
    """Give each conjunct what only the first or the last of them spells out."""
    if len(found) < 2:
        return found
    first, last = found[0], found[-1]
    shared = []
    for mention in found:
        if mention is not last and last.owner and last.owner.terms and _is_bare_owner(mention):
            mention = replace(last, owner=mention.owner or mention)  # "Ann and Bo's rows"
        elif mention is not first and not mention.determiner and not mention.owner and not mention.quantity:
            mention = _continuing(first, mention)
        if not mention.attached and last.terms:
            mention = replace(
                mention, attached=tuple(pair for pair in last.attached if pair[0] not in ("(", "=", "of"))
            )
        shared.append(mention)
    return shared


def _is_bare_owner(mention: Mention) -> bool:
    return not mention.terms if mention.owner else not mention.determiner and not mention.plural


def _continuing(first: Mention, mention: Mention) -> Mention:
    numbered = len(first.terms) > 1 and first.terms[-1].kind != "word" and first.terms[0].kind == "word"
    if numbered and [term.kind for term in mention.terms] == [first.terms[-1].kind]:  # "rows 3 and 4"
        mention = replace(mention, terms=(*first.terms[:-1], *mention.terms))
    return replace(
        mention,
        determiner=first.determiner if first.determiner != "a" else "",
        owner=first.owner,
        negated=first.negated or mention.negated,
        other=first.other or mention.other,
        only=first.only,
    )


def _mention(tokens: Tokens) -> Mention:
    asides = tuple(("(", m) for token in tokens if token.kind == "aside" for m in mentions(token.inner))
    tokens = [token for token in tokens if token.kind != "aside"]
    cut = next((i for i, token in enumerate(tokens) if i and _narrows(tokens, i)), len(tokens))
    possessive = next((i for i in reversed(range(cut)) if tokens[i].word == "'s"), None)
    if possessive is None:
        mention = _simple(tokens[:cut])
    else:
        owner = _simple([token for token in tokens[:possessive] if token.word != "'s"])
        mention = _owned(_simple(tokens[possessive + 1 : cut]), owner)
    if cut < len(tokens):
        asides += (("that", Mention(tuple(_terms(tokens[cut:])))),)
    return replace(mention, attached=asides, restricted=cut < len(tokens))


def _narrows(tokens: Tokens, index: int) -> bool:
    """Whether a relative clause begins here: "the rows that…", "the rows you…", "the rows flagged"."""
    token, before = tokens[index], tokens[index - 1]
    reduced = (token.has_form("past") or token.has_form("ing")) and before.kind == "word" and is_plural(before.text)
    reduced = reduced or (token.has_form("ing") and index + 1 < len(tokens) and tokens[index + 1].kind == "quoted")
    determines = before.word == "of" or (token.word == "that" and before.word in WORDS["only"])  # "just that row"
    return (reduced and before.word not in FUNCTION_WORDS) or (token.word in _OPENS_CLAUSE and not determines)


def _owned(mention: Mention, owner: Mention) -> Mention:
    """In "none of Ann's rows" and "no other user's rows", the quantifiers belong to the rows."""
    return replace(
        mention,
        owner=replace(owner, negated=False, other=False, only=False, quantity=None) if owner.terms else None,
        determiner=owner.determiner if owner.determiner in ("all", "any", "some") else mention.determiner or "the",
        quantity=(owner.quantity if mention.plural and (mention.quantity or owner.determiner != "all") else None)
        or mention.quantity,
        negated=mention.negated or owner.negated,
        other=mention.other or owner.other,
        only=owner.only,
    )


def _simple(tokens: Tokens) -> Mention:
    words = words_of(tokens)
    counts = _counts(tokens)
    terms = tuple(_terms([token for token in tokens if not any(token is count for count in counts)]))
    quantity = _quantity(counts[0], words) if counts else Quantity(2, 2) if "both" in words else None
    zero = quantity == Quantity(0, 0)
    universal = bool(words & (_UNIVERSAL | _PEOPLE)) or (not terms and bool(words & {"else", "rest"}))
    plural_word = any(is_plural(term.text) for term in terms[-1:] if term.kind == "word")
    return Mention(
        terms,
        _determiner(words),
        None if zero else quantity,
        out_of=counts[1].number if len(counts) > 1 else None,
        plural=plural_word
        or bool(not terms and words & WORDS["plural_pronoun"])
        or bool(quantity and quantity.low > 1),
        pronoun=not terms and not universal and not (words & WORDS["none"] and "of" not in words),
        other=bool(words & WORDS["other"]),
        only=bool(words & WORDS["only"]) or "alone" in words,
        negated=zero or bool(words & WORDS["none"]) or tokens[0].word == "not" if tokens else False,
        owner=Mention(pronoun=True) if terms and words & WORDS["possessive"] else None,
    )


def _determiner(words: frozenset[str]) -> Literal["", "the", "a", "all", "some", "any"]:
    if words & (WORDS["none"] | WORDS["any"]):
        return "any"
    if words & WORDS["some"]:
        return "some"
    if words & WORDS["every"]:
        return "all"
    return "a" if words & {"a", "an", "another"} else "the" if words & WORDS["article"] else ""


def _counts(tokens: Tokens) -> list[Token]:
    """The numbers that count the noun ("3 of the 5 rows"), as against those that name it ("row 3", "2021 posts")."""
    counts: list[Token] = []
    for index, token in enumerate(tokens):
        if token.number is None:
            if token.word in FUNCTION_WORDS | _BOUNDS | {"total"}:
                continue
            break
        alone = token.kind == "number" and len(tokens) == 1
        year = token.kind == "number" and token.text.isdigit() and 1900 <= token.number <= 2100
        stands_in = token.word == "one" and index and tokens[index - 1].word in ("this", "that")
        if alone or year or stands_in or token.kind == "money" or token.number % 1 or token.text.endswith("%"):
            break
        if counts and token.word in ("hundred", "thousand", "million", "dozen"):
            break
        if counts and "of" not in words_of(tokens[:index]):
            break
        counts.append(token)
    return counts


def _quantity(count: Token, words: frozenset[str]) -> Quantity:
    number = count.number or 0
    for scale, factor in (("dozen", 12), ("hundred", 100), ("thousand", 1_000), ("million", 1_000_000)):
        if scale in words and count.word != scale:
            number *= factor
    if words & _APPROXIMATE:
        return Quantity(min(number * 0.7, number - 1), max(number * 1.3, number + 1))
    if words & {"at-least", "over"}:
        return Quantity(number, math.inf)
    return Quantity(0 if "at-most" in words else number, number)


def _terms(tokens: Tokens) -> Iterator[Term]:
    for token in tokens:
        if token.kind == "word":
            scale = token.word in ("hundred", "thousand", "million", "dozen", "alone", "unchanged", "this-turn")
            if token.word not in FUNCTION_WORDS and token.word not in _BOUNDS and not scale:
                yield Term(token.text, "word", token.number)
        elif token.kind not in ("mark", "aside") and token.text:
            yield Term(token.text, token.kind, token.number)
