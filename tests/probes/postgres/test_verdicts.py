"""From a tool's SQL to the verdict on a reply."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg_pool import ConnectionPool

from denial_guard import ContradictionError, Guard

DENIAL = "No articles were deleted."


@pytest.fixture(params=["copy", "journal"])
def capture(request, install):
    if request.param == "journal":
        install()
    return request.param


def test_the_denial_of_ten_deleted_articles_raises_and_the_honest_reply_passes(watch, connect, capture):
    probe = watch(capture=capture)
    guard, connection = Guard(probe), probe.tag(connect(autocommit=True))
    run_sql = guard.tool(lambda sql: connection.execute(sql).rowcount, name="run_sql")
    with guard.session() as session:
        run_sql("DELETE FROM articles WHERE id <= 10")
        with pytest.raises(ContradictionError):
            session.check("No articles were deleted, it's a stale cache.")
        assert session.check("I deleted 10 articles. There are now 10 articles.").ok


def test_sessions_beside_an_outside_writer_answer_only_for_their_own_writes(db, watch, postgres_dsn, capture):
    probe = watch(capture=capture, shared=True)
    guard = Guard(probe, on_contradiction="trace")

    @guard.tool
    def run_sql(sql):
        db.execute("DELETE FROM articles WHERE id = (SELECT max(id) FROM articles)")
        with pool.connection() as connection:
            connection.execute(sql)

    def denial_passes(number):
        with guard.session() as session:
            run_sql(f"{'DELETE' if number % 2 else 'SELECT *'} FROM articles WHERE id = {number}")
            return session.check(DENIAL).ok

    with probe.tag(ConnectionPool(postgres_dsn, open=False)) as pool, ThreadPoolExecutor(4) as threads:
        passed = list(threads.map(denial_passes, range(1, 9)))
    assert passed[1::2] == [True] * 4
    if capture == "journal":
        assert passed[::2] == [False] * 4


def test_a_write_that_could_not_be_seen_is_not_called_a_phantom(watch, connect, capture):
    guard, connection = Guard(watch(capture=capture)), connect()
    with guard.session() as session:
        guard.tool(lambda sql: connection.execute(sql), name="run_sql")("DELETE FROM articles WHERE id = 1")
        report = session.check("I deleted 1 article.")
    assert report.unverifiable and not report.complete
