"""Adding a second reader's claims to the built-in one's, so that they never repeat or undo its findings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from denial_guard.checking._casefile import Casefile
from denial_guard.checking.claims._claim import Claim, Reading, Span
from denial_guard.checking.rules._judge import judge
from denial_guard.model._errors import GuardError
from denial_guard.model._report import Finding


def combined(first: Reading, second: Reading, case: Casefile, limit: int) -> Reading:
    """Both readings as one, of which the earliest `limit` claims will be judged."""

    def judged(claims: Iterable[Claim]) -> list[Finding]:
        return judge(case, sorted(claims, key=lambda claim: claim.span[0])[:limit])

    findings = judged(first.claims) if first.claims and second.claims else []
    claims = (*first.claims, *_additions(second.claims, findings))
    # Claims are judged in each other's light: an admission, even an invented one, excuses "nothing else changed".
    if (convicted := _contradicted(findings)) and not convicted <= _contradicted(judged(claims)):
        raise GuardError("the model's claims would cancel a contradiction")
    unread = tuple(span for span in first.unread if any(_overlap(span, other) for other in second.unread))
    return Reading(claims, unread)


def _additions(claims: Iterable[Claim], findings: Sequence[Finding]) -> Iterator[Claim]:
    """Words that are already decided stay so. Undecided ones lend their span, as the judge rules once on each span."""
    for claim in claims:
        met = [finding for finding in findings if _overlap(claim.span, finding.span)]
        if all(finding.verdict == "unverifiable" for finding in met):
            yield replace(claim, span=met[0].span) if met else claim


def _contradicted(findings: Iterable[Finding]) -> set[Span]:
    return {finding.span for finding in findings if finding.verdict == "contradicted"}


def _overlap(one: Span, other: Span) -> bool:
    return max(one[0], other[0]) < min(one[1], other[1])
