"""What the two probes of the local disk have in common."""

from __future__ import annotations

import os
import sys
import time
import weakref
from collections.abc import Iterable
from pathlib import Path, PurePath

from denial_guard.model._errors import UsageError, UsageTypeError

#: The files that SQLite keeps beside a database.
SIDECARS = ("-wal", "-shm", "-journal")
#: Each open SQLite probe, with the real path of its database. `Files` leaves the contents of those to them.
watched_databases: weakref.WeakKeyDictionary[object, str] = weakref.WeakKeyDictionary()

_SECOND = 1_000_000_000
_LONGEST_TICK = 20_000_000
_CLOCK_REALTIME_COARSE = 5


def file_clock() -> int:
    """A time, in nanoseconds, that no file written from now on will be stamped before."""
    if sys.platform == "linux":
        return time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)
    return time.time_ns() - _LONGEST_TICK


def is_settled(stamp: int, clock: int) -> bool:
    """Whether any write after `clock` must get another timestamp than `stamp`."""
    if stamp % (_SECOND // 100) == 0:  # a file system that rounds its timestamps: FAT does so to two seconds
        stamp += 2 * _SECOND
    return stamp < clock


def settle(stamp: int) -> bool:
    """Wait until `stamp` is settled, unless that takes more than a tick or two of the clock. Say whether it is."""
    if not is_settled(stamp, file_clock() + 2 * _LONGEST_TICK):
        return False
    deadline = time.monotonic_ns() + 3 * _LONGEST_TICK
    while not (settled := is_settled(stamp, file_clock())) and time.monotonic_ns() < deadline:
        time.sleep(0.0005)
    return settled


def sqlite_uri(path: str, query: str) -> str:
    return f"{Path(path).as_uri()}?{query}"


def absolute(path: str) -> str:
    if "\0" in path:
        raise UsageError(f"{path!r} is not a path: it holds a NUL character.")
    return str(Path(os.path.expanduser(path)).absolute())


def check_options(shared: object, name: object, **sizes: object) -> None:
    if shared is not None and not isinstance(shared, bool):
        raise UsageTypeError(f"shared must be True, False or None, not {type(shared).__name__}.")
    if name is not None and not isinstance(name, str):
        raise UsageTypeError(f"name must be a string, not {type(name).__name__}.")
    for option, size in sizes.items():
        if isinstance(size, bool) or not isinstance(size, int):
            raise UsageTypeError(f"{option} must be a whole number, not {type(size).__name__}.")
        if size < 0:
            raise UsageError(f"{option} must be zero or more, not {size}.")


def strings(option: str, value: object) -> list[str]:
    """An option that takes one string or several, as a list."""
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
    for item in items:
        if not isinstance(item, str | PurePath):
            raise UsageTypeError(f"{option} takes a string or a list of strings, not {type(item).__name__}.")
    return [item.as_posix() if isinstance(item, PurePath) else str(item) for item in items]
