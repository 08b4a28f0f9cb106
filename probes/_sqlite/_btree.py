"""Reading a database's pages, as laid out in https://www.sqlite.org/fileformat2.html."""

from __future__ import annotations

import sqlite3
import struct
from collections.abc import Callable, Iterator
from itertools import pairwise

HEADER_SIZE = 100
INDEX_INTERIOR, TABLE_INTERIOR, INDEX_LEAF, TABLE_LEAF = 2, 5, 10, 13

_INTEGER_WIDTHS = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_FEW_ROWS = 16

#: Takes a size and an offset, as `os.pread` does. The offset is always that of a page.
Read = Callable[[int, int], bytes]


class Image:
    """A database at one moment, as pages numbered from 1.

    `suspects` are the only pages that can differ from the previous image of the same database, if that is known.
    """

    def __init__(self, read: Read, length: int, suspects: set[int] | None = None) -> None:
        self._read = read
        self.suspects = suspects
        self.header = read(HEADER_SIZE, 0)
        self.page_size = page_size_of(self.header)
        self.count = length // self.page_size
        self.length = self.count * self.page_size
        self.usable = self.page_size - int.from_bytes(self.header[20:21])
        #: What two images must share for equal pages to mean equal rows: page size, reserved bytes and encoding.
        self.format = self.page_size, self.usable, self.header[56:60]

    @classmethod
    def of(cls, data: bytes) -> Image:
        return cls(lambda size, offset: data[offset : offset + size], len(data))

    def read(self, first: int, count: int = 1) -> bytes:
        size = count * self.page_size
        return self._read(size, (first - 1) * self.page_size).ljust(size, b"\0")


def page_size_of(header: bytes) -> int:
    size = int.from_bytes(header[16:18])
    return 65536 if size <= 1 else size


class Page:
    """A page of a b-tree. A table WITHOUT ROWID is stored as an index is, with rows on its interior pages too."""

    __slots__ = ("_cells", "_data", "_image", "_start", "kind")

    def __init__(self, image: Image, number: int) -> None:
        self._image = image
        self._data = data = image.read(number)
        self._start = start = HEADER_SIZE if number == 1 else 0
        self.kind = data[start]
        if self.kind not in (INDEX_INTERIOR, TABLE_INTERIOR, INDEX_LEAF, TABLE_LEAF):
            raise malformed()
        count = int.from_bytes(data[start + 3 : start + 5])
        self._cells = struct.unpack_from(f">{count}H", data, start + (8 if self.kind >= INDEX_LEAF else 12))

    def children(self) -> tuple[int, ...]:
        if self.kind >= INDEX_LEAF:
            return ()
        data = self._data
        pointers = [data[place : place + 4] for place in (*self._cells, self._start + 8)]
        return struct.unpack(f">{len(pointers)}I", b"".join(pointers))

    def rowid_ranges(self, other: Page | None) -> list[tuple[int, int]]:
        """Ranges that hold every row of this leaf, except perhaps those that another leaf has byte for byte."""
        if other and not self._long_rows():
            theirs = other._contents()
            cells = [cell for content, cell in self._contents().items() if content not in theirs]
            if len(cells) <= _FEW_ROWS:
                return [(rowid, rowid) for rowid in map(self._rowid, cells)]
        return [(self._rowid(self._cells[0]), self._rowid(self._cells[-1]))] if self._cells else []

    def overflow(self) -> Iterator[int]:
        """The pages that hold the tails of its long rows."""
        usable = self._image.usable
        least = (usable - 12) * 32 // 255 - 23
        for length, offset in self._long_rows():
            local = least + (length - least) % (usable - 4)
            local = local if local <= self._longest_local() else least
            offset = (self._varint(offset)[1] if self.kind == TABLE_LEAF else offset) + local
            yield from self._chain(
                int.from_bytes(self._data[offset : offset + 4]), len(range(local, length, usable - 4))
            )

    def first_values(self) -> set[str] | None:
        """The first key column of each row on an index page, as SQL. None if one is a float, or may spill over."""
        values, surely_local = set(), (self._image.usable - 12) * 32 // 255 - 23
        for cell in self._rows():
            record = self._varint(cell)[1]
            header, offset = self._varint(record)
            serial = self._varint(offset)[0]
            width = (serial - 12) // 2 if serial >= 12 else _INTEGER_WIDTHS.get(serial, 0)
            if serial in (0, 7) or header + width > surely_local:
                return None
            data = self._data[record + header : record + header + width]
            if serial >= 12:
                values.add(f"CAST(x'{data.hex()}' AS TEXT)" if serial % 2 else f"x'{data.hex()}'")
            else:
                values.add(str(int.from_bytes(data, signed=True) if width else serial - 8))
        return values

    def _contents(self) -> dict[bytes, int]:
        """Each cell's place, by its bytes and any free ones that follow it."""
        return {self._data[start:end]: start for start, end in pairwise([*sorted(self._cells), self._image.usable])}

    def _longest_local(self) -> int:
        usable = self._image.usable
        return usable - 35 if self.kind == TABLE_LEAF else (usable - 12) * 64 // 255 - 23

    def _long_rows(self) -> list[tuple[int, int]]:
        """The length of each row that spills over, and the offset after that."""
        data, longest = self._data, self._longest_local()
        short = min(longest, 0x7F)  # a length that is written in one byte needs no decoding
        lengths = [self._varint(cell) for cell in self._rows() if data[cell] > short]
        return [(length, offset) for length, offset in lengths if length > longest]

    def _rows(self) -> tuple[int, ...]:
        """Where each row's length is written."""
        if self.kind == INDEX_INTERIOR:
            return tuple(cell + 4 for cell in self._cells)
        return () if self.kind == TABLE_INTERIOR else self._cells

    def _chain(self, page: int, length: int) -> Iterator[int]:
        if length > self._image.count:
            raise malformed()
        yield page
        for _ in range(length - 1):
            yield (page := int.from_bytes(self._image.read(page)[:4]))

    def _rowid(self, cell: int) -> int:
        rowid = self._varint(self._varint(cell)[1])[0]
        return rowid - (1 << 64) if rowid >> 63 else rowid

    def _varint(self, offset: int) -> tuple[int, int]:
        """A variable-length integer, and the offset after it."""
        value = 0
        for place in range(offset, offset + 8):
            byte = self._data[place]
            value = value << 7 | byte & 0x7F
            if byte < 0x80:
                return value, place + 1
        return value << 8 | self._data[offset + 8], offset + 9


def malformed() -> sqlite3.DatabaseError:
    return sqlite3.DatabaseError("a b-tree is malformed")
