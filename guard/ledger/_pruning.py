"""Removes whole sessions, so that every chain that is left stays intact."""

from __future__ import annotations

from collections.abc import Iterator

from denial_guard.ledger._chain import session_key
from denial_guard.ledger._store import Store

#: Sessions removed in one transaction. Writers wait for no longer than that takes.
_BATCH = 100


def count_idle(store: Store, since: float) -> int:
    """How many sessions have had no record since this time, in seconds since the epoch."""
    return int(store.rows("SELECT count(*) FROM ledger.sessions WHERE updated < ?", _microseconds(since))[0][0])


def remove_idle(store: Store, since: float) -> Iterator[int]:
    """Remove those sessions, and yield how many went in each step. One that resumes meanwhile stays."""
    query = f"""
        DELETE FROM ledger.sessions WHERE updated < ? AND session IN (
            SELECT session FROM ledger.sessions WHERE updated < ? LIMIT {_BATCH}
        ) RETURNING 1
    """
    while removed := store.rows(query, _microseconds(since), _microseconds(since)):
        yield len(removed)


def holds_session(store: Store, session_id: str) -> bool:
    return bool(store.rows("SELECT 1 FROM ledger.sessions WHERE session = ?", session_key(session_id)))


def remove_session(store: Store, session_id: str) -> int:
    return len(store.rows("DELETE FROM ledger.sessions WHERE session = ? RETURNING 1", session_key(session_id)))


def _microseconds(seconds: float) -> int:
    return int(max(seconds, 0) * 1e6)
