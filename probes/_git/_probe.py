"""The `Git` probe."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice

from denial_guard.model._change import Bucket, Change, Delta, Gap
from denial_guard.model._errors import UsageError, UsageTypeError
from denial_guard.model._git_program import GitFailed
from denial_guard.model._probe import Collection, Probe, Record
from denial_guard.probes._files import Files
from denial_guard.probes._git._history import COMMITS, History, describe
from denial_guard.probes._git._refs import (
    BRANCHES,
    PREFIXES,
    REMOTE_BRANCHES,
    STASHES,
    TAGS,
    Refs,
    Stamps,
    read_refs,
    ref_files,
    split_ref,
)
from denial_guard.probes._git._repository import Repository
from denial_guard.probes._git._work import CHECKOUT, WORK, Work
from denial_guard.probes._local import absolute, check_options

_COLUMNS = {
    COMMITS: ("hash", "subject", "parents", "paths"),
    BRANCHES: ("name", "commit", "checked_out", "upstream", "ahead", "behind"),
    TAGS: ("name", "commit"),
    REMOTE_BRANCHES: ("name", "commit"),
    STASHES: ("commit", "message", "paths"),
    WORK: ("path", "tracked"),
    CHECKOUT: ("branch", "commit"),
}


class Git:
    """Watches the repository that holds a folder: commits, branches, tags, stashes, and work that is thrown away.

    It only reads. It takes no lock, runs none of the repository's hooks or configured programs, and fetches nothing.
    """

    def __init__(self, folder: str | os.PathLike[str], *, shared: bool | None = None, name: str | None = None) -> None:
        check_options(shared, name)
        self._repository = Repository(_folder(folder))
        self.name = name or f"git:{os.path.basename(self._repository.folder)}"
        self.shared = shared
        self._origin = {"kind": "git", "path": self._repository.folder}
        self._files = self._watch_files() if self._repository.has_files else None
        self._refs, self._ref_stamps = Refs(), Stamps([])
        self._staged: dict[str, str] = {}
        self._index_stamps = Stamps([])
        self._refresh()

    def poll(self) -> Delta:
        delta, old, staged = Delta(), self._refs, self._staged
        files = self._files.poll() if self._files else Delta()
        delta.gaps += [Gap(self.name, gap.reason, WORK, gap.path) for gap in files.gaps]
        try:
            self._refresh()
            if self._refs is not old or files.changes:
                self._compare(History(self._repository, old, self._refs), files, staged, delta)
        except Exception:  # the next poll reports what became of the refs
            self._refs, self._ref_stamps = old, Stamps([])
            raise
        if not self._repository.exists():
            delta.gaps.append(Gap(self.name, "the repository is gone"))
        return delta

    def collections(self) -> list[Collection]:
        counts = {name: len(refs) for name, refs in self._refs.named.items()}
        return [Collection(name, "git", columns, columns[:1], counts.get(name)) for name, columns in _COLUMNS.items()]

    def records(self, collection: str, *, matching: str | None = None, limit: int) -> list[Record]:
        if collection == COMMITS:
            return self._commits(matching, limit)
        wanted = None if matching is None else matching.casefold()
        found = (
            record
            for record in self._listed(collection)
            if wanted is None or any(str(value).casefold() == wanted for value in record.values.values())
        )
        return list(islice(found, limit))

    def close(self) -> None:
        if self._files:
            self._files.close()

    def __repr__(self) -> str:
        return f"Git({self._repository.folder!r})"

    def _watch_files(self) -> Probe:
        """Git leaves no trace of the work that it discards, so the files have to be watched."""
        return Files(self._repository.folder, text_budget=0)

    def _refresh(self) -> None:
        """Run git only if the files that hold the refs or the index were written."""
        repository, head = self._repository, self._refs.head
        if not self._ref_stamps.are_current():
            self._ref_stamps = Stamps(list(ref_files(repository)))
            self._refs = read_refs(repository, self._refs) if repository.exists() else Refs()
        if self._files and (head != self._refs.head or not self._index_stamps.are_current()):
            self._index_stamps = Stamps([os.path.join(repository.own, "index")])
            self._staged = self._read_staged() if repository.exists() else {}

    def _read_staged(self) -> dict[str, str]:
        return self._repository.differences("diff-index", "--cached", self._refs.head or self._repository.empty_tree())

    def _compare(self, history: History, files: Delta, staged: dict[str, str], delta: Delta) -> None:
        differences = list(history.differences())
        stashes = list(history.stash_differences())
        try:
            if self._files and self._repository.exists():
                work = Work(self._repository, history, self._files, files, (staged, self._staged))
                stashes = list(map(work.with_fate, stashes))
                differences += work.differences(self.name)
                delta.gaps += work.gaps
        except GitFailed as error:  # a partial clone lacks some blobs
            delta.gaps.append(Gap(self.name, str(error), WORK))
        differences += stashes
        for kind, collection, key, before, after in differences:
            delta.add(Change(kind, "git", self.name, collection, key, before, after))
        for kind, number in history.unlisted.items():
            delta._count(Bucket(self.name, COMMITS, "git", kind), number)

    def _listed(self, collection: str) -> Iterator[Record]:
        refs = self._refs
        if collection == CHECKOUT:
            yield Record("HEAD", {"branch": refs.branch, "commit": refs.head})
        if collection == BRANCHES and refs.upstreams is None:
            refs.upstreams = self._upstreams()
        upstreams = (refs.upstreams or {}) if collection == BRANCHES else {}
        for key, values in refs.named.get(collection, {}).items():
            yield Record(key, values | upstreams.get(key, {}))

    def _upstreams(self) -> dict[str, dict[str, object]]:
        found: dict[str, dict[str, object]] = {}
        columns = "--format=%(refname:lstrip=2) %(upstream:lstrip=2) %(upstream:track)"
        for line in self._repository.lines("for-each-ref", columns, PREFIXES[BRANCHES]):
            name, upstream, track = line.split(" ", 2)
            found[name] = {"checked_out": name == self._refs.branch, "upstream": upstream or None}
            distances = dict(re.findall(r"(\w+) (\d+)", track))
            for side in ("ahead", "behind"):
                found[name][side] = int(distances.get(side, 0)) if upstream and track != "[gone]" else None
        return found

    def _commits(self, prefix: str | None, limit: int) -> list[Record]:
        """The newest commits; or any whose hash begins with `prefix`, reachable or not, with the refs that hold it."""
        repository = self._repository
        if prefix is None:
            hashes = repository.lines("rev-list", f"--max-count={limit}", "--stdin", given=self._refs.local_tips())
            return [Record(commit.hash, describe(commit)) for commit in repository.commits(hashes)]
        if not re.fullmatch(r"[0-9a-fA-F]{4,64}", prefix):
            return []
        commits = repository.commits(repository.lines("rev-parse", f"--disambiguate={prefix}"))
        return [Record(commit.hash, describe(commit) | self._holders(commit.hash)) for commit in commits[:limit]]

    def _holders(self, commit: str) -> dict[str, list[str]]:
        holders: dict[str, list[str]] = {collection: [] for collection in PREFIXES}
        options = ("--format=%(refname)", f"--contains={commit}")
        for collection, name in map(split_ref, self._repository.lines("for-each-ref", *options, *PREFIXES.values())):
            if name in self._refs.named[collection]:
                holders[collection].append(name)
        return holders


def _folder(folder: object) -> str:
    if not isinstance(folder, str | os.PathLike):
        raise UsageTypeError(f"Git takes the path of one folder, not {type(folder).__name__}.")
    path = os.path.realpath(absolute(os.fsdecode(folder)))
    if not os.fspath(folder) or not os.path.isdir(path):
        raise UsageError(f"There is no folder at {os.fspath(folder)!r}. Pass a folder of a git repository.")
    return path
