import subprocess

import psycopg
import pytest
from click.testing import CliRunner
from support.postgres_server import find_programs, url_of

from denial_guard.integrations._cli import main


@pytest.fixture
def db(postgres_dsn):
    with psycopg.connect(postgres_dsn, autocommit=True) as connection:
        connection.execute("""CREATE TABLE a (id int); CREATE TABLE "it's $$ {b}" (id int)""")
        yield connection


def journal(*arguments):
    result = CliRunner().invoke(main, ["journal", *arguments])
    return result.exit_code, result.output


def installed(db):
    return db.execute("""
        SELECT (SELECT count(*) FROM pg_trigger), (SELECT count(*) FROM pg_event_trigger),
            to_regnamespace('denial_guard') IS NOT NULL
    """).fetchone()


def test_install_prune_and_uninstall(db, postgres_dsn):
    for _ in range(2):
        assert journal("install", postgres_dsn) == (
            0,
            "The journal covers 2 tables. New tables are covered as they are created.\n",
        )
    db.execute("SET denial_guard.call = 'w:c'; INSERT INTO a VALUES (1), (2)")
    db.execute("UPDATE denial_guard.entries SET at = at - interval '2 hours' WHERE after = '(1)'")
    assert journal("prune", postgres_dsn, "--older-than", "1d") == (0, "Deleted 0 entries.\n")
    assert journal("prune", postgres_dsn) == (0, "Deleted 1 entry.\n")
    for _ in range(2):
        assert journal("uninstall", postgres_dsn) == (0, "The journal is removed.\n")
    assert installed(db) == (0, 0, False)
    assert db.execute("SELECT count(*) FROM a").fetchone() == (2,)


def test_uninstall_leaves_what_is_not_the_journals(db, postgres_dsn):
    journal("install", postgres_dsn)
    db.execute("CREATE TABLE denial_guard.mine AS SELECT 1")
    assert journal("uninstall", postgres_dsn)[0] == 0
    assert db.execute("TABLE denial_guard.mine").fetchall() == [(1,)]


def test_the_printed_sql_does_the_same_through_psql(db, postgres_dsn):
    for arguments, after in [(["install", "--table", "it's $$ {b}"], (4, 4, True)), (["uninstall"], (0, 0, False))]:
        before = installed(db)
        code, sql = journal(*arguments, postgres_dsn, "--print")
        assert (code, installed(db)) == (0, before)
        psql = [find_programs() / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", postgres_dsn]
        subprocess.run(psql, input=sql, text=True, check=True, capture_output=True)
        assert installed(db) == after


def test_a_table_with_an_open_writer_is_skipped_and_named(db, postgres_dsn):
    with psycopg.connect(postgres_dsn) as writer:
        writer.execute("INSERT INTO a VALUES (1)")
        code, output = journal("install", postgres_dsn)
    assert code == 2 and "skipped: a (" in output
    assert installed(db) == (4, 4, True)


def test_bad_input_gets_one_line_and_changes_nothing(db, postgres_dsn):
    for arguments, message in [
        (["install"], "Give the database's connection string"),
        (["install", postgres_dsn, "--agent-role", "nobody_here"], 'role "nobody_here" does not exist'),
        (["install", postgres_dsn, "--reader", "nobody_here"], 'role "nobody_here" does not exist'),
        (["install", postgres_dsn, "--table", "c"], 'relation "c" does not exist'),
        (["install", url_of(postgres_dsn, password="hunter2", dbname="missing")], "Cannot connect"),
        (["prune", postgres_dsn], "Is the journal installed?"),
    ]:
        code, output = journal(*arguments)
        assert (code, output.count("\n")) == (2, 1)
        assert message in output and "hunter2" not in output
    assert installed(db) == (0, 0, False)
