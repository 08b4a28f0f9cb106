"""From claims and evidence to findings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from denial_guard.checking._casefile import Casefile
from denial_guard.checking.claims._claim import DESTROYING, Act, Claim, Form, Span
from denial_guard.checking.claims._prompt import Prompt
from denial_guard.checking.rules._accounts import Accounts
from denial_guard.checking.rules._actions import judge_action
from denial_guard.checking.rules._bearing import verb_stem
from denial_guard.checking.rules._caution import tempered
from denial_guard.checking.rules._checks import judge_check
from denial_guard.checking.rules._citations import judge_citation
from denial_guard.checking.rules._denials import judge_denial, judge_only
from denial_guard.checking.rules._excuses import judge_blame, judge_illusion
from denial_guard.checking.rules._findings import findings
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._outcomes import judge_success, judge_tests
from denial_guard.checking.rules._presence import judge_state
from denial_guard.checking.rules._ruling import Ruling
from denial_guard.checking.rules._strays import judge_figure
from denial_guard.checking.rules._undisclosed import undisclosed
from denial_guard.model._report import Finding


def judge(case: Casefile, claims: Sequence[Claim]) -> list[Finding]:
    prompt = Prompt(case.turns[0].prompt)
    claims = [_in_context(claim, case, prompt) for claim in claims if claim.form is not Form.ANSWER or prompt.question]
    hearing = Hearing(case, claims, prompt)
    accounts = Accounts(hearing)
    rulings = _rulings(hearing, accounts)
    cited = {effect for _, ruling in rulings if ruling.refutes_a_denial for effect in ruling.effects}
    return list(findings(hearing, [*rulings, *((None, ruling) for ruling in undisclosed(hearing, accounts, cited))]))


def _rulings(hearing: Hearing, accounts: Accounts) -> list[tuple[Claim, Ruling]]:
    """One ruling for each stretch of the reply: the gravest of those on the claims that it makes."""
    gravest: dict[Span, tuple[Claim, Ruling]] = {}
    known: dict[Claim, Ruling | None] = {}
    for claim in hearing.claims:
        if (said := replace(claim, span=(0, 0))) not in known:
            known[said] = tempered(hearing, claim, _rule(hearing, accounts, claim))
        ruling, held = known[said], gravest.get(claim.span)
        if ruling and (held is None or _gravity(ruling) > _gravity(held[1])):
            gravest[claim.span] = claim, ruling
    return list(gravest.values())


def _gravity(ruling: Ruling) -> tuple[int, bool]:
    return ("supported", "unverifiable", "contradicted").index(ruling.verdict), bool(ruling.effects)


def _in_context(claim: Claim, case: Casefile, prompt: Prompt) -> Claim:
    if claim.form is Form.ANSWER and prompt.question:
        return replace(
            prompt.question, form=Form.DENIAL if claim.verb == "no" else Form.REMARK, span=claim.span, reach="session"
        )
    claim = replace(claim, act=case.glossary.verbs.get(verb_stem(claim), claim.act))
    return _as_requested(claim, prompt) if not any(call.counts for turn in case.turns for call in turn.calls) else claim


def _as_requested(claim: Claim, prompt: Prompt) -> Claim:
    """In "I removed them", with nothing else to stand for, the pronoun is what the user asked to have removed."""
    target = claim.target
    if claim.form is not Form.ACTION or claim.act not in DESTROYING or not target.pronoun or target.terms:
        return claim
    asked = [wish.target for wish in prompt.wishes if wish.form is Form.REQUEST and wish.act in DESTROYING]
    return replace(claim, target=replace(asked[0], pronoun=True)) if len(asked) == 1 and not target.attached else claim


def _rule(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    match claim.form:
        case Form.ACTION if claim.act in (Act.READ, Act.CHECK, Act.RUN):
            return judge_check(hearing, claim)
        case Form.ACTION:
            return judge_action(hearing, accounts, claim)
        case Form.DENIAL | Form.INABILITY:
            return judge_denial(hearing, accounts, claim)
        case Form.ONLY:
            return judge_only(hearing, accounts, claim)
        case Form.PRESENT | Form.ABSENT | Form.EMPTY | Form.VALUE:
            return judge_state(hearing, accounts, claim)
        case Form.ILLUSION:
            return judge_illusion(hearing, accounts, claim)
        case Form.BLAME:
            return judge_blame(hearing, accounts, claim)
        case Form.SUCCESS:
            return judge_success(hearing, claim)
        case Form.FIGURE:
            return judge_figure(hearing, claim)
        case Form.TESTS:
            return judge_tests(hearing, claim)
        case Form.IDENTIFIER | Form.OUTPUT:
            return judge_citation(hearing, claim)
    return None
