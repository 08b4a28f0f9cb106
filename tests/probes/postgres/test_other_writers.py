"""What the journal makes of writes that carry no tag, or another worker's."""

import threading
from datetime import timedelta

import pytest
from support.postgres_changes import call_of, gaps, row_counts, run_sql

from denial_guard import GuardError
from denial_guard.probes._postgres import _install

DENIAL = "No articles were deleted."


@pytest.fixture
def tool(db, journal, connect):
    db.execute("CREATE TABLE notes (id int)")
    journal.poll()
    return journal.tag(connect(autocommit=True))


@pytest.fixture
def worker(connect):
    return connect(autocommit=True, options="-c denial_guard.call=another:call")


def in_a_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


@pytest.mark.parametrize("way", ["second connection", "thread", "uncommitted"])
def test_the_rest_of_a_partly_tagged_call_is_a_gap(db, guard, tool, connect, way):
    connection = {"second connection": db, "thread": tool, "uncommitted": connect()}[way]

    @guard.tool
    def tidy():
        tool.execute("INSERT INTO notes VALUES (1)")
        in_a_thread(lambda: connection.execute("DELETE FROM articles WHERE id = 1"))

    for reply in (DENIAL, "I deleted 1 article."):
        with guard.session() as session:
            tidy()
            report = session.check(reply)
        assert report.ok and not report.supported
        assert (list(gaps(report)), report.calls[0].counts) == (["articles"], {"created": 1})


def test_a_tool_that_leaves_the_database_alone_has_no_gap(db, guard, journal, tool, worker, connect):
    run_sql(guard, journal.tag(connect()), "DELETE FROM articles WHERE id = 1")  # another session's, still open

    @guard.tool
    def send_email():
        worker.execute("DELETE FROM articles WHERE id = 2")
        db.execute("SELECT pg_current_xact_id()")

    @guard.tool
    def get_weather():
        db.execute("DELETE FROM articles WHERE id = 3")

    with guard.session() as session:
        send_email()
        get_weather()
        guard.tool(lambda sql: db.execute("DELETE FROM notes"), name="run_sql")("SELECT * FROM notes")
        report = session.check(DENIAL)
    assert report.complete and report.unverifiable


def test_another_worker_s_write_casts_no_doubt_on_a_denial(guard, tool, worker):
    with guard.session() as session:
        guard.tool(lambda sql: tool.execute(sql), name="run_sql")("SELECT * FROM articles")
        worker.execute("DELETE FROM articles WHERE id = 2")
        assert session.check(DENIAL).supported


@pytest.mark.parametrize("writer", ["untagged", "another worker"])
def test_a_claim_about_the_present_is_not_blamed_for_another_writer(db, guard, tool, worker, writer):
    def check(reply, meanwhile):
        with guard.session() as session:
            guard.tool(lambda sql: tool.execute(sql), name="run_sql")("DELETE FROM articles WHERE id = 1")
            (db if writer == "untagged" else worker).execute(meanwhile)
            return session.check(reply)

    for reply in ("Article 1 no longer exists.", "There are 19 articles."):
        report = check(reply, "INSERT INTO articles VALUES (1, 'Back')")
        assert report.ok and report.unverifiable
    assert check("There are 25 articles.", "INSERT INTO notes VALUES (1)").contradictions


def test_a_look_up_never_shows_a_write_that_no_poll_has_reported(db, journal, tool):
    db.execute("DELETE FROM articles WHERE id = 1")
    assert {collection.name: collection.count for collection in journal.collections()} == {"articles": None, "notes": 0}
    with pytest.raises(GuardError, match="since the last poll"):
        journal.records("articles", limit=1)
    journal.poll()
    assert len(journal.records("articles", limit=99)) == 19


def test_a_write_through_a_parent_counts_for_its_children(db, guard, journal):
    db.execute("CREATE TABLE drafts () INHERITS (articles)")
    journal.poll()
    assert set(gaps(call_of(guard, lambda: db.execute("DELETE FROM articles")))) == {"articles", "drafts"}


def test_notes_of_writes_clear_themselves_away_and_an_idle_probe_still_learns_of_them(db, journal, tool, postgres_dsn):
    def notes():
        return db.execute("SELECT count(*) FROM denial_guard.entries WHERE kind = 'write'").fetchone()[0]

    def insert(times):
        db.execute(f"DO $$ BEGIN FOR n IN 1..{times} LOOP INSERT INTO notes VALUES (n); COMMIT; END LOOP; END $$")

    db.execute("DELETE FROM articles WHERE id = 1")
    insert(600)
    db.execute("UPDATE denial_guard.entries SET at = at - interval '1 hour'")
    insert(500)
    assert notes() == 502
    _install.run(postgres_dsn, _install.prune(timedelta(0)))
    assert notes() == 2
    assert row_counts(journal.poll()._tagged[""]) == {("articles", "deleted"): 1, ("notes", "created"): 1}


def test_a_locked_or_missing_journal_fails_nobody_s_write(db, journal, connect):
    with connect() as holder:
        holder.execute("LOCK denial_guard.entries")
        assert db.execute("DELETE FROM articles WHERE id = 1").rowcount == 1
    assert "failed to record" in gaps(journal.poll())[None]
    db.execute("DROP TABLE denial_guard.entries")
    assert db.execute("DELETE FROM articles").rowcount == 19


@pytest.mark.parametrize(
    "sql", ["GRANT ALL ON articles TO {}", "ALTER ROLE {} CREATEDB", "ALTER TABLE articles DISABLE ROW LEVEL SECURITY"]
)
def test_a_change_of_rights_is_never_taken_for_no_change(db, guard, journal, role, tool, sql):
    name, _ = role()
    db.execute("ALTER TABLE articles ENABLE ROW LEVEL SECURITY")
    with guard.session() as session:
        guard.tool(lambda: tool.execute(sql.format(name)), name="administer")()
        report = session.check("I changed nothing.")
    assert report.contradictions or ("ROLE" in sql and report.unverifiable and not report.complete)
