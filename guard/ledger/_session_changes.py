"""Every change that a ledger holds of one session, read a record at a time."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from denial_guard.ledger._chain import Entry, chain_of, link, session_name
from denial_guard.ledger._decoding import add_late, decode_call, decode_sighting, decode_tally, sightings_in
from denial_guard.ledger._images import images_summary
from denial_guard.ledger._reading import expecting_intact, stored_call
from denial_guard.ledger._store import ENTRY_COLUMNS, LedgerError, Store
from denial_guard.ledger._values import decode
from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Bucket, Gap


class Images(NamedTuple):
    """A record of changes past the cap."""

    seq: int
    bucket: Bucket
    size: int


@dataclass
class StoredCall:
    id: str
    tool: str
    #: Its last record.
    seq: int
    finished: bool
    gaps: list[Gap]
    #: The records of what was committed after it had ended.
    late: list[int] = field(default_factory=list)


@dataclass
class Poll:
    """What one probe saw in one interval, without the changes themselves."""

    id: str
    at: float
    #: The record that lists its changes.
    seq: int
    tally: dict[Bucket, int]
    tagged: bool
    contested: bool
    #: What the probe said of its store. Empty if it said nothing, and None in the first release's records.
    origin: Mapping[str, Any] | None
    #: Whether a value in its listed changes may have been redacted.
    blanked: bool
    #: How many rows were left in each table that lost rows with no key.
    sizes: Mapping[str, int]
    #: This session's calls that it was given to, and the number of all calls that were open.
    calls: list[str] = field(default_factory=list)
    open_calls: int = 0

    @property
    def source(self) -> str:
        return next(iter(self.tally)).source


class SessionChanges:
    """It reads the session through once, and raises if the chain is broken. Use it inside `Store.snapshot`."""

    def __init__(self, store: Store, key: str) -> None:
        self._store, self._key = store, key
        self.id = session_name(key)
        self.calls: dict[str, StoredCall] = {}
        self.images: defaultdict[str, list[Images]] = defaultdict(list)
        #: The sources and collections that were found to have other writers.
        self._shared: set[tuple[str, str]] = set()
        self._polls: dict[str, Poll] = {}
        with expecting_intact(store):
            for seq, entry in self._entries():
                self._note(seq, entry)

    @property
    def polls(self) -> list[Poll]:
        return sorted(self._polls.values(), key=lambda poll: poll.at)

    def is_disputed(self, poll: Poll, bucket: Bucket) -> bool:
        """Whether someone else could have made these changes."""
        return not poll.tagged and (poll.contested or (bucket.source, bucket.collection) in self._shared)

    def body(self, seq: int) -> str:
        query = "SELECT body FROM ledger.records WHERE session = ? AND seq = ?"
        return str(self._store.rows(query, self._key, seq)[0][0])

    def call(self, call_id: str) -> Call:
        def find_peer(session_id: str | None, peer_id: str) -> Call | None:
            return stored_call(self._store, chain_of(session_id, peer_id), peer_id)

        with expecting_intact(self._store):
            call = decode_call(json.loads(self.body(self.calls[call_id].seq)), find_peer=find_peer)
            for seq in self.calls[call_id].late:
                add_late(call, json.loads(self.body(seq)))
        return call

    def sighting(self, poll: Poll) -> Sighting:
        with expecting_intact(self._store):
            listed = sightings_in(json.loads(self.body(poll.seq)))
            return next(decode_sighting({**data, "overlapping": []}) for data in listed if data["id"] == poll.id)

    def _entries(self) -> Iterator[tuple[int, Entry]]:
        query = f"SELECT seq, hash, {ENTRY_COLUMNS} FROM ledger.records WHERE session = ? ORDER BY seq"
        tip = self._store.rows("SELECT length, head FROM ledger.sessions WHERE session = ?", self._key)
        number, head = 0, ""
        for number, (seq, stored, *fields) in enumerate(self._store.stream(query, self._key), 1):
            head = link(head, Entry(*fields).digest())
            if (seq, stored) != (number, head):
                raise self._broken(number)
            yield seq, Entry(*fields)
        if (tip or [(0, "")]) != [(number, head)]:
            raise self._broken(number + 1)

    def _broken(self, number: int) -> LedgerError:
        return LedgerError(
            f"In the ledger {self._store.name}, record {number} of session {self.id!r} is missing or altered, so "
            "its changes cannot be trusted. Run denial-guard verify on it."
        )

    def _note(self, seq: int, entry: Entry) -> None:
        if entry.kind == "images":
            self.images[entry.id.partition(":")[0]].append(Images(seq, *images_summary(entry.summary)))
            return
        body = json.loads(entry.body)
        self._shared.update(map(tuple, body.get("shared", ())))
        gaps = [Gap(**decode(gap)) for gap in body.get("gaps", ())]
        if entry.kind in ("start", "finish"):
            self.calls[entry.id] = StoredCall(entry.id, body["tool"], seq, entry.kind == "finish", gaps)
        elif entry.kind == "late" and (call := self.calls.get(body["call"])):
            call.late.append(seq)
            call.gaps = gaps if "gaps" in body else call.gaps
        for data in sightings_in(body):
            if tally := decode_tally(data):
                origin = body["origins"].get(next(iter(tally)).source, {}) if "origins" in body else None
                newer = data.get("blanked", True), data.get("sizes", {})
                poll = Poll(data["id"], data["at"], seq, tally, data["tagged"], data["contested"], origin, *newer)
                poll = self._polls.setdefault(poll.id, poll)
                poll.open_calls = len(data["overlapping"])
                poll.calls.append(body.get("call", entry.id))
