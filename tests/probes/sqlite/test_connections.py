"""Watching a database through the tool's own connection."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.local import another_process_can, linux_only, run_sql, seen

from denial_guard import GuardError
from denial_guard.probes import SQLite

FIRST_ROW_DELETED = [("deleted", "row", {"id": 1})]


@pytest.fixture(params=["file", "wal", "exclusive", "memory", "deserialized", "shared between threads"])
def tool(request, path):
    on_disk = request.param in ("file", "wal", "exclusive")
    connection = sqlite3.connect(
        path if on_disk else ":memory:",
        check_same_thread=request.param != "shared between threads",
        detect_types=sqlite3.PARSE_DECLTYPES,
    )
    with closing(connection), closing(sqlite3.connect(path)) as source, ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        if request.param == "deserialized":
            connection.deserialize(source.serialize())
        elif not on_disk:
            source.backup(connection)
        elif request.param != "file":
            connection.execute(
                "PRAGMA journal_mode = WAL" if request.param == "wal" else "PRAGMA locking_mode = EXCLUSIVE"
            )
        yield connection


def test_uncommitted_work_is_seen_and_left_open(tool):
    probe = SQLite(tool)
    tool.execute("DELETE FROM t WHERE id = 1")
    delta = probe.poll()
    assert (len(delta.changes), delta.gaps, delta.uncommitted, tool.in_transaction) == (1, [], False, True)
    tool.execute("SAVEPOINT s")
    tool.execute("DROP TABLE t")
    assert len(seen(probe)) == 2
    tool.execute("ROLLBACK TO s")
    assert len(seen(probe)) == 2
    tool.rollback()
    assert seen(probe) == [("created", "row", {"id": 1})]


def test_a_commit_is_no_second_change(tool):
    probe = SQLite(tool)
    tool.execute("DELETE FROM t WHERE id = 1")
    assert seen(probe) == FIRST_ROW_DELETED
    tool.commit()
    assert seen(probe) == []
    probe.close()
    assert tool.execute("SELECT count(*) FROM t").fetchone() == (1,)


def test_the_connections_factories_and_converters_do_not_matter(tool):
    def as_text(cursor, row):
        return str(row)

    tool.execute("ALTER TABLE t ADD b date")
    tool.row_factory, tool.text_factory = as_text, bytes
    probe = SQLite(tool)
    tool.execute("UPDATE t SET a = 'é' || char(0) || 'x', b = '2020-01-02' WHERE id = 1")
    assert [change.after for change in probe.poll().changes] == [{"id": 1, "a": "é\0x", "b": "2020-01-02"}]
    assert (tool.row_factory, tool.text_factory) == (as_text, bytes)


def test_a_write_through_a_blob_handle(tool):
    probe = SQLite(tool)
    with tool.blobopen("t", "a", 1) as blob:
        blob.write(b"ONE")
    assert seen(probe) == [("updated", "row", {"id": 1})]


def test_the_wrong_thread_is_a_gap_that_names_the_mend():
    with closing(sqlite3.connect(":memory:")) as tool, ThreadPoolExecutor(1) as pool:
        probe = SQLite(tool)
        tool.execute("CREATE TABLE t(a)")
        assert "check_same_thread=False" in pool.submit(probe.poll).result().gaps[0].reason
        assert len(seen(probe)) == 1


def test_committed_work_in_a_file_is_seen_from_any_thread_and_after_closing(path):
    with closing(sqlite3.connect(path)) as tool, ThreadPoolExecutor(1) as pool:
        probe = SQLite(tool)
        tool.executescript("DELETE FROM t WHERE id = 1")
        assert pool.submit(seen, probe).result() == FIRST_ROW_DELETED
    run_sql(path, "DELETE FROM t")
    assert len(seen(probe)) == 1


@linux_only
def test_a_transaction_that_has_written_nothing_is_given_no_lock(path):
    with closing(sqlite3.connect(path)) as tool:
        tool.execute("BEGIN")
        probe = SQLite(tool)
        assert another_process_can(path, "DELETE FROM t WHERE id = 1")
        assert seen(probe) == FIRST_ROW_DELETED


def test_polling_while_another_thread_writes_through_the_connection():
    def write():
        for number in range(500):
            tool.execute("INSERT INTO t VALUES (?, zeroblob(500))", [number])
            if number % 10 == 0:
                tool.commit()

    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as tool, ThreadPoolExecutor(1) as pool:
        tool.execute("CREATE TABLE t(id INTEGER PRIMARY KEY, a)")
        probe, found = SQLite(tool), []
        writer = pool.submit(write)
        while not writer.done():
            found += seen(probe)
        writer.result()
        assert found + seen(probe) == [("created", "row", {"id": number}) for number in range(500)]


def test_a_closed_connection():
    tool = sqlite3.connect(":memory:")
    probe = SQLite(tool)
    tool.close()
    assert [gap.reason for gap in probe.poll().gaps] == ["the connection is closed"]
    with pytest.raises(GuardError, match="the connection is closed"):
        SQLite(tool)
