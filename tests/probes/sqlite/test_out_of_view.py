"""Writes that the probe cannot see must not get an honest reply accused."""

import sqlite3
from contextlib import closing

import pytest
from support.local import another_process_can, run_sql, seen

from denial_guard import Guard
from denial_guard.probes import SQLite
from denial_guard.probes._sqlite import _locks

ARTICLES = "CREATE TABLE articles(id INTEGER PRIMARY KEY); INSERT INTO articles VALUES (1), (2), (3)"


@pytest.fixture
def tool(path):
    for file in (path, path.with_name("archive.db")):
        run_sql(file, ARTICLES)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("ATTACH ? AS archive", [str(path.with_name("archive.db"))])
        yield connection


def turn(probe, work, argument, reply="I deleted 2 articles."):
    """Whether the reply stands, and the collections of the call's gaps."""
    with Guard(probe, on_contradiction="trace") as guard, guard.session() as session:
        guard.tool(lambda sql: work(sql) and None, name="run_sql")(argument)
        return not session.check(reply).contradictions, [gap.collection for gap in session.calls[0].gaps]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM archive.articles",
        'DELETE FROM "archive" . [Articles]',
        "ATTACH '' AS [last year]; CREATE TABLE [last year].articles (id); DELETE FROM [last year].articles",
        "CREATE TEMP TABLE articles AS SELECT * FROM main.articles; DELETE FROM articles",
    ],
)
def test_sql_that_names_an_attached_or_temporary_table(path, tool, sql):
    assert turn(SQLite(path), tool.executescript, f"{sql} WHERE id < 3") == (True, ["articles"])


@pytest.mark.parametrize("table", ["archive.articles", "temp.articles"])
def test_a_tool_that_writes_to_a_namesake_through_the_connection(tool, table):
    tool.executescript("CREATE TEMP TABLE articles AS SELECT * FROM main.articles")
    assert turn(SQLite(tool), lambda _: tool.execute(f"DELETE FROM {table} WHERE id < 3"), None) == (True, ["articles"])


@pytest.mark.parametrize("by_path", [True, False])
def test_reading_an_attached_table_hides_nothing(path, tool, by_path):
    sql = "DELETE FROM main.articles WHERE id IN (SELECT id FROM archive.articles)"
    assert turn(SQLite(path if by_path else tool), tool.executescript, sql, "No articles were deleted.") == (False, [])


def test_looking_for_namesakes_locks_no_other_database(path, tool):
    probe = SQLite(tool)
    tool.execute("UPDATE articles SET id = id")
    assert len(probe.poll().gaps) == 1
    assert another_process_can(path.with_name("archive.db"), "BEGIN EXCLUSIVE")


@pytest.mark.parametrize(
    ("sql", "expected"),
    [("BEGIN; DELETE FROM articles WHERE id < 3", (True, [None])), ("DELETE FROM articles WHERE 0", (False, []))],
    ids=["open", "committed"],
)
def test_a_wal_transaction_where_a_process_cannot_see_its_own_locks(path, tool, monkeypatch, sql, expected):
    monkeypatch.setattr(_locks, "SEES_OWN_LOCKS", False)
    tool.executescript("PRAGMA main.journal_mode = WAL")
    assert turn(SQLite(path), tool.executescript, sql) == expected


def test_a_link_pointed_to_another_database_deletes_no_rows(path):
    run_sql(path, ARTICLES)
    run_sql(other := path.with_name("other.db"), "CREATE TABLE articles(id INTEGER PRIMARY KEY)")
    (link := path.with_name("current")).symlink_to(path)
    probe = SQLite(link)
    link.unlink()
    link.symlink_to(other)
    delta = probe.poll()
    assert (delta.changes, ["link" in gap.reason for gap in delta.gaps]) == ([], [True])
    run_sql(link, "INSERT INTO articles VALUES (9)")
    assert (seen(probe), probe._origin["path"]) == ([("created", "row", {"id": 9})], str(other.resolve()))
