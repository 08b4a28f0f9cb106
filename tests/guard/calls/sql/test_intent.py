import logging
import pickle
import random
from dataclasses import dataclass

import pytest

from denial_guard.calls.sql._intent import MAX_PARSED, intent_of


def read(text, name="text"):
    return "; ".join(f"{s.verb} {','.join(s.tables)}".strip() for s in intent_of({name: text}).statements)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("DELETE FROM articles WHERE id < 11", "delete articles"),
        ("delete from Articles", "delete articles"),
        ('DELETE FROM ONLY public."Old Posts" p USING b WHERE p.id = b.id', "delete Old Posts"),
        ("delete from [a b] where x = @x", "delete a b"),
        ("DELETE FROM `t` WHERE x = ?1", "delete t"),
        ("-- tidy; up\n/* a /* nested */ note */ DELETE FROM audit.log;", "delete audit.log"),
        ("update t set a = 'x; drop table u' where b = %s and c like 'a%%'", "update t"),
        (r"UPDATE t SET a = E'it\'s; fine'", "update t"),
        ("UPDATE t SET a = $q$;$q$ WHERE b = $1 AND c = ANY(%(c)s::int[])", "update t"),
        ("UPDATE t SET a = 1 WHERE data ? 'key'", "update t"),
        ("insert into t (a) select a from u", "insert t"),
        ("INSERT INTO t (a, b) VALUES (1, 2) ON CONFLICT (a) DO UPDATE SET b = 2", "insert t; update t"),
        ("INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING", "insert t"),
        ("REPLACE INTO t VALUES (?)", "insert t; update t"),
        ("MERGE INTO t USING s ON t.a = s.a WHEN MATCHED THEN DELETE", "delete t"),
        ("WITH gone AS (DELETE FROM t RETURNING *) SELECT count(*) FROM gone", "delete t; select t"),
        ("with old as (select id from t) delete from u where id in (select id from old)", "delete u"),
        ("COPY (DELETE FROM t RETURNING *) TO STDOUT", "delete t; unknown"),
        ("COPY t FROM STDIN", "insert t"),
        ("COPY t TO STDOUT", "select t"),
        ("EXPLAIN ANALYZE DELETE FROM t", "delete t"),
        ("explain (analyze, buffers) update t set a = 1", "update t"),
        ("EXPLAIN DELETE FROM t", "other"),
        ("EXPLAIN (ANALYZE false) DELETE FROM t", "other"),
        ("EXPLAIN QUERY PLAN SELECT * FROM t", "other"),
        ("truncate a, b restart identity cascade", "truncate a,b"),
        ("drop table if exists a, b", "drop a,b"),
        ("DROP INDEX i", "drop"),
        ("alter table t rename to u", "alter t"),
        ("ALTER TABLE t DISABLE TRIGGER ALL", "alter t"),
        ("create index i on t (a)", "create t"),
        ("SELECT * INTO copy_of_t FROM t", "select t; create copy_of_t; insert copy_of_t"),
        ("CREATE TRIGGER g AFTER DELETE ON t BEGIN DELETE FROM u; DELETE FROM v; END; SELECT 1", "create; select"),
        ("GRANT ALL ON t TO someone", "alter; unknown"),
        ("select id, title from a join b using (id)", "select a,b"),
        ("select count(*), datetime('now'), pg_table_size('t') from t", "select t"),
        ("SELECT purge()", "select; unknown"),
        ("DO $$ BEGIN DELETE FROM t; END $$", "unknown"),
        ("CALL tidy()", "unknown"),
        ("PRAGMA table_info(t)", "other"),
        ("PRAGMA user_version = 3", "unknown"),
        ("START TRANSACTION; SET LOCAL x = 1; DELETE FROM t; END", "other; other; delete t; commit"),
        ("DELETE FROM t WHERE a = 'open", "delete t; unknown"),
        ("DELETE FROM t WHERE " + "(" * 400 + "a" + ")" * 400, "delete t; unknown"),
    ],
)
def test_reads_verbs_and_tables(sql, expected):
    assert read(sql) == read(sql, "sql") == expected


@pytest.mark.parametrize("name", ["text", "query"])
@pytest.mark.parametrize(
    "prose",
    [
        "delete old articles",
        "Delete from the list where possible",
        "delete from cart please",
        "update the user",
        "Update settings and set a reminder",
        "Select all articles from the list",
        "select a plan",
        "drop me a line",
        "Drop table tennis from the programme",
        "create a table",
        "Create table of contents for the report",
        "truncate the log",
        "Insert into the slot (gently)",
        "with love, as always",
        "explain this to me",
        "call mum",
        "grant access to the team",
        "",
    ],
)
def test_prose_is_not_sql(prose, name):
    assert read(prose, name) == ""


def test_an_arguments_name_lowers_the_proof_needed():
    assert (read("rollback", "action"), read("rollback", "query")) == ("", "rollback")
    assert (read("FROBNICATE t", "query"), read("FROBNICATE t", "sql")) == ("", "unknown")
    assert read("SELEC 1; DROP TABLE t", "query") == "unknown; drop t"


@dataclass
class Request:
    body: str


@pytest.mark.parametrize(
    "argument",
    [
        ["DELETE FROM t"],
        [{"sql": "DELETE FROM t WHERE a = ?", "params": ["DROP TABLE u"]}],
        [("DELETE FROM t WHERE a = ?", ["DROP TABLE u"])],
        Request("DELETE FROM t"),
        "psql -d app -c 'DELETE FROM t'",
        'cd db && PGUSER=me /usr/bin/psql -Atc "DELETE FROM t WHERE a > 1" | tail -1',
        "sqlite3 -header app.db 'DELETE FROM t'",
        "echo 'DELETE FROM t;' | sqlite3 app.db",
        "sqlite3 app.db <<'SQL'\n.timeout 100\nDELETE FROM t WHERE a = 'x';\nSQL\n",
        "docker exec db psql --command='DELETE FROM t'",
        "sudo -u postgres psql -c 'DELETE FROM t'",
        """sh -c "psql -c 'DELETE FROM t'" """,
        ["psql", "-c", "DELETE FROM t"],
    ],
)
def test_finds_sql_wherever_it_is(argument):
    assert read(argument) == "delete t"


@pytest.mark.parametrize("command", ["grep sqlite3 'DELETE FROM t'", "echo psql -c 'DELETE FROM t'", "psql -c 'oops"])
def test_a_command_that_only_mentions_sql_has_none(command):
    assert read(command) == ""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"sql": "DELETE FROM t WHERE a = ? OR b = ?", "params": (1, 2)}, [{"1": 1, "2": 2}]),
        ({"sql": "DELETE FROM t WHERE a = %s", "params": [(1,), (2,)]}, [{"1": 1}, {"1": 2}]),
        ({"sql": "DELETE FROM t WHERE a = ANY(%s)", "params": [[1, 2]]}, [{"1": [1, 2]}]),
        ({"sql": "DELETE FROM t WHERE a = :a", "values": '{"a": 1}'}, [{"a": 1}]),
        ({"sql": "DELETE FROM t WHERE a = %(a)s", "a": 1}, [{"a": 1}]),
        ({"sql": "DELETE FROM t WHERE a = ?", "params": (1, 2)}, []),
    ],
)
def test_finds_bound_parameters(arguments, expected):
    assert list(intent_of(arguments).statements[0].bindings) == expected


def test_rollback_takes_back_only_its_own_transaction():
    sql = (
        "DELETE FROM a; BEGIN; DELETE FROM b; ROLLBACK;"
        "BEGIN; DELETE FROM c; SAVEPOINT s; DELETE FROM d; ROLLBACK TO s; COMMIT"
    )
    assert [s.tables[0] for s in intent_of({"sql": sql}).writes if s.undone] == ["b", "d"]


@pytest.mark.parametrize(
    ("sql", "destructive"),
    [
        ("DELETE FROM t WHERE id = 1", True),
        ("UPDATE t SET a = 1", True),
        ("UPDATE t SET a = 1 WHERE 1 = 1", True),
        ("UPDATE t SET a = 1 WHERE id = 1", False),
        ("ALTER TABLE t DROP COLUMN a", True),
        ("ALTER TABLE t ALTER COLUMN a DROP NOT NULL", False),
        ("DROP SCHEMA s CASCADE", True),
        ("INSERT INTO t VALUES (1)", False),
    ],
)
def test_destructive(sql, destructive):
    assert intent_of({"sql": sql}).writes[0].destructive is destructive


def test_sql_past_the_cap_is_skimmed_and_may_write_anywhere():
    sql = f"INSERT INTO t VALUES {', '.join(['(1)'] * MAX_PARSED)}; DROP TABLE u"
    assert read(sql) == "insert t; unknown; drop u"


def test_parsing_logs_nothing_but_the_applications_own_parses_still_do(caplog):
    import sqlglot

    with caplog.at_level(logging.DEBUG):
        read("DO $$ secret $$")
        assert not caplog.records
        sqlglot.parse_one("DO $$ theirs $$", read="postgres")
    assert "theirs" in caplog.text


def test_an_intent_can_be_pickled():
    intent = intent_of({"sql": "DELETE FROM t WHERE a = 1"})
    assert pickle.loads(pickle.dumps(intent)) == intent


def test_jumbled_text_after_a_delete_never_hides_it():
    words = "select delete from t where ( ) ' \" ; $$ -- /* */ %s ? :a , = with as update set into values \n"
    generator = random.Random(1)
    for _ in range(300):
        noise = " ".join(generator.choices(words.split(" "), k=generator.randint(1, 12)))
        assert read(f"DELETE FROM kept; {noise}").startswith("delete kept")
