"""A bounded trace of recent changes, from which a session learns what others did meanwhile."""

from __future__ import annotations

import time
from collections import OrderedDict, defaultdict, deque
from dataclasses import dataclass, replace

from denial_guard.model._change import Bucket, Change, Delta, bucket_of

#: The sessions with a call open. None stands for no call at all, or a call outside any session.
Owners = frozenset[str | None]
NOBODY: Owners = frozenset({None})

MAX_ACTIVITIES = 2_000
MAX_SAMPLES = 20_000
MAX_SAMPLES_EACH = 200
MAX_SUMMARIES = 10_000


@dataclass(frozen=True, slots=True)
class Activity:
    """Changes of one kind to one collection. If `count` is more than there are samples, the rest may be anything."""

    #: When they were seen. They were made at some time since the poll before.
    at: float
    owners: Owners
    bucket: Bucket
    count: int
    samples: tuple[Change, ...]


class ActivityLog:
    """Keeps the newest activity in detail, and of the rest only when each bucket last changed."""

    def __init__(self) -> None:
        self._recent: deque[Activity] = deque()
        self._samples = 0
        #: For each bucket, the last activity to be forgotten, and the last before it that had other owners.
        self._forgotten: OrderedDict[Bucket, tuple[Activity, ...]] = OrderedDict()

    def add(self, delta: Delta, owners: Owners) -> None:
        samples: defaultdict[Bucket, list[Change]] = defaultdict(list)
        for change in delta.changes:
            kept = samples[bucket_of(change)]
            if len(kept) < MAX_SAMPLES_EACH:
                kept.append(_without_text(change))
        # In order even if the clock is set back, since a search stops at the first entry that is too old.
        at = max(time.time(), self._recent[-1].at if self._recent else 0.0)
        for bucket, count in delta._tally.items():
            self._recent.append(Activity(at, owners, bucket, count, tuple(samples[bucket])))
            self._samples += len(samples[bucket])
        while len(self._recent) > MAX_ACTIVITIES or self._samples > MAX_SAMPLES:
            self._forget(self._recent.popleft())

    def of_others(self, session_id: str, since: float) -> list[Activity]:
        found: list[Activity] = []
        for activity in reversed(self._recent):
            if activity.at < since:
                return found
            if session_id not in activity.owners:
                found.append(activity)
        for last, *earlier in self._forgotten.values():
            # What came before `earlier` could have been anyone's.
            suspect = last if session_id not in last.owners else earlier[0] if earlier else None
            if suspect and suspect.at >= since:
                found.append(replace(suspect, owners=NOBODY))
        return found

    def _forget(self, activity: Activity) -> None:
        self._samples -= len(activity.samples)
        known = self._forgotten.pop(activity.bucket, ())
        earlier = known[1:] if known and known[0].owners == activity.owners else known[:1]
        self._forgotten[activity.bucket] = (replace(activity, samples=()), *earlier)
        if len(self._forgotten) > MAX_SUMMARIES:
            self._forgotten.popitem(last=False)


def _without_text(change: Change) -> Change:
    if change.subject != "file":
        return change
    before, after = (side and {**side, "text": None} for side in (change.before, change.after))
    return replace(change, before=before, after=after)
