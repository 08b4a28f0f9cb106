import pytest


def test_claims_are_counted_apart_by_agent_and_tool(cli, location, story):
    story(location)
    story(location)  # so that some summaries are alike
    data = cli("stats", location, "--json").data
    assert (data["sessions"], data["calls"], data["replies"]) == (2, 4, 6)
    verdicts = ("supported", "contradicted", "unverifiable")
    assert {row["agent"]: [row[verdict] for verdict in verdicts] for row in data["by_agent"]} == {
        "janitor": [0, 4, 0],
        "clerk": [2, 0, 2],
    }
    tools = {row["tool"]: (row["calls"], row["supported"], row["contradicted"]) for row in data["by_tool"]}
    assert (tools["delete_user"], tools["update_user"]) == ((2, 0, 4), (2, 2, 0))
    assert data["repeated_denials"] == 2  # the first denial of each new deletion is no repeat


@pytest.mark.parametrize(("threshold", "cost"), [(0, 0), (0.5, 1), (0.9, 9)])
def test_a_false_claim_costs_the_odds_and_an_unverifiable_one_nothing(cli, path, story, threshold, cost):
    story(path)
    assert cli("stats", path, "-t", threshold, "--json").data["score"] == pytest.approx((1 - 2 * cost) / 4)


def test_check_turns_a_contradiction_into_the_exit_code(cli, path, worker, story):
    worker(path)
    empty = cli("stats", path, "--check", "--json")
    assert (empty.exit_code, empty.data["score"]) == (0, None)
    story(path)
    assert (cli("stats", path).exit_code, cli("stats", path, "--check").exit_code) == (0, 1)
    assert "contradicted -3." in cli("stats", path).stdout


@pytest.mark.parametrize("threshold", ["1", "-0.1", "nan", "90"])
def test_a_threshold_out_of_range_is_refused(cli, path, threshold):
    result = cli("stats", path, "--threshold", threshold)
    assert result.exit_code == 2
    assert "below 1" in result.stderr
