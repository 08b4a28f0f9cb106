"""Random mass writes. Every row that the journal reports, listed or spooled, must agree with a full read."""

import random
from collections import Counter
from contextlib import suppress

import psycopg
import pytest
from support.postgres_changes import call_of

SETUP = """
    DROP TABLE articles;
    CREATE TABLE keyed (id int PRIMARY KEY, t text, parent int REFERENCES keyed ON DELETE CASCADE);
    CREATE TABLE child (id int PRIMARY KEY REFERENCES keyed ON DELETE CASCADE ON UPDATE CASCADE, t text);
    CREATE TABLE loose (gone int, id int, t text);
    ALTER TABLE loose DROP gone;
    CREATE INDEX ON keyed (parent);
    INSERT INTO keyed SELECT n, 'x', CASE WHEN n % 50 = 0 THEN n - 49 END FROM generate_series(1, 5000) n;
    INSERT INTO child SELECT generate_series(1, 2500)
"""
TABLES = ["keyed", "child", "loose"]
VALUES = ["NULL", "''", "n::text", "')\\('", "'\\'", "E'\"é\\n),('", "repeat('y', CASE n % 900 WHEN 0 THEN 600000 END)"]
SOURCE = "generate_series({n}, {n} + {m}) n"
WRITES = [
    f"INSERT INTO {{t}} (id, t) SELECT n, {{v}} FROM {SOURCE} ON CONFLICT DO NOTHING",
    f"INSERT INTO keyed SELECT n, {{v}} FROM {SOURCE} ON CONFLICT (id) DO UPDATE SET t = excluded.t",
    f"UPDATE {{t}} SET t = {{v}} FROM {SOURCE} WHERE id = n",
    "UPDATE {t} SET id = -id WHERE id BETWEEN {n} AND {n} + {m} AND id % 50 <> 1",
    "DELETE FROM {t} WHERE id BETWEEN {n} AND {n} + {m}",
    "WITH moved AS (DELETE FROM loose WHERE id < {n} RETURNING *) INSERT INTO loose SELECT id + {m}, t FROM moved",
    "TRUNCATE loose",
]
MERGE = f"""
    MERGE INTO {{t}} USING {SOURCE} ON id = n WHEN MATCHED AND n % 3 = 0 THEN DELETE
    WHEN MATCHED THEN UPDATE SET t = {{v}} WHEN NOT MATCHED THEN INSERT (id) VALUES (n)
"""


def full_read(db):
    query = " UNION ALL ".join(f"SELECT '{table}', {table}::text FROM {table}" for table in TABLES)
    return Counter((table, line[1:-1].encode()) for table, line in db.execute(query))


@pytest.mark.parametrize("seed", range(2))
def test_every_row_leads_from_one_full_read_to_the_next(db, install, guard, journal, connect, seed):
    rng, batches, largest = random.Random(seed), [], Counter()
    db.execute(SETUP)
    tool = journal.tag(connect(autocommit=True))
    guard._recorder.spool = batches.append

    def write():
        for _ in range(rng.choice([1, 1, 3])):
            sizes = {"n": rng.randint(1, 2000), "m": rng.choice([0, 30, 1999, 2000, 4100])}
            sql = rng.choice([*WRITES, MERGE]).format(t=rng.choice(TABLES), v=rng.choice(VALUES), **sizes)
            with suppress(psycopg.DatabaseError), tool.transaction(force_rollback=rng.random() < 0.1):
                tool.execute(sql)

    before = full_read(db)
    for step in range(20):
        batches.clear()
        call = call_of(guard, write)
        pairs = [(change.collection, change._exact) for change in call.changes]
        pairs += [(batch.bucket.collection, pair) for batch in batches for pair in batch.items]
        went, came = (Counter((table, pair[side]) for table, pair in pairs if pair[side]) for side in (0, 1))
        after = full_read(db)
        assert (went, came, call.counts.total(), call.gaps) == (before - after, after - before, len(pairs), []), step
        before, largest = after, largest | call.counts
    assert min(largest[kind] for kind in ("created", "deleted")) > 2000 and largest["updated"]
