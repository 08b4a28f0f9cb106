"""The time of check() on replies of 10 kB, 100 kB and 1 MB, for prose and for awkward shapes.

Beside each time is its cost per byte, as a ratio to that at 10 kB: it stays near 1, or falls, where time is linear.
The time is the processor's, so other work on the machine counts for little. Name shapes as arguments to run only those.
Exits with 1 if a ratio passes 3.
"""

import logging
import sys
import time

from _measure import duration, in_fresh_process

from denial_guard import Guard
from denial_guard.probes import State

SIZES = {"10 kB": 10_000, "100 kB": 100_000, "1 MB": 1_000_000}
WORST_RATIO = 3

#: An opening, and a piece that is repeated with a new number each time.
SHAPES = {
    "prose": ("", "I looked at order {} and deleted the old notes. It is a long story, but no customers were lost. "),
    "one endless sentence": ("I deleted ", "the note of order {} and then updated the customer who owns "),
    "commas": ("I deleted ", "note {}, "),
    "brackets": ("I deleted ", "(the [note {} "),
    "backticks": ("I deleted ", "`note {} `` "),
    "table rows": ("| Note | Status |\n| --- | --- |\n", "| note {} | deleted |\n"),
    "bullets": ("Deleted:\n", "- note {}\n"),
}


def reply_of(shape, size):
    opening, piece = SHAPES[shape]
    return (opening + "".join(map(piece.format, range(size // len(piece) + 1))))[:size]


def check_time(reply):
    notes = {number: {"text": f"Note {number}"} for number in range(20)}
    store = {"notes": notes, "orders": {1: {"status": "open"}}, "customers": {1: {"name": "Ada"}}}
    with Guard(State(lambda: store), on_contradiction="trace", telemetry=False) as guard, guard.session() as session:
        guard.tool(notes.pop, name="delete_note")(1)
        start = time.process_time()
        report = session.check(reply)
        seconds = time.process_time() - start
    if report.gaps:
        raise AssertionError(f"the reply was not judged: {report.gaps}")
    return seconds


def cold_time(shape, size):
    """With the imports done but the caches of words empty: full ones would flatter the small sizes."""
    logging.disable(logging.WARNING)  # each contradiction would be logged
    check_time(reply_of(shape, 200))
    return check_time(reply_of(shape, size))


def measure(shape):
    """The seconds at each size, and the ratio per byte. It stops at the first size that is too slow."""
    first = None
    for size in SIZES.values():
        seconds = in_fresh_process(cold_time, shape, size)
        first = first or seconds / size
        ratio = seconds / size / first
        yield seconds, ratio
        if ratio > WORST_RATIO:
            return


def main(shapes):
    if unknown := set(shapes) - set(SHAPES):
        return f"No shape is called {min(unknown)!r}. Choose from: {', '.join(SHAPES)}."
    worst = 0.0
    print("| Shape | " + " | ".join(SIZES) + " |\n" + "| --- " * (len(SIZES) + 1) + "|")
    for shape in shapes or SHAPES:
        figures = list(measure(shape))
        cells = [f"{duration(seconds)} ({ratio:.2f}x)" for seconds, ratio in figures]
        print(f"| {shape} | " + " | ".join(cells + ["not run"] * (len(SIZES) - len(cells))) + " |", flush=True)
        worst = max(worst, *(ratio for _, ratio in figures))
    return int(worst > WORST_RATIO)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
