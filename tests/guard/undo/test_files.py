import os
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest
from support.ledgers import stored_text
from support.undo import reasons, tree

from denial_guard import Change, Delta, Guard
from denial_guard.model import _change
from denial_guard.probes import Files, SQLite
from denial_guard.undo import _folder
from denial_guard.undo._restore import restore


class Project:
    def __init__(self, folder):
        self.root, self.ledger, self.backup = folder / "project", folder / "ledger.db", folder / "backup"
        (self.root / "docs").mkdir(parents=True)
        (self.root / "docs/a.md").write_text("first\n")
        (self.root / "photo.png").write_bytes(b"\x89PNG\0")
        (self.root / ".env").write_text("TOKEN=hunter2hunter2\n")
        (self.root / ".env").chmod(0o600)

    def agent(self, *works, backup=True, session="s"):
        self.first = tree(self.root)
        probe = Files(self.root, backup=self.backup if backup else None)
        with Guard(probe, ledger=self.ledger, telemetry=False) as guard, guard.session(session):
            for work in works:
                guard.tool(work, name="work")()

    def restore(self, session="s", **options):
        return restore(self.ledger, session, **{"apply": True, **options})


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.parametrize("cap", [1, 2_000])
def test_a_removed_project_comes_back_and_its_secrets_stay_out_of_the_ledger(project, cap, monkeypatch):
    monkeypatch.setattr(_change, "MAX_PER_BUCKET", cap)
    (project.root / os.fsdecode(b"\xff name")).write_text("odd")
    project.root.chmod(0o710)
    project.agent(lambda: shutil.rmtree(project.root))
    assert project.restore(apply=False).ok
    assert not project.root.exists()
    assert project.restore().ok
    assert tree(project.root) == project.first
    assert project.root.stat().st_mode & 0o777 == 0o710
    assert "hunter2" not in stored_text(project.ledger)


def test_without_a_backup_only_kept_text_comes_back(project):
    project.agent(lambda: shutil.rmtree(project.root), backup=False)
    result = project.restore()
    assert set(tree(project.root)) == {"docs", "docs/a.md"}
    assert [step.name for step in result.steps if step.status == "left"] == [".env", "photo.png"]


def test_without_a_backup_a_move_is_undone_and_no_last_copy_is_removed(project):
    project.agent(
        lambda: (project.root / "photo.png").rename(project.root / "docs/moved.png"),
        lambda: (project.root / "new.bin").write_bytes(b"\0\1"),
        backup=False,
    )
    assert [step.name for step in project.restore().steps if step.status == "left"] == ["new.bin"]
    (project.root / "new.bin").unlink()
    assert tree(project.root) == project.first


def test_a_move_onto_an_equal_file_leaves_both(project):
    shutil.copy(project.root / "docs/a.md", project.root / "b.md")
    project.agent(lambda: (project.root / "docs/a.md").replace(project.root / "b.md"))
    assert project.restore().ok
    assert tree(project.root) == project.first


def test_two_spellings_of_one_file_are_left(project):
    project.agent(lambda: (project.root / "photo.png").rename(project.root / "Photo.png"))
    with suppress(FileExistsError):  # so that both names answer, as they do where case is ignored
        os.link(project.root / "Photo.png", project.root / "photo.png")
    assert project.restore().count("left") == 2
    assert (project.root / "Photo.png").exists()


def test_text_with_a_blanked_password_is_not_written(project):
    (project.root / "notes.md").write_text("postgresql://app:hunter2@db/app\n")
    project.agent((project.root / "notes.md").unlink, backup=False)
    assert project.restore().restored == 0
    assert not (project.root / "notes.md").exists()


def test_damaged_contents_are_not_written(project):
    project.agent((project.root / "photo.png").unlink)
    for path in (project.backup / "contents").iterdir():
        path.write_bytes(b"rot")
    assert project.restore().count("left") == 1
    assert not (project.root / "photo.png").exists()


def test_a_later_edit_is_a_conflict(project):
    project.agent(lambda: (project.root / "docs/a.md").write_text("agent\n"), (project.root / ".env").unlink)
    (project.root / "docs/a.md").write_text("yours\n")
    assert [step.name for step in project.restore().conflicts] == ["docs/a.md"]
    assert not (project.root / ".env").exists()
    assert project.restore(skip_conflicts=True).restored == 1
    assert (project.root / "docs/a.md").read_text() == "yours\n"


def test_a_folder_that_holds_anothers_file_stays(project):
    project.agent((project.root / "new").mkdir, lambda: (project.root / "new/agent.txt").write_text("a"))
    (project.root / "new/yours.txt").write_text("b")
    assert project.restore().restored == 1
    assert os.listdir(project.root / "new") == ["yours.txt"]


def test_nothing_is_written_through_a_link(project, tmp_path):
    project.agent((project.root / "docs/a.md").unlink)
    (project.root / "docs").rename(tmp_path / "elsewhere")
    (project.root / "docs").symlink_to(tmp_path / "elsewhere")
    assert reasons(project.restore(skip_conflicts=True), "conflict") == ["its folder is gone"]
    assert os.listdir(tmp_path / "elsewhere") == []


@pytest.mark.parametrize("name", ["../outside.txt", "docs/../../outside.txt", "{}/outside.txt", ""])
def test_a_stored_path_cannot_lead_out_of_the_folder(project, tmp_path, name):
    class Mistaken(Files):
        def poll(self):
            delta = Delta()
            for change in super().poll().changes:
                path = name.format(tmp_path)
                delta.add(Change("deleted", "file", self.name, "files", path, {**change.before, "path": path}))
            return delta

    with Guard(Mistaken(project.root), ledger=project.ledger, telemetry=False) as guard, guard.session("s"):
        guard.tool((project.root / "docs/a.md").unlink)()
    assert reasons(project.restore(), "left") == ["it lies outside the folder"]
    assert not (tmp_path / "outside.txt").exists()


def test_a_restore_that_dies_halfway_is_finished_by_the_next(project, monkeypatch):
    def die_at_the_photo(draft, path):
        if path.name == "photo.png":
            shutil.copy(draft, project.backup / "draft")
            drafts.append(draft)
            raise KeyboardInterrupt
        os.rename(draft, path)

    drafts = []
    project.agent(lambda: shutil.rmtree(project.root))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(_folder.os, "replace", die_at_the_photo)
        project.restore()
    shutil.move(project.backup / "draft", drafts[0])  # as a kill would leave it
    result = project.restore()
    assert (result.ok, tree(project.root)) == (True, project.first)
    assert result.undo(apply=True).ok
    assert tree(project.root) == {}


def test_a_failed_write_is_not_called_restored(project, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    project.agent((project.root / "docs/a.md").unlink)
    monkeypatch.setattr(_folder, "_fill", full)
    result = project.restore()
    assert (result.ok, result.restored, reasons(result, "failed")) == (False, 0, ["No space left on device"])


def test_a_deleted_database_comes_back_from_the_backup(project):
    with closing(sqlite3.connect(project.root / "app.db")) as db:
        db.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (7)")
    project.agent((project.root / "app.db").unlink)
    assert project.restore().ok
    with closing(sqlite3.connect(project.root / "app.db")) as db:
        assert db.execute("SELECT n FROM t").fetchall() == [(7,)]


def test_a_conflict_in_the_files_keeps_the_rows_as_they_are_too(project, sqlite):
    sqlite.watch("CREATE TABLE t (n); INSERT INTO t VALUES (7)", probes=[Files(project.root)])
    sqlite.agent("DELETE FROM t")
    with sqlite.session:
        sqlite.guard.tool((project.root / "docs/a.md").unlink)()
    (project.root / "docs/a.md").write_text("yours\n")
    assert not project.restore().applied
    assert sqlite.rows("SELECT n FROM t") == []
    assert project.restore(db=sqlite.url).restored == 1


def test_a_deleted_database_that_had_a_probe_is_rebuilt_in_its_folder(project, sqlite):
    sqlite.url = str(project.root / "docs/app.db")
    sqlite.sql("CREATE TABLE t (n); INSERT INTO t VALUES (7)")
    sqlite.watch("SELECT 1", probes=[Files(project.root, backup=project.backup)]).sql("INSERT INTO t VALUES (8)")
    with sqlite.guard.session("s"):
        sqlite.guard.tool(shutil.rmtree)(project.root / "docs")
    for _ in range(2):
        assert project.restore().ok
        assert sqlite.rows("SELECT n FROM t ORDER BY n") == [(7,), (8,)]


@pytest.mark.parametrize("with_a_probe", [False, True])
def test_a_database_that_was_moved_away_is_back(project, sqlite, with_a_probe):
    sqlite.url = str(project.root / "app.db")
    sqlite.sql("CREATE TABLE t (n); INSERT INTO t VALUES (7)")
    probes = [Files(project.root, backup=project.backup), *([SQLite(sqlite.url)] if with_a_probe else [])]
    with Guard(*probes, ledger=project.ledger, telemetry=False) as guard, guard.session("s"):
        guard.tool(os.rename)(sqlite.url, project.root / "old.db")
    assert project.restore().applied
    assert sqlite.rows("SELECT n FROM t") == [(7,)]
    assert (project.root / "old.db").exists() == with_a_probe


def test_a_database_with_no_probe_is_reverted_beneath_an_open_connection(project):
    with closing(sqlite3.connect(project.root / "app.db", isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (7)")
        project.agent(lambda: db.execute("UPDATE t SET n = 8").close())
        result = project.restore()
        assert (result.restored, db.execute("SELECT n FROM t").fetchall()) == (1, [(7,)])
        assert project.restore().count("done") == 1
        assert (result.undo(apply=True).ok, db.execute("SELECT n FROM t").fetchall()) == (True, [(8,)])
        db.execute("INSERT INTO t VALUES (9)")
        assert reasons(project.restore(), "conflict") == ["changed since"]


def test_a_file_that_was_moved_in_is_not_removed_and_a_copy_is(project, tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work\n")
    for path in (tmp_path / "thesis.txt", project.root / "docs/a.md"):
        os.utime(path, (1e9, 1e9))
    project.agent(
        lambda: shutil.move(tmp_path / "thesis.txt", project.root),
        lambda: shutil.copy2(project.root / "docs/a.md", project.root / "b.md"),
    )
    assert [step.name for step in project.restore().steps if step.status == "left"] == ["thesis.txt"]
    assert tree(project.root).keys() - project.first.keys() == {"thesis.txt"}


def test_a_moved_folder_takes_its_ignored_contents_back_with_it(project):
    for name in (".git", "deep/node_modules"):
        (project.root / "docs" / name).mkdir(parents=True)
        (project.root / "docs" / name / "x").write_text("x")
    project.agent(
        lambda: (project.root / "docs").rename(project.root / "a"),
        lambda: (project.root / "a").rename(project.root / "b"),
    )
    damaged, result = tree(project.root), project.restore()
    assert (result.ok, tree(project.root)) == (True, project.first)
    assert (result.undo(apply=True).ok, tree(project.root)) == (True, damaged)


def test_the_mode_of_the_folder_itself_is_seen_and_comes_back(project):
    project.root.chmod(0o700)
    project.agent(lambda: project.root.chmod(0o777))
    assert [(step.name, step.status) for step in project.restore().steps] == [(".", "restored")]
    assert project.root.stat().st_mode & 0o777 == 0o700
