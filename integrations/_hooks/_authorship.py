"""Which changes in a project are the agent's.

Its user works in the same folder, and may save a file while a call runs or waits for permission. So no change is a
call's merely because it happened meanwhile. The call must name it, or run something that explains it.

A removal during a program of which nothing is known is only presumed to be the call's, and so is an edit during one
that edits in bulk. The ledger has it as the call's, so that it can be restored. The check has it as anyone's.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from denial_guard.integrations._hooks._intent import Intent
from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Bucket, Change, ChangeKind, Delta, bucket_of

_REMOVALS = (ChangeKind.DELETED, ChangeKind.MOVED)
#: They leave no trace in the repository of the files that they write.
_PATCHING_GIT = re.compile(r"apply|stash (?:apply|pop)")

#: Whether git may have just written a path.
ByGit = Callable[[str], bool]


class Author:
    """One open call, and what it has been credited with."""

    def __init__(self, call: Call, root: str, cwd: str | None) -> None:
        self.call, self.intent = call, Intent(call, root, cwd)
        self._presumed: set[Delta] = set()

    def explains(self, change: Change, by_git: ByGit) -> bool:
        """Whether it ran something that makes such changes without naming them."""
        intent = self.intent
        if change.kind in _REMOVALS and intent.removes:
            return True
        if change.subject == "git" or not intent.runs_git():
            return False
        return change.subject == "folder" or intent.runs_git(_PATCHING_GIT) or by_git(change.key)

    def may_explain(self, change: Change) -> bool:
        if change.kind in _REMOVALS:
            return self.intent.may_remove
        return (change.subject, change.kind) == ("file", ChangeKind.UPDATED) and self.intent.edits_in_bulk

    def take(self, delta: Delta, *, presumed: bool) -> Delta:
        """Its part of a poll."""
        part = delta._for_call(self.call.id)
        if presumed:
            self._presumed.add(part)
        return part

    def presumed(self) -> list[Sighting]:
        return [sighting for sighting in self.call._sightings if sighting.delta in self._presumed]

    def doubt(self, sightings: list[Sighting]) -> None:
        """Have the check count only those of these changes that the call's own words name. For an ended call."""
        self.call._sightings[:] = [
            replace(sighting, tagged=False, contested=True) if sighting in sightings else sighting
            for sighting in self.call._sightings
        ]


def credit(delta: Delta, authors: list[Author], ending: Author | None, by_git: ByGit) -> Delta:
    """Tag each change with the call that made it. `authors` are the open calls, and `ending` is among them.

    Only a call that is ending is known to have run: any other may be waiting for permission, or have been refused.
    """
    if not (authors and delta._tally):
        return delta
    credited = Delta()
    credited.gaps = delta.gaps
    last: dict[Bucket, Delta] = {}
    for change in delta.changes:
        author, presumed = _author_of(change, authors, ending, by_git)
        last[bucket_of(change)] = part = author.take(credited, presumed=presumed) if author else credited
        part.add(change)
    for bucket in delta._unlisted():  # they go with the rest, if all of those went to calls
        (credited if bucket in credited._tally else last.get(bucket, credited))._take_unlisted(delta, bucket)
    return credited


def _author_of(
    change: Change, authors: list[Author], ending: Author | None, by_git: ByGit
) -> tuple[Author | None, bool]:
    """Whose it is, if that can be told, and whether that is only presumed."""
    namers = [author for author in authors if author.intent.names(change)]
    sure = namers or [author for author in authors if author.explains(change, by_git)]
    candidates = sure or [author for author in authors if author.may_explain(change)]
    if len({author.call.session_id for author in candidates}) != 1:
        return None, False
    if ending in candidates:
        return ending, not sure
    # An edit is left to the library, which ties it once the call has ended well. But that cannot read a patch.
    first = candidates[0]
    return first if change.kind in _REMOVALS or "patch" in first.call.arguments else None, not namers
