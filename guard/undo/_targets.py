"""Which database or folder each of a session's stores is restored to."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote, urlsplit

from denial_guard.ledger._session_changes import Poll
from denial_guard.ledger._store import postgres_dsn, sqlite_path
from denial_guard.model._errors import UsageError, UsageTypeError, require

Origin = Mapping[str, Any]

_DATABASES = ("sqlite", "postgres")


@dataclass
class Target:
    origin: Origin
    #: A path, a SQLite connection or a `Dsn`.
    handle: Any = field(repr=False)


@dataclass
class Place:
    """One store that the session changed. Without a `target`, `reason` says why it is left."""

    source: str
    origin: Origin
    polls: list[Poll] = field(default_factory=list)
    target: Target | None = None
    reason: str = ""


def identity_of(origin: Origin) -> Hashable:
    if origin.get("kind") == "postgres":
        return "postgres", origin.get("system") or origin.get("database"), origin.get("oid")
    return origin.get("kind"), origin.get("path")


def places_of(polls: Iterable[Poll]) -> list[Place]:
    places: dict[Hashable, Place] = {}
    for poll in polls:
        origin = _guessed(poll) if poll.origin is None else poll.origin
        key = identity_of(origin) if origin.get("path") or origin.get("oid") else poll.source
        place = places.setdefault(key, Place(poll.source, origin))
        place.origin = {**place.origin, **{name: value for name, value in origin.items() if value}}
        place.polls.append(poll)
    return list(places.values())


def named_targets(db: object, files: object) -> list[Target]:
    return [*map(database, _several(db)), *map(_folder, _several(files))]


def assign(places: Sequence[Place], named: Sequence[Target], defaults: Sequence[Target], *, trust: bool) -> None:
    """Give each place its target. Once any is named, no other is written to."""
    strangers = []
    for target in named:
        matching = [place for place in places if _is_same(place.origin, target.origin)]
        for place in matching:
            place.target = target
        strangers += [] if matching else [target]
    for target in strangers:
        _adopt(target, [place for place in places if place.target is None and _could_be(place, target)], places, trust)
    for place in places:
        if place.target is None:
            place.target, place.reason = _by_default(place, defaults, named)


def merged(places: Iterable[Place]) -> list[Place]:
    """One place for each target. A session that outlived an upgrade has two names for one store."""
    found: dict[Hashable, Place] = {}
    for place in places:
        first = found.setdefault(identity_of(place.target.origin) if place.target else id(place), place)
        if first is not place:
            first.origin = {**first.origin, **place.origin}
            first.polls = sorted([*first.polls, *place.polls], key=lambda poll: poll.at)
    return list(found.values())


def database(given: object) -> Target:
    if isinstance(given, sqlite3.Connection):
        cursor = given.cursor()
        cursor.row_factory = None
        path = os.fsdecode(cursor.execute("PRAGMA database_list").fetchall()[0][2])
        return Target({"kind": "sqlite", "path": os.path.realpath(path) if path else None}, given)
    if not isinstance(given, str | os.PathLike):
        raise UsageTypeError(f"db takes a URL, a path or a sqlite3 connection, not {type(given).__name__}.")
    if dsn := postgres_dsn(os.fsdecode(given)):
        require("psycopg", extra="postgres")
        from denial_guard.model._postgres import Dsn
        from denial_guard.undo.rows._postgres import identity

        return Target(identity(Dsn(dsn)), Dsn(dsn))
    path = str(database_file(os.fsdecode(given)))
    return Target({"kind": "sqlite", "path": path}, path)


def database_file(location: str) -> Path:
    """From a path, a sqlite:/// URL or a file: URI."""
    return sqlite_path(unquote(urlsplit(location).path) if location.startswith("file:") else location)


def _folder(given: object) -> Target:
    if not isinstance(given, str | os.PathLike):
        raise UsageTypeError(f"files takes the path of a folder, not {type(given).__name__}.")
    path = os.path.realpath(os.path.expanduser(os.fsdecode(given)))
    return Target({"kind": "files", "path": path}, path)


def _several(given: object) -> list[object]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _guessed(poll: Poll) -> Origin:
    """The first release stored only the source's name, such as "sqlite:app.db"."""
    kind, _, name = poll.source.partition(":")
    if kind in (*_DATABASES, "files"):
        return {"kind": kind, "name": name}
    on_disk = any(bucket.subject in ("file", "folder") for bucket in poll.tally)
    return {"kind": "files" if on_disk else "database", "name": None}


def _is_same(recorded: Origin, found: Origin) -> bool:
    if "name" in recorded:
        name = found.get("database") or os.path.basename(found.get("path") or "")
        return (recorded["kind"], recorded["name"]) == (found["kind"], name)
    if recorded.get("kind") == found["kind"] == "postgres" and not (recorded["system"] and found["system"]):
        return all(recorded[name] == found[name] for name in ("database", "oid"))
    return identity_of(recorded) == identity_of(found)


def _could_be(place: Place, target: Target) -> bool:
    kind = target.origin["kind"]
    return place.origin.get("kind") in ((kind, "database") if kind in _DATABASES else (kind,))


def _adopt(target: Target, candidates: list[Place], places: Sequence[Place], trust: bool) -> None:
    kinds = (*_DATABASES, "database") if target.origin["kind"] in _DATABASES else ("files",)
    recorded = [_told(place.origin) for place in places if place.origin.get("kind") in kinds and not place.target]
    if trust and len(candidates) == 1:
        if isinstance(target.handle, str) and not os.path.exists(target.handle):
            raise UsageError(f"There is nothing at {target.handle}. Check the path.")
        candidates[0].target = target
    elif recorded:
        mend = " If it is that one, moved or copied, add --trust-target." if len(candidates) == 1 else ""
        raise UsageError(f"The session changed {' and '.join(recorded)}, not {_told(target.origin)}.{mend}")


def _by_default(place: Place, defaults: Sequence[Target], named: Sequence[Target]) -> tuple[Target | None, str]:
    kind, path = place.origin.get("kind"), place.origin.get("path")
    if kind is None:
        return None, "its probe gives no way to write to it"
    if not named or (kind == "git" and any(_holds_folder(str(path), target) for target in named)):
        if at_hand := [target for target in defaults if _is_same(place.origin, target.origin)]:
            return at_hand[0], ""
        if path and os.path.realpath(path) == path:
            return Target({"kind": kind, "path": path}, path), ""
    option = "--files DIR" if kind in ("files", "git") else "--db URL"
    return None, f"name {_told(place.origin)} with {option}"


def _holds_folder(work_tree: str, target: Target) -> bool:
    return target.origin["kind"] == "files" and PurePath(target.handle).is_relative_to(work_tree)


def _told(origin: Origin) -> str:
    if origin.get("database"):
        return f"the database {origin['database']} (OID {origin['oid']} in cluster {origin['system'] or 'unknown'})"
    thing = "folder" if origin["kind"] in ("files", "git") else "database"
    return f"the {thing} {origin.get('path') or origin.get('name') or 'that it watched'}"
