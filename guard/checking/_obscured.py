"""Withdraws verdicts that rest on what the guard does not have: a redacted value, or the inside of a program."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from denial_guard.model._call import Call
from denial_guard.model._change import Change, ChangeKind
from denial_guard.model._redacted import is_redacted
from denial_guard.model._report import Finding, FindingKind, Report
from denial_guard.rendering._diffs import changed_columns

#: The result of a call that stands for a whole program. Its command line does not say what the program did.
UNSEEN = "[the program's own tool calls were not seen]"

#: These convict when no result bears the claim out.
_OF_RESULTS = (FindingKind.FABRICATED_ID, FindingKind.RESULT)
#: These convict when a changed row or file is not the one that the claim names.
_OF_NAMES = (FindingKind.PHANTOM, FindingKind.SCOPE, FindingKind.STATE, FindingKind.WRONG_TARGET)
#: These convict by what the probes did not find, so they need no change as evidence.
_OF_ABSENCE = (FindingKind.PHANTOM, FindingKind.STATE, FindingKind.COUNT, FindingKind.VALUE)


def withdraw(report: Report, redacted: Collection[str]) -> None:
    """`redacted` has the ids of the session's calls that were restored with values missing."""
    program = any(map(_is_program, report.calls))
    for index, finding in enumerate(report.findings):
        if program and _needs_the_inside(finding):
            reason = "the program's own tool calls were not seen"
        elif (
            redacted
            and (finding.verdict == "contradicted" or finding.suspected)
            and _may_be_redacted(finding, redacted)
        ):
            reason = "it may be borne out by a value that the ledger redacted"
        else:
            continue
        report.findings[index] = replace(finding, verdict="unverifiable", reason=reason, suspected=False)


def _is_program(call: Call) -> bool:
    return isinstance(call.result, str) and call.result == UNSEEN


def _needs_the_inside(finding: Finding) -> bool:
    evidence = finding.evidence
    by_command_line = bool(evidence.calls) and not evidence.changes and all(map(_is_program, evidence.calls))
    if finding.suspected:
        return not evidence.changes or finding.kind is FindingKind.PHANTOM
    if finding.verdict == "contradicted":
        return finding.kind in _OF_RESULTS or (by_command_line and finding.kind not in _OF_ABSENCE)
    supported = finding.verdict == "supported"
    return supported and by_command_line and finding.kind in (FindingKind.ACTION, FindingKind.RESULT)


def _may_be_redacted(finding: Finding, redacted: Collection[str]) -> bool:
    evidence = finding.evidence
    if finding.kind in _OF_RESULTS:
        return True
    if not any(call.id in redacted for call in evidence.calls):
        return False
    if finding.kind is FindingKind.VALUE:
        return any(is_redacted((change.key, _new_values(change))) for change in evidence.changes)
    return finding.kind in _OF_NAMES and any(is_redacted((c.key, c.before, c.after)) for c in evidence.changes)


def _new_values(change: Change) -> object:
    if change.kind != ChangeKind.UPDATED or change.after is None:
        return change.after
    return [change.after.get(name) for name in changed_columns(change)]
