"""Reviewing stored replies afterwards."""

from __future__ import annotations

import json

from denial_guard.ledger._chain import session_key, session_name
from denial_guard.ledger._encoding import Encoder
from denial_guard.ledger._reading import expecting_intact, verdicts
from denial_guard.ledger._redaction import Redactor
from denial_guard.ledger._replay import Replay
from denial_guard.ledger._store import LedgerError, Store
from denial_guard.model._report import Report
from denial_guard.recording._history import History


def unreviewed(store: Store, session_id: str | None = None) -> dict[str, list[str]]:
    """By session, the ids of the reports that have no review, or whose last one failed."""
    query, values = verdicts(None if session_id is None else session_key(session_id))
    waiting: dict[str, list[str]] = {}
    with expecting_intact(store):
        for key, report_id, summary in store.rows(f"SELECT session, id, summary FROM {query} ORDER BY seq", *values):
            if not json.loads(summary).get("reviewed"):
                waiting.setdefault(session_name(key), []).append(report_id)
    return waiting


def stored_history(store: Store, session_id: str) -> History:
    history, replay = History(), Replay(session_key(session_id), [])
    replay.advance(store, history)
    if replay.damaged:
        raise LedgerError(f"The ledger {store.name} has a damaged record. Run denial-guard verify on it.")
    return history


def append_review(store: Store, report: Report) -> None:
    report.ledger_head = store.append(Encoder(Redactor(())).review(report))
