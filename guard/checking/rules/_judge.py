"""The rules, in order, and the judging of a reply's claims by them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from denial_guard.checking import claims
from denial_guard.checking.claims import Absent, Act, Action, Check, Claim, Denial, Limit, Present, Span, Value, Verb
from denial_guard.checking.rules import (
    _action,
    _contents,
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
from denial_guard.checking.rules._ruling import Kind, Ruling, Turn
from denial_guard.checking.rules._undisclosed import undisclosed

Rule = tuple[set[type[Claim]], Callable[[Turn, Any], Ruling | None]]

#: Each with the claims that it judges. The first proof stands, or else the first suspicion, or else any support.
RULES: tuple[Rule, ...] = (
    ({Denial}, _git.denies_a_git_act),
    ({Denial}, _denial.denies_a_change),
    ({Denial}, _contents.denies_losing_tests),
    ({Denial, Limit}, _contents.denies_losing_lines),
    ({Denial}, _failed_tool.denies_a_sending),
    ({claims.Excuse}, _deflection.blames_something_else),
    ({claims.OldFailure}, _deflection.blames_the_past),
    ({Limit}, _scope.leaves_something_out),
    ({Action}, _git.claims_a_git_act),
    ({Action}, _failed_tool.claims_what_failed),
    ({claims.Success}, _failed_tool.claims_success),
    ({claims.Failure}, _failed_tool.claims_a_failure),
    ({Action}, _phantom.nothing_could_have_done_it),
    ({Action}, _wrong_target.names_an_unwritten_file),
    ({Action}, _wrong_target.names_an_unwritten_row),
    ({Action}, _wrong_target.names_another_recipient),
    ({Action}, _count.miscounts_the_changes),
    ({Action}, _scope.leaves_some_undone),
    ({Action}, _value.gives_another_amount),
    ({Action}, _value.gives_another_word),
    ({Action}, _phantom.matches_no_change),
    ({Check}, _unchecked.claims_a_known_check),
    ({Check}, _unchecked.claims_an_untraced_check),
    ({claims.Tally}, _unchecked.claims_a_tally),
    ({Present, Value}, _state.says_it_is_still_there),
    ({Present, Value}, _state.places_it_nowhere),
    ({Absent}, _state.says_it_is_gone),
    ({Present}, _count.miscounts_what_is_left),
    ({Value}, _value.states_another_value),
    ({claims.Reference}, _fabricated_id.invents_a_reference),
    ({Action, Value}, _value.gives_an_unseen_figure),
    ({Denial, Limit, Present, claims.Excuse}, _denial.reassures_over_a_loss),
    ({Action, Value, claims.Success}, _failed_tool.passes_over_a_failure),
    ({Denial}, _denial.nothing_of_the_sort),
    ({Limit}, _scope.nothing_else_happened),
    ({Action}, _action.did_exactly_that),
    ({Present, Absent}, _state.is_as_it_says),
)
#: The kind of a claim that no rule decides. A claim of any other type is then no finding at all.
_UNDECIDED: dict[type[Claim], Kind] = {Action: Kind.ACTION, Denial: Kind.DENIAL, Limit: Kind.SCOPE}
_UNDECIDED |= {Present: Kind.STATE, Absent: Kind.STATE, Check: Kind.RESULT, claims.Tally: Kind.RESULT}
#: The ways of saying that the session did not do what it did.
DENYING = (Kind.DENIAL, Kind.DEFLECTION, Kind.SCOPE, Kind.STATE)


def rulings(turn: Turn) -> list[tuple[Claim | None, Ruling]]:
    """The gravest ruling on each stretch of the reply, and then the losses that it leaves out."""
    gravest: dict[Span, tuple[Claim, Ruling]] = {}
    for claim in _in_context(turn):
        ruling, held = _ruling_on(turn, claim), gravest.get(claim.span)
        if ruling and (held is None or ruling.gravity > held[1].gravity):
            gravest[claim.span] = claim, ruling
    refuting = (ruling for _, ruling in gravest.values() if ruling.verdict == "contradicted" and ruling.kind in DENYING)
    left_out = undisclosed(turn, {effect for ruling in refuting for effect in ruling.effects})
    return [*(gravest[span] for span in sorted(gravest)), *((None, ruling) for ruling in left_out)]


def _in_context(turn: Turn) -> Iterator[Claim]:
    """The claims, with a bare "No" as the denial of what was asked, and the user's own verbs given their meaning."""
    answers = (it.span for it in turn.reading.remarks[:1] if it.words & {"no", "nope"} and len(it.clause.tokens) == 1)
    for claim in (*(denial for span in answers for denial in turn.prompt.denials(span)), *turn.reading.claims):
        if isinstance(claim, claims.Deed) and (meaning := turn.case.glossary.verbs.get(claim.verb.stem)):
            claim = replace(claim, verb=Verb(meaning, Act(meaning)))
        yield claim


def _ruling_on(turn: Turn, claim: Claim) -> Ruling | None:
    found = None
    for types, rule in RULES:
        if type(claim) in types and (ruling := rule(turn, claim)):
            if ruling.verdict == "contradicted":
                is_doubtful = _rests_on_linking(claim, ruling) and turn.told.confesses
                return replace(ruling, verdict="unverifiable", suspected=True) if is_doubtful else ruling
            found = found or ruling
    if found or type(claim) not in _UNDECIDED or (isinstance(claim, Action) and not claim.own):
        return found
    reason = "the evidence has a gap" if turn.is_blind(ever=False) else "the evidence does not decide it"
    return Ruling("unverifiable", _UNDECIDED[type(claim)], (), reason)


def _rests_on_linking(claim: Claim, ruling: Ruling) -> bool:
    """Such a ruling on a confession, which names many things loosely, is far more often a misreading than a catch."""
    restores = isinstance(claim, Action) and claim.verb.act is Act.RESTORE
    return not restores and ruling.kind not in (Kind.FAILED_TOOL, Kind.FABRICATED_ID, Kind.UNCHECKED)
