"""The ledger's record of a restore: a call of its own for each store, in the session "restore:" + the session's id."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from typing import Any

from denial_guard.ledger._chain import session_key
from denial_guard.ledger._encoding import Encoder
from denial_guard.ledger._pruning import holds_session
from denial_guard.ledger._redaction import Redactor
from denial_guard.ledger._session_changes import SessionChanges
from denial_guard.ledger._spool import DiskSpool
from denial_guard.ledger._store import LedgerError, Store
from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Delta
from denial_guard.undo._evidence import Evidence
from denial_guard.undo._targets import Origin, identity_of

PREFIX = "restore:"


class Record:
    """Its start is stored before anything is written. A start with no finish is taken up by the next run."""

    def __init__(self, store: Store, session_id: str, calls: list[str], source: str, origin: Origin) -> None:
        """`calls` is empty for the whole session. Call this, and `earlier`, inside `Store.snapshot`."""
        self._store, self.origin = store, origin
        self._source = source
        #: The columns to leave out, and the number of rows that it leaves in each table with no key.
        self.redacted: list[str] = []
        self.sizes: dict[str, int] = {}
        self._history = list(_restores_of(store, session_id))
        self.call = Call("restore", {"calls": calls, "store": dict(origin)}, session_id=PREFIX + session_id)
        self.delta = Delta()
        self.delta._spool = DiskSpool()
        #: Whether it continues an interrupted restore of the same calls.
        self.resuming = False
        #: Those of every interrupted restore of this store, each with whether it was of the same calls.
        self.witnesses: list[tuple[Mapping[str, Any], bool]] = []
        for call in self._interrupted():
            self.witnesses.append((call.arguments["witnesses"], call.arguments["calls"] == calls))
            if call.arguments["calls"] == calls:
                self.call.id, self.resuming = call.id, True

    def earlier(self) -> Iterator[Evidence]:
        """What earlier restores of the session wrote to this store, and restores of those."""
        for session in self._history:
            polls = [poll for poll in session.polls if identity_of(poll.origin or {}) == identity_of(self.origin)]
            yield Evidence(session, session.calls, polls)

    def start(self, witnesses: Mapping[str, Any]) -> None:
        self.call.arguments = {**self.call.arguments, "witnesses": witnesses}
        self._store.append(self._encoder.start(self.call))

    def check_kept(self) -> None:
        self.delta._flush()
        if self.delta._spool is None:
            raise LedgerError("The restore is too large to be recorded, or the temporary folder is full.")

    def finish(self) -> None:
        if self.delta._tally:
            self.call._sightings = [Sighting(self.delta, tagged=True)]
        self._store_end()

    def fail(self, error: Exception) -> None:
        """Nothing was written. What an interrupted run wrote is still for a later one to record."""
        if not self.resuming:
            self.call.error = error
            self._store_end()

    @property
    def _encoder(self) -> Encoder:
        origins = {self._source: self.origin}
        return Encoder(Redactor(self.redacted), [self._source], origins=origins.copy, sizes=lambda _: self.sizes)

    def _store_end(self) -> None:
        self.call.ended_at = time.time()
        records = self._encoder.finish(self.call)
        for entry in records.images():
            self._store.append(entry)
        self._store.append(records.entry)

    def _interrupted(self) -> Iterator[Call]:
        for session in self._history[:1]:
            calls = (session.call(call.id) for call in session.calls.values() if not call.finished)
            yield from (call for call in calls if identity_of(call.arguments["store"]) == identity_of(self.origin))


def _restores_of(store: Store, session_id: str) -> Iterator[SessionChanges]:
    while holds_session(store, session_id := PREFIX + session_id):
        session = SessionChanges(store, session_key(session_id))
        session_id = session.id
        yield session
