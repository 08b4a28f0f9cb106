"""A probe as the guard holds it: under a unique name, with every failure turned into a gap."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from denial_guard.calls.sql._intent import sql_of
from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Delta, Gap
from denial_guard.model._context import Probing
from denial_guard.model._errors import GuardError, UsageError, UsageTypeError
from denial_guard.model._probe import Collection, Probe, Record
from denial_guard.recording._activity import Owners
from denial_guard.recording._observers import log

T = TypeVar("T")

#: Other calls wait while changes are examined.
_MAX_EXAMINED = 500
_MEMBERS = ("name", "poll", "collections", "records", "close")


class Source:
    """Used only under the recorder's lock."""

    def __init__(self, probe: Probe, name: str) -> None:
        self.probe = probe
        self.name = name
        self.shared: bool | None = getattr(probe, "shared", None)
        #: The collections that something other than a call was seen to change.
        self.learned_shared: set[str] = set()
        #: What the last poll could not see.
        self.gaps: list[Gap] = []
        #: While a write transaction is open, those who had a call open when it was first seen.
        self.uncommitted_by: Owners | None = None
        self._closed = False

    def is_shared(self, collection: str) -> bool:
        return collection in self.learned_shared if self.shared is None else self.shared

    def learn_from_overlap(self, sighting: Sighting) -> None:
        """Look for other writers among overlapping sessions: a busy guard may never see a moment with no call open."""
        buckets = sighting.delta._tally
        if self.shared is not None or sum(buckets.values()) > _MAX_EXAMINED:
            return
        if all(self.is_shared(bucket.collection) or bucket.kind == "updated" for bucket in buckets):
            return
        if all(sql_of(call).statements for call in sighting.overlapping):
            from denial_guard.recording.attribution import written_by_others

            collections = {collection.name: collection for collection in self.collections() or ()}
            with suppress(Exception):  # a value that cannot be compared teaches nothing
                self.learned_shared |= written_by_others(sighting, collections) if collections else set()

    def poll(self) -> Delta:
        try:
            if self._closed:
                raise GuardError("the guard is closed")
            with Probing():
                delta = self.probe.poll()
            if not isinstance(delta, Delta):
                raise GuardError(f"the probe's poll() returned {type(delta).__name__}, not a Delta")
            if self.name != self.probe.name:
                delta = _renamed(delta, self.name)
        except Exception as error:
            delta = Delta()
            delta.gaps.append(self.failure(error))
        self.gaps = delta.gaps
        return delta

    def gaps_after(self, call: Call) -> list[Gap]:
        """What the probe may have missed of a call that is ending. Asked right after a poll."""
        if self._closed:
            return []
        gaps = []
        if self.uncommitted_by and call.error is None and _may_write(call) and not self._saw_work_of(call):
            gaps.append(Gap(self.name, "a write transaction was still open when the call ended"))
        if hook := getattr(self.probe, "_gaps_after", None):
            try:
                with Probing():
                    gaps += [replace(gap, source=self.name) for gap in hook(call)]
            except Exception as error:
                gaps.append(self.failure(error))
        return gaps

    def gaps_closed(self) -> list[tuple[Call, Gap]]:
        """Those of the probe's own `gaps_after` that the last poll has made good."""
        hook = getattr(self.probe, "_gaps_closed", tuple)
        return [(call, replace(gap, source=self.name)) for call, gap in hook()]

    def collections(self) -> list[Collection] | None:
        return self._listed(self.probe.collections)

    def records(self, collection: str, matching: str | None, limit: int) -> list[Record] | None:
        return self._listed(lambda: self.probe.records(collection, matching=matching, limit=limit))

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        try:
            with Probing():
                self.probe.close()
        except Exception as error:
            log.warning("Closing %s failed with %s", self.name, type(error).__name__)

    def failure(self, error: BaseException) -> Gap:
        # Only the library's own messages are known to hold no content and no password.
        reason = str(error) if isinstance(error, GuardError) else f"the probe raised {type(error).__name__}"
        return Gap(self.name, reason)

    def _listed(self, read: Callable[[], Iterable[T]]) -> list[T] | None:
        if self._closed:
            return None
        try:
            with Probing():
                return list(read())
        except Exception:
            return None

    def _saw_work_of(self, call: Call) -> bool:
        """Whether some change here is the call's own, and not another writer's that came in meanwhile."""
        from denial_guard.recording.attribution import tie

        return any(
            not (sighting.contested or sighting.shared) or tie(call, change, sighting, {})
            for sighting in call._sightings
            for change in sighting.delta.changes
            if change.source == self.name
        )


def name_sources(probes: Sequence[Probe]) -> list[Source]:
    seen: Counter[str] = Counter()
    sources = []
    for probe in probes:
        _validate(probe)
        seen[probe.name] += 1
        sources.append(Source(probe, probe.name if seen[probe.name] == 1 else f"{probe.name}#{seen[probe.name]}"))
    if len({id(probe) for probe in probes}) < len(probes):
        raise UsageError("The same probe was given twice. Pass each probe once.")
    return sources


def _validate(probe: object) -> None:
    missing = [member for member in _MEMBERS if not hasattr(probe, member)]
    if isinstance(probe, type):
        raise UsageTypeError(f"Guard takes probes, not the class {probe.__name__}. Pass {probe.__name__}(...).")
    if "poll" in missing:
        raise UsageTypeError(
            f"Guard takes probes, not {type(probe).__name__}. Pass Files(folder), SQLite(path), Postgres(dsn) or "
            "State(read), from denial_guard.probes, each as an argument of its own."
        )
    if missing:
        raise UsageTypeError(f"{type(probe).__name__} is not a whole probe: it lacks {', '.join(missing)}.")


def _may_write(call: Call) -> bool:
    return not call.read_only and (sql_of(call).may_write or not sql_of(call).statements)


def _renamed(delta: Delta, name: str) -> Delta:
    renamed = Delta()
    renamed.uncommitted = delta.uncommitted
    renamed.gaps = [replace(gap, source=name) for gap in delta.gaps]
    renamed._tagged = {call_id: _renamed(part, name) for call_id, part in delta._tagged.items()}
    for change in delta.changes:
        renamed.add(replace(change, source=name))
    for bucket in delta._unlisted():
        renamed._take_unlisted(delta, bucket, name)
    return renamed
