"""The grammar of one clause: who does what to what, in which voice, tense and mood."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal

from denial_guard.claims._claim import Act, Span
from denial_guard.claims._lexicon import AUXILIARIES, DETERMINERS, FUNCTION_WORDS, VERBS, WORDS, Verb
from denial_guard.claims._tokens import Token, Tokens, span_of, words_of
from denial_guard.claims._words import is_plural

BE = Verb("be", "be")
_STATES = WORDS["intact"] - {"same"} | WORDS["absent"] | {"intact", "safe", "read-only"}
_ADVERBS = WORDS["adverb"] | {"seemingly", "this-turn", "✓", "✗"}
_BEFORE_ADJECTIVE = DETERMINERS | WORDS["preposition"] | WORDS["other"] | {"'s"}
_LINKING = frozenset({"remain", "remains", "remained", "stay", "stays", "stayed"})
_NAMING = frozenset({"call", "named", "titled", "spelled", "located", "listed", "list", "situated", "stored"})
_OBLIQUE = (WORDS["preposition"] | WORDS["particle"] | _ADVERBS) - DETERMINERS
_PRONOUNS = WORDS["subject_pronoun"] | {"that", "this", "which", "nothing", "everything", "nobody", "none", "there"}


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
    def sense(self) -> str:
        return self.verb.sense if self.verb else ""


def frame(tokens: Tokens) -> Frame:
    index = verb_index(tokens)
    if index is None:
        return Frame(list(tokens), rest=list(tokens))
    subject = [token for token in tokens[:index] if token.word != "✓"]
    adverbs = set()
    while subject and subject[-1].word in _ADVERBS and not (len(subject) == 1 and subject[0].word in DETERMINERS):
        adverbs.add(subject.pop().word)
    while subject and subject[0].word in _ADVERBS - DETERMINERS - WORDS["only"]:
        adverbs.add(subject.pop(0).word)
    found = Frame(list(tokens), subject, adverbs=frozenset(adverbs))
    _read_verb_group(found, list(tokens[index:]))
    _join_particle(found)
    found.negated = bool(found.adverbs & {"not", "never", "no-longer"})
    if "✗" in found.adverbs and not found.negated and found.sense != "fail":  # a step that was not achieved
        found.mood = Mood.UNREAL
    if found.passive and found.verb and found.verb.lemma in _NAMING:
        found.verb, found.passive = BE, False
    found.unable = found.unable and found.negated
    if found.unable:
        found.mood = Mood.ASSERTED
    if found.mood is Mood.ASSERTED and words_of(tokens) & WORDS["hedge"]:
        found.mood = Mood.HEDGED
    return found


def verb_index(tokens: Tokens) -> int | None:
    """Where the main verb group of a clause begins."""
    firm: list[int] = []
    loose: list[int] = []
    embedded = False
    previous: Token | None = None
    for index, token in enumerate(tokens):
        before = previous.word if previous else ""
        if (token.word in AUXILIARIES and before not in AUXILIARIES and before != "to" and not _is_month(tokens, index)) or (token.verb and before in _PRONOUNS and _can_follow_pronoun(token, before, tokens[index + 1 :])) or (token.word in _LINKING and before not in _BEFORE_ADJECTIVE - DETERMINERS | WORDS["article"]):
            certain = True
        elif before not in AUXILIARIES and _may_be_verb(tokens, index, previous):
            certain = False
        else:
            opens = token.word in WORDS["relative"] | {"i", "you", "we", "they", "he", "she", "what"}
            embedded = embedded or (opens and previous is not None and before not in WORDS["preposition"])
            previous = previous if token.word in _ADVERBS - DETERMINERS else token
            continue
        if embedded and not (firm or loose) and _is_opener(tokens[:index]):
            embedded = False
        if not embedded:
            (firm if certain else loose).append(index)
        elif firm or loose:
            break
        embedded, previous = False, token
    return _choose(tokens, firm, loose)


def _choose(tokens: Tokens, firm: list[int], loose: list[int]) -> int | None:
    if firm:
        # In "deleted the rows as they were stale" the first word is the verb; in "deleted rows are gone" it is not.
        early = [i for i in loose if i < firm[0] and tokens[i].has_form("past") and _opens_object(tokens[i + 1])]
        return early[0] if early else firm[0]
    past = [i for i in loose if tokens[i].has_form("past") or tokens[i].word in _STATES]
    if len(past) > 1 and not _opens_object(tokens[past[0] + 1]) and 1 < past[1] - past[0] <= 3 and past[0] == 0:
        return past[1]  # "failed jobs cleared"
    return past[0] if past else loose[0] if loose else None


def _is_opener(tokens: Tokens) -> bool:
    """Whether the words before a pronoun are an opening phrase ("in that step I…") and not a noun that it narrows."""
    first = next((token for token in tokens if token.word not in _ADVERBS - DETERMINERS), tokens[0])
    return first.word in WORDS["preposition"] | WORDS["subject_pronoun"] | {"this", "last", "next"}


def _is_month(tokens: Tokens, index: int) -> bool:
    beside = tokens[max(index - 1, 0) : index + 2]
    return tokens[index].word == "may" and any(t.text[:1].isdigit() or t.word in ("in", "on", "of") for t in beside)


def _opens_object(token: Token) -> bool:
    return token.kind != "word" or token.number is not None or token.word in DETERMINERS | WORDS["pronoun"]


def _can_follow_pronoun(token: Token, pronoun: str, rest: Tokens) -> bool:
    if pronoun in ("this", "that"):  # "this change", "that deleted row"
        return not token.has_form("base") and not token.has_form("ing") and (not rest or _opens_object(rest[0]) or rest[0].word in WORDS["particle"])
    return not token.has_form("ing")


def _may_be_verb(tokens: Tokens, index: int, previous: Token | None) -> bool:
    token = tokens[index]
    following = tokens[index + 1] if index + 1 < len(tokens) else None
    closes = following is None or following.word in FUNCTION_WORDS or following.kind in ("mark", "aside")
    if token.word in _STATES:
        return closes and (previous is None or previous.word not in WORDS["article"])
    if token.verb is None:  # an unknown word after "now" or "still" is a verb if it agrees with a subject
        announced = index > 1 and tokens[index - 1].word in ("now", "still") and previous is not None and previous.word not in AUXILIARIES
        return announced and token.kind == "word" and token.word.endswith("s") and token.word not in FUNCTION_WORDS and following is not None
    if previous is None:
        if token.has_form("past"):
            return True
        return not token.has_form("s") and following is not None and _opens_object(following) and not _names(following)
    if previous.word in _BEFORE_ADJECTIVE and previous.word not in WORDS["every"] | {"none", "neither"}:
        return False
    if token.has_form("past"):
        counted = (
            (previous.number is not None
            and previous.kind == "word")
            or (previous is tokens[0]
            and previous.number is not None)
        )
        attributive = counted or previous.word in DETERMINERS or previous.has_form("past")
        return closes or not attributive
    stative = token.verb.verb.sense in ("remain", "succeed", "fail", "show", "seem", "have", "cause", "say")
    agrees = (
        token.has_form("s") or is_plural(previous.text) or previous.number is not None or previous.word in DETERMINERS
    )
    announced = tokens[index - 1].word in ("now", "still", "no-longer")
    return announced or (stative and (agrees or (token.has_form("ing") and closes)))


def _names(token: Token) -> bool:
    """After a noun that could be a verb, as in "order 1041", this makes it a noun."""
    return token.kind in ("number", "aside", "mark") or token.text.startswith("#")


def _read_verb_group(found: Frame, tokens: list[Token]) -> None:
    auxiliaries: list[str] = []
    adverbs = set(found.adverbs)
    position = 0
    for position, token in enumerate([*tokens, Token("", "mark", 0, 0)]):
        gets = token.word in ("got", "get", "gets") and any(t.has_form("past") for t in tokens[position + 1 :][:1])
        if token.word in AUXILIARIES or gets:
            auxiliaries.append("was" if gets else token.word)
        elif token.word in _ADVERBS and not (token.word in DETERMINERS and not set(auxiliaries) & WORDS["be"]):
            adverbs.add(token.word)
        elif token.word in ("i", "we") and auxiliaries and not found.subject:  # "never did I", "nor have I"
            found.subject = [token]
        elif not (token.word in ("all", "both") and any(t.word == "been" for t in tokens[position + 1 :][:1])):
            break
    found.finite = bool(auxiliaries)
    found.adverbs = frozenset(
        adverbs | (words_of(tokens[position:]) & _ADVERBS - DETERMINERS - {"not", "never", "only"})
    )
    _read_main_verb(found, auxiliaries, tokens[position:])
    if set(auxiliaries) & WORDS["modal"] and not (auxiliaries[:2] == ["must", "have"]):
        found.mood = Mood.UNREAL
        found.unable = auxiliaries[0] in ("can", "could") and "have" not in auxiliaries


def _read_main_verb(found: Frame, auxiliaries: list[str], tokens: list[Token]) -> None:
    main = tokens[0] if tokens else Token("", "mark", 0, 0)
    last = auxiliaries[-1] if auxiliaries else ""
    perfect = bool({"have", "has", "had"} & set(auxiliaries)) or auxiliaries[:2] == ["is", "been"]
    found.tense = "perfect" if perfect else "past" if {"was", "were", "did"} & set(auxiliaries) else "present"
    found.verb, found.rest = (main.verb.verb if main.verb else None), tokens[1:]
    if last in WORDS["be"]:
        if main.has_form("past") and main.word != "done":
            found.passive = True
            found.mood = Mood.ONGOING if last == "being" else found.mood
        elif main.has_form("ing") and "still" in found.adverbs and not found.rest:  # "is still processing"
            found.verb, found.rest = BE, tokens
        elif main.has_form("ing") and found.sense == "remain":
            pass
        elif main.has_form("ing") and found.sense not in ("succeed", "fail", "other", "show"):
            found.mood = Mood.ONGOING
        elif not main.has_form("ing") or main.word in WORDS["absent"]:
            found.verb, found.rest = BE, tokens
    elif main.word in _STATES:
        found.verb, found.rest = BE, tokens
    elif last in ("have", "has", "had") and not (main.has_form("past") and _has_verb_place(tokens, found)):
        found.verb, found.rest, found.tense = VERBS["have"], tokens, "past" if last == "had" else "present"
    elif last and found.verb is None:
        plain_word = main.kind == "word" and main.word not in FUNCTION_WORDS
        found.verb = Verb(main.word, Act.MARK) if plain_word else VERBS["do"]
        found.rest = tokens[1:] if plain_word else tokens
    elif not last and found.verb is None:
        found.verb = Verb(main.word, "other")
    elif not last:
        _read_simple_verb(found, main)


def _has_verb_place(tokens: list[Token], found: Frame) -> bool:
    """False in "the table has archived rows", where the participle describes the noun."""
    return (
        len(tokens) < 2
        or _opens_object(tokens[1])
        or tokens[1].word in FUNCTION_WORDS
        or "i" in words_of(found.subject)
    )


def _read_simple_verb(found: Frame, main: Token) -> None:
    if main.has_form("past"):
        found.tense = "past"
        found.ambiguous = main.has_form("base") and not found.subject
        following = found.rest[0] if found.rest else None
        no_object = following is None or following.kind in ("mark", "aside") or following.is_date or following.word in _OBLIQUE
        personal = bool(words_of(found.subject) & {"i", "we", "you"})
        oblique = following is not None and following.word in WORDS["preposition"] - WORDS["particle"] | {"with"}
        if (found.subject or oblique) and no_object and not personal and found.verb and found.verb.act:
            found.passive, found.tense = True, "perfect"  # a headline: "three rows deleted"
    elif not found.subject:
        found.tense, found.mood = "bare", Mood.IMPERATIVE


def _join_particle(found: Frame) -> None:
    """Read "backed it up" and "rolled back" as single verbs."""
    if found.verb is None:
        return
    for index, token in enumerate(found.rest[:6]):
        verb = VERBS.get(f"{found.verb.lemma}_{token.word}")
        following = found.rest[index + 1 : index + 2]
        stands_alone = (
            token.word in ("back", "away", "up") or not following or following[0].word in WORDS["preposition"]
        )
        if verb and (stands_alone or (index == 0 and not (token.word in ("in", "on") and found.passive))):
            found.verb, found.rest = verb, [*found.rest[:index], *found.rest[index + 1 :]]
            return
