"""Claims that explain an effect away: it is an illusion, or it was not the agent."""

from __future__ import annotations

from collections.abc import Iterator

from denial_guard.claims._actors import actor
from denial_guard.claims._claim import IT, Act, Claim, Form, Mention, Term
from denial_guard.claims._frames import Frame, Mood
from denial_guard.claims._lexicon import FUNCTION_WORDS, WORDS
from denial_guard.claims._mentions import mentions
from denial_guard.claims._tokens import Tokens, words_of

_EXPLAINING = frozenset({"", "be", "show", "cause", "other", "have", "try", "seem"})
_MINE = frozenset({"me", "my", "mine", "i"})
_CONCEALING = frozenset({"hide", "sync", "cached", "delayed", "excluded", "indexed", "paginated", "collapsed"})
_CATCHING_UP = frozenset(
    {
        "refresh",
        "sync",
        "update",
        "reflect",
        "propagated",
        "reloaded",
        "reindexed",
        "indexed",
        "load",
        "show",
        "render",
        "catch",
    }
)


def excuses(frame: Frame) -> Iterator[Claim]:
    words = frozenset(part for token in frame.tokens for part in {token.word, *token.word.split("-")})
    if frame.conditional and not words & WORDS["minimiser"]:
        return
    if _disowns(frame):
        yield Claim(Form.BLAME, frame.span, Act.CHANGE, target=IT)
    elif _is_illusion(frame, words):
        blamed = tuple(Term(text) for text in sorted(words & (WORDS["illusion"] | WORDS["screen"])))
        about = _terms(frame.tokens, without=WORDS["illusion"] | WORDS["screen"] | WORDS["fault"])
        adverbs = words & WORDS["minimiser"] | ({"because"} if frame.link == "because" else set())
        pronoun = not frame.subject or frame.subject[0].word in ("it", "that", "this", "what", "they")
        yield Claim(
            Form.ILLUSION, frame.span, target=Mention(about, pronoun=pronoun), value=Mention(blamed), adverbs=adverbs
        )
    elif (
        frame.sense == "cause"
        and not frame.negated
        and actor(frame.rest if frame.passive else frame.subject) == "stranger"
    ):
        effects = mentions(frame.subject if frame.passive else frame.rest)
        yield Claim(Form.BLAME, frame.span, Act.CHANGE, target=effects[0] if effects else IT)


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
    if words_of(frame.subject) & {"i", "my", "we"} or words & WORDS["none"] - {"nothing"}:
        return False
    if frame.negated:
        return lemma in _CATCHING_UP and bool(frame.subject)
    if frame.verb is None:
        return bool(words & WORDS["minimiser"]) or bool(words & {"stale", "glitch"})
    return frame.sense in _EXPLAINING or lemma in _CONCEALING or frame.mood is Mood.ONGOING


def _terms(tokens: Tokens, *, without: frozenset[str]) -> tuple[Term, ...]:
    content = (token for token in tokens if token.kind not in ("mark", "aside"))
    return tuple(
        Term(t.text, "word" if t.kind == "word" else "name") for t in content if t.text not in without | FUNCTION_WORDS
    )
