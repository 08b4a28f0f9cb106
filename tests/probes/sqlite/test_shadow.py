"""The private copy on disk, and how little of the database is read to keep it up."""

import errno
import os
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from support.local import another_process_can, linux_only, run_sql, seen

from denial_guard import GuardError
from denial_guard.probes import SQLite
from denial_guard.probes._local import settle
from denial_guard.probes._sqlite import _probe, _shadow

FIRST_ROW_DELETED = [("deleted", "row", {"id": 1})]
MANY = "WITH RECURSIVE n(i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n LIMIT 3000)"

forks = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def temporary(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path_factory.mktemp("shadows")))
    return folder


def open_files(folder):
    return [link for link in Path("/proc/self/fd").iterdir() if os.path.realpath(link).startswith(f"{folder}/")]


def in_child(work):
    """Fork, and return a function that waits for the child and says whether `work` returned something true."""
    if not (child := os.fork()):
        try:
            os._exit(not work())
        finally:
            os._exit(2)
    return lambda: os.waitpid(child, 0)[1] == 0


@linux_only
def test_it_is_private_nameless_and_gone_after_a_close(path, temporary):
    probe = SQLite(path)
    assert {(file.stat().st_mode & 0o777, file.stat().st_nlink) for file in open_files(temporary)} == {(0o600, 0)}
    probe.close()
    assert open_files(temporary) == os.listdir(temporary) == []


def test_a_crash_leaves_nothing(path, temporary):
    script = "import os, sys; from denial_guard.probes import SQLite; probe = SQLite(sys.argv[1]); os._exit(9)"
    crashed = subprocess.run([sys.executable, "-c", script, path], env={**os.environ, "TMPDIR": str(temporary)})
    assert (crashed.returncode, os.listdir(temporary)) == (9, [])


@linux_only
def test_a_database_in_memory_stays_off_the_disk(temporary):
    with closing(sqlite3.connect(":memory:")) as tool, closing(SQLite(tool)):
        assert open_files(temporary) == []


def test_without_a_temporary_folder_the_copy_is_in_memory(path, temporary):
    temporary.rmdir()
    probe = SQLite(path)
    run_sql(path, "DELETE FROM t WHERE id = 1")
    assert seen(probe) == FIRST_ROW_DELETED


def test_it_never_fills_the_disk(path, monkeypatch):
    probe = SQLite(path)
    run_sql(path, "INSERT INTO t VALUES (3, zeroblob(50000))")
    with monkeypatch.context() as patch:
        patch.setattr(_shadow, "_LEFT_FREE", 1 << 60)
        assert "TMPDIR" in probe.poll().gaps[0].reason
        assert SQLite(path).collections()[0].count == 3  # in memory
        patch.setattr(_probe, "_MEMORY_BYTES", 4096)
        with pytest.raises(GuardError, match="TMPDIR"):
            SQLite(path)
    assert seen(probe) == [("created", "row", {"id": 3})]


@pytest.mark.parametrize("failing", range(5))
def test_a_failed_write_loses_no_change(path, monkeypatch, failing):
    def write(shadow, data, offset, real=_shadow.ShadowFile.write):
        if next(writes) == failing:
            real(shadow, b"\xff" * len(data), offset)
            raise OSError(errno.EIO, "Input/output error")
        real(shadow, data, offset)

    with closing(sqlite3.connect(path)) as tool:
        tool.executescript(f"PRAGMA journal_mode = WAL; {MANY} INSERT INTO t SELECT i, zeroblob(100) FROM n")
        probe, writes = SQLite(path), iter(range(99))
        tool.executescript("DELETE FROM t WHERE id IN (1, 2000)")
        monkeypatch.setattr(_shadow.ShadowFile, "write", write)
        found = probe.poll().changes
        tool.executescript("DELETE FROM t WHERE id = 3000")
        found += probe.poll().changes + probe.poll().changes
    assert [change.key["id"] for change in found] == [1, 2000, 3000]
    assert len(probe.records("t", limit=9999)) == 2999


@pytest.mark.parametrize("restart", ["", "PRAGMA wal_checkpoint(RESTART)"], ids=["log grows", "log starts again"])
@pytest.mark.parametrize("update", ["'short'", "substr(a, 2) || 'b'"], ids=["row", "tail of a long row"])
def test_with_a_log_only_the_changed_pages_are_read(path, monkeypatch, restart, update):
    def pread(descriptor, size, offset, real=os.pread):
        sizes.append(size)
        return real(descriptor, size, offset)

    sizes = []
    monkeypatch.setattr(os, "pread", pread)
    with closing(sqlite3.connect(path)) as tool:
        tool.executescript(f"""{MANY} INSERT INTO t SELECT i, printf('%.*c', iif(i = 7, 20000, 1000), 'a') FROM n;
            PRAGMA journal_mode = WAL; DELETE FROM t WHERE id = 1; {restart}""")
        probe = SQLite(path)
        tool.executescript(f"UPDATE t SET a = {update} WHERE id = 7")
        sizes.clear()
        assert seen(probe) == [("updated", "row", {"id": 7})]
    assert 0 < sum(sizes) < path.stat().st_size / 10


@pytest.mark.parametrize(
    "table", ["VIRTUAL TABLE v USING rtree(id, low, high)", "VIRTUAL TABLE v USING fts5(id, low, high)"]
)
def test_no_copy_remembers_a_virtual_table_as_it_was(path, table):
    run_sql(path, f"CREATE {table}; INSERT INTO v VALUES (1, 0, 0)")
    probe = SQLite(path)
    for high in range(1, 6):
        run_sql(path, f"UPDATE v SET high = {high}")
        assert [(change.before["high"], change.after["high"]) for change in probe.poll().changes] == [(high - 1, high)]
        assert probe.records("v", limit=1)[0].values["high"] == high


def test_a_file_overwritten_beneath_an_open_log_is_read_whole(path):
    run_sql(path, "CREATE TABLE u(a); PRAGMA journal_mode = WAL")
    image = path.read_bytes()
    with closing(sqlite3.connect(path)) as tool:
        tool.executescript("INSERT INTO u VALUES (1)")
        probe = SQLite(path)
        path.write_bytes(image.replace(b"one", b"ONE"))
        assert seen(probe) == [("updated", "row", {"id": 1})]


def test_commits_lost_from_the_end_of_the_log(path):
    with closing(sqlite3.connect(path)) as tool:
        tool.executescript("CREATE TABLE u(a); PRAGMA journal_mode = WAL; INSERT INTO u VALUES (1)")
        kept = Path(f"{path}-wal").read_bytes()
        tool.executescript("DELETE FROM t WHERE id = 1")
        probe = SQLite(path)
        Path(f"{path}-wal").write_bytes(kept)
        with open(f"{path}-shm", "r+b") as index:
            index.write(bytes(96))  # so that the next reader recovers it from the log
        tool.executescript("INSERT INTO u VALUES (2)")
        assert sorted((change.collection, change.kind) for change in probe.poll().changes) == [
            ("t", "created"),
            ("u", "created"),
        ]


def test_a_log_that_starts_again_during_the_read(path, monkeypatch):
    def load(shadows, image, real=_shadow.OnDisk.load):
        if script := next(scripts, None):
            tool.executescript(script)
        return real(shadows, image)

    with closing(sqlite3.connect(path)) as tool:
        tool.executescript("CREATE TABLE u(a); PRAGMA journal_mode = WAL")
        probe, scripts = SQLite(path), iter(["INSERT INTO u VALUES (1)"])
        tool.executescript("DELETE FROM t WHERE id = 1; PRAGMA wal_checkpoint")
        monkeypatch.setattr(_shadow.OnDisk, "load", load)
        assert seen(probe) == [*FIRST_ROW_DELETED, ("created", "row", None)]


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_reading_pages_drops_none_of_the_tools_locks(path, journal):
    with closing(sqlite3.connect(path)) as tool:
        tool.executescript(f"PRAGMA journal_mode = {journal}")
        probe = SQLite(path)
        tool.executescript("DELETE FROM t WHERE id = 1; BEGIN; DELETE FROM t")
        assert seen(probe) == FIRST_ROW_DELETED
        probe.close()
        assert not another_process_can(path, "BEGIN IMMEDIATE")
        tool.commit()
        assert journal == "DELETE" or not another_process_can(path, "PRAGMA journal_mode = DELETE")


@forks
def test_after_a_fork_each_process_keeps_its_own_copy(path):
    def child():
        os.read(wait, 1)
        return sorted(key["id"] for _, _, key in seen(probe)) == [1, 2, 3]

    probe, (wait, go) = SQLite(path), os.pipe()
    succeeded = in_child(child)
    for script in ("DELETE FROM t WHERE id = 1", "DELETE FROM t", "INSERT INTO t VALUES (3, 3)"):
        run_sql(path, script)
        assert len(seen(probe)) == 1
    os.write(go, b".")
    assert succeeded()
    assert (seen(probe), probe.records("t", limit=9)[0].key) == ([], {"id": 3})


@forks
@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_fork_during_a_poll_leaves_the_child_a_database_that_it_can_write(path, monkeypatch, journal):
    def load(shadows, image, real=_shadow.OnDisk.load):
        if not reading.is_set():
            reading.set()
            time.sleep(0.05)
        return real(shadows, image)

    def child():
        with closing(sqlite3.connect(path, timeout=0.5)) as tool:
            tool.executescript("BEGIN EXCLUSIVE; DELETE FROM t; COMMIT; PRAGMA journal_mode = DELETE")
        return seen(probe) == [("deleted", "row", {"id": 2})]

    run_sql(path, f"PRAGMA journal_mode = {journal}")
    probe, reading = SQLite(path), threading.Event()
    run_sql(path, "DELETE FROM t WHERE id = 1")
    settle(time.time_ns())
    monkeypatch.setattr(_shadow.OnDisk, "load", load)
    (poller := threading.Thread(target=probe.poll)).start()
    reading.wait()
    assert in_child(child)()
    poller.join()
