"""The ways in which inotify goes blind."""

import errno
import mmap
import os
from pathlib import Path

import pytest
from support.local import linux_only, seen

from denial_guard.probes import Files

pytestmark = linux_only


def test_a_poll_lists_no_folder_that_did_not_change(tmp_path, write, monkeypatch):
    write("a/b/c.txt")
    probe = Files(tmp_path)
    if not probe._tree._watcher.working:
        pytest.skip("the temporary folder is not on a local disk")
    monkeypatch.delattr(os, "listdir")
    write("a/b/c.txt", "new")
    assert seen(probe) == [("updated", "file", "a/b/c.txt")]


def test_an_overflow_of_the_queue(tmp_path, write):
    noisy = [os.open(write(name, ""), os.O_WRONLY) for name in "ab"]
    probe = Files(tmp_path)
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        os.utime(noisy[number % 2])
    for descriptor in noisy:
        os.close(descriptor)
    write("late/c.txt")
    assert seen(probe) == [("created", "folder", "late"), ("created", "file", "late/c.txt")]
    write("late/c.txt", "new")
    assert seen(probe) == [("updated", "file", "late/c.txt")]


def test_running_out_of_watches(tmp_path, write, monkeypatch):
    def refuse(inotify, path, mask):
        raise OSError(errno.ENOSPC, "No space left on device")

    probe = Files(tmp_path)
    monkeypatch.setattr("inotify_simple.INotify.add_watch", refuse)
    write("new/a.txt")
    assert len(seen(probe)) == 2
    write("new/a.txt", "edited")
    assert seen(probe) == [("updated", "file", "new/a.txt")]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_and_its_parent_both_see_a_change(tmp_path, write):
    probe = Files(tmp_path)
    write("a.txt")
    if not (child := os.fork()):
        try:
            first = seen(probe)
            write("b.txt", "other")
            os._exit([key for _, _, key in first + seen(probe)] != ["a.txt", "b.txt"])
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert seen(probe) == [("created", "file", "a.txt"), ("created", "file", "b.txt")]


def test_a_write_through_a_mapping(watch, write):
    path = write("a.txt", "one")
    probe = watch()
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[:] = b"two"
    assert seen(probe) == [("updated", "file", "a.txt")]


def test_a_write_through_a_hard_link_outside(watch, write, tmp_path):
    os.link(write("root/a.txt"), tmp_path / "alias")
    probe = watch(tmp_path / "root")
    write("alias", "new")
    assert seen(probe) == [("updated", "file", "a.txt")]


def test_a_write_through_a_new_hard_link_inside(watch, write, tmp_path):
    path = write("a.txt")
    probe = watch()
    os.link(path, tmp_path / "alias")
    write("alias", "new")
    assert seen(probe) == [("updated", "file", "a.txt"), ("created", "file", "alias")]


def test_closing_or_dropping_a_probe_frees_its_descriptor(tmp_path):
    def instances():
        return sum("inotify" in os.path.realpath(path) for path in Path("/proc/self/fd").iterdir())

    before = instances()
    kept = Files(tmp_path)
    kept.close()
    Files(tmp_path)
    assert instances() <= before
