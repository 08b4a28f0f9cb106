"""Copying a SQLite file through SQLite. A plain read or write would drop the process's locks on it, or corrupt it."""

from __future__ import annotations

import errno
import os
from contextlib import closing
from pathlib import Path

#: The files that SQLite keeps beside a database.
SIDECARS = ("-wal", "-shm", "-journal")


def sqlite_uri(path: str, query: str) -> str:
    return f"{Path(path).as_uri()}?{query}"


def is_in_use(database: str) -> bool:
    return any(os.path.exists(database + suffix) for suffix in SIDECARS)


def copy_database(database: str, target: str, *, is_draft: bool = True) -> None:
    """Write what is committed over another database, without waiting for a writer or leaving a log behind."""
    import sqlite3

    def stop_if_busy(status: int, remaining: int, total: int) -> None:
        if status == sqlite3.SQLITE_BUSY:
            raise BlockingIOError(errno.EBUSY, "the database is locked")

    stamp, in_use = os.stat(database).st_mtime_ns, is_in_use(database)
    uri = sqlite_uri(database, "mode=ro" if in_use else "mode=ro&immutable=1")
    try:
        with closing(sqlite3.connect(uri, 0, uri=True)) as source, closing(sqlite3.connect(target)) as copy:
            if is_draft:
                copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            source.backup(copy, progress=stop_if_busy)
    except sqlite3.Error as error:
        raise OSError(errno.EIO, f"a database cannot be copied ({error.sqlite_errorname})") from None
    if not in_use and os.stat(database).st_mtime_ns != stamp:
        raise BlockingIOError(errno.EBUSY, "the database is being written")
