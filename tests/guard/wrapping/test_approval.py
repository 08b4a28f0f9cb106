import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest
from support.notebook import recording
from support.stores import Finished, guarded_dict

from denial_guard import CallRefused, Guard
from denial_guard.probes import SQLite


def runner(guard, kind="sync", **options):
    """An awaitable way to call a SQL tool, and the list of what reached it."""
    ran = []

    def run_sql(sql):
        ran.append(sql)

    async def run_sql_async(sql):
        ran.append(sql)

    async def call(sql):
        if kind == "async":
            await guard.tool(run_sql_async, **options)(sql)
        elif kind == "thread":
            await asyncio.to_thread(guard.tool(run_sql, **options), sql)
        else:
            guard.tool(run_sql, **options)(sql)

    return call, ran


@pytest.mark.parametrize("kind", ["sync", "async"])
@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM t WHERE name = 'secret'",
        "SELECT 1; INSERT INTO t VALUES ('secret')",
        "WITH x AS (UPDATE t SET a = 'secret' RETURNING 1) SELECT * FROM x",
        "EXPLAIN ANALYZE DELETE FROM t",
        "BEGIN; DROP TABLE t; ROLLBACK",
    ],
)
async def test_read_only_refuses_writes_and_records_a_failed_call(sql, kind):
    guard = Guard()
    call, ran = runner(guard, kind, read_only=True)
    with guard.session() as session, pytest.raises(CallRefused, match="read-only") as caught:
        await call(sql)
    [record] = session.calls
    assert (ran, repr(record.error), record.ended_at is not None) == ([], repr(caught.value), True)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "sql", ["SELECT * FROM t WHERE note = 'DELETE FROM t'", "EXPLAIN DELETE FROM t", "SELECT purge()", "COMMIT"]
)
async def test_read_only_lets_the_rest_run(sql):
    call, ran = runner(Guard(), read_only=True)
    await call(sql)
    assert ran == [sql]


def test_read_only_covers_the_tools_that_it_calls():
    guard = Guard()
    inner = guard.tool(lambda sql: None, name="run_sql")
    with pytest.raises(CallRefused, match="run_sql was not run: report is read-only"):
        guard.tool(lambda: inner("DELETE FROM t"), name="report", read_only=True)()


def test_a_write_that_slips_past_read_only_is_logged(tmp_path, caplog):
    with closing(sqlite3.connect(tmp_path / "app.db", isolation_level=None)) as db:
        db.executescript("CREATE TABLE t (name); INSERT INTO t VALUES ('secret')")
        with Guard(SQLite(tmp_path / "app.db")) as guard:
            guard.tool(lambda: db.execute("DELETE FROM t"), name="report", read_only=True)()
    assert "The read-only tool report changed data: 1 deleted in t" in caplog.text
    assert "secret" not in caplog.text


@pytest.mark.parametrize("shared", [True, False])
def test_a_reader_is_not_blamed_for_a_write_beside_it(caplog, shared):
    guard, articles = guarded_dict(shared=shared)
    writer = articles.clear if shared else guard.tool(articles.clear)

    @guard.tool(read_only=True)
    def report():
        thread = threading.Thread(target=writer)
        thread.start()
        thread.join()

    report()
    assert not articles
    assert "read-only" not in caplog.text


@pytest.mark.parametrize("kind", ["sync", "async", "thread"])
@pytest.mark.parametrize("approver_is_async", [False, True])
async def test_the_approver_decides_on_destructive_sql_only(kind, approver_is_async):
    asked = []

    def approve(call):
        asked.append(call.arguments["sql"])
        return "drafts" in call.arguments["sql"]

    async def approve_async(call):
        await asyncio.sleep(0)
        return approve(call)

    call, ran = runner(Guard(approve=approve_async if approver_is_async else approve), kind)
    await call("UPDATE t SET a = 1 WHERE id = 1")
    await call("DELETE FROM drafts")
    with pytest.raises(CallRefused, match=r"\(DROP TABLE users\) needs approval"):
        await call("DROP TABLE users")
    assert asked == ["DELETE FROM drafts", "DROP TABLE users"]
    assert ran == ["UPDATE t SET a = 1 WHERE id = 1", "DELETE FROM drafts"]


def refuse_with_reason(call):
    raise CallRefused("Not during the freeze.")


@pytest.mark.parametrize("kind", ["sync", "async"])
@pytest.mark.parametrize(
    ("approve", "message"),
    [
        (lambda call: 1 / 0, "raised ZeroDivisionError"),
        (lambda call: "no", "returned str"),
        (lambda call: None, "returned NoneType"),
        (refuse_with_reason, "Not during the freeze"),
    ],
)
async def test_anything_but_true_refuses(approve, message, kind):
    call, ran = runner(Guard(approve=approve), kind)
    with pytest.raises(CallRefused, match=message):
        await call("TRUNCATE t")
    assert ran == []


def test_what_changes_while_the_approver_thinks_is_not_the_calls():
    calls = Finished()
    guard, articles = guarded_dict(approve=lambda call: bool(articles.pop(1)), observers=[calls])
    with recording(guard, "run_sql", {"sql": "DELETE FROM articles WHERE id = 2"}):
        del articles[2]
    assert [change.key for change in calls[0].changes] == [2]


async def test_waiting_for_approval_can_be_cancelled():
    asked, calls = asyncio.Event(), Finished()

    async def approve(call):
        asked.set()
        await asyncio.Event().wait()

    call, ran = runner(Guard(approve=approve, observers=[calls]), "async")
    task = asyncio.create_task(call("DELETE FROM t"))
    await asked.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (ran, type(calls[0].error)) == ([], asyncio.CancelledError)


def test_a_generator_is_approved_once():
    asked = []

    @Guard(approve=lambda call: asked.append(call) is None).tool
    def run_sql(sql):
        yield from range(3)

    assert (list(run_sql("DELETE FROM t")), len(asked)) == ([0, 1, 2], 1)


def test_approve_must_be_a_function():
    with pytest.raises(TypeError, match="approve must be a function"):
        Guard(approve=True)
