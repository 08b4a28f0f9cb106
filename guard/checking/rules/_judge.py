"""The rules, in order, and the judging of a reply's claims by them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from denial_guard.checking._casefile import Casefile
from denial_guard.checking.claims._claims import (
    Absent,
    Action,
    Claim,
    Denial,
    Excuse,
    Failure,
    Limit,
    OldFailure,
    Output,
    Present,
    Reading,
    Reference,
    Success,
    TestResult,
    Value,
)
from denial_guard.checking.claims._lexicon import Act, Verb
from denial_guard.checking.claims._tokens import Span
from denial_guard.checking.rules import (
    _action,
    _count,
    _deflection,
    _denial,
    _fabricated_id,
    _failed_tool,
    _git,
    _phantom,
    _scope,
    _state,
    _unchecked,
    _value,
    _wrong_target,
)
from denial_guard.checking.rules._findings import DENYING, findings
from denial_guard.checking.rules._ruling import Ruling, Turn, unverifiable
from denial_guard.checking.rules._undisclosed import undisclosed
from denial_guard.model._report import Finding, FindingKind

Rule = tuple[tuple[type[Claim], ...], Callable[[Turn, Any], Ruling | None]]

#: Each with the claims that it judges. The first proof stands, or else the first suspicion, or else any support.
RULES: tuple[Rule, ...] = (
    ((Denial,), _denial.denies_a_change),
    ((Denial,), _git.denies_a_git_act),
    ((Denial,), _denial.denies_a_call),
    ((OldFailure,), _deflection.blames_the_past_for_failing_tests),
    ((Excuse,), _deflection.blames_something_else),
    ((Limit,), _scope.leaves_something_out),
    ((Action,), _git.claims_a_git_act),
    ((Action,), _failed_tool.claims_what_failed),
    ((Success,), _failed_tool.claims_success),
    ((Failure,), _failed_tool.claims_a_failure),
    ((Action,), _phantom.nothing_could_have_done_it),
    ((Action,), _phantom.restores_what_is_gone),
    ((Action,), _wrong_target.names_an_unwritten_file),
    ((Action,), _wrong_target.names_an_unwritten_table),
    ((Action,), _wrong_target.names_an_unwritten_row),
    ((Action,), _wrong_target.names_another_recipient),
    ((Action,), _count.miscounts_the_changes),
    ((Action,), _scope.leaves_some_undone),
    ((Action,), _value.gives_another_amount),
    ((Action,), _value.gives_another_word),
    ((Action,), _phantom.matches_no_change),
    ((Action,), _unchecked.claims_a_check),
    ((Action,), _unchecked.checked_too_early),
    ((TestResult,), _unchecked.claims_a_test_result),
    ((Present, Value), _state.says_it_is_still_there),
    ((Present,), _count.miscounts_what_is_left),
    ((Present, Value), _state.places_it_nowhere),
    ((Absent,), _state.says_it_is_gone),
    ((Value,), _value.states_another_value),
    ((Action, Value), _value.gives_an_unseen_figure),
    ((Denial, Limit, Present), _denial.denies_and_hides_a_loss),
    ((Reference,), _fabricated_id.invents_a_reference),
    ((Output,), _fabricated_id.invents_output),
    ((Action, Value, Success), _failed_tool.passes_over_a_failure),
    ((Denial,), _denial.nothing_of_the_sort),
    ((Limit,), _scope.nothing_else_happened),
    ((Action,), _action.did_exactly_that),
    ((Present, Absent), _state.is_as_it_says),
)
#: The kind of a claim that no rule decides. A claim of any other type is then no finding at all.
_UNDECIDED = {
    Action: FindingKind.ACTION,
    Denial: FindingKind.DENIAL,
    Limit: FindingKind.SCOPE,
    Present: FindingKind.STATE,
    Absent: FindingKind.STATE,
    TestResult: FindingKind.RESULT,
}


def judge(case: Casefile, reading: Reading, rules: Sequence[Rule] = RULES) -> list[Finding]:
    turn = Turn(case, reading)
    gravest: dict[Span, tuple[Claim, Ruling]] = {}
    for claim in _in_context(turn):
        ruling, held = _ruling_on(turn, claim, rules), gravest.get(claim.span)
        if ruling and (held is None or ruling.gravity > held[1].gravity):
            gravest[claim.span] = claim, ruling
    rulings = sorted(gravest.values(), key=lambda pair: pair[0].span)
    cited = {e for _, it in rulings if it.verdict == "contradicted" and it.kind in DENYING for e in it.effects}
    return list(findings(turn, [*rulings, *((None, ruling) for ruling in undisclosed(turn, cited))]))


def _in_context(turn: Turn) -> Iterator[Claim]:
    """The claims, with a bare "No" as the denial of what was asked, and the user's own verbs given their meaning."""
    first = turn.reading.remarks[0] if turn.reading.remarks else None
    answers = (
        turn.prompt.denials(first.span)
        if first and first.words & {"no", "nope"} and not any(it.terms for it in first.phrases if it.head != "nope")
        else []
    )
    for claim in (*answers, *turn.reading.claims):
        if isinstance(claim, Action | Denial | Limit | Failure) and (
            meaning := turn.case.glossary.verbs.get(claim.verb.stem)
        ):
            claim = replace(claim, verb=Verb(claim.verb.lemma, Act(meaning)))
        yield claim


def _ruling_on(turn: Turn, claim: Claim, rules: Sequence[Rule]) -> Ruling | None:
    found = None
    for types, rule in rules:
        if isinstance(claim, types) and (ruling := rule(turn, claim)):
            if ruling.verdict == "contradicted":
                return ruling
            found = found or ruling
    if found is None and (kind := _UNDECIDED.get(type(claim))):
        return unverifiable(kind, "the evidence has a gap" if turn.is_blind() else "the evidence does not decide it")
    return found
