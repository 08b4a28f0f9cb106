"""Which paths are out of view."""

from __future__ import annotations

import os
from pathlib import PurePath

from denial_guard.model._errors import UsageError
from denial_guard.probes._files._entry import base_name

REPOSITORIES = frozenset({".git", ".hg", ".svn"})
DEFAULT_FOLDERS = REPOSITORIES | {"node_modules", "__pycache__", ".tox", ".pytest_cache", ".mypy_cache", ".ruff_cache"}


class Ignores:
    """The default folders and virtual environments, overruled by the user's gitignore patterns."""

    def __init__(self, root: str, patterns: list[str]) -> None:
        self._root = root
        self._spec = None
        #: Exact paths that are left out, whatever the patterns say.
        self.excluded: set[str] = set()
        #: The same as real absolute paths, since a link may lead to one that lies outside the folder.
        self.elsewhere: set[str] = set()
        if patterns:
            from pathspec import GitIgnoreSpec

            lines = [self._anchored(line) for pattern in patterns for line in pattern.splitlines()]
            try:
                self._spec = GitIgnoreSpec.from_lines(lines)
            except ValueError as error:
                raise UsageError(f"ignore takes patterns as in a .gitignore file. {error}") from None

    def exclude(self, real_paths: set[str]) -> None:
        self.elsewhere = real_paths
        inside = [path for path in map(PurePath, real_paths) if path.is_relative_to(self._root)]
        self.excluded = {path.relative_to(self._root).as_posix() for path in inside}

    def matches(self, path: str, is_folder: bool) -> bool:
        """Whether to leave out a path, given that the folder which holds it is in view."""
        if path in self.excluded:
            return True
        if self._spec is not None:
            verdict = self._spec.check_file(f"{path}/" if is_folder else path).include
            if verdict is not None:
                return verdict
        return is_folder and (
            base_name(path) in DEFAULT_FOLDERS or os.path.exists(os.path.join(self._root, path, "pyvenv.cfg"))
        )

    def _anchored(self, pattern: str) -> str:
        """Give "./build" and "<root>/build", which would match nothing, the meaning of "/build"."""
        for prefix in ("./", f"{self._root}/"):
            if pattern.startswith(prefix):
                return f"/{pattern.removeprefix(prefix)}"
        return pattern
