"""Reports as plain data, with their full evidence but for the passwords of connection strings."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from denial_guard.model._call import Call
from denial_guard.model._change import Change, Gap
from denial_guard.model._errors import reraise_signal
from denial_guard.model._report import Finding, Report
from denial_guard.rendering._passwords import Span, blank, merged, passwords_in, shifted, without_passwords

_MAX_DEPTH = 50
#: Of one value. It may have no end, or hold the same list many times over.
_MAX_ITEMS = 200_000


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


def plain(value: Any) -> Any:
    """`value` as strict JSON data, whatever it is. Bytes become hex; dates, decimals and other objects their text."""
    return _Export().plain(value)


class _Export:
    def __init__(self) -> None:
        self._inside: list[int] = []
        self._room = _MAX_ITEMS

    def plain(self, value: Any) -> Any:
        if type(value) is str:
            return without_passwords(value)
        if id(value) in self._inside or len(self._inside) > _MAX_DEPTH:
            return "…"
        self._inside.append(id(value))
        try:
            return self._convert(value)
        except Exception as error:  # the user's object may raise anything when it is looked at
            reraise_signal(error)
            return f"<{type(value).__name__}>"
        finally:
            self._inside.pop()

    def _convert(self, value: Any) -> Any:
        if value is None or type(value) is bool:
            return value
        if isinstance(value, int):  # Python refuses to write a very long one in decimal
            return int(value) if value.bit_length() < 2_000 else hex(value)
        if isinstance(value, float) and math.isfinite(value):
            return float(value)
        if isinstance(value, bytes | bytearray | memoryview):
            return f"\\x{without_passwords(bytes(value).decode('latin-1')).encode('latin-1').hex()}"
        if isinstance(value, Mapping):
            return self._mapping(value)
        if isinstance(value, list | tuple | set | frozenset):
            return [self.plain(item) for item in self._while_room(value, "…")]
        return without_passwords(text_of(value))

    def _mapping(self, value: Mapping[Any, Any]) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for key, item in self._while_room(value.items(), ("…", "…")):
            name = without_passwords(text_of(key))
            data[f"{name} ({len(data)})" if name in data else name] = self.plain(item)  # as 1 and "1" would be
        return data

    def _while_room(self, items: Iterable[Any], ellipsis: Any) -> Iterator[Any]:
        for item in items:
            self._room -= 1
            yield item if self._room >= 0 else ellipsis
            if self._room < 0:
                return


def text_of(value: object, write: Callable[[object], str] = str) -> str:
    """`str(value)`, for objects that are the user's and may fail at it."""
    try:
        return str.__str__(write(value))  # never a subclass, whose methods are the user's too
    except Exception as error:
        reraise_signal(error)
        return f"<{type(value).__name__}>"
