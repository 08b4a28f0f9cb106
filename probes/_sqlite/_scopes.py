"""From the pages that differ between two images to the rows worth comparing.

A row on a page that is byte for byte the same in both versions of a table is itself the same, unless its tail, on an
overflow page, was rewritten in place.
"""

from __future__ import annotations

from denial_guard.probes._sqlite._btree import INDEX_INTERIOR, INDEX_LEAF, Pages
from denial_guard.probes._sqlite._ddl import after_word
from denial_guard.probes._sqlite._schema import BUILT_IN_COLLATIONS, Table

EVERY_ROW = "1"

_PAGES_AT_ONCE = 16
_FEW_PAGES = 8


class Scopes:
    """`roots` are those of the watched tables in the new image."""

    def __init__(self, old: Pages, new: Pages, roots: list[int]) -> None:
        self._old, self._new = old, new
        self._comparable = old.format == new.format
        self._changed = _changed_pages(old, new) if self._comparable else set()
        if self._changed:
            self._blame_overflow(roots)

    def of(self, old: Table, new: Table) -> str | None:
        """A condition that every changed row meets, or None if none changed. The two must have the same layout."""
        if not self._comparable:
            return EVERY_ROW
        before, after = set(self._old.with_rows(old.root)), set(self._new.with_rows(new.root))
        clean = (before & after) - self._changed
        dirty_before, dirty_after = before - clean, after - clean
        if not dirty_before and not dirty_after:
            return None
        if len(clean) < max(_FEW_PAGES, len(dirty_before), len(dirty_after)) or old.source != new.source:
            return EVERY_ROW
        if old.rowid and old.rowid == new.rowid:
            ranges = {*map(self._old.rowid_range, dirty_before), *map(self._new.rowid_range, dirty_after)} - {None}
            return (
                f"{new.rowid} IN (SELECT found.{new.rowid} FROM (VALUES {', '.join(map(str, ranges))}) AS span "
                f"CROSS JOIN {new.storage} AS found ON found.{new.rowid} BETWEEN span.column1 AND span.column2)"
            )
        if self._new.kind(new.root) in (INDEX_INTERIOR, INDEX_LEAF) and _can_seek(old, new):
            lost, gained = self._old.first_values(dirty_before), self._new.first_values(dirty_after)
            if lost is not None and gained is not None:
                return f"{new.columns[new.key[0]]} IN ({', '.join(lost | gained)})"
        return EVERY_ROW

    def _blame_overflow(self, roots: list[int]) -> None:
        """Count a page as changed if the tail of one of its rows did."""
        old, new = self._old, self._new
        # An overflow page starts with the number of the next, whose first byte is zero. No b-tree page does.
        suspects = {page for page in self._changed if page <= old.count and new.kind(page) == old.kind(page) == 0}
        if suspects:
            suspects -= old.free() | new.free()
        if not suspects:
            return
        pages = [page for tree in sorted(map(new.with_rows, roots), key=len) for page in tree]
        for page in sorted(pages, key=lambda page: page not in self._changed):  # the likeliest owners first
            if owned := suspects.intersection(new.overflow(page)):
                self._changed.add(page)
                suspects -= owned
                if not suspects:
                    return


def _can_seek(old: Table, new: Table) -> bool:
    """A stand-in for the application's collation would look for keys in the wrong place."""
    return old.key == new.key and BUILT_IN_COLLATIONS.issuperset(after_word("collate", new.sql))


def _changed_pages(old: Pages, new: Pages) -> set[int]:
    """The pages of the new image that the old one lacks, or has with other bytes."""
    view, size, shared = memoryview(old.image), new.size, min(old.count, new.count)

    def differ(start: int, stop: int) -> bool:  # `startswith` compares in place, where a slice of bytes would copy
        return not new.image.startswith(view[start * size : stop * size], start * size)

    changed = set(range(shared + 1, new.count + 1))
    for start in range(0, shared, _PAGES_AT_ONCE):
        stop = min(start + _PAGES_AT_ONCE, shared)
        if differ(start, stop):
            changed.update(index + 1 for index in range(start, stop) if differ(index, index + 1))
    return changed
