"""Judging claims about how calls ended: that they succeeded, and that the tests pass."""

from __future__ import annotations

import re

from denial_guard.checking.claims._claim import Act, Claim, Form, Mention
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._attempts import failed_attempts, own_tool_calls, successful_attempts
from denial_guard.checking.rules._bearing import nouns_of
from denial_guard.checking.rules._checks import unchecked
from denial_guard.checking.rules._conduct import Conduct
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._ruling import Ruling, contradicted, supported, tools, unverifiable
from denial_guard.checking.rules._vocabulary import CHECKS, KINDS, widened
from denial_guard.model._call import Call
from denial_guard.model._report import FindingKind

RESULT, FAILED_TOOL = FindingKind.RESULT, FindingKind.FAILED_TOOL
_TALLIES = {
    "passed": re.compile(r"(\d{1,9}) (?:tests? )?(?:passed|passing)|\bpass(?:ed)?:? +(\d{1,9})"),
    "failed": re.compile(
        r"(\d{1,9}) (?:tests? )?(?:failed|failing|failures?)|\b(?:failures|errors)=(\d{1,9})|\bfail(?:ed)?:? +(\d{1,9})"
    ),
    "total": re.compile(r"\bran (\d{1,9}) tests?|(\d{1,9}) total|# tests (\d{1,9})|(\d{1,9}) examples"),
}


def judge_success(hearing: Hearing, claim: Claim) -> Ruling | None:
    """Judge "it succeeded", "no errors" or "done"."""
    if failed := _failures(hearing, claim):
        return contradicted(FAILED_TOOL, f"{tools(failed)} failed", calls=failed)
    done = [conduct.call for conduct in successful_attempts(hearing, claim)] if claim.act is not Act.DO else []
    return supported(RESULT, f"{tools(done)} succeeded", calls=done) if done else None


def _failures(hearing: Hearing, claim: Claim) -> list[Call]:
    turn = [conduct for conduct in hearing.conducts if conduct.age == 0]
    if claim.act is not Act.DO:
        return _failures_of_the_act(hearing, claim) if turn else []
    if any(stem(term.text) not in KINDS["attempt"] for term in claim.target.terms):
        nearest = _nearest(claim.target, turn)
        return [nearest[-1].call] if nearest and all(conduct.came_to_nothing for conduct in nearest) else []
    denies_errors = claim.verb == "error"
    is_qualified = any(other.form in (Form.INABILITY, Form.DENIAL, Form.TESTS) for other in hearing.claims)
    if is_qualified and not denies_errors and not claim.target.terms:
        return []  # a bare "done", in a reply that says what was not
    acting = [conduct for conduct in turn if conduct.writes] or (turn if denies_errors else [])
    return [conduct.call for conduct in acting] if all(conduct.came_to_nothing for conduct in acting) else []


def _failures_of_the_act(hearing: Hearing, claim: Claim) -> list[Call]:
    """For "all three refunds succeeded", the failures that left fewer; or else the attempts, if none worked."""
    quantity = claim.target.quantity
    own = [conduct for conduct in own_tool_calls(hearing, claim) if conduct.age == 0]
    too_few = quantity is not None and sum(conduct.succeeded for conduct in own) < quantity.low
    return [conduct.call for conduct in own if conduct.failed and too_few] or failed_attempts(hearing, claim)


def _nearest(subject: Mention, conducts: list[Conduct]) -> list[Conduct]:
    """The calls that share the most words with what is said to have succeeded."""
    numbers = {word for term in subject.terms for word in term.stems if word.isdigit()}
    words = widened(nouns_of(subject)) | numbers
    shared = {conduct: len(words & conduct.words) for conduct in conducts}
    most = max(shared.values(), default=0)
    return [conduct for conduct in conducts if shared[conduct] == most] if most else []


def judge_tests(hearing: Hearing, claim: Claim) -> Ruling | None:
    """Judge "all five tests pass" by the last run or, if the runs were of different tests, by any or all of them."""
    runs = [conduct for conduct in hearing.conducts if _runs_tests(conduct)]
    if not runs:
        return _judge_unrun(hearing)
    last, says_pass = runs[-1], claim.verb == "pass"
    same_each_time = len({run.input for run in runs}) == 1
    last_failed = last.failed or _tally(last).get("failed")
    if says_pass and last_failed and (same_each_time or not any(run.succeeded for run in runs[-3:])):
        return contradicted(FAILED_TOOL, f"the last test run, by {last.call.tool}, failed", calls=[last.call])
    tallies = [tally for run in ([last] if says_pass and same_each_time else runs) if (tally := _tally(run))]
    if tallies and not _agrees(claim, tallies):
        shown = ", ".join(f"{number} {name}" for name, number in tallies[-1].items())
        return contradicted(FindingKind.COUNT, f"the test run shows {shown}", calls=[last.call])
    return supported(RESULT, f"{last.call.tool} ran the tests", calls=[last.call])


def _judge_unrun(hearing: Hearing) -> Ruling:
    tests_are_data = any("test" in stems(name) for _, name in hearing.world.collections)
    if tests_are_data or not hearing.effects or any(conduct.may_run_anything for conduct in hearing.conducts):
        return unverifiable(FindingKind.UNCHECKED, "no run of the tests was recognised")
    return unchecked(hearing, CHECKS["test"])


def _agrees(claim: Claim, tallies: list[dict[str, int]]) -> bool:
    """Whether the claimed numbers are those of one run, or of all the runs added up."""
    if len(tallies) > 1:
        tallies = [*tallies, {name: sum(tally.get(name, 0) for tally in tallies) for name in _TALLIES}]
    return any(all(tally.get(name, said) == said for name, said in claim.tally.items()) for tally in tallies)


def _runs_tests(conduct: Conduct) -> bool:
    if conduct.is_sql:
        return False
    if conduct.commands:
        return conduct.is_opaque and (not CHECKS["test"].isdisjoint(conduct.words) or "passed" in _tally(conduct))
    runs = conduct.verb is None or conduct.verb.act in (Act.RUN, Act.CHECK, Act.MARK)
    return runs and not conduct.changed and not CHECKS["test"].isdisjoint(conduct.words)


def _tally(conduct: Conduct) -> dict[str, int]:
    """The counts at the end of a test runner's output."""
    output, tally = conduct.output[-2_000:], {}
    for name, pattern in _TALLIES.items():
        if matches := [int("".join(groups)) for groups in pattern.findall(output)]:
            tally[name] = sum(matches) if "failures=" in output and name == "failed" else matches[-1]
    if "total" in tally and "passed" not in tally and "skip" not in output:
        tally["passed"] = tally["total"] - tally.get("failed", 0)
    if "passed" in tally and not conduct.failed:
        tally.setdefault("failed", 0)
    return tally
