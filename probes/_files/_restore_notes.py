"""What a restore has to know of a change, and only the poll that finds it can tell."""

from __future__ import annotations

import os
from collections import Counter
from contextlib import suppress
from functools import cached_property

from denial_guard.probes._files._entry import Entry
from denial_guard.probes._files._index import Index
from denial_guard.probes._local import is_settled


class Notes:
    def __init__(self, root: str, index: Index, last_poll: int) -> None:
        self._root, self._index, self._last_poll = root, index, last_poll

    def on_new(self, entry: Entry) -> dict[str, bool] | None:
        """A file that was last written before it appeared, and has no like here, may have been moved in."""
        is_older = not entry.is_folder and entry.stamp.size and is_settled(entry.stamp.mtime, self._last_poll)
        return {"older": True} if is_older and not (entry.digest and entry.digest in self._duplicated) else None

    def on_moved(self, path: str) -> dict[str, list[str]] | None:
        """The entries of a folder that went with it, and whose own moves are not reported."""
        if (entries := self._index.folders.get(path)) is not None:
            with suppress(OSError):
                names = os.listdir(os.path.join(self._root, path))
                ignored = sorted(name for name in names if name not in entries or entries[name].opaque)
                return {"ignored": ignored} if ignored else None
        return None

    @cached_property
    def _duplicated(self) -> set[bytes | None]:
        copies = Counter(entry.digest for entries in self._index.folders.values() for entry in entries.values())
        return {digest for digest, number in copies.items() if number > 1}
