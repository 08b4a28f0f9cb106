"""Reading a write-ahead log, as laid out in https://www.sqlite.org/walformat.html.

The log's index, in the -shm file, says which frames are committed, so none of their checksums has to be computed.
"""

from __future__ import annotations

import struct
from typing import NamedTuple

from denial_guard.probes._sqlite._btree import Read

_INDEX = struct.Struct("=I8xB3xII8x8s8x")
_INDEX_VERSION = 3007000
_HEADER_SIZE, _FRAME_HEADER_SIZE = 32, 24


class Index(NamedTuple):
    frames: int
    #: The size of the database, in pages.
    pages: int
    #: It changes whenever the log starts again from its first frame.
    salt: bytes


def read_index(shm: Read) -> Index | None:
    """None if a writer is in the middle of updating it: it writes two copies, one after the other."""
    data = shm(2 * _INDEX.size, 0)
    if len(data) < 2 * _INDEX.size or data[: _INDEX.size] != data[_INDEX.size :]:
        return None
    version, is_ready, *fields = _INDEX.unpack_from(data)
    return Index(*fields) if version == _INDEX_VERSION and is_ready else None


class Log:
    """Where the latest version of each page lies in the log, as of the last `follow`."""

    def __init__(self) -> None:
        self.offsets: dict[int, int] = {}
        #: Where the last frame ends, and its header, which holds the salt and a checksum of all that came before.
        self._end, self._last = _HEADER_SIZE, b""

    def follow(self, wal: Read, frames: int, page_size: int) -> set[int]:
        """Read on, up to a number of frames. Return the pages that the log now gives otherwise, or no longer."""
        step, moved = _FRAME_HEADER_SIZE + page_size, set[int]()
        end = _HEADER_SIZE + frames * step
        if self._last and (end < self._end or wal(_FRAME_HEADER_SIZE, self._end - step) != self._last):
            moved.update(self.offsets)
            self.offsets, self._end, self._last = {}, _HEADER_SIZE, b""
        for offset in range(self._end, end, step):
            self._last = wal(_FRAME_HEADER_SIZE, offset)
            moved.add(page := int.from_bytes(self._last[:4]))
            self.offsets[page] = offset + _FRAME_HEADER_SIZE
        self._end = end
        return moved

    def overlay(self, database: Read, wal: Read, page_size: int) -> Read:
        """Reads of the database as the log amends it."""
        offsets = self.offsets

        def page(number: int) -> bytes:
            if number in offsets:
                return wal(page_size, offsets[number])
            return database(page_size, (number - 1) * page_size).ljust(page_size, b"\0")

        def read(size: int, offset: int) -> bytes:
            numbers = range(offset // page_size + 1, (offset + size - 1) // page_size + 2)
            return database(size, offset) if offsets.keys().isdisjoint(numbers) else b"".join(map(page, numbers))[:size]

        return read


def belongs_to(wal: Read, index: Index) -> bool:
    return wal(_HEADER_SIZE, 0)[16:24] == index.salt
