"""Keeps the index equal to the disk: by events where they can be trusted, and otherwise by a scan."""

from __future__ import annotations

import os
import stat

from denial_guard.model._errors import reraise_signal
from denial_guard.probes._files._contents import Contents
from denial_guard.probes._files._entry import Entry, Stamp, base_name, join, stamp_of
from denial_guard.probes._files._ignores import REPOSITORIES, Ignores
from denial_guard.probes._files._index import Index
from denial_guard.probes._files._inotify import Watcher
from denial_guard.probes._files._sqlite_files import is_sidecar, wal_state

_GONE = (FileNotFoundError, NotADirectoryError)


class Tree:
    def __init__(self, root: str, ignores: Ignores, contents: Contents) -> None:
        self.index = Index()
        #: For each path touched since this was last cleared, its entry before that; None if it had none.
        self.previous: dict[str, Entry | None] = {}
        #: Paths that cannot be read, with the reason. They keep their last entries, and are tried at every sync.
        self.unreadable: dict[str, str] = {}
        #: The folder itself, when it was last there.
        self.root_stamp: Stamp | None = None
        self._root = root
        self._prefix = os.path.join(root, "")
        self._ignores = ignores
        self._contents = contents
        self._watcher = Watcher(root)
        self._identity: tuple[int, int] | None = None
        #: Files with several names. A write through a name outside the tree raises no event in it.
        self._linked: set[str] = set()
        self._newly_linked: set[int] = set()

    def sync(self) -> None:
        nominated = self._watcher.drain()
        if self._watcher.inherited:
            self._watcher.close()
            self._watcher = Watcher(self._root)
        known, self._identity = self._identity, None  # if this sync is interrupted, the next one scans
        status = self._status("")
        if status is None:
            return
        identity, self.root_stamp = (status.st_dev, status.st_ino), stamp_of(status)
        for path in sorted({*(nominated or ()), *self.unreadable} - {""}) if identity == known else ():
            self._refresh(path, reread=True)
        if nominated is None or identity != known or "" in self.unreadable:
            self._scan("", status)
        else:
            self._refresh_links()
        self._newly_linked.clear()
        self._identity = identity

    def drop(self, top: str) -> None:
        """Take a path and everything below it out of the index."""
        entry = self.index.get(top)
        doomed = [*([(top, entry)] if entry else []), *self.index.walk(top)]
        for path, entry in reversed(doomed):
            self.previous.setdefault(path, entry)
            self.index.remove(path)
            self._contents.release(entry)
            self._watcher.forget(path)
            self._linked.discard(path)
            self.unreadable.pop(path, None)
        self.unreadable.pop(top, None)

    def close(self) -> None:
        self._watcher.close()

    def _status(self, path: str) -> os.stat_result | None:
        """A path's `lstat`. If it has none, that is recorded: it is gone, or cannot be read."""
        try:
            return os.lstat(self._prefix + path)
        except OSError as error:
            self._failed(path, error)
            return None

    def _failed(self, path: str, error: OSError) -> None:
        reraise_signal(error)
        if isinstance(error, _GONE):
            self.drop(path)
        else:
            self.unreadable[path] = error.strerror or type(error).__name__

    def _refresh(self, path: str, *, reread: bool) -> None:
        if path.rpartition("/")[0] not in self.index.folders:
            self.unreadable.pop(path, None)
            return
        status = self._status(path)
        if status is not None and self._update(path, status, reread):
            self._scan(path, status)
        if path.endswith("-wal") and self._prefix + path[:-4] in self._contents.databases:
            self._refresh(path[:-4], reread=False)

    def _refresh_links(self) -> None:
        if self._newly_linked:  # making a link raises no event for the file's older name
            self._linked.update(
                join(folder, name)
                for folder, entries in self.index.folders.items()
                for name, entry in entries.items()
                if entry.stamp.inode in self._newly_linked
            )
        for path in list(self._linked):
            self._refresh(path, reread=False)

    def _scan(self, top: str, top_status: os.stat_result) -> None:
        pending = [(top, top_status)]
        while pending:
            folder, status = pending.pop()
            self._watcher.watch(folder, status.st_dev)
            try:
                names = os.listdir(self._prefix + folder)
            except OSError as error:
                self._failed(folder, error)
                continue
            self.unreadable.pop(folder, None)
            entries = self.index.folders[folder]
            for name in entries.keys() - names:
                self.drop(join(folder, name))
            for name in names:
                path = join(folder, name)
                child = self._status(path)
                entry = None if path in self.unreadable else entries.get(name)
                if child is None or (entry is not None and entry.is_current(child)):
                    continue
                if self._update(path, child, reread=False):
                    pending.append((path, child))

    def _update(self, path: str, status: os.stat_result, reread: bool) -> bool:
        """Bring one entry up to date, and say whether it is a folder to look into."""
        entry, is_folder = self.index.get(path), stat.S_ISDIR(status.st_mode)
        if entry is not None and entry.is_folder != is_folder:
            self.drop(path)
            entry = None
        was_unreadable = self.unreadable.pop(path, None) is not None
        if entry is None and self._ignores.matches(path, is_folder):
            if is_folder and base_name(path) in REPOSITORIES:  # too busy to watch, too dear to lose unseen
                self._put(path, Entry(stamp_of(status), opaque=True))
            return False
        if not is_folder:
            self._update_file(path, entry, status, reread or was_unreadable)
            return False
        opaque = entry is not None and entry.opaque
        if entry is None or entry.stamp != stamp_of(status):
            self._put(path, Entry(stamp_of(status), opaque=opaque))
        return not opaque

    def _update_file(self, path: str, entry: Entry | None, status: os.stat_result, reread: bool) -> None:
        stamp, location = stamp_of(status), self._prefix + path
        if entry is not None and entry.stamp == stamp:
            in_doubt = (reread or entry.racy) if entry.wal is None else entry.wal != wal_state(location)
            if not in_doubt:
                return
        elif is_sidecar(location, self._contents.databases):
            return
        if status.st_nlink == 1:
            self._linked.discard(path)
        elif path not in self._linked:
            self._linked.add(path)
            self._newly_linked.add(stamp.inode)
        try:
            self._put_if_changed(path, entry, self._contents.read(location, base_name(path), stamp))
        except OSError as error:
            if entry is None and not isinstance(error, _GONE):
                self._put(path, Entry(stamp))
            self._failed(path, error)

    def _put_if_changed(self, path: str, old: Entry | None, new: Entry) -> None:
        """A file that was read again only to be sure keeps its entry, so that its text displaces none that is new."""
        if old is not None and old.digest is not None and (old.stamp, old.digest) == (new.stamp, new.digest):
            old.racy = new.racy
            self._contents.release(new)
        else:
            self._put(path, new)

    def _put(self, path: str, entry: Entry) -> None:
        old = self.index.get(path)
        self.previous.setdefault(path, old)
        if old is not None:
            self._contents.release(old)
        self.index.put(path, entry)
