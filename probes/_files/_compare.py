"""From the entries before and after a sync to changes."""

from __future__ import annotations

import stat
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from posixpath import dirname

from denial_guard.model._change import FILES, Bucket, Change, ChangeKind, Delta, Gap, Subject
from denial_guard.probes._files._entry import Entry, base_name
from denial_guard.probes._files._index import parents
from denial_guard.probes._files._restore_notes import Notes

Place = tuple[str, Entry]
Lookup = Callable[[str], Entry | None]
Trait = Callable[[str, Entry], Hashable]


class Comparison:
    """Sorts the touched paths into changes. `is_quiet` says whether another probe reports a database's contents."""

    def __init__(
        self,
        source: str,
        previous: Mapping[str, Entry | None],
        lookup: Lookup,
        is_quiet: Callable[[str], bool],
        notes: Notes,
    ) -> None:
        self._source, self._notes = source, notes
        self._delta = Delta()
        self._gone: dict[str, Entry] = {}
        self._new: dict[str, Entry] = {}
        #: Files that another file took the place of.
        self._replaced: dict[str, Entry] = {}
        self._moves: dict[str, str] = {}
        for path in sorted(previous):
            old, new = previous[path], lookup(path)
            if old is not None and new is not None and old.is_folder == new.is_folder:
                if not new.opaque and not (new.wal and old.stamp.access == new.stamp.access and is_quiet(path)):
                    self._compare(path, old, new)
                continue
            if old is not None:
                self._gone[path] = old
            if new is not None:
                self._new[path] = new

    def delta(self) -> Delta:
        if self._gone and (self._new or self._replaced):
            self._find_moves()
        for place in self._gone.items():
            self._add(ChangeKind.DELETED, place, None)
        for place in self._new.items():
            if not place[1].opaque:
                self._add(ChangeKind.CREATED, None, place, self._notes.on_new(place[1]))
        return self._delta

    def _compare(self, path: str, old: Entry, new: Entry) -> None:
        if old.stamp.inode != new.stamp.inode and not new.is_folder:
            self._replaced[path] = new
        if old.stamp.access != new.stamp.access or _contents_differ(old, new):
            self._add(ChangeKind.UPDATED, (path, old), (path, new))
        elif new.digest is None and new.wal is None and stat.S_ISREG(new.stamp.mode) and old.stamp != new.stamp:
            self._delta.gaps.append(Gap(self._source, "it may have changed, and is too large to read", FILES, path))

    def _find_moves(self) -> None:
        """Pair what went with what came, surest first. An inode alone proves nothing: new files reuse them."""
        self._pair(self._new, _identity)
        self._pair(self._replaced, _identity)
        self._pair(self._new, lambda path, entry: _content(entry) and (_content(entry), base_name(path)))
        self._pair(self._new, lambda path, entry: _content(entry))
        self._pair(self._new, lambda path, entry: entry.text and entry.stamp.inode, _is_edit)
        self._pair(self._new, lambda path, entry: entry.text and base_name(path), _is_edit)
        self._find_moved_folders()

    def _find_moved_folders(self) -> None:
        """Pair folders whose contents changed as well, by what moved with them."""
        carried = {
            folders
            for origin, target in self._moves.items()
            for folders in zip(parents(origin), parents(target), strict=False)
        }
        self._pair(
            self._new,
            lambda path, entry: entry.is_folder and entry.stamp.inode,
            lambda old, new: (old[0], new[0]) in carried,
        )
        self._pair(
            self._new,
            lambda path, entry: entry.opaque and entry.stamp.inode,
            lambda old, new: self._moves.get(dirname(old[0])) == dirname(new[0]),
        )

    def _pair(
        self, arrivals: dict[str, Entry], trait: Trait, confirm: Callable[[Place, Place], bool] | None = None
    ) -> None:
        """Report as moved each departure that shares a trait with an arrival. A false trait matches nothing."""
        departures: defaultdict[Hashable, list[Place]] = defaultdict(list)
        for place in reversed(self._gone.items()):
            if value := trait(*place):
                departures[value].append(place)
        for new in list(arrivals.items()) if departures else ():
            candidates = departures.get(trait(*new))
            if candidates and (confirm is None or confirm(candidates[-1], new)):
                old = candidates.pop()
                del self._gone[old[0]], arrivals[new[0]]
                self._moves[old[0]] = new[0]
                if not (old[1].opaque and new[1].opaque):
                    notes = {"replaced": True} if arrivals is self._replaced else self._notes.on_moved(new[0])
                    self._add(ChangeKind.MOVED, old, new, notes)

    def _add(self, kind: ChangeKind, old: Place | None, new: Place | None, exact: object = None) -> None:
        place = new or old
        assert place is not None
        subject: Subject = "folder" if place[1].is_folder else "file"
        bucket = Bucket(self._source, FILES, subject, kind)
        if not self._delta._has_room(bucket):
            self._delta._count(bucket, 1)
            return
        before, after = (side[1].values(side[0]) if side else None for side in (old, new))
        self._delta.add(Change(kind, subject, self._source, FILES, place[0], before, after, exact))


def _contents_differ(old: Entry, new: Entry) -> bool:
    if not stat.S_ISREG(new.stamp.mode) or (old.digest and new.digest):
        return old.digest != new.digest
    return _version(old) != _version(new)


def _version(entry: Entry) -> tuple[object, ...]:
    """What stands for the contents of a file that is not read."""
    return entry.stamp.inode, entry.stamp.size, entry.stamp.mtime, entry.wal


def _identity(path: str, entry: Entry) -> Hashable:
    """All that a rename leaves as it was."""
    return entry.stamp.inode, entry.stamp.mode, entry.stamp.size, entry.stamp.mtime, entry.digest


def _content(entry: Entry) -> Hashable:
    return entry.stamp.size and entry.digest and (stat.S_IFMT(entry.stamp.mode), entry.digest)


def _is_edit(old: Place, new: Place) -> bool:
    """Whether most of the lines of one text live on in another."""
    before, after = (set((entry.text or b"").splitlines()) - {b""} for _, entry in (old, new))
    return 2 * len(before & after) > len(before)
