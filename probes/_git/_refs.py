"""Where a repository's refs point, and a cheap way to know that none has moved."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from denial_guard.probes._git._repository import Repository
from denial_guard.probes._local import settle

BRANCHES, TAGS, REMOTE_BRANCHES, STASHES = "branches", "tags", "remote branches", "stashes"
PREFIXES = {BRANCHES: "refs/heads/", TAGS: "refs/tags/", REMOTE_BRANCHES: "refs/remotes/"}

_REMEMBERED_MOVES = 200
_FORMAT = "--format=%(refname) %(objectname) %(*objectname) %(HEAD)%(symref)"

Values = dict[str, Any]


@dataclass
class Refs:
    #: The branches, tags and remote branches by short name, and the stashes by hash.
    named: dict[str, dict[str, Values]] = field(default_factory=lambda: {name: {} for name in (*PREFIXES, STASHES)})
    #: The branch that is checked out, if any, and HEAD's commit, if it has one yet.
    branch: str | None = None
    head: str | None = None
    #: HEAD's reflog, the newest first.
    moves: list[tuple[str, str, str]] = field(default_factory=list)
    #: How each branch stands to its upstream, once that has been asked.
    upstreams: dict[str, Values] | None = None

    def tips(self, *collections: str) -> set[str]:
        return {values["commit"] for name in collections for values in self.named[name].values()}

    def local_tips(self) -> set[str]:
        return self.tips(BRANCHES, TAGS) | ({self.head} if self.head else set())

    def moves_since(self, old: Refs) -> list[tuple[str, str]]:
        """The commit and the message of each move of HEAD that `old` did not know, the oldest first."""
        moves = self.moves
        fresh = next(count for count in range(len(moves) + 1) if moves[count:] == old.moves[: len(moves) - count])
        return [(commit, message) for commit, _, message in reversed(moves[:fresh])]


def read_refs(repository: Repository, old: Refs) -> Refs:
    refs = Refs()
    for line in repository.lines("for-each-ref", _FORMAT, *PREFIXES.values(), "refs/stash"):
        ref, target, peeled, mark = line.split(" ", 3)
        if ref == "refs/stash":
            refs.named[STASHES] = _stashes(repository, old.named[STASHES])
        elif not mark[1:]:  # origin/HEAD is only another name
            collection, name = split_ref(ref)
            refs.named[collection][name] = {"name": name, "commit": peeled or target}
            if peeled:
                refs.named[collection][name]["annotation"] = target
            if mark == "*":
                refs.branch, refs.head = name, target
    if refs.head is None:
        refs.head = next(iter(repository.lines("rev-parse", "-q", "--verify", "HEAD", fine=(0, 1))), None)
        refs.branch = next(iter(repository.lines("symbolic-ref", "-q", "--short", "HEAD", fine=(0, 1))), None)
    if refs.head:
        refs.moves = repository.reflog("HEAD", _REMEMBERED_MOVES)
    return refs


def split_ref(ref: str) -> tuple[str, str]:
    """A ref's collection and short name."""
    return next((name, ref.removeprefix(prefix)) for name, prefix in PREFIXES.items() if ref.startswith(prefix))


def _stashes(repository: Repository, known: dict[str, Values]) -> dict[str, Values]:
    stashes = {}
    for hash, _, message in repository.reflog("refs/stash"):
        if hash in known:
            stashes[hash] = known[hash]
        else:  # a third parent holds the untracked files
            paths = sorted({path for commit in repository.commits([hash, f"{hash}^3"]) for path in commit.paths})
            stashes[hash] = {"message": message, "commit": hash, "paths": paths}
    return stashes


def ref_files(repository: Repository) -> Iterator[str]:
    """What a move of any ref alters. Git renames a new file into place, so the folders alone would tell of its own."""
    yield from (os.path.join(repository.own, name) for name in ("HEAD", "logs/HEAD", "reftable"))
    yield from (os.path.join(repository.common, name) for name in ("packed-refs", "logs/refs/stash", "reftable"))
    yield from (os.path.join(repository.common, name) for name in ("refs", "config"))
    for collection, prefix in PREFIXES.items():
        for folder, _, names in os.walk(os.path.join(repository.common, prefix)):
            yield folder
            yield from (os.path.join(folder, name) for name in names if collection == BRANCHES)


class Stamps:
    """Tells whether any of some files has been written since they were stamped."""

    def __init__(self, paths: list[str]) -> None:
        self._paths = paths
        self._stamps = list(map(_stamp, paths))
        self._trusted = bool(paths) and settle(max(stamp[0] for stamp in self._stamps))

    def are_current(self) -> bool:
        return self._trusted and self._stamps == list(map(_stamp, self._paths))


def _stamp(path: str) -> tuple[int, int, int]:
    try:
        status = os.stat(path)
    except OSError:
        return 0, 0, 0
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size
