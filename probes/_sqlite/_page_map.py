"""From the pages that differ between two images to the rows worth comparing.

A row on a page that is byte for byte the same in both versions of a table is itself the same, unless its tail, on an
overflow page, was rewritten in place. Knowing each page's parent, only the branches above a change need be walked.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from typing import NamedTuple

from denial_guard.probes._sqlite._btree import INDEX_INTERIOR, INDEX_LEAF, TABLE_INTERIOR, Image, Page, malformed
from denial_guard.probes._sqlite._schema import BUILT_IN_COLLATIONS, Table
from denial_guard.probes._sqlite._sql import after_word

EVERY_ROW = "1"
#: The root page of `sqlite_master`.
SCHEMA_ROOT = 1

_FEW_PAGES = 8


class Dirty(NamedTuple):
    """The pages of a table whose rows may have changed, in the old image and in the new, and how many others it has."""

    before: set[int]
    after: set[int]
    clean: int


class PageMap:
    """The parent of every page of the watched tables. An overflow page's is the page on which its row begins.

    A page that has left them may keep its last parent, which costs a needless comparison at worst.
    """

    def __init__(self, image: Image, roots: Iterable[int]) -> None:
        self._image = self._previous = image
        self._parents = array("I", bytes(4 * (image.count + 1)))
        #: The pages that changed at the last `advance`, and all that lead to them.
        self.touched: set[int] = set()
        #: Of the branches that both images have, so that they are read once.
        self._children: dict[int, tuple[int, ...]] = {}
        self._rewritten: set[int] = set()
        #: By its root, how many of a table's pages hold rows.
        self._sizes: dict[int, int] = {}
        self._previous_sizes: dict[int, int] = {}
        for root in roots:
            self.add(root)

    def above(self, changed: set[int]) -> set[int]:
        """These pages and all that lead to them."""
        found, level = set(changed), changed
        while level := self._parents_of(level) - found:
            found |= level
        return found

    def advance(self, image: Image, changed: set[int]) -> None:
        """Turn to the next image. Each table that is new must be passed to `add`, and each touched to `follow`."""
        self._previous, self._image = self._image, image
        self._previous_sizes, self._children = dict(self._sizes), {}
        self.touched = self.above(changed)
        self._rewritten = changed | self._parents_of(page for page in changed if self._was_overflow(page))
        self._parents.frombytes(bytes(4 * max(0, image.count + 1 - len(self._parents))))

    def add(self, root: int) -> None:
        self._sizes[root] = len(self._walk(self._image, [root])[0])

    def follow(self, old_root: int, new_root: int) -> Dirty:
        before, old_branches = self._walk(self._previous, [old_root], self.touched)
        after, new_branches = self._walk(self._image, [new_root], self.touched)
        # A page can join or leave a table without being written to.
        before |= self._walk(self._previous, old_branches - new_branches)[0]
        after |= self._walk(self._image, new_branches - old_branches)[0]
        same, size = (before & after) - self._rewritten, self._previous_sizes[old_root]
        self._sizes[new_root] = size + len(after) - len(before)
        return Dirty(before - same, after - same, size - len(before) + len(same))

    def _parents_of(self, pages: Iterable[int]) -> set[int]:
        parents = self._parents
        return {parents[page] for page in pages if page < len(parents)} - {0}

    def _was_overflow(self, page: int) -> bool:
        """An overflow page starts with the number of the next, whose first byte is zero. No b-tree page does."""
        return page <= self._previous.count and self._previous.read(page)[0] <= self._previous.count >> 24

    def _walk(self, image: Image, tops: Iterable[int], into: set[int] | None = None) -> tuple[set[int], set[int]]:
        """The pages with rows at and below `tops`; and the branches left unentered, for not being in `into`."""
        rows: set[int] = set()
        branches: set[int] = set()
        level, seen = set(tops), set[int]()
        while level:
            if into is not None:
                branches |= level - into
                level &= into
            if not seen.isdisjoint(level):
                raise malformed()
            seen |= level
            level = {child for number in level for child in self._visit(image, number, rows)}
        return rows, branches

    def _visit(self, image: Image, number: int, rows: set[int]) -> tuple[int, ...]:
        if number in self._children:
            return self._children[number]
        page = Page(image, number)
        children = page.children()
        if page.kind != TABLE_INTERIOR:
            rows.add(number)
        elif image is not self._image and number not in self._rewritten:
            self._children[number] = children
        if image is self._image:
            parents = self._parents
            for child in (*children, *page.overflow()):
                parents[child] = number
        return children


def scope(dirty: Dirty, old: Table, new: Table, before: Image, after: Image) -> str | None:
    """A condition that every changed row meets, or None if none changed. The two must have the same layout."""
    if not dirty.before and not dirty.after:
        return None
    if dirty.clean < max(_FEW_PAGES, len(dirty.before), len(dirty.after)) or old.source != new.source:
        return EVERY_ROW
    if old.rowid and old.rowid == new.rowid:
        ranges = sorted(_rowid_ranges(dirty, before, after))
        if not ranges:
            return None
        return (
            f"{new.rowid} IN (SELECT found.{new.rowid} FROM (VALUES {', '.join(map(str, ranges))}) AS span "
            f"CROSS JOIN {new.storage} AS found ON found.{new.rowid} BETWEEN span.column1 AND span.column2)"
        )
    if Page(after, new.root).kind in (INDEX_INTERIOR, INDEX_LEAF) and _can_seek(old, new):
        sides = (before, dirty.before), (after, dirty.after)
        keys = [Page(image, number).first_values() for image, numbers in sides for number in numbers]
        if None not in keys:
            return f"{new.columns[new.key[0]]} IN ({', '.join(set().union(*filter(None, keys)))})"
    return EVERY_ROW


def _rowid_ranges(dirty: Dirty, before: Image, after: Image) -> set[tuple[int, int]]:
    ranges: set[tuple[int, int]] = set()
    for number in dirty.before | dirty.after:
        old = Page(before, number) if number in dirty.before else None
        new = Page(after, number) if number in dirty.after else None
        ranges.update(old.rowid_ranges(new) if old else (), new.rowid_ranges(old) if new else ())
    return ranges


def _can_seek(old: Table, new: Table) -> bool:
    """A stand-in for the application's collation would look for keys in the wrong place."""
    return old.key == new.key and BUILT_IN_COLLATIONS.issuperset(after_word("collate", new.sql))
