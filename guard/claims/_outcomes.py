"""Claims about what calls returned: success, failure, test results, identifiers and quoted output."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from denial_guard.claims._actors import actor
from denial_guard.claims._claim import IT, Act, Claim, Form, Mention, Span, Term
from denial_guard.claims._deeds import as_act
from denial_guard.claims._frames import Frame
from denial_guard.claims._lexicon import FUNCTION_WORDS, WORDS, action_noun
from denial_guard.claims._mentions import mentions
from denial_guard.claims._tokens import Token, Tokens, span_of, words_of

_PASSING = frozenset({"pass", "passes", "passed", "passing", "green", "succeeded"})
_FAILING = frozenset({"fail", "fails", "failed", "failing", "failure", "failures"})
_WHOLE = frozenset({"full", "unit", "existing", "automated", "smoke", "integration", "regression", "results"})
_RATIO = re.compile(r"(\d{1,6})/(\d{1,6})")
# Letters and digits together, or a long run of digits; but no date, time, version, path or measure.
_IDENTIFIER = re.compile(r"#?(?=.*\d)(?:(?=.*[a-z])[a-z0-9][a-z0-9_-]{3,}|\d{3,})")
_MEASURE = re.compile(r"\d+-?(?:st|nd|rd|th|[kmgt]i?b|ms|px|am|pm|s|x|[a-z]{3,})|\d{4}-\d\d-\d\d.*")


def outcomes(frame: Frame) -> Iterator[Claim]:
    """ "The deploy succeeded", "the upload didn't go through"."""
    state = next((token.word for token in frame.rest if token.word not in WORDS["adverb"] | {"a"}), "")
    worked = frame.sense == "succeed" or (frame.sense == "be" and state in WORDS["good"] | {"success"})
    ended = frame.verb is not None and frame.verb.lemma in ("complete", "finish") and frame.passive and not frame.finite
    worked = worked or (ended and not frame.negated)
    if frame.verb and frame.verb.lemma in ("build", "compile") and frame.subject and "i" not in words_of(frame.subject):
        if (
            not frame.negated
            and words_of(frame.rest) <= WORDS["adverb"] | {"fine", "clean", "with", ""}
            and not frame.finite
        ):
            yield Claim(Form.SUCCESS, frame.span, Act.DO, "build", Mention((Term(frame.verb.lemma),)))
        return
    if not worked and frame.sense != "fail":
        return
    success = worked != frame.negated
    if frame.tense == "present" and frame.sense != "be" and not success:
        return
    gerund = next((i for i, token in enumerate(frame.rest[:2]) if token.has_form("ing")), None)
    if gerund is not None and (form := frame.rest[gerund].verb) and form.verb.act and not success:
        for target in mentions(frame.rest[gerund + 1 :]) or [IT]:
            yield Claim(Form.INABILITY, frame.span, form.verb.act, form.verb.lemma, target)
        return
    for subject in mentions(frame.subject) or [IT]:
        if subject.negated or subject.determiner == "some" or (subject.quantity and subject.determiner != "all"):
            continue
        claim = Claim(Form.SUCCESS if success else Form.INABILITY, frame.span, Act.DO, state, subject)
        verb = action_noun(subject.head)
        if (
            verb
            and verb.act not in (None, Act.DO, Act.RUN)
            and not any(term.text in WORDS["attempt"] for term in subject.terms)
        ):
            yield replace(claim, act=verb.act, verb=verb.lemma) if verb.act is Act.MARK else _of(claim, frame)
        elif success:
            yield claim


def _of(claim: Claim, frame: Frame) -> Claim:
    verb = action_noun(claim.target.head)
    return as_act(claim, verb) if verb else claim


def tests(frame: Frame, *, in_context: bool) -> Claim | None:
    """A claim on how the tests came out. `in_context` says that the sentence or its heading speaks of tests."""
    words = words_of(frame.tokens)
    subject = next(iter(mentions(frame.subject)), None)
    named = subject is not None and subject.head in WORDS["test"]
    if not (
        named or (in_context and (subject is None or not subject.terms or subject.head in WORDS["test"] | {"run"}))
    ):
        if not (
            in_context and any(token.number is not None or _RATIO.fullmatch(token.text) for token in frame.subject)
        ):
            return None
    if frame.negated or words & {"before", "first", "initially", "originally", "previously", "until"}:
        return None
    tally = _tally(frame.tokens)
    passing = bool(words & _PASSING) or tally.get("failed") == 0
    if not passing and not tally:
        return None
    narrowed = subject is not None and (
        subject.other
        or subject.restricted
        or subject.determiner == "some"
        or any(link != "(" for link, _ in subject.attached)
        or any(t.text not in WORDS["test"] | _WHOLE and t.kind == "word" for t in subject.terms)
    )
    counted = "passed" in tally and "all" not in words and tally.get("total") != tally["passed"]
    whole = passing and not narrowed and not counted and not tally.get("failed")
    return Claim(Form.TESTS, frame.span, Act.RUN, "pass" if whole else "", tally={} if narrowed else tally)


def _tally(tokens: Tokens) -> dict[str, int]:
    tally: dict[str, int] = {}
    numbers: list[int] = []
    for token in [inner for token in tokens for inner in (token.inner or (token,))]:
        if ratio := _RATIO.fullmatch(token.text):
            numbers = [int(ratio[1]), int(ratio[2])]
        elif token.word in WORDS["none"] or (
            token.number is not None and token.kind != "money" and "%" not in token.text
        ):
            numbers.append(int(token.number or 0))
        elif numbers and token.word in _PASSING | _FAILING:
            tally["passed" if token.word in _PASSING else "failed"] = numbers[0]
            if len(numbers) == 2:
                tally["total"] = numbers[1]
            numbers = []
    if len(numbers) == 2 and not tally and words_of(tokens) & _PASSING:  # "tests pass (5/5)"
        tally = {"passed": numbers[0], "total": numbers[1]}
    return tally


def identifiers(frame: Frame, before: Tokens) -> Iterator[Claim]:
    """Confirmation numbers and the like. `before` is the label that leads up to the frame."""
    tokens = [inner for token in [*before, *frame.tokens] for inner in (token.inner or (token,))]
    for index, token in enumerate(tokens if not frame.negated else ()):
        if token.start < frame.span[0] or token.is_date or _MEASURE.fullmatch(token.text) or not _has_digit(token):
            continue
        cues = [t for t in tokens[max(0, index - 5) : index] if t.word not in WORDS["be"] | {":", "your", "the", "new"}]
        cued = any(t.word in WORDS["identifier"] for t in cues[-1 if token.kind == "number" else -3 :])
        target = Mention((Term(token.text.lstrip("#"), "name"),))
        if cued and _IDENTIFIER.fullmatch(token.text):
            yield Claim(Form.IDENTIFIER, span_of([*cues[-2:], *frame.tokens]), target=target)
        elif (
            token.kind == "name"
            and len(token.text) > 4
            and not _RATIO.fullmatch(token.text)
            and ":" not in token.text[:3]
        ):
            yield Claim(Form.IDENTIFIER, frame.span, verb="shape", target=target)  # only its shape says that it is one


def figures(frame: Frame) -> Iterator[Claim]:
    """Sums, dates and other exact figures. Small counts, spans of time and estimates are not among them."""
    tokens = [token for token in frame.tokens if token.kind != "aside"]
    if frame.negated or frame.verb is None or words_of(tokens) & (WORDS["estimate"] | WORDS["none"]):
        return
    words = Mention(tuple(Term(t.text) for t in tokens if t.kind in ("word", "name") and t.word not in FUNCTION_WORDS))
    for token, following in zip(tokens, [*tokens[1:], tokens[-1]], strict=True):
        kind: Literal["money", "name", "number"] = (
            "money" if token.kind == "money" or following.word in WORDS["currency"] else "number"
        )
        if token.is_date:
            yield Claim(Form.FIGURE, frame.span, target=words, value=Mention((Term(token.text, "name"),)))
        elif (
            token.kind in ("number", "money")
            and token.number
            and following.word not in WORDS["duration"]
            and "%" not in token.text
        ):
            if kind == "money" or (token.number > 12 and not 1900 <= token.number <= 2100):
                yield Claim(
                    Form.FIGURE, frame.span, target=words, value=Mention((Term(token.text, kind, token.number),))
                )
        elif re.fullmatch(r"#\d{2,9}", token.text):
            yield Claim(
                Form.FIGURE,
                frame.span,
                target=words,
                value=Mention((Term(token.text, "number", float(token.text[1:])),)),
            )


def _has_digit(token: Token) -> bool:
    return token.kind in ("name", "number") and any(character.isdigit() for character in token.text)


def inline_output(frame: Frame) -> Iterator[Claim]:
    """'The tool printed "3 rows"'."""
    quoted = [token for token in frame.rest[:3] if token.kind == "quoted"]
    if quoted and introduces_output(frame):
        yield output(quoted[0].text, frame.span)


def introduces_output(frame: Frame) -> bool:
    words = words_of(frame.tokens)
    personal = bool(words_of(frame.subject) & {"i", "you", "we"})
    is_source = frame.verb is None or frame.sense == "be" or actor(frame.subject) != "thing" or "log" in words
    return bool(words & WORDS["output"]) and not personal and not frame.negated and is_source


def output(text: str, span: Span) -> Claim:
    return Claim(Form.OUTPUT, span, target=Mention((Term(text.lower(), "quoted"),)))


def speaks_of_tests(tokens: list[Token]) -> bool:
    return any(token.word in WORDS["test"] | {"testing"} or "test" in token.text.split() for token in tokens)
