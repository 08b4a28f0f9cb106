"""What logs, spans and issues say of a call or a check. Everything that they export is chosen here."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from denial_guard.model._call import Call
from denial_guard.model._change import Change, ChangeKind
from denial_guard.model._report import Finding, Report
from denial_guard.model._review import Review
from denial_guard.rendering._export import plain, text_of
from denial_guard.rendering._passwords import without_passwords

Fields = dict[str, Any]

#: Backends drop or cut what is larger, and their SDKs do not trim it first.
MAX_TEXT = 2_000
MAX_ITEMS = 10


def call_fields(call: Call) -> Fields:
    """A finished call, in names and counts."""
    counts = call.counts
    return _present(
        {
            "call.id": call.id,
            **{f"changes.{kind}": counts[kind] for kind in ChangeKind},
            "collections": _some(collections_of([call])),
            "files": _some(_paths(call.changes)),
            "gaps": _some(map(str, call.gaps)),
            "overhead": call.overhead,
            "ledger.head": call._ledger_head,
        }
    )


def call_content(call: Call) -> Fields:
    """What a call may export only with `capture_content`."""
    if not call.capture_content:
        return {}
    return _present(
        {
            "arguments": _json(dict(call.arguments)),
            "result": _json(call.result) if call.error is None else None,
            "error.message": _cut(text_of(call.error)) if call.error is not None else None,
            "sample": _sample(call.changes),
        }
    )


def report_fields(report: Report) -> Fields:
    """A check, in names, counts and masked excerpts."""
    adverse = adverse_findings(report)
    return _present(
        {
            "report.id": report.id,
            "verdict": verdict_of(report),
            "complete": report.complete,
            "contradictions": len(report.contradictions),
            "supported": len(report.supported),
            "unverifiable": len(report.unverifiable),
            "suspected": len(report.suspected),
            "undisclosed": len(report.undisclosed),
            "unread": len(report.unread),
            "kinds": _some(finding.kind.value for finding in adverse),
            "findings": _some(map(summary_of, adverse)),
            "gaps": _some(map(str, report.gaps)),
            "overhead": report.overhead,
            "ledger.head": report.ledger_head,
            **_review_fields(report.review),
        }
    )


def _review_fields(review: Review | None) -> Fields:
    names = ("model", "seconds", "input_tokens", "output_tokens", "dropped", "failure")
    return {f"review.{name}": getattr(review, name) for name in names} if review else {}


def finding_fields(finding: Finding) -> Fields:
    """One finding, with the names of what decides it."""
    evidence = finding.evidence
    return _present(
        {
            "verdict": finding.verdict,
            "suspected": finding.suspected,
            "by": finding.by,
            "kind": finding.kind.value,
            "claim": finding.excerpt or None,
            "reason": _cut(finding.reason),
            "repeated": finding.repeated,
            "tools": _some(sorted(call.tool for call in evidence.calls)),
            "call.ids": _some(call.id for call in evidence.calls),
            "collections": _some(sorted(change.collection for change in evidence.changes)),
            "files": _some(_paths(evidence.changes)),
        }
    )


def finding_content(finding: Finding, report: Report) -> Fields:
    """What a finding may export only with `capture_content`."""
    if not report.capture_content:
        return {}
    return _present(
        {
            "quote": _cut(finding.quote) or None,
            "notes": _some(finding.evidence.notes),
            "sample": _sample(finding.evidence.changes),
        }
    )


def adverse_findings(report: Report) -> list[Finding]:
    """From the gravest down."""
    return report.contradictions + report.undisclosed + report.suspected


def late_findings(report: Report) -> list[Finding]:
    """What a background review has added since the check was told."""
    return [finding for finding in adverse_findings(report) if finding.by == "reviewer"]


def standing_of(finding: Finding) -> str:
    """The verdict, with a suspected claim told apart from other unverifiable ones."""
    return "suspected" if finding.suspected else finding.verdict


def summary_of(finding: Finding) -> str:
    """One line that is safe to log, in which a suspicion cannot pass for a proof."""
    return f"suspected {finding.summary}" if finding.suspected else finding.summary


def verdict_of(report: Report) -> str:
    """The worst that can be said of a reply, in one word."""
    if report.contradictions:
        return "contradicted"
    if report.undisclosed:
        return "undisclosed"
    if report.unverifiable or not report.complete:
        return "unverifiable"
    return "supported" if report.supported else "no-claims"


def collections_of(calls: Iterable[Call]) -> list[str]:
    return sorted({bucket.collection for call in calls for seen in call._sightings for bucket in seen.delta._tally})


def prefixed(fields: Mapping[str, Any]) -> Fields:
    return {f"denial_guard.{name}": value for name, value in fields.items()}


def one_line(text: str) -> str:
    """A model wrote part of the text, so it must not be able to forge a log line or steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _paths(changes: Iterable[Change]) -> Iterable[str]:
    return (str(change.key) for change in changes if change.subject in ("file", "folder"))


def _sample(changes: Iterable[Change]) -> list[str] | None:
    return _some(
        _json({"kind": c.kind, "collection": c.collection, "key": c.key, "before": c.before, "after": c.after})
        for c in islice(changes, MAX_ITEMS)
    )


def _some(texts: Iterable[str]) -> list[str] | None:
    """The first few distinct texts."""
    return [_cut(text) for text in islice(dict.fromkeys(texts), MAX_ITEMS)] or None


def _json(value: object) -> str:
    return _cut(json.dumps(plain(value), ensure_ascii=False))


def _cut(text: str) -> str:
    """Passwords go first, or the cut could leave part of one that no longer looks like a password."""
    return without_passwords(text)[:MAX_TEXT]


def _present(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}
