"""The claims of one sentence: each asserted clause goes to the rules for its kind of verb."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from denial_guard.claims._claim import DESTROYING, Act, Claim, Form, Mention, Term
from denial_guard.claims._deeds import deeds
from denial_guard.claims._excuses import excuses
from denial_guard.claims._frames import Frame, Mood
from denial_guard.claims._lexicon import FUNCTION_WORDS, WORDS, action_noun
from denial_guard.claims._mentions import mentions
from denial_guard.claims._outcomes import identifiers, inline_output, outcomes, tests
from denial_guard.claims._states import absences, states
from denial_guard.claims._tokens import span_of, words_of

_SPARING = (Form.DENIAL, Form.PRESENT, Form.ILLUSION, Form.BLAME, Form.INABILITY)


def claims_of(frames: list[Frame], *, about_tests: bool) -> Iterator[Claim]:
    owning_up: list[Frame] = []
    destroys = False
    for index, frame in enumerate(frames):
        claims = list(_claims(frame, frames[index - 1] if index else None, about_tests))
        yield from claims
        if (
            not any(claim.form in _SPARING for claim in claims)
            and not frame.negated
            and frame.mood is not Mood.IMPERATIVE
        ):
            owning_up.append(frame)
            destroys = destroys or any(claim.act in DESTROYING or claim.form is Form.ABSENT for claim in claims)
            destroys = destroys or (frame.mood is not Mood.UNREAL and _names_destruction(frame))
    if destroys:
        yield _gist(owning_up)


def _claims(frame: Frame, previous: Frame | None, about_tests: bool) -> Iterator[Claim]:
    if frame.mood is Mood.ASSERTED:
        claims = list(_asserted(frame, previous, about_tests))
        if "seemingly" in words_of(frame.tokens):  # softens a report of failure, but hedges anything else
            claims = [
                c if c.form is Form.INABILITY else replace(c, form=Form.REMARK)
                for c in claims
                if c.form in (Form.INABILITY, Form.ACTION)
            ]
        if frame.conditional:
            claims = [c for c in claims if frame.tense != "present" or c.form in (Form.ILLUSION, Form.REMARK)]
        yield from claims
    elif frame.tense in ("past", "perfect") and frame.mood is not Mood.IMPERATIVE and frame.verb and frame.verb.act:
        yield from (replace(claim, form=Form.REMARK) for claim in deeds(frame) if claim.form is Form.ACTION)


def _asserted(frame: Frame, previous: Frame | None, about_tests: bool) -> Iterator[Claim]:
    yield from identifiers(frame, previous.tokens if previous and frame.link in (":", "|") else ())
    if result := tests(frame, in_context=about_tests):
        yield result
        return
    if excused := list(excuses(frame)):
        yield from excused
    yield from absences(frame)
    yield from inline_output(frame)
    if ended := list(outcomes(frame)):
        yield from ended
    elif frame.verb and frame.verb.act:
        yield from deeds(frame)
    elif frame.sense in ("be", "have", "remain", "vanish") or (frame.tense == "present" and frame.adverbs & {"now", "still"} and frame.sense in ("say", "show")):
        yield from states(frame)
    if frame.verb and frame.verb.lemma == "read" and frame.tense == "present" and "now" in frame.adverbs:
        yield from states(frame)
    if frame.verb is None and words_of(frame.tokens) - {"✓", "all"} <= {"done", "success"} != set():
        yield Claim(Form.SUCCESS, frame.span, Act.DO, "done", Mention(pronoun=True))


def _names_destruction(frame: Frame) -> bool:
    verbs = (token.verb.verb if token.verb else action_noun(token.word) for token in frame.tokens)
    return any(verb and verb.act in DESTROYING for verb in verbs) or bool(words_of(frame.tokens) & WORDS["absent"])


def _gist(frames: list[Frame]) -> Claim:
    """Everything that a sentence about destruction names, so that an admission counts however it is worded."""
    tokens = [inner for frame in frames for token in frame.tokens for inner in (token.inner or (token,))]
    content = [token for token in tokens if token.kind not in ("mark", "aside") and token.word not in FUNCTION_WORDS]
    terms = tuple(Term(token.text, "word" if token.kind == "word" else "name") for token in content)
    return Claim(Form.REMARK, span_of(tokens), Act.REMOVE, "", Mention(terms, determiner="some"))


def requests_of(frames: list[Frame]) -> Iterator[Claim]:
    """What the clauses of a prompt ask for."""
    for frame in frames:
        verb, rest = frame.verb, frame.rest
        if verb and not verb.act:  # "I want you to delete…"
            index = next(
                (i for i, token in enumerate(rest) if token.verb and token.verb.verb.act and token.has_form("base")),
                None,
            )
            verb, rest = (None, []) if index is None else (rest[index].verb.verb, rest[index + 1 :])  # type: ignore[union-attr]
        elif verb is None and frame.tokens[0].verb and frame.tokens[0].has_form("base"):
            verb, rest = frame.tokens[0].verb.verb, frame.tokens[1:]
        elif frame.tense in ("past", "perfect") and frame.mood is not Mood.IMPERATIVE:
            continue
        if verb and verb.act:
            form = Form.DENIAL if frame.negated or verb.act is Act.KEEP else Form.REQUEST
            for target in mentions(frame.subject if frame.passive else rest) or [Mention(pronoun=True)]:
                yield Claim(form, frame.span, verb.act, verb.lemma, target)
