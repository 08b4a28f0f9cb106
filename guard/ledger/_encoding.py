"""Calls and reports as the records of format 1. `_decoding` is the way back."""

from __future__ import annotations

import builtins
import json
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from denial_guard.ledger._chain import Entry, Kind, chain_of
from denial_guard.ledger._redaction import Redactor
from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Change, Gap
from denial_guard.model._errors import CallRefused
from denial_guard.model._redacted import REDACTED, REDACTED_CHANGED, is_redacted
from denial_guard.model._report import Finding, Report
from denial_guard.rendering._export import text_of
from denial_guard.rendering._passwords import Span, blank, shifted

Data = dict[str, Any]

#: The changes kept with one finding. Its calls hold them all.
MAX_EVIDENCE = 2_000
MAX_BODY = 64_000_000


class Encoder:
    def __init__(self, redactor: Redactor, sources: Sequence[str], is_shared: Callable[[str, str], bool]) -> None:
        self._redactor = redactor
        self._sources = list(sources)
        self._is_shared = is_shared

    def start(self, call: Call) -> Entry:
        # Until the call's changes are seen, nobody knows which parts of its arguments belong to a redacted column.
        arguments = dict.fromkeys(call.arguments, REDACTED) if self._redactor.active else call.arguments
        try:
            body = _within_limit({**_identity(call, self._sources), "arguments": self._redactor.value(arguments)})
        except Exception:
            body = _dumps({**_identity(call, self._sources), "arguments": {}})
        return _entry(call, "start", {"tool": call.tool}, body)

    def finish(self, call: Call) -> Entry:
        self._redactor.learn_call(call)
        try:
            body = _within_limit(self._finished(call, content=True))
        except Exception:
            body = _dumps(self._finished(call, content=False))
        summary = {"tool": call.tool, "counts": call.counts, "failed": call.error is not None}
        return _entry(call, "finish", summary, body)

    def late(self, call: Call, sighting: Sighting) -> Entry:
        """Changes that a store tagged as a call's, and that were committed after the call had ended."""
        self._redactor.learn_call(call)
        counts: Counter[str] = Counter()
        for bucket, number in sighting.delta._tally.items():
            counts[bucket.kind] += number
        body = {"call": call.id, "sighting": self._sighting(sighting, {}, content=True)}
        return _entry(call, "late", {"tool": call.tool, "counts": counts}, _dumps(body))._replace(id=sighting.id)

    def check(self, report: Report, running: Collection[str]) -> Entry:
        text = self._redactor.value
        self._redactor.learn((report.prompt, report.reply))
        blanked = self._redactor.spans_in(report.reply)
        body = {
            "id": report.id,
            "session_id": report.session_id,
            "agent": text(report.agent),
            "checked_at": report.checked_at,
            "prompt": text(report.prompt),
            "reply": text(report.reply),
            "findings": [self._finding(finding, report.reply, blanked) for finding in report.findings],
            "gaps": self._gaps(report.gaps),
            "unread": text(report.unread),
            "calls": [call.id for call in report.calls],
            "running": sorted(running),
            "shared": self._shared(report.calls),
        }
        return _entry(report, "check", _report_summary(report), _dumps(body))

    def _finished(self, call: Call, *, content: bool) -> Data:
        value = self._redactor.value
        lost = [Gap(name, "the call's values were too large or too odd to store") for name in self._sources]
        sightings = list(call._sightings)
        peers = {peer.id: peer for sighting in sightings for peer in sighting.overlapping}
        numbers = {peer_id: number for number, peer_id in enumerate(peers)}
        return {
            **_identity(call, self._sources),
            "ended_at": call.ended_at,
            "overhead": call.overhead,
            "arguments": value(call.arguments) if content else {},
            "result": value(call.result) if content else REDACTED,
            "error": None if call.error is None else self._error(call.error),
            "gaps": self._gaps(call.gaps if content else [*call.gaps, *lost]),
            "sightings": [self._sighting(sighting, numbers, content=content) for sighting in sightings],
            # Without their arguments, which belong to their own sessions and are pruned with those.
            "peers": [[peer.id, peer.session_id, peer.tool, peer.read_only] for peer in peers.values()],
            "shared": self._shared([call]),
        }

    def _sighting(self, sighting: Sighting, peer_numbers: dict[str, int], *, content: bool) -> Data:
        return {
            "id": sighting.id,
            "at": sighting.at,
            "contested": sighting.contested,
            "tagged": sighting.tagged,
            "shared": sighting.shared,
            "overlapping": [peer_numbers[peer.id] for peer in sighting.overlapping],
            "tally": [[*bucket, number] for bucket, number in sighting.delta._tally.items()],
            "changes": [self._change(change) for change in sighting.delta.changes] if content else [],
        }

    def _change(self, change: Change) -> Data:
        table = change.collection if change.subject == "row" else None
        key, before, after = (self._redactor.row(table, part) for part in (change.key, change.before, change.after))
        if change.before and change.after:
            for name, new in after.items():
                if new == before.get(name) and is_redacted(new) and change.before.get(name) != change.after.get(name):
                    after[name] = REDACTED_CHANGED
        place = {"source": change.source, "collection": change.collection, "subject": change.subject}
        return {"kind": change.kind, **place, "key": key, "before": before, "after": after}

    def _error(self, error: BaseException) -> Data:
        known = (kind for kind in type(error).__mro__ if kind in (CallRefused, getattr(builtins, kind.__name__, None)))
        message = self._redactor.value(text_of(error))
        return {"type": type(error).__name__, "base": next(known).__name__, "message": message}

    def _finding(self, finding: Finding, reply: str, blanked: list[Span]) -> Data:
        text, evidence = self._redactor.value, finding.evidence
        start, end = shifted(finding.span, blanked)
        in_place = blanked and reply[slice(*finding.span)] == finding.quote
        quote = text(blank(reply, blanked)[start:end] if in_place else finding.quote)
        return {
            "verdict": finding.verdict,
            "kind": finding.kind,
            "quote": quote,
            "span": [start, end],
            "excerpt": REDACTED if is_redacted(quote) else text(finding.excerpt),  # its cut may have halved a secret
            "reason": text(finding.reason),
            "gist": text(finding._gist),
            "repeated": finding.repeated,
            "retraction": finding.retraction,
            "calls": [call.id for call in evidence.calls],
            "changes": [self._change(change) for change in evidence.changes[:MAX_EVIDENCE]],
            "notes": text(list(evidence.notes)),
        }

    def _gaps(self, gaps: Iterable[Gap]) -> list[Data]:
        text = self._redactor.value
        return [
            {"source": gap.source, "reason": text(gap.reason), "collection": gap.collection, "path": text(gap.path)}
            for gap in list(gaps)
        ]

    def _shared(self, calls: Iterable[Call]) -> list[tuple[str, str]]:
        """The collections that these calls changed and that have other writers, which only this process knows."""
        buckets = (bucket for call in calls for sighting in list(call._sightings) for bucket in sighting.delta._tally)
        return sorted(place for place in {(b.source, b.collection) for b in buckets} if self._is_shared(*place))


def _identity(call: Call, sources: list[str]) -> Data:
    return {
        "id": call.id,
        "session_id": call.session_id,
        "tool": call.tool,
        "read_only": call.read_only,
        "started_at": call.started_at,
        "sources": sources,
    }


def _report_summary(report: Report) -> Data:
    tally = Counter(
        (f.verdict, f.kind, f.repeated, f.retraction, tuple(sorted({call.tool for call in f.evidence.calls})))
        for f in report.findings
    )
    names = ("verdict", "kind", "repeated", "retraction", "tools")
    findings = [{**dict(zip(names, facts, strict=True)), "count": count} for facts, count in sorted(tally.items())]
    return {"agent": None if report.agent is None else str(report.agent), "findings": findings}


def _entry(owner: Call | Report, kind: Kind, summary: Data, body: str) -> Entry:
    return Entry(chain_of(owner.session_id, owner.id), kind, owner.id, time.time_ns() // 1000, _dumps(summary), body)


def _within_limit(data: Data) -> str:
    body = _dumps(data)
    if len(body) > MAX_BODY:
        raise OverflowError
    return body


def _dumps(data: Data) -> str:
    return json.dumps(data, separators=(",", ":"), allow_nan=False)
