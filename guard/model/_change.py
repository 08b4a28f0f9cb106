"""What probes observe: changes, and the gaps in their view."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from denial_guard.model._errors import reraise_signal
from denial_guard.model._rendered import rendered

Subject = Literal["row", "file", "folder", "schema", "git"]

#: The `collection` of every file and folder.
FILES = "files"
#: How many changes of one kind to one collection are kept, and how many in all. Counts stay exact past both.
MAX_PER_BUCKET = 2_000
MAX_CHANGES = 10_000
#: How many more of one poll's changes go to the ledger, and how many of those wait in memory at a time.
MAX_SPOOLED = 5_000_000
_BATCH = 2_000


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
    """One row, file, folder, schema object or git ref that differs between two polls."""

    kind: ChangeKind
    subject: Subject
    source: str
    collection: str
    key: Any = field(default=None, repr=False)
    before: Mapping[str, Any] | None = field(default=None, repr=False)
    after: Mapping[str, Any] | None = field(default=None, repr=False)
    #: What a restore needs beyond `before` and `after`. For a row of PostgreSQL, its `Pair` of lines.
    _exact: Any = field(default=None, repr=False, compare=False)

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


#: A row as a tuple of values, or as the line that PostgreSQL prints for it, less the parentheses.
Row = tuple[Any, ...] | bytes
Pair = tuple[Row | None, Row | None]


class Columns(NamedTuple):
    """The names of the fields on each side of a `Pair`, and of those that make the key."""

    before: tuple[str, ...]
    after: tuple[str, ...]
    key: tuple[str, ...]


class Batch(NamedTuple):
    """Changes past the cap: pairs of rows or, without `columns`, `Change` objects."""

    bucket: Bucket
    columns: Columns | None
    items: list[Any]


#: Puts a batch on disk, and returns a function that reads it back.
Spool = Callable[[Batch], Callable[[], Batch]]
#: Set during a poll whose every change is to reach a ledger.
spooling: ContextVar[Spool | None] = ContextVar("denial_guard.spooling", default=None)


class Delta:
    """What one poll found. It counts every change, lists a bounded number, and spools the rest for the ledger."""

    __slots__ = (
        "_kept",
        "_overflow",
        "_spool",
        "_spooled",
        "_tagged",
        "_tally",
        "_waiting",
        "changes",
        "gaps",
        "uncommitted",
    )

    def __init__(self) -> None:
        self.changes: list[Change] = []
        self.gaps: list[Gap] = []
        #: Set when a write transaction is open in the store, whose changes this poll could not see.
        self.uncommitted = False
        self._tally: dict[Bucket, int] = {}
        self._kept: dict[Bucket, int] = {}
        self._tagged: dict[str, Delta] = {}
        self._spool = spooling.get()
        self._overflow = 0
        self._waiting: dict[tuple[Bucket, Columns | None], list[Any]] = {}
        self._spooled: list[tuple[Bucket, Callable[[], Batch]]] = []

    def add(self, change: Change) -> None:
        """Count a change, and keep it while there is room."""
        bucket = bucket_of(change)
        if self._would_list(bucket):
            self.changes.append(change)
            self._kept[bucket] = self._kept.get(bucket, 0) + 1
            self._count(bucket, 1)
        else:
            self._add_unlisted(bucket, None, (change,))

    def _would_list(self, bucket: Bucket) -> bool:
        """Whether `add` would put a change in `changes`. If not, `_add_unlisted` takes rows at less cost."""
        kept = self._kept.get(bucket, 0)
        return kept == 0 or (kept < MAX_PER_BUCKET and len(self.changes) < MAX_CHANGES)

    def _has_room(self, bucket: Bucket) -> bool:
        """Whether a change would be listed or spooled. If not, a probe need not read it, and only calls `_count`."""
        return self._spool is not None or self._would_list(bucket)

    def _add_unlisted(self, bucket: Bucket, columns: Columns | None, items: Sequence[Pair] | Sequence[Change]) -> None:
        """Count some rows, a few thousand at most, and spool them if there is room."""
        self._count(bucket, len(items))
        if self._spool is None or not items:
            return
        self._waiting.setdefault((bucket, columns), []).extend(items)
        earlier, self._overflow = self._overflow, self._overflow + len(items)
        if earlier // _BATCH != self._overflow // _BATCH:
            self._flush()

    def _count(self, bucket: Bucket, number: int) -> None:
        if number:
            self._tally[bucket] = self._tally.get(bucket, 0) + number

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, {}
        if (spool := self._spool) is None:
            return
        try:
            for (bucket, columns), items in waiting.items():
                self._spooled.append((bucket, spool(Batch(bucket, columns, items))))
        except Exception as error:  # such as a full disk. The counts stay exact, and so show what was not kept
            reraise_signal(error)
            self._spool = None
        if self._overflow >= MAX_SPOOLED:
            self._spool = None

    def _batches(self) -> Iterator[tuple[Bucket, Callable[[], Batch]]]:
        self._flush()
        return iter(self._spooled)

    def _for_call(self, call_id: str) -> Delta:
        """The part of this poll that the store itself tagged as the work of one call."""
        return self._tagged.setdefault(call_id, Delta())

    def _unlisted(self) -> Counter[Bucket]:
        """The changes that were counted and are not in `changes`."""
        return Counter(self._tally) - Counter(self._kept)

    def _take_unlisted(self, other: Delta, bucket: Bucket, source: str | None = None) -> None:
        """Take over one bucket of another delta's unlisted changes, perhaps under another source's name."""
        mine = bucket._replace(source=source or bucket.source)
        self._count(mine, other._tally[bucket] - other._kept.get(bucket, 0))
        self._spooled += [(mine, read) for theirs, read in other._batches() if theirs == bucket]

    def _merge(self, other: Delta) -> None:
        for change in other.changes:
            self.add(change)
        for bucket in other._unlisted():
            self._take_unlisted(other, bucket)

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """A copy leaves the spool behind, which is an open file."""
        state = {name: getattr(self, name) for name in self.__slots__}
        return None, {**state, "_spool": None, "_spooled": [], "_waiting": {}}

    def __repr__(self) -> str:
        return f"Delta(changes={sum(self._tally.values())}, gaps={len(self.gaps)})"
