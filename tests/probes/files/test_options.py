"""Ignores, kept text, look-ups and bad input."""

import shutil

import pytest
from support.local import seen

from denial_guard import Guard, GuardError
from denial_guard.probes import Files
from denial_guard.probes._files._contents import MAX_TEXT_BYTES


def test_default_ignores(watch, write):
    write(".gitignore", "*.log\n")
    probe = watch()
    for name in (".git/HEAD", "node_modules/x/a.js", "__pycache__/a.pyc", "env/pyvenv.cfg", "env/lib/a.py", "a.log"):
        write(name)
    assert seen(probe) == [("created", "file", "a.log")]


def test_losing_a_repository_is_seen_and_moving_it_is_no_loss(watch, write, tmp_path):
    write("old/.git/HEAD")
    probe = watch()
    write("old/.git/index")
    (tmp_path / "old").rename(tmp_path / "new")
    assert seen(probe) == [("moved", "folder", "new")]
    shutil.rmtree(tmp_path / "new/.git")
    assert seen(probe) == [("deleted", "folder", "new/.git")]


def test_patterns_add_to_the_defaults_and_overrule_them(watch, write, tmp_path):
    probe = watch(ignore=["*.log", "!keep.log", "./build/", tmp_path / "dist", "!node_modules/"])
    for name in ("a.log", "keep.log", "build/a", "dist/a", "src/build/a", "node_modules/a", ".git/HEAD"):
        write(name)
    assert [key for _, subject, key in seen(probe) if subject == "file"] == [
        "keep.log",
        "node_modules/a",
        "src/build/a",
    ]


def test_an_empty_folder_is_not_taken_for_missing(watch, tmp_path):
    (tmp_path / "archive/2020").mkdir(parents=True)
    with Guard(watch()) as guard, guard.session() as session:
        assert session.check("The `archive/` folder still exists.").ok


def test_which_paths_are_out_of_view(watch, write, tmp_path):
    for name in ("src/a.py", ".git/HEAD", "env/pyvenv.cfg"):
        write(name)
    (tmp_path / "link").symlink_to("/usr")
    ignores = watch(ignore="*.log").collections()[0].ignores
    hidden = ["a.log", "new/b.log", ".git", ".git/HEAD", "env/x", "src/__pycache__/a", "../a", "/usr/a", "link/a"]
    assert [path for path in hidden if not ignores(path)] == []
    shown = [".", "src", "src/", "./src/a.py", "not/there.txt", "link", str(tmp_path / "src/a.py")]
    assert [path for path in shown if ignores(path)] == []


@pytest.mark.parametrize(
    ("name", "data"),
    [
        (".env", "TOKEN=1"),
        ("app/.env.production", "TOKEN=1"),
        ("server.pem", "abc"),
        ("credentials.json", "{}"),
        ("deploy", "-----BEGIN OPENSSH PRIVATE KEY-----"),
        ("image.png", b"\x89PNG\0"),
        pytest.param("long.txt", "a" * (MAX_TEXT_BYTES + 1), id="long"),
    ],
)
def test_changes_reported_without_text(watch, write, name, data):
    path = write(name, data)
    probe = watch()
    path.write_bytes(path.read_bytes() + b"2")
    (change,) = probe.poll().changes
    assert (change.kind, change.before["text"], change.after["text"]) == ("updated", None, None)


def test_a_secret_stays_secret_under_another_name(watch, write, tmp_path):
    path = write(".env", "TOKEN=1")
    probe = watch()
    path.rename(tmp_path / "backup.txt")
    assert [(change.kind, change.after["text"]) for change in probe.poll().changes] == [("moved", None)]


def test_fresh_text_displaces_old_within_the_budget(watch, write):
    for name in "abcde":
        write(name, name * 10)
    probe = watch(text_budget=25)

    def kept():
        return [record.key for record in probe.records("files", limit=9) if record.values["text"]]

    assert len(kept()) == 2
    write("f", "0123456789")
    assert probe.poll().changes[0].after["text"] == "0123456789"
    assert len(kept()) == 2
    assert "f" in kept()


@pytest.mark.parametrize(
    ("matching", "expected"),
    [
        (None, ["Docs/api/a.md", "Docs/b.md", "src/docs/docs/a.md"]),
        ("A.md", ["Docs/api/a.md", "src/docs/docs/a.md"]),
        ("docs", ["Docs/api/a.md", "Docs/b.md", "src/docs/docs/a.md"]),
        ("docs/api/", ["Docs/api/a.md"]),
        ("./docs/b.md", ["Docs/b.md"]),
        ("api/a.md", []),
        ("gone.md", []),
        ("../b.md", []),
    ],
)
def test_records(watch, write, matching, expected):
    gone = write("gone.md")
    probe = watch()
    gone.unlink()
    for name in ("Docs/api/a.md", "Docs/b.md", "src/docs/docs/a.md"):
        write(name)
    probe.poll()
    assert sorted(record.key for record in probe.records("files", matching=matching, limit=9)) == expected
    assert len(probe.records("files", matching=matching, limit=1)) == min(1, len(expected))
    assert probe.collections()[0].count == 3


def test_a_folder_given_through_a_link(watch, write, tmp_path):
    write("release/a.txt")
    (tmp_path / "current").symlink_to("release")
    probe = watch(tmp_path / "current")
    for folder in ("current", "release"):
        assert len(probe.records("files", matching=str(tmp_path / folder / "a.txt"), limit=2)) == 1


def test_a_relative_path_survives_a_change_of_directory(write, tmp_path, monkeypatch):
    write("workspace/a.txt")
    monkeypatch.chdir(tmp_path)
    probe = Files("workspace/")
    monkeypatch.chdir("workspace")
    assert (probe.name, seen(probe)) == ("files:workspace", [])


@pytest.mark.parametrize(
    ("folder", "options", "message"),
    [
        ("missing", {}, "There is no folder at .*missing"),
        ("a.txt", {}, "is not a folder"),
        ("", {}, "empty path"),
        (["a", "b"], {}, "one folder, not list"),
        (".", {"ignore": [1]}, "ignore takes a string or a list"),
        (".", {"ignore": "!"}, "as in a .gitignore"),
        (".", {"text_budget": -1}, "zero or more"),
        (".", {"shared": "yes"}, "True, False or None"),
        (".", {"max_files": 1}, r"more than 1 files.*ignore=.*max_files"),
    ],
)
def test_bad_input(write, tmp_path, monkeypatch, folder, options, message):
    write("a.txt")
    write("b.txt")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GuardError, match=message):
        Files(folder, **options)


def test_a_closed_probe_does_not_answer_that_nothing_changed(tmp_path):
    probe = Files(tmp_path)
    probe.close()
    probe.close()
    with pytest.raises(GuardError, match="closed"):
        probe.poll()
