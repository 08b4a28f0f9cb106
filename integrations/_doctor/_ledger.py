"""A ledger: whether a guard could write to it, and who else can."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from denial_guard.integrations._doctor._advice import Advice
from denial_guard.ledger._reading import count_sessions, reading
from denial_guard.ledger._store import PATIENCE, LedgerError, postgres_dsn, sqlite_path
from denial_guard.model._errors import UsageError, require
from denial_guard.rendering._phrases import counted

_RIGHTS = """
SELECT quote_ident(user), pg_backend_pid(), pg_is_in_recovery() OR current_setting('transaction_read_only')::bool,
    coalesce(has_schema_privilege(s.oid, 'CREATE'), has_database_privilege(current_database(), 'CREATE')),
    (SELECT bool_and(has_schema_privilege(s.oid, 'USAGE') AND has_table_privilege(c.oid, needed))
        FROM pg_class c JOIN (VALUES ('format', 'SELECT'), ('records', 'SELECT'), ('records', 'INSERT'),
            ('sessions', 'SELECT'), ('sessions', 'INSERT'), ('sessions', 'UPDATE')) needs (relname, needed)
        USING (relname) WHERE relnamespace = s.oid)
FROM (SELECT) one LEFT JOIN pg_namespace s ON nspname = %s
"""
_NEW = Advice("ok", "ledger", "It does not exist yet. The first guard will create it.")


def examine(location: str, databases: Sequence[str]) -> Iterator[Advice]:
    if postgres_dsn(location):
        return _in_postgres(location)
    watched = []
    for database in databases:
        with suppress(UsageError):  # it is no SQLite file
            watched.append(sqlite_path(database))
    return _in_sqlite(sqlite_path(location), watched)


def _contents(location: str) -> Advice:
    with reading(location) as store:
        return Advice("ok", "ledger", f"It holds {counted(count_sessions(store), 'session')}.")


def _in_sqlite(path: Path, watched: list[Path]) -> Iterator[Advice]:
    if path in watched:
        yield Advice("problem", "ledger", "This is a watched database. A ledger needs a file of its own.")
        return
    if not path.parent.is_dir():
        yield Advice("problem", "ledger", "Its folder does not exist.", f"mkdir -p {shlex.quote(str(path.parent))}")
        return
    if shut := [str(place) for place in (path.parent, path) if place.exists() and not os.access(place, os.W_OK)]:
        text = "This user cannot write to it, or to its folder, where SQLite keeps its log."
        yield Advice(
            "problem", "rights", text, f'sudo chown "$USER" {shlex.join(shut)} && chmod u+w {shlex.join(shut)}'
        )
    if not path.exists() or not path.stat().st_size:
        yield from [] if shut else [_NEW]
        return
    yield _contents(str(path))
    if os.name == "posix" and path.stat().st_mode & 0o044:
        yield Advice("note", "privacy", "Other users may read the rows in it.", f"chmod 600 {shlex.quote(str(path))}")


def _in_postgres(location: str) -> Iterator[Advice]:
    require("psycopg", extra="postgres")
    import psycopg

    from denial_guard.integrations._doctor._postgres import pooler
    from denial_guard.ledger._postgres import SCHEMA
    from denial_guard.model._postgres import Dsn

    with closing(Dsn(location).connect(patience=PATIENCE)) as connection:
        try:
            ((role, pid, read_only, may_create, may_write),) = connection.execute(_RIGHTS, [SCHEMA]).fetchall()
        except psycopg.Error as error:
            raise LedgerError(f"The server cannot be asked: {error}.") from None
        if pid != connection.info.backend_pid:
            yield pooler()
    if read_only:
        yield Advice("problem", "rights", "The server is a standby, or the role's transactions are read-only.")
    elif may_write:
        yield _contents(location)
    elif may_write is not None:
        fix = (
            f"GRANT USAGE ON SCHEMA {SCHEMA} TO {role}; GRANT SELECT ON ALL TABLES IN SCHEMA {SCHEMA} TO {role}; "
            f"GRANT INSERT ON {SCHEMA}.records TO {role}; GRANT INSERT, UPDATE ON {SCHEMA}.sessions TO {role};"
        )
        yield Advice("problem", "rights", "The role may not write to it.", fix)
    elif may_create:
        yield _NEW
    else:
        fix = f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}; GRANT USAGE, CREATE ON SCHEMA {SCHEMA} TO {role};"
        yield Advice("problem", "rights", "It does not exist, and the role may not create it.", fix)
