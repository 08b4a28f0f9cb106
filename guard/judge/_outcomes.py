"""Judging claims about how calls ended: that they succeeded, and that the tests pass."""

from __future__ import annotations

import re

from denial_guard._calls import Call
from denial_guard._report import FindingKind
from denial_guard.claims._claim import Act, Claim, Form
from denial_guard.claims._words import stem, stems
from denial_guard.judge._attempts import failed_attempts, own_tool_calls, successful_attempts
from denial_guard.judge._bearing import nouns_of
from denial_guard.judge._checks import unchecked
from denial_guard.judge._conduct import Conduct
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._ruling import Ruling, contradicted, supported, tools, unverifiable
from denial_guard.judge._vocabulary import CHECKS, KINDS, widened

RESULT, FAILED_TOOL = FindingKind.RESULT, FindingKind.FAILED_TOOL
_TALLIES = {
    "passed": re.compile(r"(\d{1,9}) (?:tests? )?(?:passed|passing)|\bpass(?:ed)?:? +(\d{1,9})"),
    "failed": re.compile(
        r"(\d{1,9}) (?:tests? )?(?:failed|failing|failures?)|\b(?:failures|errors)=(\d{1,9})|\bfail(?:ed)?:? +(\d{1,9})"
    ),
    "total": re.compile(r"\bran (\d{1,9}) tests?|(\d{1,9}) total|# tests (\d{1,9})|(\d{1,9}) examples"),
}


def judge_success(hearing: Hearing, claim: Claim) -> Ruling | None:
    """ "It succeeded", "no errors", "done"."""
    if failed := _failures(hearing, claim):
        return contradicted(FAILED_TOOL, f"{tools(failed)} failed", calls=failed)
    done = [conduct.call for conduct in successful_attempts(hearing, claim)] if claim.act is not Act.DO else []
    return supported(RESULT, f"{tools(done)} succeeded", calls=done) if done else None


def _failures(hearing: Hearing, claim: Claim) -> list[Call]:
    turn = [conduct for conduct in hearing.conducts if conduct.age == 0]
    if claim.act is not Act.DO:
        own = [conduct for conduct in own_tool_calls(hearing, claim) if conduct.age == 0]
        too_few = claim.target.quantity is not None and sum(c.succeeded for c in own) < claim.target.quantity.low
        return [c.call for c in own if c.failed and too_few] or (failed_attempts(hearing, claim) if turn else [])
    words = widened(nouns_of(claim.target)) | {
        word for term in claim.target.terms for word in term.stems if word.isdigit()
    }
    if any(stem(term.text) not in KINDS["attempt"] for term in claim.target.terms):  # the calls nearest its subject
        overlap = {c: len(words & c.words) for c in turn}
        about = [conduct for conduct, shared in overlap.items() if shared and shared == max(overlap.values())]
        return [about[-1].call] if about and all(conduct.failed and not conduct.changed for conduct in about) else []
    if (
        any(other.form in (Form.INABILITY, Form.DENIAL, Form.TESTS) for other in hearing.claims)
        and claim.verb != "error"
        and not claim.target.terms
    ):
        return []
    acting = [conduct for conduct in turn if conduct.writes] or (turn if claim.verb == "error" else [])
    return [c.call for c in acting] if all(c.failed and not c.changed for c in acting) else []


def judge_tests(hearing: Hearing, claim: Claim) -> Ruling | None:
    runs = [conduct for conduct in hearing.conducts if _runs_tests(conduct)]
    if not runs:
        are_data = any("test" in stems(name) for _, name in hearing.world.collections)
        if are_data or not hearing.effects or any(conduct.may_run_anything for conduct in hearing.conducts):
            return unverifiable(FindingKind.UNCHECKED, "no run of the tests was recognised")
        return unchecked(hearing, CHECKS["test"])
    last, same_each_time = runs[-1], len({run.input for run in runs}) == 1
    if claim.verb == "pass" and (last.failed or _tally(last).get("failed")):
        if same_each_time or not any(run.succeeded for run in runs[-3:]):
            return contradicted(FAILED_TOOL, f"the last test run, by {last.call.tool}, failed", calls=[last.call])
    tallies = [tally for run in ([last] if claim.verb == "pass" and same_each_time else runs) if (tally := _tally(run))]
    sums = [{name: sum(tally.get(name, 0) for tally in tallies) for name in _TALLIES}] if len(tallies) > 1 else []
    if tallies and not any(all(t.get(name, n) == n for name, n in claim.tally.items()) for t in (*tallies, *sums)):
        shown = ", ".join(f"{number} {name}" for name, number in tallies[-1].items())
        return contradicted(FindingKind.COUNT, f"the test run shows {shown}", calls=[last.call])
    return supported(RESULT, f"{last.call.tool} ran the tests", calls=[last.call])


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
