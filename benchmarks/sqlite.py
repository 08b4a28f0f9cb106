"""What the SQLite probe adds to a call, beside fetching every row before and after."""

import argparse
import random
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from _measure import (
    added_time,
    duration,
    in_fresh_process,
    median_time,
    peak_megabytes,
    print_table,
    refusal_time,
    timed,
)

from denial_guard import Guard
from denial_guard.probes import SQLite


def build(path, size, journal):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"""
            PRAGMA journal_mode = {journal};
            CREATE TABLE articles(id INTEGER PRIMARY KEY, title TEXT, body TEXT, views INTEGER);
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {size})
            INSERT INTO articles SELECT i, 'Article ' || i, printf('%078d', i), i % 1000 FROM n""")


def change_ten(connection, unused):
    """Update four rows, delete three and insert three, all over the table."""
    with connection:
        connection.executemany("UPDATE articles SET views = -1 WHERE id = ?", [[unused.pop()] for _ in range(4)])
        connection.executemany("DELETE FROM articles WHERE id = ?", [[unused.pop()] for _ in range(3)])
        connection.executemany("INSERT INTO articles(title) VALUES (?)", [["New"]] * 3)


def full_read_time(connection, change):
    def read():
        return {row[0]: row for row in connection.execute("SELECT * FROM articles")}

    def compare():
        after = read()
        return [key for key, row in before.items() if after.pop(key, None) != row] + list(after)

    first, before = timed(read)
    change()
    second, differences = timed(compare)
    assert len(differences) == 10
    return first + second


def measure(path, size):
    unused, connection = random.Random(1).sample(range(1, size), 200), sqlite3.connect(path)

    def change(repeat=None):
        change_ten(connection, unused)

    def look_up():
        return probe.collections(), probe.records("articles", matching="article 77", limit=50)

    def delete_all_but_one(repeat):
        connection.executescript("DELETE FROM articles WHERE id > (SELECT min(id) FROM articles)")

    memory = peak_megabytes()
    first_copy, probe = timed(lambda: SQLite(path))
    with Guard(probe) as guard, closing(connection):
        busy = added_time(guard, change, changes=10, repeats=11)
        idle = added_time(guard, lambda repeat: None, changes=0, repeats=201)
        peak = peak_megabytes() - memory
        new_look_up, known_look_up = timed(look_up)[0], median_time(look_up, 21)
        with closing(sqlite3.connect(path.with_name("spare.db"))) as spare:
            connection.backup(spare)
            purge = added_time(guard, delete_all_but_one, changes=size - 1, repeats=1)
            purge_peak = peak_megabytes() - memory
            everything = sorted(full_read_time(spare, lambda: change_ten(spare, unused)) for _ in range(3))[1]
    return {
        "Size of the file": f"{path.stat().st_size / 1e6:.0f} MB",
        "Added to a call that changes 10 rows": duration(busy),
        "Fetching everything before and after": duration(everything),
        "Ratio": f"{busy / everything:.3f}",
        "Added to a call that changes nothing": duration(idle),
        "Added to a call that deletes all rows but one": duration(purge),
        "A look-up at a check: new, repeated": f"{duration(new_look_up)}, {duration(known_look_up)}",
        "First copy": duration(first_copy),
        "Peak memory: 10 rows, all but one": f"{peak:.0f} MB, {purge_peak:.0f} MB",
        "Refusal": duration(refusal_time(lambda: SQLite(path, max_bytes=4096))),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100_000, 1_000_000], help="numbers of rows, from 1000")
    columns = {}
    for size in parser.parse_args().sizes:
        for journal, label in (("DELETE", "journal"), ("WAL", "WAL")):
            with tempfile.TemporaryDirectory() as folder:
                build(path := Path(folder, "app.db"), size, journal)
                columns[f"{size:,} rows, {label}"] = in_fresh_process(measure, path, size)
    print_table(columns)


if __name__ == "__main__":
    main()
