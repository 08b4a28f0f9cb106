"""A PostgreSQL database: its pooler, the role's rights, its size and its journal."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from contextlib import closing

from denial_guard.integrations._doctor._advice import Advice, mebibytes
from denial_guard.model._postgres import Dsn
from denial_guard.probes._postgres import _copy, _coverage, _wal
from denial_guard.probes._postgres._catalog import Catalog, Selection, Table, read_catalog
from denial_guard.probes._postgres._connection import Wire
from denial_guard.probes._postgres._digests import size_on_disk
from denial_guard.probes._postgres._status import introduce, read_status
from denial_guard.rendering._phrases import counted, listing

_INSTALL = 'denial-guard journal install "$OWNER_URL"'
_MAX_GRANTED = 10
_WAL = "pg_walinspect"

_RIGHTS = """
SELECT json_build_array(
    array_agg(oid::regclass::text) FILTER (WHERE NOT has_table_privilege(oid, 'SELECT')),
    array_agg(DISTINCT relnamespace::regnamespace::text) FILTER (WHERE NOT has_schema_privilege(relnamespace, 'USAGE')),
    array_agg(oid::regclass::text) FILTER (WHERE row_security_active(oid)))
FROM pg_class WHERE oid = ANY ($1::oid[])
"""
_JOURNAL = f"""
SELECT json_build_array(
    has_schema_privilege(s.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'), pg_total_relation_size(c.oid),
    {_coverage.FOLLOWS_DDL})
FROM pg_namespace s JOIN pg_class c ON relnamespace = s.oid WHERE nspname = 'denial_guard' AND relname = 'entries'
UNION ALL SELECT NULL LIMIT 1
"""
_STALE = "SELECT to_json(EXISTS (SELECT FROM denial_guard.entries WHERE at < now() - interval '1 day'))"


def examine(location: str, schemas: Sequence[str], tables: Sequence[str]) -> Iterator[Advice]:
    with closing(Dsn(location).connect()) as connection:
        wire = Wire(connection)
        server = introduce(wire)
        read_status(wire)  # which refuses a standby
        selection = Selection(server.default_schema, frozenset(schemas) or None, frozenset(tables) or None)
        with wire.reading():
            role, quoted, pid = wire.json("SELECT json_build_array(user, quote_ident(user), pg_backend_pid())")
            yield Advice("ok", "server", f"PostgreSQL {server.version}, as the role {role}.")
            if pid != connection.info.backend_pid:
                yield pooler()
            catalog, journal = read_catalog(wire, selection, Catalog()), wire.json(_JOURNAL)
            local = [table for table in catalog.tables.values() if not table.is_foreign]
            yield from _rights(wire, local, quoted)
            yield from _out_of_view(catalog)
            yield from _size(wire, local, journaled=bool(journal))
            if journal:
                yield from _journal(wire, catalog, role, *journal)
            else:
                yield from _copy_only(wire, role, quoted)


def pooler() -> Advice:
    text = "A pooler is in between. That works, but a pool that the tools have filled delays them and leaves a gap."
    return Advice("note", "pooler", text, "connect to the server's own port, or add two to the pool for each worker")


def _rights(wire: Wire, tables: list[Table], role: str) -> Iterator[Advice]:
    oids = ",".join(str(leaf.oid) for table in tables for leaf in table.leaves)
    unreadable, closed, secured = wire.json(_RIGHTS, f"{{{oids}}}")
    if closed:
        text = f"The role may not use these schemas, so their tables are gaps: {listing(closed)}."
        yield Advice("problem", "rights", text, f"GRANT USAGE ON SCHEMA {', '.join(closed)} TO {role};")
    if unreadable:
        right = f"SELECT ON {', '.join(unreadable)}" if len(unreadable) <= _MAX_GRANTED else "pg_read_all_data"
        text = f"The role may not read these tables, so each is a gap: {listing(unreadable)}."
        yield Advice("problem", "rights", text, f"GRANT {right} TO {role};")
    if secured:
        text = f"Row security hides rows of these tables from the role, so each is a gap: {listing(secured)}."
        yield Advice("problem", "row security", text, f"ALTER ROLE {role} BYPASSRLS;")
    if not (closed or unreadable or secured):
        yield Advice("ok", "rights", f"The role can read every row of {counted(len(tables), 'table')}.")


def _out_of_view(catalog: Catalog) -> Iterator[Advice]:
    tables = catalog.tables.values()
    if foreign := [table.name for table in tables if table.is_foreign]:
        text = f"These tables have rows on a foreign server, so each is a gap: {listing(foreign)}."
        yield Advice(
            "problem", "foreign tables", text, "leave them out with tables= or schemas=, and watch that server"
        )
    if keyless := [table.name for table in tables if not (table.layout.key or table.is_foreign)]:
        text = f"With no primary key, an update shows as a row deleted and a row created: {listing(keyless)}."
        yield Advice("note", "keys", text)
    text = "Never seen: large objects, temporary tables, comments, sequences' values and materialized views' rows."
    yield Advice("note", "unseen", text)


def _size(wire: Wire, tables: list[Table], *, journaled: bool) -> Iterator[Advice]:
    size, limit = size_on_disk(wire, tables), mebibytes(_copy.MAX_BYTES)
    if size <= _copy.MAX_BYTES:
        yield Advice("ok", "size", f"The tables take {mebibytes(size)}. Each worker can copy up to {limit}.")
        return
    text = f"The tables take {mebibytes(size)}, and a copy is limited to {limit}."
    if journaled:
        yield Advice("note", "size", text, 'Postgres(url, capture="journal")')
    else:
        yield Advice("problem", "size", f"{text} Choose fewer with tables=, or use the journal.", _INSTALL)


def _copy_only(wire: Wire, role: str, quoted: str) -> Iterator[Advice]:
    text = "There is no journal, so a change is known by its time and not by its writer. Other writers need one."
    yield Advice("note", "journal", text, f"{_INSTALL} --reader {shlex.quote(role)}")
    if not _wal.is_readable(wire):
        offered = wire.rows("SELECT FROM pg_available_extensions WHERE name = 'pg_walinspect'")
        schema = wire.json("SELECT to_json(min(extnamespace)::regnamespace) FROM pg_extension WHERE extname = $1", _WAL)
        place = schema or "denial_guard_wal"
        create = "" if schema else f"CREATE SCHEMA {place}; CREATE EXTENSION {_WAL} SCHEMA {place}; "
        grant = f"GRANT USAGE ON SCHEMA {place} TO {quoted}; "
        grant += f"GRANT EXECUTE ON FUNCTION {place}.pg_get_wal_records_info TO {quoted};"
        text = "Each change costs a scan of the tables, unless the role can read the log with pg_walinspect."
        yield Advice("note", "speed", text, create + grant if offered else None)
    elif wire.rows("SHOW synchronous_commit") == [[b"off"]]:
        text = "With synchronous_commit off, most changes cost a scan of the tables: the log lags behind them."
        yield Advice("note", "speed", text)
    else:
        yield Advice("ok", "speed", "Changes are found in the write-ahead log, with no scan of the tables.")


def _journal(wire: Wire, catalog: Catalog, role: str, readable: bool, size: int, follows_ddl: bool) -> Iterator[Advice]:
    if not readable:
        yield Advice(
            "problem", "journal", "The role may not read the journal.", f"{_INSTALL} --reader {shlex.quote(role)}"
        )
        return
    if _coverage.is_outdated(wire):
        yield Advice(
            "problem", "journal", "The journal is of an older version, which misses untagged writes.", _INSTALL
        )
    local = [table.name for table in catalog.tables.values() if not table.is_foreign]
    if uncovered := sorted({name for name, _ in _coverage.uncovered(wire, catalog)} & set(local)):
        yield Advice("problem", "journal", f"The journal does not cover these tables: {listing(uncovered)}.", _INSTALL)
    else:
        yield Advice(
            "ok", "journal", f"The journal covers {counted(len(local), 'table')}, and takes {mebibytes(size)}."
        )
    if not follows_ddl:
        text = "A new table is a gap until the journal is installed again, unless a superuser has installed it."
        yield Advice("note", "new tables", text, 'denial-guard journal install "$SUPERUSER_URL"')
    if (limit := wire.json("SELECT to_json(current_setting('temp_file_limit'))")) != "-1":
        text = f"A mass write passes through temporary files on its way to the journal, and fails past {limit}."
        yield Advice("note", "mass writes", text, "ALTER ROLE the_tools_role SET temp_file_limit = -1;")
    if wire.json(_STALE):
        text = "The journal holds entries over a day old, which nothing will read."
        yield Advice("note", "pruning", text, 'denial-guard journal prune "$OWNER_URL"')
