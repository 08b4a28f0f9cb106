"""What the journal adds to mass writes: a call's own, and other writers'.

    python benchmarks/journal.py [ROWS [ROUNDS [own|others]]]

Each round runs every variant once, in turn, on a table filled afresh, and the medians are compared.
"""

import logging
import sqlite3
import statistics
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from itertools import chain
from pathlib import Path

import psycopg

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from _measure import duration, peak_megabytes, timed
from support.postgres_server import fresh_database, postgres_server

from denial_guard import Guard
from denial_guard.model._change import MAX_SPOOLED
from denial_guard.probes import Postgres
from denial_guard.probes._postgres import _install

TABLE = "CREATE TABLE {} (id int PRIMARY KEY, title text, views int, at timestamptz) WITH (autovacuum_enabled = off)"
INSERT = """
INSERT INTO {table} SELECT n, repeat(md5(n::text), 2), n % 1000, timestamptz '2024-01-01' + n * interval '1 s'
FROM generate_series(1, {rows}) n
"""
BULK = {"INSERT": INSERT, "UPDATE": "UPDATE {table} SET views = views + 1", "DELETE": "DELETE FROM {table}"}
SMALL_STATEMENTS = 2_000
#: The least that any journal of rows as text must do.
PRINTING = """
CREATE OR REPLACE FUNCTION print() RETURNS trigger LANGUAGE plpgsql SET jit = off SET TimeZone = 'UTC'
AS 'BEGIN PERFORM count(concat(t.*)) FROM gone t; RETURN NULL; END';
CREATE TRIGGER print AFTER DELETE ON plain REFERENCING OLD TABLE gone EXECUTE FUNCTION print()
"""


def main(rows=1_000_000, rounds=5, only=None):
    rows, rounds = int(rows), int(rounds)
    logging.disable(logging.WARNING)
    with postgres_server() as server, fresh_database(server) as dsn, psycopg.connect(dsn, autocommit=True) as db:
        db.execute(f"{TABLE.format('plain')}; {TABLE.format('covered')}")
        _install.run(dsn, _install.install(tables=["covered"]))
        times = defaultdict(list)
        for _ in range(rounds):
            parts = {"own": own_deletes(dsn, db, rows), "others": others_statements(db, rows)}
            for name, seconds in parts[only] if only else chain(*parts.values()):
                times[name].append(seconds)
    median = {name: statistics.median(seconds) for name, seconds in times.items()}
    print(f"| {rows:,} rows | Without the journal | With it | Ratio |\n" + "| --- " * 4 + "|")
    for (name, variant), seconds in median.items():
        if variant != "plain":
            plain, label = median[name, "plain"], name if variant == "covered" else f"{name}, {variant}"
            print(f"| {label} | {duration(plain)} | {duration(seconds)} | {seconds / plain:.2f} |")
    print(f"\nPeak memory of this process: {peak_megabytes():.0f} MB")


def own_deletes(dsn, db, rows):
    name = "A call's DELETE"
    fill(db, "plain", rows)
    yield (name, "plain"), timed(lambda: db.execute("DELETE FROM plain"))[0]
    fill(db, "plain", rows)
    db.execute(PRINTING)
    yield (name, "with only a trigger that prints each row"), timed(lambda: db.execute("DELETE FROM plain"))[0]
    db.execute("DROP TRIGGER print ON plain")
    fill(db, "covered", rows)
    statement, call = guarded_delete(dsn, rows, None)
    yield (name, "the statement"), statement
    yield (name, "the whole call"), call
    fill(db, "covered", rows)
    with tempfile.TemporaryDirectory() as folder:
        yield (name, "with every row stored in a ledger"), guarded_delete(dsn, rows, Path(folder, "ledger.db"))[1]


def guarded_delete(dsn, rows, ledger):
    """The time of the statement, and of the whole call."""
    probe = Postgres(dsn, capture="journal", tables="covered")
    with Guard(probe, ledger=ledger) as guard, probe.tag(psycopg.connect(dsn, autocommit=True)) as connection:
        tool = guard.tool(lambda: timed(lambda: connection.execute("DELETE FROM covered"))[0], name="delete")
        with guard.session() as session:
            whole, statement = timed(tool)
        (call,) = session.calls
    if call.gaps or call.counts != {"deleted": rows}:
        raise AssertionError(f"expected {rows} deleted rows, saw {call.counts} and {call.gaps}")
    if ledger and (stored := len(call.changes) + stored_images(ledger)) < min(rows, MAX_SPOOLED):
        raise AssertionError(f"the ledger holds {stored} of {rows} rows")
    return statement, whole


def stored_images(ledger):
    with closing(sqlite3.connect(ledger)) as connection:
        query = "SELECT total(json_extract(summary, '$.size')) FROM records WHERE kind = 'images'"
        return connection.execute(query).fetchone()[0]


def others_statements(db, rows):
    for table in ("plain", "covered"):
        db.execute(f"TRUNCATE {table}, denial_guard.entries")
        for verb, sql in BULK.items():
            db.execute("CHECKPOINT")
            seconds, _ = timed(lambda sql=sql, table=table: db.execute(sql.format(table=table, rows=rows)))
            yield (f"Another writer's {verb}", table), seconds
            db.execute(f"VACUUM {table}")
        insert = f"INSERT INTO {table} VALUES (%s)"
        seconds, _ = timed(lambda insert=insert: [db.execute(insert, [n]) for n in range(SMALL_STATEMENTS)])
        yield ("Another writer's transaction of one row", table), seconds / SMALL_STATEMENTS


def fill(db, table, rows):
    for step in (f"TRUNCATE {table}, denial_guard.entries", INSERT, f"VACUUM ANALYZE {table}", "CHECKPOINT"):
        db.execute(step.format(table=table, rows=rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
