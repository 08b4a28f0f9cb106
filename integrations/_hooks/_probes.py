"""The probes of a project's folder and repository. They share one copy of the files, and tag each change."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from denial_guard import Change, Delta, Probe
from denial_guard.integrations._hooks._authorship import ByGit
from denial_guard.integrations._hooks._project import Options
from denial_guard.model._git_program import GitFailed
from denial_guard.probes import Files, Git

Credit = Callable[[Delta, ByGit], Delta]


def is_in_repository(folder: Path) -> bool:
    places = (path / ".git" for path in (folder, *folder.parents))
    return any(os.path.isfile(place) or os.path.exists(place / "HEAD") for place in places)


class ProjectFiles(Files):
    """`seen` is called as soon as the folder has been read."""

    def __init__(self, options: Options, backup: Path, credit: Credit, seen: Callable[[], None]) -> None:
        super().__init__(options.folder, ignore=options.ignore, backup=backup, shared=True)
        self.credit, self._seen = credit, seen
        self.by_git: ByGit = _cannot_tell
        self.has_repository = is_in_repository(Path(self.root))
        self._next: Delta | None = None

    def peek(self) -> Delta:
        """What the next poll will report."""
        if self._next is None:
            self._next = self._without_mount_points(super().poll())
            self._seen()
        return self._next

    def poll(self) -> Delta:
        delta, by_git = self.peek(), self.by_git
        self._next, self.by_git = None, _cannot_tell
        return self.credit(delta, by_git)

    def _without_mount_points(self, delta: Delta) -> Delta:
        """Codex's sandbox makes empty folders such as .aws and .git for the length of each command."""
        tops = Counter(change.key.partition("/")[0] for change in delta.changes)
        kept = [change for change in delta.changes if not (tops[change.key] == 1 and self._may_be_mounted_on(change))]
        if len(kept) == len(delta.changes) or delta._unlisted():
            return delta
        rest = Delta()
        rest.gaps = delta.gaps
        for change in kept:
            rest.add(change)
        return rest

    def _may_be_mounted_on(self, change: Change) -> bool:
        if change.subject != "folder" or (change.before and change.after) or not change.key.startswith("."):
            return False
        return not self.has_repository if change.key == ".git" else not (change.before or {}).get("opaque")


class ProjectGit(Git):
    """It is polled just before the files, and tells them which of their changes git may have made."""

    def __init__(self, files: ProjectFiles) -> None:
        self._project_files = files
        super().__init__(files.root, shared=True)

    def poll(self) -> Delta:
        staged = self._staged
        delta = self._project_files.credit(super().poll(), _cannot_tell)
        if all(gap.path for gap in delta.gaps):
            paths = {gap.path for gap in delta.gaps} | {path for path, _ in staged.items() ^ self._staged.items()}
            for change in (change for part in delta._tagged.values() for change in part.changes):
                if change.collection in ("checkout", "uncommitted work"):
                    paths.update((change.after or {}).get("paths", [change.key]))
            self._project_files.by_git = partial(self._may_have_written, paths)
        if self._refs.upstreams is None and self._repository.exists():
            with suppress(GitFailed):
                self.records("branches", limit=1)  # while the model thinks, so that the check need not wait for git
        return delta

    def _may_have_written(self, paths: set[str | None], path: str) -> bool:
        return path in paths or self._repository.is_nested(path)

    def _watch_files(self) -> Probe:
        return _Preview(self._project_files)


class _Preview:
    """Shows what a probe is about to report."""

    def __init__(self, files: ProjectFiles) -> None:
        self.name, self.poll, self.collections, self.records = files.name, files.peek, files.collections, files.records

    def close(self) -> None:
        pass


def _cannot_tell(path: str) -> bool:
    return True
