import os
import shutil
import sqlite3
import stat
from contextlib import closing
from hashlib import sha256

import pytest
from support.local import another_process_can, run_sql, seen

from denial_guard import Guard, GuardError
from denial_guard.model._backup import Backup, permissions
from denial_guard.probes import Files
from denial_guard.probes._files import _contents


@pytest.fixture
def backup(tmp_path_factory):
    return Backup(tmp_path_factory.mktemp("kept") / "backup")


def kept(backup, data):
    path = backup.find(sha256(data).hexdigest())
    return path is not None and path.read_bytes() == data


@pytest.mark.parametrize("data", [b"", b"text", b"\x89PNG\0", os.urandom(3 << 20)], ids=len)
def test_every_version_of_any_contents_is_kept(watch, write, backup, monkeypatch, data):
    monkeypatch.setattr(_contents, "MAX_HASHED_BYTES", 2 << 20)
    path = write("a", data)
    probe = watch(backup=backup.folder)
    write("a", data + b"2")
    (update,) = probe.poll().changes
    path.unlink()
    (deletion,) = probe.poll().changes
    assert [backup.find(change.before["digest"]).read_bytes() for change in (update, deletion)] == [data, data + b"2"]


def test_a_secret_is_in_the_private_backup_and_not_in_the_ledger(write, tmp_path, backup):
    path, ledger = write(".env", "TOKEN=hunter2"), backup.folder.with_name("ledger.db")
    with Guard(Files(tmp_path, backup=backup.folder), ledger=ledger) as guard, guard.session() as session:
        guard.tool(lambda: path.unlink(), name="delete")()
    assert backup.find(session.calls[0].changes[0].before["digest"]).read_text() == "TOKEN=hunter2"
    assert b"hunter2" not in b"".join(file.read_bytes() for file in ledger.parent.glob("ledger*"))
    private = [backup.folder, backup.contents, *backup.folder.glob("*/*")]
    assert {path.stat().st_mode & 0o077 for path in private} == {0}


def test_a_deletion_carries_modes_links_and_folders(watch, write, tmp_path):
    write("bin/run").chmod(0o4750)
    (tmp_path / "bin/link").symlink_to("run")
    (tmp_path / "bin").chmod(0o1751)
    probe = watch(text_budget=0)
    shutil.rmtree(tmp_path / "bin")
    before = {change.key: change.before for change in probe.poll().changes}
    assert (permissions(before["bin"]["mode"]), permissions(before["bin/run"]["mode"])) == (0o1751, 0o4750)
    assert before["bin/link"]["link"] == "run"


def test_permissions_undoes_filemode():
    assert [bits for bits in range(0o10000) if permissions(stat.filemode(stat.S_IFREG | bits)) != bits] == []


def test_a_backup_inside_the_folder_is_out_of_view(watch, write, tmp_path):
    probe = watch(backup=tmp_path / "kept")
    write("a.txt")
    assert (seen(probe), seen(probe)) == ([("created", "file", "a.txt")], [])
    assert watch(backup=tmp_path / "kept", max_files=1).collections()[0].count == 1


def test_past_the_budget_changes_are_still_seen_until_a_prune_makes_room(watch, write, backup, caplog):
    write("a", "1" * 10)
    probe = watch(backup=backup.folder, backup_budget=25)
    for digit in "234":
        write("a", digit * 10)
        assert seen(probe) == [("updated", "file", "a")]
    assert [kept(backup, digit * 10) for digit in (b"1", b"2", b"3", b"4")] == [True, True, False, False]
    assert ["backup_budget is spent" in message for message in caplog.messages] == [True]
    backup.prune(())
    write("a", "5" * 10)
    probe.poll()
    assert kept(backup, b"5" * 10)


def test_large_files_leave_room_for_small_ones(watch, write, backup):
    write("video", bytes(2 << 20) + b"1")
    probe = watch(backup=backup.folder, backup_budget=(2 << 20) + 2)
    write(".env", "TOKEN=1")
    probe.poll()
    assert kept(backup, b"TOKEN=1")


def test_prune_keeps_what_is_referred_to_and_what_the_folder_holds(watch, write, backup):
    write("a", "first")
    write("untouched", "twin")
    twin = write("twin", "twin")
    probe = watch(backup=backup.folder)
    twin.unlink()
    for text in ("second", "third"):
        write("a", text)
        probe.poll()
    referred_to = {sha256(b"first").hexdigest()}
    assert backup.prune(referred_to, dry_run=True) == backup.prune(referred_to) == (1, len("second"))
    assert [kept(backup, data) for data in (b"first", b"second", b"third", b"twin")] == [True, False, True, True]


def test_damaged_contents_are_not_offered_and_are_written_again(watch, write, backup):
    write("a", "text")
    watch(backup=backup.folder)
    backup.find(sha256(b"text").hexdigest()).write_bytes(b"")
    assert backup.find(sha256(b"text").hexdigest()) is backup.find("../.gitignore") is None
    watch(backup=backup.folder)
    assert kept(backup, b"text")


def test_a_backup_that_fails_does_not_blind_the_probe(watch, write, backup, caplog):
    probe = watch(backup=backup.folder)
    shutil.rmtree(backup.folder)
    write("a")
    assert seen(probe) == [("created", "file", "a")]
    assert "missing from the backup" in caplog.text


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_database_is_copied_as_committed_and_keeps_its_lock(watch, tmp_path, backup, journal):
    path = tmp_path / "app.db"
    run_sql(path, f"PRAGMA journal_mode = {journal}; CREATE TABLE t(a)")
    probe = watch(backup=backup.folder)
    assert os.listdir(tmp_path) == ["app.db"]
    with closing(sqlite3.connect(path)) as tool:
        tool.executescript("INSERT INTO t VALUES (1); BEGIN; INSERT INTO t VALUES (2)")
        (change,) = probe.poll().changes
        assert not another_process_can(path, "BEGIN IMMEDIATE")
    restored = shutil.copy(backup.find(change.after["copy"]), backup.folder.with_name("restored.db"))
    with closing(sqlite3.connect(restored)) as connection:
        assert connection.execute("SELECT * FROM t").fetchall() == [(1,)]
    assert os.listdir(backup.folder / "partial") == []


@pytest.mark.parametrize(
    ("place", "message"),
    [
        (True, "path of a folder, not bool"),
        ("", "folder of its own"),
        ("work", "folder of its own"),
        ("documents", "holds other files"),
        ("documents/a.txt", "cannot be kept in"),
    ],
)
def test_bad_input(write, tmp_path, monkeypatch, place, message):
    write("work/a.txt")
    write("documents/a.txt")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GuardError, match=message):
        Files("work", backup=place)
