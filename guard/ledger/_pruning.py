"""Removes whole sessions, so that every chain that is left stays intact, and tells which contents they still need."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Iterator
from functools import cached_property

from denial_guard.ledger._chain import session_key
from denial_guard.ledger._reading import expecting_intact
from denial_guard.ledger._store import Store

#: Sessions removed in one transaction. Writers wait for no longer than that takes.
_BATCH = 100
#: A call that began longer ago than this and has no finish is taken to have been interrupted.
_LONGEST_CALL = 3_600
_RUNNING = """
SELECT 1 FROM ledger.records r WHERE kind = 'start' AND at > ? AND NOT EXISTS (
    SELECT 1 FROM ledger.records f WHERE f.session = r.session AND f.id = r.id AND f.kind = 'finish'
) LIMIT 1
"""
_WITH_DIGESTS = """
SELECT s.session, s.updated, r.body FROM ledger.records r JOIN ledger.sessions s ON s.session = r.session
WHERE r.body LIKE ?
"""
_DIGEST = re.compile(r'"(?:digest|copy)":"([0-9a-f]{64})"')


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


def backups(store: Store) -> set[str]:
    """The folders in which file probes kept contents for this ledger's calls."""
    query = "SELECT body FROM ledger.records WHERE kind = 'finish' AND body LIKE ?"
    with store.snapshot(), expecting_intact(store):
        origins = (json.loads(body).get("origins", {}) for (body,) in store.stream(query, '%"backup":"%'))
        return {folder for each in origins for origin in each.values() if (folder := origin.get("backup"))}


class Digests:
    """The contents that a ledger's changes refer to, leaving aside the sessions that `is_going`.

    It reads the ledger when it is first asked, which is after a backup has noted what the watched folders hold. So
    a file that changes meanwhile is either among those, or belongs to a call that the ledger shows as running.
    """

    def __init__(self, store: Store, is_going: Callable[[str, float], bool]) -> None:
        self._store, self._is_going = store, is_going
        #: Whether a call is running. It may need any contents, so then all count as referred to.
        self.busy = False

    def __contains__(self, digest: object) -> bool:
        return digest in self._digests or self.busy

    @cached_property
    def _digests(self) -> set[str]:
        with self._store.snapshot():
            self.busy = bool(self._store.rows(_RUNNING, _microseconds(time.time() - _LONGEST_CALL)))
            return {
                digest
                for key, updated, body in self._store.stream(_WITH_DIGESTS, '%"digest":%')
                if not self._is_going(key, updated / 1e6)
                for digest in _DIGEST.findall(body)
            }
