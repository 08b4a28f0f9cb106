"""Telling SQLite's files from others without opening them.

Closing any descriptor of a file drops every POSIX lock that the process holds on it. A plain read of a database
would so unlock it beneath the tool's own connection, and let a second writer corrupt it.
"""

from __future__ import annotations

import os
from contextlib import closing

from denial_guard.model._database_files import SIDECARS, sqlite_uri
from denial_guard.probes._local import watched_databases

_SUFFIXES = (".db", ".db3", ".sqlite", ".sqlite3")
_SMALLEST_PAGE = 512


def is_database(path: str, size: int) -> bool:
    if size == 0 or size % _SMALLEST_PAGE:
        return False
    if path.lower().endswith(_SUFFIXES) or any(os.path.lexists(path + suffix) for suffix in SIDECARS):
        return True
    import sqlite3

    # SQLite itself can look safely: it puts off closing a file until its other connections hold no lock on it.
    try:
        with closing(sqlite3.connect(sqlite_uri(path, "mode=ro&immutable=1"), uri=True)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)
    return True


def is_sidecar(path: str, known_databases: set[str]) -> bool:
    """Whether a file is the log, journal or shared memory of a database, which may itself be gone or still empty."""
    if not path.endswith(SIDECARS):
        return False
    database = path.rpartition("-")[0]
    if database in known_databases or database.lower().endswith(_SUFFIXES):
        return True
    try:
        return os.path.isfile(database) and is_database(database, os.path.getsize(database))
    except OSError:
        return False


def wal_state(database: str) -> tuple[int, int]:
    """Commits go to the log first. A mere reader makes an empty one, which counts as none."""
    try:
        status = os.lstat(f"{database}-wal")
    except OSError:
        return 0, 0
    return (status.st_size, status.st_mtime_ns) if status.st_size else (0, 0)


def has_probe(database: str) -> bool:
    """Whether a `SQLite` probe reports this file's contents."""
    return database in list(watched_databases.values())
