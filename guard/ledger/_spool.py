"""Holds the changes past the cap on disk, between the poll that finds them and the end of their call."""

from __future__ import annotations

import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable
from functools import partial

from denial_guard.model._change import Batch

#: A new file is begun past this size, so that one batch that is still needed keeps only so much from being freed.
_FILE_SIZE = 64 << 20


class _File:
    """It has no name, so no other process reads or writes it, and it goes with the last batch that is in it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        self.size, self.owner = 0, os.getpid()
        weakref.finalize(self, self._file.close)

    def write(self, batch: Batch) -> Callable[[], Batch]:
        data = pickle.dumps(batch)
        with self._lock:
            start = self._file.seek(self.size)
            self.size += self._file.write(data)
            self._file.flush()
        return partial(self._read, start, len(data))

    def _read(self, start: int, size: int) -> Batch:
        with self._lock:
            self._file.seek(start)
            batch: Batch = pickle.loads(self._file.read(size))
        return batch


class DiskSpool:
    def __init__(self) -> None:
        self._current: Callable[[], _File | None] = lambda: None

    def __call__(self, batch: Batch) -> Callable[[], Batch]:
        file = self._current()
        if file is None or file.size > _FILE_SIZE or file.owner != os.getpid():
            file = _File()
            self._current = weakref.ref(file)
        return file.write(batch)
