"""The journal capture: read what the triggers recorded for this process's calls, and keep no copy."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import NamedTuple

from denial_guard.calls.sql._intent import sql_of
from denial_guard.model._call import Call
from denial_guard.model._change import Delta, Gap
from denial_guard.model._errors import GuardError, UsageError
from denial_guard.model._probe import Collection, Record
from denial_guard.probes._postgres import _tagging
from denial_guard.probes._postgres._catalog import Catalog, Selection, read_catalog
from denial_guard.probes._postgres._coverage import uncovered, unrecorded
from denial_guard.probes._postgres._entries import Garbled, Window
from denial_guard.probes._postgres._link import Link, QueryFailed, Wire
from denial_guard.probes._postgres._lookups import count_rows, find_rows
from denial_guard.probes._postgres._mirror import LOOKUPS_KEPT
from denial_guard.probes._postgres._rows import Decoder, RowWriter
from denial_guard.probes._postgres._schema import schema_changes
from denial_guard.probes._postgres._status import Status, read_snapshot

#: A tag that names no call. Changes under it are nobody's: they can never convict.
_NOBODY = ""
_TIMED_OUT = "57014"

_ARRIVE = "SET TRANSACTION READ WRITE; SELECT pg_catalog.nextval('denial_guard.readers')"
_MARKS = """
SELECT pg_catalog.json_build_array(
    (SELECT last_value + is_called::int FROM denial_guard.failures),
    (SELECT last_value FROM denial_guard.readers),
    extract(epoch FROM pg_catalog.clock_timestamp()),
    (SELECT last_value FROM denial_guard.pruned_until),
    pg_catalog.pg_relation_filenode('denial_guard.entries'),
    (SELECT count(*) = 2 FROM pg_catalog.pg_event_trigger WHERE evtname ^@ 'denial_guard_' AND evtenabled = 'A'))
"""


class Marks(NamedTuple):
    """The journal's counters, read at every poll."""

    failures: int
    #: How many times a probe has connected.
    readers: int
    #: The time now, and that before which entries may have been pruned, both by the server's clock.
    now: float
    pruned_until: float
    file: str
    follows_ddl: bool


class Journal:
    def __init__(self, source: str, link: Link, selection: Selection, wire: Wire, status: Status) -> None:
        self._source, self._link, self._selection = source, link, selection
        self._decoder = Decoder(link.adapters)
        self._database = wire.database
        self._generation = 0
        self._marks, self._status = self._read_marks(wire), status
        with wire.reading():
            self._snapshot = read_snapshot(wire)
            self._catalog = read_catalog(wire, selection, Catalog())
        self._standing_gaps = self._gaps(uncovered(self._catalog))
        #: The time of the last poll; and the start of the latest intervals with a commit, and with a reconnection.
        self._polled_at, self._commit_after, self._reconnection_after = time.time(), 0.0, 0.0
        self._counts: dict[str, int] | None = None
        self._found: dict[tuple[str, str | None, int], list[Record]] = {}

    def poll(self, wire: Wire, status: Status, delta: Delta) -> None:
        if self._generation != self._link.generation:
            self._reconnection_after = self._polled_at
        marks = self._read_marks(wire)
        if status.snapshot != self._snapshot:
            self._commit_after = self._polled_at
            self._counts, self._found = None, {}
            alone = not (status.other_readers or self._status.other_readers or marks.readers != self._marks.readers)
            self._catch_up(wire, delta, alone=alone, follows_ddl=marks.follows_ddl and self._marks.follows_ddl)
        if marks.failures != self._marks.failures:
            delta.gaps.append(Gap(self._source, "the journal failed to record a write"))
        if marks.file != self._marks.file:
            delta.gaps.append(Gap(self._source, "the journal was emptied or installed anew"))
        delta.gaps += self._standing_gaps
        self._marks, self._status, self._polled_at = marks, status, time.time()

    def gaps_after(self, call: Call) -> Iterable[Gap]:
        taggers = [tagger for tagger in _tagging.used_by(call) if tagger.database == self._database]
        writers = self._status.writers
        if any(
            tagger.holds_open(call) and (tagger.pid in writers or not tagger.direct) for tagger in taggers if writers
        ):
            yield Gap(self._source, "a write transaction was still open when the call ended")
        elif taggers and 0 in writers:
            yield Gap(self._source, "a prepared transaction was waiting when the call ended")
        if not taggers and (writers or self._commit_after >= call.started_at) and self._is_unaccounted(call):
            yield Gap(self._source, "the call may have written through a connection that is not tagged")
        if self._reconnection_after >= call.started_at:  # a crash empties the journal
            yield Gap(self._source, "the connection to the server was lost during the call")
        if time.time() - call.started_at > self._marks.now - self._marks.pruned_until:
            yield Gap(self._source, "the journal was pruned of entries as recent as the call's")

    def collections(self) -> Iterable[Collection]:
        tables = self._catalog.tables.values()
        if self._counts is None:
            with self._link.use() as wire, wire.reading():
                self._counts = count_rows(wire, [table for table in tables if not table.is_foreign])
        return [table.collection(self._counts.get(table.name)) for table in tables]

    def records(self, collection: str, matching: str | None, limit: int) -> Iterable[Record]:
        table = self._catalog.named(collection)
        if table is None:
            return []
        if table.is_foreign:
            raise GuardError(f"{collection} is on a foreign server")
        if (question := (collection, matching, limit)) not in self._found:
            if len(self._found) >= LOOKUPS_KEPT:
                self._found.clear()
            with self._link.use() as wire, wire.reading():
                self._found[question] = find_rows(wire, self._decoder, table, matching, limit)
        return self._found[question]

    def _read_marks(self, wire: Wire) -> Marks:
        try:
            if self._generation != self._link.generation:
                wire.rows(_ARRIVE)
                self._generation = self._link.generation
            return Marks(*wire.json(_MARKS))
        except QueryFailed as error:
            if error.sqlstate in ("42P01", "3F000"):
                raise UsageError("The journal is not installed. Run `denial-guard journal install DSN`.") from None
            if error.sqlstate == "42501":
                mend = "Run `denial-guard journal install DSN --reader ROLE` as its owner."
                raise UsageError(f"The probe's role may not read the journal. {mend}") from None
            raise

    def _catch_up(self, wire: Wire, delta: Delta, *, alone: bool, follows_ddl: bool) -> None:
        """Add what was committed since the last snapshot: all of it, or none if the connection fails halfway."""
        found: dict[str | None, Delta] = {}
        with wire.reading():
            snapshot = read_snapshot(wire)
            catalog = read_catalog(wire, self._selection, self._catalog)
            try:
                with wire.step():
                    window = Window(wire, self._snapshot, _tagging.worker())
                self._read_schema(window, catalog, found, alone=alone, follows_ddl=follows_ddl)
                gaps = self._read_rows(window, catalog, found, alone=alone)
            except (QueryFailed, Garbled) as error:
                if isinstance(error, QueryFailed) and error.sqlstate != _TIMED_OUT:
                    raise GuardError(f"the journal cannot be read: {error}") from None
                gaps = [Gap(self._source, "some of the journal's entries could not be read")]
        if catalog is not self._catalog:
            gaps += self._gaps(unrecorded(self._catalog, catalog, follows_ddl=follows_ddl))
            self._standing_gaps = self._gaps(uncovered(catalog))
        self._snapshot, self._catalog = snapshot, catalog
        delta.gaps += gaps
        for calls, part in found.items():
            if part._tally:
                for target in [delta] if calls is None else map(delta._for_call, calls.split(",")):
                    target._merge(part)

    def _read_schema(
        self, window: Window, catalog: Catalog, found: dict[str | None, Delta], *, alone: bool, follows_ddl: bool
    ) -> None:
        if catalog is self._catalog:
            return
        owner: str | None = None if alone else _NOBODY
        if follows_ddl:
            owners = {_owner(*tag.split(":", 1), alone=alone) if tag else _NOBODY for tag in window.ddl}
            owner = owners.pop() if len(owners) == 1 else _NOBODY
        for change in schema_changes(self._source, self._catalog, catalog):
            found.setdefault(owner, Delta()).add(change)

    def _read_rows(self, window: Window, catalog: Catalog, found: dict[str | None, Delta], *, alone: bool) -> list[Gap]:
        tables = (*self._catalog.tables.values(), *catalog.tables.values()) if window.groups else ()
        names = {part.oid: table.name for table in tables for part in table.parts}
        gaps = []
        for group in window.groups:
            if layout := window.layout(group, names, {**self._catalog.domains, **catalog.domains}):
                # An agent role's transaction that was open at the last poll may be the work of any earlier call.
                owner = _owner(group.worker, group.calls, alone=alone and group.began >= self._marks.now)
                part = found.setdefault(owner, Delta())
                try:
                    with window.wire.step():
                        window.write(group, layout, RowWriter(part, self._source, self._decoder, layout, layout))
                except Garbled as error:
                    gaps.append(Gap(self._source, str(error), layout.collection))
        return gaps

    def _is_unaccounted(self, call: Call) -> bool:
        """Whether the call may have written, and nothing in the journal says that it did."""
        if call.read_only or any(b.source.startswith(self._source) for s in call._sightings for b in s.delta._tally):
            return False
        return sql_of(call).may_write or not sql_of(call).statements

    def _gaps(self, reasons: Iterable[tuple[str, str]]) -> list[Gap]:
        return [Gap(self._source, reason, collection) for collection, reason in reasons]


def _owner(worker: str, calls: str, *, alone: bool) -> str | None:
    """The calls that made a write. None stands for whichever were open, which needs there to be no other worker."""
    if not worker:
        return None if alone else _NOBODY
    return calls if worker == _tagging.worker() else _NOBODY
