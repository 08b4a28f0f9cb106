"""What the server says of itself: once at the start, and in the one cheap question that begins every poll."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from denial_guard.model._errors import UsageError
from denial_guard.model._postgres import LEDGER_WRITER, SERVER_RUN, Unreachable, ledger_commits
from denial_guard.probes._postgres._connection import QueryFailed, Wire

#: The application name by which probes that read one journal know of each other.
JOURNAL_READER = "denial-guard journal"

_OLDEST_SERVER = 14

_INTRODUCTION = """
SELECT pg_catalog.json_build_array(
    pg_catalog.current_database(),
    pg_catalog.current_setting('server_version_num')::int / 10000,
    pg_catalog.current_schemas(false),
    (SELECT oid::int8 FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()))
"""
# Any role may see these columns of pg_stat_get_activity. Autovacuum has no user, and a prepared transaction no process.
_STATUS = f"""
SELECT pg_catalog.json_build_array(
    pg_catalog.pg_current_snapshot()::text,
    pg_catalog.array_agg(pid) FILTER (WHERE backend_xid IS NOT NULL AND application_name <> '{LEDGER_WRITER}'),
    pg_catalog.count(*) FILTER (WHERE application_name = '{JOURNAL_READER}'),
    EXISTS (SELECT FROM pg_catalog.pg_prepared_xact() WHERE dbid = (SELECT * FROM here)),
    pg_catalog.pg_is_in_recovery(),
    {SERVER_RUN})
FROM pg_catalog.pg_stat_get_activity(NULL)
WHERE datid = (SELECT * FROM here) AND usesysid IS NOT NULL AND pid <> pg_catalog.pg_backend_pid()
"""
# The activity is read once in a transaction. Reading it before the snapshot is taken means that a transaction which
# commits in between shows in both, where otherwise it would show in neither.
_ACTIVITY_FIRST = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT FROM pg_catalog.pg_stat_get_activity(0);"
_HERE = "WITH here AS (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())"


class Server(NamedTuple):
    database: str
    version: int
    default_schema: str
    #: Which database this is, for a restore.
    origin: dict[str, Any]


class Snapshot(NamedTuple):
    """Which transactions that wrote have ended: all before `next`, but for those `running`."""

    oldest: int
    next: int
    running: frozenset[int]

    @classmethod
    def parse(cls, text: str) -> Snapshot:
        oldest, next_, running = text.split(":")
        return cls(int(oldest), int(next_), frozenset(map(int, running.split(",") if running else ())))

    def ended_since(self, earlier: Snapshot) -> Iterator[int]:
        """These include subtransactions, even of transactions that are still running."""
        candidates = itertools.chain(earlier.running, range(earlier.next, self.next))
        return (xid for xid in candidates if xid not in self.running)


class Status(NamedTuple):
    #: The same as before if no transaction that wrote has ended, anywhere on the server.
    snapshot: str
    #: The other processes that have a write transaction open in this database; 0 for a prepared transaction.
    writers: frozenset[int]
    #: Whether other probes are reading this database's journal.
    other_readers: bool
    #: It changes when the server restarts, or another takes its place behind a pooler.
    server: str

    def quiet_since(self, snapshot: str) -> bool:
        """Whether nothing was committed since an earlier snapshot, but this process's records to its ledger."""
        if snapshot == self.snapshot:
            return True
        now, then = Snapshot.parse(self.snapshot), Snapshot.parse(snapshot)
        own = set(ledger_commits.copy())
        return now.next >= then.next and all((self.server, xid) in own for xid in now.ended_since(then))


def introduce(wire: Wire) -> Server:
    system = None
    with wire.reading(settings="SET LOCAL client_encoding = 'UTF8';"):
        database, version, path, oid = wire.json(_INTRODUCTION)
        with suppress(QueryFailed), wire.step():  # some hosts withhold it
            system = str(wire.json("SELECT system_identifier FROM pg_catalog.pg_control_system()"))
    if version < _OLDEST_SERVER:
        raise UsageError(f"The server runs PostgreSQL {version}; the probe needs {_OLDEST_SERVER} or later.")
    schema = next((schema for schema in path if not schema.startswith(("denial_guard", "pg_"))), "public")
    origin = {"kind": "postgres", "system": system, "database": database, "oid": oid, "schema": schema, **wire.address}
    return Server(database, version, schema, origin)


def read_status(wire: Wire) -> Status:
    if wire.in_transaction:
        with wire.reading():  # within a transaction, the server would repeat its first view of the activity
            status = wire.json(f"SELECT pg_stat_clear_snapshot(); {_HERE}{_STATUS}")
    else:
        status = wire.json(_ACTIVITY_FIRST + _HERE + _STATUS)
    snapshot, writers, readers, prepared, standby, server = status
    if standby:
        raise Unreachable("The server is a standby, which shows writes late. Give the probe the primary's DSN.")
    return Status(snapshot, frozenset((writers or []) + ([0] if prepared else [])), readers > 0, server)


def read_snapshot(wire: Wire) -> str:
    """The snapshot that the open transaction reads in."""
    return str(wire.rows("SELECT pg_current_snapshot()")[0][0].decode())
