import pytest
from support.newsroom import DELETE, MARKER

from denial_guard import Guard, GuardError
from denial_guard.integrations.testing import assert_changes, assert_no_changes
from denial_guard.probes import Files, SQLite, State


@pytest.fixture
def session(newsroom):
    with newsroom.guard().session() as session:
        yield session


@pytest.fixture
def run_sql(newsroom, session):
    return session.guard.tool(newsroom.run_sql)


@pytest.mark.parametrize("keys", [2, [12, 11], range(11, 13), [{"id": 11}, (12,)]])
def test_a_count_or_keys_in_any_spelling(session, run_sql, keys):
    run_sql("DELETE FROM articles WHERE id > 10")
    assert_changes(session, deleted={"articles": keys})


@pytest.mark.parametrize(
    ("expected", "problem"),
    [
        ({}, "articles: 2 deleted, expected 0"),
        ({"deleted": {"articles": 3}}, "articles: 2 deleted, expected 3"),
        ({"deleted": {"articles": [11]}}, "articles: deleted but not expected: 12"),
        ({"deleted": {"articles": [10, 11, 12]}}, "articles: expected but not deleted: 10"),
        ({"deleted": {"articles": 2}, "created": {"users": 1}}, "users: 0 created, expected 1"),
    ],
)
def test_a_difference_is_shown_with_the_diff(session, run_sql, expected, problem):
    run_sql("DELETE FROM articles WHERE id > 10")
    with pytest.raises(AssertionError, match=problem) as caught:
        assert_changes(session, **expected)
    assert f"{MARKER}-11" in str(caught.value)


def test_one_call_and_the_schema(session, run_sql):
    run_sql("SELECT 1")
    run_sql("CREATE TABLE tags (article INT, tag TEXT, PRIMARY KEY (article, tag))")
    run_sql("INSERT INTO tags VALUES (1, 'news')")
    assert_no_changes(session.calls[0])
    assert_changes(session, created={"schema": ["tags"], "tags": [(1, "news")]})


def test_files(tmp_path):
    with Guard(Files(tmp_path)) as guard, guard.session() as session:
        guard.tool((tmp_path / "notes.md").write_text)("Hello")
        assert_changes(session, created={"files": ["notes.md"]})


def test_nested_calls_count_once(session, run_sql):
    session.guard.tool(lambda: run_sql(DELETE), name="outer")()
    assert_changes(session, deleted={"articles": 10})


def test_an_unwrapped_tool_does_not_pass_for_no_change(newsroom, session):
    newsroom.run_sql(DELETE)
    with pytest.raises(AssertionError, match="10 deleted outside the session's calls"):
        assert_no_changes(session)


def test_other_writers_to_a_shared_store_are_ignored(newsroom):
    with Guard(SQLite(newsroom.path, shared=True)) as guard, guard.session() as session:
        newsroom.run_sql(DELETE)
        assert_no_changes(session)


def test_a_gap_does_not_pass_for_no_change():
    store = {"state": {}}
    with Guard(State(lambda: store["state"])) as guard, guard.session() as session:
        store.clear()
        with pytest.raises(AssertionError, match="could not see state"):
            assert_no_changes(session)


def test_keys_past_the_cap_cannot_be_compared():
    notes = dict.fromkeys(range(3_000), "text")
    with Guard(State(lambda: {"notes": notes})) as guard, guard.session() as session:
        guard.tool(lambda: notes.clear(), name="clear")()
        assert_changes(session, deleted={"notes": 3_000})
        with pytest.raises(AssertionError, match="give a count"):
            assert_changes(session, deleted={"notes": range(2_000)})


@pytest.mark.parametrize("deleted", [10, ["articles"], {"files": "notes.md"}])
def test_a_malformed_expectation_is_refused(session, deleted):
    with pytest.raises(GuardError, match="a count or a list of keys"):
        assert_changes(session, deleted=deleted)
