"""A sentence as clauses, each with what it takes over from its neighbours: subject, object, negation and mood."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from denial_guard.claims._frames import BE, Frame, Mood, frame, verb_index
from denial_guard.claims._lexicon import AUXILIARIES, DETERMINERS, WORDS
from denial_guard.claims._tokens import Token, Tokens, word, words_of

_WEAK = WORDS["coordinator"] | {","}
_STRONG = WORDS["joint"] | WORDS["condition"] | {";", ":", "—", "|", "without", "not"}
_CONTRAST = frozenset({"but", "however", "yet", ";", "—", "though", "although"})
_NEEDS_CLAUSE = frozenset({"before", "after", "since", "until", "when", "once", "while"})
# Past this many tokens a sentence is read in pieces, which keeps the work linear in its length.
_MAX_SENTENCE = 200


@dataclass(slots=True)
class _Chunk:
    link: str
    #: The joining words themselves, for when the chunk turns out to be part of a list.
    joints: list[Token]
    tokens: list[Token]


def clauses(sentence: Tokens) -> list[Frame]:
    found: list[Frame] = []
    for start in range(0, len(sentence), _MAX_SENTENCE):
        frames = [_framed(chunk) for chunk in _merged(list(_chunks(sentence[start : start + _MAX_SENTENCE])))]
        for previous, current in zip(frames, frames[1:], strict=False):
            _inherit(previous, current)
        for current, following in reversed(list(zip(frames, frames[1:], strict=False))):
            _share_object(current, following)
        _spread_mood(frames, question=sentence[-1].word in ("?", "？"))
        found += frames
    return found


def _chunks(tokens: Tokens) -> Iterator[_Chunk]:
    chunk = _Chunk("", [], [])
    for index, token in enumerate(tokens):
        if token.word in ("?", "？"):
            continue
        if _begins_main_clause(chunk, token, tokens[index + 1 : index + 4]):
            yield chunk
            chunk = _Chunk(",", [], [])
        if not _joins(tokens, index, bool(chunk.tokens)):
            chunk.tokens.append(token)
            continue
        if chunk.tokens:
            yield chunk
            chunk = _Chunk("", [], [])
        chunk.joints.append(token)
        if token.word not in _WEAK or chunk.link in ("", ","):
            chunk.link = token.word
    if chunk.tokens:
        yield chunk


def _begins_main_clause(chunk: _Chunk, token: Token, rest: Tokens) -> bool:
    """The second "I" of "while I was there I cleared it", which has no comma."""
    if chunk.link not in _NEEDS_CLAUSE or token.word != "i" or len(chunk.tokens) < 3:
        return False
    return verb_index(chunk.tokens) is not None and verb_index([token, *rest]) is not None


def _joins(tokens: Tokens, index: int, started: bool) -> bool:
    text, rest = tokens[index].word, tokens[index + 1 : index + 9]
    before = tokens[index - 1].word if index else ""
    if text in ("then", "yet", "however") and started:
        return text == "then" and before not in WORDS["subject_pronoun"] | WORDS["be"] | {"have"}
    if text in ("✓", "✗"):
        return started and len(rest) > 1
    if text == "not":  # "archived, not deleted"
        return before in (",", "and", "but", "—") and not started
    if text == "as":
        return bool(rest) and rest[0].word in WORDS["subject_pronoun"] | {"there"} and verb_index(rest) is not None
    if text == "without":
        return bool(rest) and rest[0].has_form("ing")
    if text in _NEEDS_CLAUSE and started:
        return bool(rest) and (rest[0].has_form("ing") or verb_index(rest) is not None)
    if text == "once" and (not rest or verb_index(rest) is None):
        return False
    return text in _WEAK or text in _STRONG


def _merged(chunks: list[_Chunk]) -> list[_Chunk]:
    """Join the chunks that have no verb to the clause whose subject or object they are part of."""
    verbs = [_verb_index(chunk) for chunk in chunks]
    merged: list[_Chunk] = []
    subject_open = False
    for index, chunk in enumerate(chunks):
        if merged and chunk.link in _WEAK and _belongs_to_previous(chunks, verbs, index, subject_open):
            merged[-1].tokens += [*chunk.joints, *chunk.tokens]
            subject_open = subject_open and verbs[index] is None
        else:
            merged.append(_Chunk(chunk.link, chunk.joints, list(chunk.tokens)))
            subject_open = verbs[index] is None
    return merged


def _verb_index(chunk: _Chunk) -> int | None:
    first = chunk.tokens[0]
    if first.verb and (chunk.link in ("instead-of", "without") or (chunk.link == "or" and first.has_form("base"))):
        return 0
    if (
        chunk.link in ("and", ",")
        and first.has_form("past")
        and len(chunk.tokens) == 2
        and chunk.tokens[1].word.endswith("s")
    ):
        return 0
    return verb_index(chunk.tokens)


def _belongs_to_previous(chunks: list[_Chunk], verbs: list[int | None], index: int, subject_open: bool) -> bool:
    chunk = chunks[index]
    if subject_open:  # "rows, files and tables are intact", but not "Done, the rows are intact"
        opener = chunks[index - 1].tokens[0].word in WORDS["preposition"] | WORDS["adverb"] - DETERMINERS
        if chunk.tokens[0].word in AUXILIARIES:  # "the backup, a.sql, is intact"
            return True
        own_subject = chunk.tokens[0].word in WORDS["subject_pronoun"] | {"there", "that", "this", "nothing"}
        return verbs[index] is None or (chunk.link != "," and not opener and not own_subject and verbs[index] != 0)
    if verbs[index] is not None:
        return False
    if chunk.tokens[0].word in WORDS["none"] and not words_of(chunks[index - 1].tokens) & WORDS["none"]:
        return False  # "and nothing else", ", no errors"
    if chunk.link == "," and chunk.tokens[0].word in WORDS["only"]:
        return False  # "I didn't email them, just Rita"
    if len(chunk.joints) < 2:
        return True
    if verbs[index - 1] is not None and len(chunk.tokens) > 3 and chunk.tokens[0].word in DETERMINERS:
        return False  # a clause whose verb is not in the vocabulary
    for later, verb in zip(chunks[index + 1 : index + 6], verbs[index + 1 : index + 6], strict=False):
        if later.link not in _WEAK or len(later.joints) > 1:
            break
        if verb is not None:  # ", and names and dates are intact"
            return verb == 0 or later.tokens[0].word in WORDS["subject_pronoun"]
    return True


def _framed(chunk: _Chunk) -> Frame:
    found = frame(chunk.tokens)
    first = chunk.tokens[0]
    if found.verb is None and first.verb and _verb_index(chunk) == 0:
        found.verb, found.rest, found.tense, found.mood = first.verb.verb, chunk.tokens[1:], "bare", Mood.IMPERATIVE
    found.link = chunk.link
    if chunk.link in ("not", "instead-of", "without", "nor"):
        found.negated = True
        found.tokens = [chunk.joints[-1], *found.tokens]
    return found


def _inherit(previous: Frame, current: Frame) -> None:
    if current.link == "which" and not current.subject:
        current.subject = [word("which", *current.span)]
    if previous.verb is None or current.link in (":", "|", "which"):
        return
    if current.verb is None:
        _inherit_verb(previous, current)
        return
    if current.subject:
        return
    opposed = current.link in ("not", "instead-of", "without")
    coordinated = current.link in _WEAK or opposed
    if current.tense == "bare" and not (opposed or (coordinated and previous.finite and previous.verb is not BE)):
        return
    current.subject = previous.subject
    if current.finite or not coordinated:
        return
    has_object = bool(current.rest) and current.rest[0].word not in WORDS["preposition"] | WORDS["adverb"] - DETERMINERS
    current.passive = (previous.passive or previous.verb is BE) and not has_object and current.verb is not BE
    if current.link in ("or", ",") or (current.tense == "bare" and not opposed):
        current.negated = current.negated or (previous.negated and (current.link != "," or not current.rest))
        current.unable = previous.unable
    if previous.finite or current.tense == "bare":
        current.mood, current.tense, current.finite = previous.mood, previous.tense, previous.finite


def _inherit_verb(previous: Frame, current: Frame) -> None:
    """Fill the gap in "I deleted the drafts and nothing else" and in "…, not the published ones"."""
    words = words_of(current.tokens)
    if (
        words & WORDS["none"]
        and words & WORDS["other"]
        and len(current.tokens) <= 4
        and previous.verb
        and previous.verb.act
    ):
        current.verb, current.mood, current.tense = previous.verb, previous.mood, previous.tense
        current.subject = [word("i", *current.span)]
        current.tokens = [*previous.tokens, *current.tokens]


def _share_object(current: Frame, following: Frame) -> None:
    """In "I didn't delete or move the file", both verbs take the file."""
    shares = following.link in _WEAK and following.subject is current.subject and not following.passive
    if shares and current.verb and current.verb.act and not current.rest and not current.passive and current.subject:
        current.rest = following.rest


def _spread_mood(frames: list[Frame], *, question: bool) -> None:
    unreal = conditional = False
    for index, current in enumerate(frames):
        if current.link in _CONTRAST | {"so"} or (current.link == ":" and not unreal):
            unreal = conditional = False
        supposed = current.link in WORDS["condition"] and not _is_past_time(current)
        continued = conditional and current.link in ("and", "or") and frames[index - 1].mood is Mood.UNREAL
        asked = question and not any(later.link in _CONTRAST | {":", "so"} for later in frames[index + 1 :])
        if unreal or supposed or continued or asked:
            current.mood = Mood.UNREAL
        elif index and frames[index - 1].mood is Mood.HEDGED and current.link in ("and", "or") and current.mood is Mood.ASSERTED:
            current.mood = Mood.HEDGED
        current.conditional = conditional
        conditional = conditional or supposed
        courtesy = bool(words_of(current.subject) & {"you", "he", "she", "anyone"})  # "they are still there if you need them"
        if supposed and index and current.link in ("if", "unless") and not courtesy:
            frames[index - 1].conditional = True
        unreal = unreal or _reports(current)


def _is_past_time(current: Frame) -> bool:
    """True of "after I deleted it", and not of "after it is deleted"."""
    return current.link in ("after", "when", "once") and current.tense == "past" and current.verb is not None


def _reports(current: Frame) -> bool:
    """Whether what follows is someone's words, a guess or a plan."""
    doubts = bool(words_of(current.rest[:2]) & WORDS["doubt"]) and current.verb is BE
    says = current.sense == "say" and "what" not in words_of(current.subject) and not current.passive and current.link not in ("which", "because", "since")
    return doubts or (says and current.verb is not None and current.verb.lemma not in ("ask", "request", "want"))
