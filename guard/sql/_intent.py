"""What a call's SQL sets out to do. It is a hint: the probes' diff stays the truth."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Verb = Literal[
    "select",
    "insert",
    "update",
    "delete",
    "truncate",
    "create",
    "alter",
    "drop",
    "commit",
    "rollback",
    "other",
    "unknown",
]


@dataclass(frozen=True, slots=True)
class Statement:
    """One verb applied to tables. A MERGE, an upsert or a writable CTE is several of these."""

    #: "other" cannot write (SET, BEGIN); "unknown" could not be read, and may write anywhere.
    verb: Verb
    #: The tables that it writes or, for a SELECT, reads; spelled as in `Change.collection`.
    tables: tuple[str, ...] = ()
    #: Whether it has a WHERE.
    filtered: bool = False


@dataclass(frozen=True, slots=True)
class Intent:
    #: Empty if the arguments hold no SQL.
    statements: tuple[Statement, ...] = ()

    @property
    def may_write(self) -> bool:
        return any(statement.verb not in ("select", "rollback", "other") for statement in self.statements)


def intent_of(arguments: Mapping[str, Any]) -> Intent:
    return Intent()
