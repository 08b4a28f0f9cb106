"""Finds the main verb of a clause, and with it the subject and the rest."""

import itertools
from dataclasses import dataclass

from denial_guard.checking.claims._lexicon import (
    ADVERBS,
    AUXILIARIES,
    DETERMINERS,
    FUNCTION_WORDS,
    VERBS,
    WORDS,
    Verb,
    is_plural,
)
from denial_guard.checking.claims._phrases import IT, Phrase, phrases
from denial_guard.checking.claims._tokens import END, Token, Tokens
from denial_guard.model._lazy import lazy

BE = Verb("be", "be")
_NEGATORS = frozenset({"not", "never", "no-longer", "neither"})
_FLOATING = frozenset({"all", "both", "each", "neither"})
_ALWAYS_BEFORE_A_NOUN = WORDS["article"] - WORDS["pronoun"] | WORDS["preposition"] | {"'s"}
_BEFORE_A_BASE = WORDS["plural"] | ADVERBS | {"i", "we", "you", "none", "others", "rest"}
_OPENS_A_RELATIVE = WORDS["relative"] | {"i", "you", "we"}
#: The senses of verbs that are worth finding in the present tense.
_STATIVE = frozenset({"remain", "have", "show", "succeed", "fail", "say", "seem", "cause"})
#: The forms that a main verb may have after each auxiliary.
_FORMS = {
    "": ("past", "s", "base"),
    **dict.fromkeys(WORDS["be"], ("past", "ing")),
    **dict.fromkeys(("have", "has", "had", "got"), ("past",)),
}


@dataclass(eq=False, repr=False)
class Predicate:
    subject: Tokens
    verb: Verb
    #: What follows the verb.
    rest: Tokens
    #: "past", "base", "s" or "ing".
    form: str
    auxiliaries: frozenset[str] = frozenset()
    #: Those in and before the verb group.
    adverbs: frozenset[str] = frozenset()

    @property
    def negated(self) -> bool:
        return not self.adverbs.isdisjoint(_NEGATORS)

    @property
    def passive(self) -> bool:
        return self.form == "past" and self.verb is not BE and not self.auxiliaries.isdisjoint(WORDS["passive"])

    @property
    def is_past(self) -> bool:
        return self.form == "past" or not self.auxiliaries.isdisjoint({"did", "was", "were"})

    @property
    def first_person(self) -> bool:
        return any(token.word in ("i", "we") for token in self.subject[-1:])

    @property
    def complement(self) -> str:
        """The word after the verb."""
        return self.rest[0].word if self.rest else ""

    @lazy
    def subjects(self) -> list[Phrase]:
        return phrases(self.subject)

    @lazy
    def objects(self) -> list[Phrase]:
        return phrases(self.rest)

    @lazy
    def acts_on_subject(self) -> bool:
        """As in "it was deleted" and "3 rows deleted"."""
        has_object = any(it.terms or it.count or it.marks - ADVERBS for it in self.objects[:1])
        return self.passive or (bool(self.subject) and not (self.first_person or has_object))

    @lazy
    def themes(self) -> list[Phrase]:
        """What the verb acts on."""
        if not self.acts_on_subject:
            return self.objects or [IT]
        parts = (part for phrase in self.objects for part in (("", phrase.bare), *phrase.details))
        details = [(word, phrase) for word, phrase in parts if phrase.terms]
        return [phrase.with_details(*details) for phrase in self.subjects or [IT]]


def predicate(tokens: Tokens) -> Predicate | None:
    if (position := _finite_verb(tokens)) is None:
        return None
    subject, adverbs = list(tokens[:position]), set[str]()
    while subject and subject[-1].word in ADVERBS | {"neither"}:
        adverbs.add(subject.pop().word)
    while subject and subject[0].word in ADVERBS - WORDS["only"]:
        adverbs.add(subject.pop(0).word)
    first = tokens[position]
    is_known = first.word in AUXILIARIES or first.has_form("past") or first.sense in _STATIVE - {"say"}
    if not is_known and adverbs & {"now", "still"}:  # "it now reads", "they still belong"
        return Predicate(subject, VERBS["show"], tokens[position + 1 :], "s", adverbs=frozenset(adverbs))
    return _verb_group(subject, [*tokens[position:], END, END], adverbs)


def _verb_group(subject: Tokens, tokens: Tokens, adverbs: set[str]) -> Predicate:
    auxiliaries = [""]
    for position, (token, after) in enumerate(itertools.pairwise(tokens)):
        forms = [form for form in _FORMS.get(auxiliaries[-1], ("base", "ing")) if token.has_form(form)]
        if token.word in AUXILIARIES or (token.word == "got" and after.has_form("past")):
            auxiliaries.append("has" if after.word == "been" and token.word == "is" else token.word)  # "she's been"
        elif token.word in ADVERBS or (token.word in _FLOATING and (after.verb or after.word in ADVERBS)):
            adverbs.add(token.word)
        elif token.word in ("i", "we") and not subject:  # "never did I"
            subject = [token]
        elif forms:
            verb, rest = with_particle(token, tokens[position + 1 : -2])
            return Predicate(subject, verb, rest, forms[0], frozenset(auxiliaries[1:]), frozenset(adverbs))
        else:
            break
    last = auxiliaries[-1]
    verb = BE if last in WORDS["be"] else VERBS["have" if last.startswith("ha") else "do"]
    form = "past" if last in ("was", "were", "had", "did") else "s"
    return Predicate(subject, verb, tokens[position:-2], form, frozenset(auxiliaries[1:]), frozenset(adverbs))


def with_particle(token: Token, rest: Tokens) -> tuple[Verb, Tokens]:
    """The verb, with a particle that follows it or its short object: "backed it up"."""
    assert token.verb
    for position, particle in enumerate(rest[:5]):
        is_particle = particle.word in WORDS["particle" if position else "near_particle"]
        if is_particle and (verb := VERBS.get(f"{token.verb.verb.lemma}_{particle.word}")):
            return verb, [*rest[:position], *rest[position + 1 :]]
    return token.verb.verb, rest


def _finite_verb(tokens: Tokens) -> int | None:
    """The first auxiliary or past tense outside a relative clause; or else a verb of state in the present."""
    present, skipping = None, ""
    for position, (before, token) in enumerate(zip((END, *tokens), tokens, strict=False)):
        if skipping == "verb group" and (token.verb or token.word in ADVERBS | AUXILIARIES):
            skipping = "" if token.verb and token.word not in AUXILIARIES else skipping
        elif token.word in _OPENS_A_RELATIVE and _is_a_noun(before):
            skipping = "subject"
        elif token.word in AUXILIARIES or _is_past_tense(tokens, position) or _follows_now(tokens, position):
            if skipping != "subject":
                return position
            skipping = "verb group" if token.word in AUXILIARIES else ""
        elif skipping != "subject":
            skipping = ""
            present = present or (position if _is_present_tense(token, before) else None)
    return present


def _is_a_noun(token: Token) -> bool:
    return token.word in WORDS["nominal"] or (token.kind != "mark" and token.word not in FUNCTION_WORDS)


def _follows_now(tokens: Tokens, position: int) -> bool:
    token = tokens[position]
    if position < 2 or tokens[position - 1].word not in ("now", "still"):
        return token.word in ("remains", "remain")
    return token.kind == "word" and token.word not in FUNCTION_WORDS


def _is_past_tense(tokens: Tokens, position: int) -> bool:
    """As against an adjective, as in "the deleted rows" and "rows marked as old were kept"."""
    if not tokens[position].has_form("past"):
        return False
    before, after = tokens[position - 1] if position else END, [*tokens[position + 1 : position + 2], END][0]
    if before.word in WORDS["subject_pronoun"] or tokens[position].word == "got":
        return True
    may_be_attributive = before.number is not None or before.word in DETERMINERS | {"other"} or before.has_form("past")
    is_noun_next = after.kind == "word" and after.word not in FUNCTION_WORDS and after.number is None
    if before.word in _ALWAYS_BEFORE_A_NOUN or (may_be_attributive and is_noun_next):
        return False
    later = next((it for it in tokens[position + 1 :] if it.word in AUXILIARIES | _OPENS_A_RELATIVE | {"they"}), END)
    return later.word not in AUXILIARIES or after.word in DETERMINERS | WORDS["pronoun"]


def _is_present_tense(token: Token, before: Token) -> bool:
    if token.sense not in _STATIVE or before.word in _ALWAYS_BEFORE_A_NOUN:
        return False
    is_plural_before = is_plural(before.text) or before.kind != "word" or before.word in _BEFORE_A_BASE or before.number
    return token.has_form("s") or (token.has_form("base") and bool(is_plural_before))
