"""What is remembered of one path."""

from __future__ import annotations

import os
import stat
from dataclasses import dataclass
from typing import Any, NamedTuple


class Stamp(NamedTuple):
    """The part of `lstat` that any write alters."""

    mode: int
    size: int
    mtime: int
    ctime: int
    inode: int


def stamp_of(status: os.stat_result) -> Stamp:
    return Stamp(status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


@dataclass(slots=True, eq=False)
class Entry:
    """A file, link or folder as it was last seen."""

    stamp: Stamp
    #: SHA-256 of the contents; None if they were not read.
    digest: bytes | None = None
    #: The contents, if they are UTF-8 text and there is room.
    text: bytes | None = None
    #: Read so soon after a write that another write could have left the same stamp.
    racy: bool = False
    #: For a SQLite database: the size and time of its write-ahead log, or zeros.
    wal: tuple[int, int] | None = None
    #: A folder whose contents are out of view.
    opaque: bool = False

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.stamp.mode)

    def is_current(self, status: os.stat_result) -> bool:
        """Whether this is a file that was read and surely has not changed since. Most of a scan is spent here."""
        stamp = status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        return self.stamp == stamp and self.digest is not None and not self.racy

    def values(self, path: str) -> dict[str, Any]:
        return {
            "path": path,
            "size": None if self.is_folder else self.stamp.size,
            "digest": None if self.digest is None else self.digest.hex(),
            "text": None if self.text is None else self.text.decode(),
        }


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def base_name(path: str) -> str:
    return path.rpartition("/")[2]
