"""Linux's file events, drained on demand. They only nominate paths to look at; the index decides what changed.

The kernel queues an event before the system call that caused it returns, so a drain after a call is complete.
Event libraries read on a thread of their own, and cannot promise that.
"""

from __future__ import annotations

import ctypes
import errno
import os
import struct
import sys
import weakref
from collections.abc import Iterator

from denial_guard.probes._files._entry import join

_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x2, 0x4, 0x8, 0x40, 0x80, 0x100, 0x200
_DELETE_SELF, _MOVE_SELF, _UNMOUNT, _OVERFLOW = 0x400, 0x800, 0x2000, 0x4000
_ONLYDIR, _DONT_FOLLOW, _EXCL_UNLINK = 0x1000000, 0x2000000, 0x4000000
_MASK = (
    (_MODIFY | _ATTRIB | _CLOSE_WRITE | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE)
    | (_DELETE_SELF | _MOVE_SELF)
    | (_ONLYDIR | _DONT_FOLLOW | _EXCL_UNLINK)
)
_EVENT = struct.Struct("iIII")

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
        self._descriptor = -1
        if sys.platform == "linux":
            self._libc = ctypes.CDLL(None, use_errno=True)
            self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        #: False once some folder cannot be watched. From then on every poll is a scan.
        self.working = self._descriptor >= 0
        self._release = weakref.finalize(self, os.close, self._descriptor) if self.working else None

    def watch(self, folder: str, device: int) -> None:
        """Call this before listing the folder, so that nothing falls between the two."""
        if not self.working:
            return
        path = os.fsencode(os.path.join(self._root, folder))
        watch = self._add_watch(path.rstrip(b"/") or b"/")
        if watch < 0:
            # A folder that is gone or shut fails to be listed too, and is dealt with there.
            if ctypes.get_errno() not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES):
                self.close()
        elif not self._is_local(path, device) or self._is_mounted_twice(watch, folder):
            self.close()
        elif self._watches.get(folder) != watch or self._folders.get(watch) != folder:
            self.forget(folder)
            self._watches[folder], self._folders[watch] = watch, folder

    def forget(self, folder: str) -> None:
        watch = self._watches.pop(folder, -1)
        if self._folders.get(watch) == folder:  # otherwise the folder moved, and its watch went with it
            del self._folders[watch]
            self._libc.inotify_rm_watch(self._descriptor, watch)

    def drain(self) -> set[str] | None:
        """The paths that may have changed since the last drain, or None if any may have."""
        if not self.working or self.inherited:
            return None
        paths, lost = set(), False
        for watch, mask, name in self._events():
            folder = self._folders.get(watch)
            if mask & (_OVERFLOW | _UNMOUNT) or (folder == "" and not name):
                lost = True
            elif folder is not None and name:
                paths.add(join(folder, os.fsdecode(name)))
        return None if lost else paths

    @property
    def inherited(self) -> bool:
        """A forked child shares its parent's queue, and would steal the events that it read."""
        return self._pid != os.getpid()

    def close(self) -> None:
        self.working = False
        self._folders.clear()
        self._watches.clear()
        if self._release:
            self._release()

    def _add_watch(self, path: bytes) -> int:
        return int(self._libc.inotify_add_watch(self._descriptor, path, _MASK))

    def _events(self) -> Iterator[tuple[int, int, bytes]]:
        while True:
            try:
                data = os.read(self._descriptor, 1 << 16)
            except BlockingIOError:
                return
            offset = 0
            while offset < len(data):
                watch, mask, _, length = _EVENT.unpack_from(data, offset)
                offset += _EVENT.size + length
                yield watch, mask, data[offset - length : offset].rstrip(b"\0")
            if len(data) < 1 << 15:  # the queue ran dry; reading on would chase a busy writer for ever
                return

    def _is_local(self, path: bytes, device: int) -> bool:
        if device not in self._local_devices:
            status = (ctypes.c_ulong * 32)()  # larger than any `struct statfs`, which starts with the type
            if self._libc.statfs(path, status) == 0 and status[0] not in LOCAL_FILE_SYSTEMS:
                return False
            self._local_devices.add(device)
        return True

    def _is_mounted_twice(self, watch: int, folder: str) -> bool:
        other = self._folders.get(watch, folder)
        try:
            return other != folder and os.path.samestat(*(os.lstat(f"{self._root}/{f}") for f in (other, folder)))
        except OSError:
            return False
