"""The folder in which `Files(backup=...)` keeps contents, for a restore to read and `prune` to thin out.

    contents/<SHA-256 in hex>   the bytes of one file
    present/<SHA-256 of a watched folder's path>
                                which contents that folder holds now, as records of 48 bytes: half the SHA-256 of a
                                relative path, then its digest, or zeros once it is gone. A path's last record counts
    partial/                    copies that are still being written
    pruned                      an empty file, touched by `prune`, so that running probes measure the room again

No change refers to a file until it changes, and by then its old contents must be here. `present` is how `prune` knows.
"""

from __future__ import annotations

import hashlib
import os
import re
import stat
import struct
import tempfile
import time
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from denial_guard.model._errors import UsageError

_PARTS = ("contents", "present", "partial")
_DIGEST = re.compile("[0-9a-f]{64}")
_RECORD = struct.Struct("16s32s")
_ABANDONED_AFTER = 24 * 3600


class Freed(NamedTuple):
    files: int
    size: int


class Backup:
    """Digests are SHA-256 in hex, as in a change's `digest`."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self.contents = self.folder / "contents"

    def create(self) -> None:
        """Make the folders, private to the user. A folder that is in use for something else is refused."""
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        if not self.contents.is_dir() and any(path.name not in _PARTS for path in self.folder.iterdir()):
            raise UsageError(f"{self.folder} holds other files. Give the backup a new or empty folder of its own.")
        self.folder.chmod(0o700)
        for part in _PARTS:
            (self.folder / part).mkdir(0o700, exist_ok=True)
        (self.folder / ".gitignore").write_text("*\n")  # it holds secrets, and may lie in a repository

    def exists(self) -> bool:
        return all((self.folder / part).is_dir() for part in _PARTS)

    def find(self, digest: str) -> Path | None:
        """The file that holds these contents, if it is there and whole. It is read through to make sure."""
        if not _DIGEST.fullmatch(digest):
            return None
        path = self.contents / digest
        return path if path.is_file() and digest_of(path) == digest else None

    def sizes(self) -> dict[str, int]:
        sizes = {}
        with suppress(FileNotFoundError), os.scandir(self.contents) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    sizes[entry.name] = entry.stat().st_size
        return sizes

    @contextmanager
    def draft(self) -> Iterator[str]:
        """The path of a new, empty, private file. Unless it has been renamed meanwhile, it is deleted afterwards."""
        descriptor, path = tempfile.mkstemp(dir=self.folder / "partial")
        os.close(descriptor)
        try:
            yield path
        finally:
            with suppress(FileNotFoundError):
                os.unlink(path)

    def note_present(self, root: str, digests: Mapping[str, str | None], *, afresh: bool = False) -> None:
        """Record what some paths of a watched folder hold now; or, `afresh`, all of them."""
        records = b"".join(_RECORD.pack(_hash(path), bytes.fromhex(digest or "")) for path, digest in digests.items())
        listing = self.folder / "present" / _hash(root).hex()
        if afresh:
            with self.draft() as draft:
                Path(draft).write_bytes(records)
                os.replace(draft, listing)
        else:
            with open(listing, "ab", opener=private) as file:
                file.write(records)

    def prune(self, referred_to: Container[str], *, dry_run: bool = False) -> Freed:
        """Delete the contents that no change refers to and no watched folder holds."""
        sizes, present = self.sizes(), self._present()
        spare = [name for name in sizes if _DIGEST.fullmatch(name) and name not in referred_to and name not in present]
        if self.exists() and not dry_run:
            for path in [*(self.contents / name for name in spare), *self._abandoned_drafts()]:
                path.unlink(missing_ok=True)
            if spare:
                (self.folder / "pruned").touch(0o600)
        return Freed(len(spare), sum(sizes[name] for name in spare))

    def pruned_at(self) -> int | None:
        with suppress(FileNotFoundError):
            return (self.folder / "pruned").stat().st_mtime_ns
        return None

    def _present(self) -> set[str]:
        present: set[str] = set()
        for listing in self.folder.glob("present/*"):
            records = listing.read_bytes()
            latest = dict(_RECORD.iter_unpack(records[: len(records) - len(records) % _RECORD.size]))
            present.update(digest.hex() for digest in latest.values())
        return present

    def _abandoned_drafts(self) -> Iterator[Path]:
        for path in self.folder.glob("partial/*"):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - _ABANDONED_AFTER:
                    yield path


def private(path: str, flags: int) -> int:
    """An `opener` for files that only the user may read."""
    return os.open(path, flags, 0o600)


def digest_of(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def permissions(mode: str) -> int:
    """The bits for `chmod`, from a change's `mode` such as "-rwxr-xr-x"."""
    bits = sum(0o400 >> place for place, letter in enumerate(mode[1:]) if letter not in "-ST")
    special = {3: stat.S_ISUID, 6: stat.S_ISGID, 9: stat.S_ISVTX}
    return bits + sum(bit for place, bit in special.items() if mode[place] in "sStT")


def _hash(path: str) -> bytes:
    return hashlib.sha256(os.fsencode(path)).digest()
