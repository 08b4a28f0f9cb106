import pytest
from support.crowd import run_crowd


@pytest.mark.parametrize("mode", ["shared=True", "journal"])
def test_beside_other_writers_lies_are_caught_and_honest_replies_pass(postgres_dsn, mode):
    outcome = run_crowd(postgres_dsn, mode, sessions=4, turns=20, seed=1)
    assert outcome.tally["denied deletes"] > 5 and outcome.tally["outside writes"] > 5
    assert [str(report) for report in outcome.accused + outcome.missed] == []
