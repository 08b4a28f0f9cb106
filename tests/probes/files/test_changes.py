import os
import shutil
import subprocess
from hashlib import sha256

import pytest
from support.local import counts, public_folder, seen, unprivileged

from denial_guard.model._change import MAX_PER_BUCKET
from denial_guard.probes import _local
from denial_guard.probes._files import _contents, _entry

POEM = "".join(f"line {number}\n" for number in range(10))


def test_create_update_and_delete(watch, write):
    write("edited.txt", "old\n")
    doomed = write("doomed.txt", "lost\n")
    probe = watch()
    write("edited.txt", "new!\n")
    write("a/b/fresh.txt")
    doomed.unlink()
    changes = {change.key: change for change in probe.poll().changes}
    assert {key: (change.kind, change.subject) for key, change in changes.items()} == {
        "edited.txt": ("updated", "file"),
        "doomed.txt": ("deleted", "file"),
        "a": ("created", "folder"),
        "a/b": ("created", "folder"),
        "a/b/fresh.txt": ("created", "file"),
    }
    digest = sha256(b"old\n").hexdigest()
    expected = {"path": "edited.txt", "size": 4, "digest": digest, "text": "old\n"}
    assert expected.items() <= changes["edited.txt"].before.items()
    assert changes["edited.txt"].after["text"] == "new!\n"
    assert changes["doomed.txt"].before["text"] == "lost\n"
    assert seen(probe) == []


def test_what_leaves_the_contents_alone_is_no_change(watch, write):
    path = write("a.txt")
    probe = watch()
    path.touch()
    write("a.txt")
    write("scratch").unlink()
    write("a.tmp").replace(path)
    assert seen(probe) == []


def test_same_size_with_the_time_put_back(watch, write):
    path = write("a.txt", "one")
    status, probe = path.stat(), watch()
    write("a.txt", "two")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert seen(probe) == [("updated", "file", "a.txt")]


@pytest.mark.parametrize("windows", [False, True], ids=["ctime is the last change", "ctime is the creation"])
def test_writes_within_one_tick_of_a_coarse_clock(watch, write, monkeypatch, windows):
    def rounded(status, exact=_entry._stamped):
        stamp = _entry.Stamp(*exact(status))
        return stamp._replace(mtime=stamp.mtime // 10**9 * 10**9, ctime=1 if windows else stamp.ctime // 10**9 * 10**9)

    monkeypatch.setattr(_entry, "_stamped", rounded)
    monkeypatch.setattr(_local, "_CTIME_IS_CREATION", windows)
    write("a.txt", "-")
    probe = watch()
    for digit in "0123456789":
        write("a.txt", digit)
        assert seen(probe) == [("updated", "file", "a.txt")]


def test_a_change_of_mode(watch, write):
    path = write("a.txt")
    path.chmod(0o644)
    probe = watch()
    path.chmod(0o600)
    (change,) = probe.poll().changes
    assert (change.kind, change.before["mode"], change.after["mode"]) == ("updated", "-rw-r--r--", "-rw-------")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize(("name", "subject"), [("a/b.txt", "file"), ("a", "folder")])
def test_a_change_of_owner(watch, write, tmp_path, name, subject):
    write("a/b.txt")
    probe = watch()
    for owner in ((12, 0), (12, 34)):
        os.chown(tmp_path / name, *owner)
        (change,) = probe.poll().changes
        assert (change.kind, change.subject, change.after["owner"]) == ("updated", subject, "{}:{}".format(*owner))


def test_links_and_pipes_are_not_followed_or_opened(watch, tmp_path):
    probe = watch()
    (tmp_path / "loop").symlink_to(".")
    os.mkfifo(tmp_path / "pipe")
    assert seen(probe) == [("created", "file", "loop"), ("created", "file", "pipe")]
    (tmp_path / "loop").unlink()
    (tmp_path / "loop").symlink_to("elsewhere")
    (change,) = probe.poll().changes
    assert (change.before["text"], change.after["text"]) == (".", "elsewhere")


def test_a_subprocess_and_a_name_that_is_not_utf8(watch, tmp_path):
    probe = watch()
    subprocess.run(["touch", b"caf\xe9"], cwd=tmp_path, check=True)
    assert seen(probe) == [("created", "file", os.fsdecode(b"caf\xe9"))]


def test_a_file_that_becomes_a_folder(watch, write):
    path = write("a", "one")
    probe = watch()
    path.unlink()
    write("a/b", "two")
    assert seen(probe) == [("deleted", "file", "a"), ("created", "folder", "a"), ("created", "file", "a/b")]


@pytest.mark.parametrize("text", ["", POEM])
def test_a_rename(watch, write, tmp_path, text):
    path = write("old.txt", text)
    probe = watch()
    path.rename(tmp_path / "new.txt")
    (change,) = probe.poll().changes
    assert (change.kind, change.key, change.before["path"]) == ("moved", "new.txt", "old.txt")


def test_a_copy_then_a_delete_is_a_move(watch, write, tmp_path):
    path = write("old.txt")
    probe = watch()
    shutil.copyfile(path, tmp_path / "new.txt")
    path.unlink()
    assert seen(probe) == [("moved", "file", "new.txt")]


def test_a_rename_with_an_edit(watch, write, tmp_path):
    path = write("old.txt", POEM)
    probe = watch()
    path.rename(tmp_path / "new.txt").write_text(f"{POEM}more\n")
    assert seen(probe) == [("moved", "file", "new.txt")]


def test_a_rename_over_another_file_shows_what_that_held(watch, write):
    source, target = write("a.txt", "kept"), write("b.txt", "lost")
    probe = watch()
    source.replace(target)
    assert {(c.kind, c.before["text"], c.key) for c in probe.poll().changes} == {
        ("moved", "kept", "b.txt"),
        ("updated", "lost", "b.txt"),
    }


def test_a_rename_over_a_twin_tells_a_restore_that_the_twin_was_there(watch, write):
    source, target = write("a.txt"), write("b.txt")
    probe = watch()
    source.replace(target)
    assert [(change.kind, change._exact) for change in probe.poll().changes] == [("moved", {"replaced": True})]


def test_a_reused_inode_is_no_move(watch, write):
    path = write("old.txt", POEM)
    probe = watch()
    path.unlink()
    write("new.txt", "something else\n")
    assert seen(probe) == [("deleted", "file", "old.txt"), ("created", "file", "new.txt")]


def test_of_two_twins_the_one_that_moved_is_told_apart(watch, write, tmp_path):
    first, second = write("a"), write("b")
    probe = watch()
    second.rename(tmp_path / "c")
    first.unlink()
    assert [(c.kind, c.before["path"]) for c in probe.poll().changes] == [("moved", "b"), ("deleted", "a")]


def test_a_moved_folder_is_still_watched(watch, write, tmp_path):
    write("old/deep/a.txt")
    probe = watch()
    (tmp_path / "old").rename(tmp_path / "new")
    write("new/b.txt", "other")
    assert sorted(seen(probe)) == [
        ("created", "file", "new/b.txt"),
        ("moved", "file", "new/deep/a.txt"),
        ("moved", "folder", "new"),
        ("moved", "folder", "new/deep"),
    ]
    write("new/deep/a.txt", "edited")
    assert seen(probe) == [("updated", "file", "new/deep/a.txt")]


def test_swapped_folders(watch, write, tmp_path):
    write("a/x", "one")
    write("b/x", "two")
    probe = watch()
    for source, target in ("ac", "ba", "cb"):
        (tmp_path / source).rename(tmp_path / target)
    assert seen(probe) == [("updated", "file", "a/x"), ("updated", "file", "b/x")]
    for name in ("a/x", "b/x"):
        write(name, "three")
        assert seen(probe) == [("updated", "file", name)]


@pytest.mark.parametrize("poll_between", [True, False])
def test_the_root_deleted_and_made_again(watch, write, tmp_path, poll_between):
    write("root/a.txt", "one")
    probe = watch(tmp_path / "root")
    shutil.rmtree(tmp_path / "root")
    early = seen(probe) if poll_between else []
    write("root/b.txt", "two")
    assert early + seen(probe) == [("deleted", "file", "a.txt"), ("created", "file", "b.txt")]
    write("root/b.txt", "three")
    assert seen(probe) == [("updated", "file", "b.txt")]


def test_the_folder_above_the_root_replaced(watch, write, tmp_path):
    write("site/root/a.txt", "one")
    probe = watch(tmp_path / "site/root")
    (tmp_path / "site").rename(tmp_path / "retired")
    write("site/root/a.txt", "two")
    assert seen(probe) == [("updated", "file", "a.txt")]


def test_counts_stay_exact_past_the_cap(watch, write, tmp_path):
    for number in range(MAX_PER_BUCKET + 5):
        write(f"many/{number}", "")
    probe = watch()
    shutil.rmtree(tmp_path / "many")
    delta = probe.poll()
    assert counts(delta) == {("files", "file", "deleted"): MAX_PER_BUCKET + 5, ("files", "folder", "deleted"): 1}
    assert len(delta.changes) == MAX_PER_BUCKET + 1


@pytest.mark.parametrize("shut", ["folder", "folder/a.txt"])
def test_what_cannot_be_read_is_a_gap_until_it_can(watch, shut):
    with public_folder() as root, unprivileged():
        (root / "folder").mkdir()
        (root / "folder/a.txt").write_text("one")
        probe, mode = watch(root), (root / shut).stat().st_mode
        (root / "folder/a.txt").write_text("two")
        (root / shut).chmod(0)
        for _ in range(2):
            delta = probe.poll()
            assert shut in [gap.path for gap in delta.gaps]
            assert [change for change in delta.changes if change.subject == "file"] == []
        (root / shut).chmod(mode)
        assert ("updated", "file", "folder/a.txt") in seen(probe)
        (root / "folder/a.txt").unlink()
        assert seen(probe) == [("deleted", "file", "folder/a.txt")]


def test_an_unreadable_root_is_a_gap_over_everything(watch):
    with public_folder() as top, unprivileged():
        (root := top / "root").mkdir()
        (root / "a.txt").write_text("one")
        probe = watch(root)
        root.chmod(0)
        delta = probe.poll()
        assert ([change.key for change in delta.changes], [gap.path for gap in delta.gaps]) == (["."], [None])
        root.chmod(0o700)
        assert seen(probe) == [("updated", "folder", ".")]


def test_a_file_too_large_to_hash_is_judged_by_its_stamp(watch, write, monkeypatch):
    monkeypatch.setattr(_contents, "MAX_HASHED_BYTES", 4)
    path = write("big", "12345")
    probe = watch()
    write("big", "123456")
    (change,) = probe.poll().changes
    assert (change.kind, change.after["digest"]) == ("updated", None)
    status = path.stat()
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        write("big", "654321")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert [gap.path for gap in probe.poll().gaps] == ["big"]
