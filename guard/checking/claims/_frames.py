"""The grammar of one clause: who does what to what, in which voice, tense and mood."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import takewhile
from typing import Literal

from denial_guard.checking.claims._claim import Act, Span
from denial_guard.checking.claims._lexicon import ADVERBS, AUXILIARIES, FUNCTION_WORDS, VERBS, WORDS, Verb
from denial_guard.checking.claims._tokens import END, Token, Tokens, span_of, words_of
from denial_guard.checking.claims._verb_place import STATES, opens_object, verb_index

BE = Verb("be", "be")
#: After a verb, these begin no object.
OBLIQUE = WORDS["preposition"] | WORDS["particle"] | WORDS["except"] | ADVERBS
_NEGATIONS = frozenset({"not", "never", "no-longer"})
_FLOATING = frozenset({"all", "both", "each"})
# With no object, these say what happened to their subject: "the price has not changed".
_ERGATIVE = frozenset({"change", "move", "shift", "increase", "decrease", "update"})
# In the passive these only link a thing to its name or place.
_NAMING = frozenset({"call", "named", "titled", "spelled", "located", "list", "situated"})


class Mood(Enum):
    ASSERTED = auto()
    HEDGED = auto()
    #: Planned, possible, supposed, asked about, or someone else's words.
    UNREAL = auto()
    IMPERATIVE = auto()
    #: Under way: "I am deleting them", "the replica is lagging".
    ONGOING = auto()


@dataclass(slots=True)
class Frame:
    tokens: list[Token]
    subject: list[Token] = field(default_factory=list)
    #: None in a phrase with no verb.
    verb: Verb | None = None
    rest: list[Token] = field(default_factory=list)
    passive: bool = False
    #: "bare" is a verb with no tense of its own, which shares that of the clause before it.
    tense: Literal["past", "perfect", "present", "bare"] = "past"
    #: It has an auxiliary of its own.
    finite: bool = False
    negated: bool = False
    unable: bool = False
    mood: Mood = Mood.ASSERTED
    adverbs: frozenset[str] = frozenset()
    #: The word or mark that joins it to the clause before.
    link: str = ""
    #: It follows a condition: "if you see fewer rows, …".
    conditional: bool = False
    #: Its verb could as well be a command: "run the tests", "set it to 5".
    ambiguous: bool = False
    #: Its verb comes from a heading or label.
    listed: bool = False

    @property
    def span(self) -> Span:
        return span_of(self.tokens)

    @property
    def reach(self) -> Literal["turn", "session"] | None:
        """How far back it says that it holds: "this time", "never"."""
        words = words_of(self.tokens)
        return "turn" if words & WORDS["this_turn"] else "session" if words & WORDS["always"] else None

    @property
    def sense(self) -> str:
        return self.verb.sense if self.verb else ""


def frame(tokens: Tokens) -> Frame:
    index = verb_index(tokens)
    if index is None:
        return Frame(list(tokens), rest=list(tokens))
    found = Frame(list(tokens))
    _read_subject(found, [token for token in tokens[:index] if token.word != "✓"])
    auxiliaries, rest = _read_auxiliaries(found, tokens[index:])
    if len(found.subject) > 1 and found.subject[-1].word == "neither":  # "I neither moved nor deleted it"
        found.subject, found.adverbs = found.subject[:-1], found.adverbs | {"not"}
    found.negated = bool(found.adverbs & _NEGATIONS)
    found.adverbs |= words_of(list(takewhile(lambda token: token.word != ",", rest))) & ADVERBS - _NEGATIONS - {"only"}
    _read_main_verb(found, auxiliaries, rest)
    _join_particle(found)
    _read_mood(found, auxiliaries)
    return found


def _read_subject(found: Frame, tokens: list[Token]) -> None:
    adverbs = set()
    while tokens and (tokens[-1].word in ADVERBS or (tokens[-1].word in _FLOATING and len(tokens) > 1)):
        adverbs.add(tokens.pop().word)
    while tokens and tokens[0].word in ADVERBS and tokens[0].word not in WORDS["only"]:
        adverbs.add(tokens.pop(0).word)
    found.subject, found.adverbs = tokens, frozenset(adverbs)


def _read_auxiliaries(found: Frame, tokens: Tokens) -> tuple[list[str], list[Token]]:
    """The auxiliaries, and the tokens from the main verb on. Adverbs and an inverted subject go into the frame."""
    auxiliaries: list[str] = []
    for position, (token, following) in enumerate(zip(tokens, [*tokens[1:], END], strict=True)):
        floats = token.word in _FLOATING and (following.word == "been" or not WORDS["be"].isdisjoint(auxiliaries))
        if token.word in AUXILIARIES:
            auxiliaries.append(token.word)
        elif token.word in ("got", "get", "gets") and following.has_form("past"):
            auxiliaries.append("was")
        elif token.word in ADVERBS or floats:
            found.adverbs |= {token.word}
        elif token.word in ("i", "we") and auxiliaries and not found.subject:  # "never did I", "nor have I"
            found.subject = [token]
        else:
            return auxiliaries, list(tokens[position:])
    return auxiliaries, []


def _read_main_verb(found: Frame, auxiliaries: list[str], tokens: list[Token]) -> None:
    main, last = tokens[0] if tokens else END, auxiliaries[-1] if auxiliaries else ""
    perfect = not {"have", "has", "had"}.isdisjoint(auxiliaries) or auxiliaries[:2] == ["is", "been"]
    found.tense = "perfect" if perfect else "present" if {"was", "were", "did"}.isdisjoint(auxiliaries) else "past"
    found.verb, found.rest, found.finite = main.verb.verb if main.verb else None, tokens[1:], bool(auxiliaries)
    if last in WORDS["be"]:
        _read_after_be(found, main, tokens, ongoing=last == "being")
    elif main.word in STATES:
        found.verb, found.rest = BE, tokens
    elif last in ("have", "has", "had") and not _is_participle(found, main):
        found.verb, found.rest, found.tense = VERBS["have"], tokens, "past" if last == "had" else "present"
    elif found.verb is None and last and (main.kind != "word" or main.word in FUNCTION_WORDS):
        found.verb, found.rest = VERBS["do"], tokens
    elif found.verb is None:
        found.verb = Verb(main.word, Act.MARK if last else "other")
    elif not last:
        _read_lone_verb(found, main)
    elif found.verb.lemma in _ERGATIVE and not words_of(found.subject) & {"i", "we", "you"} and found.subject:
        found.passive = words_of(found.rest[:1]) <= OBLIQUE | {",", ""} and not any(
            t.kind != "aside" and not t.word for t in found.rest[:1]
        )


def _read_after_be(found: Frame, main: Token, tokens: list[Token], *, ongoing: bool) -> None:
    if found.verb and main.has_form("past") and main.word != "done":
        found.verb, found.passive = (BE, False) if found.verb.lemma in _NAMING else (found.verb, True)
        found.mood = Mood.ONGOING if ongoing else found.mood
    elif not main.has_form("ing") or main.word in WORDS["absent"] or ("still" in found.adverbs and not found.rest):
        found.verb, found.rest = BE, tokens  # also "is missing" and "is still processing"
    elif found.sense not in ("succeed", "fail", "other", "show", "remain"):
        found.mood = Mood.ONGOING


def _is_participle(found: Frame, main: Token) -> bool:
    """False in "the table has archived rows", where the word describes the noun."""
    following = found.rest[0] if found.rest else END
    is_adjective = following.kind == "word" and not opens_object(following) and following.word not in FUNCTION_WORDS
    return main.has_form("past") and (not is_adjective or "i" in words_of(found.subject))


def _read_lone_verb(found: Frame, main: Token) -> None:
    if not main.has_form("past"):
        if not found.subject:
            found.tense, found.mood = "bare", Mood.IMPERATIVE
        return
    found.tense, found.ambiguous = "past", main.has_form("base") and not found.subject
    following = found.rest[0] if found.rest else END
    if found.subject:  # a headline: "three rows deleted"
        no_object = following.kind in ("mark", "aside") or following.is_date or following.word in OBLIQUE
        is_passive = no_object and not words_of(found.subject) & WORDS["subject_pronoun"] - {"it"}
    else:  # "saved to a.csv", "compared with before"
        is_passive = following.word in WORDS["preposition"] - WORDS["particle"] | {"with"}
    if is_passive and found.verb and found.verb.act:
        found.passive, found.tense = True, "perfect"


def _join_particle(found: Frame) -> None:
    """Read "backed it up" and "rolled back" as single verbs."""
    for index, token in enumerate(found.rest[:6] if found.verb else ()):
        if found.verb and token.word in WORDS["particle"] and (verb := VERBS.get(f"{found.verb.lemma}_{token.word}")):
            closes = words_of(found.rest[index + 1 : index + 2]) <= WORDS["preposition"]
            adjoins = index == 0 and not (token.word in ("in", "on") and found.passive)
            if closes or adjoins or token.word in ("back", "away", "up"):
                found.verb, found.rest = verb, [*found.rest[:index], *found.rest[index + 1 :]]
                return


def _read_mood(found: Frame, auxiliaries: list[str]) -> None:
    modal = not WORDS["modal"].isdisjoint(auxiliaries) and auxiliaries[:2] != ["must", "have"]
    found.unable = modal and found.negated and auxiliaries[0] in ("can", "could") and "have" not in auxiliaries
    not_achieved = "✗" in found.adverbs and not found.negated and found.sense != "fail"
    if (modal and not found.unable) or not_achieved:
        found.mood = Mood.UNREAL
    elif found.mood is Mood.ASSERTED and words_of(found.tokens) & WORDS["hedge"]:
        found.mood = Mood.HEDGED
