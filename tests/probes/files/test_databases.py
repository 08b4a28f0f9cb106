"""SQLite databases inside a watched folder."""

import sqlite3
from contextlib import closing

import pytest
from support.local import another_process_can, run_sql, seen

from denial_guard.probes import SQLite

journals = pytest.mark.parametrize("journal", ["DELETE", "WAL"])


@pytest.mark.parametrize("journal", ["DELETE", "WAL", "MEMORY"])
@pytest.mark.parametrize("name", ["app.db", "store.bin"])
def test_the_tools_lock_survives(watch, tmp_path, name, journal):
    early = watch()
    with closing(sqlite3.connect(tmp_path / name)) as tool:
        tool.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE t(a); BEGIN; INSERT INTO t VALUES (1)")
        watch()
        assert seen(early) == [("created", "file", name)]
        assert not another_process_can(tmp_path / name, "BEGIN IMMEDIATE")
        tool.commit()
        assert another_process_can(tmp_path / name, "BEGIN IMMEDIATE")


def test_the_lock_on_a_database_that_is_still_empty_survives(watch, tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as tool:
        tool.executescript("BEGIN; CREATE TABLE t(a)")
        watch()
        assert not another_process_can(tmp_path / "store", "BEGIN IMMEDIATE")


@journals
def test_a_write_is_one_update_and_a_read_is_none(watch, tmp_path, journal):
    run_sql(tmp_path / "store", f"PRAGMA journal_mode = {journal}; CREATE TABLE t(a)")
    probe = watch()
    with closing(sqlite3.connect(tmp_path / "store", isolation_level=None)) as tool:
        tool.execute("SELECT * FROM t").fetchall()
        assert seen(probe) == []
        tool.execute("INSERT INTO t VALUES (zeroblob(9000))")
        assert seen(probe) == [("updated", "file", "store")]


@journals
def test_a_database_with_its_own_probe_is_quiet_until_it_is_deleted(watch, tmp_path, journal):
    path = tmp_path / "app.db"
    run_sql(path, f"PRAGMA journal_mode = {journal}; CREATE TABLE t(a)")
    files, rows = watch(), SQLite(path)
    run_sql(path, "INSERT INTO t VALUES (1)")
    assert len(seen(rows)) == 1
    assert seen(files) == []
    assert files.collections()[0].ignores("app.db")
    path.unlink()
    assert seen(files) == [("deleted", "file", "app.db")]
    assert not files.collections()[0].ignores("app.db")


def test_a_renamed_database(watch, tmp_path):
    run_sql(tmp_path / "a.db", "CREATE TABLE t(a)")
    probe = watch()
    (tmp_path / "a.db").rename(tmp_path / "b.db")
    assert seen(probe) == [("moved", "file", "b.db")]


@pytest.mark.parametrize(("name", "text"), [("notes.db", "a"), ("travel-journal", "a"), ("page", "a" * 4096)])
def test_files_that_only_look_like_a_database_are_read(watch, write, name, text):
    probe = watch()
    write(name, text)
    assert [change.after["text"] for change in probe.poll().changes] == [text]


def test_an_excluded_database_is_never_reported(watch, tmp_path):
    path = tmp_path / "ledger"
    run_sql(path, "CREATE TABLE t(a)")
    probe = watch()
    probe._exclude(path.resolve())
    probe._exclude(tmp_path.parent / "elsewhere")
    run_sql(path, "PRAGMA journal_mode = WAL; INSERT INTO t VALUES (1)")
    assert seen(probe) == []
    assert probe.collections()[0].count == 0
