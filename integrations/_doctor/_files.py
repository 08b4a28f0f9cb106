"""A folder: what cannot be read, what is left out, and whether inotify can watch it."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from denial_guard.integrations._doctor._advice import Advice
from denial_guard.model._change import FILES, Gap
from denial_guard.probes import Files
from denial_guard.probes._files._inotify import Watcher
from denial_guard.rendering._phrases import counted, listing

LIMITS = Path("/proc/sys/fs/inotify")
_SCAN = "so every call costs a scan of the folder. Nothing is missed"
#: Each worker needs a watch for each folder, and other programs of the same user need theirs.
_HEADROOM = 4


def examine(folder: str) -> Iterator[Advice]:
    with closing(Files(folder)) as probe:
        gaps, records = probe.poll().gaps, probe.records(FILES, limit=sys.maxsize)
        folders, by_events = probe._tree.index.folders, probe._tree._watcher.working
        left_out = [path for path in _subfolders(probe.root, list(folders)) if path not in folders]
    yield Advice("ok", "size", f"{counted(len(records), 'file')} in {counted(len(folders), 'folder')}.")
    yield from _gaps(probe.root, gaps)
    if left_out:
        text = f"Changes inside these are not seen: {listing(left_out)}."
        yield Advice("note", "unseen", text, 'Files(folder, ignore="!NAME/") brings one back')
    if textless := [record.key for record in records if record.values["text"] is None]:
        text = f"No text is kept of these, so only a backup can restore them: {listing(textless)}."
        yield Advice("note", "restore", text, "Files(folder, backup=FOLDER), or watch --backup DIR")
    yield _events(probe.root, len(folders), by_events)


def _gaps(root: str, gaps: list[Gap]) -> Iterator[Advice]:
    shut = [gap.path for gap in gaps if gap.path and gap.reason.startswith("it cannot be read")]
    if shut:
        fix = f"sudo setfacl -R -m u:$USER:rX {shlex.join(os.path.join(root, path) for path in shut)}"
        yield Advice("problem", "rights", f"These cannot be read, so each is a gap: {listing(shut)}.", fix)
    for gap in gaps:
        if gap.path not in shut:
            yield Advice("problem", "unseen", f"{gap.path or 'The folder'} is a gap: {gap.reason}.")


def _subfolders(root: str, folders: list[str]) -> Iterator[str]:
    for folder in sorted(folders):
        _, names, _ = next(os.walk(os.path.join(root, folder)), ("", [], []))
        paths = (f"{folder}/{name}".lstrip("/") for name in sorted(names))
        yield from (path for path in paths if not os.path.islink(os.path.join(root, path)))


def _events(root: str, folders: int, working: bool) -> Advice:
    if not LIMITS.is_dir():
        return Advice("note", "inotify", f"This system has no inotify, {_SCAN}.")
    watches, instances = (int((LIMITS / f"max_user_{name}").read_text()) for name in ("watches", "instances"))
    more_watches = f"sudo sysctl fs.inotify.max_user_watches={2 * max(watches, folders * _HEADROOM)}"
    usage = f"{folders:,} of this user's {watches:,} inotify watches"
    if working:
        if folders * _HEADROOM > watches:
            return Advice("note", "inotify", f"Each worker takes {usage}. One that gets too few scans.", more_watches)
        return Advice("ok", "inotify", f"Changes are found by events. Each worker takes {usage}.")
    with closing(Watcher(root)) as watcher:
        if not watcher.working:
            text = f"This user's {instances:,} inotify instances are all in use, {_SCAN}."
            return Advice("note", "inotify", text, f"sudo sysctl fs.inotify.max_user_instances={2 * instances}")
        if not watcher._is_local(os.fsencode(root), os.stat(root).st_dev):
            return Advice("note", "inotify", f"Other machines may write to this file system, {_SCAN}.")
    text = f"It needs {usage}. Too few are free, or part of it is another mount, {_SCAN}."
    return Advice("note", "inotify", text, more_watches)
