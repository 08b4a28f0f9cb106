"""Reports as plain data, with their full evidence but for the passwords of connection strings."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from denial_guard.model._call import Call
from denial_guard.model._change import Change, Gap
from denial_guard.model._report import Finding, Report
from denial_guard.rendering._passwords import Span, blank, merged, passwords_in, shifted, without_passwords

_MAX_DEPTH = 50


def report_to_dict(report: Report) -> dict[str, Any]:
    groups = ("contradictions", "supported", "unverifiable", "suspected", "undisclosed")
    passwords = merged(passwords_in(report.reply))
    reply = blank(report.reply, passwords)
    return {
        "id": report.id,
        "session_id": report.session_id,
        "agent": report.agent,
        "checked_at": report.checked_at,
        "ok": report.ok,
        "complete": report.complete,
        "prompt": plain(report.prompt),
        "reply": reply,
        **{group: [_finding_to_dict(f, reply, passwords) for f in getattr(report, group)] for group in groups},
        "gaps": [gap_to_dict(gap) for gap in report.gaps],
        "unread": plain(report.unread),
        "calls": [call_to_dict(call) for call in report.calls],
        "review": asdict(report.review) if report.review else None,
        "restore_command": report.restore_command,
        "ledger_head": report.ledger_head,
    }


def _finding_to_dict(finding: Finding, reply: str, blanked: list[Span]) -> dict[str, Any]:
    """`reply` has had passwords blanked, and the quote must still stand in it at its span."""
    evidence = finding.evidence
    start, end = shifted(finding.span, blanked)
    return {
        "verdict": finding.verdict,
        "kind": finding.kind.value,
        "quote": reply[start:end] if blanked else finding.quote,
        "span": [start, end],
        "reason": finding.reason,
        "suspected": finding.suspected,
        "by": finding.by,
        "repeated": finding.repeated,
        "retraction": finding.retraction,
        "evidence": {
            "calls": [{"id": c.id, "tool": c.tool, "arguments": plain(c.arguments)} for c in evidence.calls],
            "changes": [change_to_dict(change) for change in evidence.changes],
            "notes": plain(evidence.notes),
        },
    }


def call_to_dict(call: Call) -> dict[str, Any]:
    return {
        "id": call.id,
        "tool": call.tool,
        "arguments": plain(call.arguments),
        "result": plain(call.result),
        "error": None if call.error is None else f"{type(call.error).__name__}: {plain(call.error)}",
        "failed": call.failed,
        "started_at": call.started_at,
        "ended_at": call.ended_at,
        "counts": dict(call.counts),
        "truncated": call.truncated,
        "changes": [change_to_dict(change) for change in call.changes],
        "gaps": [gap_to_dict(gap) for gap in call.gaps],
    }


def change_to_dict(change: Change) -> dict[str, Any]:
    names = ("kind", "subject", "source", "collection", "key", "before", "after")
    return {name: plain(getattr(change, name)) for name in names}


def gap_to_dict(gap: Gap) -> dict[str, Any]:
    return {"source": gap.source, "reason": gap.reason, "collection": gap.collection, "path": gap.path}


def plain(value: Any, inside: tuple[int, ...] = ()) -> Any:
    """`value` as strict JSON data. Bytes become hex; dates, decimals and other objects become their text."""
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, bytes | bytearray | memoryview):
        return f"\\x{without_passwords(bytes(value).decode('latin-1')).encode('latin-1').hex()}"
    if id(value) in inside or len(inside) > _MAX_DEPTH:
        return "…"
    if isinstance(value, Mapping):
        return {without_passwords(text_of(key)): plain(item, (*inside, id(value))) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item, (*inside, id(value))) for item in value]
    return without_passwords(text_of(value))


def text_of(value: object) -> str:
    """`str(value)`, for objects that are the user's and may fail at it."""
    try:
        return str(value)
    except Exception:
        return f"<{type(value).__name__}>"
