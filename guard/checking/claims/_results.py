"""Constructions that report what a tool answered: success, a tally of tests, a reference, quoted output."""

from __future__ import annotations

import re
from collections.abc import Iterator

from denial_guard.checking.claims._claims import Claim, Output, Reference, Success, TestResult
from denial_guard.checking.claims._clauses import Clause
from denial_guard.checking.claims._lexicon import FUNCTION_WORDS, WORDS
from denial_guard.checking.claims._phrases import Phrase, phrases
from denial_guard.checking.claims._predicates import BE
from denial_guard.checking.claims._tokens import Token, flattened

_PASS = r"(?:pass(?:es|ed|ing)?|green|succeeded)\b"
_FILLER = r"(?:(?:tests?|specs?|are|is|were|have|has|now|still|all|the|remaining|unit|existing) ){0,4}"
_SOME_PASS = re.compile(rf"\b(\d+)(?:(?:/| of | out of )(?:the )?(\d+))? {_FILLER}{_PASS}")
_SOME_FAIL = re.compile(rf"\b(\d+)(?: of (?:the )?\d+)? {_FILLER}(?:fail(?:s|ed|ing|ures?)?)\b")
_ALL_PASS = re.compile(rf"\b(?:{'|'.join(WORDS['test'])}|everything|they|all) {_FILLER}{_PASS}|\bno (?:test )?failures")
_PAST_RUN = frozenset({"before", "first", "initially", "earlier", "previously", "originally", "until", "had"})

_ID = re.compile(r"#?(?=.*\d)[a-z0-9]+(?:[-_][a-z0-9]+){0,5}")
_NOT_AN_ID = re.compile(r"\d+(?:st|nd|rd|th|[a-z]{1,2}|(?:-[a-z]+)+)|[\d-]*-\d\d|v\d.*|(?:utf|sha|iso|rfc|cve)-?\d.*")
_HASH = re.compile(r"[0-9a-f]{7,40}")
_HOW_NEAR = 5


def tests_pass(clause: Clause) -> Iterator[Claim]:
    """ "All 12 tests pass", "the suite is green", "2 of 8 failed"."""
    if (
        clause.context.isdisjoint(WORDS["test"])
        or "not" in clause.words
        or not _PAST_RUN.isdisjoint(
            clause.words | (clause.context & {"before"} if {"was", "were"} & clause.words else set())
        )
    ):
        return
    said = " ".join(map(_spelled, clause.tokens))
    passing, failing, all_pass = _SOME_PASS.search(said), _SOME_FAIL.search(said), _ALL_PASS.search(said)
    if not (found := passing or failing or all_pass) or _is_a_subset(clause, said[: found.end()]):
        return
    passed, failed = int(passing[1]) if passing else None, int(failing[1]) if failing else None
    if "both" in clause.words and not passing and not failing:
        return
    if passing and passing[2]:
        every = passing[1] == passing[2]
    else:
        every = failed == 0 or (not failing and bool(all_pass) and (not passing or "all" in clause.words))
    yield TestResult(span=clause.span, all_pass=every and "except" not in clause.context, passed=passed, failed=failed)


def _spelled(token: Token) -> str:
    if token.number is not None and token.kind != "money":
        return f"{token.number:.0f}"
    return token.text.split()[-1] if token.text.strip() else "_"


def _is_a_subset(clause: Clause, said: str) -> bool:
    """ "The new tests pass", "the other tests pass" and "the tests in a.py pass" say nothing of the rest."""
    parsed = clause.predicate
    subject = phrases(parsed.subject if parsed and parsed.subject else ())
    known = WORDS["test"] | WORDS["whole_suite"]
    narrowed = any(
        term.number is None and _spelled(term) not in known
        for it in subject
        for term in it.all_terms()
        if "/" not in term.text or not term.text[0].isdigit()
    )
    return narrowed or bool(re.search(r"\b(?:other|rest|some|most|those|these)\b", said))


def succeeded(clause: Clause) -> Iterator[Claim]:
    """ "The deploy succeeded", "the migration applied cleanly", "all steps ran without errors"."""
    parsed = clause.predicate
    if parsed is None or parsed.negated or parsed.first_person or not parsed.subject:
        return
    is_complete = parsed.verb is BE and any(token.word in WORDS["complete"] for token in parsed.rest[:1])
    ended = parsed.verb.lemma in ("complete", "finish", "run", "apply", "process") and clause.has("smoothly")
    worked = parsed.verb.sense == "succeed" and (parsed.is_past or parsed.verb.lemma != "work")
    if is_complete or ended or worked:
        manner = frozenset({"flawlessly"}) & clause.words
        for subject in phrases(parsed.subject):
            if not subject.is_none and subject.marks.isdisjoint(WORDS["some"]):
                yield Success(span=clause.span, target=Phrase(subject.terms, subject.marks | manner, subject.count))


def printed(clause: Clause) -> Iterator[Claim]:
    """ "The command printed `OK`." """
    for before, token in zip(clause.tokens, clause.tokens[1:], strict=False):
        if before.word in WORDS["output"] and token.kind == "quoted" and clause.predicate and clause.predicate.is_past:
            yield Output(span=clause.span, text=token.text)


def references(sentence: list[Token]) -> Iterator[tuple[Token, Reference]]:
    """ "Your confirmation number is RF-88213", "filed as #88"."""
    tokens = flattened(sentence)
    if any(token.word in WORDS["instance"] for token in tokens):
        return
    for position, token in enumerate(tokens):
        if (
            token.kind in ("name", "number", "quoted")
            and _ID.fullmatch(token.text)
            and not _NOT_AN_ID.fullmatch(token.text)
        ):
            lead = tokens[max(0, position - _HOW_NEAR) : position]
            is_receipt = any(before.word in WORDS["identifier"] - {"id", "number", "code"} for before in lead)
            if start := _handed_over(lead, token):
                yield token, Reference(span=(start.start, token.end), id=token.text.lstrip("#"), is_receipt=is_receipt)


def _handed_over(lead: list[Token], token: Token) -> Token | None:
    """The word with which a sentence presents a token as an id."""
    words = [before for before in lead if before.kind != "mark" and before.word not in ("is", "was", "the", "it")]
    if not words:
        return None
    if token.kind == "number":
        return words[-1] if words[-1].word in ("number", "id", "reference") and len(token.text) > 1 else None
    is_code = (
        token.text.startswith("#")
        or (len(token.text) > 4 and sum(map(str.isdigit, token.text)) > 1)
        or bool(_HASH.fullmatch(token.text))
    )
    introducers = [before for before in words[-3:] if before.word in ("as", "under") or _HASH.fullmatch(token.text)]
    nouns = [before for before in words if before.word in WORDS["identifier"]]
    is_direct = words[-1].word in WORDS["identifier"] or words[-1].word not in FUNCTION_WORDS
    return next(iter(nouns if nouns and is_direct else introducers), None) if is_code else None
