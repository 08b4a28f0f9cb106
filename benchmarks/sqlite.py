"""What the SQLite probe adds to a call, beside fetching every row before and after, and beside a git checkpoint.

The baselines are taken between the guarded calls, each on its own copy of the database, so that a busy machine slows
both sides of a ratio. They run in another process, which keeps their memory out of the probe's.
"""

import argparse
import random
import shutil
import sqlite3
import statistics
import tempfile
from contextlib import closing
from pathlib import Path

from _measure import (
    GitCheckpoints,
    added_times,
    duration,
    fresh_process,
    median_time,
    peak_megabytes,
    print_table,
    refusal_time,
    timed,
)

from denial_guard import Guard
from denial_guard.probes import SQLite

#: For each: the journal mode, and what the tool does after its commit.
MODES = {
    "WAL": ("WAL", ""),
    "WAL, checkpointed": ("WAL", "PRAGMA wal_checkpoint(TRUNCATE)"),
    "rollback journal": ("DELETE", ""),
}
CALLS_A_ROUND = 7


def build(path, size):
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"""
            CREATE TABLE articles(id INTEGER PRIMARY KEY, title TEXT, body TEXT, views INTEGER);
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {size})
            INSERT INTO articles SELECT i, 'Article ' || i, printf('%078d', i), i % 1000 FROM n""")


def change_ten(connection, unused):
    """Update four rows, delete three and insert three, all over the table."""
    with connection:
        connection.executemany("UPDATE articles SET views = -1 WHERE id = ?", [[unused.pop()] for _ in range(4)])
        connection.executemany("DELETE FROM articles WHERE id = ?", [[unused.pop()] for _ in range(3)])
        connection.executemany("INSERT INTO articles(title) VALUES (?)", [["New"]] * 3)


def baselines(path, unused):
    """The time to fetch and compare everything, and that of a git checkpoint before and after."""

    def read():
        return {row[0]: row for row in connection.execute("SELECT * FROM articles")}

    def compare():
        after = read()
        return [key for key, row in before.items() if after.pop(key, None) != row] + list(after)

    with closing(sqlite3.connect(path)) as connection:
        first, before = timed(read)
        git = GitCheckpoints(path.parent).around(lambda: change_ten(connection, unused), changes=1)
        second, differences = timed(compare)
    assert len(differences) == 10
    return first + second, git


def measure(original, size, journal, afterwards, rounds):
    many = min(size, 1_000_000) - 1

    def change():
        change_ten(connection, unused)
        connection.executescript(afterwards)

    def look_up():
        return probe.collections(), probe.records("articles", matching="article 77", limit=50)

    def delete_many():
        connection.executescript(f"DELETE FROM articles WHERE id IN (SELECT id FROM articles LIMIT {many})")

    with tempfile.TemporaryDirectory() as folder, fresh_process() as other:
        path, spare = (shutil.copytree(original.parent, Path(folder, name)) / original.name for name in "ab")
        unused, connection = random.Random(1).sample(range(1, size), 900), sqlite3.connect(path)
        connection.executescript(f"PRAGMA journal_mode = {journal}; SELECT 1 FROM articles LIMIT 1")
        memory, calls, slow = peak_megabytes(), [], []
        first_copy, probe = timed(lambda: SQLite(path))
        with Guard(probe) as guard, closing(connection):
            for _ in range(rounds):
                calls += added_times(guard, change, changes=10, repeats=CALLS_A_ROUND)
                slow.append(other.submit(baselines, spare, [unused.pop() for _ in range(7)]).result())
                calls += added_times(guard, change, changes=10, repeats=CALLS_A_ROUND)
            idle = statistics.median(added_times(guard, lambda: None, changes=0, repeats=201))
            peak = peak_megabytes() - memory
            new_look_up, known_look_up = timed(look_up)[0], median_time(look_up, 21)
            (purge,) = added_times(guard, delete_many, changes=many, repeats=1)
            purge_peak = peak_megabytes() - memory
    busy, everything, git = statistics.median(calls), *map(statistics.median, zip(*slow, strict=True))
    return {
        "Size of the file": f"{original.stat().st_size / 1e6:,.0f} MB",
        "Added to a call that changes 10 rows": duration(busy),
        "The slowest such call": duration(max(calls)),
        "Fetching everything before and after": duration(everything),
        "Ratio": f"{busy / everything:.2g}",
        "A git checkpoint before and after": duration(git),
        "Ratio to git": f"{busy / git:.2g}",
        "Added to a call that changes nothing": duration(idle),
        "Added to a call that deletes up to 999,999 rows": duration(purge),
        "A look-up at a check: new, repeated": f"{duration(new_look_up)}, {duration(known_look_up)}",
        "First copy": duration(first_copy),
        "Peak memory: 10 rows, that delete": f"{peak:.0f} MB, {purge_peak:.0f} MB",
        "Refusal": duration(refusal_time(lambda: SQLite(original, max_bytes=4096))),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1_000_000], help="numbers of rows, from 1000")
    parser.add_argument("--mode", choices=MODES, action="append", help="all by default")
    parser.add_argument("--rounds", type=int, choices=range(1, 8), default=3, help="how often to take the baselines")
    options, columns = parser.parse_args(), {}
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            build(path := Path(folder, "original", "app.db"), size)
            for mode in options.mode or MODES:
                with fresh_process() as process:
                    figures = process.submit(measure, path, size, *MODES[mode], options.rounds).result()
                columns[f"{size:,} rows, {mode}"] = figures
    print_table(columns)


if __name__ == "__main__":
    main()
