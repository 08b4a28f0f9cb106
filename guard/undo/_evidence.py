"""The changes that are known to be a session's own, and a count of those that are not."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from denial_guard.ledger._images import Image, changes_in, holds_rows, load_rows
from denial_guard.ledger._session_changes import Images, Poll, SessionChanges
from denial_guard.model import _probe
from denial_guard.model._change import Bucket, Change, Columns, Gap, Subject, bucket_of
from denial_guard.model._redacted import is_redacted
from denial_guard.rendering._phrases import counted
from denial_guard.undo._ownership import Ownership
from denial_guard.undo._plan import Step

UNOWNED = "others were writing too, and nothing shows that the session did this"
UNKEPT = "the ledger has only the count"
#: These only restate what happened to files and refs.
_RESTATED = ("uncommitted work", "checkout", "commits")


class Rows(NamedTuple):
    """Changes of one kind to one table."""

    poll: str
    bucket: Bucket
    columns: Columns
    before: Sequence[Image | None]
    after: Sequence[Image | None]
    #: Whether some value may have been redacted.
    blanked: bool


@dataclass
class Evidence:
    """What some calls of a session did to one store. Each subject is read once."""

    session: SessionChanges
    calls: Collection[str]
    polls: list[Poll]
    #: The tables as they are now, by which a cascade is traced to the call that set it off.
    tables: Callable[[], Mapping[str, _probe.Collection]] = dict
    _left: Counter[tuple[Bucket, str]] = field(default_factory=Counter)

    def changes(self, *subjects: Subject) -> Iterator[list[Change]]:
        """Poll by poll, in order."""
        for owner, listed, images in self._parts(subjects):
            yield [*listed, *(change for record in images for change in self._unlisted(owner, record))]

    def rows(self) -> Iterator[Rows]:
        for owner, listed, images in self._parts(["row"]):
            yield from _as_rows(owner.poll.id, listed, owner.poll.blanked)
            for record in images:
                if not owner.is_in_doubt(record.bucket) and holds_rows(body := self.session.body(record.seq)):
                    yield Rows(owner.poll.id, record.bucket, *load_rows(body))
                else:
                    yield from _as_rows(owner.poll.id, self._unlisted(owner, record), blanked=True)

    def leave(self, bucket: Bucket, reason: str, number: int = 1) -> None:
        self._left[bucket, reason] += number

    def leave_all(self, reason: str) -> None:
        for poll in self.polls:
            for bucket, number in poll.tally.items():
                self.leave(bucket, reason, number)

    @property
    def gaps(self) -> list[Gap]:
        return [gap for call in self.calls for gap in self.session.calls[call].gaps]

    @property
    def leaves_losses(self) -> bool:
        """Whether some values that the session destroyed cannot come back."""
        return any(n > 0 and b.kind != "created" and why != UNOWNED for (b, why), n in self._left.items())

    def left(self) -> list[Step]:
        return [
            Step(bucket.collection, "", _told(bucket, number), "left", reason, count=number)
            for (bucket, reason), number in self._left.items()
            if number > 0 and not (bucket.subject == "git" and bucket.collection in _RESTATED)
        ]

    def _parts(self, subjects: Collection[Subject]) -> Iterator[tuple[Ownership, list[Change], list[Images]]]:
        """For each poll, the session's own listed changes, and the records that hold more."""
        for poll in self.polls:
            missing = Counter({bucket: n for bucket, n in poll.tally.items() if bucket.subject in subjects})
            if not missing:
                continue
            owner = Ownership(self.session, poll, self.calls, self.tables)
            listed = [change for change in owner.listed if change.subject in subjects]
            images = [record for record in self.session.images[poll.id] if record.bucket.subject in subjects]
            missing.subtract(map(bucket_of, listed))
            for record in images:
                missing[record.bucket] -= record.size
            for bucket, number in missing.items():
                self.leave(bucket, UNKEPT, number)
            yield owner, self._own(owner, listed), images

    def _unlisted(self, owner: Ownership, record: Images) -> list[Change]:
        return self._own(owner, changes_in(record.bucket, self.session.body(record.seq)))

    def _own(self, owner: Ownership, changes: Iterable[Change]) -> list[Change]:
        own = []
        for change in changes:
            if owner.is_own(change):
                own.append(change)
            else:
                self.leave(bucket_of(change), UNOWNED)
        return own


def _told(bucket: Bucket, number: int) -> str:
    noun = {"schema": "schema object", "git": "ref"}.get(bucket.subject, bucket.subject)
    return f"{counted(number, noun)} {bucket.kind}"


def _as_rows(poll: str, changes: Iterable[Change], blanked: bool) -> Iterator[Rows]:
    alike: defaultdict[tuple[Bucket, Columns], list[Any]] = defaultdict(list)
    for change in changes:
        before, after = change.before or {}, change.after or {}
        pair = change._exact or (list(before.values()) or None, list(after.values()) or None)
        alike[bucket_of(change), Columns(tuple(before), tuple(after), ())].append(pair)
    for (bucket, columns), pairs in alike.items():
        befores, afters = zip(*pairs, strict=True)
        yield Rows(poll, bucket, columns, befores, afters, blanked and is_redacted(pairs))
