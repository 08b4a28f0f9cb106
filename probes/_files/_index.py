"""The copy of a folder: its entries by place, and by name for look-ups."""

from __future__ import annotations

from collections.abc import Iterator

from denial_guard.probes._files._entry import Entry, base_name, join


class Index:
    def __init__(self) -> None:
        #: Each folder in view, with its entries by name. The root is "".
        self.folders: dict[str, dict[str, Entry]] = {"": {}}
        self.file_count = 0
        #: Paths by their case-folded base name. Most names are unique, and a set for each would double the memory.
        self._named: dict[str, str | set[str]] = {}

    def get(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        entries = self.folders.get(folder)
        return None if entries is None else entries.get(name)

    def put(self, path: str, entry: Entry) -> None:
        """Add an entry, or replace a file by a file or a folder by a folder."""
        folder, _, name = path.rpartition("/")
        entries = self.folders[folder]
        if name not in entries:
            self._add_name(name.casefold(), path)
            if not entry.is_folder:
                self.file_count += 1
            elif not entry.opaque:
                self.folders[path] = {}
        entries[name] = entry

    def remove(self, path: str) -> None:
        """Take out a file, or a folder that has been emptied."""
        folder, _, name = path.rpartition("/")
        if not self.folders[folder].pop(name).is_folder:
            self.file_count -= 1
        self.folders.pop(path, None)
        paths = self._named[name.casefold()]
        if isinstance(paths, str) or len(paths) == 1:
            del self._named[name.casefold()]
        else:
            paths.remove(path)

    def walk(self, top: str = "") -> Iterator[tuple[str, Entry]]:
        """Everything below a folder, each folder before its contents."""
        pending = [top]
        while pending:
            folder = pending.pop()
            for name, entry in self.folders.get(folder, {}).items():
                path = join(folder, name)
                yield path, entry
                if entry.is_folder:
                    pending.append(path)

    def find(self, text: str) -> Iterator[tuple[str, Entry]]:
        """The entries whose path or base name is `text` but for case, each with all that it holds."""
        text = text.casefold()
        named = self._named.get(base_name(text), ())
        paths = [named] if isinstance(named, str) else named
        found = {path for path in paths if "/" not in text or path.casefold() == text}
        for path in sorted(found):
            entry = self.get(path)
            if entry is not None and found.isdisjoint(parents(path)):
                yield path, entry
                yield from self.walk(path)

    def _add_name(self, name: str, path: str) -> None:
        paths = self._named.setdefault(name, path)
        if isinstance(paths, set):
            paths.add(path)
        elif paths != path:
            self._named[name] = {paths, path}


def parents(path: str) -> Iterator[str]:
    """The folders above a path, nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path
