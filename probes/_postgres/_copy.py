"""The default capture: keep a private copy of the tables, and read again only the ranges that changed."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from denial_guard.model._call import Call
from denial_guard.model._change import Delta, Gap
from denial_guard.model._errors import GuardError, UsageError
from denial_guard.model._postgres import Unreachable
from denial_guard.model._probe import Collection, Record
from denial_guard.probes._postgres._catalog import FIRST_USER_OID, FOREIGN, Catalog, Selection, Table, read_catalog
from denial_guard.probes._postgres._connection import Link, QueryFailed, Wire
from denial_guard.probes._postgres._digests import (
    Moved,
    Ranges,
    TooBig,
    ranges_of,
    read_chunks,
    size_on_disk,
    unchanged,
)
from denial_guard.probes._postgres._mirror import Mirror, write_changes
from denial_guard.probes._postgres._rows import Decoder, RowWriter
from denial_guard.probes._postgres._schema import matched_tables, schema_changes
from denial_guard.probes._postgres._status import Snapshot, Status, read_snapshot
from denial_guard.probes._postgres._wal import Wal

#: The most that is copied, both as stored on the server and as text here.
MAX_BYTES = 1 << 30

_WAY_OUT = "choose fewer with tables= or schemas=, or use capture='journal', which keeps no copy"
#: No such table, column or schema: DDL was committed after our snapshot.
_OVERTAKEN = ("42P01", "42703", "3F000")
_ATTEMPTS = 3
#: How much of the write-ahead log is worth reading. A byte of it costs as much as the digests of many bytes of rows.
_WAL_BYTES, _WAL_BYTES_PER_TABLE, _WAL_COST = 256 << 10, 4 << 10, 32

TableId = tuple[int, int]
#: A table to read again: in these ranges, or with None wherever its digests differ.
Suspect = tuple[Table, Ranges | None]


class Copy:
    def __init__(self, source: str, link: Link, selection: Selection, wire: Wire, status: Status) -> None:
        self._source, self._link, self._selection = source, link, selection
        self._decoder = Decoder(link.adapters)
        self._wal = Wal()
        #: The snapshot that the copy is known to match, and the connection and server on which that holds.
        self._current: str | None = None
        self._generation, self._server = link.generation, status.server
        with wire.reading():
            self._catalog = read_catalog(wire, selection, Catalog())
            if (size := size_on_disk(wire, self._catalog.tables.values())) > MAX_BYTES:
                raise _refusal(size)
        #: A table that has no mirror has never been read, so what it held is unknown.
        self._mirrors: dict[TableId, Mirror] = {}
        #: The tables whose last read failed, and why.
        self._failures: dict[TableId, GuardError] = {}
        self._update(wire, Delta(), first=True)

    def poll(self, wire: Wire, status: Status, delta: Delta) -> None:
        delta.uncommitted = bool(status.writers)
        if (self._generation, self._server) != (self._link.generation, status.server):
            self._generation, self._server, self._current = self._link.generation, status.server, None
        if self._current and status.quiet_since(self._current):
            self._current = status.snapshot
        if self._failures or wire.in_transaction or self._current != status.snapshot:
            self._update(wire, delta)
        for table in self._catalog.tables.values():
            if reason := self._blind_spot(table):
                delta.gaps.append(Gap(self._source, reason, table.name))

    def collections(self) -> Iterable[Collection]:
        return [
            table.collection(None if self._blind_spot(table) else self._mirrors[table.id].count)
            for table in self._catalog.tables.values()
        ]

    def records(self, collection: str, matching: str | None, limit: int) -> Iterable[Record]:
        table = self._catalog.named(collection)
        if table is None:
            return []
        if reason := self._blind_spot(table):
            raise GuardError(f"{collection} cannot be read: {reason}")
        mirror = self._mirrors[table.id]
        return [self._decoder.record(table.layout, line) for line in mirror.find(matching, limit)]

    def gaps_after(self, call: Call) -> Iterable[Gap]:
        return ()

    def gaps_closed(self) -> Iterable[tuple[Call, Gap]]:
        return ()

    def awaits_commit(self) -> bool:
        return False

    def _blind_spot(self, table: Table) -> str | None:
        if table.id in self._failures:
            return str(self._failures[table.id])
        return FOREIGN if table.is_foreign else None

    def _update(self, wire: Wire, delta: Delta, *, first: bool = False) -> None:
        for _ in range(_ATTEMPTS):
            previous, self._current = self._current, None
            with wire.reading():
                now = read_snapshot(wire)
                if now == previous and not wire.in_transaction:
                    suspects: list[Suspect] = [(self._catalog.tables[table_id], None) for table_id in self._failures]
                else:
                    self._follow(read_catalog(wire, self._selection, self._catalog), delta, first)
                    suspects = self._suspects(wire, self._written(wire, previous, now))
                self._read_tables(wire, suspects, delta, first)
            self._current = None if wire.in_transaction else now
            if not any(map(_is_overtaken, self._failures.values())):
                return

    def _follow(self, catalog: Catalog, delta: Delta, first: bool) -> None:
        """Take on a new catalog: report the schema changes, and the rows of the tables that are gone."""
        if catalog is self._catalog:
            return
        for change in () if first else schema_changes(self._source, self._catalog, catalog):
            delta.add(change)
        mirrors = {}
        for before, after in matched_tables(self._catalog.tables.values(), catalog.tables.values()):
            mirror = self._mirrors.get(before.id) if before else Mirror(after) if after and not first else None
            if after and mirror:
                mirrors[after.id] = mirror
            elif before and not after:
                if mirror:
                    self._write(delta, mirror, Mirror(before))
                if reason := self._blind_spot(before):
                    delta.gaps.append(Gap(self._source, f"it was dropped, and before that {reason}", before.name))
        self._catalog, self._mirrors = catalog, mirrors
        self._failures = {key: error for key, error in self._failures.items() if key in catalog.tables}

    def _written(self, wire: Wire, previous: str | None, now: str) -> Ranges | None:
        """The ranges that the write-ahead log names, where it can be read and digests would cost more."""
        if wire.in_transaction:
            return None
        then = Snapshot.parse(previous) if previous else None
        budget = _WAL_BYTES + sum(mirror.size // _WAL_COST + _WAL_BYTES_PER_TABLE for mirror in self._mirrors.values())
        blocks = self._wal.written(wire, then, Snapshot.parse(now), budget)
        return None if blocks is None else ranges_of(blocks)

    def _suspects(self, wire: Wire, written: Ranges | None) -> list[Suspect]:
        """The tables that may have changed."""
        suspects: dict[TableId, Suspect] = {table.id: (table, None) for table in self._catalog.tables.values()}
        by_digest = []
        for mirror in filter(self._is_settled, self._mirrors.values()):
            table = mirror.table
            if written is None or any(leaf.unlogged or not leaf.heap for leaf in table.leaves):
                by_digest.append(mirror)
            elif ranges := {leaf.filenode: written[leaf.filenode] for leaf in table.leaves if leaf.filenode in written}:
                suspects[table.id] = table, ranges
            else:
                del suspects[table.id]
        same = unchanged(wire, by_digest)
        return [suspect for table_id, suspect in suspects.items() if table_id not in same]

    def _is_settled(self, mirror: Mirror) -> bool:
        """Whether it matched the last snapshot, and nothing but writes to its rows can have changed it since."""
        table = self._catalog.tables.get(mirror.table.id)
        return table == mirror.table and table.id not in self._failures and mirror.form == self._form(table)

    def _read_tables(self, wire: Wire, suspects: list[Suspect], delta: Delta, first: bool) -> None:
        room = MAX_BYTES - sum(mirror.size for mirror in self._mirrors.values())
        for table, _ in suspects:
            self._failures.setdefault(table.id, Unreachable("the connection was lost before it was read"))
        for table, ranges in suspects:
            mirror = self._mirrors.get(table.id)
            old = mirror.within(ranges) if mirror and ranges else mirror
            try:
                new = self._read(wire, table, old, room + (old.size if old else 0), ranges)
            except (QueryFailed, Moved) as error:
                self._failures[table.id] = error.with_traceback(None)
                continue
            except TooBig:
                if first:
                    raise _refusal(None) from None
                self._failures[table.id] = TooBig(f"it has outgrown the copy's {MAX_BYTES >> 20:,} MiB; {_WAY_OUT}")
                continue
            if old:
                self._write(delta, old, new)
            elif not first:
                delta.gaps.append(Gap(self._source, "it could not be read until now", table.name))
            room -= new.size - (old.size if old else 0)
            if mirror and old and ranges:
                mirror.patch(old, new)
            else:
                self._mirrors[table.id] = new
            del self._failures[table.id]

    def _read(self, wire: Wire, table: Table, old: Mirror | None, room: int, ranges: Ranges | None) -> Mirror:
        # Once a table is known to be too big, its size says so sooner than reading it up to the limit again.
        if isinstance(self._failures[table.id], TooBig) and size_on_disk(wire, [table]) > room // 2:
            raise TooBig
        form = self._form(table)
        known = old.chunks if old and old.form == form else {}
        chunks = read_chunks(wire, table, known, room, ranges)
        return (
            old if old and (old.table, old.form, old.chunks) == (table, form, chunks) else Mirror(table, form, chunks)
        )

    def _form(self, table: Table) -> Hashable:
        custom = any(column.type >= FIRST_USER_OID for column in table.columns)
        columns = tuple((column.number, column.type, column.expression) for column in table.columns)
        # Digests rest on transaction ids, which a server may give out again after a crash or a failover.
        return table.id, columns, self._catalog.types if custom else None, self._server

    def _write(self, delta: Delta, old: Mirror, new: Mirror) -> None:
        writer = RowWriter(delta, self._source, self._decoder, old.table.layout, new.table.layout)
        write_changes(writer, self._decoder, old, new)


def _is_overtaken(error: GuardError) -> bool:
    return isinstance(error, Moved) or (isinstance(error, QueryFailed) and error.sqlstate in _OVERTAKEN)


def _refusal(size: int | None) -> UsageError:
    amount = f"{size >> 20:,} MiB, which is more" if size else "more"
    return UsageError(f"The tables hold {amount} than the {MAX_BYTES >> 20:,} MiB that Postgres() copies: {_WAY_OUT}.")
