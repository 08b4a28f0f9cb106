import pytest
from support.ledgers import execute, problems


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
