"""Rows and tables come back exactly."""

import secrets
import sqlite3
from contextlib import closing

import pytest
from support.ledgers import problems, stored_text
from support.postgres_server import url_of
from support.undo import ARTICLES, reasons, run_script

from denial_guard import Guard, GuardError, LedgerConfig
from denial_guard.ledger import _encoding
from denial_guard.model import _change
from denial_guard.probes import SQLite

SQLITE_VALUES = r"""
CREATE TABLE "odd ""name" (id INTEGER PRIMARY KEY, "a value", twice AS (id * 2), kept AS (id * 3) STORED);
INSERT INTO "odd ""name" ("a value") VALUES (NULL), (''), (x''), (x'00ff'), (1), (1.0), ('1'), (9e999), (-0.0),
    (9223372036854775807), (2.2250738585072011e-308), (0.1 + 0.2), (1e300 / 7), (CAST(x'ff80' AS text)),
    ('a' || char(0) || 'b'), ('one' || char(13, 10) || '.quit'), ('it''s 🙂'), ('{"$": "bytes"}');
CREATE TABLE loose (k TEXT PRIMARY KEY COLLATE NOCASE, v);
INSERT INTO loose VALUES (NULL, 1), (NULL, 1), ('a', 2);
CREATE TABLE pairs (a, b, v, PRIMARY KEY (a, b)) WITHOUT ROWID;
INSERT INTO pairs VALUES (1, x'01', 'v');
"""
POSTGRES_VALUES = r"""
CREATE SCHEMA "other schema"; CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
CREATE TABLE "other schema"."odd ""%s" (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED, p positive,
    t text, b bytea, j json, jb jsonb, a text[], n numeric, f real, d date, at timestamptz, i interval, m mood,
    r int4range, c pair, g point
);
INSERT INTO "other schema"."odd ""%s" (p, t, b, j, jb, a, n, f, d, at, i, m, r, c, g) VALUES
    (1, E'a,"b"\\\n\t\\N 🙂', '\x00ff', '{"b":  1.10, "b": 2}', 'null', '[0:1]={"x\"",NULL}', 1.10, 0.1, 'infinity',
        '2024-02-29 12:00:00.000001+05', '1 mon -2 days', 'glad', '[1,)', '(1,"x,y")', '(1,2)'),
    (2, '', '', 'null', '0.12345678901234567890', '{}', 'NaN', '-0', '0044-03-15 BC', '-infinity', '0', 'sad',
        'empty', '(,)', NULL),
    (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE TABLE loose (j json); INSERT INTO loose VALUES (NULL), (NULL), ('{}');
CREATE TABLE pairs (a int, v text) PARTITION BY LIST (a);
CREATE TABLE one PARTITION OF pairs FOR VALUES IN (1); CREATE TABLE rest PARTITION OF pairs DEFAULT;
INSERT INTO pairs VALUES (1, 'v'), (2, 'v');
"""


def odd_values(app):
    app.watch(SQLITE_VALUES if app.kind == "sqlite" else POSTGRES_VALUES)
    return ['"odd ""name"' if app.kind == "sqlite" else '"other schema"."odd ""%s"', "loose", "pairs"]


@pytest.mark.parametrize("cap", [1, 2_000])
def test_every_value_comes_back_exactly(every_app, cap, monkeypatch):
    monkeypatch.setattr(_change, "MAX_PER_BUCKET", cap)
    tables, first = odd_values(every_app), every_app.state()
    every_app.agent(*(f"DELETE FROM {table}" for table in tables))
    assert every_app.restore().ok
    assert every_app.state() == first


def test_the_script_brings_back_every_value_too(app):
    tables, first = odd_values(app), app.state()
    app.agent(*(f"DELETE FROM {table}" for table in tables))
    script = app.script()
    assert app.state() != first
    assert run_script(app, script).returncode == 0
    assert app.state() == first
    run_script(app, script)
    assert app.state() == first


def test_dropped_tables_come_back_and_can_be_dropped_again(app):
    tables, first = odd_values(app), app.state()
    app.agent(*(f"DROP TABLE {table}" for table in tables))
    damaged = app.state()
    assert app.restore(apply=False).ok
    assert app.state() == damaged
    result = app.restore()
    assert (result.ok, app.state()) == (True, first), str(result)
    assert app.restore().restored == 0
    result.undo(apply=True)
    assert app.state() == damaged


@pytest.mark.parametrize("how", ["apply", "script"])
def test_a_dropped_table_has_its_indexes_triggers_and_next_id(app, how):
    if app.kind == "sqlite":
        key, trigger = "INTEGER PRIMARY KEY AUTOINCREMENT", "BEGIN INSERT INTO audit VALUES (1); END"
    else:
        key, trigger = "serial PRIMARY KEY", "EXECUTE FUNCTION note()"
        app.sql(
            "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql "
            "AS 'BEGIN INSERT INTO audit VALUES (1); RETURN NULL; END'"
        )
    app.watch(f"""
        CREATE TABLE audit (n int); CREATE TABLE posts (id {key}, slug text); CREATE UNIQUE INDEX slugs ON posts (slug);
        INSERT INTO posts (slug) VALUES ('a'), ('b');
        CREATE TRIGGER noted AFTER INSERT ON posts FOR EACH ROW {trigger};
    """)
    app.agent("DROP TABLE posts")
    assert app.restore().ok if how == "apply" else run_script(app, app.script()).returncode == 0
    app.sql("INSERT INTO posts (slug) VALUES ('c')")
    assert app.rows("SELECT id FROM posts ORDER BY id") == [(1,), (2,), (3,)]
    assert app.rows("SELECT * FROM audit") == [(1,)]
    with pytest.raises(Exception, match=r"(?i)unique"):
        app.sql("INSERT INTO posts (slug) VALUES ('a')")


def test_what_the_session_created_is_dropped_unless_others_use_it(app):
    app.watch(ARTICLES)
    first = app.state()
    app.agent("CREATE TABLE scratch (n int); CREATE INDEX by_n ON scratch (n)", "INSERT INTO scratch VALUES (1)")
    app.sql("INSERT INTO scratch VALUES (2)")
    assert "it holds rows that are to stay" in reasons(app.restore(), "conflict")
    app.sql("DELETE FROM scratch WHERE n = 2")
    damaged, result = app.state(), app.restore()
    assert (result.ok, app.state()) == (True, first)
    assert app.restore().ok
    assert (result.undo(apply=True).ok, app.state()) == (True, damaged)


def test_triggers_do_not_fire_again_and_still_work_afterwards(app):
    if app.kind == "sqlite":
        trigger = "AFTER UPDATE OF title ON articles BEGIN UPDATE articles SET edits = edits + 1 WHERE id = new.id; END"
    else:
        app.sql(
            "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.edits = new.edits + 1; RETURN new; END'"
        )
        trigger = "BEFORE UPDATE ON articles FOR EACH ROW EXECUTE FUNCTION f()"
    app.watch(f"{ARTICLES} ALTER TABLE articles ADD edits int DEFAULT 0; CREATE TRIGGER counts {trigger}")
    first = app.state()
    app.agent("UPDATE articles SET title = title || 'x'")
    assert app.restore().ok
    assert app.state() == first
    app.sql("UPDATE articles SET title = 'y' WHERE id = 1")
    assert app.rows("SELECT sum(edits) FROM articles") == [(1,)]


def test_truncate_with_its_cascade_and_its_sequence(every_app):
    if every_app.kind == "sqlite":
        pytest.skip("SQLite has no TRUNCATE")
    app = every_app.watch("""
        CREATE TABLE a (id serial PRIMARY KEY); CREATE TABLE b (a int NOT NULL REFERENCES a);
        INSERT INTO a VALUES (DEFAULT), (DEFAULT); INSERT INTO b VALUES (2)
    """)
    first = app.state()
    app.agent("TRUNCATE a RESTART IDENTITY CASCADE")
    assert app.restore().restored == 3
    assert app.state() == first
    assert app.rows("INSERT INTO a VALUES (DEFAULT) RETURNING id") == [(3,)]


def test_an_ordinary_role_restores_a_cycle_and_leaves_a_table_whose_triggers_it_cannot_pause(postgres):
    role = f"app_{secrets.token_hex(4)}"
    postgres.watch(f"""
        CREATE TABLE a (id int PRIMARY KEY, b int NOT NULL); CREATE TABLE b (id int PRIMARY KEY, a int NOT NULL);
        INSERT INTO a VALUES (1, 2); INSERT INTO b VALUES (2, 1);
        ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES b ON DELETE CASCADE;
        ALTER TABLE b ADD FOREIGN KEY (a) REFERENCES a;
        CREATE TABLE mail (id int PRIMARY KEY); INSERT INTO mail VALUES (1);
        CREATE FUNCTION send() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''sent''; END';
        CREATE TRIGGER send AFTER INSERT ON mail EXECUTE FUNCTION send();
        CREATE ROLE {role} LOGIN PASSWORD 'p'; GRANT SELECT, INSERT, UPDATE, DELETE ON a, b, mail TO {role}
    """)
    postgres.agent("TRUNCATE a, b, mail")
    result = postgres.restore(db=url_of(postgres.url, user=role, password="p"))
    assert postgres.rows("SELECT * FROM a, b") == [(1, 2, 2, 1)]
    assert [step.collection for step in result.steps if step.status == "left"] == ["mail"]
    postgres.sql(f"DROP OWNED BY {role}; DROP ROLE {role}")


def test_full_text_tables_and_indexes_follow(sqlite):
    sqlite.watch(f"""
        {ARTICLES} CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('hello');
        CREATE VIRTUAL TABLE words USING fts5(title, content=articles, content_rowid=id);
        INSERT INTO words (words) VALUES ('rebuild');
        CREATE TRIGGER i AFTER INSERT ON articles
            BEGIN INSERT INTO words (rowid, title) VALUES (new.id, new.title); END;
        CREATE TRIGGER d AFTER DELETE ON articles
            BEGIN INSERT INTO words (words, rowid, title) VALUES ('delete', old.id, old.title); END;
    """)
    sqlite.agent("DELETE FROM articles; DELETE FROM notes")
    assert sqlite.restore().ok
    assert sqlite.rows("SELECT rowid FROM words('two') UNION ALL SELECT rowid FROM notes('hello')") == [(2,), (1,)]


def test_a_deleted_database_file_comes_back(sqlite, tmp_path):
    first = sqlite.watch(ARTICLES).state()
    with sqlite.guard.session("s"):
        sqlite.guard.tool((tmp_path / "app.db").unlink)()
    assert sqlite.restore(db=None, apply=False).ok
    assert not (tmp_path / "app.db").exists()
    assert sqlite.restore(db=None).ok
    assert sqlite.state() == first


def test_rows_past_the_cap_are_all_kept(every_app):
    app = every_app.watch("""
        CREATE TABLE t (id int PRIMARY KEY, v text);
        WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 7000)
        INSERT INTO t SELECT n, 'v' FROM c
    """)
    first = app.state()
    call = app.agent("DELETE FROM t WHERE id <= 4500; UPDATE t SET v = 'w'")
    assert (len(call.changes), call.truncated) == (4000, True)
    assert app.restore().restored == 7000
    assert app.state() == first
    assert not problems(app.ledger)
    with Guard(ledger=app.ledger, telemetry=False) as other:
        assert other.session("s").check("Hello.").gaps == []


def test_a_definition_with_a_blanked_password_is_not_run(app):
    app.watch("CREATE TABLE links (url text DEFAULT 'postgres://u:hunter2@h/d')").agent("DROP TABLE links")
    assert (app.restore().count("left") > 0, app.state()) == (True, {})


def test_a_call_too_large_for_one_record_keeps_its_rows(app, monkeypatch):
    monkeypatch.setattr(_encoding, "MAX_BODY", 600)
    first = app.watch(ARTICLES).state()
    app.agent("DELETE FROM articles")
    assert app.restore().restored == 4
    assert app.state() == first


@pytest.mark.parametrize("cap", [1, 2_000])
def test_a_redacted_value_is_never_written_or_stored(app, cap, monkeypatch):
    monkeypatch.setattr(_change, "MAX_PER_BUCKET", cap)
    app.watch(
        """
        CREATE TABLE users (id int PRIMARY KEY, name text, ssn text);
        INSERT INTO users VALUES (1, 'a', 'ssn-0001'), (2, 'b', NULL), (3, 'postgres://u:hunter2@h/d', NULL),
            (4, 'd', 'ssn-0004'), (5, 'e', 'ssn-0005'), (6, 'f', 'ssn-0006')
        """,
        ledger=LedgerConfig(app.ledger, redact=["ssn"]),
    )
    app.agent("DELETE FROM users WHERE id < 4", "UPDATE users SET name = 'x', ssn = replace(ssn, '6', '7')")
    result = app.restore()
    assert app.rows("SELECT * FROM users ORDER BY id") == [
        (2, "b", None),
        (4, "d", "ssn-0004"),
        (5, "e", "ssn-0005"),
        (6, "x", "ssn-0007"),
    ]
    assert (result.ok, result.count("left")) == (False, 3)
    assert result.undo(apply=True).restored == 3
    assert app.rows("SELECT * FROM users WHERE id = 4") == [(4, "x", "ssn-0004")]
    assert not any(secret in stored_text(app.ledger) + str(result) for secret in ("ssn-000", "hunter2"))


def test_a_live_session_needs_no_ledger(app):
    first = app.watch(f"{ARTICLES} CREATE TABLE tags (t text); INSERT INTO tags VALUES ('a')", ledger=False).state()
    one = app.agent("DELETE FROM tags")
    app.agent("DELETE FROM articles")
    assert app.session.restore(one, apply=True).restored == 1
    assert app.session.restore(apply=True).restored == 4
    assert app.session.restore(apply=True).restored == 0
    assert app.state() == first
    assert app.guard.session("idle").restore(apply=True).steps == []


def test_a_database_in_memory_is_restored_through_its_connection():
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.executescript(f"PRAGMA foreign_keys = ON; {ARTICLES}")
    db.row_factory = sqlite3.Row
    with Guard(SQLite(db), telemetry=False) as guard, guard.session() as session:
        guard.tool(db.execute, name="run")("DELETE FROM articles")
        assert session.restore(apply=True).restored == 0
        assert session.restore(db=db, apply=True).restored == 4
    assert dict(db.execute("SELECT count(*) AS n FROM articles").fetchone()) == {"n": 3}
    assert db.execute("PRAGMA foreign_keys").fetchone()[0] == 1


def test_a_virtual_column_is_left_to_the_server(every_app):
    if every_app.kind == "sqlite" or int(every_app.rows("SHOW server_version_num")[0][0]) < 180000:
        pytest.skip("this is new in PostgreSQL 18")
    app = every_app.watch("""
        CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (n * 2) VIRTUAL, n int);
        INSERT INTO t (id, n) VALUES (1, 1), (2, 2)
    """)
    app.agent("DELETE FROM t WHERE id = 1; UPDATE t SET n = 5")
    result = app.restore()
    assert app.rows("SELECT * FROM t ORDER BY id") == [(1, 2, 1), (2, 4, 2)]
    assert result.undo(apply=True).restored == 2


def test_what_is_committed_after_its_call_comes_back(app):
    first = app.watch(ARTICLES).state()
    with closing(app.connect()) as db, app.guard.session("s") as session:
        db.execute("BEGIN")
        app.guard.tool(lambda sql: db.execute(sql).rowcount, name="run")("DELETE FROM articles")
        db.execute("COMMIT")
        session.check("I deleted 3 articles and 1 comment.")
    assert (app.restore().ok, app.state()) == (True, first)


@pytest.mark.parametrize("index", ["(current) WHERE current = 'y'", "(nullif(current, 'n'))"])
def test_a_value_that_a_partial_or_computed_index_keeps_unique_moves_back(app, index):
    app.watch(f"""
        CREATE TABLE t (id int PRIMARY KEY, current text); CREATE UNIQUE INDEX one ON t {index};
        INSERT INTO t VALUES (1, 'y'), (2, 'n')
    """)
    first = app.state()
    app.agent("UPDATE t SET current = 'n'; UPDATE t SET current = 'y' WHERE id = 2")
    damaged, result = app.state(), app.restore()
    assert (result.ok, app.state()) == (True, first)
    assert (result.undo(apply=True).ok, app.state()) == (True, damaged)


def test_an_identity_that_is_no_key_comes_back_and_no_rule_fires(postgres):
    postgres.watch("""
        CREATE TABLE t (k text PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY); INSERT INTO t VALUES ('a');
        CREATE TABLE log (n int); CREATE RULE noted AS ON INSERT TO t DO ALSO INSERT INTO log VALUES (1)
    """)
    first = postgres.state()
    postgres.agent("UPDATE t SET n = DEFAULT")
    assert (postgres.restore().ok, postgres.state()) == (True, first)
    postgres.sql("INSERT INTO t VALUES ('b')")
    assert postgres.rows("SELECT * FROM log") == [(1,)]


def test_a_foreign_key_that_goes_too_holds_nothing_back(postgres):
    first = postgres.watch(ARTICLES).state()
    postgres.agent("DROP TABLE articles CASCADE")
    damaged, result = postgres.state(), postgres.restore()
    assert postgres.state() == first
    assert (result.undo(apply=True).ok, postgres.state()) == (True, damaged)


@pytest.mark.parametrize("column", ["a text", "n, a AS (n + 0) STORED"])
def test_a_foreign_key_of_another_type_or_a_computed_one_is_followed(sqlite, column):
    sqlite.watch(
        f"{ARTICLES} CREATE TABLE b ({column} REFERENCES articles ON DELETE CASCADE); INSERT INTO b VALUES (1)"
    )
    first = sqlite.state()
    sqlite.agent("DELETE FROM articles")
    assert (sqlite.restore().ok, sqlite.state()) == (True, first)


def test_a_full_text_index_follows_though_its_trigger_does_more(sqlite):
    sqlite.watch(f"""
        {ARTICLES} CREATE TABLE audit (n);
        CREATE VIRTUAL TABLE words USING fts5(title, content=articles, content_rowid=id);
        CREATE TRIGGER i AFTER INSERT ON articles
            BEGIN INSERT INTO words (rowid, title) VALUES (new.id, new.title); INSERT INTO audit VALUES (1); END;
    """)
    sqlite.agent("DELETE FROM articles")
    assert sqlite.restore().ok
    assert sqlite.rows("SELECT rowid FROM words('two') UNION ALL SELECT n FROM audit") == [(2,)]


def test_text_that_only_looks_redacted_comes_back(app):
    first = app.watch("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'Mr [redacted]')").state()
    app.agent("DELETE FROM t")
    assert (app.restore().ok, app.state()) == (True, first)


def test_an_error_of_the_database_is_not_blamed_on_the_ledger(sqlite):
    with closing(sqlite.connect()) as db:
        db.create_collation("mine", lambda a, b: (a > b) - (a < b))
        db.executescript("CREATE TABLE t (k text PRIMARY KEY COLLATE mine); INSERT INTO t VALUES ('a')")
        with sqlite.watch("").guard.session("s"):
            sqlite.guard.tool(db.executescript, name="run")("DELETE FROM t")
        with pytest.raises(GuardError, match=r"^The database cannot be used: no such collation"):
            sqlite.restore()
        assert sqlite.restore(db=db).restored == 1
