"""The probe behind a real PgBouncer in transaction mode."""

from psycopg.conninfo import conninfo_to_dict
from support.postgres_changes import row_counts
from support.postgres_server import url_of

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
