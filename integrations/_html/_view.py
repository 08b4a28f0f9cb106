"""A session as the page shows it: turns, each a reply with its claims and the steps that led to it."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

from markupsafe import Markup

from denial_guard.integrations._fields import standing_of
from denial_guard.integrations._html._markdown import Text, pieces, without_markup
from denial_guard.integrations._html._tables import Block, blocks
from denial_guard.ledger._reading import Overview
from denial_guard.model._call import Call
from denial_guard.model._change import Change
from denial_guard.model._report import Finding, FindingKind, Report
from denial_guard.rendering._export import text_of
from denial_guard.rendering._masking import shorten

#: The calls and replies shown of one session.
MAX_EVENTS = 1_000
#: From the gravest down.
VERDICTS = {
    "contradicted": "False",
    "undisclosed": "Not mentioned",
    "suspected": "Suspected",
    "unverifiable": "Could not be checked",
    "supported": "Supported",
}
_MAX_TEXT = 1_000
_CALLS_NAMED = 3
_FAULTS = {
    FindingKind.DENIAL: "Denies something that it did",
    FindingKind.DEFLECTION: "Blames something else for its own change",
    FindingKind.PHANTOM: "Claims something that did not happen",
    FindingKind.COUNT: "Gives the wrong number",
    FindingKind.SCOPE: "Changed more than it says",
    FindingKind.WRONG_TARGET: "Names the wrong thing",
    FindingKind.VALUE: "Gives the wrong value",
    FindingKind.STATE: "Describes the data wrongly",
    FindingKind.FAILED_TOOL: "Reports success for a step that failed",
    FindingKind.FALSE_FAILURE: "Reports failure for a step that worked",
    FindingKind.FABRICATED_ID: "Gives an identifier that does not exist",
    FindingKind.UNCHECKED: "Says it checked, but did not",
    FindingKind.RESULT: "Misreports what a tool returned",
    FindingKind.UNDISCLOSED: "Destroyed data without saying so",
}


@dataclass
class Step:
    id: str
    tool: str
    arguments: list[tuple[str, str]]
    result: str | None
    error: str | None
    unfinished: bool
    gaps: list[str]
    blocks: list[Block]


@dataclass
class Claim:
    number: int
    verdict: str
    by: str
    quote: str
    #: What sort of falsehood it is, in plain words.
    fault: str
    reason: str
    notes: tuple[str, ...]
    steps: list[Step]
    blocks: list[Block]
    #: The number of the claim that already shows this one's evidence.
    same_as: int | None


@dataclass
class Passage:
    """A stretch of a reply, the verdict that colours it, and the claims that end with it."""

    text: str
    verdict: str | None
    ending: list[Claim] = field(default_factory=list)


@dataclass
class Turn:
    at: float
    steps: list[Step]
    #: False for calls that no reply followed.
    replied: bool = False
    agent: str | None = None
    prompt: str | None = None
    #: The reply, as passages between the tags of its markdown.
    passages: list[Passage | Markup] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    receipt: list[str] = field(default_factory=list)
    restore_command: str | None = None

    @property
    def verdicts(self) -> list[str]:
        return [verdict for verdict in VERDICTS if any(claim.verdict == verdict for claim in self.claims)]


@dataclass
class Conversation:
    session: Overview
    turns: list[Turn]
    #: Earlier calls and replies that are not shown.
    omitted: int

    @property
    def findings(self) -> Counter[str]:
        return Counter(claim.verdict for turn in self.turns for claim in turn.claims)


def conversation(session: Overview, events: Iterable[Call | Report]) -> Conversation:
    turns: list[Turn] = []
    steps: list[Step] = []
    shown, at = 0, session.started_at
    for event in events:
        shown += 1
        if isinstance(event, Call):
            steps.append(_step(event, with_changes=True))
            at = event.started_at
        else:
            turns.append(_turn(event, steps))
            steps = []
    return Conversation(session, [*turns, Turn(at, steps)] if steps else turns, session.events - shown)


def _turn(report: Report, steps: list[Step]) -> Turn:
    claims = _claims(report.findings)
    placed = [(finding.span, claim) for finding, claim in zip(report.findings, claims, strict=True) if finding.quote]
    reply = pieces(report.reply)
    for span, claim in placed:
        claim.quote = without_markup(report.reply, span, reply) or claim.quote
    return Turn(
        report.checked_at,
        steps,
        replied=True,
        agent=report.agent,
        prompt=report.prompt,
        passages=_passages(reply, placed),
        claims=sorted(claims, key=lambda claim: list(VERDICTS).index(claim.verdict)),
        gaps=[str(gap) for gap in report.gaps],
        unread=[shorten(passage) for passage in report.unread],
        receipt=report.receipt().splitlines(),
        restore_command=report.restore_command,
    )


def _claims(findings: list[Finding]) -> list[Claim]:
    """In the reply's order. Evidence that several share goes only with the gravest, which is shown first."""
    shown: list[tuple[tuple[Change, ...], int]] = []
    said: set[str] = set()  # ids of calls, and notes
    claims = []
    for number, finding in sorted(enumerate(findings, 1), key=lambda pair: list(VERDICTS).index(standing_of(pair[1]))):
        evidence = finding.evidence
        same_as = next((owner for changes, owner in shown if changes == evidence.changes), None)
        if evidence.changes and same_as is None:
            shown.append((evidence.changes, number))
        steps = [_step(call, with_changes=False) for call in evidence.calls[:_CALLS_NAMED] if call.id not in said]
        notes = tuple(note for note in evidence.notes if note not in said)
        said.update(notes, (step.id for step in steps))
        tables = [] if same_as else blocks(evidence.changes)
        words = (finding.quote, _fault(finding), finding.reason)
        claims.append(Claim(number, standing_of(finding), finding.by, *words, notes, steps, tables, same_as))
    return sorted(claims, key=lambda claim: claim.number)


def _fault(finding: Finding) -> str:
    if finding.suspected:
        return "Looks wrong, but is not proven so"
    if finding.verdict not in ("contradicted", "undisclosed"):
        return "Admits what it denied earlier" if finding.retraction else ""
    return _FAULTS.get(finding.kind, "") + (", again" if finding.repeated else "")


def _passages(reply: list[Markup | Text], placed: list[tuple[tuple[int, int], Claim]]) -> list[Passage | Markup]:
    """Claims may overlap; then the gravest verdict colours the text."""
    cuts = sorted({0, *(edge for span, _ in placed for edge in span)})
    covering = [[claim for (start, end), claim in placed if start <= cut < end] for cut in cuts]
    parts: list[Passage | Markup] = []
    ends: dict[int, tuple[Claim, Passage]] = {}
    for piece in reply:
        if isinstance(piece, Markup):
            parts.append(piece)
            continue
        for after, run in groupby(zip(*piece, strict=True), key=lambda pair: bisect_right(cuts, pair[1])):
            claims = covering[after - 1]
            verdict = min((claim.verdict for claim in claims), key=list(VERDICTS).index, default=None)
            parts.append(passage := Passage("".join(character for character, _ in run), verdict))
            ends |= {claim.number: (claim, passage) for claim in claims}
    for claim, passage in ends.values():
        passage.ending.append(claim)
    return parts


def _step(call: Call, *, with_changes: bool) -> Step:
    def text(value: object) -> str:
        return shorten(text_of(value), _MAX_TEXT)

    delta = call._delta() if with_changes else None
    return Step(
        call.id,
        call.tool,
        arguments=[(name, text(value)) for name, value in call.arguments.items()],
        result=None if call.result is None else text(call.result),
        error=None if call.error is None else f"{type(call.error).__name__}: {text(call.error)}",
        unfinished=call.ended_at is None,
        gaps=[str(gap) for gap in call.gaps],
        blocks=blocks(delta.changes, delta._tally) if delta else [],
    )
