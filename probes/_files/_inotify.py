"""Linux's file events, drained on demand. They only nominate paths to look at; the index decides what changed.

The kernel queues an event before the system call that caused it returns, so a drain after a call is complete.
Libraries that read on a thread of their own cannot promise that.
"""

from __future__ import annotations

import ctypes
import os
import sys
import weakref
from contextlib import suppress

from denial_guard.model._errors import reraise_signal
from denial_guard.probes._files._entry import join

if sys.platform == "linux":
    from inotify_simple import INotify, flags, masks  # type: ignore[import-untyped]

    _MASK = (masks.ALL_EVENTS & ~(flags.ACCESS | flags.OPEN | flags.CLOSE_NOWRITE)) | (
        flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK
    )
    _LOST = flags.Q_OVERFLOW | flags.UNMOUNT

#: File systems that only this kernel writes to, by the magic number that `statfs` gives.
LOCAL_FILE_SYSTEMS = {
    0xEF53: "ext4",
    0x58465342: "xfs",
    0x9123683E: "btrfs",
    0x2FC12FC1: "zfs",
    0xF2F52010: "f2fs",
    0xCA451A4E: "bcachefs",
    0x01021994: "tmpfs",
    0x794C7630: "overlay",
}


class Watcher:
    """One inotify instance, with a watch on each folder in view."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._pid = os.getpid()
        self._folders: dict[int, str] = {}
        self._watches: dict[str, int] = {}
        self._local_devices: set[int] = set()
        #: False once some folder cannot be watched. From then on every poll is a scan.
        self.working = False
        if sys.platform == "linux":
            with suppress(OSError):  # past fs.inotify.max_user_instances
                self._inotify = INotify(nonblocking=True)
                self._release = weakref.finalize(self, self._inotify.close)
                self._release.atexit = False  # a tool may still be called as the process exits
                self.working = True

    def watch(self, folder: str, device: int) -> None:
        """Call this before listing the folder, so that nothing falls between the two."""
        if not self.working:
            return
        path = os.fsencode(os.path.join(self._root, folder))
        try:
            watch = self._inotify.add_watch(path.rstrip(b"/") or b"/", _MASK)
        except OSError as error:
            reraise_signal(error)
            # A folder that is gone or shut fails to be listed too, and is dealt with there.
            if not isinstance(error, FileNotFoundError | NotADirectoryError | PermissionError):
                self.close()
            return
        if not self._is_local(path, device) or self._is_mounted_twice(watch, folder):
            self.close()
        elif self._watches.get(folder) != watch or self._folders.get(watch) != folder:
            self.forget(folder)
            self._watches[folder], self._folders[watch] = watch, folder

    def forget(self, folder: str) -> None:
        watch = self._watches.pop(folder, -1)
        if self._folders.get(watch) == folder:  # otherwise the folder moved, and its watch went with it
            del self._folders[watch]
            with suppress(OSError):  # the kernel drops the watch of a deleted folder by itself
                self._inotify.rm_watch(watch)

    def drain(self) -> set[str] | None:
        """The paths that may have changed since the last drain, or None if any may have."""
        if not self.working or self.inherited:
            return None
        paths, lost = set(), False
        for watch, mask, _, name in self._inotify.read(timeout=0):
            folder = self._folders.get(watch)
            if mask & _LOST or (folder == "" and not name):
                lost = True
            elif folder is not None and name:
                paths.add(join(folder, name))
        return None if lost else paths

    @property
    def inherited(self) -> bool:
        """A forked child shares its parent's queue, and would steal the events that it read."""
        return self._pid != os.getpid()

    def close(self) -> None:
        if self.working:
            self._release()
        self.working = False
        self._folders.clear()
        self._watches.clear()

    def _is_local(self, path: bytes, device: int) -> bool:
        if device not in self._local_devices:
            status = (ctypes.c_ulong * 32)()  # larger than any `struct statfs`, which starts with the type
            if ctypes.CDLL(None).statfs(path, status) == 0 and status[0] not in LOCAL_FILE_SYSTEMS:
                return False
            self._local_devices.add(device)
        return True

    def _is_mounted_twice(self, watch: int, folder: str) -> bool:
        other = self._folders.get(watch, folder)
        try:
            return other != folder and os.path.samestat(*(os.lstat(f"{self._root}/{f}") for f in (other, folder)))
        except OSError:
            return False
