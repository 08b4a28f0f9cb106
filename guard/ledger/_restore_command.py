"""The command that would undo a turn, for its report to name."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from denial_guard.ledger._store import postgres_dsn, sqlite_path
from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Change, ChangeKind
from denial_guard.model._redacted import is_redacted
from denial_guard.model._report import Report

#: What each probe says of the store that it watches, by the name of its source.
Origins = Mapping[str, Mapping[str, Any]]
#: A row's values as the ledger holds them, given its table.
AsStored = Callable[[str, Any], Any]

_MOST_CALLS_NAMED = 8
_SAMPLE = 20


def restore_command(
    ledger: str, report: Report, origins: Origins, changing_calls: int, as_stored: AsStored = lambda _, row: row
) -> str | None:
    """None unless it would bring something back. `changing_calls` counts those of the whole session."""
    calls = [call for call in report.calls if call._sightings]
    sources = {
        change.source
        for call in calls
        for sighting in list(call._sightings)
        for change in sighting.delta.changes[:_SAMPLE]
        if _was_kept(change, origins.get(change.source, {}), as_stored) and _is_own(call, change, sighting)
    }
    if not sources or report.session_id is None:
        return None
    is_part = len(calls) < changing_calls and len(calls) <= _MOST_CALLS_NAMED
    options = [word for call in calls if is_part for word in ("--call", call.id[:12])]
    return command_line(ledger, report.session_id, options, [origins[source] for source in sorted(sources)])


def command_line(ledger: str, session_id: str, options: list[str], origins: Sequence[Mapping[str, Any]]) -> str:
    names, options = [_without_password(ledger), session_id], [*options, *_store_options(origins)]
    words = [*options, "--", *names] if session_id.startswith("-") else [*names, *options]
    return shlex.join(["denial-guard", "restore", *words])


def _was_kept(change: Change, origin: Mapping[str, Any], as_stored: AsStored) -> bool:
    if not (origin.get("path") or origin.get("database")):
        return False
    before = change.before or {}
    if change.subject == "file" and change.kind in (ChangeKind.DELETED, ChangeKind.UPDATED):
        return bool(origin.get("backup") or before.get("link") or before.get("text") is not None)
    if change.subject == "row" and change.kind is ChangeKind.DELETED:
        return not is_redacted(as_stored(change.collection, before))
    return change.subject != "schema" or (change.kind is ChangeKind.DELETED and change.key["type"] != "column")


def _is_own(call: Call, change: Change, sighting: Sighting) -> bool:
    if sighting.tagged or not (sighting.contested or sighting.shared):
        return True
    from denial_guard.recording.attribution import Tie, tie

    return tie(call, change, sighting, {}) is Tie.EXACT


def _store_options(origins: Sequence[Mapping[str, Any]]) -> list[str]:
    """PostgreSQL has to be named, and naming one store leaves out those that are not."""
    if all(origin["kind"] != "postgres" for origin in origins):
        return []
    places = [
        ("--db", _url(origin) if origin["kind"] == "postgres" else origin["path"])
        if origin["kind"] in ("postgres", "sqlite")
        else ("--files", origin["path"])
        for origin in origins
    ]
    return [word for place in dict.fromkeys(places) for word in place]


def _without_password(ledger: str) -> str:
    if (dsn := postgres_dsn(ledger)) is None:
        return str(sqlite_path(ledger))
    from psycopg.conninfo import conninfo_to_dict

    settings = conninfo_to_dict(dsn)
    return _url({**settings, "database": settings.get("dbname")})


def _url(place: Mapping[str, Any]) -> str:
    user, host, port, name = (quote(str(place.get(key) or ""), safe="") for key in ("user", "host", "port", "database"))
    return f"postgresql://{user and f'{user}@'}{host}{port and f':{port}'}/{name}"
