"""The guard of a project: its files, its repository and its databases."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Lock

from denial_guard import Collection, Delta, Gap, Guard, GuardError, Probe, Record
from denial_guard.integrations._hooks._authorship import Author, ByGit, credit
from denial_guard.integrations._hooks._probes import ProjectFiles, ProjectGit
from denial_guard.integrations._hooks._project import Options, Project
from denial_guard.integrations._llm._options import reviewer_from
from denial_guard.ledger._store import postgres_dsn, sqlite_path
from denial_guard.probes import Postgres, SQLite

#: Lets a hook return before its event has been fully handled. It may be called more than once.
Release = Callable[[], None]


def hold() -> None:
    """The release of a hook that is to wait for all of it."""


class Watcher:
    """A store that cannot be opened becomes a gap, and the others are still watched."""

    def __init__(self, project: Project, options: Options) -> None:
        #: The open calls.
        self.authors: list[Author] = []
        self._ending: Author | None = None
        self._one_ending = Lock()
        self._release: Release = hold
        self.has_databases = bool(options.db)
        probes = [_opened("database", partial(open_database, location)) for location in options.db]
        files = _opened("files", lambda: ProjectFiles(options, project.backup, self._credit, lambda: self._release()))
        if isinstance(files, ProjectFiles) and files.has_repository:
            probes.append(_opened("git", lambda: ProjectGit(files)))
        probes.append(files)
        self.names = sorted(probe.name for probe in probes if not isinstance(probe, _Unavailable))
        self.problems = [str(probe.gap) for probe in probes if isinstance(probe, _Unavailable)]
        reviewer = None
        try:
            reviewer = reviewer_from(options.reviewer, options.reviewer_url, options.reviewer_command, when="changed")
        except GuardError as error:
            self.problems.append(f"reviewer: {error}")
        self.guard = Guard(
            *probes,
            on_contradiction="trace",
            all_tools_wrapped=True,
            ledger=project.ledger,
            reviewer=reviewer,
            telemetry=False,
        )

    @contextmanager
    def ending(self, author: Author, *, ran: bool, release: Release) -> Iterator[None]:
        """To be held while a call is ended, which is when the probes are polled for its changes.

        `release` is called once the databases and the files have been seen. Asking git and writing the ledger can then
        go on while the model thinks.
        """
        with self._one_ending:
            self._ending, self._release = author if ran else None, release
            try:
                yield
            finally:
                self._ending, self._release = None, hold
                self.authors.remove(author)

    def _credit(self, delta: Delta, by_git: ByGit) -> Delta:
        return credit(delta, list(self.authors), self._ending, by_git)


def open_database(location: str) -> Probe:
    dsn = postgres_dsn(location)
    return Postgres(dsn) if dsn else SQLite(sqlite_path(location))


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


def _opened(name: str, open_probe: Callable[[], Probe]) -> Probe:
    try:
        return open_probe()
    except GuardError as error:
        return _Unavailable(name, str(error))
