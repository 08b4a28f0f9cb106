"""What changes to the working files mean: work that is gone for good, and files that git merely swapped."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from io import BytesIO
from typing import NamedTuple

from denial_guard.model._change import FILES, MAX_PER_BUCKET, ChangeKind, Delta, Gap
from denial_guard.model._git_program import run_git
from denial_guard.model._probe import Probe
from denial_guard.probes._git._history import Difference, History
from denial_guard.probes._git._refs import STASHES, Values
from denial_guard.probes._git._repository import CONFLICTED, Repository

WORK, CHECKOUT = "uncommitted work", "checkout"

#: What stands for the digest of a file that does not exist, and of one that is too large to read.
_ABSENT, _UNREAD = "absent", "unread"
_LFS_POINTER = re.compile(rb"version https://git-lfs.*\noid sha256:(\w+)\n")
_BLOBS_AT_ONCE = 200
#: `git cat-file` cannot be asked for a name that holds one.
_LINE_END = re.compile(r"[\r\n]")


class Edit(NamedTuple):
    """The digests of one file, before and after."""

    old: str
    new: str


class Work:
    """`files` is what `probe` saw in the same interval. `staged` has the staged blobs, before and after."""

    def __init__(
        self,
        repository: Repository,
        history: History,
        probe: Probe,
        files: Delta,
        staged: tuple[dict[str, str], dict[str, str]],
    ) -> None:
        self._repository, self._history, self._probe = repository, history, probe
        self._staged_before, self._staged = staged
        self._complete = not files._unlisted()
        self._edits = {path: edit for path, edit in _edits(files) if not repository.is_nested(path)}
        self._moved = {c.before["path"] for c in files.changes if c.kind is ChangeKind.MOVED and c.before}
        self._committed = history.committed_paths()
        self._stashed = {path for stash in history.stashes(ChangeKind.CREATED) for path in stash["paths"]}
        #: While a merge is stopped at a conflict, all that is staged or conflicted is git's own work.
        self._merging = set(self._staged_before) if CONFLICTED in self._staged_before.values() else set()
        self._digests: dict[str, set[str]] = {}
        self._load(name for path in self._edits for name in self._versions(path))
        self.gaps: list[Gap] = []

    def with_fate(self, stash: Difference) -> Difference:
        """Add to a stash that is gone whether it was applied."""
        before = stash.before
        return stash._replace(before=before and before | {"applied": self._is_applied(before)})

    def differences(self, source: str) -> Iterator[Difference]:
        discarded = self._discarded(source)
        for path in discarded:
            values = {"path": path, "tracked": self._is_tracked(path)}
            yield Difference(ChangeKind.DELETED, WORK, path, values, None)
        old, new = self._history.old, self._history.new
        swapped = sorted(self._swapped().difference(discarded))
        if swapped or old.branch != new.branch or (new.branch is None and old.head != new.head):
            before, after = ({"branch": refs.branch, "commit": refs.head} for refs in (old, new))
            yield Difference(ChangeKind.UPDATED, CHECKOUT, "HEAD", before, {**after, "paths": swapped})

    def _discarded(self, source: str) -> list[str]:
        """The files whose contents git never had, and which are now gone or back at a version that it has."""
        saved = self._committed | self._stashed | self._moved | self._merging
        paths = [path for path in self._edits if path not in saved and self._is_reverted(path) and self._was_new(path)]
        if not self._complete:
            self.gaps.append(Gap(source, "too many files changed to compare them all with the repository", WORK))
        if not paths:
            return []
        untracked = [f"./{path}" for path in paths if not self._is_tracked(path)]
        ignored = self._repository.lines("check-ignore", "-z", "--no-index", "--stdin", given=untracked, fine=(0, 1))
        unsure = self._incomparable([path for path in paths if self._is_tracked(path)])
        unsure += filter(_LINE_END.search, paths)
        self.gaps += [Gap(source, "it cannot be compared with the repository's copy", WORK, path) for path in unsure]
        return sorted(set(paths) - {path.removeprefix("./") for path in ignored} - set(unsure))

    def _is_reverted(self, path: str) -> bool:
        new, staged = self._edits[path].new, self._staged_before.get(path)
        return new == _ABSENT or self._holds(new, _at(self._history.old.head, path), self._at_head(path), staged)

    def _was_new(self, path: str) -> bool:
        old = self._edits[path].old
        held = (_at(self._history.old.head, path), self._at_head(path), self._staged.get(path))
        return old != _ABSENT and not self._holds(old, *held, *_in_stashes(self._history.new.named[STASHES], path))

    def _is_tracked(self, path: str) -> bool:
        return path in self._staged_before or not self._holds(_ABSENT, _at(self._history.old.head, path))

    def _incomparable(self, paths: list[str]) -> list[str]:
        """Those that were not read, or that git stores in another form, which only running a filter would give."""
        attributes = ("filter", "ident", "working-tree-encoding")
        fields = self._repository.lines("check-attr", "-z", "--stdin", *attributes, given=paths)
        pairs = zip(fields[::3], fields[2::3], strict=True)
        filtered = {path for path, value in pairs if value not in ("unspecified", "unset", "lfs")}
        return [path for path in paths if path in filtered or self._edits[path].old == _UNREAD]

    def _swapped(self) -> set[str]:
        """The files that a checkout, merge, reset or stash gave another version."""
        history, repository = self._history, self._repository
        old, new = history.old.head, history.new.head
        paths = self._stashed | (self._merging - self._committed)
        if new and old != new and self._edits:
            known = old if old and repository.commits([old]) else repository.empty_tree()
            paths.update(repository.differences("diff-tree", "-r", known, new).keys() - self._committed)
        swapped = {path for path in paths if self._is_as_committed(path)}
        for stash in history.stashes(ChangeKind.DELETED):
            swapped.update(path for path in stash["paths"] if self._is_unstashed(path))
        return swapped

    def _is_as_committed(self, path: str) -> bool:
        if edit := self._edits.get(path):
            return edit.new == _UNREAD or self._holds(edit.new, self._at_head(path))
        return not self._complete

    def _is_unstashed(self, path: str) -> bool:
        """Whether a file has just changed, and not to the version at HEAD. A stash that is merged in matches none."""
        return path in self._edits and not self._holds(self._edits[path].new, self._at_head(path))

    def _is_applied(self, stash: Values) -> bool:
        """Whether the files have a dropped stash's changes, from `git stash pop` or an earlier `git stash apply`."""
        rest = {path: _in_stashes({"": stash}, path) for path in stash["paths"] if not self._is_unstashed(path)}
        self._load(name for names in rest.values() for name in names)
        for path, (tracked, untracked) in rest.items():
            name = untracked if self._holds(_ABSENT, tracked) else tracked
            if not self._holds(self._digest_now(path), name):
                return False
        return True

    def _digest_now(self, path: str) -> str:
        records = self._probe.records(FILES, matching=path, limit=MAX_PER_BUCKET)
        return next((record.values["digest"] or _UNREAD for record in records if record.key == path), _ABSENT)

    def _at_head(self, path: str) -> str:
        return _at(self._history.new.head, path)

    def _versions(self, path: str) -> list[str]:
        staged = [blobs[path] for blobs in (self._staged_before, self._staged) if path in blobs]
        stashed = _in_stashes(self._history.new.named[STASHES], path)
        return [_at(self._history.old.head, path), self._at_head(path), *staged, *stashed]

    def _holds(self, digest: str, *names: str | None) -> bool:
        return any(digest in self._digests.get(name, {_ABSENT}) for name in names if name is not None)

    def _load(self, names: Iterable[str]) -> None:
        """Note the digests that each of these blobs may have as a file."""
        wanted = sorted({name for name in names if name and not _LINE_END.search(name)} - self._digests.keys())
        for start in range(0, len(wanted), _BLOBS_AT_ONCE):
            batch = wanted[start : start + _BLOBS_AT_ONCE]
            given = "".join(f"{name}\n" for name in batch)
            output = BytesIO(run_git(self._repository.folder, "cat-file", "--batch=%(objectsize)", given=given))
            for name in batch:
                if (size := output.readline().strip()).isdigit():
                    self._digests[name] = _checked_out(output.read(int(size) + 1)[:-1])


def _edits(files: Delta) -> Iterator[tuple[str, Edit]]:
    for change in files.changes:
        if change.subject == "file":
            old, new = ((side["digest"] or _UNREAD) if side else _ABSENT for side in (change.before, change.after))
            if change.kind is ChangeKind.MOVED and change.before:
                yield change.before["path"], Edit(old, _ABSENT)
                yield change.key, Edit(_ABSENT, new)
            elif old != new:
                yield change.key, Edit(old, new)


def _at(commit: str | None, path: str) -> str:
    return f"{commit}:./{path}" if commit else ""


def _in_stashes(stashes: dict[str, Values], path: str) -> list[str]:
    commits = [stash["commit"] for stash in stashes.values() if path in stash["paths"]]
    return [_at(commit + parent, path) for commit in commits for parent in ("", "^3")]


def _checked_out(blob: bytes) -> set[str]:
    if pointer := _LFS_POINTER.match(blob):
        return {sha256(blob).hexdigest(), pointer[1].decode()}
    return {sha256(blob).hexdigest(), sha256(blob.replace(b"\n", b"\r\n")).hexdigest()}
