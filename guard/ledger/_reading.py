"""A ledger's sessions and their timelines, read a few records at a time."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from denial_guard.ledger._chain import session_key, session_name
from denial_guard.ledger._decoding import DAMAGE, decode_call, decode_report, decode_sighting
from denial_guard.ledger._store import LedgerError, Store, store_at
from denial_guard.model._call import Call, Sighting
from denial_guard.model._errors import UsageError
from denial_guard.model._report import Report

_ANY_NUMBER = 2**62
_SESSIONS = "SELECT session, started, updated, head FROM ledger.sessions s"
_FLAGGED = """EXISTS (
    SELECT 1 FROM ledger.records r WHERE r.session = s.session AND kind = 'check' AND (summary LIKE ? OR summary LIKE ?)
)"""
_FLAGS = ('%"verdict":"contradicted"%', '%"verdict":"undisclosed"%')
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
    """Sessions, the most recently active first. `flagged` keeps those with a false claim or undisclosed damage."""
    where, values = (f"WHERE {_FLAGGED}", _FLAGS) if flagged else ("", ())
    query = f"{_SESSIONS} {where} ORDER BY updated DESC, session LIMIT ?"
    for row in store.stream(query, *values, min(limit or _ANY_NUMBER, _ANY_NUMBER)):
        yield _overview(store, *row)


def overview(store: Store, session_id: str) -> Overview:
    """The session with this id, or the only one whose id begins so."""
    key = session_key(session_id)
    rows = store.rows(f"{_SESSIONS} WHERE session = ?", key) or store.rows(
        f"{_SESSIONS} WHERE substr(session, 1, ?) = ? LIMIT 2", len(key), key
    )
    if len(rows) != 1:
        problem = "several sessions that begin with" if rows else "no session"
        raise UsageError(f"The ledger has {problem} {session_id!r}. 'denial-guard show LEDGER' lists them.")
    return _overview(store, *rows[0])


def timeline(store: Store, session_id: str, limit: int | None = None) -> Iterator[Call | Report]:
    """A session's last `limit` calls and reports, in the order in which they ended. Reports come without `calls`."""
    key = session_key(session_id)
    skip = min(limit or _ANY_NUMBER, _ANY_NUMBER)
    earlier = store.rows(f"SELECT seq {_EVENTS} ORDER BY seq DESC LIMIT 1 OFFSET ?", key, skip) if limit else []
    find_call, late = lru_cache(maxsize=64)(partial(stored_call, store, key)), _late_sightings(store, key)
    query = f"SELECT kind, hash, body {_EVENTS} AND seq > ? ORDER BY seq"
    for kind, head, body in store.stream(query, key, earlier[0][0] if earlier else 0):
        with expecting_intact(store):
            data = json.loads(body)
            event = decode_report({**data, "calls": []}, find_call) if kind == "check" else decode_call(data)
        if isinstance(event, Report):
            event.ledger_head = head
        else:
            known = {sighting.id for sighting in event._sightings}
            event._sightings += [sighting for sighting in late.get(event.id, ()) if sighting.id not in known]
        yield event


def stored_call(store: Store, key: str, call_id: str) -> Call | None:
    query = "SELECT body FROM ledger.records WHERE session = ? AND id = ? ORDER BY kind LIMIT 1"  # a finish first
    return next((decode_call(json.loads(body)) for (body,) in store.rows(query, key, call_id)), None)


def _late_sightings(store: Store, key: str) -> dict[str, list[Sighting]]:
    by_call: dict[str, list[Sighting]] = {}
    with expecting_intact(store):
        for (body,) in store.rows(
            "SELECT body FROM ledger.records WHERE session = ? AND kind = 'late' ORDER BY seq", key
        ):
            data = json.loads(body)
            by_call.setdefault(data["call"], []).append(decode_sighting(data["sighting"]))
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
            for finding in summary.get("findings", ()):
                session.findings[finding["verdict"]] += finding["count"] * times
    session.calls = max(kinds["start"], kinds["finish"])
    session.unfinished, session.replies = session.calls - kinds["finish"], kinds["check"]
    return session
