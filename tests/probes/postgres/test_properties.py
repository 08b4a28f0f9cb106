"""Random writes, after each of which the probe must agree with a plain full read, or report a gap."""

import random
import threading
from collections import Counter
from contextlib import suppress

import psycopg
import pytest
from psycopg.rows import dict_row
from support.postgres_changes import call_of, gaps

from denial_guard import Guard

SETUP = """
    DROP TABLE articles;
    CREATE TABLE keyed (id int PRIMARY KEY, a text);
    CREATE TABLE child (id int PRIMARY KEY REFERENCES keyed ON DELETE CASCADE ON UPDATE CASCADE, a text);
    CREATE TABLE loose (id int, a text);
    CREATE TABLE split (id int PRIMARY KEY, a text) PARTITION BY HASH (id);
    CREATE TABLE split_0 PARTITION OF split FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE split_1 PARTITION OF split FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    INSERT INTO keyed SELECT n, repeat('x', 900) FROM generate_series(1, 300) n;
    INSERT INTO child SELECT generate_series(1, 50)
"""
TABLES = ["keyed", "keyed", "child", "loose", "split", "extra"]
VALUES = ["NULL", "''", "'a,\"b\"'", "')\\('", "'é'", "repeat('y', 900)"]
WRITES = [
    "INSERT INTO {t} (id, a) SELECT n, {v} FROM generate_series({n}, {n} + {m}) n ON CONFLICT DO NOTHING",
    "UPDATE {t} SET a = {v} WHERE id % {m} = 0",
    "UPDATE {t} SET id = id + 1000 WHERE id BETWEEN {n} AND {n} + {m}",
    "DELETE FROM {t} WHERE id BETWEEN {n} AND {n} + {m}",
]
RARE = [
    "TRUNCATE {t} CASCADE",
    "VACUUM {t}",
    "VACUUM FULL {t}",
    "ALTER TABLE {t} ADD b int",
    "ALTER TABLE {t} ADD b int DEFAULT {m}",
    "ALTER TABLE {t} DROP b",
    "ALTER TABLE {t} ALTER b TYPE bigint USING b + 1",
    "CREATE TABLE extra AS SELECT id, a FROM keyed LIMIT {m}",
    "DROP TABLE extra",
]
TRANSACTIONS = [
    *["BEGIN; SAVEPOINT a", "BEGIN", "COMMIT"] * 3,
    "RELEASE a",
    "ROLLBACK TO a",
    "ROLLBACK",
    "SET LOCAL synchronous_commit = off; COMMIT",
]
UPKEEP = ["VACUUM (TRUNCATE off) keyed", "VACUUM (FREEZE, TRUNCATE off) split", "CHECKPOINT", "SELECT pg_switch_wal()"]


def random_statement(rng, choices):
    return rng.choice(choices).format(
        t=rng.choice(TABLES), v=rng.choice(VALUES), n=rng.randint(1, 300), m=rng.randint(1, 60)
    )


def frozen(values):
    """A row, with a missing column counting as NULL."""
    return frozenset(item for item in values.items() if item[1] is not None)


def full_read(connection):
    cursor = connection.cursor(row_factory=dict_row)
    tables = [table for table in set(TABLES) if connection.execute(f"SELECT to_regclass('{table}')").fetchone()[0]]
    return Counter((table, frozen(row)) for table in tables for row in cursor.execute(f"TABLE {table}"))


def replay(rows, changes):
    rows = rows.copy()
    for change in changes:
        if change.subject == "row":
            rows.subtract([(change.collection, frozen(change.before))] if change.before else [])
            rows.update([(change.collection, frozen(change.after))] if change.after else [])
    return rows


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("mode", ["copy", "wal", "uncommitted", "journal"])
def test_the_changes_lead_from_one_full_read_to_the_next(
    db, watch, connect, install, postgres_dsn, walinspect, mode, seed
):
    rng = random.Random(f"{mode}{seed}")
    db.execute(SETUP)
    tool = connect(autocommit=mode != "uncommitted")
    if mode == "journal":
        install()
    answers = walinspect() if mode == "wal" else [True]
    probe = watch(tool if mode == "uncommitted" else postgres_dsn, capture="journal" if mode == "journal" else "copy")
    guard, seen = Guard(probe), Counter()
    probe.tag(tool)

    def write():
        for _ in range(rng.randint(1, 4)):
            statement = random_statement(rng, RARE if rng.random() < 0.25 else WRITES)
            with suppress(psycopg.DatabaseError):
                if mode != "uncommitted" and statement.startswith("VACUUM"):
                    tool.execute(statement)
                else:
                    with tool.transaction(force_rollback=rng.random() < 0.1):
                        tool.execute(statement)

    before = full_read(tool)
    for step in range(40):
        call = call_of(guard, write)
        after, replayed, blind = full_read(tool), replay(before, call.changes), gaps(call)
        assert {table for table, _ in (after - replayed) + (replayed - after)} <= blind.keys(), step
        if mode != "journal":
            assert not blind
            assert sum(c.subject == "row" and c.before is not None for c in call.changes) == (before - after).total()
            assert sum(collection.count for collection in probe.collections()) == after.total()
        seen += call.counts
        before = after
    assert min(seen[kind] for kind in ("created", "updated", "deleted")) > 0
    assert sum(answers) > len(answers) / 2


@pytest.mark.parametrize("wal", [False, True])
def test_the_copy_stays_exact_beside_other_writers(db, watch, connect, walinspect, wal):
    db.execute(SETUP)
    if wal:
        walinspect()
    probe, rows = watch(), full_read(db)

    def write(connection, rng):
        for _ in range(150):
            with suppress(psycopg.DatabaseError):
                connection.execute(random_statement(rng, RARE[:3] if rng.random() < 0.1 else WRITES))

    writers = [threading.Thread(target=write, args=(connect(autocommit=True), random.Random(n))) for n in range(2)]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        rows = replay(rows, probe.poll().changes)
    delta = probe.poll()
    assert (replay(rows, delta.changes), delta.gaps) == (full_read(db), [])


@pytest.mark.parametrize("seed", range(2))
def test_the_log_names_every_block_of_transactions_that_overlap_the_polls(db, watch, connect, walinspect, seed):
    rng, answers = random.Random(seed), walinspect()
    db.execute(SETUP + "; ALTER TABLE loose SET UNLOGGED")
    writers = [connect(autocommit=True, options="-c lock_timeout=1") for _ in range(3)]
    writers[0].execute("BEGIN; UPDATE keyed SET a = 'before the probe' WHERE id > 290")
    probe, rows = watch(), full_read(db)
    for step in range(70):
        for _ in range(rng.randint(1, 5)):
            writer = rng.choice(writers)
            try:
                writer.execute(random_statement(rng, rng.choices([WRITES, TRANSACTIONS, UPKEEP], [10, 9, 1])[0]))
            except psycopg.DatabaseError:
                writer.rollback()
        delta = probe.poll()
        rows = replay(rows, delta.changes)
        assert (rows, delta.gaps) == (full_read(db), []), step
    assert sum(answers) > 10 and not all(answers)
