"""Timing and memory for the benchmarks of the probes."""

import multiprocessing
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from denial_guard import GuardError


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def median_time(work, repeats):
    return statistics.median(timed(work)[0] for _ in range(repeats))


def added_time(guard, work, *, changes, repeats):
    """The median time that a guard adds to `work(repeat)`, which must be seen to make exactly `changes` changes."""
    tool = guard.tool(lambda repeat: timed(lambda: work(repeat))[0], name="work")
    added = []
    with guard.session() as session:
        for repeat in range(repeats):
            total, own = timed(lambda repeat=repeat: tool(repeat))
            added.append(total - own)
            call = session.calls[-1]
            if call.gaps or sum(call.counts.values()) != changes:
                raise AssertionError(f"expected {changes} changes, saw {call.counts} and {call.gaps}")
    return statistics.median(added)


def refusal_time(make_probe):
    start = time.perf_counter()
    try:
        make_probe()
    except GuardError:
        return time.perf_counter() - start
    raise AssertionError("the store was accepted")


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def in_fresh_process(function, *arguments):
    """So that the peak memory of one size does not hide that of the next."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def print_table(columns):
    """`columns` maps each heading to its figures by name."""
    print("| | " + " | ".join(columns) + " |\n" + "| --- " * (len(columns) + 1) + "|")
    for name in next(iter(columns.values())):
        print(f"| {name} | " + " | ".join(figures[name] for figures in columns.values()) + " |")


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{2 if seconds < 0.01 else 0}f} ms"
