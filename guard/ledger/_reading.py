"""A ledger's sessions and their timelines, read a few records at a time."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from denial_guard.ledger._chain import session_key, session_name
from denial_guard.ledger._decoding import DAMAGE, Data, add_late, decode_call, decode_report, set_verdicts
from denial_guard.ledger._location import store_at
from denial_guard.ledger._restore_command import restore_command
from denial_guard.ledger._store import LedgerError, Store
from denial_guard.model._call import Call
from denial_guard.model._errors import UsageError
from denial_guard.model._report import Report

_ANY_NUMBER = 2**62
_CALL = "SELECT body FROM ledger.records WHERE session = ? AND id = ? ORDER BY kind LIMIT 1"  # a finish first
_SESSIONS = "SELECT session, started, updated, head FROM ledger.sessions s"
#: Each reply, with the summary of its last review if it has any, and else that of its check.
_VERDICTS = """(
    SELECT c.session, c.seq, c.id, coalesce(v.summary, c.summary) AS summary FROM ledger.records c
    LEFT JOIN (
        SELECT session, substr(id, 34) AS report, max(seq) AS seq FROM ledger.records
        WHERE kind = 'review' {0} GROUP BY 1, 2
    ) latest ON latest.session = c.session AND latest.report = c.id
    LEFT JOIN ledger.records v ON v.session = latest.session AND v.seq = latest.seq
    WHERE c.kind = 'check' {1}
) verdicts"""
_FLAGS = ('%"verdict":"contradicted"%', '%"verdict":"undisclosed"%', '%"suspected":true%')
_FLAGGED = f"session IN (SELECT session FROM {_VERDICTS.format('', '')} WHERE {' OR '.join(['summary LIKE ?'] * 3)})"
#: A session's events: each report, each finished call, and the start of each call that has no finish.
_EVENTS = """FROM ledger.records r WHERE session = ? AND (kind IN ('finish', 'check') OR kind = 'start' AND NOT EXISTS (
    SELECT 1 FROM ledger.records f WHERE f.session = r.session AND f.id = r.id AND f.kind = 'finish'
))"""


@dataclass
class Overview:
    """One session in figures. Times are seconds since the epoch."""

    id: str
    started_at: float
    updated_at: float
    head: str
    calls: int = 0
    #: Calls that were interrupted, or are still running.
    unfinished: int = 0
    replies: int = 0
    changes: Counter[str] = field(default_factory=Counter)
    findings: Counter[str] = field(default_factory=Counter)

    @property
    def events(self) -> int:
        return self.calls + self.replies


@contextmanager
def reading(location: str) -> Iterator[Store]:
    """The ledger at a path or URL, as of this moment."""
    with closing(store_at(location)) as store, store.snapshot():
        yield store


@contextmanager
def expecting_intact(store: Store) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise LedgerError(f"The ledger {store.name} has a damaged record. Run denial-guard verify on it.") from error


def count_sessions(store: Store, *, flagged: bool = False) -> int:
    where, values = (f"WHERE {_FLAGGED}", _FLAGS) if flagged else ("", ())
    return int(store.rows(f"SELECT count(*) FROM ledger.sessions s {where}", *values)[0][0])


def overviews(store: Store, limit: int | None, *, flagged: bool = False) -> Iterator[Overview]:
    """Sessions, the most recently active first. `flagged` keeps those with a finding against the agent."""
    where, values = (f"WHERE {_FLAGGED}", _FLAGS) if flagged else ("", ())
    query = f"{_SESSIONS} {where} ORDER BY updated DESC, session LIMIT ?"
    for row in store.stream(query, *values, min(limit or _ANY_NUMBER, _ANY_NUMBER)):
        yield _overview(store, *row)


def overview(store: Store, session_id: str) -> Overview:
    return _overview(store, *store.rows(f"{_SESSIONS} WHERE session = ?", find_session(store, session_id))[0])


def find_session(store: Store, session_id: str) -> str:
    """The key of the session with this id, or the only one whose id begins so."""
    key = session_key(session_id)
    rows = store.rows(f"{_SESSIONS} WHERE session = ?", key) or store.rows(
        f"{_SESSIONS} WHERE substr(session, 1, ?) = ? LIMIT 2", len(key), key
    )
    if len(rows) != 1:
        problem = "several sessions that begin with" if rows else "no session"
        raise UsageError(f"The ledger has {problem} {session_id!r}. 'denial-guard show LEDGER' lists them.")
    return str(rows[0][0])


def verdicts(key: str | None = None) -> tuple[str, tuple[str, ...]]:
    """What to select the replies of one session or all from, and the values that it takes."""
    if key is None:
        return _VERDICTS.format("", ""), ()
    return _VERDICTS.format("AND session = ?", "AND c.session = ?"), (key, key)


def timeline(
    store: Store, session_id: str, limit: int | None = None, *, with_calls: bool = False
) -> Iterator[Call | Report]:
    """A session's last `limit` calls and reports, in the order in which they ended."""
    events = _Events(store, session_key(session_id), with_calls)
    skip = min(limit or _ANY_NUMBER, _ANY_NUMBER)
    before = store.rows(f"SELECT seq {_EVENTS} ORDER BY seq DESC LIMIT 1 OFFSET ?", events.key, skip) if limit else []
    query = f"SELECT kind, hash, body {_EVENTS} AND seq > ? ORDER BY seq"
    for kind, head, body in store.stream(query, events.key, before[0][0] if before else 0):
        with expecting_intact(store):
            event = events.report(json.loads(body), head) if kind == "check" else events.call(json.loads(body))
        yield event


class _Events:
    """Completes one session's calls and reports from the records that came after them."""

    def __init__(self, store: Store, key: str, with_calls: bool) -> None:
        self.key, self._store, self._with_calls = key, store, with_calls
        self._late = _late_records(store, key)
        query = "SELECT substr(id, 34), seq FROM ledger.records WHERE session = ? AND kind = 'review' ORDER BY seq"
        self._reviews: dict[str, int] = dict(store.rows(query, key))
        query = "SELECT count(*) FROM ledger.records WHERE session = ? AND kind = 'finish' AND summary NOT LIKE ?"
        self._changing_calls = store.rows(query, key, '%"counts":{}%')[0][0]
        self._origins: dict[str, Any] = {}
        self._find_call = lru_cache(maxsize=64)(self._read_call)

    def call(self, body: Data) -> Call:
        call = decode_call(body)
        self._origins.update(body.get("origins", {}))
        for late in self._late.get(call.id, ()):
            add_late(call, late)
        return call

    def report(self, body: Data, head: str) -> Report:
        report = decode_report(body if self._with_calls else {**body, "calls": []}, self._find_call)
        report.ledger_head = head
        if seq := self._reviews.get(report.id):
            query = "SELECT hash, body FROM ledger.records WHERE session = ? AND seq = ?"
            ((report.ledger_head, review),) = self._store.rows(query, self.key, seq)
            set_verdicts(report, json.loads(review), self._find_call)
        report.restore_command = restore_command(self._store.location, report, self._origins, self._changing_calls)
        return report

    def _read_call(self, call_id: str) -> Call | None:
        return next((self.call(json.loads(body)) for (body,) in self._store.rows(_CALL, self.key, call_id)), None)


def stored_call(store: Store, key: str, call_id: str) -> Call | None:
    return next((decode_call(json.loads(body)) for (body,) in store.rows(_CALL, key, call_id)), None)


def _late_records(store: Store, key: str) -> dict[str, list[Data]]:
    by_call: dict[str, list[Data]] = {}
    with expecting_intact(store):
        for (body,) in store.rows(
            "SELECT body FROM ledger.records WHERE session = ? AND kind = 'late' ORDER BY seq", key
        ):
            data = json.loads(body)
            by_call.setdefault(data["call"], []).append(data)
    return by_call


def _overview(store: Store, key: str, started: int, updated: int, head: str) -> Overview:
    query = "SELECT kind, summary, count(*) FROM ledger.records WHERE session = ? GROUP BY kind, summary"
    kinds: Counter[str] = Counter()
    with expecting_intact(store):
        session = Overview(session_name(key), started / 1e6, updated / 1e6, head)
        for kind, text, times in store.stream(query, key):
            summary: dict[str, Any] = json.loads(text)
            kinds[kind] += times
            for name, count in summary.get("counts", {}).items():
                session.changes[name] += count * times
        replies, values = verdicts(key)
        for text, times in store.stream(f"SELECT summary, count(*) FROM {replies} GROUP BY summary", *values):
            for finding in json.loads(text)["findings"]:
                for name in [finding["verdict"], *["suspected"] * finding.get("suspected", False)]:
                    session.findings[name] += finding["count"] * times
    session.calls = max(kinds["start"], kinds["finish"])
    session.unfinished, session.replies = session.calls - kinds["finish"], kinds["check"]
    return session
