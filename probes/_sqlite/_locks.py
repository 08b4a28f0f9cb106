"""Reading SQLite's files and seeing its locks, without taking or dropping any.

Closing any descriptor of a file drops the locks of every connection to it in the process. So the descriptors used
here are borrowed from SQLite itself. Trying `BEGIN IMMEDIATE` could make a tool's write fail, and reading /proc/locks
takes milliseconds, so the kernel is asked about SQLite's lock bytes.
"""

from __future__ import annotations

import os
import sqlite3
import struct
import sys
from collections.abc import Iterator
from contextlib import closing, suppress

from denial_guard.model._database_files import sqlite_uri

#: Whether a process can ask about its own locks.
SEES_OWN_LOCKS = sys.platform == "linux"

#: The offset and length of a writer's lock: in the database with a rollback journal, and in the -shm file with WAL.
_DATABASE_LOCK = 0x40000000, 512
_WAL_LOCK = 120, 1
_FLOCK = struct.Struct("hhqqi4x")
_ASK_FROM_OUTSIDE = """import os, sys
file = os.open(sys.argv[1], os.O_RDONLY)
os.lseek(file, int(sys.argv[2]), os.SEEK_SET)
os.lockf(file, os.F_TEST, 1)"""

#: Our own descriptors of -shm files, shared by all probes. Each stays open until SQLite has deleted its file.
_held: set[int] = set()


class Borrower:
    """Finds a descriptor that this process already has of a file; most often the same as last time.

    Its owner may close it at any time, so what was read through it counts only if it `is_open_on` the file afterwards.
    """

    def __init__(self) -> None:
        self.last = -1

    def find(self, file: os.stat_result) -> int | None:
        found = next((number for number in self._candidates() if is_open_on(number, file)), None)
        if found is not None:
            self.last = found
        return found

    def _candidates(self) -> Iterator[int]:
        yield self.last
        with suppress(FileNotFoundError):
            yield from map(int, os.listdir("/proc/self/fd" if sys.platform == "linux" else "/dev/fd"))


def is_open_on(descriptor: int, file: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), file) and os.pread(descriptor, 0, 0) == b""
    except OSError:
        return False


class Descriptors:
    """Of one database and its -shm file."""

    def __init__(self) -> None:
        self.database, self.shm = Borrower(), Borrower()

    def is_being_written(self, database: str) -> bool | None:
        """Whether a write transaction is open. None where that cannot be told."""
        close_spent_descriptors()
        if SEES_OWN_LOCKS:
            with suppress(OSError, sqlite3.Error):
                return self._in_wal(database) if os.path.exists(f"{database}-shm") else self._in_database(database)
        with suppress(OSError):
            return os.path.getsize(f"{database}-journal") > 0 or None
        return None

    def _in_database(self, database: str) -> bool | None:
        file = os.stat(database)
        if (held := _is_locked(self.database.last, file, _DATABASE_LOCK)) is not None:
            return held
        with closing(sqlite3.connect(sqlite_uri(database, "mode=ro"), uri=True)):  # it opens the file, and no more
            return _is_locked(self.database.find(file), file, _DATABASE_LOCK)

    def _in_wal(self, database: str) -> bool | None:
        file = os.stat(f"{database}-shm")
        if self.shm.find(file) is None:  # only other processes have it open
            self.shm.last = os.open(f"{database}-shm", os.O_RDONLY)
            _held.add(self.shm.last)
        return _is_locked(self.shm.last, file, _WAL_LOCK)


def log_may_be_locked(database: str) -> bool:
    """For where a process cannot see its own locks: another one can. Starting it takes some milliseconds."""
    import subprocess

    if not os.path.exists(shm := f"{database}-shm"):
        return False
    command = [sys.executable, "-I", "-S", "-c", _ASK_FROM_OUTSIDE, shm, str(_WAL_LOCK[0])]
    if os.name != "posix" or not os.path.basename(sys.executable or "").lower().startswith(("python", "pypy")):
        return True
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=5).returncode != 0


def close_spent_descriptors() -> None:
    for descriptor in _held.copy():
        with suppress(OSError, KeyError):
            _held.remove(descriptor)  # so that no other thread closes it meanwhile
            if os.fstat(descriptor).st_nlink:
                _held.add(descriptor)
            else:
                os.close(descriptor)


def _is_locked(descriptor: int | None, file: os.stat_result, lock: tuple[int, int]) -> bool | None:
    import fcntl

    with suppress(OSError):
        if descriptor is not None and is_open_on(descriptor, file):
            # Unlike F_GETLK, this also sees the locks of our own process.
            answer = fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, _FLOCK.pack(fcntl.F_RDLCK, os.SEEK_SET, *lock, 0))
            if is_open_on(descriptor, file):
                return bool(_FLOCK.unpack(answer)[0] != fcntl.F_UNLCK)
    return None
