import pytest
from support.postgres_changes import is_quiet, row_counts, schema_changes

from denial_guard.model._change import MAX_PER_BUCKET, spooling

AWKWARD = ["", " ", 'a "b", c', "back\\slash", ")\\(", "(,)", "line\nbreak", "naïve 🙂", "NULL", None, '"', "\\"]


def test_rows_come_with_their_keys_and_values(db, watch):
    probe = watch()
    db.execute("""
        DELETE FROM articles WHERE id = 1;
        UPDATE articles SET title = 'New' WHERE id = 2;
        INSERT INTO articles VALUES (21, NULL)
    """)
    assert {c.kind: (c.collection, c.key, c.before, c.after) for c in probe.poll().changes} == {
        "deleted": ("articles", {"id": 1}, {"id": 1, "title": "Article 1"}, None),
        "updated": ("articles", {"id": 2}, {"id": 2, "title": "Article 2"}, {"id": 2, "title": "New"}),
        "created": ("articles", {"id": 21}, None, {"id": 21, "title": None}),
    }
    assert is_quiet(probe.poll())


def test_values_are_those_that_the_driver_returns(db, watch):
    db.execute("""
        CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN price AS numeric; CREATE TYPE pair AS (a int, b text);
        CREATE TABLE kinds (a bool, b price, c float8, d timestamptz, e date, f interval, g uuid, h jsonb, i bytea,
            j text[], k mood, l int4range, m pair, n inet)
    """)
    probe = watch()
    db.execute("""
        INSERT INTO kinds VALUES (true, 1.50, 0.1 + 1e-17, now(), now(), '1 day 2 hours', gen_random_uuid(),
            '{"a": ["\\"", null]}', '\\x005c', ARRAY['a,b', NULL], 'ok', '[1,5)', (1, 'x y'), '10.0.0.1')
    """)
    (change,) = probe.poll().changes
    assert tuple(change.after.values()) == db.execute("SELECT * FROM kinds").fetchone()
    assert change.key is None


def test_a_value_that_the_driver_cannot_return_comes_as_text(db, watch):
    probe = watch()
    db.execute("CREATE TABLE ends AS SELECT 'infinity'::date AS day")
    assert probe.poll().changes[-1].after == {"day": "infinity"}


def test_awkward_text_and_names_survive(db, watch):
    db.execute("""CREATE TABLE "it's ""odd"" \\ %s" (r text, "n, t" text); CREATE TABLE r (s text PRIMARY KEY)""")
    probe = watch()
    for text in AWKWARD:
        db.execute("""INSERT INTO "it's ""odd"" \\ %%s" VALUES (%s, %s)""", [text, text])
    db.execute("INSERT INTO r VALUES ('a,b'), ('a,c')")
    changes = probe.poll().changes
    assert [c.after for c in changes if c.collection != "r"] == [{"r": text, "n, t": text} for text in AWKWARD]
    for limit in (2, 3, 4):  # enough different look-ups for the last ones to use the index
        for text in filter(lambda text: text is not None, AWKWARD):
            found = probe.records(changes[0].collection, matching=text.upper(), limit=limit)
            assert [record.values["r"] for record in found] == [text]
    assert [c.key for c in changes if c.collection == "r"] == [{"s": "a,b"}, {"s": "a,c"}]


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        (["UPDATE articles SET id = 99 WHERE id = 1"], {"deleted": 1, "created": 1}),
        (["TRUNCATE articles"], {"deleted": 20}),
        (["TRUNCATE articles; INSERT INTO articles VALUES (1, 'Article 1'), (2, 'x')"], {"deleted": 18, "updated": 1}),
        (["SET session_replication_role = replica; DELETE FROM articles WHERE id = 1"], {"deleted": 1}),
        (["SET synchronous_commit = off", "DELETE FROM articles WHERE id = 1"], {"deleted": 1}),
        (["BEGIN; SAVEPOINT a; DELETE FROM articles WHERE id < 3; RELEASE a; COMMIT"], {"deleted": 2}),
        (["DELETE FROM articles WHERE id = 20", "VACUUM", "INSERT INTO articles VALUES (20, 'x')"], {"updated": 1}),
        (["UPDATE articles SET title = title"], {}),
        (["BEGIN; DELETE FROM articles; ROLLBACK"], {}),
        (["DELETE FROM articles WHERE id = 1", "INSERT INTO articles VALUES (1, 'Article 1')"], {}),
        (["VACUUM FULL articles", "VACUUM FREEZE", "CLUSTER articles USING articles_pkey"], {}),
        (["ALTER TABLE articles SET UNLOGGED", "DELETE FROM articles WHERE id = 1"], {"deleted": 1}),
        (["CREATE TEMP TABLE scratch AS SELECT * FROM articles"], {}),
        (["CREATE SCHEMA denial_guard_ledger; CREATE TABLE denial_guard_ledger.t AS SELECT 1"], {}),
    ],
)
def test_the_change_is_net_whatever_happens_to_the_storage(db, watch, statements, expected):
    probe = watch()
    for statement in statements:
        db.execute(statement)
    delta = probe.poll()
    assert row_counts(delta) == {("articles", kind): count for kind, count in expected.items()}
    assert not delta.gaps and not schema_changes(delta)


def test_duplicates_without_a_key_are_counted(db, watch):
    db.execute("CREATE TABLE log (line text); INSERT INTO log VALUES (NULL), (NULL), (NULL)")
    probe = watch()
    db.execute("DELETE FROM log WHERE ctid = '(0,1)'")
    assert [(c.kind, c.before) for c in probe.poll().changes] == [("deleted", {"line": None})]


def test_a_cascade_and_a_large_value_are_seen(db, watch):
    db.execute("""
        CREATE TABLE notes (id int PRIMARY KEY, article int REFERENCES articles ON DELETE CASCADE, body text);
        INSERT INTO notes SELECT n, n, (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 2000) i)
        FROM generate_series(1, 2) n
    """)
    probe = watch()
    db.execute("DELETE FROM articles WHERE id = 1; UPDATE notes SET body = body || '!'")
    assert row_counts(probe.poll()) == {("articles", "deleted"): 1, ("notes", "deleted"): 1, ("notes", "updated"): 1}


def test_partitions_are_reported_under_their_parent(db, watch):
    db.execute("""
        CREATE TABLE events (id int PRIMARY KEY, what text) PARTITION BY RANGE (id);
        CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10);
        CREATE TABLE late (what text, id int NOT NULL);
        ALTER TABLE events ATTACH PARTITION late FOR VALUES FROM (10) TO (20);
        INSERT INTO events VALUES (1, 'a'), (11, 'b')
    """)
    probe = watch()
    db.execute("UPDATE late SET what = 'c'; DROP TABLE early")
    delta = probe.poll()
    assert row_counts(delta) == {("events", "updated"): 1, ("events", "deleted"): 1}
    assert {"id": 11, "what": "c"} in [change.after for change in delta.changes]
    assert schema_changes(delta) == {("deleted", "partition", "events", "early")}
    assert [collection.name for collection in probe.collections()] == ["articles", "events"]


def test_the_session_settings_of_the_database_make_no_false_changes(db, watch):
    db.execute("CREATE TABLE times AS SELECT now() AS at, interval '1 day' AS span")
    probe = watch(db)
    db.execute("SET TimeZone = 'Asia/Tokyo'; SET DateStyle = German; SET IntervalStyle = iso_8601")
    db.execute("UPDATE times SET at = at")
    assert is_quiet(probe.poll())
    assert db.execute("SHOW TimeZone").fetchone() == ("Asia/Tokyo",)


def test_mass_changes_are_counted_exactly_and_only_some_are_kept(db, watch):
    db.execute("INSERT INTO articles SELECT n, 'x' FROM generate_series(21, 30000) n")
    probe = watch()
    db.execute("UPDATE articles SET title = 'y' WHERE id % 3 = 0; DELETE FROM articles WHERE id % 3 = 1")
    delta = probe.poll()
    assert row_counts(delta) == {("articles", "updated"): 10_000, ("articles", "deleted"): 10_000}
    assert len(delta.changes) == 2 * MAX_PER_BUCKET
    db.execute("DELETE FROM articles")
    assert row_counts(probe.poll()) == {("articles", "deleted"): 20_000}


@pytest.mark.parametrize("capture", ["copy", "journal"])
def test_collections_and_records(db, watch, install, capture):
    db.execute("""
        CREATE SCHEMA crm;
        CREATE TABLE crm.people (id int PRIMARY KEY, name text, active bool, wrote int REFERENCES articles);
        INSERT INTO crm.people VALUES (1, 'Zoë "Z" Roy', true, 12), (12, 'Ann', false, NULL), (120, 'Anne', false, 1)
    """)
    if capture == "journal":
        install()
    probe = watch(capture=capture)
    people, articles = probe.collections()
    assert (people.name, people.key, people.count, people.references) == (
        "crm.people",
        ("id",),
        3,
        {"wrote": "articles"},
    )
    assert (articles.columns, articles.count) == (("id", "title"), 20)

    def ids(matching, limit=10):
        return [record.key["id"] for record in probe.records("crm.people", matching=matching, limit=limit)]

    assert (ids("12"), ids("ANN"), ids('ZOË "z" roy'), ids("True"), ids("Bo"), ids("' OR ''='")) == (
        ([1, 12], [12], [1], [1], [], [])
    )
    assert (ids(None), ids(None, limit=2)) == ([1, 12, 120], [1, 12])
    db.execute("INSERT INTO crm.people VALUES (5, 'bo')")
    probe.poll()
    assert ids("Bo") == [5]
    assert next(iter(probe.collections())).count == 4
    assert list(probe.records("nowhere", limit=1)) == []


def test_a_table_that_inherits_is_watched_and_counted_with_its_ancestors(db, watch, connect):
    db.execute("""
        CREATE TABLE drafts (note text) INHERITS (articles); CREATE TABLE scraps () INHERITS (drafts);
        INSERT INTO drafts VALUES (30, 'Draft', 'a'); INSERT INTO scraps VALUES (40, 'Scrap', 'b'), (41, 'Scrap', 'c')
    """)
    probe = watch(tables="articles")
    db.execute("DELETE FROM articles WHERE id IN (1, 40)")
    assert row_counts(probe.poll()) == {("articles", "deleted"): 1, ("scraps", "deleted"): 1}
    assert {c.name: c.count for c in probe.collections()} == {"articles": 21, "drafts": 2, "scraps": 1}
    assert [record.values["id"] for record in probe.records("articles", matching="scrap", limit=5)] == [41]
    db.execute("ALTER TABLE scraps NO INHERIT drafts; ALTER TABLE scraps INHERIT articles; DELETE FROM drafts")
    connect().execute("LOCK ONLY drafts")
    delta = probe.poll()
    assert schema_changes(delta) == {("updated", "inheritance", "scraps", "scraps")}
    assert {gap.collection for gap in delta.gaps} == {"drafts", "articles"}


def test_a_virtual_column_changes_with_its_expression_though_no_row_is_written(db, watch):
    if db.info.server_version < 180000:
        pytest.skip("virtual columns need PostgreSQL 18: make test-postgres18")
    probe = watch()
    db.execute("ALTER TABLE articles ADD score int GENERATED ALWAYS AS (id * 2) VIRTUAL")
    assert row_counts(probe.poll()) == {("articles", "updated"): 20}
    db.execute("ALTER TABLE articles ALTER score SET EXPRESSION AS (id + 1)")
    delta = probe.poll()
    assert row_counts(delta) == {("articles", "updated"): 19}
    assert schema_changes(delta) == {("updated", "column", "articles", "score")}
    db.execute("DELETE FROM articles WHERE id = 5")
    assert [change.before for change in probe.poll().changes] == [{"id": 5, "title": "Article 5", "score": 6}]


def test_every_row_past_the_cap_is_spooled_as_the_server_printed_it(db, watch):
    db.execute("INSERT INTO articles SELECT n, 'x y' FROM generate_series(21, 7000) n")
    probe, batches = watch(), []
    db.execute("DELETE FROM articles WHERE id > 20")
    token = spooling.set(batches.append)
    try:
        delta = probe.poll()
    finally:
        spooling.reset(token)
    delta._flush()
    pairs = [change._exact for change in delta.changes] + [pair for batch in batches for pair in batch.items]
    assert pairs == [(b'%d,"x y"' % number, None) for number in range(21, 7001)]
    assert {batch.columns for batch in batches} == {(("id", "title"), ("id", "title"), ("id",))}
