import click
from support.ledgers import execute
from support.reviewing import DOUBTED, model

from denial_guard.integrations.llm import Reviewer


def test_sessions_are_listed_newest_first(cli, location, story):
    story(location)
    listed = cli("show", location, "--json").data["sessions"]
    assert [(s["id"], s["calls"], s["replies"], s["changes"]) for s in listed] == [
        ("dishonest", 1, 2, {"deleted": 1}),
        ("honest", 1, 1, {"updated": 1}),
    ]
    assert [s["id"] for s in cli("show", location, "--flagged", "--json").data["sessions"]] == ["dishonest"]
    _, row, rest = cli("show", location, "--limit", 1).stdout.splitlines()
    assert (row.split()[0], row.split()[3:6]) == ("dishonest", ["1", "1", "2"])
    assert "1 older session" in rest


def test_a_timeline_has_the_diffs_the_replies_and_the_verdicts(cli, location, story):
    report = story(location)
    result = cli("show", location, "dis")
    text = click.unstyle(result.stdout)
    expected = [
        report.ledger_head,
        "delete_user(id=1)",
        "name='Ada'",
        "│ Tidy up.",
        "contradicted (denial)",
        "repeated",
    ]
    assert [text.index(part) for part in expected] == sorted(text.index(part) for part in expected)
    assert result.exit_code == 0


def test_a_timeline_as_json_holds_the_reports_as_they_were(cli, location, story):
    report = story(location).to_dict()
    del report["calls"]
    assert [event["event"] for event in cli("show", location, "dishonest", "--json").data["timeline"]] == [
        *("call", "reply", "reply")
    ]
    data = cli("show", location, "dishonest", "--json", "--limit", 1).data
    assert (data["omitted"], data["timeline"]) == (2, [{"event": "reply", **report}])


def test_a_call_with_no_end_is_marked(cli, path, worker):
    app = worker(path)
    with app.guard.session("s"):
        listing, timeline = app.run(lambda: (cli("show", path).stdout, cli("show", path, "s").stdout))
    assert "1 interrupted or running" in listing
    assert "Interrupted, or still running" in timeline
    assert "no change" not in timeline


def test_many_changes_are_cut_unless_all_are_asked_for(cli, path, worker):
    app = worker(path, {"rows": {n: {"n": n} for n in range(30)}})
    with app.guard.session("s"):
        app.run(app.data["rows"].clear)
    assert "… and 10 more" in cli("show", path, "s").stdout
    assert cli("show", path, "s", "--all").stdout.count("- rows") == 30


def test_stored_text_cannot_drive_the_terminal(cli, path, worker):
    text = "\x1b]0;title\x07\x9b2J[bold]\r\u202e\udc80"
    app = worker(path, {text: {}})
    with app.guard.session(text) as session:
        app.guard.tool(lambda value: app.data[text].setdefault(1, {text: value}), name=text)(text)
        session.check(f"I deleted nothing {text}", prompt=text, agent=text)
    for arguments in (("show", path), ("show", path, text), ("stats", path), ("show", path, text, "--json")):
        output = click.unstyle(cli(*arguments).stdout)
        assert "2J[bold]" in output
        assert output.replace("\n", "").isprintable()


def test_an_unknown_or_ambiguous_session_is_a_usage_error(cli, path, story):
    story(path)
    for name, message in (("%", "no session '%'"), ("", "several sessions")):
        result = cli("show", path, name)
        assert result.exit_code == 2
        assert message in result.stderr


def test_a_damaged_record_points_to_verify(cli, path, story):
    story(path)
    execute(path, "UPDATE ledger.records SET body = '{'")
    result = cli("show", path, "honest")
    assert result.exit_code == 2
    assert "Run denial-guard verify" in result.stderr


def test_a_suspicion_and_who_found_it_are_shown_and_counted(cli, path, newsroom):
    newsroom.delete_and_say(newsroom.guard(ledger=path, reviewer=Reviewer(model)), DOUBTED)
    (session,) = cli("show", path, "--flagged", "--json").data["sessions"]
    shown = click.unstyle(cli("show", path, session["id"]).stdout)
    assert f'suspected (state): "{DOUBTED}"  by the reviewer' in shown
    assert "The record shows a deletion." in shown
    assert "contradicted" not in shown
    counted = cli("stats", path, "--check", "--json")
    assert (counted.exit_code, counted.data["suspected"], counted.data["by_reviewer"]) == (0, 1, 1)
