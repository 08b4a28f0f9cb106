"""Brings a session's history up to date with what other processes have stored."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from denial_guard.ledger._chain import Entry, chain_of, link
from denial_guard.ledger._decoding import (
    DAMAGE,
    Data,
    FindPeer,
    add_late,
    decode_call,
    decode_report,
    delta_of,
    set_verdicts,
)
from denial_guard.ledger._reading import stored_call
from denial_guard.ledger._store import ENTRY_COLUMNS, Store
from denial_guard.model._call import Call, Sighting
from denial_guard.model._redacted import REDACTED
from denial_guard.model._report import Report
from denial_guard.recording._history import History


class _Header(NamedTuple):
    seq: int
    kind: str
    id: str
    hash: str


class Replay:
    """How far one history has read its session's records."""

    def __init__(self, session: str, sources: Sequence[str]) -> None:
        self._session = session
        self._sources = sources
        self._seq, self._hash = 0, ""
        #: Calls of other processes whose end has not been read.
        self._unfinished: set[str] = set()
        #: Whether a record was missing, altered or unreadable.
        self.damaged = False

    def advance(self, store: Store, history: History) -> None:
        """Read the records after the last one read. Those that this process wrote itself are not even fetched."""
        headers = self._new_headers(store)
        foreign = [header.seq for header in headers if self._is_news(header, history)]
        entries = self._entries(store, foreign)

        @cache
        def find_peer(session_id: str | None, call_id: str) -> Call | None:
            return stored_call(store, chain_of(session_id, call_id), call_id)

        for header in headers:
            self.damaged |= header.seq != self._seq + 1
            if header.seq in entries:
                self._take(entries.pop(header.seq), header.hash, history, find_peer)
            self._seq, self._hash = header.seq, header.hash

    def _is_news(self, header: _Header, history: History) -> bool:
        if header.kind == "review":
            report = _report(history, header.id.partition(":")[2])
            return not (report and report.review and header.id.startswith(report.review.id))
        return header.kind != "images" and (not history.holds(header.id) or header.id in self._unfinished)

    def _new_headers(self, store: Store) -> list[_Header]:
        query = "SELECT seq, kind, id, hash FROM ledger.records WHERE session = ? AND seq >= ? ORDER BY seq"
        headers = [_Header(*row) for row in store.rows(query, self._session, self._seq)]
        if not self._seq:
            return headers
        if headers and headers[0].hash == self._hash:
            return headers[1:]
        self._seq, self._hash = 0, ""  # the session was pruned, and may have begun again
        return self._new_headers(store)

    def _entries(self, store: Store, wanted: list[int]) -> dict[int, Entry]:
        entries = {}
        for offset in range(0, len(wanted), 500):
            batch = wanted[offset : offset + 500]
            marks = ", ".join("?" * len(batch))
            query = f"SELECT seq, {ENTRY_COLUMNS} FROM ledger.records WHERE session = ? AND seq IN ({marks})"
            entries.update({seq: Entry(*rest) for seq, *rest in store.rows(query, self._session, *batch)})
        return entries

    def _take(self, entry: Entry, stored_hash: str, history: History, find_peer: FindPeer) -> None:
        if link(self._hash, entry.digest()) != stored_hash:
            self.damaged = True
            return
        try:
            body = json.loads(entry.body)
            if entry.kind in ("finish", "late") and REDACTED in entry.body:
                history.redacted.add(body.get("call", entry.id))
            if entry.kind == "check":
                self._take_report(body, stored_hash, history)
            elif entry.kind == "review":
                if report := _report(history, body["id"]):
                    set_verdicts(report, body, history.call)
                    report.ledger_head = stored_hash
            elif entry.kind == "late":
                if call := history.call(body["call"]):
                    add_late(call, body)
            else:
                self._take_call(body, stored_hash, history, find_peer)
        except DAMAGE:
            self.damaged = True

    def _take_call(self, body: Data, head: str, history: History, find_peer: FindPeer) -> None:
        call = decode_call(body, self._sources, find_peer)
        call._ledger_head = head
        _contest(call, body.get("shared", []))
        if started := history.call(call.id):
            vars(started).pop("_intent", None)  # its arguments may have been withheld until now
            vars(started).update(vars(call))
        else:
            history.add_call(call)
        if call.ended_at is None:
            self._unfinished.add(call.id)
        else:
            self._unfinished.discard(call.id)

    def _take_report(self, body: Data, head: str, history: History) -> None:
        report = decode_report(body, history.call)
        report.ledger_head = head
        for call in report.calls:
            if call.ended_at is not None:
                _contest(call, body["shared"])
        history.add_report(report, set(body["running"]))


def _report(history: History, id: str) -> Report | None:
    return next((report for report in reversed(history.checks) if report.id == id), None)


def _contest(call: Call, shared: list[list[str]]) -> None:
    """Mark the changes to collections that had other writers, since this process may not know that they do."""
    if shared:
        places = {(source, collection) for source, collection in shared}
        call._sightings = [part for sighting in call._sightings for part in _split(sighting, places)]


def _split(sighting: Sighting, shared: set[tuple[str, str]]) -> list[Sighting]:
    delta = sighting.delta
    touched = {(bucket.source, bucket.collection) for bucket in delta._tally}
    if sighting.contested or sighting.tagged or not touched & shared:
        return [sighting]
    if touched <= shared:
        return [replace(sighting, contested=True)]

    def part(places: set[tuple[str, str]]) -> Sighting:
        changes = (change for change in delta.changes if (change.source, change.collection) in places)
        tally = {bucket: n for bucket, n in delta._tally.items() if (bucket.source, bucket.collection) in places}
        return replace(sighting, delta=delta_of(changes, tally))

    return [part(touched - shared), replace(part(shared), contested=True, id=f"{sighting.id}+")]
