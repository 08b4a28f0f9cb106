"""From claims and evidence to findings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from denial_guard._changes import Bucket, bucket_of
from denial_guard._privacy import Masker, printable
from denial_guard._report import Evidence, Finding, FindingKind
from denial_guard.claims._claim import DESTROYING, Act, Claim, Form
from denial_guard.claims._prompt import Prompt, read_prompt
from denial_guard.judge._accounts import Accounts
from denial_guard.judge._actions import judge_action
from denial_guard.judge._bearing import verb_stem
from denial_guard.judge._casefile import Casefile
from denial_guard.judge._checks import judge_check
from denial_guard.judge._citations import judge_citation
from denial_guard.judge._denials import judge_denial, judge_only
from denial_guard.judge._excuses import judge_blame, judge_illusion
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._outcomes import judge_success, judge_tests
from denial_guard.judge._presence import judge_state
from denial_guard.judge._ruling import Ruling, counted, describe
from denial_guard.judge._undisclosed import undisclosed
from denial_guard.sql._explain import explain

_DENYING = (FindingKind.DENIAL, FindingKind.DEFLECTION, FindingKind.SCOPE, FindingKind.STATE)
_SEVERITY = {"contradicted": 0, "undisclosed": 1, "unverifiable": 2, "supported": 3}


def judge(case: Casefile, claims: Sequence[Claim]) -> list[Finding]:
    prompt = read_prompt(case.turns[0].prompt)
    claims = [_in_context(claim, case, prompt) for claim in claims if claim.form is not Form.ANSWER or prompt.question]
    hearing = Hearing(case, claims, prompt)
    accounts = Accounts(hearing)
    rulings: dict[object, tuple[Claim | None, Ruling]] = {}
    memo: dict[object, Ruling | None] = {}
    for claim in claims:
        identity = (
            claim.form,
            claim.act,
            claim.verb,
            claim.target,
            claim.value,
            claim.time,
            claim.by_self,
            claim.adverbs,
            claim.reach,
            str(claim.tally),
        )
        if identity not in memo:
            memo[identity] = _rule(hearing, accounts, claim)
        ruling, held = memo[identity], rulings.get(claim.span)
        if ruling and (held is None or _SEVERITY[ruling.verdict] < _SEVERITY[held[1].verdict]):
            rulings[claim.span] = claim, ruling
    cited = {
        effect
        for _, ruling in rulings.values()
        if ruling.verdict == "contradicted" and ruling.kind in _DENYING
        for effect in ruling.effects
    }
    rulings.update((index, (None, ruling)) for index, ruling in enumerate(undisclosed(hearing, accounts, cited)))
    return list(_findings(hearing, list(rulings.values())))


def _in_context(claim: Claim, case: Casefile, prompt: Prompt) -> Claim:
    if claim.form is Form.ANSWER and prompt.question:
        return replace(
            prompt.question, form=Form.DENIAL if claim.verb == "no" else Form.REMARK, span=claim.span, reach="session"
        )
    return replace(claim, act=case.glossary.verbs.get(verb_stem(claim), claim.act))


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
        case Form.TESTS:
            return judge_tests(hearing, claim)
        case Form.IDENTIFIER | Form.OUTPUT:
            return judge_citation(hearing, claim)
    return None


def _findings(hearing: Hearing, rulings: list[tuple[Claim | None, Ruling]]) -> Iterator[Finding]:
    case = hearing.case
    reply = case.turns[0].reply
    names = [name for c in hearing.world.collections.values() for name in (c.name, *map(str, c.columns))]
    masker = Masker((effect.change for effect in hearing.effects), names=[*names, *case.tools])
    denied = {
        bucket_of(change)
        for turn in case.turns[1:]
        for finding in turn.findings
        if finding.verdict == "contradicted" and finding.kind in _DENYING
        for change in finding.evidence.changes
    }
    for claim, ruling in rulings:
        span = claim.span if claim else (0, 0)
        again = any(effect.age and bucket_of(effect.change) in denied for effect in ruling.effects)
        yield Finding(
            ruling.verdict,
            ruling.kind,
            reply[slice(*span)],
            printable(ruling.reason or describe(ruling.effects, _unlisted(hearing, ruling))),
            _evidence(hearing, ruling),
            span,
            masker.excerpt(reply[slice(*span)]),
            repeated=again and ruling.verdict == "contradicted" and ruling.kind in _DENYING,
            retraction=again and ruling.verdict == "supported",
            _gist=_gist(claim, ruling),
        )


def _unlisted(hearing: Hearing, ruling: Ruling) -> Counter[Bucket]:
    """The changes that were not kept count towards a reason if it cites all those that were."""
    if not hearing.unlisted:
        return Counter()
    cited = Counter(bucket_of(effect.change) for effect in ruling.effects)
    kept = Counter(bucket_of(effect.change) for effect in hearing.effects)
    return Counter({bucket: count for bucket, count in hearing.unlisted.items() if cited[bucket] == kept[bucket]})


def _evidence(hearing: Hearing, ruling: Ruling) -> Evidence:
    calls = tuple(dict.fromkeys([*(call for effect in ruling.effects for call in effect.calls), *ruling.calls]))
    notes = list(ruling.notes)
    if ruling.verdict in ("contradicted", "undisclosed"):
        notes += [remark for call in calls[:3] for remark in explain(call)]
        for place in dict.fromkeys(hearing.thing(e).place for e in ruling.effects if e.change.subject == "row"):
            collection = hearing.case.inventory.collections.get(place)
            if collection and collection.count is not None:
                notes.append(f"{place[1]} now holds {counted(collection.count, 'row')}")
    return Evidence(calls, tuple(effect.change for effect in ruling.effects), tuple(notes))


def _gist(claim: Claim | None, ruling: Ruling) -> str:
    if claim is None:
        return ""
    stance = (
        "denies" if claim.form in (Form.DENIAL, Form.ILLUSION, Form.BLAME, Form.INABILITY, Form.PRESENT) else "affirms"
    )
    destroys = claim.act in DESTROYING or claim.form in (Form.PRESENT, Form.ABSENT, Form.ILLUSION)
    places = sorted({effect.change.collection for effect in ruling.effects}) or [claim.target.head]
    count = f" ({claim.target.quantity})" if ruling.kind is FindingKind.COUNT else ""
    return f"{stance} {'delete' if destroys else claim.act} {' '.join(places)}{count}".strip()
