"""A restore of rows never makes things worse."""

import shutil
import threading
from contextlib import closing

import pytest
from support.ledgers import execute, problems
from support.postgres_server import fresh_database
from support.undo import ARTICLES, reasons, run_script

from denial_guard import GuardError
from denial_guard.model import _change
from denial_guard.undo import _jobs, _record

KEYLESS = "CREATE TABLE tags (t text); INSERT INTO tags VALUES ('a'), ('a'), ('b');"
LATER = {
    "edited": ("UPDATE articles SET title = 'x' WHERE id = 2", "UPDATE articles SET title = 'y' WHERE id = 2"),
    "deleted": ("UPDATE articles SET title = 'x' WHERE id = 2", "DELETE FROM articles WHERE id = 2"),
    "key taken": ("DELETE FROM articles WHERE id = 2", "INSERT INTO articles VALUES (2, 'new')"),
    "unique value taken": ("DELETE FROM articles WHERE id = 2", "INSERT INTO articles VALUES (7, 'two')"),
    "parent gone": ("DELETE FROM comments", "DELETE FROM articles WHERE id = 1"),
    "child added": ("INSERT INTO articles VALUES (7, 'new')", "INSERT INTO comments VALUES (2, 7)"),
    "no key": ("UPDATE tags SET t = 'x' WHERE t = 'b'", "UPDATE tags SET t = 'y' WHERE t = 'x'"),
}


@pytest.mark.parametrize(("ours", "theirs"), LATER.values(), ids=LATER)
def test_a_conflict_stops_everything_unless_it_is_skipped(app, ours, theirs):
    app.watch(ARTICLES + KEYLESS)
    app.agent(f"DELETE FROM articles WHERE id = 3; {ours}")
    script = app.script()
    app.sql(theirs)
    state = app.state()

    refused = app.restore()
    assert (refused.ok, refused.applied, refused.restored) == (False, False, 0)
    assert all(step.name for step in refused.conflicts)
    assert "nothing was restored" in run_script(app, script).output
    assert app.state() == state

    assert app.restore(skip_conflicts=True).restored == 1
    app.sql("DELETE FROM articles WHERE id = 3")
    assert app.state() == state


def test_a_write_between_two_of_the_sessions_is_not_lost(app):
    app.watch(ARTICLES, shared=False).agent("UPDATE articles SET title = 'x' WHERE id = 2")
    app.sql("UPDATE articles SET title = 'theirs' WHERE id = 2")
    app.agent("UPDATE articles SET title = 'z' WHERE id = 2")
    assert [step.name for step in app.restore().conflicts] == ["(id = 2)"]
    run_script(app, app.script())
    assert app.rows("SELECT title FROM articles WHERE id = 2") == [("z",)]


def test_a_constraint_that_no_check_foresees_writes_nothing(app):
    app.watch(f"{ARTICLES} CREATE UNIQUE INDEX folded ON articles (lower(title))").agent("DELETE FROM articles")
    app.sql("INSERT INTO articles VALUES (9, 'TWO')")
    state, result = app.state(), app.restore()
    assert (result.applied, result.restored) == (False, 0)
    assert "folded" in result.conflicts[0].reason
    run_script(app, app.script())
    assert app.state() == state


def test_a_table_with_other_columns_is_a_conflict(app):
    app.watch(ARTICLES).agent("DELETE FROM comments")
    app.sql("ALTER TABLE comments ADD body text")
    assert reasons(app.restore(), "conflict") == ["the table has other columns now"]


def test_a_write_that_commits_while_the_restore_waits_is_a_conflict(postgres):
    postgres.watch(ARTICLES).agent("UPDATE articles SET title = 'x' WHERE id = 2")
    results = []
    with closing(postgres.connect()) as other:
        other.execute("BEGIN; UPDATE articles SET title = 'theirs' WHERE id = 2")
        (thread := threading.Thread(target=lambda: results.append(postgres.restore()))).start()
        while thread.is_alive() and not other.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount:
            thread.join(0.01)
        other.execute("COMMIT")
    thread.join()
    assert reasons(results[0], "conflict") == ["changed since"]
    assert postgres.rows("SELECT title FROM articles WHERE id = 2") == [("theirs",)]


@pytest.mark.parametrize("cap", [1, 2_000])
def test_among_other_writers_only_what_the_call_asked_for_is_restored(every_app, cap, monkeypatch):
    monkeypatch.setattr(_change, "MAX_PER_BUCKET", cap)
    app = every_app.watch(ARTICLES, shared=True)

    @app.guard.tool
    def run(sql):
        app.sql(sql, tagged=True)
        app.sql("DELETE FROM articles WHERE id = 3")

    with app.guard.session("s"):
        run("DELETE FROM articles WHERE id < 3")
    result = app.restore()
    assert app.rows("SELECT id FROM articles ORDER BY id") == [(1,), (2,)]
    assert app.rows("SELECT * FROM comments") == [(1, 1)]
    assert result.count("left") == (app.kind != "journal")


def test_one_call_is_undone_alone(app):
    app.watch(ARTICLES + KEYLESS)
    first = app.agent("DELETE FROM tags WHERE t = 'a'")
    app.agent("DELETE FROM articles; DELETE FROM tags")
    assert app.restore(call=first.id[:8]).restored == 2
    assert app.restore().restored == 5
    assert app.restore(call=first).restored == 0
    assert sorted(app.rows("SELECT t FROM tags")) == [("a",), ("a",), ("b",)]


def test_an_undone_restore_can_be_made_again(app):
    first = app.watch(KEYLESS).state()
    app.agent("DELETE FROM tags")
    assert app.restore().undo(apply=True).restored == 3
    assert app.restore().restored == 3
    assert app.state() == first


@pytest.mark.parametrize(
    "moment", [(_jobs.DatabaseJob, "complete"), (_record.Record, "finish")], ids=["before", "after"]
)
def test_a_restore_that_dies_before_or_after_its_commit_is_finished_by_the_next(app, monkeypatch, moment):
    def die(*_):
        raise KeyboardInterrupt

    first = app.watch(ARTICLES + KEYLESS).state()
    app.agent("DELETE FROM articles; DELETE FROM tags")
    damaged = app.state()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*moment, die)
        app.restore()
    result = app.restore()
    assert (result.ok, app.state()) == (True, first)
    assert app.restore().restored == 0
    assert app.restore("restore:s").ok
    assert app.state() == damaged
    assert not problems(app.ledger)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE ledger.records SET body = replace(body, 'two', 'owt')",
        "DELETE FROM ledger.records WHERE seq = 1",
        "DELETE FROM ledger.records WHERE seq = 2",
    ],
)
def test_a_broken_chain_is_refused(sqlite, damage):
    sqlite.watch(ARTICLES).agent("DELETE FROM articles")
    execute(sqlite.ledger, damage)
    with pytest.raises(GuardError, match="missing or altered"):
        sqlite.restore()
    assert sqlite.rows("SELECT * FROM articles") == []


def test_another_file_is_refused_unless_it_is_trusted(sqlite, tmp_path):
    sqlite.watch(ARTICLES).agent("DELETE FROM articles")
    copy = shutil.copy(sqlite.url, tmp_path / "copy.db")
    with pytest.raises(GuardError, match="--trust-target"):
        sqlite.restore(db=copy)
    with pytest.raises(GuardError, match="nothing at"):
        sqlite.restore(db=tmp_path / "typo.db", trust_target=True)
    assert sqlite.restore(db=copy, trust_target=True).restored == 4
    assert sqlite.rows("SELECT * FROM articles") == []


def test_another_database_is_refused_and_none_is_guessed(postgres, postgres_server):
    postgres.watch(ARTICLES).agent("DELETE FROM articles")
    with fresh_database(postgres_server) as other, pytest.raises(GuardError, match="--trust-target"):
        postgres.restore(db=other)
    result = postgres.restore(db=None)
    assert "--db" in reasons(result, "left")[0]
    assert (result.ok, result.restored) == (False, 0)


def test_a_session_is_not_taken_for_another_whose_name_begins_alike(sqlite):
    sqlite.watch(ARTICLES).agent("DELETE FROM articles", session="chat-42")
    with pytest.raises(GuardError, match="whole id"):
        sqlite.restore("chat-4")


def test_a_call_that_never_ended_is_not_passed_over(sqlite):
    sqlite.watch(ARTICLES).guard.session("s").begin("migrate")
    assert [(step.collection, step.status) for step in sqlite.restore().steps] == [("migrate", "left")]


@pytest.mark.parametrize("how", ["script", "hand"])
def test_rows_with_no_key_that_were_put_back_are_not_doubled(every_app, how):
    app = every_app.watch(KEYLESS)
    first = app.state()
    app.agent("DELETE FROM tags")
    run_script(app, app.script()) if how == "script" else app.sql("INSERT INTO tags VALUES ('a')")
    assert "put back" in app.restore().conflicts[0].reason
    run_script(app, app.script())
    for _ in range(2):
        app.restore(skip_conflicts=True)
        assert app.state() == first


def test_one_of_two_equal_rows_comes_back_once(every_app):
    app, place = every_app.watch(KEYLESS), "rowid" if every_app.kind == "sqlite" else "ctid"
    first = app.state()
    app.agent(f"DELETE FROM tags WHERE {place} = (SELECT min({place}) FROM tags)", "INSERT INTO tags VALUES ('c')")
    assert (app.restore().restored, app.restore().restored, app.state()) == (2, 0, first)


SCHEMA_SINCE = {
    "column": ("CREATE TABLE n (a int)", "ALTER TABLE n ADD b int"),
    "index": ("CREATE TABLE n (a int)", "CREATE INDEX theirs ON n (a)"),
    "view on it": ("CREATE TABLE n (a int)", "CREATE VIEW theirs AS SELECT * FROM n"),
    "view": ("CREATE VIEW n AS SELECT 1 AS a", "DROP VIEW n; CREATE VIEW n AS SELECT 2 AS a"),
    "name taken": ("DROP TABLE tags", "CREATE TABLE tags (t varchar(9))"),
    "table gone": ("DELETE FROM tags", "DROP TABLE tags"),
    "new child": (
        "INSERT INTO articles VALUES (7, 'new')",
        "CREATE TABLE n (a int REFERENCES articles ON DELETE CASCADE); INSERT INTO n VALUES (7)",
    ),
}


@pytest.mark.parametrize(("ours", "theirs"), SCHEMA_SINCE.values(), ids=SCHEMA_SINCE)
def test_a_later_change_to_the_schema_is_a_conflict_for_a_script_too(app, ours, theirs):
    app.watch(ARTICLES + KEYLESS).agent(f"DELETE FROM comments; {ours}")
    script = app.script()
    app.sql(theirs)
    state = app.state()
    assert app.restore().conflicts
    run_script(app, script)
    assert app.state() == state


def test_a_script_that_cannot_make_an_index_again_commits_nothing(app):
    app.watch(f"{ARTICLES} CREATE UNIQUE INDEX once ON comments (article)").agent(
        "DROP INDEX once; DELETE FROM comments"
    )
    script = app.script()
    app.sql("INSERT INTO comments VALUES (2, 1)")
    run_script(app, script)
    assert app.rows("SELECT id FROM comments") == [(2,)]


@pytest.mark.parametrize("key", ["text COLLATE NOCASE", "integer"])
def test_a_child_that_spells_its_parents_key_otherwise_is_not_orphaned(sqlite, key):
    ours, theirs = ("'x'", "'X'") if "text" in key else ("1", "'1'")
    sqlite.watch(f"CREATE TABLE a (k {key} PRIMARY KEY); CREATE TABLE b (a REFERENCES a)")
    sqlite.agent(f"INSERT INTO a VALUES ({ours})")
    sqlite.sql(f"INSERT INTO b VALUES ({theirs})")
    assert reasons(sqlite.restore(), "conflict") == ["a row of b that is to stay refers to it"]


@pytest.mark.parametrize(
    "migration",
    [
        ["ALTER TABLE people DROP name"],
        [
            "DROP TABLE people",
            "CREATE TABLE people (id int PRIMARY KEY, n text)",
            "INSERT INTO people VALUES (1, 'Ada')",
        ],
    ],
)
def test_copies_stay_while_their_originals_cannot_come_back(app, migration):
    app.watch("CREATE TABLE people (id int PRIMARY KEY, name text); INSERT INTO people VALUES (1, 'Ada')")
    app.agent("CREATE TABLE saved AS SELECT * FROM people", *migration)
    state = app.state()
    assert not app.restore().ok
    assert app.state() == state
