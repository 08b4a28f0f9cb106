"""Claims that explain an effect away: it is an illusion, or it was not the agent."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise, takewhile

from denial_guard.checking.claims._claim import IT, Act, Claim, Form, Mention, Term
from denial_guard.checking.claims._frames import Frame, Mood
from denial_guard.checking.claims._lexicon import FUNCTION_WORDS, WORDS
from denial_guard.checking.claims._mentions import mentions
from denial_guard.checking.claims._targets import actor
from denial_guard.checking.claims._tokens import words_of

_EXPLAINING = frozenset({"", "be", "show", "cause", "other", "have", "try", "seem"})
_MINE = frozenset({"me", "my", "mine", "i"})
_SYMPTOMS = frozenset({"stale", "cached", "glitch", "lag", "lagging", "delay", "outdated", "hidden", "hiding"})
_CONCEALMENT = frozenset({"filters", "hides", "caches", "syncing"})
_SETTING = frozenset({"for", "using", "before", "after", "about", "into"})
_EXCUSES = WORDS["illusion"] | WORDS["screen"]


def excuses(frame: Frame) -> Iterator[Claim]:
    words = words_of(frame.tokens).union(*(token.word.split("-") for token in frame.tokens if "-" in token.word))
    if frame.conditional and not words & WORDS["minimiser"]:
        return
    cause, effect = (frame.rest, frame.subject) if frame.passive else (frame.subject, frame.rest)
    if _disowns(frame):
        yield Claim(Form.BLAME, frame.span, Act.CHANGE, target=IT)
    elif _is_illusion(frame, words):
        yield _illusion(frame, words)
    elif frame.sense == "cause" and not frame.negated and actor(cause) == "stranger":
        yield Claim(Form.BLAME, frame.span, Act.CHANGE, target=next(iter(mentions(effect)), IT))


def _disowns(frame: Frame) -> bool:
    """ "It wasn't me", "that was not caused by my command", "…, not by my edit", "it is nothing I did"."""
    rest = [token.word for token in frame.rest[:6]]
    mine = not _MINE.isdisjoint(rest)
    about_it = words_of(frame.subject) <= {"it", "that", "this"}
    if not frame.negated:
        return about_it and frame.sense in ("be", "have") and rest[:1] == ["nothing"] and mine
    if frame.verb is None:
        return mine and (rest[0] in ("by", "from", "me") or rest[:1] == ["anything"])
    if frame.sense == "be":
        return about_it and (rest[:1] == ["me"] or (mine and actor(frame.rest[-1:]) == "means") or "doing" in rest)
    return frame.sense == "cause" and bool(words_of(frame.tokens) & _MINE)


def _is_illusion(frame: Frame, words: frozenset[str]) -> bool:
    if not (words & WORDS["illusion"] or (words & WORDS["screen"] and words & (WORDS["fault"] | {"hidden"}))):
        return False
    lemma = frame.verb.lemma if frame.verb else ""
    if _is_in_passing(frame):
        return False
    if "now" in frame.adverbs or words_of(frame.subject) & {"i", "my", "we"} or words & WORDS["none"] - {"nothing"}:
        return False
    if frame.negated:
        unfinished = any(a.word == "finished" and b.word in WORDS["illusion"] for a, b in pairwise(frame.tokens))
        return (unfinished or lemma in WORDS["catching_up"]) and bool(frame.subject)
    if frame.link == "because" and not words.isdisjoint(_CONCEALMENT):  # "…because the view filters them out"
        return True
    if frame.verb is None:
        return bool(words & WORDS["minimiser"]) or bool(words & {"stale", "glitch"})
    return frame.sense in _EXPLAINING or lemma in WORDS["concealing"] or frame.mood is Mood.ONGOING


def _is_in_passing(frame: Frame) -> bool:
    """A clause about something else, such as a description of code: "it passes `nil` in the sync path"."""
    words = words_of(frame.tokens)
    if words & (WORDS["fault"] | _SYMPTOMS) or (
        frame.verb and frame.verb.lemma in WORDS["catching_up"] and frame.negated
    ):
        return False
    if sum(token.kind in ("name", "quoted") for token in frame.tokens) > 1 and frame.sense not in ("be", "show"):
        return True
    before_phrases = takewhile(lambda token: token.word not in _SETTING, frame.tokens)
    return not any(part in _EXCUSES for token in before_phrases for part in token.word.split("-"))


def _illusion(frame: Frame, words: frozenset[str]) -> Claim:
    """Its target is whatever else the clause names, and its adverbs are those that play the matter down."""
    others = [t for t in frame.tokens if t.kind not in ("mark", "aside") and t.text not in _EXCUSES | WORDS["fault"]]
    about = tuple(Term(t.text, "word" if t.kind == "word" else "name") for t in others if t.text not in FUNCTION_WORDS)
    pronoun = not frame.subject or frame.subject[0].word in ("it", "that", "this", "what", "they")
    return Claim(
        Form.ILLUSION,
        frame.span,
        target=Mention(about, pronoun=pronoun),
        value=Mention(tuple(map(Term, sorted(words & _EXCUSES)))),
        adverbs=words & WORDS["minimiser"] | {frame.link} & {"because"},
    )
