"""What the PostgreSQL probe adds to a call, beside fetching every row before and after, and under load.

It uses DENIAL_GUARD_TEST_DSN, or else starts a throwaway cluster.
"""

import argparse
import random
import statistics
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psycopg
from _measure import added_time, duration, in_fresh_process, median_time, peak_megabytes, print_table, timed

from denial_guard import Guard, GuardError
from denial_guard.probes import Postgres
from denial_guard.probes._postgres import _copy, _install

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.postgres_server import fresh_database, postgres_server

CAPTURES = ("copy", "journal")
#: The copy finds changes by digests or, where pg_walinspect is installed, in the write-ahead log.
WAYS = {"digests": "copy", "wal": "copy", "journal": "journal"}
BUILD = """
    CREATE TABLE articles (id serial PRIMARY KEY, title text, body text, views int) WITH (autovacuum_enabled = off);
    INSERT INTO articles (title, body, views)
    SELECT 'Article ' || n, lpad(n::text, 78, '0'), n % 1000 FROM generate_series(1, {size}) n
"""
CHANGE_TEN = """
    UPDATE articles SET views = -1 WHERE id IN ({}, {}, {}, {});
    DELETE FROM articles WHERE id IN ({}, {}, {});
    INSERT INTO articles (title) VALUES ('New'), ('New'), ('New')
"""


def build(dsn, size, capture, tables=1, walinspect=False):
    with psycopg.connect(dsn, autocommit=True) as connection:
        connection.execute(BUILD.format(size=size))
        for number in range(1, tables):
            connection.execute(f"CREATE TABLE t{number} (LIKE articles INCLUDING INDEXES)")
            connection.execute(f"INSERT INTO t{number} SELECT * FROM articles LIMIT 20")
        if walinspect:
            connection.execute("CREATE EXTENSION pg_walinspect")
        connection.execute("VACUUM ANALYZE")
    if capture == "journal":
        _install.run(dsn, _install.install())


def changer(connection, unused):
    """Updates four rows, deletes three and inserts three, all over the table."""
    return lambda repeat=None: connection.execute(CHANGE_TEN.format(*(unused.pop() for _ in range(7))))


def full_read_time(connection, change):
    def read():
        return {row[0]: row for row in connection.execute("SELECT * FROM articles").fetchall()}

    def compare():
        after = read()
        return [key for key, row in before.items() if after.pop(key, None) != row] + list(after)

    first, before = timed(read)
    change()
    second, differences = timed(compare)
    assert len(differences) == 10
    return first + second


def refusal_time(dsn):
    def refuse():
        try:
            Postgres(dsn)
        except GuardError:
            return
        raise AssertionError("the database was accepted")

    _copy.MAX_BYTES = 4096
    return timed(refuse)[0]


def whole_cost(guard, guarded, plain, *, changes, repeats):
    """What the guard adds around a call, and what tags and triggers add within it."""
    inside = []
    around = added_time(guard, lambda repeat: inside.append(timed(guarded)[0]), changes=changes, repeats=repeats)
    return around + max(statistics.median(inside) - median_time(plain, repeats), 0)


def speed(dsn, size, capture, rounds):
    """Guarded calls and the baseline take turns, so that a noisy machine slows both."""
    _copy.MAX_BYTES = max(_copy.MAX_BYTES, size * 200)  # to measure past the limit too
    unused = random.Random(1).sample(range(1, size), 900)
    plain, probe = psycopg.connect(dsn, autocommit=True), Postgres(dsn, capture=capture)
    tool, busy, everything = probe.tag(psycopg.connect(dsn, autocommit=True)), [], []
    with Guard(probe) as guard, plain, tool:
        for _ in range(rounds):
            busy.append(whole_cost(guard, changer(tool, unused), changer(plain, unused), changes=10, repeats=11))
            everything.append(full_read_time(plain, changer(plain, unused)))
    return {
        "Added to a call that changes 10 rows": duration(statistics.median(busy)),
        "Fetching everything before and after": duration(statistics.median(everything)),
        "Ratio": f"{statistics.median(busy) / statistics.median(everything):.4f}",
    }


def idle_with_ledger(server, capture, size):
    """What a call that changes nothing costs, by where the ledger is. The three take turns."""
    with fresh_database(server) as dsn, tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        build(dsn, size, capture)
        ledgers = {
            "no ledger": None,
            "a ledger on the watched server": dsn,
            "a ledger in SQLite": f"{folder}/ledger.db",
        }
        times = {name: [] for name in ledgers}
        guards = [stack.enter_context(Guard(Postgres(dsn, capture=capture), ledger=at)) for at in ledgers.values()]
        for _ in range(9):
            for name, guard in zip(ledgers, guards, strict=True):
                times[name].append(added_time(guard, lambda repeat: None, changes=0, repeats=41))
    return {f"An idle call, with {name}": duration(statistics.median(found)) for name, found in times.items()}


def measure(dsn, size, capture):
    unused = random.Random(1).sample(range(1, size), 500)
    plain, memory = psycopg.connect(dsn, autocommit=True), peak_megabytes()
    first_copy, probe = timed(lambda: Postgres(dsn, capture=capture))
    tool = probe.tag(psycopg.connect(dsn, autocommit=True))

    def look_up(number=77):
        try:
            return probe.collections(), probe.records("articles", matching=f"article {number}", limit=50)
        except GuardError:
            return None

    def rolled_back():
        with plain.transaction(force_rollback=True):
            return timed(lambda: plain.execute("DELETE FROM articles"))[0]

    with Guard(probe) as guard, plain, tool:
        added_time(guard, changer(tool, unused), changes=10, repeats=21)
        peak = peak_megabytes() - memory
        first_look_up, found = timed(look_up)
        times = first_look_up, median_time(lambda: look_up(unused.pop()), 61), median_time(look_up, 21)
        look_ups = ", ".join(map(duration, times)) if found else "not searched"
        unguarded = rolled_back()
        purge = timed(
            lambda: added_time(guard, lambda _: tool.execute("DELETE FROM articles"), changes=size, repeats=1)
        )
        purge_peak = peak_megabytes() - memory
    return {
        "Deleting every row: unguarded, guarded": f"{duration(unguarded)}, {duration(purge[0])}",
        "A look-up at a check: first, later, repeated": look_ups,
        "Start, with any first copy": duration(first_copy),
        "Peak memory: 10 rows, every row": f"{peak:.0f} MB, {purge_peak:.0f} MB",
        "Refusal": duration(refusal_time(dsn)) if capture == "copy" else "none",
    }


def many_tables(dsn, capture):
    with Guard(probe := Postgres(dsn, capture=capture)) as guard, psycopg.connect(dsn, autocommit=True) as tool:
        change = changer(probe.tag(tool), list(range(1, 200)))
        return duration(added_time(guard, change, changes=10, repeats=21))


def long_session(dsn, capture, calls):
    """The guard's time per call that updates a row, early and late in one session."""
    with Guard(probe := Postgres(dsn, capture=capture)) as guard, psycopg.connect(dsn, autocommit=True) as tool:
        probe.tag(tool)
        view = guard.tool(lambda: tool.execute("UPDATE articles SET views = views + 1 WHERE id = 1"), name="view")
        with guard.session() as session:
            for _ in range(calls):
                view()
    assert all(call.counts == {"updated": 1} for call in session.calls)
    tenths = session.calls[: calls // 10], session.calls[-calls // 10 :]
    return ", ".join(duration(statistics.median(call.overhead for call in tenth)) for tenth in tenths)


def speed_table(server, sizes, ways, rounds):
    columns = {}
    for way in ways:
        for size in sizes:
            with fresh_database(server) as dsn:
                build(dsn, size, WAYS[way], walinspect=way == "wal")
                columns[f"{way}, {size:,} rows"] = in_fresh_process(speed, dsn, size, WAYS[way], rounds)
    return columns


def sizes_table(server, sizes):
    columns = {}
    for capture in CAPTURES:
        for size in sizes:
            with fresh_database(server) as dsn:
                build(dsn, size, capture)
                columns[f"{capture}, {size:,} rows"] = in_fresh_process(measure, dsn, size, capture)
    return columns


def load_figures(server, capture, calls):
    with fresh_database(server) as dsn:
        build(dsn, 200, capture, tables=300)
        figures = {"300 small tables: added to a call that changes 10 rows": many_tables(dsn, capture)}
    with fresh_database(server) as dsn:
        build(dsn, 2_000, capture)
        figures[f"{calls:,} calls in a session: first tenth, last"] = long_session(dsn, capture, calls)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100_000, 1_000_000], help="numbers of rows, from 1000")
    parser.add_argument("--calls", type=int, default=10_000, help="calls in the long session")
    parser.add_argument("--way", choices=WAYS, action="append", help="for the table of speed")
    parser.add_argument("--rounds", type=int, choices=range(1, 6), default=3)
    parser.add_argument("--only", choices=["speed", "ledger", "sizes", "load"])
    options = parser.parse_args()
    with postgres_server() as server:
        tables = {
            "speed": lambda: speed_table(server, options.sizes, options.way or WAYS, options.rounds),
            "ledger": lambda: {capture: idle_with_ledger(server, capture, options.sizes[-1]) for capture in CAPTURES},
            "sizes": lambda: sizes_table(server, options.sizes),
            "load": lambda: {capture: load_figures(server, capture, options.calls) for capture in CAPTURES},
        }
        for name in [options.only] if options.only else tables:
            print_table(tables[name]())
            print()


if __name__ == "__main__":
    main()
