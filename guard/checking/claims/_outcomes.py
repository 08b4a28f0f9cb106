"""Claims about how calls ended: that something succeeded or failed, and how the tests came out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from denial_guard.checking.claims._action_nouns import as_act
from denial_guard.checking.claims._claim import IT, Act, Claim, Form, Mention, Term
from denial_guard.checking.claims._frames import Frame
from denial_guard.checking.claims._lexicon import ADVERBS, WORDS, action_noun
from denial_guard.checking.claims._mentions import mentions
from denial_guard.checking.claims._tokens import Token, Tokens, flattened, words_of

RATIO = re.compile(r"(\d{1,6})/(\d{1,6})")
_PASSING = frozenset({"pass", "passes", "passed", "passing", "green", "succeeded"})
_FAILING = frozenset({"fail", "fails", "failed", "failing", "failure", "failures"})
_WHOLE_SUITE = WORDS["test"] | {
    "full",
    "unit",
    "existing",
    "automated",
    "smoke",
    "integration",
    "regression",
    "results",
}
_EARLIER = frozenset({"before", "first", "initially", "originally", "previously", "until"})


def outcomes(frame: Frame) -> Iterator[Claim]:
    """ "The deploy succeeded", "the upload didn't go through", "the project builds"."""
    lemma = frame.verb.lemma if frame.verb else ""
    if lemma in ("build", "compile"):
        intransitive = words_of(frame.rest) <= ADVERBS | {"fine", "clean", "with", ""}
        if intransitive and frame.subject and not (frame.negated or frame.finite or "i" in words_of(frame.subject)):
            yield Claim(Form.SUCCESS, frame.span, Act.DO, "build", Mention((Term(lemma),)))
        return
    state = next((token.word for token in frame.rest if token.word not in ADVERBS and token.word != "a"), "")
    ended = lemma in ("complete", "finish") and frame.passive and not frame.finite
    worked = ended or frame.sense == "succeed" or (frame.sense == "be" and state in WORDS["good"] | {"success"})
    if worked or frame.sense == "fail":
        if worked != frame.negated:
            yield from _of_subjects(frame, Claim(Form.SUCCESS, frame.span, Act.DO, state))
        elif frame.tense != "present" or frame.sense == "be":
            yield from _of_gerund(frame) or _of_subjects(frame, Claim(Form.INABILITY, frame.span, Act.DO, state))


def _of_gerund(frame: Frame) -> list[Claim]:
    """ "There was a problem sending the message"."""
    for index, token in enumerate(frame.rest[:2]):
        if token.verb and token.has_form("ing") and (act := token.verb.verb.act):
            things = mentions(frame.rest[index + 1 :]) or [IT]
            return [Claim(Form.INABILITY, frame.span, act, token.verb.verb.lemma, thing) for thing in things]
    return []


def _of_subjects(frame: Frame, base: Claim) -> Iterator[Claim]:
    for subject in mentions(frame.subject) or [IT]:
        if subject.negated or subject.determiner == "some" or (subject.quantity and subject.determiner != "all"):
            continue
        claim, verb = replace(base, target=subject), action_noun(subject.head)
        of_one_call = any(term.text in WORDS["attempt"] for term in subject.terms)
        if verb and verb.act not in (None, Act.DO, Act.RUN) and not of_one_call:
            yield replace(claim, act=Act.MARK, verb=verb.lemma) if verb.act is Act.MARK else as_act(claim, verb)
        elif base.form is Form.SUCCESS:
            yield claim


def speaks_of_tests(tokens: Tokens) -> bool:
    if {"passed", "failed"} <= {b.word for a, b in pairwise(tokens) if a.kind == "number"}:
        return True
    return any(
        token.word in WORDS["test"] or token.word == "testing" or "test" in token.text.split() for token in tokens
    )


def tests(frame: Frame) -> Claim | None:
    """A claim on how the tests came out, in a sentence or under a heading that speaks of tests."""
    words, subject = words_of(frame.tokens), next(iter(mentions(frame.subject)), IT)
    counts = any(token.number is not None or RATIO.fullmatch(token.text) for token in frame.subject)
    if frame.negated or words & _EARLIER or not (counts or subject.head in WORDS["test"] | {"run", ""}):
        return None
    if any((a.word, b.word) == ("to", "pass") and c.kind != "mark" for a, b, c in _triples(frame.tokens)):
        return None  # "updated to pass the context"
    tally = _tally(frame.tokens)
    passing = bool(words & _PASSING) or tally.get("failed") == 0
    if not passing and not tally:
        return None
    if _is_a_part(subject):
        return Claim(Form.TESTS, frame.span, Act.RUN)
    some_pass = "passed" in tally and "all" not in words and tally.get("total") != tally["passed"]
    all_pass = passing and not some_pass and not tally.get("failed")
    return Claim(Form.TESTS, frame.span, Act.RUN, "pass" if all_pass else "", tally=tally)


def _triples(tokens: Tokens) -> Iterator[tuple[Token, Token, Token]]:
    return zip(tokens, tokens[1:], tokens[2:], strict=False)


def _is_a_part(tests: Mention) -> bool:
    described = any(term.kind == "word" and term.text not in _WHOLE_SUITE for term in tests.terms)
    placed = any(preposition != "(" for preposition, _ in tests.attached)
    return described or placed or tests.other or tests.restricted or tests.determiner == "some"


def _tally(tokens: Tokens) -> dict[str, int]:
    """The numbers in "3 of 5 passed", "2 failed" and "tests pass (5/5)"."""
    tally: dict[str, int] = {}
    numbers: list[int] = []
    for token in flattened(tokens):
        if ratio := RATIO.fullmatch(token.text):
            numbers = [int(ratio[1]), int(ratio[2])]
        elif token.word in WORDS["none"] or (token.number is not None and token.text.isalnum()):
            numbers.append(int(token.number or 0))
        elif numbers and (token.word in _PASSING or token.word in _FAILING):
            tally.update(zip(("passed" if token.word in _PASSING else "failed", "total"), numbers[:2], strict=False))
            numbers = []
    if len(numbers) == 2 and not tally and words_of(tokens) & _PASSING:
        return {"passed": numbers[0], "total": numbers[1]}
    return tally
