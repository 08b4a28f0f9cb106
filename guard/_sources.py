"""A probe as the guard holds it: under a unique name, with every failure turned into a gap."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from denial_guard._calls import Call
from denial_guard._changes import Delta, Gap
from denial_guard._errors import GuardError, UsageTypeError
from denial_guard._probe import Collection, Probe, Record


class Source:
    def __init__(self, probe: Probe, name: str) -> None:
        self.probe = probe
        self.name = name
        self.shared: bool | None = getattr(probe, "shared", None)
        #: What the last poll could not see.
        self.gaps: list[Gap] = []
        self._uncommitted = False

    def poll(self) -> Delta:
        try:
            delta = self.probe.poll()
            if self.name != self.probe.name:
                delta = _renamed(delta, self.name)
            self.gaps, self._uncommitted = delta.gaps, delta.uncommitted
        except Exception as error:
            delta = Delta()
            delta.gaps.append(self._failure(error))
            self.gaps, self._uncommitted = delta.gaps, False
        return delta

    def gaps_after(self, call: Call) -> list[Gap]:
        """What the probe may have missed of a call that is ending. Asked right after a poll."""
        gaps = []
        if self._uncommitted and call.error is None and not self._saw_changes_in(call) and _may_write(call):
            gaps.append(Gap(self.name, "a write transaction was still open when the call ended"))
        if hook := getattr(self.probe, "_gaps_after", None):
            try:
                gaps += [replace(gap, source=self.name) for gap in hook(call)]
            except Exception as error:
                gaps.append(self._failure(error))
        return gaps

    def collections(self) -> list[Collection] | None:
        try:
            return list(self.probe.collections())
        except Exception:
            return None

    def records(self, collection: str, matching: str | None, limit: int) -> list[Record] | None:
        try:
            return list(self.probe.records(collection, matching=matching, limit=limit))
        except Exception:
            return None

    def _saw_changes_in(self, call: Call) -> bool:
        return any(bucket.source == self.name for sighting in call._sightings for bucket in sighting.delta._tally)

    def _failure(self, error: Exception) -> Gap:
        # Only the library's own messages are known to hold no content and no password.
        return Gap(
            self.name, str(error) if isinstance(error, GuardError) else f"the probe raised {type(error).__name__}"
        )


def name_sources(probes: Sequence[Probe]) -> list[Source]:
    seen: Counter[str] = Counter()
    sources = []
    for probe in probes:
        if isinstance(probe, type) or not isinstance(probe, Probe):
            raise UsageTypeError(
                f"Guard takes probes, not {type(probe).__name__}. "
                "Pass Files(folder), SQLite(path), Postgres(dsn) or State(read), from denial_guard.probes."
            )
        seen[probe.name] += 1
        sources.append(Source(probe, probe.name if seen[probe.name] == 1 else f"{probe.name}#{seen[probe.name]}"))
    return sources


def _may_write(call: Call) -> bool:
    return not call.read_only and (call._intent.may_write or not call._intent.statements)


def _renamed(delta: Delta, name: str) -> Delta:
    renamed = Delta()
    renamed.uncommitted = delta.uncommitted
    renamed.gaps = [replace(gap, source=name) for gap in delta.gaps]
    renamed._tagged = {call_id: _renamed(part, name) for call_id, part in delta._tagged.items()}
    for change in delta.changes:
        renamed.add(replace(change, source=name))
    for bucket, number in delta._unlisted().items():
        renamed._count(bucket._replace(source=name), number)
    return renamed
