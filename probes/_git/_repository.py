"""The questions that the probe asks of git. None takes a lock or runs a filter, as `git status` would."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from denial_guard.model._errors import UsageError
from denial_guard.model._git_program import GitFailed, run_git

CONFLICTED = ""

_LOG = ("log", "--no-show-signature", "--no-color", "--encoding=UTF-8", "-z", "--ignore-missing")
_NAMES = ("--raw", "--no-renames", "--relative", "--no-abbrev")


class Commit(NamedTuple):
    hash: str
    parents: tuple[str, ...]
    #: The author and the time, which amending and rebasing leave as they were.
    authorship: str
    subject: str
    #: What differs from the first parent.
    paths: tuple[str, ...]


class Repository:
    """The repository that holds a folder. Paths are relative to that folder, and only those within it are listed."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        try:
            found = self.lines("rev-parse", "--is-inside-work-tree", "--absolute-git-dir", "--git-common-dir")
        except FileNotFoundError:
            raise UsageError("The git program was not found. Install it, or put it on the PATH.") from None
        except GitFailed as error:
            raise UsageError(f"Git cannot read a repository at {folder}. It says: {error.said}") from None
        self.has_files = found[0] == "true"
        #: They differ in a linked worktree, which has a HEAD and an index of its own and shares the rest.
        self.own, self.common = found[1], os.path.realpath(os.path.join(folder, found[2]))

    def exists(self) -> bool:
        return os.path.exists(os.path.join(self.own, "HEAD"))

    def is_nested(self, path: str) -> bool:
        """Whether a file belongs to a submodule, or another repository within this one."""
        folders = PurePosixPath(path).parents[:-1]
        return any(os.path.lexists(os.path.join(self.folder, folder, ".git")) for folder in folders)

    def lines(self, *arguments: str, given: Iterable[str] = (), fine: tuple[int, ...] = (0,)) -> list[str]:
        """Give lines and get lines. With "-z" among the arguments, NUL ends each of them."""
        end = "\0" if "-z" in arguments else "\n"
        output = run_git(self.folder, *arguments, given="".join(line + end for line in given), fine=fine)
        return os.fsdecode(output).split(end)[:-1]

    def between(self, tips: Iterable[str], without: Iterable[str]) -> list[str]:
        """The commits that `tips` reach and `without` do not, the newest first."""
        stops = set(without)
        if starts := sorted(set(tips) - stops):
            revisions = [*starts, *(f"^{stop}" for stop in stops)]
            return self.lines("rev-list", "--topo-order", "--ignore-missing", "--stdin", given=revisions)
        return []

    def commits(self, revisions: Sequence[str]) -> list[Commit]:
        """Those of the named commits that exist."""
        if not revisions:
            return []
        options = ("--no-walk=unsorted", "--root", "--diff-merges=first-parent", "--format=%H%x00%P%x00%ae %at%x00%s")
        output = run_git(self.folder, *_LOG, *options, *_NAMES, "--stdin", given="\n".join(revisions) + "\n")
        fields, found = os.fsdecode(output).split("\0")[-2::-1], []
        while fields:
            hash, parents, authorship, subject = (fields.pop() for _ in range(4))
            paths = []
            while fields and fields[-1].lstrip("\n").startswith(":"):
                fields.pop()
                paths.append(fields.pop())
            found.append(Commit(hash.strip(), tuple(parents.split()), authorship, subject, tuple(paths)))
        return found

    def reflog(self, ref: str, limit: int = -1) -> list[tuple[str, str, str]]:
        """The commit, time and message of a ref's latest moves, the newest first."""
        options = ("--walk-reflogs", f"--max-count={limit}", "--date=unix", "--format=%H%x00%gd%x00%gs")
        fields = self.lines(*_LOG, *options, ref, "--")
        return list(zip(fields[::3], fields[1::3], fields[2::3], strict=True))

    def differences(self, command: str, *arguments: str) -> dict[str, str]:
        """Each path that a diff command lists, with the id of its new contents, or CONFLICTED."""
        fields = self.lines(command, "-z", *_NAMES, *arguments, "--")
        entries = zip(fields[::2], fields[1::2], strict=True)
        return {path: CONFLICTED if modes.endswith(" U") else modes.split()[3] for modes, path in entries}

    def empty_tree(self) -> str:
        return self.lines("hash-object", "-t", "tree", "--stdin")[0]
