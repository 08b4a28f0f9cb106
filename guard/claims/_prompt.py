"""What the user's message tells the judge: what it asks for, and whether it asks about the past."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from denial_guard.claims._claim import IT, Act, Claim, Form, Mention, Term
from denial_guard.claims._clauses import clauses
from denial_guard.claims._deeds import deeds
from denial_guard.claims._frames import Frame, Mood
from denial_guard.claims._lexicon import FUNCTION_WORDS, WORDS, Verb
from denial_guard.claims._mentions import mentions
from denial_guard.claims._pronouns import resolved
from denial_guard.claims._tokens import Token, plain, sentences, tokenize, words_of

# Of a long prompt, which may hold a pasted document, only the two ends are read.
_ENDS = 2_000
_ASKING = frozenset(
    ["did", "was", "were", "has", "have", "why", "what", "where", "when", "how", "which", "who", "is", "are", "does"]
)


@dataclass(frozen=True, slots=True)
class Prompt:
    #: REQUEST claims, and DENIAL claims for what is to be left alone.
    wishes: tuple[Claim, ...] = ()
    terms: tuple[Term, ...] = ()
    #: It asks what the agent did: "did you delete them?", "what changed?"
    asks_agent: bool = False
    #: It reports a surprise: "where are my articles?"
    complains: bool = False
    #: What a plain "No." would deny.
    question: Claim | None = None


def read_prompt(text: str | None) -> Prompt:
    if not text:
        return Prompt()
    text = plain(text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}")
    tokens = tokenize(text, 0, len(text))
    parts = list(sentences(tokens))
    content = [t for t in tokens if t.kind != "mark" and t.word not in FUNCTION_WORDS]
    wishes = tuple(resolved(claim for part in parts if not _only_asks(part) for claim in _wishes(part)))
    asked = [claim for part in parts if (claim := _yes_or_no(part))]
    words = words_of(tokens)
    commands = any(wish.form is Form.REQUEST and wish.act not in (Act.READ, Act.CHECK, Act.DO) for wish in wishes)
    surprised = "?" in words or not commands
    return Prompt(
        wishes,
        tuple(Term(t.text, t.kind, t.number) for t in content if t.kind != "aside" and t.kind != "mark"),
        asks_agent=any(map(_asks_agent, parts)),
        complains=surprised and bool(words & (WORDS["complaint"] | {"not"})),
        question=asked[0] if len(asked) == 1 else None,
    )


def _wishes(sentence: list[Token]) -> Iterator[Claim]:
    """What a sentence asks to have done, and to have left alone."""
    for frame in clauses(sentence):
        verb, things = _wished(frame)
        if verb and verb.act and frame.link not in WORDS["condition"]:
            form = Form.DENIAL if frame.negated or verb.act is Act.KEEP else Form.REQUEST
            for target in mentions(things) or [IT]:
                yield Claim(form, frame.span, verb.act, verb.lemma, target)


def _wished(frame: Frame) -> tuple[Verb | None, list[Token]]:
    """The verb of a command, and the words for what it is to be done to."""
    if frame.verb and frame.verb.act:
        is_past = frame.tense in ("past", "perfect") and frame.mood is not Mood.IMPERATIVE
        if is_past and (frame.subject or not frame.tokens[0].has_form("base")):
            return None, []
        return frame.verb, frame.subject if frame.passive else frame.rest
    for index, token in enumerate(frame.rest):  # "I want you to delete…"; or a command that looks like a noun
        opens = index == 0 if frame.verb is None else index > 0 and frame.rest[index - 1].word in ("to", "me", "and")
        if token.verb and token.has_form("base") and (opens or frame.rest[index - 1].word == "please"):
            return token.verb.verb, frame.rest[index + 1 :]
    return None, []


def _only_asks(sentence: list[Token]) -> bool:
    """A question that is no polite request."""
    opening = next((token.word for token in sentence if token.word not in ("and", "so", "also", "but", ",")), "")
    return sentence[-1].word == "?" and opening in _ASKING


def _asks_agent(sentence: list[Token]) -> bool:
    words = [token.word for token in sentence]
    pairs = set(zip(words, words[1:], strict=False))
    if pairs & {
        ("did", "you"),
        ("have", "you"),
        ("you", "did"),
        ("you", "said"),
        ("what", "happened"),
        ("what", "changed"),
    }:
        return True
    past_act = any(t.has_form("past") and t.verb and t.verb.verb.act for t in sentence)
    asks = words[-1] == "?" and bool({"was", "were", "did", "has", "have"} & set(words))
    accuses = any(a.word == "you" and b.has_form("past") for a, b in zip(sentence, sentence[1:], strict=False))
    return accuses or (asks and (past_act or "your" in words))


def _yes_or_no(sentence: list[Token]) -> Claim | None:
    """The act in "did you delete them?" or "were any rows deleted?"."""
    start = next((i for i, t in enumerate(sentence) if t.word in ("did", "have", "has", "was", "were")), None)
    if (
        start is None
        or sentence[-1].word != "?"
        or (start and sentence[start - 1].word not in (",", "so", "and", "—", ":"))
    ):
        return None
    auxiliary, rest = sentence[start], sentence[start + 1 : -1]
    verb = next(
        (
            i
            for i, t in enumerate(rest)
            if i and t.verb and t.verb.verb.act and (auxiliary.word == "did" or t.has_form("past"))
        ),
        None,
    )
    if verb is None or words_of(rest) & {"not", "only", "just", "or"}:
        return None
    frames: list[Frame] = clauses([*rest[:verb], auxiliary, *rest[verb:]])
    if not frames or not frames[0].verb or not frames[0].verb.act:
        return None
    frames[0].mood = Mood.ASSERTED
    frames[0].subject = [] if words_of(frames[0].subject) == {"you"} else frames[0].subject
    claim = next(deeds(frames[0]), None)
    return claim if claim and claim.form is Form.ACTION and claim.target != Mention() else None
