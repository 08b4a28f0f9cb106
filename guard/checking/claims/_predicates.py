"""Finds the main verb of a clause, and with it the subject and the rest."""

from __future__ import annotations

from dataclasses import dataclass, field

from denial_guard.checking.claims._lexicon import ADVERBS, AUXILIARIES, DETERMINERS, FUNCTION_WORDS, VERBS, WORDS, Verb
from denial_guard.checking.claims._stems import is_plural
from denial_guard.checking.claims._tokens import END, Token, Tokens

BE = Verb("be", "be")
_NEGATORS = frozenset({"not", "never", "no-longer", "neither"})
_BEFORE_A_NOUN = DETERMINERS - WORDS["pronoun"] - {"nothing", "everything", "nobody", "anything", "none", "both", "all"}
_BEFORE_A_NOUN |= WORDS["preposition"] | {"'s", "other", "her"}
_BEGINS_AN_OBJECT = DETERMINERS | WORDS["pronoun"] | WORDS["preposition"] | WORDS["particle"]
_BEFORE_A_BASE = WORDS["plural_pronoun"] | ADVERBS | {"i", "we", "you", "none", "others", "rest"}
_FIRST_PERSON = frozenset({"i", "we"})
#: The senses of verbs that are worth finding in the present tense.
_STATIVE = frozenset({"remain", "have", "show", "succeed", "fail", "say", "seem", "cause"})


@dataclass(slots=True)
class Predicate:
    subject: Tokens
    verb: Verb
    #: What follows the verb.
    rest: Tokens
    #: "past", "base", "s" or "ing".
    form: str
    auxiliaries: frozenset[str] = frozenset()
    #: Those in and before the verb group.
    adverbs: frozenset[str] = field(default=frozenset())

    @property
    def negated(self) -> bool:
        return not self.adverbs.isdisjoint(_NEGATORS)

    @property
    def passive(self) -> bool:
        return self.form == "past" and self.verb is not BE and not self.auxiliaries.isdisjoint({"got", *WORDS["be"]})

    @property
    def is_past(self) -> bool:
        return self.form == "past" or not self.auxiliaries.isdisjoint({"did", "was", "were"})

    @property
    def first_person(self) -> bool:
        return any(token.word in _FIRST_PERSON for token in self.subject[-1:])

    @property
    def theme(self) -> Tokens:
        """What the verb acts on."""
        return self.subject if self.passive else self.rest


def predicate(tokens: Tokens) -> Predicate | None:
    position = _finite_verb(tokens)
    if position is None:
        return None
    start = position
    while start and tokens[start - 1].word in ADVERBS | {"neither"}:
        start -= 1
    subject = list(tokens[:start])
    fronted = {token.word for token in tokens[start:position]}
    while subject and subject[0].word in ADVERBS - WORDS["only"]:
        fronted.add(subject.pop(0).word)
    first = tokens[position]
    is_stative = first.verb is not None and first.verb.verb.sense in _STATIVE - {"say"}
    if _follows_now(tokens, position) and first.word not in AUXILIARIES and not (is_stative or first.has_form("past")):
        return Predicate(subject, VERBS["show"], tokens[position + 1 :], "s", adverbs=frozenset(fronted))
    return _verb_group(subject, tokens[position:], fronted)


def _verb_group(subject: Tokens, tokens: Tokens, adverbs: set[str]) -> Predicate:
    auxiliaries: list[str] = []
    for position, token in enumerate(tokens):
        after = tokens[position + 1] if position + 1 < len(tokens) else END
        if token.word == "is" and after.word == "been":  # "she's been"
            auxiliaries.append("has")
        elif token.word in AUXILIARIES or (token.word == "got" and after.has_form("past")):
            auxiliaries.append(token.word)
        elif token.word in ADVERBS or (
            token.word in ("all", "both", "each", "neither") and (after.verb or after.word in ADVERBS)
        ):
            adverbs.add(token.word)
        elif token.word in _FIRST_PERSON and not subject:  # "never did I"
            subject = [token]
        elif form := _form_after(auxiliaries, token):
            verb, rest = with_particle(token, tokens[position + 1 :])
            return Predicate(subject, verb, rest, form, frozenset(auxiliaries), frozenset(adverbs))
        else:
            break
    else:
        position = len(tokens)
    last = auxiliaries[-1] if auxiliaries else "is"
    verb = BE if last in WORDS["be"] else VERBS["have" if last.startswith("ha") else "do"]
    form = "past" if last in ("was", "were", "had", "did") else "s"
    return Predicate(subject, verb, tokens[position:], form, frozenset(auxiliaries), frozenset(adverbs))


def _form_after(auxiliaries: list[str], token: Token) -> str:
    """The form in which a token is the main verb after these auxiliaries, if it can be."""
    if not auxiliaries:
        wanted: tuple[str, ...] = ("past", "s", "base")
    elif auxiliaries[-1] in WORDS["be"]:
        wanted = ("past", "ing")
    else:
        wanted = ("past",) if auxiliaries[-1] in ("have", "has", "had", "got") else ("base", "ing")
    return next((form for form in wanted if token.has_form(form)), "")


def with_particle(token: Token, rest: Tokens) -> tuple[Verb, Tokens]:
    """The verb, with a particle that follows it or its short object: "backed it up"."""
    assert token.verb
    for position, particle in enumerate(rest[:5]):
        if verb := VERBS.get(f"{token.verb.verb.lemma}_{particle.word}"):
            if position == 0 or particle.word not in ("in", "on", "with", "at"):
                return verb, [*rest[:position], *rest[position + 1 :]]
    return token.verb.verb, rest


def _finite_verb(tokens: Tokens) -> int | None:
    words = [token.word for token in tokens]
    present, in_relative = None, False
    position = 0
    while position < len(tokens):
        token, before = tokens[position], tokens[position - 1] if position else END
        if _opens_relative(token, before):
            in_relative = True
        elif token.word in AUXILIARIES or _is_past_tense(tokens, position, words):
            if not in_relative:
                return position
            in_relative = False
            while position + 1 < len(tokens) and _is_in_verb_group(tokens[position], tokens[position + 1]):
                position += 1
        elif not in_relative and _follows_now(tokens, position):
            return position
        elif present is None and not in_relative and _is_present_tense(token, before):
            present = position
        position += 1
    return present


def _follows_now(tokens: Tokens, position: int) -> bool:
    """In "it now reads" and "they still belong", whatever follows the adverb is the verb."""
    token = tokens[position]
    is_dated = position > 1 and tokens[position - 1].word in ("now", "still") and tokens[position - 2].kind != "mark"
    return (is_dated and token.kind == "word" and token.word not in FUNCTION_WORDS) or token.word in (
        "remains",
        "remain",
    )


def _opens_relative(token: Token, before: Token) -> bool:
    follows_a_noun = before is not END and before.kind != "mark" and before.word not in FUNCTION_WORDS
    return (follows_a_noun or before.word in ("what", "everything", "all", "nothing", "anything")) and (
        token.word in WORDS["relative"] or token.word in ("i", "you", "we")
    )


def _is_in_verb_group(token: Token, after: Token) -> bool:
    goes_on = token.word in AUXILIARIES or token.word in ADVERBS
    return goes_on and (after.word in ADVERBS or after.word == "been" or after.verb is not None)


def _is_past_tense(tokens: Tokens, position: int, words: list[str]) -> bool:
    """As against an adjective, as in "the deleted rows", "expired holds are gone" and "rows marked as old were kept"."""
    if not tokens[position].has_form("past"):
        return False
    before, after = tokens[position - 1] if position else END, [*tokens[position + 1 : position + 2], END][0]
    if before.word in WORDS["subject_pronoun"] or words[position] == "got":
        return True
    is_noun_next = after.kind == "word" and after.word not in FUNCTION_WORDS and after.number is None
    if before.word in _BEFORE_A_NOUN and (is_noun_next or before.word in WORDS["article"] | WORDS["preposition"]):
        return False
    if is_noun_next and (before.number is not None or before.word in DETERMINERS or before.has_form("past")):
        return False
    later = words[position + 1 :]
    auxiliary = next((index for index, word in enumerate(later) if word in AUXILIARIES), None)
    if auxiliary is None or not _RELATIVE_OR_SUBJECT.isdisjoint(later[:auxiliary]):
        return True
    return auxiliary > 0 and after.word in _BEGINS_AN_OBJECT - WORDS["preposition"]


_RELATIVE_OR_SUBJECT = WORDS["relative"] | WORDS["subject_pronoun"] - {"it"} | {"what"}


def _is_present_tense(token: Token, before: Token) -> bool:
    if not token.verb or token.verb.verb.sense not in _STATIVE or before is END or before.word in _BEFORE_A_NOUN:
        return False
    plural = is_plural(before.text) or before.kind != "word" or before.word in _BEFORE_A_BASE or bool(before.number)
    return token.has_form("s") or (token.has_form("base") and plural)
