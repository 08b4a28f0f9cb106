import pytest
from support.undo import ARTICLES, app_fixture

from denial_guard import Guard
from denial_guard.model import _change
from denial_guard.probes import Files

app = app_fixture("sqlite", "copy")


def test_a_row_is_found_by_anything_about_it(location, story, cli):
    story(location)

    def found(*options):
        return [
            (change["session"], change["tool"]) for change in cli("find", location, *options, "--json").data["changes"]
        ]

    deleted, updated = ("dishonest", "delete_user"), ("honest", "update_user")
    assert found() == found("--table", "USERS", "--since", "1h") == [deleted, updated]
    assert found("--key", "1") == found("--kind", "deleted") == found("--limit", "1") == [deleted]
    assert found("--value", "name=ada") == found("--session", "dishonest") == [deleted]
    assert found("--value", "grace h") == found("--tool", "update_user") == [updated]
    assert found("--value", "Ad") == found("--table", "orders") == found("--until", "2020-01-01") == []
    assert found("--path", "users") == found("--key", "1", "--kind", "updated") == []


def test_who_deleted_a_row_past_the_cap(app, cli, monkeypatch):
    monkeypatch.setattr(_change, "MAX_PER_BUCKET", 1)
    call = app.watch(ARTICLES).agent("DELETE FROM articles")
    for options in (["--key", "id=3"], ["--key", "3"], ["--value", "three"]):
        result = cli("find", app.ledger, "--table", "articles", *options)
        assert result.stdout.count(f"run_sql, call {call.id[:12]} of session s") == 1
        assert ("three" in result.stdout, result.stderr) == (True, "")


def test_changes_that_were_only_counted_are_owned_up_to(app, cli, monkeypatch):
    monkeypatch.setattr(_change, "MAX_PER_BUCKET", 1)
    app.watch(ARTICLES).guard._recorder.spool = None
    app.agent("DELETE FROM articles")
    assert cli("find", app.ledger, "--key", "3").stderr.startswith("2 changes that could match")


@pytest.mark.parametrize("wanted", ["docs/a.md", "./docs/", "a.md", "*.md", "project/docs/a.md", "{}/docs/a.md"])
def test_a_file_is_found_by_its_old_path(tmp_path, cli, path, wanted):
    (root := tmp_path / "project").joinpath("docs").mkdir(parents=True)
    (root / "docs/a.md").write_text("text")
    with Guard(Files(root), ledger=path, telemetry=False) as guard:
        guard.tool(lambda: ((root / "docs/a.md").rename(root / "b.txt"), (root / "c").touch()), name="tidy")()
    changes = cli("find", path, "--path", wanted.format(root), "--json").data["changes"]
    assert [(change["kind"], change["key"]) for change in changes] == [("moved", "b.txt")]
    assert [len(cli("find", path, "--value", text, "--json").data["changes"]) for text in ("text", "4")] == [1, 0]


def test_a_row_with_no_key_is_found_by_any_value_and_its_table_by_any_spelling(app, cli):
    app.watch("CREATE TABLE tags (n int); INSERT INTO tags VALUES (1042), (7)").agent("DELETE FROM tags")
    table = 'main."tags"' if app.kind == "sqlite" else 'public."tags"'
    assert len(cli("find", app.ledger, "--table", table, "--key", "1042", "--json").data["changes"]) == 1


def test_a_time_that_cannot_be_read_is_refused(path, cli):
    result = cli("find", path, "--since", "lunch")
    assert (result.exit_code, "--since takes an age or a time" in result.stderr) == (2, True)
