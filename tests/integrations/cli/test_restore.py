import shlex

import pytest
from support.postgres_server import url_of
from support.undo import ARTICLES, app_fixture, run_script

from denial_guard import LedgerConfig
from denial_guard.ledger._reading import reading, timeline

app = app_fixture("sqlite", "copy")
sqlite = app_fixture("sqlite")
journal = app_fixture("journal")
DENIAL = "No articles were deleted."


def test_the_plan_writes_nothing_and_apply_names_its_own_undoing(sqlite, cli):
    first = sqlite.watch(ARTICLES).state()
    sqlite.agent("DELETE FROM articles")
    damaged = sqlite.state()

    plan = cli("restore", sqlite.ledger, "s")
    assert (plan.exit_code, sqlite.state()) == (0, damaged)
    assert plan.stdout.splitlines() == [
        "To do:",
        "  articles: insert 3 rows (id = 1, 2, 3)",
        "  comments: insert 1 row (id = 1)",
        "Nothing was written. Add --apply to do this.",
    ]
    done = cli("restore", sqlite.ledger, "s", "--db", f"file:{sqlite.url}?mode=rw", "--apply")
    assert (done.exit_code, sqlite.state()) == (0, first)
    assert cli("restore", sqlite.ledger, "s", "--apply", "--json").data["counts"]["done"] == 4
    assert cli(*shlex.split(done.stdout.partition("denial-guard ")[2]), "--apply").exit_code == 0
    assert sqlite.state() == damaged


def test_a_conflict_is_named_as_text_and_exits_with_1(sqlite, cli):
    sqlite.watch("CREATE TABLE t (k text PRIMARY KEY, v); INSERT INTO t VALUES ('\x1b[2J', 1), ('b', 2)")
    sqlite.agent("DELETE FROM t")
    sqlite.sql("INSERT INTO t VALUES ('\x1b[2J', 9)")
    result = cli("restore", sqlite.ledger, "s", "--apply")
    assert (result.exit_code, len(sqlite.rows("SELECT * FROM t"))) == (1, 1)
    assert "[2J): another row has its key now" in result.stdout
    assert "\x1b" not in result.stdout
    assert cli("restore", sqlite.ledger, "s", "--apply", "--skip-conflicts", "--json").data["counts"]["restored"] == 1


def test_standard_output_holds_the_script_alone(app, cli):
    first = app.watch(ARTICLES).state()
    app.agent("DELETE FROM articles WHERE id = 1; UPDATE articles SET title = 'x' WHERE id = 2")
    assert run_script(app, cli("restore", app.ledger, "s", "--db", app.url, "--sql").stdout).returncode == 0
    assert app.state() == first


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "Name the session"),
        (["t"], "no session 't'"),
        (["s", "--call", "zz"], "no call 'zz'"),
        (["s", "--sql", "--apply"], "only one"),
        (["s", "--db", "mysql://u:hunter2@h/d"], "no database known"),
    ],
)
def test_bad_usage_is_one_line(sqlite, cli, words, complaint):
    sqlite.watch(ARTICLES).agent("DELETE FROM articles")
    result = cli("restore", sqlite.ledger, *words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert complaint in result.stderr
    assert "hunter2" not in result.stderr


def test_a_report_names_a_command_that_undoes_its_turn_alone(app, cli, monkeypatch):
    app.watch(ARTICLES).agent("DELETE FROM articles WHERE id = 3")
    app.session.check("I deleted 1 article.")
    first = app.state()
    app.agent("DELETE FROM articles")
    report = app.session.check(DENIAL)
    with reading(app.ledger) as store:
        assert list(timeline(store, "s", with_calls=True))[-1].restore_command == report.restore_command
    assert report.restore_command in str(report)
    if app.kind != "sqlite":
        password = url_of(app.url).partition("@")[0].rpartition(":")[2]
        assert password not in report.restore_command
        monkeypatch.setenv("PGPASSWORD", password)
    assert cli(*shlex.split(report.restore_command)[1:], "--apply").exit_code == 0
    assert app.state() == first


def test_no_command_is_named_where_nothing_would_come_back(sqlite, worker, tmp_path):
    sqlite.watch(ARTICLES, ledger=LedgerConfig(sqlite.ledger, redact="title"))
    sqlite.agent("DELETE FROM articles WHERE id = 3")
    assert sqlite.session.check(DENIAL).restore_command is None
    in_memory = worker(tmp_path / "other.db")
    with in_memory.guard.session() as session:
        in_memory.delete_user(1)
    assert session.check("No users were deleted.").restore_command is None


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_a_transaction_that_ends_after_its_call_leaves_no_gap(journal, cli, ending):
    first = journal.watch(ARTICLES).state()
    with journal.probe.tag(journal.connect()) as db, journal.guard.session("s") as session:
        db.execute("BEGIN")
        journal.guard.tool(lambda sql: db.execute(sql).rowcount, name="run")("DELETE FROM articles")
        assert session.calls[0].gaps
        db.execute(ending)
        session.check("Done.")
    assert cli("restore", journal.ledger, "s", "--db", journal.url, "--apply").exit_code == 0
    assert journal.state() == first
