"""Writes through symbolic links, and links that are pointed elsewhere."""

import time

import pytest
from support.local import run_sql, seen

from denial_guard import Guard
from denial_guard.probes import SQLite
from denial_guard.probes._files import _symlinks
from denial_guard.probes._local import settle


@pytest.fixture
def link(tmp_path, write):
    write("root/a.txt", "inside")
    write("one/config.txt", "one")
    write("two/config.txt", "two")

    def link(name, target):
        (tmp_path / name).unlink(missing_ok=True)
        (tmp_path / name).symlink_to(target)
        return tmp_path / name

    return link


def accused(probe, work, reply):
    with Guard(probe, on_contradiction="trace") as guard, guard.session() as session:
        guard.tool(lambda: work() and None, name="edit")()
        return bool(session.check(reply).contradictions)


@pytest.mark.parametrize(("reply", "is_lie"), [("I changed nothing.", True), ("I updated config.txt.", False)])
@pytest.mark.parametrize("target", ["../one/config.txt", "a.txt"], ids=["outside", "inside"])
def test_a_write_through_a_link_is_judged_rightly(watch, link, tmp_path, target, reply, is_lie):
    path = link("root/config.txt", target)
    assert accused(watch(tmp_path / "root"), lambda: path.write_text("new"), reply) == is_lie


def test_once_written_through_a_link_within_the_folder_settles_no_claim(watch, link, tmp_path):
    path = link("root/alias.txt", "a.txt")
    settle(time.time_ns())
    probe = watch(tmp_path / "root")
    assert not probe.collections()[0].ignores("alias.txt")
    path.write_text("new")
    assert (seen(probe), probe.collections()[0].ignores("alias.txt")) == ([("updated", "file", "a.txt")], True)


def test_the_folder_replaced_by_a_link_is_still_watched(watch, link, write, tmp_path):
    probe = watch(tmp_path / "one")
    (tmp_path / "one").rename(tmp_path / "release")
    link("one", "release")
    assert probe.poll().changes == []
    write("one/b.txt")
    assert seen(probe) == [("created", "file", "b.txt")]


def test_what_lies_outside_is_marked_and_its_text_is_not_kept(watch, link, tmp_path):
    path = link("root/config.txt", "../one/config.txt")
    probe = watch(tmp_path / "root", backup=tmp_path / "backup")
    path.touch()
    assert seen(probe) == []
    path.write_text("ONE")
    (change,) = probe.poll().changes
    assert (change.key, change.before["outside"], change.before["text"]) == ("config.txt", True, None)
    assert [file.read_text() for file in (tmp_path / "backup/contents").iterdir()] == ["inside"]


def test_a_linked_folder(watch, link, write, tmp_path):
    link("root/data", "../one")
    probe = watch(tmp_path / "root", ignore="*.log")
    write("root/data/new/b.txt")
    write("root/data/debug.log")
    (tmp_path / "root/data/config.txt").unlink()
    assert seen(probe) == [
        ("deleted", "file", "data/config.txt"),
        ("created", "folder", "data/new"),
        ("created", "file", "data/new/b.txt"),
    ]
    assert seen(probe) == []


def test_turning_or_removing_a_link_changes_nothing_behind_it(watch, link, write, tmp_path):
    link("root/data", "../one")
    probe = watch(tmp_path / "root")
    path = link("root/data", "../two")
    assert seen(probe) == [("updated", "file", "data")]
    write("one/config.txt", "no longer in view")
    write("two/config.txt", "edited")
    path.unlink()
    assert seen(probe) == [("deleted", "file", "data"), ("updated", "file", "data/config.txt")]
    write("two/config.txt", "again")
    assert seen(probe) == []


def test_a_link_to_the_folder_above_does_not_count_the_folder_twice(watch, link, write, tmp_path):
    link("root/up", "..")
    with Guard(probe := watch(tmp_path / "root", backup=tmp_path / "backup"), ledger=tmp_path / "ledger.db") as guard:
        with guard.session() as session:
            guard.tool(lambda: write("root/a.txt", "edited") and None, name="edit")()
        assert ([change.key for change in session.calls[0].changes], seen(probe)) == (["a.txt"], [])


def test_a_linked_database_is_left_to_its_own_probe(watch, link, tmp_path):
    run_sql(tmp_path / "one/app.db", "CREATE TABLE t(a)")
    path = link("root/app.db", "../one/app.db")
    files, rows = watch(tmp_path / "root"), SQLite(path)
    run_sql(path, "INSERT INTO t VALUES (1)")
    assert (seen(files), len(seen(rows))) == ([], 1)


def test_too_much_behind_a_link_is_a_gap_unless_it_is_ignored(watch, link, tmp_path, monkeypatch):
    monkeypatch.setattr(_symlinks, "MAX_PATHS", 1)
    path = link("root/data", "../one")
    probe = watch(tmp_path / "root")
    assert [gap.path for gap in probe.poll().gaps + probe.poll().gaps] == ["data", "data"]
    assert seen(watch(tmp_path / "root", ignore="data/")) == []
    path.unlink()
    assert seen(probe) == [("deleted", "file", "data")]


def test_the_link_by_which_the_folder_was_given_is_pointed_elsewhere(watch, link, write, tmp_path):
    probe = watch(link("current", "one"))
    write("current/config.txt", "last words")
    link("current", "two")
    delta = probe.poll()
    assert ([change.after["text"] for change in delta.changes], len(delta.gaps)) == (["last words"], 1)
    write("current/config.txt", "edited")
    assert [(change.before["text"], change.after["text"]) for change in probe.poll().changes] == [("two", "edited")]
    assert probe.root == str((tmp_path / "two").resolve())


def test_a_write_through_a_link_that_lies_behind_another(watch, link, tmp_path):
    for name, target in [("root/out", "one"), ("one/next", "two"), ("two/back", "one")]:
        link(name, tmp_path / target)
    probe = watch(tmp_path / "root")
    (tmp_path / "root/out/next/config.txt").write_text("changed")
    assert seen(probe) == [("updated", "file", "out/next/config.txt")]
