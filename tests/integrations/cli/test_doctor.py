"""The doctor on real stores. Where it names a fix, the fix is run as printed, and must mend what it was for."""

import json
import os
import shlex
import sqlite3
import subprocess
from contextlib import closing

import psycopg
import pytest
from click.testing import CliRunner
from support.postgres_server import url_of

from denial_guard import Guard
from denial_guard.integrations._cli._doctor import doctor
from denial_guard.integrations._doctor import _files
from denial_guard.probes import Postgres
from denial_guard.probes._postgres import _copy


def examine(*arguments):
    """The exit code, and the advice by level and topic."""
    result = CliRunner().invoke(doctor, [*map(str, arguments), "--json"], catch_exceptions=False)
    found = {}
    for advice in (advice for store in json.loads(result.stdout)["stores"] for advice in store["advice"]):
        found.setdefault((advice["level"], advice["topic"]), []).append(advice)
    return result.exit_code, found


def fixes(found, level, *topics):
    return [advice["fix"] for topic in topics for advice in found[level, topic]]


@pytest.fixture
def db(postgres_dsn):
    with psycopg.connect(postgres_dsn, autocommit=True) as connection:
        connection.execute("CREATE TABLE articles (id int PRIMARY KEY); INSERT INTO articles VALUES (1)")
        yield connection


@pytest.fixture
def reader(db, postgres_dsn):
    """The URL of a role with no privileges, and a name that needs quoting."""
    name = f"Reader of {db.info.dbname}"
    db.execute(f"""CREATE ROLE "{name}" LOGIN PASSWORD 'hunter2'""")
    yield url_of(postgres_dsn, user=name, password="hunter2")
    db.execute(f'DROP OWNED BY "{name}"; DROP ROLE "{name}"')


def test_rights_and_row_security_and_their_fixes(db, reader):
    db.execute('CREATE SCHEMA "A b"; CREATE TABLE "A b"."c; d" (); ALTER TABLE articles ENABLE ROW LEVEL SECURITY')
    code, found = examine("--db", reader)
    assert (code, len(found["problem", "rights"])) == (1, 2)
    assert "A b.c; d" in found["note", "keys"][0]["text"]
    for fix in fixes(found, "problem", "rights", "row security") + fixes(found, "note", "speed"):
        db.execute(fix or "")
    code, found = examine("--db", reader)
    assert (code, ("ok", "speed") in found) == (0, db.info.server_version >= 150000)
    with closing(Postgres(reader)) as probe:
        assert probe.poll().gaps == []


def test_size_and_the_journals_coverage_and_their_fixes(db, reader, postgres_dsn, cli, monkeypatch):
    def run(fix):
        assert cli(*shlex.split(fix.replace("$OWNER_URL", postgres_dsn))[1:]).exit_code == 0

    db.execute("GRANT SELECT ON articles TO PUBLIC")
    monkeypatch.setattr(_copy, "MAX_BYTES", 1)
    run(*fixes(examine("--db", reader)[1], "problem", "size"))
    run(*fixes(examine("--db", reader)[1], "problem", "journal"))
    code, found = examine("--db", reader)
    assert (code, ("note", "size") in found, ("ok", "journal") in found) == (0, True, True)
    assert ("note", "new tables") not in found
    db.execute("ALTER EVENT TRIGGER denial_guard_ddl_command_end DISABLE; ALTER TABLE articles DISABLE TRIGGER ALL")
    db.execute("INSERT INTO denial_guard.entries (at) VALUES (now() - interval '2 days')")
    code, found = examine("--db", reader)
    assert (code, ("note", "new tables") in found) == (1, True)
    assert found["problem", "journal"][0]["text"].endswith(": articles.")
    for fix in fixes(found, "problem", "journal") + fixes(found, "note", "pruning"):
        run(fix)
    code, found = examine("--db", reader)
    assert (code, ("note", "pruning") in found) == (0, False)


def test_a_foreign_table_is_a_problem_unless_it_is_left_out(db, postgres_dsn):
    db.execute("""
        CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER far FOREIGN DATA WRAPPER nothing;
        CREATE FOREIGN TABLE remote (id int) SERVER far
    """)
    assert ("problem", "foreign tables") in examine("--db", postgres_dsn)[1]
    assert examine("--db", postgres_dsn, "--table", "articles")[0] == 0


def test_a_pooler_is_noticed(db, postgres_dsn, pgbouncer):
    pooled = pgbouncer()
    assert len(examine("--db", pooled, "--ledger", pooled)[1]["note", "pooler"]) == 2
    assert ("note", "pooler") not in examine("--db", postgres_dsn, "--ledger", postgres_dsn)[1]


@pytest.mark.parametrize("exists", [False, True])
def test_a_ledger_in_postgres_and_the_fix_for_its_rights(db, reader, postgres_dsn, exists):
    if exists:
        Guard(ledger=postgres_dsn).close()
    (fix,) = fixes(examine("--ledger", reader)[1], "problem", "rights")
    assert db.execute("SELECT to_regnamespace('denial_guard_ledger') IS NOT NULL").fetchone() == (exists,)
    db.execute(fix)
    assert examine("--ledger", reader)[0] == 0
    with Guard(ledger=reader) as guard, guard.session():
        guard.tool(lambda: None, name="tool")()
    assert examine("--ledger", reader)[1]["ok", "ledger"][0]["text"] == "It holds 1 session."


def test_a_ledger_in_sqlite(tmp_path):
    path = tmp_path / "it's new" / "ledger.db"
    subprocess.run(*fixes(examine("--ledger", path)[1], "problem", "ledger"), shell=True, check=True)
    assert (examine("--ledger", path)[0], os.listdir(path.parent)) == (0, [])
    Guard(ledger=path).close()
    path.chmod(0o644)
    subprocess.run(*fixes(examine("--ledger", path)[1], "note", "privacy"), shell=True, check=True)
    assert list(examine("--ledger", path)[1]) == [("ok", "ledger")]
    assert ("problem", "ledger") in examine("--db", path, "--ledger", path)[1]


def test_a_sqlite_database(tmp_path):
    path = tmp_path / "my app.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("CREATE TABLE articles (id)")
        (fix,) = fixes(examine("--db", path)[1], "note", "speed")
        assert shlex.split(fix)[:2] == ["sqlite3", str(path)]
        db.execute(shlex.split(fix)[2])
    code, found = examine("--db", f"sqlite:///{path}")
    assert (code, ("ok", "speed") in found, os.listdir(tmp_path)) == (0, True, [path.name])


def test_a_folder(tmp_path, tmp_path_factory, monkeypatch):
    (tmp_path / "app" / "node_modules").mkdir(parents=True)
    (tmp_path / "app" / "logo.png").write_bytes(b"\0\xff")
    (tmp_path / "notes.txt").write_text("Hello")
    code, found = examine("--files", tmp_path)
    assert (code, found["ok", "size"][0]["text"]) == (0, "2 files in 2 folders.")
    assert found["note", "unseen"][0]["text"].endswith(": app/node_modules.")
    assert found["note", "restore"][0]["text"].endswith(": app/logo.png.")
    monkeypatch.setattr(_files, "LIMITS", limits := tmp_path_factory.mktemp("limits"))
    for name in ("watches", "instances"):
        (limits / f"max_user_{name}").write_text("3\n")
    if ("ok", "inotify") in found:
        assert fixes(examine("--files", tmp_path)[1], "note", "inotify") == [
            "sudo sysctl fs.inotify.max_user_watches=16"
        ]


def test_a_folder_that_cannot_be_read(tmp_path, monkeypatch):
    def listdir(path, original=os.listdir):  # permissions do not stop root
        if path.endswith("private"):
            raise PermissionError(13, "Permission denied")
        return original(path)

    (tmp_path / "private").mkdir()
    monkeypatch.setattr(os, "listdir", listdir)
    code, found = examine("--files", tmp_path)
    assert (code, shlex.split(*fixes(found, "problem", "rights"))[-1]) == (1, str(tmp_path / "private"))


def test_a_store_that_cannot_be_opened_spares_the_rest_and_shows_no_password(tmp_path, postgres_dsn):
    (text := tmp_path / "text\x1b[2J").write_text("This is not a database, though it is long enough to be one." * 9)
    wrong = url_of(postgres_dsn, password="hunter2", dbname="missing")
    arguments = ["--db", wrong, "--db", 'host=x password="a hunter2"', "--db", "mysql://u:hunter2@/x", "--db", text]
    arguments += ["--files", tmp_path / "missing", "--files", tmp_path, "--ledger", text]
    result = CliRunner().invoke(doctor, list(map(str, arguments)), catch_exceptions=False)
    assert (result.exit_code, result.stdout.count("  error "), "1 file in 1 folder" in result.stdout) == (2, 5, True)
    assert "hunter2" not in result.output and "\x1b" not in result.output
