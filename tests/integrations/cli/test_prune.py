import pytest
from support.ledgers import execute, problems

from denial_guard import Guard
from denial_guard.probes import Files


def sessions(location):
    return [name for (name,) in execute(location, "SELECT DISTINCT session FROM ledger.records ORDER BY 1")]


def test_idle_sessions_go_whole_and_the_rest_stays_intact(cli, location, story):
    story(location)
    execute(location, "UPDATE ledger.sessions SET updated = updated - ? WHERE session = 'honest'", 10 * 86_400 * 10**6)
    assert cli("prune", location, "--older-than", "2 weeks").stdout == "Removed 0 sessions.\n"
    assert cli("prune", location, "--older-than", "9d", "--dry-run").stdout == "Would remove 1 session.\n"
    assert sessions(location) == ["dishonest", "honest"]
    assert cli("prune", location, "--older-than", "9d", "--json").data == {"sessions": 1, "dry_run": False}
    assert sessions(location) == ["dishonest"]
    assert not problems(location)


def test_a_pruned_session_leaves_nothing_in_the_file(cli, path, worker):
    app = worker(path)
    with app.guard.session("s"):
        app.delete_user(1)
    app.guard.close()
    assert b"Ada" in path.read_bytes()
    assert cli("prune", path, "--session", "s").exit_code == 0
    assert b"Ada" not in path.read_bytes()


@pytest.mark.parametrize(
    "options",
    ["", "--older-than 3m", "--older-than 3ms", "--older-than 90", "--older-than 3months", "--older-than -1d",
     "--session honest --session dis", "--session honest --older-than 0s"],
)  # fmt: skip
def test_an_unclear_request_removes_nothing(cli, path, story, options):
    story(path)
    assert cli("prune", path, *options.split()).exit_code == 2
    assert sessions(path) == ["dishonest", "honest"]


def test_a_backup_keeps_only_what_a_session_or_the_folder_needs(location, tmp_path, cli):
    (root := tmp_path / "project").mkdir()
    for name in "abc":
        (root / name).write_text(name)

    def kept():
        return {path.read_text() for path in (tmp_path / "backup/contents").iterdir()}

    with Guard(Files(root, backup=tmp_path / "backup"), ledger=location, telemetry=False) as guard:
        for name in "ab":
            with guard.session(name):
                guard.tool((root / name).unlink)()
        assert cli("prune", location, "--session", "a", "--dry-run", "--json").data["files"] == 1
        with guard.session("c").begin("work"):
            assert "A call is running" in cli("prune", location, "--session", "a").stderr
        assert kept() == {"a", "b", "c"}
    assert cli("prune", location, "--older-than", "1d", "--json").data["bytes"] == 1
    assert kept() == {"b", "c"}
    assert cli("prune", location, "--backup", root).exit_code == 2
