"""The public face of the PostgreSQL probe."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from denial_guard.model._change import Delta, Gap
from denial_guard.model._errors import GuardError, UsageError, UsageTypeError, require
from denial_guard.model._probe import Collection, Record

if TYPE_CHECKING:
    import psycopg

    from denial_guard.model._call import Call
    from denial_guard.probes._postgres._catalog import Catalog, Table
    from denial_guard.probes._postgres._connection import Link, Wire
    from denial_guard.probes._postgres._status import Status

T = TypeVar("T")


class Capture(Protocol):
    """A way to learn what changed."""

    _catalog: Catalog

    def poll(self, wire: Wire, status: Status, delta: Delta) -> None: ...

    def collections(self) -> Iterable[Collection]: ...

    def records(self, collection: str, matching: str | None, limit: int) -> Iterable[Record]: ...

    def gaps_after(self, call: Call) -> Iterable[Gap]: ...

    def gaps_closed(self) -> Iterable[tuple[Call, Gap]]: ...

    def awaits_commit(self) -> bool: ...


class Postgres:
    """Watches the rows and schema of a PostgreSQL database, version 14 or later.

    `database` is a connection string or, to see work that is never committed, the tool's own psycopg connection.
    `schemas` and `tables` narrow what is watched. `shared` says whether others write to it too.

    By default the probe needs only SELECT, and keeps a copy of the tables in memory. With `capture="journal"` it
    keeps none, and reads what the triggers of `denial-guard journal install` record; see `tag`.
    """

    def __init__(
        self,
        database: str | psycopg.Connection[Any],
        /,
        *,
        schemas: str | Iterable[str] | None = None,
        tables: str | Iterable[str] | None = None,
        capture: Literal["copy", "journal"] = "copy",
        shared: bool | None = None,
        name: str | None = None,
    ) -> None:
        require("psycopg", extra="postgres")
        if capture not in ("copy", "journal"):
            raise UsageError(f"capture must be 'copy' or 'journal', not {capture!r}.")
        if shared is not None and not isinstance(shared, bool):
            raise UsageTypeError(f"shared must be True, False or None, not {type(shared).__name__}.")
        self.shared = shared
        self._journaled = capture == "journal"
        self._link = _link_to(database, journaled=self._journaled)
        self._dsn = self._link.dsn
        #: The tool's connection is read in the tool's thread.
        self.same_thread = self._dsn is None
        self._capture: Capture | None = None
        #: Whether the last poll reached the server. If not, what the probe holds may be out of date.
        self._in_touch = True
        try:
            self._start(name, _names("schemas", schemas), _names("tables", tables))
        except BaseException:
            self._link.close()
            raise

    def tag(self, target: T, /) -> T:
        """Let the journal know which call each write belongs to, and return `target`.

        Give it, once, what the tools use: a SQLAlchemy engine, Django's `connection` or `connections`, or a psycopg,
        psycopg2 or asyncpg connection or pool. Given a subprocess's environment, inside a tool, it returns a copy that
        tags psql and other libpq programs. Without `capture="journal"` it does nothing.
        """
        from denial_guard.probes._postgres._tagging import tag

        tagged: T = tag(target) if self._journaled else target
        return tagged

    def poll(self) -> Delta:
        from denial_guard.probes._postgres._connection import ConnectionLost

        delta = Delta()
        generation = self._link.generation
        try:
            try:
                self._poll(delta)
            except ConnectionLost:
                if self._link.generation != generation:
                    raise
                self._poll(delta)  # the connection had died while idle
            self._in_touch = True
        except GuardError as error:
            delta.gaps.append(Gap(self.name, str(error)))
            self._in_touch = False
        if delta.gaps:  # what is unseen in a table is unseen in those that it inherits from
            ancestors = {table.name: table.ancestors for table in self._heirs()}
            delta.gaps += [
                replace(gap, collection=name) for gap in delta.gaps for name in ancestors.get(gap.collection or "", ())
            ]
        return delta

    def collections(self) -> Iterable[Collection]:
        own = {collection.name: collection for collection in self._up_to_date().collections()}
        whole = dict(own)
        for heir in self._heirs():
            for name in own.keys() & heir.ancestors:
                count, more = whole[name].count, own[heir.name].count
                whole[name] = replace(whole[name], count=None if count is None or more is None else count + more)
        return list(whole.values())

    def records(self, collection: str, *, matching: str | None = None, limit: int) -> Iterable[Record]:
        capture = self._up_to_date()
        found = list(capture.records(collection, matching, limit))
        for heir in self._heirs():
            if collection in heir.ancestors and len(found) < limit:
                found += capture.records(heir.name, matching, limit - len(found))
        return found

    def close(self) -> None:
        """Drop the copy and close the probe's connection. A connection that it was given stays open."""
        self._capture = None
        self._link.close()

    def __repr__(self) -> str:
        return f"Postgres({self.name!r}, capture={'journal' if self._journaled else 'copy'!r})"

    def _gaps_after(self, call: Call) -> Iterable[Gap]:
        return self._capture.gaps_after(call) if self._capture else ()

    def _gaps_closed(self) -> Iterable[tuple[Call, Gap]]:
        return self._capture.gaps_closed() if self._capture else ()

    @property
    def _awaits_commit(self) -> bool:
        return bool(self._capture and self._capture.awaits_commit())

    def _heirs(self) -> list[Table]:
        return [table for table in self._capture._catalog.tables.values() if table.ancestors] if self._capture else []

    def _start(self, name: str | None, schemas: frozenset[str] | None, tables: frozenset[str] | None) -> None:
        from denial_guard.probes._postgres._catalog import Selection
        from denial_guard.probes._postgres._copy import Copy
        from denial_guard.probes._postgres._journal import Journal
        from denial_guard.probes._postgres._status import introduce, read_status

        with self._link.use() as wire:
            server, status = introduce(wire), read_status(wire)
            self.name, self._origin = name or f"postgres:{server.database}", server.origin
            selection = Selection(server.default_schema, schemas, tables)
            if self._journaled:
                self._capture = Journal(self.name, self._link, selection, wire, status)
            else:
                self._capture = Copy(self.name, self._link, selection, wire, status)

    def _poll(self, delta: Delta) -> None:
        from denial_guard.probes._postgres._status import read_status

        if self._capture is None:
            raise GuardError("the probe is closed")
        with self._link.use() as wire:
            self._capture.poll(wire, read_status(wire), delta)

    def _up_to_date(self) -> Capture:
        if self._capture is None or not self._in_touch:
            raise GuardError(f"{self.name} could not be read at the last poll")
        return self._capture


def _link_to(database: Any, *, journaled: bool) -> Link:
    import psycopg

    from denial_guard.model._postgres import Dsn
    from denial_guard.probes._postgres._connection import BorrowedLink, OwnLink
    from denial_guard.probes._postgres._status import JOURNAL_READER

    url = getattr(database, "url", database)
    if hasattr(url, "render_as_string"):  # SQLAlchemy's URL, or an engine that has one
        database = url.render_as_string(hide_password=False)
    if isinstance(database, str):
        return OwnLink(Dsn(database), application_name=JOURNAL_READER) if journaled else OwnLink(Dsn(database))
    connection = getattr(getattr(database, "connection", None), "driver_connection", database)  # SQLAlchemy's
    if not isinstance(connection, psycopg.Connection):
        raise UsageTypeError(
            f"Postgres takes a connection string or a psycopg.Connection, not {type(database).__name__}. "
            "For a pool, an async connection or another driver, pass its connection string."
        )
    if journaled:
        raise UsageError(
            "The journal is read on a connection of its own. Pass a connection string, and give the tool's "
            "connection to the probe's tag()."
        )
    return BorrowedLink(connection)


def _names(option: str, names: str | Iterable[str] | None) -> frozenset[str] | None:
    if names is None:
        return None
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise UsageTypeError(f"{option} must be a name or a list of names.")
    if not listed:
        raise UsageError(f"{option} is empty, so nothing would be watched. Leave it out to watch all {option}.")
    return frozenset(listed)
