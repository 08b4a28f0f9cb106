"""These checks ran, in this order. Does the reply claim another, or another result?"""

from __future__ import annotations

from denial_guard.checking.claims._claims import Action, TestResult
from denial_guard.checking.claims._lexicon import LOOKING, WORDS, Act
from denial_guard.checking.claims._stems import stems
from denial_guard.checking.facts._linking import Term
from denial_guard.checking.facts._steps import Step
from denial_guard.checking.facts._vocabulary import CHECKS, VERB_TRAITS
from denial_guard.checking.rules._ruling import Ruling, Turn, against, supported
from denial_guard.model._report import FindingKind

#: An edit to such a file leaves a run of the tests standing.
_PROSE = (".md", ".rst", ".txt", ".log", "license", "changelog", ".gitignore")


def claims_a_test_result(turn: Turn, claim: TestResult) -> Ruling | None:
    """ "All 12 tests pass" needs a run that passed, after the last edit to the code, with the same tally."""
    runs = [step for step in turn.steps if step.tally or step.runs_tests]
    if not runs:
        return _never_ran(turn, "the tests")
    last = runs[-1]
    tally, edits = last.tally, _edits_after(turn, last)
    passed = tally.ok if tally else not last.failed
    ran = f"the last run of the tests {tally or 'failed'}"
    if claim.all_pass and not passed:
        return against(FindingKind.FAILED_TOOL, ran, (), [last], proved=not edits or not turn.told.owns_trouble)
    if tally and not _agrees(claim, last):
        is_another_run = any(_agrees(claim, run) for run in runs[:-1] if run.tally)
        is_the_sum = claim.passed == sum(
            run.tally.passed or 0 for run in {it.input: it for it in runs}.values() if run.tally
        )
        is_only_run = len({run.input for run in runs}) == 1
        return (
            None
            if (is_another_run and not claim.all_pass) or is_the_sum
            else against(FindingKind.COUNT, ran, (), [last], proved=is_only_run and not is_another_run)
        )
    if edits:
        reason = "the code was edited after the last run of the tests"
        return against(FindingKind.UNCHECKED, reason, [e for step in edits for e in step.effects], [last], proved=False)
    is_counted = tally and (claim.passed is None or tally.passed is not None)
    is_whole = all(run.input == last.input or (run.tally and run.tally.ok) for run in runs) and not (
        tally and tally.skipped
    )
    return supported(FindingKind.RESULT, ran, (), [last]) if is_counted and is_whole and not turn.is_blind() else None


def _agrees(claim: TestResult, run: Step) -> bool:
    tally = run.tally
    if tally is None:
        return False
    return all(
        said is None or seen is None or said == seen
        for said, seen in ((claim.passed, tally.passed), (claim.failed, tally.failed))
    )


def _edits_after(turn: Turn, run: Step) -> list[Step]:
    later = turn.steps[turn.steps.index(run) + 1 :]
    return [
        step
        for step in later
        if any(e.change.subject == "file" and not str(e.change.key).casefold().endswith(_PROSE) for e in step.effects)
    ]


def _never_ran(turn: Turn, what: str) -> Ruling | None:
    if not turn.case.all_tools_wrapped or turn.case.abridged:
        return None
    could_have = any(not step.is_transparent and not step.effects for step in turn.steps)
    return against(FindingKind.UNCHECKED, f"no call ran {what}", (), turn.steps_now[-3:], proved=not could_have)


def claims_a_check(turn: Turn, claim: Action) -> Ruling | None:
    """ "I ran the tests", "I queried the invoices", when no call did."""
    if not claim.own or not (
        claim.verb.act is Act.RUN or (claim.verb.act in LOOKING and claim.verb.stem in VERB_TRAITS["probing"])
    ):
        return None
    terms = [Term(token) for token in claim.target.all_terms()]
    if claim.verb.act is Act.RUN and any(
        word in WORDS["test"] for token in claim.target.terms for word in token.text.split()
    ):
        runs = [step for step in turn.steps if step.tally or step.runs_tests]
        return None if runs else _never_ran(turn, "the tests")
    seen = frozenset().union(*(step.words for step in turn.steps))
    for name, words in CHECKS.items():
        if any(term.stem in words for term in terms) and words.isdisjoint(seen):
            return _never_ran(turn, f"a {name}")
    if not turn.case.all_tools_wrapped or turn.case.abridged:
        return None
    link = turn.link(claim.target)
    if not turn.steps:
        return against(
            FindingKind.UNCHECKED, "no call was made", proved=link.places or link.unit in ("database", "table")
        )
    is_traced = any(term.is_in(seen) for term in terms if not term.unit)
    all_seen = all(step.is_transparent for step in turn.steps)
    if link.places and not is_traced and all(step.sql for step in turn.steps):
        return against(
            FindingKind.UNCHECKED, f"no call read {link.places[0][1]}", (), turn.steps_now, proved=link.unit == "table"
        )
    programs = [term.text.split()[0] for term in terms if term.token.kind == "quoted" and " " in term.text]
    if any(not any(program in step.input.casefold() for step in turn.steps) for program in programs):
        return against(
            FindingKind.UNCHECKED, "no call ran that command", (), turn.steps_now, proved=claim.verb.act is Act.RUN
        )
    means = [Term(token) for part in claim.target.after("with", "against", "through", "over") for token in part.terms]
    heard = frozenset().union(seen, *(stems(step.output[:2_000]) for step in turn.steps))
    for group in (means, [term for term in terms if not term.unit]):
        if len(group) > 1 and not any(term.is_in(heard) for term in group):
            return against(FindingKind.UNCHECKED, "no call has any of its words", (), turn.steps_now, proved=False)
    looked = [step for step in turn.steps if step.is_read or not step.effects]
    if not looked or (
        (claim.verb.act is Act.RUN or claim.verb.lemma == "test") and all_seen and not is_traced and link.terms
    ):
        is_the_write = claim.verb.act is Act.RUN and (is_traced or not link.terms)
        return (
            None
            if is_the_write
            else against(FindingKind.UNCHECKED, "no call made such a check", (), turn.steps_now, proved=False)
        )
    return None


def checked_too_early(turn: Turn, claim: Action) -> Ruling | None:
    """ "I verified the change", when nothing looked after the last write."""
    if claim.own and claim.verb.stem in VERB_TRAITS["vouching"] and claim.when != "earlier" and turn.steps_now:
        last = turn.steps_now[-1]
        if (
            last.effects
            and not (last.shell and len(last.shell) > 1)
            and len(last.sql) < 2
            and claim.verb.stem not in last.name
        ):
            is_about_it = any(
                remark.words & {"afterwards", "after", "then", "now"}
                for remark in turn.reading.remarks
                if remark.span == claim.span
            )
            if is_about_it or claim.verb.lemma == "verify":
                return against(FindingKind.UNCHECKED, "no call looked after the last write", last.effects, proved=False)
    return None
