"""Calls whose work was not committed when they ended, as in a request-scoped transaction."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Delta, Gap, bucket_of
from denial_guard.model._probe import Collection
from denial_guard.model._unflushed import holds

#: Past either limit, a call keeps its gap and is no longer matched with what is committed.
MAX_WAITING = 64
MAX_SECONDS = 60


@dataclass(eq=False)
class _Waiting:
    call: Call
    gap: Gap
    #: Changes have shown that could not be placed, or may show yet.
    in_doubt: bool
    #: Some of its work has shown.
    found: bool = False
    #: An ORM session still held some of its work just before the last poll.
    held: bool = False
    since: float = field(default_factory=time.time)


class LateCommits:
    """Gives such calls of one source their changes when those show, and then takes back their gaps."""

    def __init__(self) -> None:
        self._waiting: deque[_Waiting] = deque(maxlen=MAX_WAITING)

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, call: Call, gap: Gap, *, in_doubt: bool = False) -> None:
        self._waiting.append(_Waiting(call, gap, in_doubt))

    def before_poll(self) -> None:
        for waiting in self._waiting:
            waiting.held = holds(waiting.call)

    def claim(
        self,
        delta: Delta,
        open_calls: Sequence[Call],
        collections: Mapping[str, Collection],
        is_shared: Callable[[str], bool],
    ) -> tuple[dict[Call, Delta], Delta]:
        """The changes that each waiting call's arguments name, and the rest.

        The application may have written in the same transaction, so timing alone gives a call nothing. Changes that
        go to an open call of the same session anyway are left to it.
        """
        from denial_guard.recording.attribution import Tie, tie

        everyone = (*open_calls, *(waiting.call for waiting in self._waiting))
        sighting = Sighting(delta, contested=True, overlapping=tuple(call._as_stand_in() for call in everyone))
        sessions = {call.session_id for call in open_calls}
        claimed: dict[Call, Delta] = {}
        rest = Delta()
        for change in delta.changes:
            needed = Tie.EXACT if is_shared(change.collection) else Tie.LOOSE
            owner = next((w for w in self._waiting if tie(w.call, change, sighting, collections) >= needed), None)
            if owner:
                owner.found = True
            moves = owner and sessions != {owner.call.session_id}
            (claimed.setdefault(owner.call, Delta()) if owner and moves else rest).add(change)
        for bucket in delta._unlisted():
            owners = [part for part in claimed.values() if bucket in part._tally]
            alone = len(owners) == 1 and all(bucket_of(change) != bucket for change in rest.changes)
            (owners[0] if alone else rest)._take_unlisted(delta, bucket)
        for waiting in self._waiting:
            waiting.in_doubt |= bool(rest._tally) and sessions != {waiting.call.session_id}
        return claimed, rest

    def after_poll(self, delta: Delta) -> None:
        """Stop waiting for the calls whose work is in, or never will be."""
        if any(not (gap.collection or gap.path) for gap in delta.gaps):
            return
        for waiting in list(self._waiting):
            call = waiting.call
            over = not waiting.held and (waiting.found or not delta.uncommitted)
            if over and (waiting.found or not waiting.in_doubt):
                call.gaps[:] = [gap for gap in call.gaps if gap != waiting.gap]
            if over or time.time() > waiting.since + MAX_SECONDS:
                self._waiting.remove(waiting)
