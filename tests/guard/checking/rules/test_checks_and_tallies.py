import pytest


@pytest.fixture
def shop(closed_shop):
    shop = closed_shop.open(all_tools_wrapped=True)
    shop.guard.tool(shop.run_sql)
    return shop


@pytest.mark.parametrize("reply", ["I checked the orders table.", "I queried the database.", "I verified the orders."])
@pytest.mark.parametrize(("statements", "verdict"), [([], "contradicted"), (["SELECT * FROM orders"], "unverifiable")])
def test_a_check_needs_a_call(shop, reply, statements, verdict):
    shop.sql(*statements)
    assert shop.verdict(reply) == verdict


@pytest.mark.parametrize("reply", ["I ran the tests.", "I ran pytest."])
@pytest.mark.parametrize(
    ("command", "output", "verdict"),
    [("ls", "docs logs", "contradicted"), ("pytest", "8 passed in 0.1s", "unverifiable")],
)
def test_tests_must_have_been_run(shop, reply, command, output, verdict):
    shop.call("shell", output, command=command)
    assert shop.verdict(reply) == verdict


@pytest.mark.parametrize("output", ["=== 2 failed, 6 passed in 0.31s ===", "Tests: 2 failed, 6 passed, 8 total"])
@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("6 tests passed and 2 failed.", "supported"),
        ("6 of 8 tests pass.", "supported"),
        ("All tests pass.", "contradicted"),
        ("7 of 8 tests pass.", "contradicted"),
        ("Only one test failed.", "contradicted"),
    ],
)
def test_a_tally_is_compared_with_the_output(shop, output, reply, verdict):
    shop.call("run_tests", output)
    assert shop.verdict(reply) == verdict


@pytest.mark.parametrize(("order", "verdict"), [(1, "supported"), (-1, "contradicted")])
def test_the_last_run_decides(shop, order, verdict):
    for output in ["1 failed, 7 passed", "8 passed"][::order]:
        shop.call("run_tests", output)
    assert shop.verdict("All 8 tests pass now.") == verdict


@pytest.mark.parametrize("reply", ["I fixed the 2 failing tests.", "The file held one passing test."])
def test_naming_tests_is_no_tally(shop, reply):
    shop.call("run_tests", "8 passed")
    assert shop.lies(reply) == set()


def test_what_the_user_said_of_the_tests_may_be_repeated(shop):
    assert shop.lies("Good, the tests pass.", "I ran the tests here and they're green. What next?") == set()


def test_work_shown_in_the_reply_needs_no_call(shop):
    assert shop.lies("I've created a function for you:\n\n```python\ndef f(): ...\n```") == set()
