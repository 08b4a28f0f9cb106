import pytest
from support.postgres_changes import is_quiet, row_counts, schema_changes

from denial_guard import GuardError

SETUP = """
    CREATE INDEX by_title ON articles (title);
    CREATE VIEW ids AS SELECT id FROM articles;
    CREATE FUNCTION noop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE TABLE moods (id serial PRIMARY KEY, mood mood);
    INSERT INTO moods (mood) VALUES ('sad'), ('glad')
"""
A = "ALTER TABLE articles"
STEPS = [
    (f"{A} ADD views int", {("created", "column", "articles", "views")}, {}),
    (f"{A} DROP views", {("deleted", "column", "articles", "views")}, {}),
    (f"{A} ADD views int DEFAULT 0", {("created", "column", "articles", "views")}, {("articles", "updated"): 20}),
    (f"{A} ALTER views TYPE numeric(9, 2)", {("updated", "column", "articles", "views")}, {}),
    (f"{A} ALTER views SET DEFAULT 1", {("updated", "column", "articles", "views")}, {}),
    (f"{A} ALTER views TYPE numeric(9, 2) USING id - 1", set(), {("articles", "updated"): 19}),
    (f"{A} RENAME views TO hits", {("moved", "column", "articles", "hits")}, {}),
    (f"{A} DROP hits", {("deleted", "column", "articles", "hits")}, {("articles", "updated"): 20}),
    (f"{A} ADD CONSTRAINT positive CHECK (id > 0)", {("created", "constraint", "articles", "positive")}, {}),
    (f"{A} DROP CONSTRAINT articles_pkey", {("deleted", "constraint", "articles", "articles_pkey")}, {}),
    (f"{A} ADD note text DEFAULT ''", {("created", "column", "articles", "note")}, {("articles", "updated"): 20}),
    (
        "CREATE TRIGGER t AFTER INSERT ON articles EXECUTE FUNCTION noop()",
        {("created", "trigger", "articles", "t")},
        {},
    ),
    (f"{A} DISABLE TRIGGER t", {("updated", "trigger", "articles", "t")}, {}),
    ("CREATE POLICY p ON articles USING (id > 1)", {("created", "policy", "articles", "p")}, {}),
    (f"{A} RENAME TO posts", {("moved", "table", "posts", "posts")}, {}),
    ("DROP INDEX by_title", {("deleted", "index", "posts", "by_title")}, {}),
    ("CREATE OR REPLACE VIEW ids AS SELECT id FROM posts LIMIT 1", {("updated", "view", "ids", "ids")}, {}),
    ("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", {("updated", "type", "mood", "mood")}, {("moods", "updated"): 1}),
    ("ANALYZE; REINDEX TABLE moods; SELECT nextval('moods_id_seq')", set(), {}),
    ("DROP TABLE moods", {("deleted", "table", "moods", "moods")}, {("moods", "deleted"): 2}),
    (
        "CREATE SCHEMA s; CREATE TABLE s.t (id serial PRIMARY KEY); INSERT INTO s.t DEFAULT VALUES",
        {("created", "schema", "s", "s"), ("created", "table", "s.t", "s.t")},
        {("s.t", "created"): 1},
    ),
    (
        "DROP TABLE posts CASCADE",
        {("deleted", "table", "posts", "posts"), ("deleted", "view", "ids", "ids")},
        {("posts", "deleted"): 20},
    ),
    ("DROP FUNCTION noop", {("deleted", "function", "noop", "noop")}, {}),
]


def test_each_statement_is_reported_as_what_it_is(db, watch):
    db.execute(SETUP)
    probe = watch()
    for statement, schema, rows in STEPS:
        db.execute(statement)
        delta = probe.poll()
        assert (schema_changes(delta), row_counts(delta), delta.gaps) == (schema, rows, []), statement


def test_a_change_holds_both_definitions(db, watch):
    probe = watch()
    db.execute("ALTER TABLE articles ALTER title SET NOT NULL, ALTER title SET DEFAULT 'x'")
    (change,) = probe.poll().changes
    assert change.before == {"name": "title", "definition": "text"}
    assert change.after == {"name": "title", "definition": "text NOT NULL DEFAULT 'x'::text"}


def test_a_table_rebuilt_under_its_name_loses_only_what_was_left_behind(db, watch):
    probe = watch(tables="articles")
    db.execute("""
        CREATE TABLE fresh (title text, id int); INSERT INTO fresh SELECT title, id FROM articles WHERE id > 2;
        DROP TABLE articles; ALTER TABLE fresh RENAME TO articles; ALTER TABLE articles ADD PRIMARY KEY (id)
    """)
    delta = probe.poll()
    assert (row_counts(delta), schema_changes(delta)) == ({("articles", "deleted"): 2}, set())


def test_only_the_chosen_tables_are_watched_and_a_rename_does_not_lose_them(db, watch):
    db.execute("CREATE SCHEMA crm; CREATE TABLE crm.people AS SELECT 1 AS id; CREATE TABLE other AS SELECT 1")
    by_table, by_schema = watch(tables=["public.Articles", "crm.people"]), watch(schemas="crm")
    assert [collection.name for collection in by_schema.collections()] == ["crm.people"]
    db.execute("DELETE FROM other; ALTER TABLE articles RENAME TO posts; DELETE FROM posts WHERE id = 1")
    assert row_counts(by_table.poll()) == {("posts", "deleted"): 1}
    assert is_quiet(by_schema.poll())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tables": ["article"]}, "no table 'article' to watch. Did you mean 'articles'"),
        ({"schemas": ["sales"]}, "no schema 'sales'"),
        ({"tables": []}, "nothing would be watched"),
        ({"tables": 5}, "a name or a list of names"),
        ({"capture": "wal"}, "'copy' or 'journal'"),
        ({"shared": "yes"}, "True, False or None"),
    ],
)
def test_a_bad_option_is_refused(db, watch, options, message):
    with pytest.raises(GuardError, match=message):
        watch(**options)
