import pytest

SETUP = """
    CREATE TABLE t(id INTEGER PRIMARY KEY, empty, a TEXT /* a, b) */ DEFAULT ',');
    INSERT INTO t(id, a) VALUES (1, 'one'), (2, 'two');
    CREATE TABLE child(parent REFERENCES t(id));
    CREATE INDEX by_id ON t(id);
    CREATE VIEW v AS SELECT id FROM t;
"""
ROWS_CREATED, ROWS_DELETED, ROWS_UPDATED = ([f"{kind} row"] * 2 for kind in ("created", "deleted", "updated"))


def rebuild(columns, values="*"):
    return f"""CREATE TABLE new({columns}); INSERT INTO new SELECT {values} FROM t; DROP TABLE t;
        PRAGMA legacy_alter_table = ON; ALTER TABLE new RENAME TO t; CREATE INDEX by_id ON t(id)"""


def describe(change):
    return f"{change.kind} row" if change.subject == "row" else f"{change.kind} {' '.join(change.key.values())}"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("CREATE TABLE u AS SELECT * FROM t", ["created table u", *ROWS_CREATED]),
        ("DROP TABLE t", ["deleted table t", *ROWS_DELETED, "deleted index by_id"]),
        ("ALTER TABLE t RENAME TO u", ["moved table u"]),
        ("ALTER TABLE child RENAME TO u", ["moved table u"]),
        ("ALTER TABLE t RENAME TO u; VACUUM", ["moved table u"]),
        ("ALTER TABLE t RENAME TO u; DELETE FROM u WHERE id = 1", ["moved table u", "deleted row"]),
        ("ALTER TABLE t RENAME TO u; CREATE TABLE t(id)", ["moved table u", "created table t"]),
        ("ALTER TABLE t RENAME TO u; ALTER TABLE u ADD b", ["moved table u", "created column b"]),
        (
            "DROP TABLE t; CREATE TABLE u(id INTEGER PRIMARY KEY, empty, a TEXT)",
            ["deleted table t", *ROWS_DELETED, "created table u", "deleted index by_id"],
        ),
        (
            "CREATE TABLE u AS SELECT * FROM t; DROP TABLE t",
            ["deleted table t", *ROWS_DELETED, "created table u", *ROWS_CREATED, "deleted index by_id"],
        ),
        ("ALTER TABLE t ADD b", ["created column b"]),
        ("ALTER TABLE t ADD b DEFAULT 1", ["created column b", *ROWS_UPDATED]),
        ("ALTER TABLE t DROP empty", ["deleted column empty"]),
        ("ALTER TABLE t DROP a", ["deleted column a", *ROWS_UPDATED]),
        ("ALTER TABLE t RENAME a TO b", ["moved column b"]),
        ("ALTER TABLE t RENAME id TO number", ["moved column number"]),
        ("ALTER TABLE t RENAME empty TO blank", ["moved column blank"]),
        ("ALTER TABLE t DROP a; ALTER TABLE t ADD b TEXT", ["deleted column a", "created column b", *ROWS_UPDATED]),
        (rebuild("id integer primary key, \"empty\", a TEXT DEFAULT ','"), []),
        (rebuild("id INTEGER PRIMARY KEY, empty, a TEXT NOT NULL"), ["updated column a"]),
        (rebuild("id INTEGER PRIMARY KEY, empty, a TEXT DEFAULT ',', UNIQUE (a)"), ["updated table t"]),
        (rebuild("id, empty, a TEXT PRIMARY KEY"), ["updated column id", "updated column a"]),
        (rebuild("a TEXT DEFAULT ',', id INTEGER PRIMARY KEY, empty", "a, id, empty"), []),
        ("DROP INDEX by_id", ["deleted index by_id"]),
        ("DROP VIEW v; CREATE VIEW v AS SELECT a FROM t", ["updated view v"]),
        ("CREATE TRIGGER g AFTER DELETE ON t BEGIN SELECT 1; END", ["created trigger g"]),
        ("CREATE VIRTUAL TABLE docs USING fts5(body)", ["created table docs"]),
    ],
)
def test_schema_changes(changes, script, expected):
    assert [describe(change) for change in changes(SETUP, script)] == expected


def test_the_shape_of_a_rename(changes):
    table, column = changes("CREATE TABLE t(a INT, b, c)", "ALTER TABLE t RENAME TO u; ALTER TABLE u RENAME a TO z")
    assert (table.collection, table.before) == ("u", {"name": "t", "definition": "CREATE TABLE t(a INT, b, c)"})
    assert (column.collection, column.key) == ("u", {"type": "column", "name": "z"})
    assert (column.before["definition"], column.after["definition"]) == ("a INT", "z INT")


def test_an_index_belongs_to_its_table(changes):
    assert [change.collection for change in changes(SETUP, "DROP INDEX by_id; DROP VIEW v")] == ["t", "v"]
