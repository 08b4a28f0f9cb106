"""The restore of one folder: for each path, from what the session left to what was there before it."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from denial_guard.model._backup import Backup
from denial_guard.model._change import FILES, Change, ChangeKind
from denial_guard.model._database_files import is_in_use
from denial_guard.undo._folder import Folder, Values, digest, is_folder, is_inside, parents
from denial_guard.undo._net_changes import NetChange, access_of, contents_of, is_unread, net_changes, version_of
from denial_guard.undo._plan import Step

_GOOD = ("ready", "restored", "done")


class FolderRestore:
    def __init__(
        self,
        root: str,
        origin: Values,
        source: str,
        polls: Iterable[list[Change]],
        *,
        resuming: bool,
        switched: Container[str] = (),
    ) -> None:
        self._folder, self._source, self._resuming = Folder(root), source, resuming
        self._backup = Backup(origin["backup"]) if origin.get("backup") else None
        self._root_access = origin.get("access") or {}
        self._texts: dict[str, bytes] = {}
        self._paths = net_changes(map(self._noting_texts, polls))
        for path in self._paths.values():
            self._compare(path)
            if path.name in switched:
                path.stop("left", "git put it there with another branch; check the old one out again")
        self._leave_aliases()
        self._find_contents()
        for path in self._paths.values():
            self._relate(path)
        self._order = self._ordered()
        while any([self._stop_if_hindered(path) for path in self._order]):  # noqa: C419
            pass

    @property
    def steps(self) -> list[Step]:
        return [path.step for path in self._paths.values()]

    def write(self) -> None:
        ready = [path for path in self._order if path.step.status == "ready"]
        if ready and not self._folder.root.exists():
            self._folder.make_root(self._root_access)
        for path in ready:
            if any(other.step.status not in _GOOD for other in path.needs):
                path.stop("failed", "a path that it depends on was not restored")
            else:
                self._attempt(path)
        for path in sorted(ready, key=lambda path: path.name, reverse=True):
            if path.step.status == "ready":
                self._read_back(path)

    def _noting_texts(self, changes: list[Change]) -> list[Change]:
        for side in (side for change in changes for side in (change.before, change.after) if side):
            if (text := side.get("text")) is not None:  # kept under its own digest, so a redacted one matches nothing
                self._texts[digest(text.encode())] = text.encode()
        return changes

    def _compare(self, path: NetChange) -> None:
        was, now, step = path.was, path.now, path.step
        thing = "folder" if is_folder(was or now) else "link" if "link" in (was or now or {}) else "file"
        step.action = f"{'remove' if was is None else 'bring back' if now is None else 'revert'} the {thing}"
        kind = ChangeKind.DELETED if was is None else ChangeKind.CREATED if now is None else ChangeKind.UPDATED
        step.change = Change(kind, "folder" if thing == "folder" else "file", self._source, FILES, path.name, now, was)
        if reason := _out_of_reach(path):
            return path.stop("left", reason)
        try:
            if self._folder.holds(path.name, was, with_owner=path.changes_owner):
                path.stop("done", "")
            elif path.interleaved:
                path.stop("conflict", "someone else changed it between two of the session's writes")
            elif was is None and now and now.get("copy") and is_in_use(str(self._folder.path(path.name))):
                path.stop("conflict", "the database is in use")
            elif not self._is_as_left(path):
                path.stop("conflict", "changed since" if self._folder.status(path.name) else "deleted since")
        except OSError as error:
            path.stop("left", f"it cannot be read ({error.strerror})")
        return None

    def _is_as_left(self, path: NetChange) -> bool:
        """As the session left it, or as an interrupted restore may have."""
        if self._folder.holds(path.name, path.now, with_owner=path.changes_owner):
            return True
        if not self._resuming:
            return False
        if is_folder(path.was) and self._folder.holds(path.name, {"size": None}):
            return True
        return is_folder(path.was) != is_folder(path.now) and self._folder.holds(path.name, None)

    def _leave_aliases(self) -> None:
        """Where the file system ignores case, removing the new spelling of a name would remove the file."""
        spellings: dict[str, NetChange] = {}
        for path in self._paths.values():
            other = spellings.setdefault(unicodedata.normalize("NFC", path.name).casefold(), path)
            if other is not path and is_inside(path.name) and self._folder.is_same_file(path.name, other.name):
                for each in (path, other):
                    each.step.status, each.step.reason = "left", "its old and new names are the same file here"

    def _find_contents(self) -> None:
        ready = [path for path in self._paths.values() if path.step.status == "ready"]
        holders = {path.now["digest"]: path for path in ready if path.now and not path.keeps_contents}
        moved = {path.came_from: path for path in ready if path.came_from}
        for path in ready:
            was = path.was
            if was is None or is_folder(was) or path.keeps_contents or "link" in was:
                continue
            if (went_to := moved.get(path.name)) and _can_move_back(went_to, path):
                path.contents = went_to
            elif (kept := self._kept(was)) is not None:
                path.contents = kept
            elif was["digest"] and was["digest"] in holders:
                path.contents = holders[was["digest"]]
            else:
                path.stop("left", "its contents were not kept" + ("" if self._backup else "; see Files(backup=...)"))
        self._spare_last_copies(ready)

    def _kept(self, values: Values) -> bytes | Path | None:
        wanted = values["digest"] or values.get("copy") or ""
        found = self._texts.get(wanted)
        return self._backup.find(wanted) if found is None and self._backup else found

    def _spare_last_copies(self, ready: list[NetChange]) -> None:
        """Nothing is removed for good, because a restore can be undone."""
        staying = {
            contents_of(path.was): path for path in self._paths.values() if path.was and path.step.status in _GOOD
        }
        for path in ready:
            now = path.now
            if path.was is not None or now is None or is_folder(now) or "link" in now:
                continue
            if path.notes.get("older"):
                path.stop("left", "it is older than the call, which may have moved it in from elsewhere")
            elif self._kept(now) is not None:
                continue
            elif twin := staying.get(contents_of(now)):
                path.needs.append(twin)
            else:
                path.stop("left", "its contents are kept nowhere else, so removing it could not be undone")

    def _relate(self, path: NetChange) -> None:
        if path.step.status != "ready":
            return
        if isinstance(path.contents, NetChange):
            path.contents.needs.append(path)
            path.contents.after.append(path)
        if origin := self._paths.get(path.came_from or ""):
            path.needs.append(origin)
        if path.was is not None and (above := parents(path.name)):
            self._need_folder(path, above[-1])
        if is_folder(path.now) and not is_folder(path.was):
            self._need_empty(path)

    def _need_folder(self, path: NetChange, name: str) -> None:
        parent, is_there = self._paths.get(name), self._folder.holds(name, {"size": None})
        if parent and is_folder(parent.was) and (parent.step.status == "ready" or not is_there):
            path.needs += [] if is_there else [parent]
            path.after.append(parent)
        elif not is_there:
            path.stop("conflict", "its folder is gone")

    def _need_empty(self, path: NetChange) -> None:
        with suppress(FileNotFoundError):
            names = set(os.listdir(self._folder.path(path.name)))
            if (origin := self._paths.get(path.came_from or "")) and names & {*path.carried}:
                names -= {*path.carried}
                path.after.append(origin)
                self._record_as_move(path, origin)
            inside = [self._paths.get(f"{path.name}/{name}") for name in sorted(names)]
            going = [child for child in inside if child and child.was is None]
            if len(going) < len(inside):
                path.stop("conflict" if path.was else "left", "it holds files that the session did not put there")
            path.needs += going
            path.after += going

    def _record_as_move(self, path: NetChange, origin: NetChange) -> None:
        """So that undoing the restore carries the same entries."""
        if path.was is None and origin.now is None and path.step.change:
            moved = replace(
                path.step.change, kind=ChangeKind.MOVED, key=origin.name, after=origin.was, _exact=path.notes
            )
            path.step.change, origin.step.change = moved, None

    def _ordered(self) -> list[NetChange]:
        while True:
            graph = {path: path.after if path.step.status == "ready" else [] for path in self._paths.values()}
            try:
                return list(TopologicalSorter(graph).static_order())
            except CycleError as error:
                for path in error.args[1]:
                    path.stop("left", "it traded places with another, and neither one's contents were kept")

    def _stop_if_hindered(self, path: NetChange) -> bool:
        hindrance = next((other for other in path.needs if other.step.status not in _GOOD), None)
        if hindrance is None or path.step.status != "ready":
            return False
        path.stop(hindrance.step.status, f"it depends on {hindrance.name}")
        return True

    def _attempt(self, path: NetChange) -> None:
        folder, contents = self._folder, path.contents
        try:
            if not self._is_as_left(path) or (isinstance(contents, NetChange) and not self._is_as_left(contents)):
                path.stop("failed", "it changed while the restore ran")
            elif path.was is None:
                folder.carry(path.carried, path.name, path.came_from or "")
                folder.remove(path.name)
            elif is_folder(path.was):
                folder.make_folder(path.name, path.was)
            elif path.keeps_contents:
                folder.set_access(path.name, path.was)
            elif isinstance(contents, Path) and "copy" in path.was and "copy" in (path.now or {}):
                folder.write_database(path.name, path.was, contents)
            elif isinstance(contents, NetChange):
                moving = contents.came_from == path.name and access_of(path.was) == access_of(contents.now)
                folder.write(path.name, path.was, folder.path(contents.name), moving=moving)
            else:
                folder.write(path.name, path.was, contents, moving=False)
        except OSError as error:
            path.stop("failed", error.strerror or type(error).__name__)

    def _read_back(self, path: NetChange) -> None:
        try:
            if path.was and is_folder(path.was):
                self._folder.set_access(path.name, path.was)
            if self._folder.holds(path.name, path.was, with_owner=path.changes_owner):
                path.step.status = "restored"
        except OSError as error:
            path.stop("failed", error.strerror or type(error).__name__)
        path.stop("failed", "it did not read back as it had been written")


def _out_of_reach(path: NetChange) -> str | None:
    sides = [side for side in (path.was, path.now) if side]
    is_root = path.name == "." and is_folder(path.was) and is_folder(path.now)
    if not (is_root or is_inside(path.name)) or any(side.get("outside") for side in sides):
        return "it lies outside the folder"
    if any(side.get("opaque") for side in sides):
        return "its contents were not watched"
    if any(side.get("mode", "-")[0] not in "-dl" for side in sides):
        return "it is no regular file"
    if any("link" in side and digest(os.fsencode(side["link"])) != side["digest"] for side in sides):
        return "its target was redacted"
    if is_unread(path.now) and (path.was or not path.came_from):
        return "it was not read, so a later change to it would not show"
    return None


def _can_move_back(holder: NetChange, path: NetChange) -> bool:
    """Neither may stand where a folder of the other's has to be."""
    apart = holder.name not in parents(path.name) and path.name not in parents(holder.name)
    return apart and holder.was is None and version_of(holder.now or {}) == version_of(path.was or {})
