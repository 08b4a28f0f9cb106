"""What the two probes of the local disk have in common."""

from __future__ import annotations

import os
import sys
import threading
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from denial_guard.model._errors import UsageError, UsageTypeError

#: Each open SQLite probe, with the real path of its database. `Files` leaves the contents of those to them.
watched_databases: weakref.WeakKeyDictionary[object, str] = weakref.WeakKeyDictionary()

_SECOND = 1_000_000_000
_LONGEST_TICK = 20_000_000
_CLOCK_REALTIME_COARSE = 5
_LONGEST_WAIT_TO_FORK = 30
#: On Windows, `st_ctime` is when the file was made.
_CTIME_IS_CREATION = os.name == "nt"


class ForkGate:
    """Makes a fork wait until no probe is in the middle of a read.

    SQLite keeps a table of the process's locks, and mutexes. A child that copied them in the middle of another
    thread's read would find its database locked for good.
    """

    def __init__(self) -> None:
        self._turnstile = threading.RLock()
        self._inside: set[int] = set()
        self._forks = 0

    @contextmanager
    def in_use(self) -> Iterator[None]:
        thread = threading.get_ident()
        if thread in self._inside:
            yield
            return
        try:
            with self._turnstile:
                self._inside.add(thread)
            yield
        finally:
            self._inside.discard(thread)

    def epoch(self) -> tuple[int, int]:
        """It changes with every fork, in the parent and in the child."""
        return os.getpid(), self._forks

    def _before(self) -> None:
        self._turnstile.acquire()
        deadline = time.monotonic() + _LONGEST_WAIT_TO_FORK
        while self._inside - {threading.get_ident()} and time.monotonic() < deadline:
            time.sleep(0.001)
        self._forks += 1

    def _in_parent(self) -> None:
        self._turnstile.release()

    def _in_child(self) -> None:
        self._turnstile, self._inside = threading.RLock(), set()


fork_gate = ForkGate()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=fork_gate._before, after_in_parent=fork_gate._in_parent, after_in_child=fork_gate._in_child
    )


def written_at(mtime: int, ctime: int) -> int:
    """The time of a file that every write sets. Unlike `mtime`, `ctime` cannot be put back."""
    return mtime if _CTIME_IS_CREATION else ctime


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
