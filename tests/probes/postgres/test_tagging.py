import asyncio
import contextvars
import weakref

import psycopg
import pytest
import sqlalchemy
from psycopg_pool import AsyncConnectionPool, ConnectionPool
from support.postgres_changes import call_of, gaps, run_sql

from denial_guard import GuardError

DELETE = "DELETE FROM articles WHERE id = %s"


def recorded(db):
    """The ids of the deleted rows that the journal holds."""
    rows = db.execute("SELECT before FROM denial_guard.entries WHERE kind = 'row' AND after IS NULL ORDER BY id")
    return [int(before[1:].partition(",")[0]) for (before,) in rows]


def deleted(call):
    return sorted(change.key["id"] for change in call.changes if change.kind == "deleted")


@pytest.mark.parametrize("autocommit", [False, True])
def test_every_way_to_send_a_statement_is_tagged(db, guard, journal, connect, autocommit):
    connection = journal.tag(journal.tag(connect(autocommit=autocommit)))

    def work():
        connection.execute(DELETE, [1], prepare=True)
        connection.commit()
        connection.cursor().executemany(DELETE, [[2], [3]])
        connection.commit()
        with connection.transaction():
            psycopg.ClientCursor(connection).execute(DELETE, [4])
        with connection.pipeline():
            connection.execute(DELETE, [5])
        list(connection.cursor().stream(f"{DELETE} RETURNING id", [6]))
        connection.commit()
        connection.execute("SELECT 1; COMMIT; DELETE FROM articles WHERE id = 7")
        with connection.cursor().copy("COPY articles FROM STDIN") as copy:
            copy.write_row([50, "new"])
        connection.execute("RESET ALL")
        connection.execute(DELETE, [8])
        connection.commit()

    call = call_of(guard, work)
    assert (deleted(call), call.counts["created"], call.gaps) == ([1, 2, 3, 4, 5, 6, 7, 8], 1, [])
    connection.execute(DELETE, [9])
    connection.commit()
    assert 9 not in recorded(db)


def test_a_tag_does_not_return_with_a_rollback(db, guard, journal, connect):
    connection = journal.tag(connect())
    run_sql(guard, connection, "SAVEPOINT a")
    connection.execute("ROLLBACK TO a")
    connection.execute(DELETE, [1])
    connection.commit()
    with connection.transaction():
        connection.execute(DELETE, [2])
    connection.execute(DELETE, [3])
    connection.rollback()
    connection.execute(DELETE, [4])
    connection.commit()
    assert recorded(db) == []


def test_the_tools_transactions_work_as_before(db, guard, journal, connect):
    connection = journal.tag(connect(autocommit=True))

    def work():
        connection.execute("VACUUM articles")
        connection.execute("BEGIN")
        connection.execute("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
        with pytest.raises(psycopg.errors.DivisionByZero):
            connection.execute("SELECT 1 / 0")
        connection.execute("ROLLBACK")
        assert connection.execute(DELETE, [1]).rowcount == 1

    assert deleted(call_of(guard, work)) == [1]


def test_behind_a_pooler_a_tag_lasts_one_transaction(db, guard, journal, connect, pgbouncer):
    pooled = pgbouncer(pool_size=1)
    connection, other = journal.tag(connect(pooled)), connect(pooled, autocommit=True)
    assert deleted(call_of(guard, lambda: (connection.execute(DELETE, [1]), connection.commit()))) == [1]
    assert other.execute("SHOW denial_guard.call").fetchone() == ("",)
    connection.autocommit = True
    assert "not tagged" in gaps(run_sql(guard, connection, DELETE % 2))["articles"]


@pytest.mark.parametrize("autocommit", [False, True])
def test_a_tag_never_outlives_its_call_on_a_pooled_connection(db, guard, journal, postgres_dsn, autocommit):
    with ConnectionPool(postgres_dsn, min_size=1, kwargs={"autocommit": autocommit}) as pool:
        journal.tag(pool)

        def delete(number):
            with pool.connection() as connection:
                connection.execute(DELETE, [number])

        first = call_of(guard, delete, 1)
        delete(2)
        assert (deleted(call_of(guard, delete, 3)), deleted(first), recorded(db)) == ([3], [1], [1, 3])


def test_the_next_users_open_transaction_is_not_known_to_be_the_calls(db, guard, journal, connect):
    connection = journal.tag(connect())

    def work():
        connection.execute(DELETE, [1])
        connection.commit()
        contextvars.Context().run(connection.execute, DELETE, [2])

    call = call_of(guard, work)
    assert (deleted(call), list(gaps(call))) == ([1], ["articles"])


async def test_tasks_that_share_an_async_pool_each_get_their_own_rows(db, guard, journal, postgres_dsn):
    async with journal.tag(AsyncConnectionPool(postgres_dsn, min_size=2, open=False)) as pool:

        @guard.tool
        async def delete(number):
            async with pool.connection() as connection:
                await connection.execute(DELETE, [number])

        async def converse(number):
            async with guard.session() as session:
                await delete(number)
            return deleted(session.calls[0]), session.calls[0].gaps

        assert await asyncio.gather(*map(converse, range(1, 9))) == [([number], []) for number in range(1, 9)]


async def test_a_task_that_outlives_its_call_is_not_tagged(db, guard, journal, postgres_dsn):
    async with journal.tag(await psycopg.AsyncConnection.connect(postgres_dsn, autocommit=True)) as connection:
        go = asyncio.Event()

        async def later():
            await go.wait()
            await connection.execute(DELETE, [2])

        @guard.tool
        async def start():
            await connection.execute(DELETE, [1])
            return asyncio.create_task(later())

        task = await start()
        go.set()
        await task
    assert recorded(db) == [1]


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dropped_connection_is_freed_at_once(journal, postgres_dsn):
    reference = weakref.ref(journal.tag(psycopg.connect(postgres_dsn)))
    assert reference() is None


def test_what_cannot_be_tagged_is_refused(journal, watch):
    with pytest.raises(GuardError, match="not str"):
        journal.tag("postgresql://")
    with pytest.raises(GuardError, match=r"not pysqlite.*postgresql\+psycopg"):
        journal.tag(sqlalchemy.create_engine("sqlite://"))
    assert watch().tag(environment := {"A": "b"}) is environment


def test_a_psycopg_without_the_step_that_tagging_needs_is_refused(journal, connect, monkeypatch):
    connection = connect()
    monkeypatch.delattr(psycopg.BaseConnection, "_start_query")
    with pytest.raises(GuardError, match=r"does not work with a plain connection of psycopg 3"):
        journal.tag(connection)
