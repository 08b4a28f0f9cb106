import contextvars
import os
import socket
import threading
import time
import traceback

import psycopg
import pytest
import sqlalchemy
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import TransactionStatus
from psycopg.rows import dict_row
from support.postgres_changes import call_of, gaps, is_quiet, row_counts, run_sql
from support.postgres_server import url_of

from denial_guard import Guard, GuardError
from denial_guard.probes import Postgres
from denial_guard.probes._postgres import _copy

OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'denial-guard'"


def test_every_spelling_of_a_dsn_works(db, watch, postgres_dsn):
    url = postgres_dsn.replace("postgresql://", "postgresql+psycopg://")
    for database in (
        make_conninfo(**conninfo_to_dict(postgres_dsn)),
        postgres_dsn.replace("postgresql://", " postgres://") + "\n",
        url,
        sqlalchemy.make_url(url),
        sqlalchemy.create_engine(url),
    ):
        assert watch(database).name == f"postgres:{db.info.dbname}"


def test_no_error_holds_the_password(postgres_dsn, role):
    name, _ = role()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        for dsn, message in [
            (f"postgresql://u:hunter2@{place}/db", "Cannot connect"),
            (url_of(postgres_dsn, user=name, password="hunter2", dbname="missing"), "Cannot connect"),
            (f"postgresql://u:x@hunter2@{place}/db", "percent-encode"),
            (f"postgresql://u:hunter2/x@{place}/db", "percent-encode"),
            (f"postgresql://u:hunter2%zz@{place}/db", "percent-encode"),
            (f"mysql://u:hunter2@{place}/db", "not a PostgreSQL connection string"),
            ("password=my hunter2", "not a PostgreSQL connection string"),
            ('host=127.0.0.1 password="my hunter2"', "not a PostgreSQL connection string"),
            ("host=/none;password=hunter2", "not a PostgreSQL connection string"),
            (f"postgresql://u@{place}/db&password=hunter2", "not a PostgreSQL connection string"),
            (f"postgresql://u@{place}/db?password=a&hunter2=b", "not a PostgreSQL connection string"),
            (f"dbname=postgresql://u:hunter2@{place}/db", "not a PostgreSQL connection string"),
            (f"password = hunter2&{'x' * 9000} host = {place.replace(':', ' port = ')}", "Cannot connect"),
            (f"postgresql://u:[hunter2#@{place}/db", "Cannot connect"),
            ("", "not a PostgreSQL connection string"),
        ]:
            with pytest.raises(GuardError, match=message) as caught:
                Postgres(dsn)
            assert "hunter2" not in "".join(traceback.format_exception(caught.value))
            assert caught.value.__context__ is None


def test_an_old_psycopg_is_refused_with_the_version_needed(monkeypatch, postgres_dsn):
    monkeypatch.setattr(psycopg, "__version__", "3.2.10")
    with pytest.raises(GuardError, match=r"psycopg 3\.2\.10 is too old.*3\.2\.11"):
        Postgres(postgres_dsn)


def test_the_ledgers_own_commits_cost_no_read_and_hide_nothing(db, watch, postgres_dsn, monkeypatch):
    with Guard(watch(), ledger=postgres_dsn) as guard:
        call_of(guard, lambda: None)
        db.execute("SELECT pg_current_xact_id()")
        reads, read_catalog = [], _copy.read_catalog
        monkeypatch.setattr(_copy, "read_catalog", lambda *given: reads.append(1) or read_catalog(*given))
        assert not any(call_of(guard, lambda: None).gaps for _ in range(20))
        assert 1 <= len(reads) < 10  # autovacuum may commit too
        assert run_sql(guard, db, "DELETE FROM articles WHERE id = 1").counts == {"deleted": 1}


def test_another_workers_write_to_the_ledger_is_no_open_transaction(db, watch, connect, postgres_dsn):
    with Guard(ledger=postgres_dsn) as other:
        probe, holder = watch(), connect()
        with other.session("s"):
            other.tool(lambda: None, name="first")()
            holder.execute(
                "SET application_name = 'denial-guard ledger'; SELECT FROM denial_guard_ledger.sessions FOR UPDATE"
            )
            writer = threading.Thread(
                target=contextvars.copy_context().run, args=[other.tool(lambda: None, name="next")]
            )
            writer.start()
            while not db.execute("SELECT FROM pg_locks WHERE NOT granted").fetchall():
                time.sleep(0.01)
            uncommitted = probe.poll().uncommitted
            holder.rollback()
            writer.join()
    assert not uncommitted


def test_something_else_than_a_dsn_is_refused():
    with pytest.raises(TypeError, match=r"connection string or a psycopg\.Connection, not NoneType"):
        Postgres(None)


def test_nothing_is_held_between_polls(db, watch):
    probe = watch()
    db.execute("DELETE FROM articles WHERE id = 1")
    probe.poll()
    assert db.execute(f"SELECT state, backend_xmin {OTHERS}").fetchall() == [("idle", None)]
    assert db.execute(f"SELECT * FROM pg_locks WHERE pid IN (SELECT pid {OTHERS})").fetchall() == []


def test_a_locked_table_is_a_gap_until_it_is_free(db, watch, connect):
    db.execute("CREATE TABLE tags AS SELECT 1 AS id; CREATE INDEX ON articles (title); CREATE VIEW v AS TABLE articles")
    probe, holder = watch(), connect()
    holder.execute("TRUNCATE articles")
    late = watch()
    db.execute("DELETE FROM tags")
    delta = probe.poll()
    assert (row_counts(delta), list(gaps(delta))) == ({("tags", "deleted"): 1}, ["articles"])
    assert "exclusive lock" in gaps(probe.poll())["articles"]
    assert {c.name: c.count for c in probe.collections()} == {"articles": None, "tags": 0}
    with pytest.raises(GuardError, match="exclusive lock"):
        probe.records("articles", limit=1)
    holder.commit()
    delta = probe.poll()
    assert (row_counts(delta), delta.gaps) == ({("articles", "deleted"): 20}, [])
    delta = late.poll()
    assert (len(delta.changes), gaps(delta)) == (1, {"articles": "it could not be read until now"})
    assert is_quiet(late.poll())


@pytest.mark.parametrize("rewrite", ["ALTER TABLE articles ALTER id TYPE bigint", "ALTER TABLE articles RENAME TO a"])
def test_ddl_between_the_snapshot_and_the_read_does_not_look_like_lost_rows(db, watch, monkeypatch, rewrite):
    probe, pending, read_catalog = watch(), [rewrite], _copy.read_catalog

    def overtaken(*arguments):
        catalog = read_catalog(*arguments)
        while pending:
            db.execute(pending.pop())
        return catalog

    monkeypatch.setattr(_copy, "read_catalog", overtaken)
    db.execute("DELETE FROM articles WHERE id = 1")
    delta = probe.poll()
    assert (list(row_counts(delta).values()), delta.gaps, pending) == ([1], [], [])


def test_select_is_enough_and_less_is_a_gap(db, watch, role):
    name, dsn = role()
    db.execute(f"GRANT SELECT ON articles TO {name}")
    probe = watch(dsn)
    for number, (hide, show) in enumerate(
        [
            (
                f"REVOKE SELECT ON articles FROM {name}; GRANT SELECT (id) ON articles TO {name}",
                "GRANT SELECT ON articles TO PUBLIC",
            ),
            ("ALTER TABLE articles ENABLE ROW LEVEL SECURITY", "ALTER TABLE articles DISABLE ROW LEVEL SECURITY"),
        ],
        start=1,
    ):
        db.execute(f"{hide}; DELETE FROM articles WHERE id = {number}")
        delta = probe.poll()
        assert not row_counts(delta) and "lacks SELECT" in gaps(delta)["articles"]
        db.execute(show)
        assert row_counts(probe.poll()) == {("articles", "deleted"): 1}


def test_a_foreign_table_is_a_gap(db, watch):
    db.execute("""
        CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER far FOREIGN DATA WRAPPER nothing;
        CREATE FOREIGN TABLE remote (id int) SERVER far
    """)
    assert "foreign server" in gaps(watch().poll())["remote"]


def test_a_lost_server_is_a_gap_and_the_probe_recovers(db, watch, connect, postgres_server):
    probe, admin = watch(), connect(postgres_server, autocommit=True)
    db.execute(f"SELECT pg_terminate_backend(pid, 5000) {OTHERS}")
    assert is_quiet(probe.poll())
    admin.execute(f"ALTER DATABASE {db.info.dbname} ALLOW_CONNECTIONS false")
    db.execute(f"SELECT pg_terminate_backend(pid, 5000) {OTHERS}; DELETE FROM articles WHERE id = 1")
    assert "Cannot connect" in gaps(probe.poll())[None]
    with pytest.raises(GuardError):
        probe.collections()
    admin.execute(f"ALTER DATABASE {db.info.dbname} ALLOW_CONNECTIONS true")
    assert row_counts(probe.poll()) == {("articles", "deleted"): 1}


def test_a_recreated_database_has_lost_its_rows(db, watch, connect, postgres_server):
    probe, admin, name = watch(), connect(postgres_server, autocommit=True), db.info.dbname
    admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
    assert "does not exist" in gaps(probe.poll())[None]
    admin.execute(f"CREATE DATABASE {name}")
    assert row_counts(probe.poll()) == {("articles", "deleted"): 20}


def test_an_open_write_transaction_is_flagged_to_any_role(db, watch, connect, role):
    name, dsn = role()
    db.execute(f"GRANT SELECT ON articles TO {name}")
    probe, writer = watch(dsn), connect()
    writer.execute("SELECT * FROM articles")
    assert not probe.poll().uncommitted
    writer.execute("DELETE FROM articles")
    delta = probe.poll()
    assert delta.uncommitted and is_quiet(delta)
    writer.commit()
    delta = probe.poll()
    assert (delta.uncommitted, row_counts(delta)) == (False, {("articles", "deleted"): 20})


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_leaves_its_parents_connection_alone(db, watch):
    probe, borrowed = watch(), watch(db)
    pids = db.execute(f"SELECT pid {OTHERS}").fetchall()
    db.execute("DELETE FROM articles WHERE id = 1")
    if (child := os.fork()) == 0:
        try:
            worked = len(probe.poll().changes) == 1 and "parent process" in gaps(borrowed.poll())[None]
            probe.close()
            os._exit(0 if worked else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert len(probe.poll().changes) == 1
    assert pids[0] in db.execute(f"SELECT pid {OTHERS}").fetchall()


def test_a_store_past_the_limit_is_refused_or_becomes_a_gap(db, watch, monkeypatch):
    monkeypatch.setattr(_copy, "MAX_BYTES", 1 << 20)
    probe = watch()
    db.execute("CREATE TABLE big AS SELECT repeat('x', 100) FROM generate_series(1, 20000)")
    with pytest.raises(GuardError, match=r"2 MiB, which is more than the 1 MiB.*tables=.*capture='journal'"):
        watch()
    assert "outgrown" in gaps(probe.poll())["big"]
    assert is_quiet(watch(tables="articles").poll())
    db.execute("TRUNCATE big; INSERT INTO big SELECT repeat('x', 2000000)")  # small on disk, where it is compressed
    with pytest.raises(GuardError, match="hold more than"):
        watch()
    db.execute("TRUNCATE big")
    assert is_quiet(probe.poll())


def test_a_closed_probe_says_so(db, watch):
    probe = watch()
    probe.close()
    assert gaps(probe.poll()) == {None: "the probe is closed"}


class TestOnTheToolsConnection:
    def test_uncommitted_work_is_seen_through_savepoints_truncates_and_the_rollback(self, db, watch, connect):
        tool = connect(row_factory=dict_row)
        probe = watch(tool)
        assert tool.info.transaction_status == TransactionStatus.IDLE
        for statement, expected in [
            ("DELETE FROM articles WHERE id <= 10", {"deleted": 10}),
            ("SAVEPOINT a; DELETE FROM articles", {"deleted": 10}),
            ("ROLLBACK TO a; RELEASE a", {"created": 10}),
            ("TRUNCATE articles; INSERT INTO articles VALUES (11, 'a')", {"deleted": 9, "updated": 1}),
            ("TRUNCATE articles; INSERT INTO articles VALUES (11, 'b')", {"updated": 1}),
            ("DROP TABLE articles", {"deleted": 1}),
            ("ROLLBACK", {"created": 20}),
        ]:
            tool.execute(statement)
            delta = probe.poll()
            assert row_counts(delta) == {("articles", kind): count for kind, count in expected.items()}, statement
            assert not delta.gaps and not delta.uncommitted

    def test_it_leaves_no_lock_or_setting_and_does_not_close_it(self, db, watch, connect):
        tool = connect(client_encoding="latin1")
        tool.execute("CREATE TABLE café (id int)")
        probe = watch(tool)
        assert [collection.name for collection in probe.collections()] == ["articles", "café"]
        probe.close()
        assert tool.execute("SELECT * FROM pg_locks WHERE relation = 'articles'::regclass").fetchall() == []
        assert (tool.execute("SHOW lock_timeout").fetchone(), tool.info.encoding) == (("0",), "iso8859-1")

    def test_a_failed_transaction_is_a_gap(self, db, watch, connect):
        tool = connect()
        probe = watch(tool)
        with pytest.raises(psycopg.DataError):
            tool.execute("SELECT 1 / 0")
        assert "has failed" in gaps(probe.poll())[None]
        tool.rollback()
        assert is_quiet(probe.poll())

    def test_a_poll_never_rolls_back_another_threads_statement(self, db, watch, connect):
        tool = connect()
        probe = watch(tool)
        writer = threading.Thread(
            target=lambda: [tool.execute("INSERT INTO articles VALUES (%s)", [n]) for n in range(100, 200)]
        )
        writer.start()
        created = 0
        while writer.is_alive():
            created += len(probe.poll().changes)
        assert created + len(probe.poll().changes) == 100
        assert tool.execute("SELECT count(*) FROM articles").fetchone() == (120,)
