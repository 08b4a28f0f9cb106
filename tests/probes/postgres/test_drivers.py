"""Every driver and ORM that `tag` takes, directly and behind PgBouncer."""

import asyncio
import contextvars
import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import asyncpg
import psycopg2
import psycopg2.extras
import psycopg2.pool
import pytest
import sqlalchemy
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.orm import sessionmaker
from support.postgres_changes import call_of, gaps

from denial_guard import GuardError

DELETE = "/* a comment */ DELETE FROM articles WHERE id = {}"
TAG = "SELECT coalesce(current_setting('denial_guard.call', true), '')"


def deleted(call):
    return sorted(change.key["id"] for change in call.changes if change.kind == "deleted")


def django_connections(dsn, stack):
    import django
    from django.conf import settings
    from django.db import connection, connections

    if not settings.configured:
        settings.configure(LOGGING_CONFIG=None, DATABASES={"default": {"ENGINE": "django.db.backends.postgresql"}})
        django.setup(set_prefix=False)
    parts = {name.upper().removeprefix("DB"): value for name, value in conninfo_to_dict(dsn).items()}
    connections.settings["default"].update(parts, AUTOCOMMIT=True)
    stack.callback(connections.close_all)
    return connection


def open_driver(name, dsn, autocommit, tag, stack):
    """Functions that run one statement, returning its first value if any, and that commit."""
    if name == "psycopg2":
        connection = tag(stack.enter_context(closing(psycopg2.connect(dsn))))
        connection.autocommit = autocommit
    elif name == "django":
        connection = tag(django_connections(dsn, stack))
        connection.set_autocommit(autocommit)
    elif name == "asyncpg":
        wait = runner(stack)
        connection = tag(wait(asyncpg.connect(dsn, statement_cache_size=0)))
        stack.callback(lambda: wait(connection.close()))

        def run(sql):
            if not (autocommit or connection.is_in_transaction()):
                wait(connection.execute("BEGIN"))
            return wait(connection.fetchval(sql) if sql == TAG else connection.execute(sql))

        return run, lambda: wait(connection.execute("COMMIT"))
    else:
        return open_sqlalchemy(name, dsn, autocommit, tag, stack)

    def run(sql):
        with connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchone()[0] if cursor.description else None

    return run, connection.commit


def open_sqlalchemy(name, dsn, autocommit, tag, stack):
    url = dsn.replace("postgresql:", f"postgresql+{name.partition('+')[2]}:")
    options = {"isolation_level": "AUTOCOMMIT"} if autocommit else {}
    if "async" in name:
        wait, engine = runner(stack), create_async_engine(url, **options)
    else:
        unprepared = {"prepare_threshold": None} if name.endswith("psycopg") else {}
        wait, engine = (lambda result: result), sqlalchemy.create_engine(url, connect_args=unprepared, **options)
    connection = wait(tag(tag(engine)).connect())
    stack.callback(lambda: (wait(connection.close()), wait(engine.dispose())))

    def run(sql):
        result = wait(connection.execute(sqlalchemy.text(sql)))
        return result.scalar() if result.returns_rows else None

    return run, lambda: wait(connection.commit())


def runner(stack):
    """Awaits from sync code, in the caller's context."""
    loop = stack.enter_context(closing(asyncio.new_event_loop()))
    return loop.run_until_complete


SYNC = ["sqlalchemy+psycopg", "sqlalchemy+psycopg2", "psycopg2", "django"]


@pytest.mark.parametrize("name", [*SYNC, "asyncpg", "sqlalchemy+asyncpg", "sqlalchemy+psycopg_async"])
def test_a_call_s_statements_are_tagged_and_no_others(db, guard, journal, postgres_dsn, name):
    for autocommit, first in [(False, 1), (True, 11)]:
        with ExitStack() as stack:
            run, commit = open_driver(name, postgres_dsn, autocommit, journal.tag, stack)
            session = tour(guard, run, commit, first, in_transaction=not autocommit)
        assert [(deleted(call), call.gaps) for call in session.calls] == [([first], []), ([first + 2], [])]
        assert db.execute("SELECT min(id) FROM articles WHERE id >= %s", [first]).fetchone() == (first + 4,)


@pytest.mark.parametrize("name", [*SYNC, "asyncpg"])
def test_behind_a_pooler_no_tag_reaches_another_client(db, guard, journal, connect, pgbouncer, name):
    pooled = pgbouncer(pool_size=1)
    other = connect(pooled, autocommit=True, prepare_threshold=None)
    for autocommit, first in [(False, 1), (True, 11)]:
        with ExitStack() as stack:
            run, commit = open_driver(name, pooled, autocommit, journal.tag, stack)
            session = tour(guard, run, commit, first, in_transaction=not autocommit)
            assert other.execute(TAG).fetchone() == ("",)
        assert [(deleted(call), call.gaps) for call in session.calls] == [([first], []), ([first + 2], [])]


def tour(guard, run, commit, first, in_transaction):
    """Two calls, with statements of the application's own after each. The second recovers from an error."""

    def recover():
        if in_transaction:
            run("SAVEPOINT a")
        with pytest.raises(Exception, match="duplicate key"):
            run("INSERT INTO articles VALUES (20)")
        if in_transaction:
            run("ROLLBACK TO a")
        run(DELETE.format(first + 2))

    with guard.session() as session:
        for number, work in [(first, lambda: run(DELETE.format(first))), (first + 2, recover)]:
            guard.tool(work, name="tool")()
            assert run(TAG) == ""
            run(DELETE.format(number + 1))
            commit()
        session.check("Done.")
    return session


@pytest.mark.parametrize("name", ["psycopg2", "asyncpg"])
def test_a_tag_does_not_return_with_a_rollback(db, guard, journal, postgres_dsn, cleanup, name):
    run, _ = open_driver(name, postgres_dsn, True, journal.tag, cleanup)
    call_of(guard, lambda: (run(f"BEGIN; {DELETE.format(1)}"), run("SAVEPOINT a")))
    for undo in ("ROLLBACK TO a", "ROLLBACK"):
        run(undo)
        assert run(TAG) == ""


def test_behind_a_pooler_a_deferred_constraint_still_fails_its_statement(db, guard, journal, pgbouncer, cleanup):
    db.execute("CREATE TABLE notes (article int REFERENCES articles DEFERRABLE INITIALLY DEFERRED)")
    run, _ = open_driver("psycopg2", pgbouncer(), True, journal.tag, cleanup)
    with pytest.raises(psycopg2.errors.ForeignKeyViolation):
        call_of(guard, run, "INSERT INTO notes VALUES (99)")
    assert call_of(guard, run, "VACUUM notes").error is None


def test_psycopg2_s_with_block_stays_one_transaction_in_autocommit(db, guard, journal, pgbouncer, cleanup):
    connection = journal.tag(cleanup.enter_context(closing(psycopg2.connect(pgbouncer()))))
    connection.autocommit = True

    def work():
        connection.cursor().execute(DELETE.format(1))
        with suppress(ZeroDivisionError), connection, connection.cursor() as cursor:
            cursor.execute(DELETE.format(2))
            raise ZeroDivisionError

    assert deleted(call_of(guard, work)) == [1]


def test_psycopg2_s_pools_bulk_methods_and_cursor_factories(db, guard, journal, postgres_dsn, cleanup):
    pool = journal.tag(psycopg2.pool.SimpleConnectionPool(1, 1, postgres_dsn))
    cleanup.callback(pool.closeall)
    factory = journal.tag(psycopg2.extras.RealDictConnection)

    def work(connection, number, **options):
        with connection, connection.cursor(**options) as cursor:
            cursor.executemany("DELETE FROM articles WHERE id = %s", [[number]])
            psycopg2.extras.execute_values(cursor, "INSERT INTO articles VALUES %s", [[100 + number]])
            cursor.copy_expert("COPY articles (id) FROM STDIN", io.StringIO(f"{200 + number}\n"))

    named = {"cursor_factory": psycopg2.extras.NamedTupleCursor}
    connection = cleanup.enter_context(closing(psycopg2.connect(postgres_dsn, connection_factory=factory)))
    pooled = pool.getconn()
    for tool in (lambda: work(pooled, 1), lambda: work(connection, 2), lambda: work(connection, 3, **named)):
        call = call_of(guard, tool)
        assert (call.counts, call.gaps) == ({"deleted": 1, "created": 2}, [])
    assert isinstance(connection.cursor(), psycopg2.extras.RealDictCursor)
    assert "not tagged" in gaps(call_of(guard, lambda: work(pooled, 4, **named)))["articles"]


async def test_tasks_that_share_an_asyncpg_pool_each_get_their_own_rows(db, guard, journal, postgres_dsn):
    async with journal.tag(asyncpg.create_pool(postgres_dsn, min_size=2, max_size=2)) as pool:

        @guard.tool
        async def move(number):
            await pool.execute("DELETE FROM articles WHERE id = $1", number)
            connection = await pool.acquire()
            async with connection.transaction():
                await connection.copy_records_to_table("articles", records=[(100 + number, "moved")])
            await pool.release(connection)

        async def converse(number):
            async with guard.session() as session:
                await move(number)
            return [change.key["id"] for change in session.calls[0].changes], session.calls[0].gaps

        assert await asyncio.gather(*map(converse, range(1, 7))) == [([n, 100 + n], []) for n in range(1, 7)]


async def test_a_cancelled_statement_of_asyncpg_leaves_no_transaction(db, guard, journal, pgbouncer):
    kind = journal.tag(asyncpg.Connection)
    connection = await asyncpg.connect(pgbouncer(), connection_class=kind, statement_cache_size=0)
    slow = guard.tool(connection.execute)
    with pytest.raises(TimeoutError):
        await slow("DELETE FROM articles WHERE pg_sleep(5) IS NOT NULL", timeout=0.1)
    assert not connection.is_in_transaction()
    assert (await connection.fetchval(TAG), await connection.fetchval("SELECT count(*) FROM articles")) == ("", 20)
    await connection.close()


def test_django_s_atomic_commits_after_the_tool_in_any_thread(db, guard, journal, postgres_dsn, cleanup):
    from django.db import connections, transaction

    connection = django_connections(postgres_dsn, cleanup)
    journal.tag(connections)

    @guard.tool
    def delete_article(id):
        with transaction.atomic():
            connection.cursor().execute("DELETE FROM articles WHERE id = %s", [id])

    def request():
        with guard.session() as session:
            with transaction.atomic():
                delete_article(1)
                connection.cursor().execute("INSERT INTO articles VALUES (50)")
            connections.close_all()
            return session.check("No articles were deleted.")

    with ThreadPoolExecutor(1) as thread:
        report = thread.submit(contextvars.Context().run, request).result()
    assert report.contradictions and report.complete and report.calls[0].counts == {"deleted": 1}


def test_a_sessionmaker_with_several_engines_is_refused_by_name(journal):
    with pytest.raises(GuardError, match="Give it each of the engines"):
        journal.tag(sessionmaker(binds={object: sqlalchemy.create_engine("sqlite://")}))
