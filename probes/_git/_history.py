"""From the refs before and after to changes of commits, branches, tags and stashes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from denial_guard.model._change import MAX_PER_BUCKET, ChangeKind
from denial_guard.probes._git._refs import BRANCHES, PREFIXES, REMOTE_BRANCHES, STASHES, TAGS, Refs, Values
from denial_guard.probes._git._repository import Commit, Repository

COMMITS = "commits"

#: Each ref that moved costs a few runs of git, and one fetch may move thousands.
_MAX_DESCRIBED = 50
_MAKES_A_COMMIT = re.compile(
    r"(commit|revert|cherry-pick|am)\b|[^:]*(\((pick|reword|edit|squash|fixup|continue)\):|: Merge made by)"
)


class Difference(NamedTuple):
    kind: ChangeKind
    collection: str
    key: str
    before: Values | None
    after: Values | None


class History:
    """What became of the refs between two polls."""

    def __init__(self, repository: Repository, old: Refs, new: Refs) -> None:
        self._repository, self.old, self.new = repository, old, new
        self.moves = new.moves_since(old)
        readable = new is not old and repository.exists()
        self._gained = repository.between(new.local_tips(), old.local_tips()) if readable else []
        self._created = repository.commits(self._gained[:MAX_PER_BUCKET])[::-1]
        self._lost = self._between(old.local_tips(), new.local_tips()) if readable else []
        #: Commits that count as changes, but are too many to list.
        self.unlisted = {
            ChangeKind.CREATED: len(self._gained[MAX_PER_BUCKET:]),
            ChangeKind.DELETED: len(self._lost[MAX_PER_BUCKET:]),
        }

    def differences(self) -> Iterator[Difference]:
        moves = self._all_moves()
        made = {hash for hash, message in moves if _MAKES_A_COMMIT.match(message)}
        for commit in self._created:
            values = describe(commit) | {"made_here": commit.hash in made if moves else None}
            yield Difference(ChangeKind.CREATED, COMMITS, commit.hash, None, values)
        for commit in self._repository.commits(self._lost[:MAX_PER_BUCKET]):
            values = describe(commit) | {"kept": self._keeper(commit)}
            yield Difference(ChangeKind.DELETED, COMMITS, commit.hash, values, None)
        for collection in PREFIXES:
            for number, difference in enumerate(self._of_refs(collection)):
                yield self._described(difference) if number < _MAX_DESCRIBED else difference

    def stash_differences(self) -> Iterator[Difference]:
        for stash in self.stashes(ChangeKind.CREATED):
            yield Difference(ChangeKind.CREATED, STASHES, stash["commit"], None, stash)
        for stash in self.stashes(ChangeKind.DELETED):
            yield Difference(ChangeKind.DELETED, STASHES, stash["commit"], stash, None)

    def committed_paths(self) -> set[str]:
        """The paths of the commits that `git commit` made, as opposed to those that were merged or fetched."""
        made = {hash for hash, message in self.moves if message.startswith("commit") and "(merge):" not in message}
        return {path for commit in self._created if commit.hash in made for path in commit.paths}

    def stashes(self, kind: ChangeKind) -> list[Values]:
        """Those that were created, or deleted."""
        old, new = self.old.named[STASHES], self.new.named[STASHES]
        these, others = (new, old) if kind is ChangeKind.CREATED else (old, new)
        return [values for hash, values in these.items() if hash not in others]

    def _between(self, tips: Iterable[str], without: Iterable[str]) -> list[str]:
        """As `Repository.between`, with no run of git where the commits that were just created give the answer."""
        parents, stops = {commit.hash: commit.parents for commit in self._created}, set(without)
        starts = set(tips) - stops
        if starts <= {parent for stop in stops for parent in parents.get(stop, ())}:
            return []
        if len(starts) == len(stops) == 1 and all(parents.get(start) == tuple(stops) for start in starts):
            return list(starts)
        return self._repository.between(starts, stops)

    def _all_moves(self) -> list[tuple[str, str]]:
        """HEAD's, and those of the other branches that gained commits: one may be checked out in another worktree."""
        created = {commit.hash for commit in self._created}
        branches = self.new.named[BRANCHES].items()
        others = [name for name, values in branches if values["commit"] in created and name != self.new.branch]
        logs = (self._repository.reflog(f"refs/heads/{name}", len(created)) for name in others[:_MAX_DESCRIBED])
        return [*self.moves, *((hash, message) for log in logs for hash, _, message in log)]

    def _of_refs(self, collection: str) -> Iterator[Difference]:
        old, new = dict(self.old.named[collection]), self.new.named[collection]
        for name, after in new.items():
            if name in old:
                if (before := old.pop(name)) != after:
                    yield Difference(ChangeKind.UPDATED, collection, name, before, after)
            elif collection == BRANCHES and (former := self._former_name(name)) in old:
                yield Difference(ChangeKind.MOVED, collection, name, old.pop(former), after)
            else:
                yield Difference(ChangeKind.CREATED, collection, name, None, after)
        yield from (Difference(ChangeKind.DELETED, collection, name, before, None) for name, before in old.items())

    def _former_name(self, branch: str) -> str:
        if gone := self.old.named[BRANCHES].keys() - self.new.named[BRANCHES].keys():
            messages = {message for *_, message in self._repository.reflog(f"refs/heads/{branch}")}
            for name in gone:
                if f"Branch: renamed refs/heads/{name} to refs/heads/{branch}" in messages:
                    return name
        return ""

    def _described(self, difference: Difference) -> Difference:
        _, collection, name, before, after = difference
        if not self._repository.exists():
            return difference
        if before and not after:
            others = self.new.local_tips() | self.new.tips(REMOTE_BRANCHES)
            lost = len(self._repository.between([before["commit"]], others))
            is_pruned = not lost and before["commit"] not in others and not self._repository.commits([before["commit"]])
            before = before | {"lost": None if is_pruned else lost}
        elif before and after and collection != TAGS:
            gained = len(self._between([after["commit"]], [before["commit"]]))
            dropped = self._between([before["commit"]], [after["commit"]])
            after = after | {"fast_forward": not dropped, "gained": gained}
        if after and collection == REMOTE_BRANCHES:
            after = after | {"by": self._mover(name, before["commit"] if before else None)}
        return difference._replace(before=before, after=after)

    def _mover(self, name: str, since: str | None) -> str | None:
        """Whether a push or a fetch moved a remote branch. A push counts even if a fetch came after it."""
        words = set()
        for hash, _, message in self._repository.reflog(f"refs/remotes/{name}", _MAX_DESCRIBED):
            if hash == since or message.startswith("remote: renamed"):
                break
            words.add("push" if message == "update by push" else message.partition(" ")[0].rstrip(":"))
        return "push" if "push" in words else "fetch" if words & {"fetch", "pull"} else None

    def _keeper(self, commit: Commit) -> str | None:
        """Where the work of a commit that is no longer reachable lives on."""
        if commit.authorship in self._rewrites:
            return "rewritten"
        return None if commit.hash in self._on_no_remote else "remote"

    @cached_property
    def _rewrites(self) -> set[str]:
        """A rebase that stopped at a conflict made its first commits before this poll, so look along the branches."""
        old, new = self.old.named[BRANCHES], self.new.named[BRANCHES]
        moved = [name for name in old.keys() & new.keys() if old[name] != new[name]]
        gained = self._repository.between((new[n]["commit"] for n in moved), (old[n]["commit"] for n in moved))
        return {commit.authorship for commit in (*self._created, *self._repository.commits(gained[:MAX_PER_BUCKET]))}

    @cached_property
    def _on_no_remote(self) -> set[str]:
        return set(self._repository.between(self._lost, self.new.local_tips() | self.new.tips(REMOTE_BRANCHES)))


def describe(commit: Commit) -> Values:
    return {"hash": commit.hash, "subject": commit.subject, "parents": [*commit.parents], "paths": [*commit.paths]}
