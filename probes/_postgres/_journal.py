"""The journal capture: read what the triggers recorded for this process's calls, and keep no copy."""

from __future__ import annotations

import logging
import time
import weakref
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from denial_guard.calls._verbs import only_reads
from denial_guard.calls.sql._intent import sql_of
from denial_guard.model import _unflushed
from denial_guard.model._call import ANOTHER_WORKER, Call
from denial_guard.model._change import Bucket, ChangeKind, Delta, Gap
from denial_guard.model._errors import GuardError, UsageError
from denial_guard.model._probe import Collection, Record
from denial_guard.probes._postgres._catalog import Catalog, Selection, read_catalog
from denial_guard.probes._postgres._connection import Link, QueryFailed, Wire
from denial_guard.probes._postgres._coverage import FOLLOWS_DDL, is_outdated, uncovered, unrecorded
from denial_guard.probes._postgres._entries import Garbled, Window
from denial_guard.probes._postgres._lookups import count_rows, find_rows
from denial_guard.probes._postgres._mirror import LOOKUPS_KEPT
from denial_guard.probes._postgres._rows import Decoder, RowWriter
from denial_guard.probes._postgres._schema import schema_changes
from denial_guard.probes._postgres._status import Status, read_snapshot
from denial_guard.probes._postgres._tagging._tags import worker
from denial_guard.probes._postgres._writers import NEW_RELATION, Uncommitted, read_uncommitted, writes_since

log = logging.getLogger("denial_guard")

#: A tag that names no call. Changes under it are nobody's: they can never convict.
_NOBODY = ""
_TIMED_OUT = "57014"
#: No event trigger fires for these, so the journal cannot tell who changed one.
_SERVER_WIDE = ("role", "password", "settings")
_STILL_OPEN = "the call's write transaction is still open"

#: The changes of one poll, by the calls that made them. None stands for whichever were open.
_Found = dict[str | None, Delta]

_ARRIVE = "SET TRANSACTION READ WRITE; SELECT pg_catalog.nextval('denial_guard.readers')"
_MARKS = f"""
SELECT pg_catalog.json_build_array(
    (SELECT last_value + is_called::int FROM denial_guard.failures),
    (SELECT last_value FROM denial_guard.readers),
    extract(epoch FROM pg_catalog.clock_timestamp()),
    (SELECT last_value FROM denial_guard.pruned_until),
    pg_catalog.pg_relation_filenode('denial_guard.entries'),
    {FOLLOWS_DDL})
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
        self._generation = 0
        self._marks, self._status = self._read_marks(wire), status
        with wire.reading():
            self._snapshot = read_snapshot(wire)
            self._follow(wire, read_catalog(wire, selection, Catalog()))
        if self._outdated:
            log.warning("The journal cannot see untagged writes until `denial-guard journal install` upgrades it.")
        #: The time of the last poll; and the start of the latest intervals with a commit, and with a reconnection.
        self._polled_at, self._commit_after, self._reconnection_after = time.time(), 0.0, 0.0
        #: For each collection, the start of the latest interval in which it had a write that is nobody's.
        self._untagged_after: dict[str, float] = {}
        self._uncommitted = Uncommitted()
        #: The calls that have ended with work uncommitted, and those of them whose work is now all read.
        self._awaited: weakref.WeakSet[Call] = weakref.WeakSet()
        self._settled: list[Call] = []
        self._counts: dict[str, int] | None = None
        self._found: dict[tuple[str, str | None, int], list[Record]] = {}

    def poll(self, wire: Wire, status: Status, delta: Delta) -> None:
        if self._generation != self._link.generation:
            self._reconnection_after = self._polled_at
        # Work moves from an ORM's session to a transaction, and then to the journal. Looking in that order loses none.
        _unflushed.sample()
        flushed = [call for call in self._awaited if not _unflushed.holds(call)]
        marks = self._read_marks(wire)
        self._uncommitted = read_uncommitted(wire) if status.writers or flushed else Uncommitted()
        ended = [call for call in flushed if not self._uncommitted.has_work_of(call)]
        if ended or not status.quiet_since(self._snapshot):
            self._commit_after = self._polled_at
            self._counts, self._found = None, {}
            alone = not (status.other_readers or self._status.other_readers or marks.readers != self._marks.readers)
            self._catch_up(wire, delta, alone=alone, follows_ddl=marks.follows_ddl and self._marks.follows_ddl)
        else:
            self._snapshot = status.snapshot
        delta.gaps += self._losses(marks)
        if not all(gap.collection for gap in delta.gaps) or self._reconnection_after == self._polled_at:
            self._awaited.clear()
        self._settled = [call for call in ended if call in self._awaited]
        self._awaited -= set(ended)
        delta.gaps += self._standing_gaps
        self._marks, self._status, self._polled_at = marks, status, time.time()

    def gaps_after(self, call: Call) -> Iterable[Gap]:
        unflushed = _unflushed.claim(call)
        if self._uncommitted.has_work_of(call) or self._collections_named(unflushed.own):
            if not self._outdated:
                self._awaited.add(call)
            yield Gap(self._source, _STILL_OPEN)
        if not call.read_only and (sql_of(call).may_write or not sql_of(call).statements):
            for name in self._collections_named(unflushed.unsure):
                yield Gap(self._source, "a SQLAlchemy session has unflushed work, which may be the call's", name)
            yield from self._untagged(call)
        if self._reconnection_after >= call.started_at:  # a crash empties the journal
            yield Gap(self._source, "the connection to the server was lost during the call")
        if time.time() - call.started_at > self._marks.now - self._marks.pruned_until:
            yield Gap(self._source, "the journal was pruned of entries as recent as the call's")

    def gaps_closed(self) -> Iterable[tuple[Call, Gap]]:
        settled, self._settled = self._settled, []
        return [(call, Gap(self._source, _STILL_OPEN)) for call in settled]

    def awaits_commit(self) -> bool:
        return bool(self._awaited)

    def collections(self) -> Iterable[Collection]:
        tables = self._catalog.tables.values()
        if self._counts is None:
            with self._link.use() as wire, wire.reading():
                stale = self._written_since_poll(wire)
                self._counts = count_rows(wire, [t for t in tables if not t.is_foreign and t.name not in stale])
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
                if collection in self._written_since_poll(wire):
                    raise GuardError(f"{collection} has changed since the last poll")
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

    def _losses(self, marks: Marks) -> Iterator[Gap]:
        if marks.failures != self._marks.failures:
            yield Gap(self._source, "the journal failed to record a write")
        if marks.file != self._marks.file:
            yield Gap(self._source, "the journal was emptied or installed anew")

    def _follow(self, wire: Wire, catalog: Catalog) -> None:
        self._standing_gaps, self._outdated = self._gaps(uncovered(wire, catalog)), is_outdated(wire)
        self._catalog, self._names = catalog, _names(catalog)

    def _catch_up(self, wire: Wire, delta: Delta, *, alone: bool, follows_ddl: bool) -> None:
        """Add what was committed since the last snapshot: all of it, or none if the connection fails halfway."""
        found: _Found = {}
        with wire.reading():
            snapshot = read_snapshot(wire)
            catalog = read_catalog(wire, self._selection, self._catalog)
            same, whole, ddl = catalog is self._catalog, set[int](), ""
            try:
                with wire.step():
                    window = Window(wire, self._snapshot, worker(), self._outdated if same else is_outdated(wire))
                names = self._names if same else self._names | _names(catalog)
                self._read_schema(window, catalog, found, alone=alone, follows_ddl=follows_ddl)
                gaps = self._read_rows(window, catalog, names, found, alone=alone)
                written = self._read_others(window, names, found)
                if window.dropped and written.isdisjoint(names.keys() - _names(catalog).keys()):
                    whole = window.dropped  # since nobody else wrote to them just before
                ddl = str(window.ddl)
            except (QueryFailed, Garbled) as error:
                if isinstance(error, QueryFailed) and error.sqlstate != _TIMED_OUT:
                    raise GuardError(f"the journal cannot be read: {error}") from None
                gaps = [Gap(self._source, "some of the journal's entries could not be read")]
            if gaps:  # what was lost may be the awaited calls', so their gaps stay
                self._awaited.clear()
            if not same:
                gaps += self._gaps(unrecorded(self._catalog, catalog, whole, follows_ddl=follows_ddl))
                self._follow(wire, catalog)
            if gaps:
                self._awaited -= {call for call in self._awaited if call.id in ddl or not follows_ddl}
        self._snapshot = snapshot
        delta.gaps += gaps
        self._hand_over(found, delta)

    def _hand_over(self, found: _Found, delta: Delta) -> None:
        for calls, part in found.items():
            if calls == _NOBODY:
                self._untagged_after |= {bucket.collection: self._polled_at for bucket in part._tally}
            if part._tally:
                for target in [delta] if calls is None else map(delta._for_call, calls.split(",")):
                    target._merge(part)

    def _read_schema(self, window: Window, catalog: Catalog, found: _Found, *, alone: bool, follows_ddl: bool) -> None:
        if catalog is self._catalog:
            return
        owner: str | None = None if alone else _NOBODY
        if follows_ddl:
            owners = {_owner(*tag.split(":", 1), alone=alone) if tag else _NOBODY for tag in window.ddl}
            owner = owners.pop() if len(owners) == 1 else _NOBODY
        for change in schema_changes(self._source, self._catalog, catalog):
            unsigned = follows_ddl and change.key["type"] in _SERVER_WIDE
            found.setdefault(_NOBODY if unsigned else owner, Delta()).add(change)

    def _read_rows(
        self, window: Window, catalog: Catalog, names: dict[int, str], found: _Found, *, alone: bool
    ) -> list[Gap]:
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

    def _read_others(self, window: Window, names: dict[int, str], found: _Found) -> set[int]:
        """Count one change for each table and kind that others have written, and return those relations."""
        writes = [write for write in writes_since(window.wire, self._snapshot) if write.worker not in (worker(), "")]
        others = {
            (_NOBODY if write.worker is None else ANOTHER_WORKER, names[write.relation], write.kind)
            for write in writes
            if write.relation in names
        }
        if window.outdated and not window.groups:  # someone has committed, and any table may have changed
            others = {(ANOTHER_WORKER, name, ChangeKind.UPDATED) for name in names.values()}
        for owner, name, kind in others:
            found.setdefault(owner, Delta())._count(Bucket(self._source, name, "row", kind), 1)
        return {write.relation for write in writes}

    def _untagged(self, call: Call) -> Iterator[Gap]:
        """No connection says which process or thread it belongs to, so any untagged write may have been the call's."""
        reason = "the call may have written through a connection that is not tagged"
        # A committed write casts doubt on a claim even with no gap, so there a name that only reads is trusted.
        if sql_of(call).statements or not only_reads(call):
            since = call.started_at
            yield from (Gap(self._source, reason, name) for name, at in self._untagged_after.items() if at >= since)
            if self._outdated and self._commit_after >= since and not call._sightings:
                yield Gap(self._source, reason)
        for oid in sorted(self._uncommitted.untagged & {NEW_RELATION, *self._names}):
            yield Gap(self._source, "a write transaction, perhaps the call's, was still open", self._names.get(oid))

    def _written_since_poll(self, wire: Wire) -> set[str | None]:
        """A look-up must answer as of the last poll, since the guard knows of no change after it."""
        return {self._names.get(write.relation) for write in writes_since(wire, self._snapshot)}

    def _collections_named(self, tables: set[str]) -> list[str]:
        names = sorted(set(self._names.values())) if tables else ()
        return [name for name in names if name in tables or name.partition(".")[2] in tables]

    def _gaps(self, reasons: Iterable[tuple[str, str]]) -> list[Gap]:
        return [Gap(self._source, reason, collection) for collection, reason in reasons]


def _names(catalog: Catalog) -> dict[int, str]:
    """The collection of each relation."""
    return {part.oid: table.name for table in catalog.tables.values() for part in table.parts}


def _owner(tagger: str, calls: str, *, alone: bool) -> str | None:
    """The calls that made a write. None stands for whichever were open, which needs there to be no other worker."""
    if not tagger:
        return None if alone else _NOBODY
    return calls if tagger == worker() else ANOTHER_WORKER
