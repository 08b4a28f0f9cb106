"""What is remembered of one path."""

from __future__ import annotations

import os
import stat
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from denial_guard.probes._local import written_at

_stamped = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino", "st_uid", "st_gid")


class Stamp(NamedTuple):
    """The part of `lstat` that any write alters."""

    mode: int
    size: int
    mtime: int
    ctime: int
    inode: int
    user: int
    group: int

    @property
    def access(self) -> tuple[int, int, int]:
        return self.mode, self.user, self.group

    @property
    def written(self) -> int:
        return written_at(self.mtime, self.ctime)


def stamp_of(status: os.stat_result) -> Stamp:
    return Stamp._make(_stamped(status))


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
    #: Where a symbolic link points.
    link: str | None = None
    #: For a SQLite database: the digest of its copy in the backup.
    copy: str | None = None
    #: Seen through a link that leaves the folder.
    outside: bool = False

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.stamp.mode)

    @property
    def backup_name(self) -> str | None:
        """What its contents are called in the backup, if they are there."""
        return self.copy or (self.digest and self.digest.hex()) or None

    def is_current(self, status: os.stat_result) -> bool:
        """Whether this is a file that was read and surely has not changed since. Most of a scan is spent here."""
        return self.stamp == _stamped(status) and self.digest is not None and not self.racy

    def values(self, path: str) -> dict[str, Any]:
        rare = {"link": self.link, "copy": self.copy, "opaque": self.opaque, "outside": self.outside}
        return {
            "path": path,
            "size": None if self.is_folder else self.stamp.size,
            "digest": None if self.digest is None else self.digest.hex(),
            "text": None if self.text is None else self.text.decode(),
            "mode": stat.filemode(self.stamp.mode),
            "owner": f"{self.stamp.user}:{self.stamp.group}",
            **{name: value for name, value in rare.items() if value},
        }


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def base_name(path: str) -> str:
    return path.rpartition("/")[2]
