"""Getting an image of a database when it may have changed: from its file, or through the tool's own connection."""

from __future__ import annotations

import os
import sqlite3
import threading
from contextlib import closing, suppress
from typing import NamedTuple

from denial_guard.probes._local import file_clock, settle, sqlite_uri
from denial_guard.probes._sqlite._images import Copier
from denial_guard.probes._sqlite._locks import WriteLock
from denial_guard.probes._sqlite._queries import ask

#: Seconds to wait for a writer: long enough for a commit, and briefly once it has proved to be more than that.
_PATIENT, _IMPATIENT = 1.0, 0.02
_LONGEST_COMMIT_NS = 2_000_000_000


class Signature(NamedTuple):
    """What a commit alters. A mere reader alters the ctime of the log, and makes an empty one."""

    inode: int
    database: tuple[int, ...]
    log: tuple[int, ...]
    written: int


class FileReader:
    """Connects only to read. An idle connection would stop the tool from leaving WAL mode or replacing the file."""

    def __init__(self, path: str, copier: Copier) -> None:
        self.path = path
        self.uncommitted = False
        self._copier = copier
        self._lock = WriteLock()
        self._trusted: Signature | None = None
        self._timeout = _PATIENT
        #: The inode of the database to which the log beside it belongs.
        self._log_owner: int | None = None

    def read(self) -> bytes | None:
        """The image, which is empty if the file is gone; or None if nothing was committed since the last read."""
        path = self._real_path()
        signature = _signature(path)
        writing = signature and self._lock.is_held(path)
        self.uncommitted = bool(writing)
        if signature is not None and signature == self._trusted:
            return None
        self._trusted = None
        if signature is None:
            return b""
        settled = settle(signature.written)
        if signature.log and writing is not False:
            # A commit is written to the log first, and published later through shared memory, which has no stamp.
            settled = writing is None and signature.written + _LONGEST_COMMIT_NS < file_clock()
        elif signature.log and settled:  # one that began during the wait may have left the same stamp
            settled = self._lock.is_held(path) is False
        timeout, self._timeout = self._timeout, _IMPATIENT
        image = self._image(path, signature, timeout)
        self._trusted, self._timeout = signature if settled else None, _PATIENT
        return image

    def is_being_written(self) -> bool | None:
        return self._lock.is_held(self._real_path())

    def forget(self) -> None:
        """Make the next read a real one."""
        self._trusted = None

    def _real_path(self) -> str:
        """SQLite keeps its log beside the file that a link points to."""
        return os.path.realpath(self.path) if os.path.islink(self.path) else self.path

    def _image(self, path: str, signature: Signature, timeout: float) -> bytes:
        if self._log_owner is None or not signature.log:
            self._log_owner = signature.inode
        if self._log_owner != signature.inode:
            # The file was replaced. On closing, a connection that can write would merge a stale log into it.
            return self._serialize(sqlite_uri(path, "mode=ro"), timeout)
        if not _can_tidy_up(path) and not any(os.path.exists(path + suffix) for suffix in ("-wal", "-journal")):
            # Nobody is writing, and a reader that cannot write would fail to make a log, or leave one behind.
            image = self._serialize(sqlite_uri(path, "mode=ro&immutable=1"), timeout)
            if _signature(path) == signature:
                return image
        return self._serialize(sqlite_uri(path, "mode=rw"), timeout)

    def _serialize(self, uri: str, timeout: float) -> bytes:
        with closing(sqlite3.connect(uri, uri=True, timeout=timeout, isolation_level=None)) as connection:
            connection.execute("BEGIN")
            return self._copier.serialize(connection)


class ConnectionReader:
    """Uses the tool's connection only for what no other can see, and leaves its settings and transaction alone."""

    def __init__(self, connection: sqlite3.Connection, copier: Copier) -> None:
        self._connection = connection
        self._copier = copier
        file, exclusive = _describe(connection)
        self.path = file if os.path.isabs(file) and os.path.isfile(file) else ""
        self.uncommitted = False
        self._file = FileReader(self.path, copier) if self.path and not exclusive else None
        #: Made by `deserialize`, or with vfs=memdb. Serializing such a database skips its uncommitted pages.
        self._is_memdb = not self.path and not exclusive
        self._is_shareable = _is_shareable(connection)

    def read(self) -> bytes | None:
        self.uncommitted = False
        if self._file and not (self._in_transaction() and self._file.is_being_written() is not False):
            try:
                return self._file.read()
            finally:
                self.uncommitted = self._file.uncommitted
        self.forget()
        if self._is_memdb or (self._is_shareable and threading.active_count() > 1):
            return self._copier.back_up(self._connection)
        return self._copier.serialize(self._connection)

    def forget(self) -> None:
        if self._file:
            self._file.forget()

    def _in_transaction(self) -> bool:
        try:
            return self._connection.in_transaction
        except sqlite3.ProgrammingError:  # it is closed, and its file lives on
            return False


def _signature(path: str) -> Signature | None:
    try:
        file = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    database = file.st_dev, file.st_size, file.st_mtime_ns, file.st_ctime_ns
    written = file.st_mtime_ns if os.name == "nt" else file.st_ctime_ns
    with suppress(FileNotFoundError):
        log = os.stat(f"{path}-wal")
        if log.st_size:
            version = log.st_ino, log.st_size, log.st_mtime_ns
            return Signature(file.st_ino, database, version, max(written, log.st_mtime_ns))
    return Signature(file.st_ino, database, (), written)


def _can_tidy_up(path: str) -> bool:
    effective = os.access in os.supports_effective_ids
    return all(os.access(place, os.W_OK, effective_ids=effective) for place in (path, os.path.dirname(path)))


def _describe(connection: sqlite3.Connection) -> tuple[str, bool]:
    """The file that a connection names, and whether it shuts others out, as one to ":memory:" does."""
    factory, connection.text_factory = connection.text_factory, os.fsdecode
    try:
        file = ask(connection, "PRAGMA database_list")[2]
        return file or "", ask(connection, "PRAGMA main.locking_mode")[0] == "exclusive"
    finally:
        connection.text_factory = factory


def _is_shareable(connection: sqlite3.Connection) -> bool:
    """Whether it was opened with check_same_thread=False, which shows only by trying."""
    allowed = threading.Event()

    def attempt() -> None:
        with suppress(sqlite3.ProgrammingError):
            sqlite3.Connection.cursor(connection).close()
            allowed.set()

    thread = threading.Thread(target=attempt)
    thread.start()
    thread.join()
    return allowed.is_set()
