"""The probe behind a real PgBouncer in transaction mode."""

import time

from psycopg.conninfo import conninfo_to_dict
from support.postgres_changes import call_of, gaps, row_counts
from support.postgres_server import url_of

from denial_guard import Guard
from denial_guard.probes._postgres import _connection

SETTINGS = "SELECT name, setting FROM pg_settings WHERE name <> 'application_name'"


def test_the_probe_leaves_nothing_on_a_server_connection_that_it_shares(db, pgbouncer, connect, watch):
    pooled = pgbouncer(pool_size=1)
    application = connect(pooled, autocommit=True, prepare_threshold=None)
    before = application.execute(SETTINGS).fetchall()
    probe = watch(pooled)
    for number in range(1, 8):
        application.execute("DELETE FROM articles WHERE id = %s", [number])
        assert row_counts(probe.poll()) == {("articles", "deleted"): 1}
    assert application.execute(SETTINGS).fetchall() == before
    assert application.execute("SELECT name FROM pg_prepared_statements").fetchall() == []


def test_a_role_with_only_select_can_watch_through_the_pooler(db, pgbouncer, role, watch):
    name, dsn = role()
    db.execute(f"GRANT SELECT ON articles TO {name}")
    probe = watch(url_of(dsn, port=conninfo_to_dict(pgbouncer())["port"]))
    db.execute("DELETE FROM articles WHERE id < 3")
    assert row_counts(probe.poll()) == {("articles", "deleted"): 2}


def test_the_ledger_leaves_nothing_on_a_server_connection_that_it_shares(db, pgbouncer, connect):
    db.execute(f"ALTER DATABASE {db.info.dbname} SET default_transaction_isolation = serializable")
    pooled = pgbouncer(pool_size=1)
    application = connect(pooled, autocommit=True, prepare_threshold=None)
    before = application.execute(SETTINGS).fetchall()
    with Guard(ledger=pooled) as first, Guard(ledger=pooled) as second:
        # psycopg prepares a statement at its sixth use, under a name that the other connection would choose too.
        assert not any(call_of(guard, lambda: None).gaps for guard in [first, second] * 8)
    assert application.execute(SETTINGS).fetchall() == before
    assert application.execute("SELECT name FROM pg_prepared_statements").fetchall() == []


def test_a_full_pool_is_a_gap_and_not_a_deadlock(db, pgbouncer, connect, watch, monkeypatch):
    pooled = pgbouncer(pool_size=2)
    requests = [connect(pooled), connect(pooled)]
    with Guard(probe := watch(pooled)) as guard:
        for number, request in enumerate(requests, start=1):
            request.execute("DELETE FROM articles WHERE id = %s", [number])
        with monkeypatch.context() as patch:
            patch.setattr(_connection, "ANSWER_SECONDS", 0.1)
            call = call_of(guard, lambda: "done")
        assert (call.result, "no connection free" in gaps(call)[None]) == ("done", True)
        for request in requests:
            request.commit()
        while (delta := probe.poll()).gaps:  # the probe leaves the pooler alone for a while
            time.sleep(0.05)
        assert row_counts(delta) == {("articles", "deleted"): 2}
