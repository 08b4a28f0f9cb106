"""Adds the claims that a second reader restated in plain English to those of the built-in reading."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from denial_guard.checking.claims import Reading, Span, read
from denial_guard.model import _reader
from denial_guard.model._report import Finding


def with_restatements(first: Reading, second: _reader.Reading, findings: Sequence[Finding], limit: int) -> Reading:
    """Words that are already decided stay so. Undecided ones lend their span, as each span has one finding."""
    unread = [span for span in first.unread if any(_overlap(span, other) for other in second.unread)]
    both = Reading(list(first.claims), list(first.remarks), unread)
    for restatement in second.claims[: max(limit - len(first.claims), 0)]:
        met = [finding for finding in findings if _overlap(restatement.span, finding.span)]
        if all(finding.verdict == "unverifiable" for finding in met):
            span, reading = met[0].span if met else restatement.span, read(restatement.sentence, limit)
            both.claims += [replace(claim, span=span) for claim in reading.claims]
            both.remarks += [replace(remark, span=span) for remark in reading.remarks]
    return both


def _overlap(one: Span, other: Span) -> bool:
    return max(one[0], other[0]) < min(one[1], other[1])
