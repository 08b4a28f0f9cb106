"""Keeps git from taking a client's settings away. Claude Code drops its hooks as soon as their file is gone."""

from __future__ import annotations

import os
import re
import threading
from contextlib import suppress
from pathlib import Path

from denial_guard.integrations._hooks._project import read, write
from denial_guard.model._git_program import GitFailed, run_git

_SECONDS_BETWEEN_LOOKS = 0.1


def set_excluded(path: Path, folder: Path, excluded: bool) -> None:
    """List a file in .git/info/exclude, so that `git add`, `stash -u` and `clean` pass it by; or unlist it."""
    try:
        found = run_git(str(folder), "rev-parse", "--git-path", "info/exclude", "--show-prefix")
    except (GitFailed, OSError):
        return
    listing, prefix = os.fsdecode(found).split("\n")[:2]
    pattern = re.sub(r"[][*?\\]", r"\\\g<0>", f"/{prefix}{path.relative_to(folder)}")
    entry, before = os.fsencode(f"\n# denial-guard\n{pattern}\n"), read(folder / listing) or b""
    if (after := before.replace(entry, b"") + entry * excluded) != before:
        (folder / listing).parent.mkdir(exist_ok=True)
        write(folder / listing, after)


class Keeper:
    """Until it is stopped, puts a file back as it was whenever it goes. `git clean -x` spares nothing."""

    def __init__(self, path: Path) -> None:
        self._path, self._content = path, path.read_bytes()
        self._modes = {place: place.stat().st_mode for place in (path.parent, path)}
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._keep, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _keep(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._stopped.wait(_SECONDS_BETWEEN_LOOKS)
            with suppress(OSError):
                if not self._path.exists():
                    self._path.parent.mkdir(exist_ok=True)
                    write(self._path, self._content)
                    for place, mode in self._modes.items():
                        place.chmod(mode)
