"""Restoring deleted rows, against a plain bulk insert of the same rows, and the memory that it takes.

python benchmarks/restore.py [--memory]
"""

import argparse
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psycopg

from denial_guard import Guard
from denial_guard.probes import Postgres, SQLite
from denial_guard.undo._restore import restore

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.postgres_server import fresh_database, postgres_server

TABLE = "CREATE TABLE articles (id integer PRIMARY KEY, title text, body text, views integer, score float)"
PEAK = """
import re, sys
from denial_guard.undo._restore import restore
assert restore(sys.argv[1], "s", db=sys.argv[2], apply=True).restored == int(sys.argv[3])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def rows(count):
    return (
        (n, f"Article {n}", f"The text of article {n}, which goes on for a while, as texts do.", n % 997, n / 7)
        for n in range(count)
    )


def connect(url):
    return closing(psycopg.connect(url) if "://" in url else sqlite3.connect(url))


def run(url, statement):
    with connect(url) as db:
        db.execute(statement)
        db.commit()


def executemany(url, values):
    with connect(url) as db:
        marks = ", ".join(["%s" if "://" in url else "?"] * 5)
        db.cursor().executemany(f"INSERT INTO articles VALUES ({marks})", values)
        db.commit()


def copy(url, values):
    with connect(url) as db:
        with db.cursor().copy("COPY articles FROM STDIN") as stream:
            for row in values:
                stream.write_row(row)
        db.commit()


def delete_all(url, ledger, count):
    """Returns the seconds that the guard added to the call."""
    run(url, TABLE)
    (copy if "://" in url else executemany)(url, rows(count))
    probe = Postgres(url) if "://" in url else SQLite(url)
    with Guard(probe, ledger=ledger, telemetry=False) as guard, guard.session("s") as session:
        guard.tool(run)(url, "DELETE FROM articles")
    return session.calls[0].overhead


def timed(url, work):
    run(url, "TRUNCATE articles" if "://" in url else "DELETE FROM articles")
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def speed(name, url, folder, count=100_000):
    ledger, used, values = folder / f"{name}.ledger", folder / f"{name}.used", list(rows(count))
    overhead = delete_all(url, ledger, count)

    def restoring():
        assert restore(used, "s", db=url, apply=True).restored == count

    inserts = [executemany, copy] if "://" in url else [executemany]
    rounds = []
    for _ in range(5):
        shutil.copy(ledger, used)
        rounds.append([timed(url, restoring), *(timed(url, lambda i=i: i(url, values)) for i in inserts)])
    seconds, *baselines = map(statistics.median, zip(*rounds, strict=True))
    ratios = (f"{seconds / took:.1f} x {i.__name__} ({took:.2f} s)" for i, took in zip(inserts, baselines, strict=True))
    print(f"{name}: {count:,} rows kept in {overhead:.2f} s, restored in {seconds:.2f} s: {', '.join(ratios)}")


def memory(name, url, folder):
    for count in (10_000, 100_000, 1_000_000):
        ledger = folder / f"{name}-{count}.ledger"
        delete_all(url, ledger, count)
        peak = int(subprocess.check_output([sys.executable, "-c", PEAK, ledger, url, str(count)]))
        print(f"{name}: restoring {count:,} rows peaks at {peak >> 10} MB")
        run(url, "DROP TABLE articles")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", action="store_true")
    measure = memory if parser.parse_args().memory else speed
    with tempfile.TemporaryDirectory() as folder, postgres_server() as server, fresh_database(server) as dsn:
        measure("SQLite", f"{folder}/app.db", Path(folder))
        measure("PostgreSQL", dsn, Path(folder))
