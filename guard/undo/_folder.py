"""Reading and writing inside one folder, and never through a link."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

from denial_guard.model._backup import digest_of, permissions
from denial_guard.model._database_files import copy_database

#: A file, link or folder as one side of a change has it.
Values = Mapping[str, Any]


class Folder:
    def __init__(self, root: str) -> None:
        self.root = Path(root)

    def path(self, name: str) -> Path:
        """Raises unless every folder on the way is a real one."""
        for parent in (self.root, *(self.root / parent for parent in parents(name))):
            if not stat.S_ISDIR(os.lstat(parent).st_mode):
                raise NotADirectoryError(0, "a link or a file stands in place of its folder")
        return self.root / name

    def status(self, name: str) -> os.stat_result | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return os.lstat(self.path(name))
        return None

    def holds(self, name: str, values: Values | None, *, with_owner: bool = False) -> bool:
        """Whether just this is at the path, or with no `values` nothing. The first release did not store modes."""
        status = self.status(name)
        if status is None or values is None:
            return status is None and values is None
        mode = stat.filemode(status.st_mode)
        if values.get("mode", mode) != mode or is_folder(values) != stat.S_ISDIR(status.st_mode):
            return False
        if with_owner and values["owner"] != f"{status.st_uid}:{status.st_gid}":
            return False
        if stat.S_ISLNK(status.st_mode):
            return bool(digest(os.fsencode(os.readlink(self.root / name))) == values["digest"])
        if not stat.S_ISREG(status.st_mode):
            return True
        if values.get("copy"):
            return bool(_digest_of_database(self.root / name) == values["copy"])
        return status.st_size == values["size"] and values["digest"] in (
            None,
            values["digest"] and digest_of(self.root / name),
        )

    def is_same_file(self, name: str, other: str) -> bool:
        with suppress(OSError):
            return os.path.samestat(os.lstat(self.path(name)), os.lstat(self.path(other)))
        return False

    def remove(self, name: str) -> None:
        if status := self.status(name):
            (os.rmdir if stat.S_ISDIR(status.st_mode) else os.unlink)(self.path(name))

    def make_root(self, access: Values) -> None:
        self.root.mkdir(0o700 if access else 0o777, parents=True)
        _set_access(self.root, access, stat.S_IRWXU)

    def make_folder(self, name: str, values: Values) -> None:
        """Open to its owner until `set_access`, so that it can be filled."""
        status = self.status(name)
        if status is None or not stat.S_ISDIR(status.st_mode):
            self.remove(name)
            self.path(name).mkdir(0o700 if "mode" in values else 0o777)
        _set_access(self.path(name), values, stat.S_IRWXU)

    def set_access(self, name: str, values: Values) -> None:
        _set_access(self.path(name), values)

    def write_database(self, name: str, values: Values, copy: Path) -> None:
        """In one transaction, which the connections that are open on it see like any other."""
        copy_database(str(copy), str(self.path(name)), is_draft=False)
        self.set_access(name, values)

    def carry(self, names: Iterable[str], folder: str, to: str) -> None:
        """Move some of a folder's entries as they are."""
        for name in names:
            if self.status(f"{folder}/{name}") and not self.status(f"{to}/{name}"):
                os.rename(self.path(f"{folder}/{name}"), self.path(f"{to}/{name}"))

    def write(self, name: str, values: Values, contents: bytes | Path, *, moving: bool) -> None:
        """The file appears whole or not at all. The draft's name is fixed, so a later run clears it away."""
        path, status = self.path(name), self.status(name)
        draft = path.with_name(f".denial-guard-{digest(os.fsencode(path.name))[:16]}")
        draft.unlink(missing_ok=True)
        try:
            if "link" in values:
                os.symlink(values["link"], draft)
            elif not (moving and isinstance(contents, Path) and _linked(contents, draft)):
                _fill(draft, contents, 0o600 if "mode" in values else 0o666)
            _set_access(
                draft,
                {"mode": stat.filemode(status.st_mode), **values}
                if status and stat.S_ISREG(status.st_mode)
                else values,
            )
            if status and stat.S_ISDIR(status.st_mode):
                path.rmdir()
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def is_folder(values: Values | None) -> bool:
    return values is not None and values["size"] is None


def is_inside(name: object) -> bool:
    if not isinstance(name, str) or "\0" in name:
        return False
    return all(part not in ("", ".", "..") and PurePath(part).name == part for part in name.split("/"))


def parents(name: str) -> list[str]:
    """The outermost first."""
    parts = name.split("/")
    return ["/".join(parts[:length]) for length in range(1, len(parts))]


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _digest_of_database(path: Path) -> str | None:
    """Of its copy, as the backup would hold it."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            copy_database(str(path), f"{folder}/copy")
        except OSError as error:
            if "SQLITE_NOTADB" in str(error):
                return None
            raise
        return digest_of(f"{folder}/copy")


def _linked(source: Path, draft: Path) -> bool:
    """A file that moves back stays the same file, with its times, and is not copied."""
    with suppress(OSError):
        os.link(source, draft, follow_symlinks=False)
        return True
    return False


def _fill(draft: Path, contents: bytes | Path, bits: int) -> None:
    with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, bits)) as file:
        if isinstance(contents, bytes):
            file.write(contents)
        else:
            with contents.open("rb") as source:
                shutil.copyfileobj(source, file)
        file.flush()
        os.fsync(file.fileno())


def _set_access(path: Path, values: Values, at_least: int = 0) -> None:
    status, barred = os.lstat(path), 0
    if values.get("owner") not in (None, f"{status.st_uid}:{status.st_gid}"):
        try:
            os.lchown(path, *map(int, values["owner"].split(":")))
        except PermissionError:  # it becomes this user's, so it must not run with this user's rights
            barred = stat.S_ISUID | stat.S_ISGID
    if "mode" in values and not stat.S_ISLNK(status.st_mode):
        os.chmod(path, (permissions(values["mode"]) | at_least) & ~barred)
