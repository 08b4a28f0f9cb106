"""When the write-ahead log is trusted, and when the probe falls back to digests."""

import os
import signal
import time
from contextlib import closing, suppress

import psycopg
import pytest
from support.postgres_changes import row_counts
from support.postgres_server import pgbouncer, postgres_server

from denial_guard.probes import Postgres
from denial_guard.probes._postgres._status import Snapshot
from denial_guard.probes._postgres._wal import _widened

ONE = {("articles", "deleted"): 1}


def test_a_table_that_the_log_does_not_name_is_not_touched(db, watch, connect, walinspect):
    db.execute("CREATE TABLE tags (id int)")
    answers, probe = walinspect(), watch()
    db.execute("DELETE FROM articles WHERE id = 1")
    probe.poll()
    connect().execute("LOCK tags")
    db.execute("DELETE FROM articles WHERE id = 2")
    delta = probe.poll()
    assert (row_counts(delta), delta.gaps, answers[-1]) == (ONE, [], True)
    assert [record.key for record in probe.records("articles", limit=1)] == [{"id": 3}]


def test_it_is_used_from_when_the_role_may_read_it_until_it_is_dropped(db, watch, role, walinspect):
    name, dsn = role()
    db.execute(f"GRANT SELECT ON articles TO {name}")
    answers, probe, used = walinspect(), watch(dsn), []
    grant = f"GRANT EXECUTE ON FUNCTION pg_get_wal_records_info TO {name}"
    for number, statement in enumerate(["", grant, "", "", "DROP EXTENSION pg_walinspect"], start=1):
        db.execute(f"DELETE FROM articles WHERE id = {number}; {statement}")
        assert row_counts(probe.poll()) == ONE
        used.append(answers[-1])
    assert (used[:2], any(used[2:4]), used[4]) == ([False, False], True, False)


def test_a_transaction_from_before_the_probe_is_not_missed(db, watch, connect, walinspect):
    answers, early = walinspect(), connect()
    early.execute("DELETE FROM articles WHERE id = 1")
    probe = watch()
    early.commit()
    assert (row_counts(probe.poll()), answers[-1]) == (ONE, False)


def test_a_prepared_transaction_is_seen_when_it_commits(db, watch, walinspect):
    walinspect()
    probe = watch()
    db.execute("BEGIN; DELETE FROM articles WHERE id = 1; PREPARE TRANSACTION 'denial_guard_test'")
    try:
        db.execute("INSERT INTO articles VALUES (21)")
        assert row_counts(probe.poll()) == {("articles", "created"): 1}
    finally:
        db.execute("COMMIT PREPARED 'denial_guard_test'")
    assert row_counts(probe.poll()) == ONE


def test_much_log_is_not_read(db, watch, walinspect):
    answers, probe = walinspect(), watch()
    db.execute("INSERT INTO articles SELECT generate_series(21, 10020)")
    assert (row_counts(probe.poll()), answers[-1]) == ({("articles", "created"): 10_000}, False)


@pytest.mark.skipif("DENIAL_GUARD_TEST_DSN" in os.environ, reason="it needs a server of its own to crash")
def test_a_commit_that_a_crash_lost_is_seen_to_be_gone_even_behind_a_pooler(walinspect):
    answers = walinspect()
    with postgres_server() as dsn, pgbouncer(dsn) as pooled, closing(psycopg.connect(dsn, autocommit=True)) as db:
        db.execute("CREATE EXTENSION pg_walinspect; CREATE TABLE articles (id int); INSERT INTO articles VALUES (1)")
        (writer,) = db.execute("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'").fetchone()
        with closing(Postgres(pooled)) as probe:
            os.kill(writer, signal.SIGSTOP)
            db.execute("SET synchronous_commit = off; DELETE FROM articles")
            assert (row_counts(probe.poll()), answers[-1]) == (ONE, False)
            os.kill(writer, signal.SIGKILL)
            with pytest.raises(psycopg.OperationalError):
                db.execute("SELECT pg_sleep(30)")
            for _ in range(600):
                with suppress(psycopg.OperationalError), psycopg.connect(dsn) as again:
                    again.execute("CREATE TABLE other ()")  # which takes the lost transaction's id
                    break
                time.sleep(0.05)
            assert row_counts(probe.poll()) == {("articles", "created"): 1}


def test_an_id_is_widened_across_a_wraparound():
    near = Snapshot.parse(f"{2**32 + 5}:{2**32 + 5}:")
    assert [_widened(xid, near) for xid in (2**32 - 2, 9, -2)] == [2**32 - 2, 2**32 + 9, 2**32 - 2]
