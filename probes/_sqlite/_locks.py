"""Seeing whether a write transaction is open, without taking any lock.

Trying `BEGIN IMMEDIATE` could make a tool's write fail, and reading /proc/locks takes milliseconds. So this asks
the kernel about SQLite's lock bytes, where it can through a descriptor that SQLite itself holds: closing one of our
own would drop the locks of every connection in the process.
"""

from __future__ import annotations

import os
import sqlite3
import struct
import sys
from contextlib import closing, suppress

from denial_guard.probes._local import sqlite_uri

#: The offset and length of a writer's lock: in the database with a rollback journal, and in the -shm file with WAL.
_DATABASE_LOCK = 0x40000000, 512
_WAL_LOCK = 120, 1
_FLOCK = struct.Struct("hhqqi4x")


#: Our own descriptors of -shm files, shared by all probes. Each stays open until SQLite has deleted its file.
_held: set[int] = set()


class WriteLock:
    def __init__(self) -> None:
        self._descriptor = -1

    def is_held(self, database: str) -> bool | None:
        """None where that cannot be told."""
        close_spent_descriptors()
        if sys.platform == "linux":
            with suppress(OSError, sqlite3.Error):
                return self._in_wal(database) if os.path.exists(f"{database}-shm") else self._in_database(database)
        with suppress(OSError):
            return os.path.getsize(f"{database}-journal") > 0 or None
        return None

    def _in_database(self, database: str) -> bool | None:
        file = os.stat(database)
        with closing(
            sqlite3.connect(sqlite_uri(database, "mode=ro"), uri=True)
        ):  # it opens the file, and locks nothing
            return self._ask(file, _DATABASE_LOCK)

    def _in_wal(self, database: str) -> bool | None:
        file = os.stat(f"{database}-shm")
        held = self._ask(file, _WAL_LOCK)
        if held is None:  # only other processes have it open
            self._descriptor = os.open(f"{database}-shm", os.O_RDONLY)
            _held.add(self._descriptor)
            held = self._ask(file, _WAL_LOCK)
        return held

    def _ask(self, file: os.stat_result, lock: tuple[int, int]) -> bool | None:
        """Through any descriptor that this process has of the file; most often the same as last time."""
        held = _is_locked(self._descriptor, file, lock)
        for name in os.listdir("/proc/self/fd") if held is None else ():
            if (held := _is_locked(int(name), file, lock)) is not None:
                self._descriptor = int(name)
                break
        return held


def close_spent_descriptors() -> None:
    for descriptor in _held.copy():
        with suppress(OSError, KeyError):
            _held.remove(descriptor)  # so that no other thread closes it meanwhile
            if os.fstat(descriptor).st_nlink:
                _held.add(descriptor)
            else:
                os.close(descriptor)


def _is_locked(descriptor: int, file: os.stat_result, lock: tuple[int, int]) -> bool | None:
    """None unless the descriptor is open on the file, both before and after: its owner may close it at any time."""
    import fcntl

    with suppress(OSError):
        if os.path.samestat(os.fstat(descriptor), file):
            # Unlike F_GETLK, this also sees the locks of our own process.
            answer = fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, _FLOCK.pack(fcntl.F_RDLCK, os.SEEK_SET, *lock, 0))
            if os.path.samestat(os.fstat(descriptor), file):
                return bool(_FLOCK.unpack(answer)[0] != fcntl.F_UNLCK)
    return None
