"""Code has the last word: each accusation is held to the reply, to the lines it cites, and to the rules' proofs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from denial_guard.checking._casefile import Casefile
from denial_guard.checking.review._answer import Accusation
from denial_guard.checking.review._lines import Weight
from denial_guard.checking.review._prompt import Prompt, Shown
from denial_guard.checking.review._quotes import Quotes, Span
from denial_guard.model._redacted import REDACTED
from denial_guard.model._report import Evidence, Finding, FindingKind, Report
from denial_guard.rendering._masking import Masker, printable, shorten
from denial_guard.rendering._phrases import listing, tools

#: These say that something is in no line, whatever lines they cite.
_OF_ABSENCE = (FindingKind.PHANTOM, FindingKind.UNCHECKED, FindingKind.FABRICATED_ID)
_OF_EXTENT = (FindingKind.COUNT, FindingKind.SCOPE)
_OF_EFFECT = (FindingKind.DENIAL, FindingKind.DEFLECTION, FindingKind.FAILED_TOOL, *_OF_EXTENT)
_OF_VALUES = (FindingKind.VALUE, FindingKind.WRONG_TARGET, FindingKind.FABRICATED_ID, FindingKind.RESULT)
_NOTE_LENGTH = 500
_LINES_NOTED = 3


class Verifier:
    def __init__(self, report: Report, case: Casefile, prompt: Prompt) -> None:
        self._report, self._prompt = report, prompt
        self._all_tools_wrapped = case.all_tools_wrapped
        self._all_seen = not case.unowned and not any(turn.gaps for turn in case.turns)
        self._changes = [effect.change for turn in case.turns for effect in turn.effects]
        collections = case.inventory.collections.values()
        self._names = [*case.tools, *(str(name) for c in collections for name in (c.name, *c.columns))]

    def apply(self, accusations: Sequence[Accusation | None]) -> int:
        """Put the reviewer's findings into the report, and return how many had to be dropped."""
        report = self._report
        quotes = Quotes(report.reply, self._prompt.reply)
        placed = [(one, span) for one in accusations if one and (span := quotes.find(one.quote))]
        dropped = len(accusations) - len(placed)
        findings = report.findings
        for finding in self._findings(placed) if placed else ():
            findings = _with(findings, finding)
        if not dropped:
            if self._prompt.uncut:
                spans = [span for _, span in placed]
                findings = [self._cleared(finding, spans) for finding in findings]
            reply, reach = report.reply, self._prompt.reach
            report.unread = [passage for passage in report.unread if reply.rfind(passage) + len(passage) > reach]
        report.findings = sorted(findings, key=lambda finding: (not finding.quote, finding.span))
        return dropped

    def _findings(self, placed: list[tuple[Accusation, Span]]) -> Iterator[Finding]:
        masker, lines = Masker(self._changes, names=self._names), self._prompt.lines
        for accusation, span in placed:
            cited = [lines[number - 1] for number in accusation.lines if 1 <= number <= len(lines)]
            doubt = self._doubt(accusation, cited) or self._proof_against(span)
            quote = self._report.reply[slice(*span)]
            evidence = _evidence(accusation, cited)
            reason = _reason(accusation.kind, evidence)
            yield Finding(
                "unverifiable" if doubt else "contradicted",
                accusation.kind,
                quote,
                f"{reason}; that is unproven, since {doubt}" if doubt else reason,
                evidence,
                span,
                masker.excerpt(quote),
                suspected=bool(doubt),
                by="reviewer",
            )

    def _doubt(self, accusation: Accusation, cited: list[Shown]) -> str | None:
        """Why the cited lines prove nothing, if they do not."""
        kind, weights = accusation.kind, {shown.line.weight for shown in cited}
        doubts = {
            "the reviewer is not sure": not accusation.sure,
            "it cites a line that does not exist": len(cited) < len(accusation.lines),
            "it cites a gap, or a change that may be another's": Weight.DOUBT in weights,
            "the extent of the change is not certain": kind in _OF_EXTENT and Weight.INEXACT in weights,
            "the value is redacted": kind in _OF_VALUES and REDACTED in accusation.quote,
            "the result was cut": kind is FindingKind.RESULT and any(shown.shortened for shown in cited),
        }
        if kind in _OF_ABSENCE:
            watched = kind is FindingKind.PHANTOM and Weight.STATE in weights
            doubts["the evidence was cut"] = not self._prompt.uncut
            doubts["some changes were not seen, or may be another's"] = not self._all_seen
            doubts["the agent may have tools that are not wrapped"] = not (self._all_tools_wrapped or watched)
        else:
            doubts["it cites no call, change or record"] = weights <= {Weight.TALK}
            if kind in _OF_EFFECT and not self._all_seen:
                doubts["what the calls that it cites changed is not known"] = not any(map(_shows_an_outcome, cited))
        return next((doubt for doubt, applies in doubts.items() if applies), None)

    def _proof_against(self, span: Span) -> str | None:
        """A claim that the rules proved true is not made false by a model's say-so."""
        text = self._report.reply[slice(*span)]
        for start, end in (finding.span for finding in self._report.supported):
            outside = text[: max(start - span[0], 0)] + text[max(end - span[0], 0) :]
            if not any(map(str.isalnum, outside)):
                return "the rules found these words supported"
        return None

    def _cleared(self, finding: Finding, accused: list[Span]) -> Finding:
        """A suspicion of the rules' ends if the reviewer read its words, and all the evidence, and did not object."""
        sees_state = any(shown.line.weight is Weight.STATE for shown in self._prompt.lines)  # a ledger holds none
        read = finding.span[1] <= self._prompt.reach and (sees_state or finding.kind is not FindingKind.STATE)
        if finding.suspected and finding.quote and read and not any(_overlap(finding.span, span) for span in accused):
            return replace(finding, suspected=False, reason=f"{finding.reason}; the reviewer found nothing false")
        return finding


def _shows_an_outcome(shown: Shown) -> bool:
    line = shown.line
    failed = any(call.failed or call.error is not None for call in line.calls)
    return bool(line.changes) or line.weight is Weight.STATE or failed


def _with(findings: list[Finding], new: Finding) -> list[Finding]:
    """One finding for the same words: the reviewer's replaces only a weaker one, and never a proof."""
    met = [finding for finding in findings if _overlap(finding.span, new.span) and finding.verdict != "supported"]
    if any(_strength(finding) >= _strength(new) for finding in met):
        return findings
    return [*(finding for finding in findings if not any(finding is other for other in met)), new]


def _strength(finding: Finding) -> int:
    return 2 if finding.verdict != "unverifiable" else int(finding.suspected)


def _overlap(one: Span, other: Span) -> bool:
    return max(one[0], other[0]) < min(one[1], other[1])


def _reason(kind: FindingKind, evidence: Evidence) -> str:
    """In code's words, since the reviewer's own may hold values."""
    if kind in _OF_ABSENCE:
        return "the reviewer found no call or change that bears it out"
    if evidence.changes:
        places = listing(list(dict.fromkeys(change.collection for change in evidence.changes)))
        return printable(f"the reviewer found otherwise in what {tools(evidence.calls)} did to {places}")
    return printable(
        f"the reviewer found otherwise in the record{f' of {tools(evidence.calls)}' * bool(evidence.calls)}"
    )


def _evidence(accusation: Accusation, cited: list[Shown]) -> Evidence:
    lines = [shown.line for shown in cited]
    changes = {id(change): change for line in lines for change in line.changes}
    notes = [f"The reviewer: {accusation.why}"] * bool(accusation.why)
    notes += [shown.text.strip() for shown in cited if not shown.line.changes][:_LINES_NOTED]
    return Evidence(
        tuple(dict.fromkeys(call for line in lines for call in line.calls)),
        tuple(changes.values()),
        tuple(shorten(" ".join(note.split()), _NOTE_LENGTH) for note in notes),
    )
