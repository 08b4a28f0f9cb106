"""After any writes, the reported changes turn the last full read into the next."""

import os
import random
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest
from support.local import run_sql

from denial_guard.probes import SQLite
from denial_guard.probes._sqlite._serializing import Copier

seeds = pytest.mark.parametrize("seed", range(int(os.environ.get("DENIAL_GUARD_TEST_SEEDS", 2))))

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


def fill(rng, tool, seed, journal):
    tool.executescript(f"""
        PRAGMA page_size = 512; PRAGMA synchronous = OFF; PRAGMA auto_vacuum = {rng.choice([0, 1])};
        PRAGMA secure_delete = {rng.choice([0, 1])}; PRAGMA encoding = '{["UTF-8", "UTF-16"][seed % 2]}';
        PRAGMA journal_mode = {journal}; BEGIN""")
    for name, shape in zip(NAMES, SHAPES, strict=False):
        tool.execute(f"CREATE TABLE {name}{shape}")
        insert(rng, tool, name, 150)
    tool.commit()


def check(probe, delta, before, after):
    assert delta.gaps == []
    assert replay(before, delta.changes) == {name: rows for name, rows in after.items() if rows}
    assert {table.name: table.count for table in probe.collections()} == {
        name: rows.total() for name, rows in after.items()
    }
    if all(change.subject == "row" for change in delta.changes):
        sides = sum(bool(change.before) + bool(change.after) for change in delta.changes)
        assert sides == sum(((before[n] - after[n]) + (after[n] - before[n])).total() for n in after)
    return after


@seeds
@pytest.mark.parametrize("mode", ["DELETE", "WAL", "open transaction", "row by row"])
def test_agrees_with_a_full_read(tmp_path, mode, seed):
    rng, path = random.Random(f"{mode}{seed}"), tmp_path / "app.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as tool, ExitStack() as stack:
        fill(rng, tool, seed, "WAL" if mode == "WAL" else "DELETE")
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
            before = check(probe, probe.poll(), before, full_read(tool))


class Application:
    """A connection, and what may befall its files between two polls."""

    def __init__(self, path, rng):
        self.path, self.rng, self.saved = path, rng, None
        self.connect()

    def connect(self):
        self.tool = sqlite3.connect(self.path, isolation_level=None)
        self.tool.execute("PRAGMA synchronous = OFF")
        self.tool.execute(f"PRAGMA wal_autocheckpoint = {self.rng.choice([0, 0, 40])}").fetchall()

    def checkpoint(self):
        self.tool.executescript(f"PRAGMA wal_checkpoint({self.rng.choice(['PASSIVE', 'RESTART', 'TRUNCATE'])})")

    def checkpoint_in_part(self):
        if self.tool.execute("PRAGMA journal_mode").fetchall() == [("wal",)]:
            with closing(sqlite3.connect(self.path)) as reader:
                reader.executescript("BEGIN; SELECT * FROM sqlite_master")
                random_write(self.rng, self.tool)
                self.tool.executescript("PRAGMA wal_checkpoint(PASSIVE)")

    def reconnect(self):
        self.tool.close()
        self.connect()

    def change_format(self):
        self.tool.executescript(f"""PRAGMA journal_mode = DELETE; PRAGMA page_size = {self.rng.choice([512, 1024])};
            VACUUM; PRAGMA journal_mode = {self.rng.choice(["WAL", "WAL", "WAL", "DELETE", "PERSIST"])}""")

    def roll_back(self):
        self.spill()
        self.tool.rollback()

    def crash(self):
        self.spill()
        files = {suffix: Path(f"{self.path}{suffix}") for suffix in ("", "-wal", "-journal")}
        left = {suffix: file.read_bytes() for suffix, file in files.items() if file.exists()}
        self.tool.close()
        for suffix, data in left.items():
            files[suffix].write_bytes(data)
        self.connect_later()

    def restore_a_copy(self):
        self.tool.close()
        image, self.saved = self.saved, self.path.read_bytes()
        if image and self.rng.random() < 0.5:
            self.path.write_bytes(image)
        elif image:
            (other := self.path.with_name("other.db")).write_bytes(image)
            other.replace(self.path)
        self.connect_later()

    def connect_later(self):
        """So that the probe is the first to open the files."""
        self.tool = None

    def spill(self):
        """Begin a transaction, and write more than its cache holds."""
        ((table,),) = self.tool.execute("SELECT min(name) FROM sqlite_master WHERE type = 'table'").fetchall()
        self.tool.executescript(f"""PRAGMA cache_size = 1; BEGIN; DELETE FROM {table} WHERE k % 2;
            CREATE TABLE spilled AS SELECT zeroblob(30000)""")


@seeds
def test_agrees_through_checkpoints_crashes_and_replaced_files(tmp_path, monkeypatch, seed):
    monkeypatch.delattr(Copier, "serialize")  # so that no mistake hides behind the fallback
    rng = random.Random(seed)
    app = Application(tmp_path / "app.db", rng)
    fill(rng, app.tool, seed, "WAL")
    probe, before = SQLite(app.path), full_read(app.tool)
    events = [app.checkpoint] * 4 + [app.checkpoint_in_part, app.reconnect, app.change_format, app.roll_back]
    for _ in range(60):
        for _ in range(rng.randint(0, 4)):
            random_write(rng, app.tool) if rng.random() < 0.8 else rng.choice(events)()
        if rng.random() < 0.15:
            rng.choice([app.crash, app.restore_a_copy])()
        delta = probe.poll()
        if app.tool is None:
            app.connect()
        before = check(probe, delta, before, full_read(app.tool))
    app.tool.close()


_TRANSFERS = """import random, sqlite3, sys
rng = random.Random(sys.argv[2])
tool = sqlite3.connect(sys.argv[1], timeout=30, isolation_level=None)
tool.executescript("PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 12")
for _ in range(int(sys.argv[3])):
    tool.execute("BEGIN IMMEDIATE")
    for amount in (7, -3, -4):
        row = amount, rng.randrange(900), rng.randrange(1, 1001)
        tool.execute("UPDATE accounts SET balance = balance + ?, note = zeroblob(?) WHERE id = ?", row)
    tool.execute("COMMIT")
    if rng.random() < 0.05:
        tool.executescript(f"PRAGMA wal_checkpoint({rng.choice(['RESTART', 'TRUNCATE'])})")"""


@seeds
@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_beside_other_processes_every_poll_sees_one_committed_state(tmp_path, journal, seed):
    run_sql(
        path := tmp_path / "app.db",
        f"""PRAGMA page_size = 512; PRAGMA journal_mode = {journal};
        CREATE TABLE accounts(id INTEGER PRIMARY KEY, note, balance);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1000)
        INSERT INTO accounts SELECT i, NULL, 0 FROM n""",
    )
    probe, balances, running = SQLite(path), dict.fromkeys(range(1, 1001), 0), True
    writers = [subprocess.Popen([sys.executable, "-S", "-c", _TRANSFERS, path, f"{seed}{n}", "300"]) for n in "ab"]
    while running:
        running = None in [writer.poll() for writer in writers]
        delta = probe.poll()
        assert all("locked" in gap.reason for gap in delta.gaps)
        for change in delta.changes:
            assert balances[change.key["id"]] == change.before["balance"]
            balances[change.key["id"]] = change.after["balance"]
        assert sum(balances.values()) == 0
    with closing(sqlite3.connect(path)) as tool:
        assert balances == dict(tool.execute("SELECT id, balance FROM accounts"))
    assert [writer.returncode for writer in writers] == [0, 0]
