"""What lies behind the symbolic links that leave the folder.

A write through such a link raises no event in the folder, and alters nothing in it. So their targets are looked at in
every poll, and reported under the link's own path. No text of theirs is kept, and nothing is backed up.
"""

from __future__ import annotations

import os
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from denial_guard.model._errors import reraise_signal
from denial_guard.probes._files._contents import Contents
from denial_guard.probes._files._entry import Entry, base_name, join, stamp_of
from denial_guard.probes._files._ignores import Ignores
from denial_guard.probes._files._scanning import Tree
from denial_guard.probes._files._sqlite_files import is_sidecar

#: For all the links together.
MAX_PATHS = 1_000
_TOO_MANY = "links lead out of the folder to too many files; watch those with another probe, and ignore the link"

Entries = dict[str, Entry]


class _View(NamedTuple):
    target: str
    entries: Entries


class _TooMany(Exception):
    pass


class Symlinks:
    def __init__(self, root: str, ignores: Ignores, secret_texts: deque[str]) -> None:
        #: The links whose targets cannot be seen, with the reason.
        self.unseen: dict[str, str] = {}
        self._root = root
        self._ignores = ignores
        self._contents = Contents(0, secret_texts, hash_large=False)
        self._links: set[str] = set()
        self._views: dict[str, _View] = {}
        self._room = MAX_PATHS

    def sync(self, tree: Tree) -> tuple[dict[str, Entry | None], Entries]:
        """What lay behind the links at the last sync and what lies there now, by path."""
        touched = self._note_links(tree)
        # One link can lead through another, so a change to any may have turned the rest.
        candidates = {*self._views, *(self._links if touched else self.unseen)}
        before: Entries = {}
        after: Entries = {}
        self._room = MAX_PATHS
        for link in sorted(candidates):
            if touched or self.unseen.get(link) != _TOO_MANY:
                old, new = self._follow(link, link in touched)
                before |= old
                after |= new
        self.unseen = {link: reason for link, reason in self.unseen.items() if link in self._links}
        return {path: before.get(path) for path in before | after if before.get(path) is not after.get(path)}, after

    def _note_links(self, tree: Tree) -> set[str]:
        now = {path for path in tree.previous if (entry := tree.index.get(path)) and entry.link is not None}
        touched = now | self._links.intersection(tree.previous)
        self._links.difference_update(touched)
        self._links |= now
        return touched

    def _follow(self, link: str, was_touched: bool) -> tuple[Entries, Entries]:
        old, target = self._views.get(link), self._target(link)
        self.unseen.pop(link, None)
        try:
            new = None if target is None else _View(target, self._look(link, target, old))
            # That a link itself was moved or removed is no change to what it led to.
            left_behind = old and (new is None or (was_touched and new.target != old.target))
            now = self._look(link, old.target, old) if old and left_behind else new.entries if new else {}
        except (OSError, _TooMany) as error:
            reraise_signal(error)
            self.unseen[link] = f"it cannot be read ({error.strerror})" if isinstance(error, OSError) else _TOO_MANY
            if was_touched:
                self._views.pop(link, None)
            return {}, {}
        self._views.pop(link, None)
        if new:
            self._views[link] = new
        return (old.entries, now) if old else ({}, {})

    def _target(self, link: str) -> str | None:
        """Where a link leads, if that is outside the folder and not ignored."""
        if link not in self._links:
            return None
        target = os.path.realpath(os.path.join(self._root, link))
        is_inside = _is_within(target, self._root)
        return None if is_inside or (os.path.isdir(target) and self._ignores.matches(link, True)) else target

    def _look(self, link: str, target: str, old: _View | None) -> Entries:
        entries, known = {}, old.entries if old else {}
        for path, location, status in self._walk(link, target):
            entry, stamp = known.get(path), stamp_of(status)
            if entry is None or entry.stamp != stamp or entry.racy or entry.wal is not None:
                entry = self._contents.read(location, base_name(path), stamp)
                entry.outside = True
            entries[path] = entry
        return entries

    def _walk(self, link: str, target: str) -> Iterator[tuple[str, str, os.stat_result]]:
        pending, followed = [(link, target)], {target}
        while pending:
            path, location = pending.pop()
            self._room -= 1
            if self._room < 0:
                raise _TooMany
            with suppress(FileNotFoundError, NotADirectoryError):
                status = os.lstat(location)
                if stat.S_ISLNK(status.st_mode) and self._leads_on(real := os.path.realpath(location), followed):
                    followed.add(real)
                    location, status = real, os.lstat(real)
                is_folder = stat.S_ISDIR(status.st_mode)
                if self._is_left_out(path, location, is_folder):
                    continue
                if is_folder:
                    pending += [
                        (join(path, name), os.path.join(location, name)) for name in sorted(os.listdir(location))
                    ]
                if path != link or stat.S_ISREG(status.st_mode):
                    yield path, location, status

    def _leads_on(self, target: str, followed: set[str]) -> bool:
        """Whether a link that lies outside leads to something that is not in view already."""
        return os.path.exists(target) and not any(_is_within(target, seen) for seen in (self._root, *followed))

    def _is_left_out(self, path: str, location: str, is_folder: bool) -> bool:
        if location == self._root or location in self._ignores.elsewhere:
            return True
        return self._ignores.matches(path, is_folder) or is_sidecar(location, self._contents.databases)


def _is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))
