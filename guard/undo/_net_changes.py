"""For each path, what was there before a session, and what the session left."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from denial_guard.model._change import FILES, Change, ChangeKind
from denial_guard.undo._folder import Values, is_folder, is_inside
from denial_guard.undo._plan import Status, Step


@dataclass(eq=False)
class NetChange:
    name: str
    was: Values | None
    now: Values | None
    #: Where what is now here was before the session moved it.
    came_from: str | None = None
    interleaved: bool = False
    #: What the probe noted when it came to be here.
    notes: Values = field(default_factory=dict)
    step: Step = field(init=False)
    #: The old contents, or the path that holds them now.
    contents: bytes | Path | NetChange = b""
    #: The paths that have to be restored for this one to be, and of those, the ones that have to be first.
    needs: list[NetChange] = field(default_factory=list)
    after: list[NetChange] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.step = Step(FILES, self.name, "")

    def stop(self, status: Status, reason: str) -> None:
        if self.step.status == "ready":
            self.step.status, self.step.reason = status, reason

    @property
    def keeps_contents(self) -> bool:
        return bool(self.was and self.now and version_of(self.was) == version_of(self.now))

    @property
    def carried(self) -> list[str]:
        """The ignored entries that a folder took along when it was moved."""
        return [
            name for name in self.notes.get("ignored", ()) if self.came_from and is_inside(name) and "/" not in name
        ]

    @property
    def changes_owner(self) -> bool:
        return bool(self.was and self.now and self.was.get("owner") != self.now.get("owner"))


def contents_of(values: Values) -> object:
    return values["digest"], values["size"], "link" in values


def version_of(values: Values) -> object:
    """A database has no digest, only a copy."""
    return contents_of(values), values.get("copy")


def is_unread(values: Values | None) -> bool:
    return values is not None and not (is_folder(values) or values["digest"] or values.get("copy"))


def access_of(values: Values | None) -> object:
    return values and (values.get("mode"), values.get("owner"))


def _state(values: Values | None) -> object:
    return values and (contents_of(values), access_of(values))


def net_changes(polls: Iterable[list[Change]]) -> dict[str, NetChange]:
    paths: dict[str, NetChange] = {}
    for changes in polls:
        origins = {
            change.key: earlier.came_from if (earlier := paths.get(name)) else name
            for change in changes
            if change.kind is ChangeKind.MOVED and (name := (change.before or {})["path"])
        }
        notes = {change.key: _notes(change, paths) for change in changes if change.kind is not ChangeKind.UPDATED}
        for name, before, after in _by_path(changes):
            path = paths.setdefault(name, NetChange(name, before, before))
            path.interleaved |= not _continues(path.now, before)
            path.now, path.came_from = after, origins.get(name, after and path.came_from)
            path.notes = notes.get(name, path.notes)
    return {name: path for name, path in sorted(paths.items()) if _differs(path)}


def _notes(change: Change, paths: dict[str, NetChange]) -> Values:
    earlier = paths.get((change.before or {}).get("path", "")) if change.kind is ChangeKind.MOVED else None
    return {**(earlier.notes if earlier else {}), **(change._exact or {})}


def _differs(path: NetChange) -> bool:
    return is_unread(path.now) or _state(path.was) != _state(path.now) or (not path.keeps_contents and bool(path.now))


def _continues(left: Values | None, found: Values | None) -> bool:
    if left and found and not ("mode" in left and "mode" in found):
        return contents_of(left) == contents_of(found)
    copies = {side["copy"] for side in (left, found) if side and "copy" in side}
    return _state(left) == _state(found) and len(copies) <= 1


def _without_copy(change: Change) -> Change:
    """A database that moved is moved back. The backup's copy of it has other bytes."""
    before, after = ({k: v for k, v in (side or {}).items() if k != "copy"} for side in (change.before, change.after))
    return replace(change, before=before, after=after)


def _by_path(changes: list[Change]) -> Iterator[tuple[str, Values | None, Values | None]]:
    changes = [_without_copy(change) if change.kind is ChangeKind.MOVED else change for change in changes]
    befores = {change.before["path"]: change.before for change in changes if change.before}
    afters = {change.after["path"]: change.after for change in changes if change.after}
    for change in changes:
        if change.after and change._exact and change._exact.get("replaced"):  # with no update, by its very like
            befores.setdefault(change.key, change.after)
    return ((name, befores.get(name), afters.get(name)) for name in befores.keys() | afters.keys())
