import pytest
from support.ledgers import execute

LATER = "WHERE session = 'dishonest' AND seq"


def test_an_untouched_ledger_is_intact(cli, location, story):
    head = story(location).ledger_head
    result = cli("verify", location, "--head", head.upper())
    assert (result.exit_code, result.stdout) == (0, "7 records in 2 sessions: intact.\n")


@pytest.mark.parametrize(
    ("statement", "record", "reason"),
    [
        (f"UPDATE ledger.records SET body = replace(body, 'Ada', 'Eve') {LATER} = 2", 2, "does not match its hash"),
        (f"UPDATE ledger.records SET summary = '{{}}' {LATER} = 3", 3, "does not match its hash"),
        (f"UPDATE ledger.records SET at = at + 1 {LATER} = 1", 1, "does not match its hash"),
        (f"DELETE FROM ledger.records {LATER} = 2", 2, "the record is missing"),
        (f"DELETE FROM ledger.records {LATER} > 2", 3, "the last records are missing"),
        (f"DELETE FROM ledger.records {LATER} > 0", 1, "all of its records are missing"),
        ("UPDATE ledger.sessions SET head = '' WHERE session = 'dishonest'", 4, "head does not match"),
    ],
)
def test_each_kind_of_damage_is_found(cli, location, story, statement, record, reason):
    story(location)
    execute(location, statement)
    result = cli("verify", location, "--json")
    (problem,) = result.data["problems"]
    assert (result.exit_code, result.data["ok"], problem["session"], problem["record"]) == (
        1,
        False,
        "dishonest",
        record,
    )
    assert reason in problem["reason"]


def test_only_a_head_kept_elsewhere_shows_that_a_session_is_gone(cli, path, story):
    head = story(path).ledger_head
    execute(path, "DELETE FROM ledger.sessions WHERE session = 'dishonest'")
    assert cli("verify", path).exit_code == 0
    result = cli("verify", path, "--head", head)
    assert result.exit_code == 1
    assert f"no intact record has the hash {head}" in result.stdout
    assert cli("verify", path, "--head", head[:8]).exit_code == 2
