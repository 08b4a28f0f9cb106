"""Reading the pages of a database straight from its files, while a connection holds a read transaction on it.

With a rollback journal, that transaction keeps writers from the file. With a write-ahead log it keeps checkpoints from
copying any frame newer than itself, so the file amended by the log is always one committed state. Only a log that was
wholly copied can start again meanwhile, which its salt shows.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from denial_guard.probes._sqlite._btree import HEADER_SIZE, Image, Read, page_size_of
from denial_guard.probes._sqlite._locks import Descriptors, is_open_on
from denial_guard.probes._sqlite._wal import Index, Log, belongs_to, read_index

#: What any write to a file alters: its device, inode, size and two times.
Stamp = tuple[int, ...]

_NO_LOG = Index(0, 0, b"")


def stamp_of(file: os.stat_result) -> Stamp:
    return file.st_dev, file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns


class PageReader:
    def __init__(self, descriptors: Descriptors) -> None:
        self._descriptors = descriptors
        self._log = Log()
        #: The stamp of the database file at the last read, if any later write to it must alter that.
        self._stamp: Stamp | None = None

    def forget(self) -> None:
        self._log, self._stamp = Log(), None

    def read(self, path: str, stamp: Stamp, settled: bool, take: Callable[[Image], object]) -> bool:
        """Hand over the image, and say whether it was sound. `stamp` is the file's from before connecting."""
        log, last_stamp = self._log, self._stamp
        self.forget()
        file = os.stat(path)
        descriptor = self._descriptors.database.find(file)
        if descriptor is None or stamp_of(file)[:2] != stamp[:2]:
            return False
        database: Read = partial(os.pread, descriptor)
        page_size = page_size_of(database(HEADER_SIZE, 0))
        with ExitStack() as stack:
            wal = _open_log(path, stack)
            index = self._index(path) or (None if wal(1, 0) else _NO_LOG)
            if index is None or (index.frames and not belongs_to(wal, index)):
                return False
            moved = log.follow(wal, index.frames, page_size)
            file = os.fstat(descriptor)
            # While the file itself is untouched, only the pages that the log speaks of can have changed.
            suspects = moved if stamp_of(file) == last_stamp else None
            if index.frames:
                take(Image(log.overlay(database, wal, page_size), index.pages * page_size, suspects))
                if (later := self._index(path)) is None or later.salt != index.salt:
                    return False
            else:
                take(Image(database, file.st_size, suspects))
        if not is_open_on(descriptor, file):
            return False
        self._log, self._stamp = log, stamp if settled else None
        return True

    def _index(self, path: str) -> Index | None:
        try:
            descriptor = self._descriptors.shm.find(os.stat(f"{path}-shm"))
        except FileNotFoundError:
            return None
        return None if descriptor is None else read_index(partial(os.pread, descriptor))


def _open_log(path: str, stack: ExitStack) -> Read:
    """SQLite takes no lock on this file, so it may be opened and closed. A missing one reads as empty."""
    try:
        descriptor = os.open(f"{path}-wal", os.O_RDONLY)
    except FileNotFoundError:
        return lambda size, offset: b""
    stack.callback(os.close, descriptor)
    return partial(os.pread, descriptor)
