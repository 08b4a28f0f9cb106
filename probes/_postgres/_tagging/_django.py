"""Tagging Django's connections, in every thread, through `connection_created` and `execute_wrappers`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from django.db import connections  # type: ignore[import-untyped]
from django.db.backends.signals import connection_created  # type: ignore[import-untyped]

from denial_guard.model._errors import UsageError
from denial_guard.model._unflushed import running_calls
from denial_guard.probes._postgres._tagging._tags import tagger_of, through

_aliases: set[str] = set()


def tag(target: Any) -> Any:
    if target is not connections and not hasattr(target, "execute_wrappers"):
        return None
    given = connections.all() if target is connections else [target]
    chosen = [connection for connection in given if connection.vendor == "postgresql"]
    if not chosen:
        raise UsageError("tag() was given no connection of Django's to PostgreSQL. Check DATABASES.")
    _aliases.update(connection.alias for connection in chosen)
    connection_created.connect(_wrap)
    for connection in chosen:
        _wrap(connection)
    return target


def _wrap(connection: Any, **_: object) -> None:
    if connection.alias in _aliases and _execute not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _execute)  # leaving `with connection.execute_wrapper()` drops the last


def _execute(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]) -> Any:
    django, calls = context["connection"], running_calls()
    connection, statement = django.connection, partial(execute, sql, params, many, context)
    if connection is None or not (tagger := tagger_of(connection)).is_needed(calls):
        return statement()
    with django.wrap_database_errors:
        return tagger.run(statement, None if many else sql, calls, through(connection.cursor), connection.autocommit)
