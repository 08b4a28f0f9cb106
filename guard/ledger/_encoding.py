"""Calls and reports as records. `_decoding` is the way back."""

from __future__ import annotations

import builtins
import json
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import count, groupby
from typing import Any, NamedTuple

from denial_guard.ledger._chain import Entry, Kind, chain_of
from denial_guard.ledger._change_encoding import MAX_BODY, encode_change, encode_exact, image_bodies
from denial_guard.ledger._redaction import Redactor
from denial_guard.ledger._restore_command import Origins
from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Batch, Bucket, Change, Delta, Gap, bucket_of
from denial_guard.model._errors import CallRefused, reraise_signal
from denial_guard.model._redacted import REDACTED, is_redacted
from denial_guard.model._report import Finding, Report
from denial_guard.rendering._export import text_of
from denial_guard.rendering._passwords import Span, blank, shifted

Data = dict[str, Any]

#: The changes kept with one finding. Its calls hold them all.
MAX_EVIDENCE = 2_000


class Records(NamedTuple):
    """A record, and the images that are stored ahead of it. Those are made one by one, as they are stored."""

    entry: Entry
    images: Callable[[], Iterable[Entry]] = tuple


class Encoder:
    def __init__(
        self,
        redactor: Redactor,
        sources: Sequence[str] = (),
        is_shared: Callable[[str, str], bool] = lambda *_: False,
        origins: Callable[[], Origins] = dict,
        sizes: Callable[[str], Mapping[str, int | None]] = lambda _: {},
    ) -> None:
        """`sizes` gives the number of rows in each table of a source."""
        self._sizes = sizes
        self.redactor = redactor
        self.origins = origins
        self._sources = list(sources)
        self._is_shared = is_shared

    def start(self, call: Call) -> Entry:
        try:
            hidden = self.redactor.may_miss_secrets_in(call.arguments)
            arguments = dict.fromkeys(call.arguments, REDACTED) if hidden else call.arguments
            body = _within_limit({**_identity(call, self._sources), "arguments": self.redactor.value(arguments)})
        except Exception as error:
            reraise_signal(error)
            body = _dumps({**_identity(call, self._sources), "arguments": {}})
        return _entry(call, "start", {"tool": call.tool}, body)

    def finish(self, call: Call) -> Records:
        self.redactor.learn_call(call)
        sightings, content = list(call._sightings), True
        try:
            body = _within_limit(self._finished(call, sightings, content=True))
        except Exception as error:
            reraise_signal(error)
            body, content = _dumps(self._finished(call, sightings, content=False)), False
        summary = {"tool": call.tool, "counts": call.counts, "failed": call.error is not None or bool(call.failed)}
        return self._with_images(_entry(call, "finish", summary, body), sightings, listed_too=not content)

    def late(self, call: Call, sighting: Sighting) -> Records:
        """Changes that a store tagged as a call's, and that were committed after the call had ended."""
        self.redactor.learn_call(call)
        counts: Counter[str] = Counter()
        for bucket, number in sighting.delta._tally.items():
            counts[bucket.kind] += number
        data = self._sighting(sighting, {}, content=True)
        body = {"call": call.id, "sighting": data, "gaps": self._gaps(call.gaps), "origins": self._origins([sighting])}
        entry = _entry(call, "late", {"tool": call.tool, "counts": counts}, _dumps(body))
        return self._with_images(entry._replace(id=sighting.id), [sighting], listed_too=False)

    def check(self, report: Report, running: Collection[str]) -> Entry:
        text = self.redactor.value
        self.redactor.learn((report.prompt, report.reply))
        body = {
            "id": report.id,
            "session_id": report.session_id,
            "conversation_id": report.conversation_id,
            "agent": text(report.agent),
            "checked_at": report.checked_at,
            "prompt": text(report.prompt),
            "reply": text(report.reply),
            **self._verdicts(report),
            "calls": [call.id for call in report.calls],
            "running": sorted(running),
            "shared": self._shared(report.calls),
        }
        return _entry(report, "check", _report_summary(report), _dumps(body))

    def review(self, report: Report) -> Entry:
        """The verdicts that replace those of a check. It has the check's time, so an idle session stays idle."""
        assert report.review is not None
        body = {"id": report.id, "review": self.redactor.value(asdict(report.review)), **self._verdicts(report)}
        summary = {**_report_summary(report), "reviewed": report.review.failure is None}
        entry = _entry(report, "review", summary, _dumps(body))
        return entry._replace(id=f"{report.review.id:0>32.32}:{report.id}", at=int(report.checked_at * 1e6))

    def _verdicts(self, report: Report) -> Data:
        blanked = self.redactor.spans_in(report.reply)
        return {
            "findings": [self._finding(finding, report.reply, blanked) for finding in report.findings],
            "gaps": self._gaps(report.gaps),
            "unread": self.redactor.value(report.unread),
        }

    def _with_images(self, entry: Entry, sightings: list[Sighting], *, listed_too: bool) -> Records:
        spooled = {sighting.id: list(sighting.delta._batches()) for sighting in sightings}
        for sighting in sightings:
            if not sighting.overlapping:  # no other call will store it, so its room on the disk can go
                sighting.delta._spooled = []
            if listed_too:
                spooled[sighting.id] += _as_batches(sighting.delta.changes)

        def images() -> Iterator[Entry]:
            for sighting_id, batches in spooled.items():
                numbers = count(1)
                for bucket, read in batches:
                    for size, body in image_bodies(self.redactor, read):
                        yield _images_entry(entry, f"{sighting_id}:{next(numbers)}", bucket, size, body)

        return Records(entry, images)

    def _origins(self, sightings: Iterable[Sighting]) -> Origins:
        sources = {bucket.source for sighting in sightings for bucket in sighting.delta._tally}
        return {source: origin for source, origin in self.origins().items() if source in sources} if sources else {}

    def _finished(self, call: Call, sightings: list[Sighting], *, content: bool) -> Data:
        value = self.redactor.value
        lost = [Gap(name, "the call's values were too large or too odd to store") for name in self._sources]
        peers = {peer.id: peer for sighting in sightings for peer in sighting.overlapping}
        numbers = {peer_id: number for number, peer_id in enumerate(peers)}
        return {
            **_identity(call, self._sources),
            "ended_at": call.ended_at,
            "overhead": call.overhead,
            "failed": call.failed,
            "arguments": value(call.arguments) if content else {},
            "result": value(call.result) if content else REDACTED,
            "error": None if call.error is None else self._error(call.error),
            "gaps": self._gaps(call.gaps if content else [*call.gaps, *lost]),
            "sightings": [
                {**self._sighting(sighting, numbers, content=content), "sizes": self._keyless_sizes(sighting.delta)}
                for sighting in sightings
            ],
            # Without their arguments, which belong to their own sessions and are pruned with those.
            "peers": [[peer.id, peer.session_id, peer.tool, peer.read_only] for peer in peers.values()],
            "shared": self._shared([call]),
            "origins": self._origins(sightings),
        }

    def _sighting(self, sighting: Sighting, peer_numbers: dict[str, int], *, content: bool) -> Data:
        changes, blanked = sighting.delta.changes if content else [], self.redactor.blanked
        exact = [change._exact and encode_exact(self.redactor, change) for change in changes]
        return {
            "id": sighting.id,
            "at": sighting.at,
            "contested": sighting.contested,
            "tagged": sighting.tagged,
            "shared": sighting.shared,
            "overlapping": [peer_numbers[peer.id] for peer in sighting.overlapping],
            "tally": [[*bucket, number] for bucket, number in sighting.delta._tally.items()],
            "changes": [encode_change(self.redactor, change) for change in changes],
            "exact": exact if any(exact) else [],
            "blanked": self.redactor.blanked != blanked or not content,
        }

    def _keyless_sizes(self, delta: Delta) -> dict[str, int]:
        """By these a restore tells whether equal rows were left behind, or have been put back since."""
        keyed = {bucket_of(change) for change in delta.changes if change.key is not None}
        thinned = [bucket for bucket in delta._tally.keys() - keyed if bucket[2:] == ("row", "deleted")]
        sizes = self._sizes(thinned[0].source) if thinned else {}
        return {bucket.collection: size for bucket in thinned if (size := sizes.get(bucket.collection)) is not None}

    def _error(self, error: BaseException) -> Data:
        known = (kind for kind in type(error).__mro__ if kind in (CallRefused, getattr(builtins, kind.__name__, None)))
        message = self.redactor.value(text_of(error))
        return {"type": type(error).__name__, "base": next(known).__name__, "message": message}

    def _finding(self, finding: Finding, reply: str, blanked: list[Span]) -> Data:
        text, evidence = self.redactor.value, finding.evidence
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
            "suspected": finding.suspected,
            "by": finding.by,
            "calls": [call.id for call in evidence.calls],
            "changes": [encode_change(self.redactor, change) for change in evidence.changes[:MAX_EVIDENCE]],
            "notes": text(list(evidence.notes)),
        }

    def _gaps(self, gaps: Iterable[Gap]) -> list[Data]:
        text = self.redactor.value
        return [
            {"source": gap.source, "reason": text(gap.reason), "collection": gap.collection, "path": text(gap.path)}
            for gap in list(gaps)
        ]

    def _shared(self, calls: Iterable[Call]) -> list[tuple[str, str]]:
        """The collections that these calls changed and that have other writers, which only this process knows."""
        buckets = (bucket for call in calls for sighting in list(call._sightings) for bucket in sighting.delta._tally)
        return sorted(place for place in {(b.source, b.collection) for b in buckets} if self._is_shared(*place))


def _images_entry(beside: Entry, id: str, bucket: Bucket, size: int, body: str) -> Entry:
    return beside._replace(kind="images", id=id, summary=_dumps({"bucket": bucket, "size": size}), body=body)


def _as_batches(changes: list[Change]) -> list[tuple[Bucket, Callable[[], Batch]]]:
    return [(bucket, partial(Batch, bucket, None, list(alike))) for bucket, alike in groupby(changes, bucket_of)]


def _identity(call: Call, sources: list[str]) -> Data:
    return {
        "id": call.id,
        "session_id": call.session_id,
        "tool": call.tool,
        "conversation_id": call.conversation_id,
        "read_only": call.read_only,
        "started_at": call.started_at,
        "sources": sources,
    }


def _report_summary(report: Report) -> Data:
    names = ("verdict", "kind", "repeated", "retraction", "suspected", "by")
    tally = Counter(
        (*(getattr(f, name) for name in names), tuple(sorted({call.tool for call in f.evidence.calls})))
        for f in report.findings
    )
    findings = [dict(zip((*names, "tools", "count"), (*facts, n), strict=True)) for facts, n in sorted(tally.items())]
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
