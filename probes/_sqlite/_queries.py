"""Queries that work on any connection, whatever its `row_factory` and `text_factory`."""

from __future__ import annotations

import sqlite3
from typing import Any

_ENCODINGS = {b"a": "UTF-8", b"a\0": "UTF-16le", b"\0a": "UTF-16be"}


def rows_of(connection: sqlite3.Connection, query: str) -> sqlite3.Cursor:
    return sqlite3.Cursor(connection).execute(query)


def ask(connection: sqlite3.Connection, query: str) -> Any:
    """The first row of a query."""
    return rows_of(connection, query).fetchall()[0]


def encoding_of(connection: sqlite3.Connection) -> str:
    """The encoding of text that is cast to a blob. Naming a table makes SQLite read it from the file."""
    return _ENCODINGS[ask(connection, "SELECT CAST('a' AS BLOB), count(*) FROM main.sqlite_master")[0]]
