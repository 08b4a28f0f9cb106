"""Where a ledger is kept, and what it leaves out."""

from __future__ import annotations

import os
from collections.abc import Iterable

from denial_guard.model._errors import UsageError, UsageTypeError


class LedgerConfig:
    """A ledger with options, for `Guard(ledger=...)`.

    `location` is the path of a SQLite file or a PostgreSQL URL. `redact` names the columns whose values are not to
    be stored, as "column" or "table.column".
    """

    __slots__ = ("_location", "_redact")

    def __init__(self, location: str | os.PathLike[str], *, redact: str | Iterable[str] = ()) -> None:
        if not isinstance(location, str | os.PathLike):
            raise UsageTypeError(f"A ledger is a file's path or a PostgreSQL URL, not {type(location).__name__}.")
        self._location = os.fsdecode(location)
        self._redact = _column_names(redact)

    def __repr__(self) -> str:  # without the location, which may hold a password
        return f"LedgerConfig(..., redact={list(self._redact)})"


def _column_names(given: object) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if isinstance(given, dict) or not all(isinstance(name, str) for name in names):
        raise UsageTypeError("redact takes a list of column names, such as ['ssn', 'users.email'].")
    for name in names:
        if not all(part.strip() for part in name.split(".")) or "*" in name or "," in name:
            raise UsageError(f"redact takes each name as 'column' or 'table.column', not {name!r}.")
    return tuple(name.strip() for name in names)
