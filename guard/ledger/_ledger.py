"""The ledger as a guard uses it. Once it is open, no failure reaches a tool: each is logged and becomes a gap."""

from __future__ import annotations

import logging
import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from denial_guard.ledger._chain import Entry, session_key
from denial_guard.ledger._config import LedgerConfig
from denial_guard.ledger._decoding import gaps_over
from denial_guard.ledger._encoding import Encoder, Records
from denial_guard.ledger._file_secrets import FileSecrets
from denial_guard.ledger._location import store_at
from denial_guard.ledger._redaction import Redactor
from denial_guard.ledger._replay import Replay
from denial_guard.ledger._restore_command import Origins, restore_command
from denial_guard.ledger._spool import DiskSpool
from denial_guard.ledger._sqlite import SQLiteStore
from denial_guard.ledger._store import LedgerError, Store
from denial_guard.ledger._values import decode
from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Delta, Gap
from denial_guard.model._errors import reraise_signal
from denial_guard.model._report import Report
from denial_guard.recording._history import History

if TYPE_CHECKING:
    from denial_guard.recording._recorder import Recorder

log = logging.getLogger("denial_guard")

#: Characters of records that wait in memory while the store is failing.
MAX_BACKLOG = 128_000_000
#: After a failure that took this many seconds or more, the store is left alone for five times as long.
_SLOW_FAILURE = 1.0
#: How many of the latest calls may still have late changes stored.
_CALLS_FOLLOWED = 256


@dataclass(slots=True)
class _Finished:
    call: weakref.ref[Call]
    #: How many of its sightings are stored, and with which gaps.
    sightings: int
    gaps: list[Gap]


def open_ledger(given: str | os.PathLike[str] | LedgerConfig, recorder: Recorder) -> Ledger:
    config = given if isinstance(given, LedgerConfig) else LedgerConfig(given)
    store = store_at(config._location, create=True)
    if isinstance(store, SQLiteStore):
        for source in recorder.sources:
            if exclude := getattr(source.probe, "_exclude", None):
                exclude(store.path)
    store.open()
    probes: list[Any] = [source.probe for source in recorder.sources]
    redactor = Redactor(config._redact, FileSecrets(p._secret_texts for p in probes if hasattr(p, "_secret_texts")))
    for name in redactor.learn_store(recorder.sources):
        log.warning("The ledger is to redact %s, but no probe sees such a column now. Check the spelling.", name)
    recorder.spool = DiskSpool()
    return Ledger(store, encoder_for(recorder, redactor), [source.name for source in recorder.sources])


def encoder_for(recorder: Recorder, redactor: Redactor) -> Encoder:
    sources = {source.name: source for source in recorder.sources}

    def origins() -> Origins:
        return {name: origin for name, each in sources.items() if (origin := getattr(each.probe, "_origin", None))}

    def sizes(source: str) -> dict[str, int | None]:
        return {table.name: table.count for table in sources[source].collections() or ()} if source in origins() else {}

    return Encoder(redactor, list(sources), recorder.is_shared, origins, sizes)


class Ledger:
    def __init__(self, store: Store, encoder: Encoder, sources: list[str]) -> None:
        self._store = store
        self._encoder = encoder
        self._sources = sources
        self._replays: weakref.WeakKeyDictionary[History, Replay] = weakref.WeakKeyDictionary()
        self._histories: weakref.WeakValueDictionary[str | None, History] = weakref.WeakValueDictionary()
        self._finished: deque[_Finished] = deque(maxlen=_CALLS_FOLLOWED)
        self._lock = threading.RLock()
        self._busy = self._closed = False
        #: Records not yet stored, oldest first, and the hash of the last one that was.
        self._backlog: deque[Records] = deque()
        self._backlog_size = 0
        self._head: str | None = None
        self._failure: str | None = None
        self._resting_until = 0.0
        _open_ledgers.add(self)

    def call_started(self, call: Call) -> None:
        call._ledger_head = self._write(lambda: Records(self._encoder.start(call)), call.gaps)

    def call_finished(self, call: Call) -> None:
        self._store_late_changes()
        seen = len(call._sightings)
        call._ledger_head = self._write(lambda: self._encoder.finish(call), call.gaps)
        self._finished.append(_Finished(weakref.ref(call), seen, list(call.gaps)))

    def checked(self, report: Report, running: Collection[str]) -> None:
        """Store a report. `running` has the ids of its calls that had not ended when the check began."""
        self._store_late_changes()
        report.ledger_head = self._write(lambda: Records(self._encoder.check(report, running)), report.gaps)
        if report.ledger_head and any(call._sightings for call in report.calls):
            try:
                changing = sum(bool(call._sightings) for call in self._histories[report.session_id].calls)
                origins, as_stored = self._encoder.origins(), self._encoder.redactor.plain_row
                report.restore_command = restore_command(self._store.location, report, origins, changing, as_stored)
            except Exception as error:  # rows are the user's objects, and may refuse to be read
                reraise_signal(error)

    def reviewed(self, report: Report) -> None:
        """Store the verdicts of a report that has been reviewed since its check."""
        report.ledger_head = self._write(lambda: Records(self._encoder.review(report)), report.gaps)

    def redact(self, value: object) -> Any:
        """An argument, a result or a text, without what the ledger is to leave out."""
        redactor = self._encoder.redactor
        return decode(redactor.value(value)) if redactor.active else value

    def redact_row(self, table: str, values: object) -> Any:
        redactor = self._encoder.redactor
        return redactor.plain_row(table, values) if redactor.active else values

    def settle(self) -> str:
        """Store all that waits, or raise, and return where the ledger is."""
        self._store_late_changes()
        with self._lock:
            self._resting_until = 0.0
            if self._backlog and (failure := self._attempt(self._flush)):
                raise LedgerError(failure)
        return self._store.location

    def catch_up(self, session_id: str, history: History) -> list[Gap]:
        """Add what other processes stored of a session to its history. Gaps say that some of it may be missing."""
        with self._lock:
            self._histories[session_id] = history
            replay = self._replays.setdefault(history, Replay(session_key(session_id), self._sources))
            if self._backlog:
                self._attempt(self._flush)
            if failure := self._attempt(lambda: replay.advance(self._store, history)):
                return gaps_over(self._sources, f"calls made by other processes are unknown. {failure}")
        if replay.damaged:
            log.error("The ledger %s has damaged records. Run denial-guard verify on it.", self._store.name)
            return gaps_over(self._sources, "some of the session's records in the ledger are missing or altered")
        return []

    def close(self) -> None:
        self._store_late_changes()
        with self._lock:
            self._closed, self._resting_until = True, 0.0
            if self._backlog and self._attempt(self._flush):
                log.error("The ledger %s is closing with %d records unstored.", self._store.name, len(self._backlog))
            self._store.close()

    def _store_late_changes(self) -> None:
        """A store that tags its changes may name a call after that has ended, when its transaction commits."""
        with self._lock:
            for finished in list(self._finished):
                call = finished.call()
                if call and (len(call._sightings), call.gaps) != (finished.sightings, finished.gaps):
                    late = call._sightings[finished.sightings :]
                    finished.sightings += len(late)
                    for sighting in late or [Sighting(Delta())]:  # a rollback closes a gap, and brings no change
                        self._write(partial(self._encoder.late, call, sighting), call.gaps)
                    finished.gaps = list(call.gaps)

    def _write(self, encode: Callable[[], Records], gaps: list[Gap]) -> str | None:
        """Store a record, after any that are waiting, and return its hash; or else add to `gaps`."""
        try:
            records = encode()
        except Exception as error:
            reraise_signal(error)
            failure: str | None = f"A record for the ledger could not be made: {type(error).__name__}."
            log.error("%s", failure)
        else:
            with self._lock:
                self._enqueue(records)
                failure = self._attempt(self._flush)
                if failure is None:
                    return self._head
        if (gap := Gap("ledger", f"this was not stored when it happened. {failure}")) not in gaps:
            gaps.append(gap)
        return None

    def _enqueue(self, records: Records) -> None:
        self._backlog.append(records)
        self._backlog_size += len(records.entry.body)
        while self._backlog_size > MAX_BACKLOG and len(self._backlog) > 1 and not self._busy:
            lost = self._dequeue()
            log.error(
                "Too many records await the ledger %s. The %s of %s is lost.", self._store.name, lost.kind, lost.id
            )

    def _dequeue(self) -> Entry:
        entry = self._backlog.popleft().entry
        self._backlog_size -= len(entry.body)
        return entry

    def _flush(self) -> None:
        while self._backlog:
            for entry in self._backlog[0].images():
                self._store.append(entry)
            self._head = self._store.append(self._backlog[0].entry)
            self._dequeue()

    def _attempt(self, work: Callable[[], None]) -> str | None:
        """Use the store, with the lock held, and return what went wrong."""
        start = time.monotonic()
        if self._busy:  # re-entered from a signal handler, or from the finalizer of a generator
            return "The ledger was in use."
        if start < self._resting_until:
            return self._failure
        self._busy = True
        try:
            work()
        except Exception as error:
            reraise_signal(error)
            return self._failed(error, time.monotonic() - start)
        finally:
            self._busy = False
            if self._closed:  # a check may still come, and must leave no connection behind
                self._store.close()
        if self._failure is not None and not self._backlog:
            log.warning("The ledger %s works again.", self._store.name)
            self._failure = None
        return None

    def _failed(self, error: Exception, seconds: float) -> str:
        known = isinstance(error, LedgerError)  # only these are sure to hold no content and no password
        failure = str(error) if known else f"The ledger {self._store.name} failed with {type(error).__name__}."
        if failure != self._failure:
            log.error("%s Tools go on running, and their records wait in memory.", failure)
        if seconds >= _SLOW_FAILURE:
            self._resting_until = time.monotonic() + 5 * min(seconds, 10)
        self._failure = failure
        return failure


_open_ledgers: weakref.WeakSet[Ledger] = weakref.WeakSet()
_forking = threading.local()


def _before_fork() -> None:
    """Neither database lets a connection cross a fork, so parent and child each open a new one."""
    _forking.ledgers = sorted(_open_ledgers, key=id)
    for ledger in _forking.ledgers:
        ledger._lock.acquire()
        ledger._store.close()


def _after_fork() -> None:
    for ledger in vars(_forking).pop("ledgers", ()):
        ledger._lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
