"""Watching a database by its path."""

import os
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
from support.local import another_process_can, linux_only, public_folder, run_sql, seen, unprivileged

from denial_guard import Guard, GuardError
from denial_guard.probes import SQLite
from denial_guard.probes._local import settle
from denial_guard.probes._sqlite import _file_reader, _page_reader

FIRST_ROW_DELETED = [("deleted", "row", {"id": 1})]


@pytest.fixture(params=["DELETE", "WAL", "MEMORY"])
def tool(request, path):
    with closing(sqlite3.connect(path, isolation_level=None, timeout=0)) as connection:
        connection.executescript(f"PRAGMA journal_mode = {request.param}; PRAGMA synchronous = OFF")
        yield connection


@pytest.mark.parametrize(
    "spelling", ["app.db", "{path}", "~/app.db", "file:app.db?mode=ro", "file://{path}", "sqlite:///app.db",
                 "sqlite:///{path}?timeout=5", "sqlite+aiosqlite:///./app.db"]
)  # fmt: skip
def test_spellings_of_the_path(path, monkeypatch, spelling):
    monkeypatch.chdir(path.parent)
    monkeypatch.setenv("HOME", str(path.parent))
    probe = SQLite(spelling.format(path=path))
    monkeypatch.chdir("/")
    run_sql(path, "DELETE FROM t WHERE id = 1")
    assert (probe.name, seen(probe)) == ("sqlite:app.db", FIRST_ROW_DELETED)


def test_a_name_with_characters_that_mean_something_in_a_uri(path):
    assert SQLite(path.rename(path.with_name("a b?#%41.db"))).collections()[0].count == 2


@pytest.mark.parametrize(
    ("database", "options", "message"),
    [
        ("missing.db", {}, "There is no database at .*missing.db"),
        ("file:missing.db?mode=rwc", {}, "There is no database"),
        (".", {}, "is a folder"),
        ("notes.txt", {}, "not a SQLite database"),
        (":memory:", {}, r"SQLite\(connection\)"),
        ("sqlite://", {}, r"SQLite\(connection\)"),
        ("sqlite://app.db", {}, "three slashes"),
        ("postgresql://me:hunter2@host/db", {}, "^SQLite cannot watch a postgresql:// URL. Use the Postgres probe.$"),
        (None, {}, "not NoneType"),
        ("app.db", {"tables": ["t", "typo"]}, "no table named 'typo'"),
        ("app.db", {"tables": []}, "tables is empty"),
        ("app.db", {"max_bytes": 4096}, r"more than max_bytes=4,096.*tables=\["),
        ("app.db", {"max_bytes": 100, "tables": "t"}, "Choose fewer"),
        ("app.db", {"max_bytes": "1 GB"}, "whole number"),
    ],
)
def test_bad_input(path, monkeypatch, database, options, message):
    monkeypatch.chdir(path.parent)
    path.with_name("notes.txt").write_text("not a database " * 20)
    with pytest.raises(GuardError, match=message):
        SQLite(database, **options)
    assert sorted(os.listdir()) == ["app.db", "notes.txt"]


def test_an_empty_database(tmp_path):
    (path := tmp_path / "app.db").touch()
    probe = SQLite(path)
    assert (seen(probe), path.stat().st_size) == ([], 0)
    run_sql(path, "CREATE TABLE t(a)")
    assert seen(probe) == [("created", "schema", {"type": "table", "name": "t"})]


@pytest.mark.parametrize("max_bytes", [1_000_000, 50_000], ids=["whole", "too large to copy whole"])
def test_chosen_tables(changes, max_bytes):
    setup = """CREATE TABLE t(id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2);
        CREATE VIRTUAL TABLE docs USING fts5(body); CREATE TABLE big AS SELECT zeroblob(100000)"""
    script = "DELETE FROM t WHERE id = 1; INSERT INTO docs VALUES ('a'); CREATE INDEX i ON t(id); DROP TABLE big"
    found = changes(setup, script, tables=["T", "docs"], max_bytes=max_bytes)
    assert sorted((change.collection, change.kind, change.subject) for change in found) == [
        ("docs", "created", "row"),
        ("t", "created", "schema"),
        ("t", "deleted", "row"),
    ]


@pytest.mark.parametrize("max_bytes", [1_000_000, 50_000], ids=["whole", "too large to copy whole"])
def test_renaming_a_chosen_table_deletes_no_rows(path, max_bytes):
    run_sql(path, "CREATE TABLE big AS SELECT zeroblob(100000)")
    probe = SQLite(path, tables="t", max_bytes=max_bytes)
    run_sql(path, "ALTER TABLE t RENAME TO u")
    assert seen(probe) == [("moved", "schema", {"type": "table", "name": "u"})]
    run_sql(path, "DELETE FROM u WHERE id = 1")
    assert seen(probe) == FIRST_ROW_DELETED


def test_growing_past_the_limit_is_a_gap(path):
    probe = SQLite(path, max_bytes=20_000)
    run_sql(path, "INSERT INTO t VALUES (3, zeroblob(50000))")
    assert "max_bytes" in probe.poll().gaps[0].reason


def test_a_deleted_file_loses_every_row_and_is_not_made_again(path):
    probe, image = SQLite(path), path.read_bytes()
    path.unlink()
    assert [kind for kind, _, _ in seen(probe)] == ["deleted"] * 3
    assert (seen(probe), probe.collections(), path.exists()) == ([], [], False)
    path.write_bytes(image)
    assert [kind for kind, _, _ in seen(probe)] == ["created"] * 3


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16"])
def test_a_replaced_file(path, encoding):
    probe, other = SQLite(path), path.with_name("other.db")
    run_sql(other, f"PRAGMA encoding = '{encoding}'; CREATE TABLE t(id INTEGER PRIMARY KEY, a)")
    run_sql(other, "INSERT INTO t VALUES (2, 'two')")
    other.replace(path)
    assert seen(probe) == FIRST_ROW_DELETED


def test_a_stale_log_is_not_merged_into_a_restored_backup(path):
    backup = path.with_name("backup.db")
    backup.write_bytes(image := path.read_bytes())
    with closing(sqlite3.connect(path)) as tool:
        tool.executescript("PRAGMA journal_mode = WAL; DELETE FROM t")
        probe = SQLite(path)
        backup.replace(path)
        probe.poll()
        assert path.read_bytes() == image


@pytest.mark.parametrize("start", [0, 4096], ids=["header", "table"])
def test_damage_is_a_gap_until_it_is_mended(path, start):
    probe, image = SQLite(path), path.read_bytes()
    path.write_bytes(image[:start] + b"\xff" * (len(image) - start))
    assert len(probe.poll().gaps) == len(probe.poll().gaps) == 1
    path.write_bytes(image)
    assert seen(probe) == []


def test_nothing_is_left_behind_and_nothing_is_held(path):
    run_sql(path, "PRAGMA journal_mode = WAL")
    probe, image = SQLite(path), path.read_bytes()
    assert (seen(probe), os.listdir(path.parent), path.read_bytes()) == ([], ["app.db"], image)
    assert another_process_can(path, "PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE")


def test_a_database_that_may_only_be_read():
    with public_folder() as folder, unprivileged():
        run_sql(folder / "app.db", "PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1")
        (folder / "app.db").chmod(0o444)
        probe = SQLite(folder / "app.db")
        assert (seen(probe), probe.collections()[0].count, os.listdir(folder)) == ([], 1, ["app.db"])
        (folder / "app.db").chmod(0)
        assert "permissions" in probe.poll().gaps[0].reason


@linux_only
def test_an_idle_poll_reads_nothing(path, tool, monkeypatch):
    probe = SQLite(path)
    tool.execute("DELETE FROM t WHERE id = 1")
    assert seen(probe) == FIRST_ROW_DELETED
    assert settle(time.time_ns())
    probe.poll()
    monkeypatch.delattr(_file_reader.FileReader, "_read")
    assert seen(probe) == []


def test_writes_in_quick_succession_through_a_link(path, tool):
    (link := path.with_name("link")).symlink_to(path)
    probe = SQLite(link)
    for number in range(30):
        tool.execute("UPDATE t SET a = ? WHERE id = 1", [number])
        assert seen(probe) == [("updated", "row", {"id": 1})]


def test_a_timestamp_rounded_to_seconds_is_not_trusted(path, monkeypatch):
    second = path.stat().st_ctime_ns // 10**9 * 10**9
    for module in (_file_reader, _page_reader):
        monkeypatch.setattr(module, "stamp_of", lambda file: (file.st_dev, file.st_ino, file.st_size, second))
    monkeypatch.setattr(_file_reader, "written_at", lambda mtime, ctime: second)
    probe = SQLite(path)
    run_sql(path, "DELETE FROM t WHERE id = 1")
    assert seen(probe) == FIRST_ROW_DELETED


@linux_only
def test_an_open_write_transaction(path, tool):
    probe = SQLite(path)
    tool.executescript("BEGIN; SELECT * FROM t")
    assert not probe.poll().uncommitted
    tool.execute("DELETE FROM t WHERE id = 1")
    delta = probe.poll()
    assert (delta.uncommitted, delta.changes, delta.gaps) == (True, [], [])
    assert not another_process_can(path, "BEGIN IMMEDIATE")
    tool.execute("COMMIT")
    delta = probe.poll()
    assert (delta.uncommitted, len(delta.changes)) == (False, 1)


@linux_only
@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_an_open_write_transaction_in_another_process(path, journal):
    script = f"""import sqlite3, sys
tool = sqlite3.connect(sys.argv[1])
tool.executescript("PRAGMA journal_mode = {journal}; BEGIN; DELETE FROM t WHERE id = 1")
input("ready\\n")
tool.commit()
tool.close()"""
    probe = SQLite(path)
    with subprocess.Popen([sys.executable, "-c", script, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tool:
        tool.stdout.readline()
        uncommitted = [probe.poll().uncommitted for _ in range(2)]
        tool.communicate(b"\n")
    assert (uncommitted, tool.returncode) == ([True, True], 0)
    assert (seen(probe), os.listdir(path.parent)) == (FIRST_ROW_DELETED, ["app.db"])
    assert not any(str(path) in os.path.realpath(f"/proc/self/fd/{name}") for name in os.listdir("/proc/self/fd"))


@linux_only
def test_a_call_that_leaves_its_write_uncommitted_has_a_gap(path, tool):
    with Guard(SQLite(path)) as guard, guard.session() as session:
        guard.tool(lambda: tool.executescript("BEGIN; DELETE FROM t") and None, name="purge")()
    assert "transaction" in session.calls[0].gaps[0].reason


def test_being_locked_out_is_a_gap_until_the_commit(path, monkeypatch):
    monkeypatch.setattr(_file_reader, "_PATIENT", 0.01)
    probe = SQLite(path)
    with closing(sqlite3.connect(path)) as tool:
        tool.executescript("PRAGMA cache_size = 1; BEGIN; INSERT INTO t VALUES (3, zeroblob(200000))")
        assert "locked" in probe.poll().gaps[0].reason
        tool.commit()
    assert seen(probe) == [("created", "row", {"id": 3})]


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_beside_a_writer_every_poll_sees_whole_transactions(path, journal):
    def write():
        with closing(sqlite3.connect(path)) as tool:
            tool.execute("PRAGMA synchronous = OFF")
            for number in range(3, 203, 2):
                tool.executemany("INSERT INTO t VALUES (?, 0)", [[number], [number + 1]])
                tool.commit()
                time.sleep(0.001)

    run_sql(path, f"PRAGMA journal_mode = {journal}")
    probe, writer, batches = SQLite(path), threading.Thread(target=write), []
    writer.start()
    while writer.is_alive():
        batches.append(len(probe.poll().changes))
    batches.append(len(seen(probe)))
    assert sum(batches) == 200
    assert not any(size % 2 for size in batches)


def test_the_ledger_cannot_be_the_watched_database(path):
    probe = SQLite(path)
    probe._exclude(path.with_name("ledger.db"))
    with pytest.raises(GuardError, match="its own file"):
        probe._exclude(path.resolve())
