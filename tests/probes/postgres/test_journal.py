import os
import subprocess
from collections import Counter
from contextlib import suppress
from datetime import timedelta

import psycopg
import pytest
from support.postgres_changes import call_of, gaps, is_quiet, row_counts, run_sql, schema_changes
from support.postgres_server import find_programs

from denial_guard import Guard, GuardError
from denial_guard.probes._postgres import _install


@pytest.fixture
def tool(journal, connect):
    return journal.tag(connect(autocommit=True))


def entries(db):
    return db.execute("SELECT count(*) FROM denial_guard.entries WHERE kind = 'row'").fetchone()[0]


def test_only_the_calls_own_writes_are_recorded(db, guard, tool):
    def work():
        db.execute("DELETE FROM articles WHERE id > 10")
        tool.execute("SET DateStyle = German; UPDATE articles SET title = 'a \"b\"' WHERE id = 1")

    call = call_of(guard, work)
    (change,) = call.changes
    assert (change.key, change.before["title"], change.after["title"]) == ({"id": 1}, "Article 1", 'a "b"')
    assert (list(gaps(call)), entries(db)) == (["articles"], 1)


def test_changes_are_net_and_nothing_gets_round_the_triggers(db, guard, tool):
    for sql, expected in [
        ("UPDATE articles SET title = 'a' WHERE id = 1; UPDATE articles SET title = 'b' WHERE id = 1", {"updated": 1}),
        ("INSERT INTO articles VALUES (50); DELETE FROM articles WHERE id = 50", {}),
        ("UPDATE articles SET title = title", {}),
        ("BEGIN; DELETE FROM articles; ROLLBACK", {}),
        (
            "BEGIN; SAVEPOINT a; DELETE FROM articles; ROLLBACK TO a; DELETE FROM articles WHERE id = 2; END",
            {"deleted": 1},
        ),
        ("UPDATE articles SET id = 99 WHERE id = 3", {"deleted": 1, "created": 1}),
        ("SET session_replication_role = replica; DELETE FROM articles WHERE id = 4", {"deleted": 1}),
        ("TRUNCATE articles; INSERT INTO articles VALUES (5, 'Article 5')", {"deleted": 17}),
    ]:
        call = run_sql(guard, tool, sql)
        assert (call.counts, call.gaps) == (expected, []), sql


def test_mass_changes_are_counted_exactly(db, guard, tool, install, monkeypatch):
    monkeypatch.setattr(_install, "ROWS_COPIED", 100)
    install()
    for sql, expected in [
        ("INSERT INTO articles SELECT generate_series(21, 5000)", {"created": 4980}),
        ("UPDATE articles SET title = 'x'", {"updated": 5000}),
        ("TRUNCATE articles", {"deleted": 5000}),
    ]:
        call = run_sql(guard, tool, sql)
        assert (call.counts, call.truncated, call.gaps) == (expected, True, [])


def test_cascades_partitions_and_tables_without_a_key(db, guard, tool):
    db.execute("""
        CREATE TABLE notes (article int REFERENCES articles ON DELETE CASCADE, body text) PARTITION BY LIST (body);
        CREATE TABLE other_notes PARTITION OF notes DEFAULT;
        INSERT INTO notes VALUES (1, 'a'), (1, 'a'), (2, 'b')
    """)
    guard._recorder.poll()
    call = run_sql(guard, tool, "DELETE FROM articles WHERE id = 1; UPDATE other_notes SET body = 'c'")
    assert row_counts(call._delta()) == {("articles", "deleted"): 1, ("notes", "deleted"): 2, ("notes", "updated"): 1}
    assert (run_sql(guard, tool, "TRUNCATE notes").counts, call.gaps) == ({"deleted": 1}, [])


def test_a_table_that_joins_a_family_is_still_recorded_once(db, guard, tool):
    db.execute("""
        CREATE TABLE drafts (note text) INHERITS (articles); INSERT INTO drafts VALUES (1, 'a', 'b');
        CREATE TABLE whole (id int) PARTITION BY LIST (id); CREATE TABLE part AS SELECT 1 AS id;
        ALTER TABLE whole ATTACH PARTITION part DEFAULT
    """)
    call = run_sql(guard, tool, "DELETE FROM articles WHERE id = 1; DELETE FROM whole")
    widths = sorted((change.collection, len(change.before)) for change in call.changes)
    assert widths == [("articles", 2), ("drafts", 3), ("whole", 1)]


def test_choosing_a_table_covers_those_that_inherit_from_it(db, install):
    db.execute("CREATE TABLE drafts () INHERITS (articles); CREATE TABLE other ()")
    assert install(tables=["articles"]) == (2, True)


def test_virtual_columns_are_left_out(db, guard, tool):
    if db.info.server_version < 180000:
        pytest.skip("virtual columns need PostgreSQL 18")
    db.execute("CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) VIRTUAL, n int)")
    call = run_sql(guard, tool, "INSERT INTO t (id, n) SELECT generate_series(1, 6000), 7")
    assert (call.changes[0].after, call.counts) == ({"id": 1, "n": 7}, {"created": 6000})
    assert run_sql(guard, tool, "TRUNCATE t; INSERT INTO t (id, n) VALUES (1, 7)").counts == {"deleted": 5999}
    assert "t" in gaps(run_sql(guard, tool, "ALTER TABLE t ALTER twice SET EXPRESSION AS (id)"))


def test_ddl_is_attributed_and_what_it_hides_is_a_gap(db, guard, tool):
    for sql, schema, rows, blind in [
        ("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)", {"created"}, {"created": 1}, []),
        ("CREATE TABLE backup AS TABLE articles", {"created"}, {"created": 20}, []),
        (
            "INSERT INTO t VALUES (2); ALTER TABLE t ADD a int; INSERT INTO t VALUES (3, 4)",
            {"created"},
            {"created": 2},
            [],
        ),
        ("DELETE FROM t WHERE id = 1; ALTER TABLE t RENAME TO u", {"moved"}, {"deleted": 1}, []),
        ("ALTER TABLE u ALTER a TYPE int USING 0", set(), {}, ["u"]),
        ("ALTER TABLE u ADD b int DEFAULT 1", {"created"}, {}, ["u"]),
        ("ALTER TABLE u DROP a", {"deleted"}, {}, ["u"]),
        ("DELETE FROM u WHERE id = 2; DROP TABLE u", {"deleted"}, {"deleted": 2}, []),
    ]:
        call = run_sql(guard, tool, sql)
        assert {change[0] for change in schema_changes(call)} == schema, sql
        assert ({kind: n for (_, kind), n in row_counts(call._delta()).items()}, list(gaps(call))) == (rows, blind), sql


def test_a_dropped_table_s_rows_are_kept_and_no_other_s(db, guard, tool):
    db.execute("""
        CREATE SCHEMA old; CREATE TABLE old.articles AS SELECT 1 AS id; CREATE TABLE "A ""b" AS SELECT 2 AS id;
        CREATE TABLE parts (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF parts DEFAULT;
        INSERT INTO parts VALUES (3), (4)
    """)
    for sql, expected in [
        ("DROP TABLE IF EXISTS missing -- not articles", {}),
        ("drop table Articles; SELECT 'DROP TABLE parts'", {"articles": 20}),
        ('DROP TABLE "A ""b"; DROP TABLE parts', {'A "b': 1, "parts": 2}),
        ("DROP SCHEMA old CASCADE", {"old.articles": 1}),
    ]:
        call = run_sql(guard, tool, sql)
        assert Counter(change.collection for change in call.changes if change.subject == "row") == expected, sql


def test_near_a_statement_s_time_limit_rows_are_counted_and_not_copied(db, guard, tool):
    db.execute("INSERT INTO articles SELECT generate_series(21, 9000)")
    tool.execute("SET statement_timeout = '1s'")
    # The limit holds for each statement, but the journal knows only when the whole text arrived.
    call = run_sql(guard, tool, "SELECT pg_sleep(0.61); DELETE FROM articles")
    assert (call.counts, len(call.changes), call.gaps) == ({"deleted": 9000}, 2000, [])
    assert db.execute("SELECT count(lines) FROM denial_guard.entries").fetchone() == (0,)


def test_someone_elses_migration_is_not_the_calls(db, guard, tool):
    call = call_of(guard, lambda: (tool.execute("SELECT 1"), db.execute("CREATE INDEX ON articles (title)")))
    assert (call.changes, list(gaps(call))) == ([], ["articles"])


def test_a_table_that_the_triggers_no_longer_cover_is_a_gap(db, journal, install):
    db.execute("ALTER TABLE articles DISABLE TRIGGER USER; ALTER TABLE articles ENABLE TRIGGER USER")
    journal.poll()
    assert "do not cover it" in gaps(journal.poll())["articles"]
    install()
    assert "triggers on it were changed" in gaps(journal.poll())["articles"]
    assert is_quiet(journal.poll())


def test_without_a_superuser_new_tables_are_gaps_until_the_next_install(db, role, install, watch, connect):
    name, dsn = role()
    db.execute(f"""
        GRANT CREATE ON DATABASE {db.info.dbname} TO {name}; GRANT CREATE ON SCHEMA public TO {name};
        ALTER TABLE articles OWNER TO {name}
    """)
    assert install(dsn) == (1, False)
    probe = watch(dsn, capture="journal")
    guard, tool = Guard(probe), probe.tag(connect(dsn, autocommit=True))
    call = run_sql(guard, tool, "CREATE TABLE t AS SELECT 1; DELETE FROM articles")
    assert (call.counts, list(gaps(call))) == ({"created": 1, "deleted": 20}, ["t"])
    install(dsn)
    probe.poll()
    assert run_sql(guard, tool, "DELETE FROM t").counts == {"deleted": 1}


def test_a_writer_needs_no_rights_on_the_journal_and_gets_none(db, role, install, watch, connect):
    name, dsn = role()
    db.execute(f"GRANT ALL ON articles TO {name}; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {name}")
    install()
    probe = watch(capture="journal")
    assert run_sql(Guard(probe), probe.tag(connect(dsn, autocommit=True)), "TRUNCATE articles").counts["deleted"] == 20
    assert db.execute("SELECT has_table_privilege(%s, 'denial_guard.entries', 'SELECT')", [name]).fetchone() == (False,)
    with pytest.raises(GuardError, match="--reader ROLE"):
        watch(dsn, capture="journal")
    install(readers=[name])
    assert is_quiet(watch(dsn, capture="journal").poll())


@pytest.mark.parametrize(
    "damage", ["DROP TABLE denial_guard.entries", "ALTER TABLE denial_guard.entries ADD CHECK (false) NOT VALID"]
)
def test_a_broken_journal_is_a_gap_and_never_fails_the_write(db, guard, tool, damage):
    db.execute(damage)
    for sql in ("DELETE FROM articles WHERE id < 5", "TRUNCATE articles", "CREATE TABLE t AS SELECT 1"):
        assert None in gaps(run_sql(guard, tool, sql)), sql
    assert db.execute("SELECT (SELECT count(*) FROM articles), count(*) FROM t").fetchone() == (0, 1)


def test_an_entry_is_read_when_it_commits_whatever_its_number(db, guard, journal, tool, connect):
    slow = journal.tag(connect())

    def work():
        slow.execute("DELETE FROM articles WHERE id = 1")
        tool.execute("DELETE FROM articles WHERE id = 2")
        guard._recorder.poll()
        slow.commit()

    assert [change.key["id"] for change in call_of(guard, work).changes] == [2, 1]


def test_losing_entries_during_a_call_is_a_gap(db, guard, tool, postgres_dsn):
    def work(lose):
        tool.execute("UPDATE articles SET title = title || '!'")
        lose()

    reader = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'denial-guard journal'"
    for lose, reason in [
        (lambda: db.execute("TRUNCATE denial_guard.entries"), "emptied"),
        (lambda: db.execute(f"SELECT pg_terminate_backend(pid, 5000) {reader}"), "was lost during the call"),
        (lambda: _install.run(postgres_dsn, _install.prune(timedelta(0))), "pruned"),
        (lambda: _install.run(postgres_dsn, _install.uninstall()), "not installed"),
    ]:
        assert any(reason in gap.reason for gap in call_of(guard, work, lose).gaps), reason


def test_nested_calls_count_a_change_once_and_each_guard_sees_it(db, guard, tool, watch):
    other = Guard(watch(capture="journal"))
    inner = guard.tool(lambda: tool.execute("DELETE FROM articles WHERE id = 1"), name="inner")
    outer = other.tool(guard.tool(lambda: inner(), name="outer"))
    with guard.session("same") as session, other.session("other") as other_session:
        outer()
    assert len({sighting.id for call in session.calls for sighting in call._sightings}) == 1
    assert session.calls[-1].counts == other_session.calls[0].counts == {"deleted": 1}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_each_worker_reads_only_its_own_entries(db, guard, journal, connect):
    if (child := os.fork()) == 0:
        with suppress(BaseException):
            call = run_sql(guard, journal.tag(connect(autocommit=True)), "DELETE FROM articles")
            os._exit(0 if (call.counts, call.gaps) == ({"deleted": 20}, []) else 1)
        os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    (theirs,) = journal.poll()._tagged.values()
    assert (theirs.changes, row_counts(theirs), entries(db)) == ([], {("articles", "deleted"): 1}, 20)


def test_a_subprocess_is_tagged_through_its_environment(db, guard, journal, postgres_dsn):
    psql = [find_programs() / "psql", "-Xqc", "DELETE FROM articles", postgres_dsn]
    call = call_of(guard, lambda: subprocess.run(psql, env=journal.tag(os.environ), check=True))
    assert (call.counts, call.gaps, call._sightings[0].tagged) == ({"deleted": 20}, [], True)


def test_an_agent_roles_write_is_the_open_calls_only_while_there_is_no_other_worker(
    db, role, install, watch, postgres_dsn
):
    name, dsn = role()
    db.execute(f"GRANT ALL ON articles TO {name}")
    install(agent_roles=[name])
    guard = Guard(watch(capture="journal"))

    def script(number):
        with psycopg.connect(dsn) as connection:
            connection.execute("DELETE FROM articles WHERE id = %s", [number])

    call = call_of(guard, script, 1)
    assert (call.counts, call.gaps) == ({"deleted": 1}, [])
    call = call_of(guard, lambda: db.execute(f"SET ROLE {name}; DELETE FROM articles WHERE id = 2; RESET ROLE"))
    assert call.counts == {"deleted": 1}
    with psycopg.connect(dsn) as earlier:
        earlier.execute("DELETE FROM articles WHERE id = 10")
        assert not call_of(guard, earlier.commit).changes
    assert not call_of(guard, lambda: (watch(capture="journal").close(), script(3))).changes
    watch(capture="journal")
    call = call_of(guard, script, 4)
    assert not call.changes and call.gaps


def test_it_needs_the_journal_and_a_dsn(db, watch):
    with pytest.raises(GuardError, match="denial-guard journal install"):
        watch(capture="journal")
    with pytest.raises(GuardError, match="connection of its own"):
        watch(db, capture="journal")


def test_a_big_or_locked_table_is_not_counted(db, journal, connect):
    db.execute("CREATE TABLE big AS SELECT generate_series(1, 10001)")
    journal.poll()
    connect().execute("LOCK articles")
    assert [collection.count for collection in journal.collections()] == [None, None]
    with pytest.raises(GuardError, match="exclusive lock"):
        journal.records("articles", limit=1)


@pytest.mark.parametrize("how", ["stricter isolation", "no tag", "hidden in a function"])
def test_a_dropped_table_is_a_gap_unless_all_its_rows_are_known(db, guard, tool, how):
    db.execute("CREATE FUNCTION purge() RETURNS void LANGUAGE sql AS 'DROP TABLE articles'")
    connection, sql = {
        "stricter isolation": (tool, "BEGIN ISOLATION LEVEL REPEATABLE READ; DROP TABLE articles; COMMIT"),
        "no tag": (db, "DROP TABLE articles"),
        "hidden in a function": (tool, "SELECT purge()"),
    }[how]
    reasons = [gap.reason for gap in call_of(guard, lambda: connection.execute(sql)).gaps]
    assert "it was dropped, and the journal may not hold all its rows" in reasons
