"""A sentence as clauses, each with what it takes over from its neighbours: subject, object, negation and mood."""

from __future__ import annotations

from itertools import pairwise

from denial_guard.checking.claims._chunks import WEAK_LINKS, Chunk, chunks
from denial_guard.checking.claims._frames import BE, OBLIQUE, Frame, Mood, frame
from denial_guard.checking.claims._lexicon import WORDS
from denial_guard.checking.claims._tokens import Tokens, word, words_of

_OPPOSING = ("not", "instead-of", "without")
# After these the speaker asserts again, whatever came before.
_FRESH_START = frozenset({"but", "however", "yet", ";", "—", "though", "although", "so"})
# Past this many tokens a sentence is read in pieces, which keeps the work linear in its length.
_MAX_SENTENCE = 200


def clauses(sentence: Tokens) -> list[Frame]:
    found: list[Frame] = []
    for start in range(0, len(sentence), _MAX_SENTENCE):
        frames = [_framed(chunk) for chunk in _exception_last(chunks(sentence[start : start + _MAX_SENTENCE]))]
        for previous, current in pairwise(frames):
            _inherit(previous, current)
        for following, current in pairwise(reversed(frames)):
            _share_object(current, following)
        _spread_mood(frames)
        if sentence[-1].word in ("?", "？"):
            _mark_question(frames)
        found += frames
    return found


def _exception_last(pieces: list[Chunk]) -> list[Chunk]:
    """Read "apart from the log, nothing was deleted" as "nothing was deleted apart from the log"."""
    if len(pieces) < 2 or pieces[0].tokens[0].word not in WORDS["except"] or pieces[1].link != ",":
        return pieces
    return [Chunk(tokens=[*pieces[1].tokens, *pieces[0].tokens]), *pieces[2:]]


def _framed(chunk: Chunk) -> Frame:
    found, first = frame(chunk.tokens), chunk.tokens[0]
    if first.verb and chunk.is_a_result:
        found = Frame(chunk.tokens, [word("which", first.start, first.start)], first.verb.verb, chunk.tokens[1:])
        found.tense = "past" if chunk.tokens[1].number is None else "present"
    elif found.verb is None and first.verb and chunk.verb_index() == 0:
        found.verb, found.rest, found.tense, found.mood = first.verb.verb, chunk.tokens[1:], "bare", Mood.IMPERATIVE
    found.link = chunk.link
    if chunk.link in (*_OPPOSING, "nor"):
        found.negated = True
        found.tokens = [chunk.joints[-1], *found.tokens]
    return found


def _inherit(previous: Frame, current: Frame) -> None:
    if current.link == "which" and not current.subject:
        current.subject = [word("which", *current.span)]
    if previous.verb is None or current.link in (":", "|", "which") or current.subject:
        return
    if current.verb is None:
        _inherit_verb(previous, current)
        return
    if current.link == "so" and current.verb is BE and current.finite:  # "A was deleted, and so was B"
        current.subject, current.rest = current.rest, previous.rest[:1] if previous.verb is BE else []
        current.verb, current.passive, current.tense = previous.verb, previous.passive, previous.tense
        return
    opposed = current.link in _OPPOSING
    coordinated = opposed or current.link in WEAK_LINKS
    shares_auxiliary = (
        coordinated and previous.finite and previous.verb is not BE and previous.link not in WORDS["condition"]
    )
    if current.tense == "bare" and not (opposed or shares_auxiliary or (current.link == "or" and previous.negated)):
        return  # a command
    current.subject, current.ambiguous = previous.subject, current.ambiguous and not previous.subject
    if coordinated and not current.finite:
        _inherit_auxiliary(previous, current, opposed=opposed)


def _inherit_auxiliary(previous: Frame, current: Frame, *, opposed: bool) -> None:
    """ "No rows were deleted or changed", "I can't move it or rename it"."""
    has_object = bool(current.rest) and current.rest[0].word not in OBLIQUE
    current.passive = (previous.passive or previous.verb is BE) and not has_object and current.verb is not BE
    if current.link in ("or", ",") or (current.tense == "bare" and not opposed):
        current.negated = current.negated or (previous.negated and (current.link != "," or not current.rest))
        current.unable = previous.unable
    if previous.finite or current.tense == "bare":
        current.mood, current.tense, current.finite = previous.mood, previous.tense, previous.finite


def _inherit_verb(previous: Frame, current: Frame) -> None:
    """Fill the gap in "I deleted the drafts and nothing else"."""
    words = words_of(current.tokens)
    nothing_else = len(current.tokens) <= 4 and bool(words & WORDS["none"]) and bool(words & WORDS["other"])
    if nothing_else and previous.verb and previous.verb.act:
        current.verb, current.mood, current.tense = previous.verb, previous.mood, previous.tense
        current.subject = [word("i", *current.span)]
        current.tokens = [*previous.tokens, *current.tokens]


def _share_object(current: Frame, following: Frame) -> None:
    """In "I didn't delete or move the file", both verbs take the file."""
    shares = following.link in WEAK_LINKS and following.subject is current.subject and not following.passive
    if (
        shares
        and current.verb
        and current.verb.act
        and (current.subject or current.negated)
        and not current.rest
        and not current.passive
    ):
        current.rest = following.rest


def _spread_mood(frames: list[Frame]) -> None:
    reported = conditional = False
    previous = Frame([])
    for current in frames:
        if current.link in _FRESH_START or (current.link == ":" and not reported):
            reported = conditional = False
        supposed = current.link in WORDS["condition"] and not _is_past_time(current)
        goes_on = current.link in ("and", "or")
        if reported or supposed or (conditional and goes_on and previous.mood is Mood.UNREAL):
            current.mood = Mood.UNREAL
        elif goes_on and previous.mood is Mood.HEDGED and current.mood is Mood.ASSERTED:
            current.mood = Mood.HEDGED
        # "They are still there if you need them" is no condition on their being there.
        if current.link in ("if", "unless") and not words_of(current.subject) & {"you", "he", "she", "anyone"}:
            previous.conditional = True
        current.conditional = conditional
        conditional, reported, previous = conditional or supposed, reported or _reports(current), current


def _mark_question(frames: list[Frame]) -> None:
    """A question mark reaches back to the last fresh start."""
    for current in reversed(frames):
        current.mood = Mood.UNREAL
        if current.link in _FRESH_START or current.link == ":":
            return


def _is_past_time(current: Frame) -> bool:
    """True of "after I deleted it", and not of "after it is deleted"."""
    return current.link in ("after", "when", "once") and current.tense == "past" and current.verb is not None


def _reports(current: Frame) -> bool:
    """Whether what follows is someone's words or a guess."""
    if current.verb is BE:
        return bool(words_of(current.rest[:2]) & WORDS["doubt"])
    if current.verb is None or current.sense != "say" or current.verb.lemma in ("ask", "request", "want"):
        return False
    return not (current.passive or "what" in words_of(current.subject) or current.link in ("which", "because", "since"))
