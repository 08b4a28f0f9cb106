"""Getting a consistent image of a database: from its file, or through the tool's own connection."""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing
from typing import Any

from denial_guard._errors import UsageError
from denial_guard.probes._local import sqlite_uri

_BUSY_SECONDS = 0.25


class FileReader:
    """Connects only to read. An idle connection would stop the tool from leaving WAL mode or replacing the file."""

    def __init__(self, path: str, max_bytes: int) -> None:
        self.path = path
        self._max_bytes = max_bytes
        self.uncommitted = False

    def read(self) -> bytes | None:
        try:
            os.stat(self.path)
        except (FileNotFoundError, NotADirectoryError):
            return b""
        uri = sqlite_uri(self.path, "mode=rw")
        with closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None)) as connection:
            connection.execute("BEGIN")
            return serialize(connection, self._max_bytes)

    def close(self) -> None:
        pass


class ConnectionReader:
    def __init__(self, connection: sqlite3.Connection, max_bytes: int) -> None:
        self._connection = connection
        self._max_bytes = max_bytes
        self.path = os.fsdecode(_ask(connection, "PRAGMA database_list")[2] or "")
        self.uncommitted = False

    def read(self) -> bytes | None:
        return serialize(self._connection, self._max_bytes)

    def close(self) -> None:
        pass


def serialize(connection: sqlite3.Connection, max_bytes: int) -> bytes:
    size = _ask(connection, "PRAGMA main.page_count")[0] * _ask(connection, "PRAGMA main.page_size")[0]
    if size > max_bytes:
        raise UsageError(f"the database holds {size:,} bytes, more than the {max_bytes:,} that are copied")
    return connection.serialize() if size else b""


def _ask(connection: sqlite3.Connection, query: str) -> Any:
    """The first row of a query, as a tuple whatever the connection's `row_factory`."""
    with closing(sqlite3.Cursor(connection)) as cursor:
        return cursor.execute(query).fetchone()
