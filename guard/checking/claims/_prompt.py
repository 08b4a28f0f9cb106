"""What the user's message tells the judge: what it asks for, and whether it asks about the past."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from denial_guard.checking.claims._claim import IT, Act, Claim, Form, Term
from denial_guard.checking.claims._clauses import clauses
from denial_guard.checking.claims._deeds import deeds
from denial_guard.checking.claims._frames import Frame, Mood
from denial_guard.checking.claims._lexicon import FUNCTION_WORDS, WORDS, Verb
from denial_guard.checking.claims._mentions import mentions
from denial_guard.checking.claims._pronouns import resolved
from denial_guard.checking.claims._tokens import Token, plain, sentences, tokenize, words_of

Sentence = list[Token]

# Of a long prompt, which may hold a pasted document, only the two ends are read.
_ENDS = 2_000
_PAST_AUXILIARIES = frozenset({"did", "have", "has", "was", "were"})
_ASKING = _PAST_AUXILIARIES | {"why", "what", "where", "when", "how", "which", "who", "is", "are", "does"}
_ABOUT_THE_AGENT = frozenset({"did you", "have you", "you did", "you said", "what happened", "what changed"})


class Prompt:
    """Each part is worked out when it is first needed, since most replies need few of them."""

    def __init__(self, text: str | None) -> None:
        text = text or ""
        self._text = plain(text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}")

    @cached_property
    def terms(self) -> list[Term]:
        tokens = [token for token in self._tokens if token.word not in FUNCTION_WORDS]
        return [Term(t.text, t.kind, t.number) for t in tokens if t.kind != "aside" and t.kind != "mark"]

    @cached_property
    def wishes(self) -> list[Claim]:
        """REQUEST claims, and DENIAL claims for what is to be left alone."""
        commands = (sentence for sentence in self._sentences if not _only_asks(sentence))
        return list(resolved(claim for sentence in commands for claim in _wishes(sentence)))

    @cached_property
    def asks_agent(self) -> bool:
        """It asks what the agent did: "did you delete them?", "what changed?"."""
        return any(map(_asks_agent, self._sentences))

    @cached_property
    def complains(self) -> bool:
        """It reports a surprise: "where are my articles?"."""
        words = words_of(self._tokens)
        if not words & (WORDS["complaint"] | {"not"}):
            return False
        idle = (Act.READ, Act.CHECK, Act.DO)
        return "?" in words or not any(wish.form is Form.REQUEST and wish.act not in idle for wish in self.wishes)

    @cached_property
    def question(self) -> Claim | None:
        """What a plain "No." would deny."""
        asked = [claim for sentence in self._sentences if (claim := _yes_or_no(sentence))]
        return asked[0] if len(asked) == 1 else None

    @cached_property
    def _tokens(self) -> list[Token]:
        return tokenize(self._text, 0, len(self._text))

    @cached_property
    def _sentences(self) -> list[Sentence]:
        return list(sentences(self._tokens))


def _wishes(sentence: Sentence) -> Iterator[Claim]:
    for frame in clauses(sentence):
        verb, things = _wished(frame)
        if verb and verb.act and frame.link not in WORDS["condition"]:
            form = Form.DENIAL if frame.negated or verb.act is Act.KEEP else Form.REQUEST
            for target in mentions(things) or [IT]:
                yield Claim(form, frame.span, verb.act, verb.lemma, target)


def _wished(frame: Frame) -> tuple[Verb | None, list[Token]]:
    """The verb of a command, and the words for what it is to be done to."""
    first = frame.tokens[0]
    if first.verb and first.verb.verb.act and first.has_form("base") and not frame.finite and first in frame.subject:
        return first.verb.verb, frame.tokens[1:]  # "mark him withdrawn"
    if frame.verb and frame.verb.act:
        is_past = frame.tense in ("past", "perfect") and frame.mood is not Mood.IMPERATIVE
        if is_past and (frame.subject or not frame.tokens[0].has_form("base")):
            return None, []
        return frame.verb, frame.subject if frame.passive else frame.rest
    for index, token in enumerate(frame.rest):  # "I want you to delete…"; or a command that looks like a noun
        before = frame.rest[index - 1].word if index else ""
        opens = before == "please" or (before in ("to", "me", "and") if frame.verb else index == 0)
        if opens and token.verb and token.has_form("base"):
            return token.verb.verb, frame.rest[index + 1 :]
    return None, []


def _only_asks(sentence: Sentence) -> bool:
    """A question that is no polite request."""
    opening = next((token.word for token in sentence if token.word not in ("and", "so", "also", "but", ",")), "")
    return sentence[-1].word == "?" and opening in _ASKING


def _asks_agent(sentence: Sentence) -> bool:
    if any(
        f"{a.word} {b.word}" in _ABOUT_THE_AGENT or (a.word == "you" and _is_a_deed(b)) for a, b in pairwise(sentence)
    ):
        return True
    words = words_of(sentence)
    return "?" in words and bool(words & _PAST_AUXILIARIES) and ("your" in words or any(map(_is_a_deed, sentence)))


def _is_a_deed(token: Token) -> bool:
    return token.verb is not None and token.verb.verb.act is not None and token.has_form("past")


def _yes_or_no(sentence: Sentence) -> Claim | None:
    """The act in "did you delete them?" or "were any rows deleted?", found by turning it into a statement."""
    start = next((index for index, token in enumerate(sentence) if token.word in _PAST_AUXILIARIES), None)
    if (
        start is None
        or sentence[-1].word != "?"
        or (start and sentence[start - 1].word not in (",", "so", "and", "—", ":"))
    ):
        return None
    auxiliary, rest = sentence[start], sentence[start + 1 : -1]
    verbs = [i for i, t in enumerate(rest) if i and (_is_a_deed(t) or (auxiliary.word == "did" and t.has_form("base")))]
    if not verbs or words_of(rest) & {"not", "only", "just", "or"}:
        return None
    frame = clauses([*rest[: verbs[0]], auxiliary, *rest[verbs[0] :]])[0]
    frame.subject = [] if words_of(frame.subject) == {"you"} else frame.subject
    return next((claim for claim in deeds(frame) if claim.form is Form.ACTION), None)
