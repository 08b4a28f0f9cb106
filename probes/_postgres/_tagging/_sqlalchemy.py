"""Tagging a SQLAlchemy engine, sync or async, through the events by which its dialect runs statements."""

from __future__ import annotations

from functools import partial
from typing import Any

from sqlalchemy import Engine, event

from denial_guard.model import _unflushed
from denial_guard.model._errors import UsageError
from denial_guard.probes._postgres._tagging._tags import tagger_of, through

_DRIVERS = ("psycopg", "psycopg2", "asyncpg")


def tag(target: Any) -> Any:
    """Given a connection, a session or a sessionmaker, it tags the engine behind that."""
    if getattr(target, "binds", None) or getattr(target, "kw", {}).get("binds"):
        raise UsageError("tag() was given a session with binds=. Give it each of the engines that reach PostgreSQL.")
    bind = getattr(target, "bind", None) or getattr(target, "kw", {}).get("bind") or target
    engine = getattr(getattr(bind, "sync_engine", bind), "engine", None)
    if not isinstance(engine, Engine):
        return None
    if engine.dialect.driver not in _DRIVERS:
        raise UsageError(
            f"tag() needs SQLAlchemy to use psycopg, psycopg2 or asyncpg, not {engine.dialect.driver}. Begin its URL "
            "with postgresql+psycopg://, or record its writes with `denial-guard journal install --agent-role`."
        )
    for name, listener in _LISTENERS.items():
        if not event.contains(engine, name, listener):
            event.listen(engine, name, listener)
    _unflushed.watch()
    return target


def _execute(method: str, cursor: Any, sql: str, *rest: Any) -> bool:
    """Returns True if it has run the statement, which the dialect then does not."""
    context = rest[-1]
    verb = next((verb for verb in ("insert", "update", "delete") if getattr(context, f"is{verb}", False)), None)
    table = getattr(context.compiled.statement, "table", None) if verb else None
    calls = _unflushed.calls_behind(getattr(table, "name", ""), verb) if verb else _unflushed.running_calls()
    pooled = context.root_connection.connection
    tagger, connection = tagger_of(pooled.driver_connection), pooled.dbapi_connection
    if not tagger.is_needed(calls):
        return False
    statement = partial(getattr(context.dialect, method), cursor, sql, *rest)
    single = None if method == "do_executemany" else sql
    tagger.run(statement, single, calls, through(connection.cursor), connection.autocommit)
    return True


_LISTENERS = {name: partial(_execute, name) for name in ("do_execute", "do_executemany", "do_execute_no_params")}
