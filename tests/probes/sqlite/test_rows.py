import sqlite3
import tracemalloc

import pytest
from support.local import counts, run_sql, seen

from denial_guard.model._change import MAX_PER_BUCKET, spooling
from denial_guard.probes import SQLite
from denial_guard.probes._sqlite import _rows

TABLE = "CREATE TABLE t(id INTEGER PRIMARY KEY, a); INSERT INTO t VALUES (1, 'one'), (2, 'two');"


def numbers(count):
    return f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {count})"


def rows(changes):
    return [(c.kind, c.before and tuple(c.before.values()), c.after and tuple(c.after.values())) for c in changes]


def test_insert_update_and_delete(changes):
    found = changes(TABLE, "DELETE FROM t WHERE id = 1; UPDATE t SET a = x'00'; INSERT INTO t VALUES (3, NULL)")
    assert [(c.kind, c.source, c.collection, c.key, c.before, c.after) for c in found] == [
        ("deleted", "sqlite:changes.db", "t", {"id": 1}, {"id": 1, "a": "one"}, None),
        ("updated", "sqlite:changes.db", "t", {"id": 2}, {"id": 2, "a": "two"}, {"id": 2, "a": b"\0"}),
        ("created", "sqlite:changes.db", "t", {"id": 3}, None, {"id": 3, "a": None}),
    ]


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE t SET a = a",
        "BEGIN; DELETE FROM t; ROLLBACK",
        "DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (1, 'one')",
        "VACUUM",
        "PRAGMA page_size = 512; VACUUM",
        "ANALYZE",
        "PRAGMA journal_mode = WAL",
    ],
)
def test_what_leaves_the_rows_alone_is_no_change(changes, script):
    assert changes(TABLE, script) == []


@pytest.mark.parametrize(
    ("setup", "script", "expected"),
    [
        pytest.param(
            TABLE,
            "UPDATE t SET id = 3 WHERE id = 2",
            [("deleted", (2, "two"), None), ("created", None, (3, "two"))],
            id="changed key",
        ),
        pytest.param(
            TABLE + "UPDATE t SET a = id",
            "UPDATE t SET a = 1.0 WHERE id = 1",
            [("updated", (1, 1), (1, 1.0))],
            id="integer to float",
        ),
        pytest.param(
            "CREATE TABLE t(a COLLATE NOCASE PRIMARY KEY); INSERT INTO t VALUES ('a')",
            "UPDATE t SET a = 'A'",
            [("created", None, ("A",)), ("deleted", ("a",), None)],
            id="case of a NOCASE key",
        ),
        pytest.param(
            "CREATE TABLE t(a); INSERT INTO t VALUES (1), (1), (1)",
            "DELETE FROM t WHERE rowid = 2; VACUUM",
            [("deleted", (1,), None)],
            id="duplicates without a key",
        ),
        pytest.param(
            "CREATE TABLE t(k TEXT PRIMARY KEY, a); INSERT INTO t VALUES (NULL, 1), (NULL, 2)",
            "DELETE FROM t WHERE a = 1",
            [("deleted", (None, 1), None)],
            id="NULL keys",
        ),
        pytest.param(
            "CREATE TABLE t(a, b, c, PRIMARY KEY (b, a)) WITHOUT ROWID; INSERT INTO t VALUES (1, 2, 3)",
            "UPDATE t SET c = 4",
            [("updated", (1, 2, 3), (1, 2, 4))],
            id="WITHOUT ROWID",
        ),
        pytest.param(
            "CREATE TABLE t(id INTEGER PRIMARY KEY, a, b AS (a + 1), c AS (a + 2) STORED); INSERT INTO t VALUES (1, 1)",
            "UPDATE t SET a = 5",
            [("updated", (1, 1, 2, 3), (1, 5, 6, 7))],
            id="generated columns",
        ),
        pytest.param(
            "CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT)",
            "INSERT INTO t DEFAULT VALUES",
            [("created", None, (1,))],
            id="no sqlite_sequence",
        ),
        pytest.param(
            TABLE,
            "UPDATE t SET a = CAST(x'ff' AS TEXT) WHERE id = 1",
            [("updated", (1, "one"), (1, "\udcff"))],
            id="text that is not UTF-8",
        ),
        pytest.param(
            'CREATE TABLE "a ""b`; c"(rowid, _rowid_, oid, "select"); INSERT INTO "a ""b`; c" VALUES (1, 1, 1, 1)',
            'INSERT INTO "a ""b`; c" VALUES (1, 1, 1, 2)',
            [("created", None, (1, 1, 1, 2))],
            id="awkward names",
        ),
        pytest.param(
            "CREATE VIRTUAL TABLE t USING rtree(id, low, high); INSERT INTO t VALUES (1, 0, 1)",
            "UPDATE t SET high = 2",
            [("updated", (1, 0.0, 1.0), (1, 0.0, 2.0))],
            id="R-tree",
        ),
    ],
)
def test_kinds_of_table(changes, setup, script, expected):
    assert repr([(str(kind), *rest) for kind, *rest in rows(changes(setup, script))]) == repr(expected)


@pytest.mark.parametrize("module", ["fts4", "fts5"])
def test_a_full_text_table_is_reported_as_itself(changes, module):
    setup = f"CREATE VIRTUAL TABLE docs USING {module}(title, body); INSERT INTO docs VALUES ('a', 'b'), ('c', 'd')"
    (change,) = changes(setup, "DELETE FROM docs WHERE title = 'a'; INSERT INTO docs(docs) VALUES ('optimize')")
    assert (change.collection, change.before) == ("docs", {"rowid": 1, "title": "a", "body": "b"})


def test_a_full_text_index_over_another_table_is_silent(changes):
    setup = TABLE + "CREATE VIRTUAL TABLE search USING fts5(a, content=t, content_rowid=id)"
    found = changes(setup, "DELETE FROM t WHERE id = 1; INSERT INTO search(search) VALUES ('rebuild')")
    assert [change.collection for change in found] == ["t"]


@pytest.mark.parametrize("name", ["search_content", "search_stat"])
def test_a_table_that_is_only_named_like_a_shadow_table(changes, name):
    setup = f"CREATE TABLE {name} AS SELECT 1 AS a; CREATE VIRTUAL TABLE search USING fts5(a, content={name})"
    assert [change.collection for change in changes(setup, f"DELETE FROM {name}")] == [name]


def test_functions_and_collations_that_only_the_application_has(tmp_path):
    tool = sqlite3.connect(tmp_path / "app.db", isolation_level=None)
    tool.create_function("twice", 1, lambda value: value * 2, deterministic=True)
    tool.create_collation("backwards", lambda a, b: (a < b) - (a > b))
    tool.executescript(f"""
        CREATE TABLE t(k TEXT COLLATE backwards PRIMARY KEY, a CHECK (twice(a) > 0), b AS (twice(a))) WITHOUT ROWID;
        CREATE INDEX i ON t(twice(a));
        {numbers(9000)} INSERT INTO t SELECT 'key' || i, i FROM n""")
    probe = SQLite(tmp_path / "app.db")
    tool.execute("DELETE FROM t WHERE k = 'key77'")
    assert rows(probe.poll().changes) == [("deleted", ("key77", 77), None)]
    assert len(probe.records("t", matching="KEY78", limit=5)) == 1
    tool.close()


@pytest.mark.parametrize("options", ["", "WITHOUT ROWID"])
def test_a_long_value_rewritten_in_place(changes, options):
    setup = f"""CREATE TABLE t(id INTEGER PRIMARY KEY, a) {options};
        {numbers(3000)} INSERT INTO t SELECT i, printf('%.*c', iif(i = 7, 20000, 50), 'a') FROM n"""
    found = changes(setup, "UPDATE t SET a = substr(a, 2) || 'b' WHERE id = 7")
    assert [(change.key, change.after["a"][-2:]) for change in found] == [({"id": 7}, "ab")]


@pytest.mark.parametrize("table", ["id INTEGER PRIMARY KEY, a)", "id TEXT PRIMARY KEY, a) WITHOUT ROWID", "id, a)"])
def test_only_rows_near_a_change_are_compared(changes, monkeypatch, table):
    compared = []
    monkeypatch.setattr(_rows, "_identical", lambda before, after: compared.append(before) or before == after)
    setup = f"CREATE TABLE t({table}; {numbers(20000)} INSERT INTO t SELECT i, 'some text' FROM n"
    assert len(changes(setup, "DELETE FROM t WHERE id + 0 IN (5, 15000)")) == 2
    assert 0 < len(compared) < 2000


@pytest.mark.parametrize(("script", "left"), [("DELETE FROM t WHERE id > 3", 3), ("DELETE FROM t", 0)])
def test_a_large_delete_is_counted_without_holding_its_rows(path, script, left):
    run_sql(path, f"DELETE FROM t; {numbers(100_000)} INSERT INTO t SELECT i, i FROM n")
    probe = SQLite(path)
    run_sql(path, script)
    tracemalloc.start()
    delta = probe.poll()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts(delta) == {("t", "row", "deleted"): 100_000 - left}
    assert (len(delta.changes), probe.collections()[0].count) == (MAX_PER_BUCKET, left)
    assert peak < path.stat().st_size + 3_000_000


def test_collections(tmp_path):
    run_sql(
        tmp_path / "app.db",
        """CREATE TABLE Authors(id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO Authors VALUES (1);
        CREATE TABLE tags(author REFERENCES authors, tag, PRIMARY KEY (tag, author)); CREATE VIEW v AS SELECT 1""",
    )
    assert [(c.name, c.columns, c.key, c.count, c.references) for c in SQLite(tmp_path / "app.db").collections()] == [
        ("Authors", ("id",), ("id",), 1, {}),
        ("tags", ("author", "tag"), ("tag", "author"), 0, {"author": "Authors"}),
    ]


@pytest.mark.parametrize(
    ("matching", "expected"),
    [(None, [1, 2, 3, 4]), ("ONE", [1]), ("2", [2, 4]), ("02", []), ("ÉMILE", [3]), ("o%", []), ("' OR 1 --", [])],
)
def test_records(path, matching, expected):
    run_sql(path, "INSERT INTO t VALUES (3, 'émile'), (4, '2')")
    probe = SQLite(path)
    assert [record.key["id"] for record in probe.records("t", matching=matching, limit=9)] == expected
    assert [record.values["id"] for record in probe.records("t", matching=matching, limit=1)] == expected[:1]


def test_records_are_as_of_the_last_poll(path):
    probe = SQLite(path)
    run_sql(path, "DELETE FROM t WHERE id = 1")
    assert len(probe.records("t", matching="one", limit=9)) == 1
    assert seen(probe) == [("deleted", "row", {"id": 1})]
    assert probe.records("t", matching="one", limit=9) == []


@pytest.mark.parametrize("script", ["DELETE FROM t", "DROP TABLE t", "UPDATE t SET a = -a; DELETE FROM t WHERE id % 2"])
def test_rows_past_the_cap_are_spooled_whole(path, script):
    count, batches = 2 * MAX_PER_BUCKET + 500, []
    run_sql(path, f"DELETE FROM t; {numbers(count)} INSERT INTO t SELECT i, i FROM n")
    probe = SQLite(path)
    run_sql(path, script)
    token = spooling.set(batches.append)
    delta = probe.poll()
    spooling.reset(token)
    delta._batches()
    listed = [tuple(change.before.values()) for change in delta.changes if change.subject == "row"]
    spooled = [before for batch in batches for before, _ in batch.items]
    assert sorted(listed + spooled) == [(number, number) for number in range(1, count + 1)]
    assert {batch.columns for batch in batches} == {(("id", "a"), ("id", "a"), ("id",))}
