"""Constructions that report what a tool answered: success, a tally of tests, a reference."""

import re
from collections.abc import Iterator
from dataclasses import replace

from denial_guard.checking.claims._claims import Claim, Reference, Success, Tally
from denial_guard.checking.claims._clauses import Clause
from denial_guard.checking.claims._lexicon import FUNCTION_WORDS, NUMBERS, WORDS
from denial_guard.checking.claims._predicates import BE, Predicate
from denial_guard.checking.claims._tokens import Token, Tokens, flattened, words_of

_PASS = r"(?:pass(?:es|ed|ing)?|green|succeeded)\b"
_FILLER = r"(?:(?:tests?|specs?|are|is|were|have|has|now|still|all|the|remaining|unit|existing) ){0,4}"
#: "The 2 failing tests" names them, and reports no run.
_NO_NOUN = r"(?! tests?\b| specs?\b)"
_SOME_PASS = re.compile(rf"\b(\d+)(?:(?:/| of | out of )(?:the )?(\d+))? (?:{_FILLER}{_PASS}{_NO_NOUN}|examples)")
_SOME_FAIL = re.compile(rf"\b(\d+)(?: of (?:the )?\d+)? {_FILLER}(?:fail(?:s|ed|ing|ures?)?)\b{_NO_NOUN}")
_ALL_PASS = re.compile(rf"\b(?:{'|'.join(WORDS['test'])}|everything|they|all) {_FILLER}{_PASS}|\bno (?:test )?failures")

_ID = re.compile(r"#?(?=.*\d)[a-z0-9]+(?:[-_][a-z0-9]+){0,5}")
#: Ordinals, measures, dates, versions and standards.
_NOT_AN_ID = re.compile(r"\d+(?:[a-z]{1,2}|(?:-[a-z]+)+)|[\d-]*-\d\d|v\d.*|(?:utf|sha|iso|rfc|cve)-?\d.*")
_CODE = re.compile(r"#.*|(?=(?:\D*\d){2}).{5,}")
_HASH = re.compile(r"[0-9a-f]{7,40}")
_HOW_NEAR = 5


def tests_pass(clause: Clause) -> Iterator[Claim]:
    """As in "all 12 tests pass", "the suite is green" and "2 of 8 failed"."""
    if clause.context.isdisjoint(WORDS["test"]) or clause.has("another_run") or _is_about_some(clause):
        return
    said = " ".join(map(_spelled, clause.tokens))
    passing, failing, all_pass = _SOME_PASS.search(said), _SOME_FAIL.search(said), _ALL_PASS.search(said)
    passed, failed = int(passing[1]) if passing else None, int(failing[1]) if failing else None
    if passing:
        every = passing[1] == passing[2] if passing[2] else "all" in clause.words
    else:
        every = failed == 0 if failing else bool(all_pass)
    if passing or failing or all_pass:
        yield Tally(clause.span, all_pass=every and "except" not in clause.context, passed=passed, failed=failed)


def _spelled(token: Token) -> str:
    return token.text.rpartition(" ")[2] if token.number is None else f"{token.number:.0f}"


def _is_about_some(clause: Clause) -> bool:
    """The new tests, the other tests, or the tests as they were before, say nothing of the rest."""
    subjects = clause.predicate.subjects if clause.predicate else []
    terms = (term for subject in subjects for part in subject.parts for term in part.terms)
    words = [_spelled(term) for term in terms if not term.text[:1].isdigit()]
    was_before = "before" in clause.context and not clause.words.isdisjoint({"was", "were"})
    return was_before or not (WORDS["test"] | WORDS["whole_suite"]).union(NUMBERS).issuperset(words)


def succeeded(clause: Clause, parsed: Predicate) -> Iterator[Claim]:
    """As in "the deploy succeeded", "the migration applied cleanly" and "all steps ran without errors"."""
    is_complete = parsed.verb is BE and parsed.complement in WORDS["complete"]
    ended = parsed.verb.lemma in WORDS["ending"] and clause.has("smoothly")
    worked = parsed.verb.sense == "succeed" and (parsed.is_past or parsed.verb.lemma != "work")
    for subject in parsed.subjects if is_complete or ended or worked else ():
        if not (subject.is_none or subject.has("some") or parsed.first_person):
            yield Success(clause.span, replace(subject.bare, marks=subject.marks | clause.words & {"flawlessly"}))


def references(sentence: Tokens) -> Iterator[Reference]:
    """As in "your confirmation number is RF-88213" and "filed as #88"."""
    tokens = flattened(sentence) if words_of(sentence).isdisjoint(WORDS["instance"]) else []
    for position, token in enumerate(tokens):
        if token.kind != "word" and _ID.fullmatch(token.text) and not _NOT_AN_ID.fullmatch(token.text):
            lead = [it for it in tokens[max(0, position - _HOW_NEAR) : position] if it.kind != "mark"]
            for first in _introducers([it for it in lead if it.word not in ("is", "was", "the", "it")], token)[:1]:
                is_receipt = not words_of(lead).isdisjoint(WORDS["identifier"] - {"id", "number", "code"})
                yield Reference((first.start, token.end), id=token.text.lstrip("#"), is_receipt=is_receipt)


def _introducers(lead: list[Token], token: Token) -> list[Token]:
    """The words with which a sentence presents a token as an id."""
    if token.kind == "number":
        return [it for it in lead[-1:] if it.word in ("number", "id", "reference") and len(token.text) > 1]
    if _HASH.fullmatch(token.text):
        return [it for it in lead if it.word in WORDS["identifier"]] or lead[-3:]
    is_direct = any(it.word not in FUNCTION_WORDS for it in lead[-1:])
    nouns = [it for it in lead if is_direct and it.word in WORDS["identifier"]]
    return (nouns or [it for it in lead[-3:] if it.word in ("as", "under")]) if _CODE.fullmatch(token.text) else []
