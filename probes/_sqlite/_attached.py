"""Tables of the same name in another database of the tool's connection: an attached one, or `temp`.

A reply that speaks of such a table would be held against the watched one. So a write that may have gone there is a
gap over that name.
"""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Collection

from denial_guard.calls._values import leaves
from denial_guard.model._call import Call
from denial_guard.model._change import Delta
from denial_guard.probes._local import watched_databases
from denial_guard.probes._sqlite._sql import fold, quote, rows_of

REASON = "a table of this name in an attached or temporary database may have been written to; that is not watched"

_NAME = r"""(?:\w+|"[^"]{1,99}"|`[^`]{1,99}`|\[[^\]]{1,99}\])"""
_QUALIFIED = re.compile(rf"\b(?:from|update|into|table|exists|or\s+[a-z]+)\s+{_NAME}\s*\.", re.IGNORECASE)
_TEMPORARY = re.compile(rf"\bcreate\s+temp(?:orary)?\s+table\s+(?:if\s+not\s+exists\s+)?({_NAME})", re.IGNORECASE)


def named_elsewhere(call: Call, tables: Collection[str]) -> list[str]:
    """Those of `tables` that a call's SQL writes to under another database's name, or hides behind a temporary one."""
    texts = [value for value in leaves(call.arguments) if isinstance(value, str)]
    written = {fold(name.strip('"`[]')) for text in texts for name in _TEMPORARY.findall(text)}
    if any(map(_QUALIFIED.search, texts)):  # which spares nearly every call the parser
        from denial_guard.calls.sql._intent import sql_of

        written |= {fold(table.partition(".")[2]) for statement in sql_of(call).writes for table in statement.tables}
    return [table for table in tables if fold(table) in written]


class Namesakes:
    """Tells from the connection's count of changed rows whether some went where the probe does not look."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._rows_changed = connection.total_changes

    def written(self, delta: Delta, tables: Collection[str]) -> list[str]:
        """Those of `tables` whose namesakes may have changed since the last poll, which found `delta`."""
        seen = sum(number for bucket, number in delta._tally.items() if bucket.subject == "row")
        try:
            before, self._rows_changed = self._rows_changed, self._connection.total_changes
            others = self._other_databases() if self._rows_changed - before > seen else []
        except sqlite3.Error:  # it is closed, or belongs to another thread
            return []
        return list({table: None for database in others for table in tables if self._has(database, table)})

    def _other_databases(self) -> list[str]:
        watched = list(watched_databases.values())
        databases = rows_of(self._connection, "PRAGMA database_list").fetchall()
        return [_text(name) for number, name, file in databases if number and _text(file) not in watched]

    def _has(self, database: str, table: str) -> bool:
        """A query that ran, or a pragma, would lock that database until the tool's transaction ends."""
        try:
            rows_of(self._connection, f"EXPLAIN SELECT 1 FROM {quote(database)}.{quote(table)}").close()
        except sqlite3.OperationalError:
            return False
        return True


def _text(value: object) -> str:
    """Whatever the connection's `text_factory` made of it."""
    return os.fsdecode(value) if isinstance(value, bytes) else str(value)
