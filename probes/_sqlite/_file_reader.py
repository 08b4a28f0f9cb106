"""Getting an image of a database from its file, when it may have changed."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

from denial_guard.model._database_files import sqlite_uri
from denial_guard.probes._local import file_clock, is_settled, settle, written_at
from denial_guard.probes._sqlite._btree import Image
from denial_guard.probes._sqlite._locks import Descriptors
from denial_guard.probes._sqlite._page_reader import PageReader, Stamp, stamp_of
from denial_guard.probes._sqlite._serializing import Copier

#: Seconds to wait for a writer: long enough for a commit, and briefly once it has proved to be more than that.
_PATIENT, _IMPATIENT = 1.0, 0.02
_LONGEST_COMMIT_NS = 2_000_000_000
_ATTEMPTS = 5

#: Is given an image, which it must be done with when it returns. Of several, the last one counts.
Take = Callable[[Image | bytes], object]


class Signature(NamedTuple):
    """What a commit alters. A mere reader alters the ctime of the log, and makes an empty one."""

    database: Stamp
    written: int
    log: tuple[int, ...] = ()
    log_written: int = 0

    @property
    def size(self) -> int:
        """The most that the database can hold."""
        return self.database[2] + (self.log[1] if self.log else 0)


class FileReader:
    """Connects only to read. An idle connection would stop the tool from leaving WAL mode or replacing the file."""

    def __init__(self, path: str, copier: Copier) -> None:
        self.path = path
        self.uncommitted = False
        self._copier = copier
        self._descriptors = Descriptors()
        self._pages = PageReader(self._descriptors)
        self._trusted: Signature | None = None
        self._timeout = _PATIENT
        #: The inode of the database to which the log beside it belongs.
        self._log_owner: int | None = None
        self._read_by_page = False

    def read(self, take: Take) -> None:
        """Hand over the image, which is empty if the file is gone; unless nothing was committed since the last."""
        path = self._real_path()
        signature = _signature(path)
        writing = signature and self._descriptors.is_being_written(path)
        self.uncommitted = bool(writing)
        if signature is None:
            self.forget()
            take(b"")
        elif signature != self._trusted:
            self._trusted = None
            settled = settle(signature.written)
            is_final = settled and (not signature.log or self._is_log_settled(path, signature))
            self._open_and_read(path, signature, settled, take)
            self._trusted = signature if is_final else None

    def is_being_written(self) -> bool | None:
        return self._descriptors.is_being_written(self._real_path())

    def anew(self) -> FileReader:
        return FileReader(self.path, self._copier)

    def forget(self) -> None:
        """Make the next read a whole one."""
        self._trusted = None
        self._pages.forget()

    def _real_path(self) -> str:
        """SQLite keeps its log beside the file that a link points to."""
        return os.path.realpath(self.path) if os.path.islink(self.path) else self.path

    def _is_log_settled(self, path: str, signature: Signature) -> bool:
        """Whether a later commit must alter the log's stamp. Reading a log again costs less than waiting for that."""
        written = signature.log_written
        if not (is_settled(written, file_clock()) if self._read_by_page else settle(written)):
            return False
        # A commit is written to the log first, and published later through shared memory, which has no stamp.
        writing = self._descriptors.is_being_written(path)
        return written + _LONGEST_COMMIT_NS < file_clock() if writing is None else not writing

    def _open_and_read(self, path: str, signature: Signature, settled: bool, take: Take) -> None:
        """Choose how to connect, so that the probe alters no file and leaves none behind."""
        read, inode = partial(self._read, path, signature, settled, take), signature.database[1]
        if self._log_owner is None or not signature.log:
            self._log_owner = inode
        if self._log_owner != inode:
            # The file was replaced. On closing, a connection that can write would merge a stale log into it.
            read("mode=ro", by_page=False)
        elif _can_tidy_up(path):
            read("mode=rw", by_page=True)
        elif os.path.exists(f"{path}-wal"):
            read("mode=rw", by_page=False)  # a connection that cannot write may keep the log's index to itself
        elif os.path.exists(f"{path}-journal"):
            read("mode=rw", by_page=True)
        else:
            # Nobody is writing, and a reader that cannot write would fail to make a log, or leave one behind.
            read("mode=ro&immutable=1", by_page=True)
            if _signature(path) != signature:
                read("mode=rw", by_page=False)

    def _read(self, path: str, signature: Signature, settled: bool, take: Take, query: str, *, by_page: bool) -> None:
        timeout, self._timeout = self._timeout, _IMPATIENT
        with closing(sqlite3.connect(sqlite_uri(path, query), timeout, isolation_level=None, uri=True)) as connection:
            connection.executescript("BEGIN; PRAGMA schema_version")  # a read transaction that parses no schema
            self._timeout = _PATIENT
            tries = _ATTEMPTS if by_page and self._copier.may_read_pages(connection, signature.size) else 0
            self._read_by_page = any(self._pages.read(path, signature.database, settled, take) for _ in range(tries))
            if self._read_by_page:
                return
            self._pages.forget()
            image = self._copier.serialize(connection)
        take(image)


def _signature(path: str) -> Signature | None:
    try:
        file = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    with suppress(FileNotFoundError):
        log = os.stat(f"{path}-wal")
        if log.st_size:
            return Signature(
                stamp_of(file),
                written_at(file.st_mtime_ns, file.st_ctime_ns),
                (log.st_ino, log.st_size),
                log.st_mtime_ns,
            )
    return Signature(stamp_of(file), written_at(file.st_mtime_ns, file.st_ctime_ns))


def _can_tidy_up(path: str) -> bool:
    effective = os.access in os.supports_effective_ids
    return all(os.access(place, os.W_OK, effective_ids=effective) for place in (path, os.path.dirname(path)))
