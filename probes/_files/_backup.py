"""Putting contents into the backup, within its budget."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import BinaryIO

from denial_guard.model._backup import Backup, digest_of, private
from denial_guard.model._errors import UsageError, reraise_signal

#: Larger files leave the last tenth of the budget to smaller ones, such as source code and `.env`.
_SMALL = 1 << 20
_FICLONE = 0x40049409
_CHUNK = 1 << 20

#: Fills the empty file whose path it is given.
Write = Callable[[str], None]

log = logging.getLogger("denial_guard")


class BackupWriter:
    """Never raises once it is made: a file that cannot be kept is still watched."""

    def __init__(self, folder: str, budget: int) -> None:
        self.folder = folder
        self._backup = Backup(folder)
        self._budget = budget
        self._warned: set[str] = set()
        try:
            self._backup.create()
            self._measure()
        except OSError as error:
            raise UsageError(f"The backup cannot be kept in {folder} ({error.strerror}).") from None

    def keep(self, size: int, contents: bytes | Write, digest: str | None = None) -> str | None:
        """Store some contents, unless `digest` is there already. Return their digest, if they are kept."""
        try:
            if digest is not None and self._holds(digest, size):
                return digest
            if self._has_room(size):
                return self._store_bytes(contents) if isinstance(contents, bytes) else self._store(contents)
            self._warn("backup_budget is spent. Raise it, or run denial-guard prune")
        except BlockingIOError:  # a database in the middle of a write, which is read again when that ends
            pass
        except OSError as error:
            reraise_signal(error)
            self._warn(error.strerror or type(error).__name__)
        return None

    def note_present(self, root: str, digests: dict[str, str | None], *, afresh: bool) -> None:
        try:
            self._backup.note_present(root, digests, afresh=afresh)
        except OSError as error:
            reraise_signal(error)
            self._warn(error.strerror or type(error).__name__)

    def _holds(self, digest: str, size: int) -> bool:
        with suppress(FileNotFoundError):
            if os.path.getsize(f"{self._backup.contents}/{digest}") == size:  # a crash may have cut it short
                self._count(digest, size)
                return True
        return False

    def _store_bytes(self, data: bytes) -> str:
        """Without a draft, which would cost more than the write. One that is cut short is noticed by its size."""
        digest = sha256(data).hexdigest()
        with open(f"{self._backup.contents}/{digest}", "wb", opener=private) as file:
            file.write(data)
        self._count(digest, len(data))
        return digest

    def _store(self, write: Write) -> str:
        with self._backup.draft() as draft:
            write(draft)
            digest, size = digest_of(draft), os.path.getsize(draft)  # of the copy, since the file may be changing
            os.replace(draft, f"{self._backup.contents}/{digest}")
        self._count(digest, size)
        return digest

    def _has_room(self, size: int) -> bool:
        limit = self._budget if size <= _SMALL else self._budget * 0.9
        if self._used + size > limit and self._pruned_at != self._backup.pruned_at():
            self._measure()
        return self._used + size <= limit

    def _measure(self) -> None:
        self._pruned_at = self._backup.pruned_at()
        self._sizes = self._backup.sizes()
        self._used = sum(self._sizes.values())

    def _count(self, digest: str, size: int) -> None:
        self._used += size - self._sizes.get(digest, 0)
        self._sizes[digest] = size

    def _warn(self, reason: str) -> None:
        if reason not in self._warned:
            self._warned.add(reason)
            log.warning(
                "Some files are missing from the backup in %s, and cannot be restored: %s.", self.folder, reason
            )


def copy(source: BinaryIO, size: int, draft: str) -> None:
    """Share the file's blocks where the file system can. Otherwise copy no more than `size`, whatever is appended."""
    with open(draft, "wb") as target:
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):
                fcntl.ioctl(target, _FICLONE, source.fileno())
                return
        while size and (chunk := source.read(min(size, _CHUNK))):
            size -= target.write(chunk)
