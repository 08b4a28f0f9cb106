"""The `Files` probe."""

from __future__ import annotations

import os
import stat
from collections import deque
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path, PurePath

from denial_guard.model._change import FILES, Delta, Gap
from denial_guard.model._database_files import SIDECARS
from denial_guard.model._errors import UsageError, UsageTypeError, reraise_signal
from denial_guard.model._probe import Collection, Record
from denial_guard.probes._files._backup import BackupWriter
from denial_guard.probes._files._compare import Comparison, Lookup
from denial_guard.probes._files._contents import Contents
from denial_guard.probes._files._entry import Entry, join
from denial_guard.probes._files._ignores import Ignores
from denial_guard.probes._files._index import Index, parents
from denial_guard.probes._files._restore_notes import Notes
from denial_guard.probes._files._scanning import Tree
from denial_guard.probes._files._sqlite_files import has_probe, is_sidecar
from denial_guard.probes._files._symlinks import Symlinks
from denial_guard.probes._local import absolute, check_options, file_clock, fork_gate, strings

_MAX_GAPS = 100
_SECRET_TEXTS = 1_000


class Files:
    """Watches the files and folders under one folder.

    `ignore` takes patterns as in a .gitignore file. Besides those, repositories, caches, `node_modules` and virtual
    environments are left out, unless a pattern such as "!node_modules/" brings them back. `text_budget` is the number
    of bytes of text kept for diffs. A folder with more than `max_files` files is refused.

    `backup` is a folder in which contents of any type are kept, up to `backup_budget` bytes, so that they can be
    restored.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        ignore: str | Iterable[str] = (),
        text_budget: int = 64 << 20,
        max_files: int = 500_000,
        backup: str | os.PathLike[str] | None = None,
        backup_budget: int = 1 << 30,
        shared: bool | None = None,
        name: str | None = None,
    ) -> None:
        check_options(shared, name, text_budget=text_budget, max_files=max_files, backup_budget=backup_budget)
        given = _folder(folder)
        self.root, self._given = os.path.realpath(given), given
        self.name = name or f"files:{os.path.basename(os.path.normpath(given)) or given}"
        self.shared = shared
        self.backup = None if backup is None else _backup_folder(backup, self.root)
        self._patterns, self._text_budget, self._max_files = strings("ignore", ignore or ()), text_budget, max_files
        #: The real paths of the library's own files.
        self._own = {self.backup} if self.backup else set()
        #: The texts of the secret files that were read, until a ledger takes them, to keep them out of its records.
        self._secret_texts: deque[str] = deque(maxlen=_SECRET_TEXTS)
        self._closed = False
        self._polled = 0
        ignores = self._ignores_within(self.root)
        self._backup = BackupWriter(self.backup, backup_budget) if self.backup else None
        self._watch(self.root, ignores)

    @fork_gate.in_use()
    def poll(self) -> Delta:
        index, tree = self._index(), self._tree
        elsewhere = self._new_root()
        ignores = self._ignores_within(elsewhere) if elsewhere else None
        notes, self._polled = Notes(self.root, index, self._polled), file_clock()
        root = tree.root_stamp
        tree.sync()
        delta = self._compare(tree.previous, index.get, notes)
        if root and tree.root_stamp and root.access != tree.root_stamp.access:
            delta._merge(self._compare({".": Entry(root)}, {".": Entry(tree.root_stamp)}.get, notes))
        behind_links, now = self._symlinks.sync(tree)
        if behind_links:
            delta._merge(self._compare(behind_links, now.get, notes))
        self._end_pass()
        delta.gaps += self._gaps()
        if len(delta.gaps) > _MAX_GAPS:
            delta.gaps[_MAX_GAPS:] = [Gap(self.name, f"more than {_MAX_GAPS} paths cannot be read", FILES)]
        if elsewhere and ignores:
            self._watch(elsewhere, ignores)
            tree.close()
            delta.gaps.append(Gap(self.name, "a link was pointed elsewhere, so its path now leads to another folder"))
        return delta

    def collections(self) -> list[Collection]:
        columns = ("path", "size", "digest", "text")
        return [Collection(FILES, "file", columns, ("path",), self._index().file_count, ignores=self._is_ignored)]

    def records(self, collection: str, *, matching: str | None = None, limit: int) -> list[Record]:
        if collection != FILES:
            return []
        index = self._index()
        entries = index.walk() if matching is None else index.find(self._relative(matching) or "")
        return list(islice((Record(path, entry.values(path)) for path, entry in entries if not entry.is_folder), limit))

    def close(self) -> None:
        self._closed = True
        self._tree.close()
        self._tree.index = Index()
        self._contents.clear()
        self._secret_texts.clear()

    def __repr__(self) -> str:
        return f"Files({self.root!r})"

    @property
    def _origin(self) -> dict[str, object]:
        stamp = self._tree.root_stamp
        access = stamp and {"mode": stat.filemode(stamp.mode), "owner": f"{stamp.user}:{stamp.group}"}
        return {"kind": "files", "path": self.root, "backup": self.backup, "access": access}

    def _exclude(self, path: Path) -> None:
        """Leave a SQLite database and its sidecars out of view, without reporting them as deleted."""
        self._own.update(os.path.realpath(path) + suffix for suffix in ("", *SIDECARS))
        self._ignores.exclude(self._own)
        for name in self._ignores.excluded:
            self._tree.drop(name)
            self._tree.previous.pop(name, None)
        self._symlinks.sync(self._tree)

    def _ignores_within(self, root: str) -> Ignores:
        ignores = Ignores(root, self._patterns)
        ignores.exclude(self._own)
        _check_size(root, ignores, self._max_files)
        return ignores

    @fork_gate.in_use()
    def _watch(self, root: str, ignores: Ignores) -> None:
        """Take the first copy of a folder."""
        contents, began = Contents(self._text_budget, self._secret_texts, self._backup), file_clock()
        symlinks = Symlinks(root, ignores, self._secret_texts)
        tree = Tree(root, ignores, contents)
        tree.sync()
        symlinks.sync(tree)
        self.root, self._ignores, self._began, self._polled = root, ignores, began, began
        self._contents, self._tree, self._symlinks = contents, tree, symlinks
        self._end_pass(first=True)

    def _new_root(self) -> str | None:
        """Where the given path leads, if that is no longer the folder being watched."""
        if self._given == self.root and not os.path.islink(self.root):
            return None
        root = os.path.realpath(self._given)
        return None if root == self.root else root

    def _compare(self, previous: Mapping[str, Entry | None], lookup: Lookup, notes: Notes) -> Delta:
        return Comparison(self.name, previous, lookup, self._has_probe, notes).delta() if previous else Delta()

    def _gaps(self) -> list[Gap]:
        unreadable = {path: f"it cannot be read ({reason})" for path, reason in self._tree.unreadable.items()}
        return [Gap(self.name, why, FILES, path or None) for path, why in (unreadable | self._symlinks.unseen).items()]

    def _end_pass(self, *, first: bool = False) -> None:
        if self._backup and (first or self._tree.previous):
            entries = {path: self._tree.index.get(path) for path in self._tree.previous}
            names = {path: entry.backup_name if entry else None for path, entry in entries.items()}
            self._backup.note_present(self.root, names, afresh=first)
        self._tree.previous.clear()
        self._contents.trim()

    def _index(self) -> Index:
        if self._closed:
            raise UsageError("the probe is closed")
        return self._tree.index

    def _has_probe(self, path: str) -> bool:
        return has_probe(os.path.realpath(os.path.join(self.root, path)))

    def _is_ignored(self, text: str) -> bool:
        """Whether neither changes nor records can settle a claim about a path. The path need not exist."""
        path, index = self._relative(text), self._tree.index
        if path is None:
            return True
        if entry := index.get(path):
            # No record shows that a folder without files exists, so it must not be taken for missing.
            is_bare = entry.is_folder and all(below.is_folder for _, below in index.walk(path))
            return is_bare or self._has_probe(path) or (entry.link is not None and self._is_alias(path))
        for folder in parents(path):
            if folder in index.folders:
                break
            # What is in the index and is no folder in view is opaque, or a link that leads elsewhere.
            if index.get(folder) or self._ignores.matches(folder, True):
                return True
        return bool(path) and (
            self._ignores.matches(path, False)
            or self._ignores.matches(path, True)
            or is_sidecar(os.path.join(self.root, path), self._contents.databases)
        )

    def _is_alias(self, link: str) -> bool:
        """Whether a write through a link may have been reported under its target's path, or been ignored there."""
        location = os.path.realpath(os.path.join(self.root, link))
        path = self._relative(location)
        if path is None or not os.path.exists(location):
            return False
        target = self._tree.index.get(path)
        return target is None or target.is_folder or target.stamp.written >= self._began

    def _relative(self, text: str) -> str | None:
        """A path in the form of a key, or None if it lies outside the folder."""
        path = PurePath(os.path.normpath(os.path.join(self.root, text)))
        for root in (os.path.normpath(self._given), self.root):
            if path.is_relative_to(root):
                return "/".join(path.relative_to(root).parts)
        return None


def _folder(folder: object) -> str:
    if not isinstance(folder, str | bytes | os.PathLike):
        raise UsageTypeError(f"Files takes the path of one folder, not {type(folder).__name__}.")
    if not os.fspath(folder):
        raise UsageError('Files got an empty path. For the current folder, pass ".".')
    path = absolute(os.fsdecode(folder))
    try:
        os.scandir(path).close()
    except FileNotFoundError:
        raise UsageError(f"There is no folder at {path}. Create it first, or correct the path.") from None
    except NotADirectoryError:
        raise UsageError(f"{path} is not a folder. Pass the folder that holds it.") from None
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}). Check the path and its permissions.") from None
    return path


def _backup_folder(backup: object, root: str) -> str:
    if not isinstance(backup, str | os.PathLike):
        raise UsageTypeError(f"backup takes the path of a folder, not {type(backup).__name__}.")
    path = os.path.realpath(absolute(os.fsdecode(backup)))
    if not os.fspath(backup) or PurePath(root).is_relative_to(path):
        raise UsageError("backup needs a folder of its own, which does not hold the watched one.")
    return path


def _check_size(root: str, ignores: Ignores, limit: int) -> None:
    """Count names before reading anything, so that a refusal comes quickly."""
    pending, count = [""], 0
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(os.path.join(root, folder)) as children:
                for child in children:
                    path, is_folder = join(folder, child.name), child.is_dir(follow_symlinks=False)
                    if ignores.matches(path, is_folder):
                        continue
                    if is_folder:
                        pending.append(path)
                    elif (count := count + 1) > limit:
                        raise UsageError(
                            f"{root} holds more than {limit:,} files. Watch a smaller folder, "
                            "leave parts out with ignore=[...], or raise max_files."
                        )
        except OSError as error:  # the first copy records it as a gap
            reraise_signal(error)
