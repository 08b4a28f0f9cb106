"""The first release wrote format-1.db.gz and, in PostgreSQL, format-1.sql. They are never made again."""

import gzip
from pathlib import Path

import pytest
from support.ledgers import problems
from support.undo import reasons, tree

from denial_guard import GuardError
from denial_guard.ledger._reading import reading, timeline
from denial_guard.undo._restore import restore

# --- What the fixtures watched, and what their one call did.
SQLITE = """
CREATE TABLE numbers (n INTEGER PRIMARY KEY);
WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 2005) INSERT INTO numbers SELECT n FROM c;
CREATE TABLE notes (id INTEGER PRIMARY KEY, body, score REAL);
CREATE INDEX by_score ON notes (score);
INSERT INTO notes VALUES (1, 'one', 0.1), (2, x'00ff', NULL);
"""
SQLITE_DAMAGE = "DELETE FROM numbers; DROP TABLE notes;"
POSTGRES = r"""
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE orders (
    id int PRIMARY KEY, total numeric, paid bool, at timestamptz, scan bytea, tags text[], extra jsonb, mood mood,
    wait interval
);
INSERT INTO orders VALUES
    (1, 1.10, true, '2024-02-29 12:00:00.5+02', '\x00ff', '{"a \"b\"",NULL}', '{"k": [1, 2.5]}', 'glad', '2 days 1 s'),
    (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (3, 3, false, NULL, NULL, '{}', NULL, 'sad', '1 month'),
    (4, 4, false, NULL, NULL, '{}', '0.12345678901234567890', 'sad', NULL);
"""
POSTGRES_DAMAGE = "DELETE FROM orders WHERE id <> 2; UPDATE orders SET total = 5; INSERT INTO orders (id) VALUES (9)"


def make_files(root):
    root.mkdir()
    for name, data in {"a.txt": b"first\n", "b.txt": b"second\n", "c.bin": b"\0\xff", "d.bin": b"\xfe\0"}.items():
        (root / name).write_bytes(data)


def damage_files(root):
    (root / "a.txt").unlink()
    (root / "b.txt").write_text("overwritten\n")
    (root / "c.bin").unlink()
    (root / "d.bin").rename(root / "e.bin")


# ---


def test_all_that_a_sqlite_ledger_holds_is_restored(sqlite, tmp_path):
    Path(sqlite.ledger).write_bytes(gzip.decompress(Path(__file__).with_name("format-1.db.gz").read_bytes()))
    sqlite.sql(SQLITE)
    make_files(root := tmp_path / "project")
    rows, files = sqlite.state(), tree(root)
    sqlite.sql(SQLITE_DAMAGE)
    damage_files(root)

    result = sqlite.restore("local", files=root)

    assert sqlite.state()["notes"] == rows["notes"]
    assert sqlite.rows("SELECT count(*), max(n) FROM numbers") == [(2000, 2000)]
    assert sqlite.rows("SELECT name FROM sqlite_master WHERE type = 'index'") == [("by_score",)]
    assert tree(root) == {name: entry for name, entry in files.items() if name != "c.bin"}
    assert sorted((step.name, step.count) for step in result.steps if step.status == "left") == [("", 5), ("c.bin", 1)]
    assert not problems(sqlite.ledger)


def test_a_session_that_goes_on_after_the_upgrade_is_restored_as_one(sqlite):
    Path(sqlite.ledger).write_bytes(gzip.decompress(Path(__file__).with_name("format-1.db.gz").read_bytes()))
    sqlite.watch(SQLITE + SQLITE_DAMAGE).agent("INSERT INTO numbers VALUES (-1)", session="local")
    sqlite.restore("local")
    assert sqlite.rows("SELECT count(*), min(n) FROM numbers") == [(2000, 1)]


def test_a_postgres_ledger_opens_whole_and_only_exact_values_are_restored(postgres):
    postgres.sql(POSTGRES)
    first = postgres.rows("SELECT t::text FROM orders t WHERE id < 3 ORDER BY id")
    postgres.sql(POSTGRES_DAMAGE)
    postgres.sql(Path(__file__).with_name("format-1.sql").read_text())
    with reading(postgres.url) as store:
        call, report = timeline(store, "server")
    assert (call.counts.total(), len(report.contradictions)) == (5, 1)
    with pytest.raises(GuardError, match="--trust-target"):  # it was called "shop"
        restore(postgres.url, "server", db=postgres.url, apply=True)

    result = restore(postgres.url, "server", db=postgres.url, apply=True, trust_target=True)

    assert postgres.rows("SELECT t::text FROM orders t ORDER BY id") == first
    assert (result.count("left"), reasons(result, "left")) == (2, ["the ledger does not hold their values exactly"])
    assert not problems(postgres.url)
