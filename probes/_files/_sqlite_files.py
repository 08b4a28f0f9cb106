"""Telling SQLite's files from others without opening them.

Closing any descriptor of a file drops every POSIX lock that the process holds on it. A plain read of a database
would so unlock it beneath the tool's own connection, and let a second writer corrupt it.
"""

from __future__ import annotations

import errno
import os
from contextlib import closing

from denial_guard.probes._local import SIDECARS, sqlite_uri, watched_databases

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


def copy_database(database: str, draft: str) -> None:
    """Write what is committed to an empty file, without waiting for a writer or leaving a log behind."""
    import sqlite3

    def stop_if_busy(status: int, remaining: int, total: int) -> None:
        if status == sqlite3.SQLITE_BUSY:
            raise BlockingIOError

    stamp = os.stat(database).st_mtime_ns
    in_use = any(os.path.exists(database + suffix) for suffix in SIDECARS)
    uri = sqlite_uri(database, "mode=ro" if in_use else "mode=ro&immutable=1")
    try:
        with closing(sqlite3.connect(uri, 0, uri=True)) as source, closing(sqlite3.connect(draft)) as target:
            target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            source.backup(target, progress=stop_if_busy)
    except sqlite3.Error as error:
        raise OSError(errno.EIO, f"a database cannot be copied ({error.sqlite_errorname})") from None
    if not in_use and os.stat(database).st_mtime_ns != stamp:
        raise BlockingIOError
