"""Timing and memory for the benchmarks of the probes."""

import multiprocessing
import re
import resource
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from denial_guard import GuardError


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def median_time(work, repeats):
    return statistics.median(timed(work)[0] for _ in range(repeats))


def added_times(guard, work, *, changes, repeats):
    """The time that a guard adds to each run of `work`, which must be seen to make exactly `changes` changes."""
    tool = guard.tool(lambda: timed(work)[0], name="work")
    added = []
    with guard.session() as session:
        for _ in range(repeats):
            total, own = timed(tool)
            added.append(total - own)
            call = session.calls[-1]
            if call.gaps or sum(call.counts.values()) != changes:
                raise AssertionError(f"expected {changes} changes, saw {call.counts} and {call.gaps}")
    return added


def added_time(guard, work, *, changes, repeats):
    """The median of `added_times`, for a `work` that takes the number of the repeat."""
    numbers = iter(range(repeats))
    return statistics.median(added_times(guard, lambda: work(next(numbers)), changes=changes, repeats=repeats))


class GitCheckpoints:
    """Checkpoints of a folder, in a repository kept beside it."""

    def __init__(self, folder):
        self._command = ["git", f"--git-dir={folder}.git", f"--work-tree={folder}"]
        self._git("init")
        self._checkpoint()

    def around(self, change, *, changes):
        """The time of one before and one after `change`, and of listing the files that differ."""
        first, before = timed(self._checkpoint)
        change()
        second, names = timed(lambda: self._git("diff-tree", "-r", "--name-only", before, self._checkpoint()))
        assert len(names.splitlines()) == changes
        return first + second

    def _checkpoint(self):
        self._git("add", "-A")
        return self._git("write-tree")

    def _git(self, *arguments):
        return subprocess.run([*self._command, *arguments], check=True, capture_output=True, text=True).stdout.strip()


def refusal_time(make_probe):
    start = time.perf_counter()
    try:
        make_probe()
    except GuardError:
        return time.perf_counter() - start
    raise AssertionError("the store was accepted")


def peak_megabytes():
    if sys.platform == "linux":  # where ru_maxrss starts at the peak of the parent process
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def fresh_process():
    """So that the peak memory of one measurement does not hide that of the next."""
    return ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn"))


def in_fresh_process(function, *arguments):
    with fresh_process() as pool:
        return pool.submit(function, *arguments).result()


def print_table(columns):
    """`columns` maps each heading to its figures by name."""
    print("| | " + " | ".join(columns) + " |\n" + "| --- " * (len(columns) + 1) + "|")
    for name in next(iter(columns.values())):
        print(f"| {name} | " + " | ".join(figures[name] for figures in columns.values()) + " |")


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{2 if seconds < 0.01 else 0}f} ms"
