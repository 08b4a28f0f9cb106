"""The probe's picture of a database, and the changes from one picture to the next."""

from __future__ import annotations

from collections.abc import Callable

from denial_guard.model._change import Delta
from denial_guard.probes._sqlite._btree import Image
from denial_guard.probes._sqlite._compare import Comparison
from denial_guard.probes._sqlite._file_reader import Take
from denial_guard.probes._sqlite._page_map import SCHEMA_ROOT, PageMap
from denial_guard.probes._sqlite._schema import Selection
from denial_guard.probes._sqlite._shadow import InMemory, OnDisk
from denial_guard.probes._sqlite._snapshot import Snapshot


class Mirror:
    def __init__(self, shadows: OnDisk | InMemory, selection: Selection | None) -> None:
        self._shadows = shadows
        self._selection = selection
        self._versions_tried = 0
        self.snapshot = Snapshot(shadows.current, selection)
        #: None while it is being changed, so that it is made anew after a failure.
        self._map: PageMap | None = None

    def start(self, read: Callable[[Take], None]) -> None:
        """Take the first copy, and count its rows so that no check has to."""
        read(self._shadows.load)
        self._replace(self._next_snapshot(schema_changed=True))
        self._shadows.catch_up()
        self._map = _map_of(self.snapshot)
        for table in self.snapshot.schema.tables.values():
            self.snapshot.count(table)

    def advance(self, read: Callable[[Take], None], source: str) -> Delta:
        """Replace the copy. If that fails the old one stays."""
        changed: set[int] | None = set()

        def take(image: Image | bytes) -> None:
            nonlocal changed
            changed = self._shadows.load(image)

        self._shadows.catch_up()
        read(take)
        if changed == set():
            return Delta()
        pages, self._map = self._map or _map_of(self.snapshot), None
        new = self._next_snapshot(schema_changed=changed is None or SCHEMA_ROOT in pages.above(changed))
        try:
            if changed is None:
                pages, delta = _map_of(new), Comparison(source, self.snapshot, new, None).delta()
            else:
                pages.advance(new.image, changed)
                pages.follow(SCHEMA_ROOT, SCHEMA_ROOT)
                delta = Comparison(source, self.snapshot, new, pages).delta()
        finally:
            new.end_queries()
        self._replace(new)
        self._map = pages
        return delta

    def close(self) -> None:
        self._shadows.close()
        self._map = None

    def _next_snapshot(self, *, schema_changed: bool) -> Snapshot:
        if schema_changed:
            self._versions_tried += 1
        version = self._versions_tried if schema_changed else self.snapshot.schema_version
        return Snapshot(self._shadows.publish(version), self._selection, version, self.snapshot)

    def _replace(self, snapshot: Snapshot) -> None:
        self.snapshot.end_queries()
        self.snapshot = snapshot
        self._shadows.swap(snapshot.shadow)


def _map_of(snapshot: Snapshot) -> PageMap:
    roots = [SCHEMA_ROOT, *(table.root for table in snapshot.schema.tables.values())]
    return PageMap(snapshot.image, roots if snapshot.image.count else [])
