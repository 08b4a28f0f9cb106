"""The journal through an upgrade, a dump and a restore."""

import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
from support.postgres_changes import call_of, gaps, run_sql
from support.postgres_server import find_programs

from denial_guard import Guard
from denial_guard.probes._postgres import _install

#: What `denial-guard journal install --print` gave in version 0.1.0.
RELEASED = Path(__file__).with_name("journal-0.1.0.sql")


def run(program, *arguments, input=None):
    options = ["-Xq", "-v", "ON_ERROR_STOP=1"] if program == "psql" else []
    command = [find_programs() / program, *options, *arguments]
    result = subprocess.run(command, input=input, text=True, capture_output=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def released(db, postgres_dsn):
    db.execute("CREATE TABLE parts (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF parts DEFAULT")
    run("psql", "-f", RELEASED, postgres_dsn)


def test_a_released_journal_still_works(db, released, watch, connect, caplog):
    probe = watch(capture="journal")
    guard, tool = Guard(probe), probe.tag(connect(autocommit=True))
    assert "denial-guard journal install" in caplog.text
    for sql, expected in [
        ("DELETE FROM articles WHERE id <= 5", {"deleted": 5}),
        ("UPDATE articles SET title = 'x' WHERE id = 6; INSERT INTO parts VALUES (1)", {"updated": 1, "created": 1}),
        ("TRUNCATE parts", {"deleted": 1}),
    ]:
        call = run_sql(guard, tool, sql)
        assert (call.counts, call.gaps) == (expected, []), sql
    assert "not tagged" in gaps(run_sql(guard, db, "DELETE FROM articles WHERE id = 7"))[None]
    assert "still open" in gaps(run_sql(guard, probe.tag(connect()), "DELETE FROM articles"))["articles"]


def test_install_upgrades_it_under_a_running_probe_and_keeps_its_entries(db, released, install, watch, connect):
    probe = watch(capture="journal")
    guard, tool = Guard(probe), probe.tag(connect(autocommit=True))
    assert call_of(guard, lambda: (tool.execute("DELETE FROM articles WHERE id = 1"), install())).counts["deleted"] == 1
    call = run_sql(guard, tool, "INSERT INTO parts SELECT generate_series(1, 9000); DELETE FROM articles")
    assert (call.counts, call.gaps) == ({"created": 9000, "deleted": 19}, [])
    assert list(gaps(run_sql(guard, db, "DELETE FROM part"))) == ["parts"]
    triggers = db.execute("SELECT tgname FROM pg_trigger WHERE tgrelid = 'articles'::regclass").fetchall()
    assert ("denial_guard_delete",) in triggers and ("denial_guard_row",) not in triggers


def test_a_released_journal_is_pruned_and_removed(db, released, postgres_dsn):
    db.execute("SET denial_guard.call = 'w:c'; DELETE FROM articles WHERE id = 1")
    assert _install.run(postgres_dsn, _install.prune(timedelta(0)))[0] > 0
    _install.run(postgres_dsn, _install.uninstall())
    assert db.execute("SELECT to_regnamespace('denial_guard'), count(*) FROM pg_trigger").fetchone() == (None, 0)


@pytest.fixture
def owner(db, role):
    name, dsn = role()
    db.execute(f"GRANT CREATE ON SCHEMA public TO {name}; ALTER TABLE articles OWNER TO {name}")
    return dsn


def test_the_owner_dumps_and_restores_beside_a_superuser_s_journal(db, owner, guard, journal, connect):
    assert "Article 20" in run("pg_dump", owner)
    dump = run("pg_dump", "--clean", "-t", "articles", owner)
    for _ in range(2):
        run("psql", owner, input=dump)
    journal.poll()
    call = run_sql(guard, journal.tag(connect(autocommit=True)), "DELETE FROM articles")
    assert (call.counts, call.gaps) == ({"deleted": 20}, [])


def test_an_owner_who_cannot_read_every_table_cannot_read_the_journal(db, owner, install, connect):
    db.execute("CREATE TABLE secrets (id int)")
    install()
    with pytest.raises(Exception, match="permission denied for table entries"):
        connect(owner, autocommit=True).execute("TABLE denial_guard.entries")
    run("psql", owner, input=run("pg_dump", "--clean", "-t", "articles", owner))


def test_a_script_that_only_skips_checking_functions_is_not_taken_for_a_dump(db, guard, journal, connect):
    db.execute("SET check_function_bodies = off; CREATE TABLE notes AS SELECT 1")
    assert run_sql(guard, journal.tag(connect(autocommit=True)), "DELETE FROM notes").counts == {"deleted": 1}


def test_a_whole_dump_is_restored_with_its_journal(db, install, postgres_dsn, watch, connect):
    install()
    run("psql", postgres_dsn, input=run("pg_dump", "--clean", postgres_dsn))
    probe = watch(capture="journal")
    call = run_sql(Guard(probe), probe.tag(connect(autocommit=True)), "DELETE FROM articles")
    assert (call.counts, call.gaps) == ({"deleted": 20}, [])
