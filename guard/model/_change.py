"""What probes observe: changes, and the gaps in their view."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from denial_guard.model._rendered import rendered

Subject = Literal["row", "file", "folder", "schema"]

#: The `collection` of every file and folder.
FILES = "files"
#: How many changes of one kind to one collection are kept, and how many in all. Counts stay exact past both.
MAX_PER_BUCKET = 2_000
MAX_CHANGES = 10_000


class ChangeKind(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    DELETED = "deleted"
    MOVED = "moved"


class Bucket(NamedTuple):
    """The unit in which changes are counted."""

    source: str
    collection: str
    subject: Subject
    kind: ChangeKind


@dataclass(frozen=True, slots=True)
class Change:
    """One row, file, folder or schema object that differs between two polls."""

    kind: ChangeKind
    subject: Subject
    source: str
    collection: str
    key: Any = field(default=None, repr=False)
    before: Mapping[str, Any] | None = field(default=None, repr=False)
    after: Mapping[str, Any] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if type(self.kind) is not ChangeKind:
            object.__setattr__(self, "kind", ChangeKind(self.kind))

    def diff(self) -> str:
        """The change in full, as text: the columns that differ, or a unified diff of a file's lines."""
        return str(rendered("_diffs", "diff", self))


def bucket_of(change: Change) -> Bucket:
    return Bucket(change.source, change.collection, change.subject, change.kind)


@dataclass(frozen=True, slots=True)
class Gap:
    """Something a probe could not see, and why.

    It covers the whole source, unless `collection` or, for files, `path` narrows it. `reason` is logged, so it
    must hold no password and no content.
    """

    source: str
    reason: str
    collection: str | None = None
    path: str | None = None

    def __str__(self) -> str:
        place = self.path or self.collection
        return f"{self.source}{f' ({place})' if place else ''}: {self.reason}"


class Delta:
    """What one poll found. It counts every change, and keeps a bounded number of them."""

    __slots__ = ("_kept", "_tagged", "_tally", "changes", "gaps", "uncommitted")

    def __init__(self) -> None:
        self.changes: list[Change] = []
        self.gaps: list[Gap] = []
        #: Set when a write transaction is open in the store, whose changes this poll could not see.
        self.uncommitted = False
        self._tally: dict[Bucket, int] = {}
        self._kept: dict[Bucket, int] = {}
        self._tagged: dict[str, Delta] = {}

    def add(self, change: Change) -> None:
        """Count a change, and keep it while there is room."""
        bucket = bucket_of(change)
        if self._has_room(bucket):
            self.changes.append(change)
            self._kept[bucket] = self._kept.get(bucket, 0) + 1
        self._count(bucket, 1)

    def _has_room(self, bucket: Bucket) -> bool:
        """Whether `add` would keep a change. If not, a probe may save the work of building it and call `_count`."""
        kept = self._kept.get(bucket, 0)
        return kept == 0 or (kept < MAX_PER_BUCKET and len(self.changes) < MAX_CHANGES)

    def _count(self, bucket: Bucket, number: int) -> None:
        if number:
            self._tally[bucket] = self._tally.get(bucket, 0) + number

    def _for_call(self, call_id: str) -> Delta:
        """The part of this poll that the store itself tagged as the work of one call."""
        return self._tagged.setdefault(call_id, Delta())

    def _unlisted(self) -> Counter[Bucket]:
        """The changes that were counted and not kept."""
        return Counter(self._tally) - Counter(self._kept)

    def _merge(self, other: Delta) -> None:
        for change in other.changes:
            self.add(change)
        for bucket, number in other._unlisted().items():
            self._count(bucket, number)

    def __repr__(self) -> str:
        return f"Delta(changes={sum(self._tally.values())}, gaps={len(self.gaps)})"
