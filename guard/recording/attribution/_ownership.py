"""Weighs what links a change to a call against what clears the call of it."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping
from functools import cached_property

from denial_guard.calls._failure import failed, row_counts
from denial_guard.calls.sql._intent import sql_of
from denial_guard.calls.sql._statement import ROW_VERBS, Statement
from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Change, ChangeKind
from denial_guard.model._errors import reraise_signal
from denial_guard.model._probe import Collection
from denial_guard.recording._observers import log
from denial_guard.recording.attribution._cascades import spread
from denial_guard.recording.attribution._git import GitCommands
from denial_guard.recording.attribution._keys import Keys
from denial_guard.recording.attribution._paths import Paths
from denial_guard.recording.attribution._statements import Statements
from denial_guard.recording.attribution._tie import Tie, best

#: Cascades and counts make a sighting's changes depend on each other, so all are tied at once, and kept by their `id`.
_tied: weakref.WeakKeyDictionary[Sighting, dict[object, dict[int, Tie]]] = weakref.WeakKeyDictionary()


def against_rivals(call: Call, change: Change, sighting: Sighting, collections: Mapping[str, Collection]) -> Tie:
    """The call's tie, unless an overlapping call of another session explains the change as well."""
    try:
        own = _alone(call, change, sighting, collections)
        rivals = [other for other in sighting.overlapping if other.session_id != call.session_id]
        if own and best(_alone(rival, change, sighting, collections) for rival in rivals) < own:
            return own
    except Exception as error:  # arguments, results and rows are the user's objects, and may refuse to be compared
        reraise_signal(error)
        log.warning("Attributing a change to %s failed with %s", call.tool, type(error).__name__)
    return Tie.NONE


def written_by_others(sighting: Sighting, listed: Callable[[], Mapping[str, Collection]]) -> set[str]:
    """The collections with a row created or deleted that no overlapping call's SQL accounts for.

    It is empty unless all that those calls do can be read, since any of them could otherwise have done it.
    """
    if not all(sql_of(call).statements for call in sighting.overlapping) or not (collections := listed()):
        return set()
    known = {name.lower() for name in collections}
    for call in sighting.overlapping:
        if any(statement.verb in ("unknown", "commit") for statement in sql_of(call).statements):
            return set()
        if not all(write.tables and known.issuperset(map(str.lower, write.tables)) for write in sql_of(call).writes):
            return set()  # a view or a partition, whose rows show under another name
    try:
        return {
            change.collection
            for change in sighting.delta.changes
            if change.subject == "row" and change.kind is not ChangeKind.UPDATED
            if not any(_alone(call, change, sighting, collections) for call in sighting.overlapping)
        }
    except Exception as error:  # a value that cannot be compared teaches nothing
        reraise_signal(error)
        return set()


def _alone(call: Call, change: Change, sighting: Sighting, collections: Mapping[str, Collection]) -> Tie:
    """The tie, if no other call is considered."""
    by_call = _tied.setdefault(sighting, {})
    version = (call.id, call.ended_at is None, bool(call._sightings), len(collections))
    if version not in by_call:
        by_call[version] = _Suspect(call, collections).ties(sighting)
    found = by_call[version].get(id(change))
    return _Suspect(call, collections).tie(change) if found is None else found


class _Suspect:
    def __init__(self, call: Call, collections: Mapping[str, Collection]) -> None:
        self._call, self._collections = call, collections
        self._cleared = call.read_only or failed(call)

    def ties(self, sighting: Sighting) -> dict[int, Tie]:
        changes = sighting.delta.changes
        ties = {id(change): self.tie(change) for change in changes}
        if Tie.EXACT in ties.values() and self._too_many(sighting, ties):
            ties = {change: min(tie, Tie.LOOSE) for change, tie in ties.items()}
        spread(changes, ties, self._collections, self._call._conventions)
        return ties

    def tie(self, change: Change) -> Tie:
        if self._cleared:
            return Tie.NONE
        if change.subject in ("file", "folder"):
            return self._paths.tie(change)
        if change.subject == "git":
            return self._git.tie(change)
        if sql_of(self._call).statements:
            return self._statements.tie(change)
        return Tie.NONE if self._counts == [0] else self._keys.tie(change)

    def _too_many(self, sighting: Sighting, ties: dict[int, Tie]) -> bool:
        """Whether more rows fit its SQL than it wrote, so that some of them, no knowing which, are another's."""
        limit = self._most_rows()
        if limit is None:
            return False
        fitting = sum(tie is Tie.EXACT for tie in ties.values())
        others = (other for other in self._call._sightings if other is not sighting)
        fitting += sum(self.tie(change) is Tie.EXACT for other in others for change in other.delta.changes)
        return fitting > limit

    def _most_rows(self) -> int | None:
        writes = self._writes
        if not writes or any(write.verb not in ROW_VERBS for write in writes):
            return None
        if len(writes) == 1 and writes[0].verb == "insert" and (rows := writes[0].rows) and rows.values:
            has_values = writes[0].bindings or not self._counts
            return len(rows.values) * max(len(writes[0].bindings), 1) if has_values else self._counts[0]
        return sum(self._counts) if len(self._counts) >= len(writes) else None

    @cached_property
    def _counts(self) -> list[int]:
        return row_counts(self._call)

    @cached_property
    def _writes(self) -> list[Statement]:
        """Those that were not rolled back, and that did not, by the call's own word, touch no row."""
        writes = sql_of(self._call).writes
        of_rows = [write for write in writes if write.verb in ROW_VERBS]
        if len(self._counts) == len(of_rows):
            idle = [write for write, count in zip(of_rows, self._counts, strict=True) if count == 0]
        else:
            idle = of_rows if self._counts and not any(self._counts) else []
        skipped = set(map(id, idle))
        return [write for write in writes if not write.undone and id(write) not in skipped]

    @cached_property
    def _statements(self) -> Statements:
        return Statements(self._writes, self._collections, self._call._conventions)

    @cached_property
    def _keys(self) -> Keys:
        return Keys(self._call, self._collections)

    @cached_property
    def _git(self) -> GitCommands:
        return GitCommands(self._call)

    @cached_property
    def _paths(self) -> Paths:
        return Paths(self._call)
