"""The record of one tool call."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from denial_guard.model._change import Change, Delta, Gap
from denial_guard.model._conventions import Conventions
from denial_guard.model._rendered import rendered

#: The tag under which a probe counts the work of calls in other processes. They disturb a table, but have an owner.
ANOTHER_WORKER = "another worker"


def new_id() -> str:
    return os.urandom(16).hex()


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class Sighting:
    """What one probe saw change in one interval. The calls open in that interval share it."""

    delta: Delta
    #: Others may have made these changes: another session's call was open, or they may date from before the call.
    contested: bool = False
    #: The store itself named the call that made them.
    tagged: bool = False
    id: str = field(default_factory=new_id)
    #: Wall-clock time, which orders sightings across processes.
    at: float = field(default_factory=time.time)
    #: Stand-ins for all the calls that were open, if there were several.
    overlapping: tuple[Call, ...] = ()
    #: One of its collections was already known to have other writers. `Recorder.is_shared` may learn more later.
    shared: bool = False


@dataclass(eq=False, repr=False)
class Call:
    """One run of a tool, with everything that changed while it ran."""

    tool: str
    arguments: Mapping[str, Any]
    result: Any = None
    error: BaseException | None = None
    gaps: list[Gap] = field(default_factory=list)
    id: str = field(default_factory=new_id)
    session_id: str | None = None
    read_only: bool = False
    #: Seconds since the epoch. `ended_at` is None while the call runs, and for good if its process died.
    started_at: float = field(default_factory=time.time)
    ended_at: float | None = None
    #: Seconds that the guard added to the call.
    overhead: float = 0.0
    #: Whether observers may export keys, values, arguments and results.
    capture_content: bool = False
    #: Whether the result says that the call failed, by the tool's own `failed=`. None if the tool did not say.
    failed: bool | None = None
    #: `session_id`, if the application or its framework chose it, and None if the guard made it up.
    conversation_id: str | None = None
    _sightings: list[Sighting] = field(default_factory=list, init=False)
    #: The hash of the session's newest ledger record, once this call is stored.
    _ledger_head: str | None = field(default=None, init=False)
    #: The ids of the calls and agent runs inside which it was made.
    _within: frozenset[str] = field(default=frozenset(), init=False)
    _conventions: Conventions = field(default=Conventions(), init=False)
    _stand_in: Call | None = field(default=None, init=False)

    @property
    def changes(self) -> list[Change]:
        """The changes, in order, up to 2,000 of a kind to one collection and about 10,000 in all."""
        return self._delta().changes

    @property
    def counts(self) -> Counter[str]:
        """The exact number of changes of each kind."""
        counts: Counter[str] = Counter()
        for sighting in self._sightings:
            for bucket, number in sighting.delta._tally.items():
                counts[bucket.kind.value] += number
        return counts

    @property
    def truncated(self) -> bool:
        """Whether there were more changes than `changes` holds."""
        return len(self.changes) < self.counts.total()

    def receipt(self) -> str:
        """What the call changed, in plain sentences."""
        return str(rendered("_receipt", "call_receipt", self))

    def _delta(self) -> Delta:
        merged = Delta()
        for sighting in self._sightings:
            merged._merge(sighting.delta)
        return merged

    def _as_stand_in(self) -> Call:
        """This call without its changes. Were overlapping calls to hold each other, none would ever be freed."""
        if self._stand_in is None:
            self._stand_in = Call(
                self.tool, self.arguments, id=self.id, session_id=self.session_id, read_only=self.read_only
            )
            self._stand_in._conventions = self._conventions
            self._update_stand_in()
        return self._stand_in

    def _end(self, error: BaseException | None) -> None:
        self.error, self.ended_at = error, time.time()
        self._update_stand_in()

    def _update_stand_in(self) -> None:
        if twin := self._stand_in:
            twin.arguments, twin.result, twin.failed = self.arguments, self.result, self.failed
            twin.error = None if self.error is None else Exception()  # the real one's traceback holds this call
            twin.ended_at = self.ended_at

    def __repr__(self) -> str:
        error = f", error={type(self.error).__name__}" if self.error is not None else ""
        return f"Call(tool={self.tool!r}, counts={dict(self.counts)}, gaps={len(self.gaps)}{error})"
