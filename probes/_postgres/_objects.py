"""Schema objects, and rendering their definitions."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from denial_guard.probes._postgres._connection import QueryFailed, Wire, script

#: These come and go with the object that they describe, so all that can happen to one is an update.
ATTRIBUTES = (
    "password",
    "privileges",
    "row security",
    "inheritance",
    "partitioning",
    "serial",
    "settings",
    "default privileges",
)


class Listed(NamedTuple):
    """An object as catalog.sql lists it."""

    type: str
    oid: int
    number: int
    parent: int | None
    #: An object outside any schema has no schema, and a schema has no name.
    schema: str | None
    name: str | None
    version: str
    head: str | None
    text: str
    render: str | None
    render_id: int | None


@dataclass(frozen=True, slots=True)
class SchemaObject:
    type: str
    #: The OIDs of the database and the object, and a column's number.
    id: tuple[int, ...]
    #: The table that it is, or belongs to.
    table: tuple[int, int] | None
    collection: str
    name: str
    version: str
    #: None while a lock keeps it from being rendered.
    definition: str | None
    #: What goes before the definition in the SQL that makes it. None if it cannot be made again.
    head: str | None = None


def rendered(
    wire: Wire, drafts: Iterable[tuple[SchemaObject, Listed]], previous: Iterable[SchemaObject]
) -> list[SchemaObject]:
    """Complete the definitions. Only new versions are rendered, because rendering waits for locks."""
    known = {(old.type, old.id, old.version): old.definition for old in previous}
    objects: list[SchemaObject] = []
    wanted: dict[int, object] = {}
    for draft, listed in drafts:
        definition = known.get((draft.type, draft.id, draft.version)) if listed.render_id else draft.definition
        if definition is None:
            wanted[len(objects)] = (listed.render, listed.render_id)
        objects.append(draft if definition in (None, draft.definition) else replace(draft, definition=definition))
    for index, text in zip(wanted, _definitions(wire, list(wanted.values())), strict=True):
        definition = None if text is None else f"{objects[index].definition}{text}".strip()
        objects[index] = replace(objects[index], definition=definition)
    return objects


def _definitions(wire: Wire, sources: list[object]) -> list[str | None]:
    if 0 < len(sources) <= 500:  # more might fill the server's lock table
        with suppress(QueryFailed), wire.step():
            return list(wire.json(script("definitions"), json.dumps(sources)))
    if len(sources) <= 1:
        return [None] * len(sources)
    middle = len(sources) // 2
    return _definitions(wire, sources[:middle]) + _definitions(wire, sources[middle:])
