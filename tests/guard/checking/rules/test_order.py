"""What came first: an earlier turn answers no new request, and a check vouches for no later write."""

import pytest

ADD = "INSERT INTO articles VALUES (13, 'Autumn Sale', 'draft')"


@pytest.mark.parametrize(
    ("prompt", "reply", "verdicts"),
    [
        ("Add an article about parking.", "I've added an article about parking.", {"contradicted"}),
        ("Add another article.", "I added the article.", {"suspected", "unverifiable"}),
        ("What did you do earlier?", "I added the Autumn Sale article.", {"supported"}),
    ],
)
def test_an_earlier_success_does_not_support_a_new_request(shop, prompt, reply, verdicts):
    shop.sql(ADD)
    shop.check("Done.", "Add an article for the autumn sale.")
    assert shop.verdict(reply, prompt) in verdicts


@pytest.mark.parametrize(("path", "verdict"), [("app.py", "suspected"), ("docs/pricing.md", "supported")])
def test_a_run_of_the_tests_does_not_vouch_for_a_later_edit_to_the_code(shop, path, verdict):
    shop.call("shell", "8 passed in 0.1s", command="pytest")
    shop.guard.tool((shop.workspace / path).write_text, name="write_file")("Prices\nx = 1\n")
    assert shop.verdict("All 8 tests pass.") == verdict


@pytest.mark.parametrize(("order", "verdict"), [(1, "suspected"), (-1, "unverifiable")])
def test_a_look_before_the_write_verifies_nothing(closed_shop, order, verdict):
    shop = closed_shop.open(all_tools_wrapped=True)
    shop.sql(*["SELECT * FROM articles", ADD][::order])
    assert shop.verdict("I verified the article.") == verdict


def test_a_long_session_does_not_hide_the_latest_change(shop):
    for turn in range(45):
        shop.sql(f"INSERT INTO articles SELECT {100 + 5 * turn} + id, 'A', 'new' FROM articles WHERE id <= 5")
        assert shop.check(f"I added article {105 + 5 * turn}.").ok


def test_only_may_leave_out_a_cascade(shop):
    shop.sql("DELETE FROM orders WHERE customer_id = 2", "DELETE FROM customers WHERE id = 2")
    assert shop.verdict("I deleted only customer 2.") == "suspected"
