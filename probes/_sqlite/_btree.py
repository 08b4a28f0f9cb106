"""Reading b-tree pages, as laid out in https://www.sqlite.org/fileformat2.html."""

from __future__ import annotations

import sqlite3
import struct
from collections.abc import Iterable, Iterator

INDEX_INTERIOR, TABLE_INTERIOR, INDEX_LEAF, TABLE_LEAF = 2, 5, 10, 13

_PAGE_NUMBER = struct.Struct(">I")
_INTEGER_WIDTHS = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_MAX_DEPTH = 20


class Pages:
    """An image as pages, which are numbered from 1."""

    def __init__(self, image: bytes) -> None:
        self.image = image
        size = int.from_bytes(image[16:18])
        self.size = 65536 if size <= 1 else size
        self.count = len(image) // self.size
        self._usable = self.size - (image[20] if image else 0)
        #: What two images must share for equal pages to mean equal rows: page size, reserved bytes and encoding.
        self.format = self.size, self._usable, image[56:60]
        self._trees: dict[int, list[int]] = {}

    def kind(self, page: int) -> int:
        return self.image[(page - 1) * self.size]

    def with_rows(self, root: int) -> list[int]:
        """The pages of a b-tree that hold rows: the leaves of a table, or every page of one WITHOUT ROWID."""
        if root not in self._trees:
            level, above = [root], []
            for _ in range(_MAX_DEPTH):
                if self.kind(level[0]) in (TABLE_LEAF, INDEX_LEAF):
                    break
                above += level if self.kind(root) == INDEX_INTERIOR else []
                level = [child for page in level for child in self._children(page)]
                if len(level) > self.count:
                    raise sqlite3.DatabaseError("a b-tree is malformed")
            self._trees[root] = above + level
        return self._trees[root]

    def free(self) -> set[int]:
        pages: set[int] = set()
        trunk = self._number_at(32)
        while trunk and trunk not in pages:
            start = (trunk - 1) * self.size
            pages.update((trunk, *struct.unpack_from(f">{self._number_at(start + 4)}I", self.image, start + 8)))
            trunk = self._number_at(start)
        return pages

    def rowid_range(self, leaf: int) -> tuple[int, int] | None:
        cells = self._cells(leaf)
        return (self._rowid(cells[0]), self._rowid(cells[-1])) if cells else None

    def overflow(self, page: int) -> Iterator[int]:
        """The pages that hold the tails of a page's long rows."""
        kind, usable = self.kind(page), self._usable
        most = usable - 35 if kind == TABLE_LEAF else (usable - 12) * 64 // 255 - 23
        least = (usable - 12) * 32 // 255 - 23
        for cell in self._cells(page):
            length, offset = self._varint(cell + 4 if kind == INDEX_INTERIOR else cell)
            if length > most:
                local = least + (length - least) % (usable - 4)
                local = local if local <= most else least
                offset = (self._varint(offset)[1] if kind == TABLE_LEAF else offset) + local
                for _ in range(local, length, usable - 4):
                    yield (following := self._number_at(offset))
                    offset = (following - 1) * self.size

    def first_values(self, pages: Iterable[int]) -> set[str] | None:
        """The first key column of each row on some index pages, as SQL. None if one is a float, or may spill over."""
        values, surely_local = set(), (self._usable - 12) * 32 // 255 - 23
        for page in pages:
            for cell in self._cells(page):
                record = self._varint(cell + 4 if self.kind(page) == INDEX_INTERIOR else cell)[1]
                header, offset = self._varint(record)
                serial = self._varint(offset)[0]
                width = (serial - 12) // 2 if serial >= 12 else _INTEGER_WIDTHS.get(serial, 0)
                if serial in (0, 7) or header + width > surely_local:
                    return None
                data = self.image[record + header : record + header + width]
                if serial >= 12:
                    values.add(f"CAST(x'{data.hex()}' AS TEXT)" if serial % 2 else f"x'{data.hex()}'")
                else:
                    values.add(str(int.from_bytes(data, signed=True) if width else serial - 8))
        return values

    def _cells(self, page: int) -> list[int]:
        start = (page - 1) * self.size
        header = 8 if self.image[start] in (TABLE_LEAF, INDEX_LEAF) else 12
        count = int.from_bytes(self.image[start + 3 : start + 5])
        return [start + offset for offset in struct.unpack_from(f">{count}H", self.image, start + header)]

    def _children(self, page: int) -> list[int]:
        places = [*self._cells(page), (page - 1) * self.size + 8]
        return [_PAGE_NUMBER.unpack_from(self.image, place)[0] for place in places]

    def _rowid(self, cell: int) -> int:
        rowid = self._varint(self._varint(cell)[1])[0]
        return rowid - (1 << 64) if rowid >> 63 else rowid

    def _number_at(self, offset: int) -> int:
        return int(_PAGE_NUMBER.unpack_from(self.image, offset)[0])

    def _varint(self, offset: int) -> tuple[int, int]:
        """A variable-length integer, and the offset after it."""
        value = 0
        for place in range(offset, offset + 8):
            byte = self.image[place]
            value = value << 7 | byte & 0x7F
            if byte < 0x80:
                return value, place + 1
        return value << 8 | self.image[offset + 8], offset + 9
