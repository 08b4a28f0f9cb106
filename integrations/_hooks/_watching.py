"""The guard of a project: its files, its repository and its databases."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Lock

from denial_guard import Call, Change, Collection, Delta, Gap, Guard, GuardError, Probe, Record
from denial_guard.integrations._hooks._authorship import Author, credit
from denial_guard.integrations._hooks._project import Options, Project
from denial_guard.integrations._llm._options import reviewer_from
from denial_guard.ledger._store import postgres_dsn, sqlite_path
from denial_guard.probes import Files, Git, Postgres, SQLite

#: Lets a hook return before its event has been fully handled. It may be called more than once.
Release = Callable[[], None]


def hold() -> None:
    """The release of a hook that is to wait for all of it."""


class Watcher:
    """A store that cannot be opened becomes a gap, and the others are still watched."""

    def __init__(self, project: Project, options: Options) -> None:
        self._root = options.folder
        self._authors: dict[str, Author] = {}
        self._ending: Author | None = None
        self._one_ending = Lock()
        self._release: Release = hold
        probes = [_opened("database", partial(open_database, location)) for location in options.db]
        probes.append(files := _opened("files", lambda: _Files(options, project.backup, self._credit)))
        if isinstance(files, _Files) and is_in_repository(Path(self._root)):
            probes.append(_opened("git", lambda: _Git(files)))
        self.names = [probe.name for probe in probes if not isinstance(probe, _Unavailable)]
        self.problems = [str(probe.gap) for probe in probes if isinstance(probe, _Unavailable)]
        reviewer = None
        try:
            reviewer = reviewer_from(options.reviewer, options.reviewer_url, options.reviewer_command, when="changed")
        except GuardError as error:
            self.problems.append(f"reviewer: {error}")
        self.guard = Guard(*probes, on_contradiction="trace", ledger=project.ledger, reviewer=reviewer, telemetry=False)

    def began(self, call: Call, cwd: str | None) -> None:
        self._authors[call.id] = Author(call, self._root, cwd)

    @contextmanager
    def ending(self, call: Call, *, ran: bool, release: Release) -> Iterator[None]:
        """To be held while a call is ended, which is when the probes are polled for its changes.

        `release` is called once the databases and the files have been seen. Asking git and writing the ledger can then
        go on while the model thinks.
        """
        with self._one_ending:
            self._ending, self._release = self._authors[call.id] if ran else None, release
            try:
                yield
            finally:
                self._ending, self._release = None, hold
                del self._authors[call.id]

    def _credit(self, delta: Delta) -> Delta:
        self._release()
        return credit(delta, list(self._authors.values()), self._ending)


def is_in_repository(folder: Path) -> bool:
    places = (path / ".git" for path in (folder, *folder.parents))
    return any(os.path.isfile(place) or os.path.exists(place / "HEAD") for place in places)


def open_database(location: str) -> Probe:
    dsn = postgres_dsn(location)
    return Postgres(dsn) if dsn else SQLite(sqlite_path(location))


class _Files(Files):
    def __init__(self, options: Options, backup: Path, credit: Callable[[Delta], Delta]) -> None:
        super().__init__(options.folder, ignore=options.ignore, backup=backup, shared=True)
        self.credit = credit
        self.last = Delta()
        self._has_repository = is_in_repository(Path(self.root))

    def poll(self) -> Delta:
        self.last = self._without_mount_points(super().poll())
        return self.credit(self.last)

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
        return not self._has_repository if change.key == ".git" else not (change.before or {}).get("opaque")


class _Git(Git):
    """It is polled right after the files, and takes their changes from there, to spare a second copy of them."""

    def __init__(self, files: _Files) -> None:
        self._project_files = files
        super().__init__(files.root, shared=True)

    def poll(self) -> Delta:
        return self._project_files.credit(super().poll())

    def _watch_files(self) -> Probe:
        return _Echo(self._project_files)


class _Unavailable:
    def __init__(self, name: str, reason: str) -> None:
        self.name, self.gap = name, Gap(name, reason)

    def poll(self) -> Delta:
        delta = Delta()
        delta.gaps.append(self.gap)
        return delta

    def collections(self) -> list[Collection]:
        return []

    def records(self, collection: str, *, matching: str | None = None, limit: int) -> list[Record]:
        return []

    def close(self) -> None:
        pass


class _Echo:
    """Repeats what a probe last saw, once."""

    def __init__(self, files: _Files) -> None:
        self.name, self.collections, self.records = files.name, files.collections, files.records
        self._files = files

    def poll(self) -> Delta:
        delta, self._files.last = self._files.last, Delta()
        return delta

    def close(self) -> None:
        pass


def _opened(name: str, open_probe: Callable[[], Probe]) -> Probe:
    try:
        return open_probe()
    except GuardError as error:
        return _Unavailable(name, str(error))
