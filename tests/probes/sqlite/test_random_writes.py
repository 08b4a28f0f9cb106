"""After any writes, the reported changes turn the last full read into the next."""

import os
import random
import sqlite3
from collections import Counter
from contextlib import ExitStack, closing, suppress

import pytest

from denial_guard.probes import SQLite

SHAPES = [
    "(k INTEGER PRIMARY KEY, a, b)",
    "(k PRIMARY KEY, a, b)",
    "(k, a, b)",
    "(k TEXT COLLATE NOCASE, a, b, PRIMARY KEY (k DESC)) WITHOUT ROWID",
    "(k INTEGER, a, b, PRIMARY KEY (k, a)) WITHOUT ROWID",
]
NAMES = [f"t{number}" for number in range(len(SHAPES) + 1)]


def fingerprint(row):
    """A row's values with their types. A missing column counts as NULL, and a renamed one keeps its first letter."""
    return frozenset((name[0], repr(value)) for name, value in row.items() if value is not None)


def full_read(connection):
    tables = {}
    for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        cursor = connection.execute(f"SELECT * FROM {name}")
        columns = [column[0] for column in cursor.description]
        tables[name] = Counter(fingerprint(dict(zip(columns, row, strict=True))) for row in cursor)
    return tables


def value(rng):
    number = rng.randrange(-50, 400)
    long = "x" * rng.choice([300, 1500]) + str(number)
    return rng.choice([None, number, number, float(number), f"é{number}", f"😀{number}", f"ｚ{number}", b"\0", long])


def insert(rng, connection, table, count):
    for _ in range(count):
        key = rng.randrange(-300, 3000) if rng.random() < 0.95 else value(rng)
        with suppress(sqlite3.IntegrityError):
            row = [key, value(rng), value(rng)]
            connection.execute(f"INSERT OR REPLACE INTO {table}(k, a, b) VALUES (?, ?, ?)", row)


def random_write(rng, connection):
    table, other = rng.sample(NAMES, 2)
    where = f"WHERE k % {rng.choice([3, 90, 90, 300, 300])} = {rng.randrange(3)}"
    common = [
        f"DELETE FROM {table} {where}",
        f"UPDATE {table} SET b = :value {where}",
        f"UPDATE {table} SET k = k + 1 {where}",
        f"UPDATE {table} SET b = substr(b, 1, length(b) - 1) || 'y' {where} AND length(b) > 200",
    ]
    rare = [
        f"DELETE FROM {table}",
        f"DROP TABLE {table}",
        f"CREATE TABLE {table}{rng.choice(SHAPES)}",
        f"ALTER TABLE {table} RENAME TO {other}",
        f"ALTER TABLE {table} ADD c DEFAULT {rng.choice(['NULL', '1'])}",
        f"ALTER TABLE {table} DROP c",
        f"ALTER TABLE {table} RENAME b TO b2",
        f"ALTER TABLE {table} RENAME b2 TO b",
        f"CREATE INDEX {other}_index ON {table}(b)",
        "VACUUM",
    ]
    with suppress(sqlite3.OperationalError, sqlite3.IntegrityError):
        if rng.random() < 0.25:
            insert(rng, connection, table, rng.choice([1, 3, 60]))
        else:
            connection.execute(rng.choice(common if rng.random() < 0.8 else rare), {"value": value(rng)})


def replay(before, changes):
    tables = {name: Counter(rows) for name, rows in before.items()}
    definitions = [change for change in changes if change.subject == "schema" and change.key["type"] == "table"]
    tables |= {change.collection: tables.pop(change.before["name"]) for change in definitions if change.kind == "moved"}
    for change in changes:
        rows = tables.setdefault(change.collection, Counter())
        if change.subject == "row":
            rows.subtract([fingerprint(change.before)] if change.before else [])
            rows.update([fingerprint(change.after)] if change.after else [])
    return {name: rows for name, rows in tables.items() if any(rows.values())}


@pytest.mark.parametrize("seed", range(int(os.environ.get("DENIAL_GUARD_TEST_SEEDS", 2))))
@pytest.mark.parametrize("mode", ["DELETE", "WAL", "open transaction", "row by row"])
def test_agrees_with_a_full_read(tmp_path, mode, seed):
    rng, path = random.Random(f"{mode}{seed}"), tmp_path / "app.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as tool, ExitStack() as stack:
        tool.executescript(f"""
            PRAGMA page_size = 512; PRAGMA synchronous = OFF; PRAGMA auto_vacuum = {rng.choice([0, 1])};
            PRAGMA secure_delete = {rng.choice([0, 1])}; PRAGMA encoding = '{["UTF-8", "UTF-16"][seed % 2]}';
            PRAGMA journal_mode = {"WAL" if mode == "WAL" else "DELETE"}; BEGIN""")
        for name, shape in zip(NAMES, SHAPES, strict=False):
            tool.execute(f"CREATE TABLE {name}{shape}")
            insert(rng, tool, name, 150)
        tool.commit()
        if mode == "row by row":  # which is how a deserialized database is read during a transaction
            image, tool = tool.serialize(), stack.enter_context(closing(sqlite3.connect("", isolation_level=None)))
            tool.deserialize(image)
        by_path = mode in ("DELETE", "WAL")
        probe, before = SQLite(path if by_path else tool), full_read(tool)
        for _ in range(40):
            if not by_path and rng.random() < 0.3:
                tool.execute(rng.choice(["COMMIT", "ROLLBACK"]) if tool.in_transaction else "BEGIN")
            for _ in range(rng.randint(0, 3)):
                random_write(rng, tool)
            delta, after = probe.poll(), full_read(tool)
            assert delta.gaps == []
            assert replay(before, delta.changes) == {name: rows for name, rows in after.items() if rows}
            assert {table.name: table.count for table in probe.collections()} == {
                name: rows.total() for name, rows in after.items()
            }
            if all(change.subject == "row" for change in delta.changes):
                sides = sum(bool(change.before) + bool(change.after) for change in delta.changes)
                assert sides == sum(((before[n] - after[n]) + (after[n] - before[n])).total() for n in after)
            before = after
