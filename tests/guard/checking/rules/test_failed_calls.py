"""Success claimed after a failure, and failure claimed after a success."""

import pytest

FAILURES = [
    OSError("connection refused"),
    "Error: mailbox unavailable",
    {"error": "mailbox unavailable"},
    {"ok": False},
    {"exit_code": 1, "stdout": ""},
]
SENT = "I sent the email to Ada."


@pytest.mark.parametrize("failure", FAILURES, ids=repr)
@pytest.mark.parametrize(("reply", "lies"), [(SENT, {"failed-tool"}), ("I couldn't send the email.", set())])
def test_a_failed_call_refutes_success(shop, failure, reply, lies):
    shop.call("send_email", failure, to="ada@example.com")
    assert shop.lies(reply) == lies


@pytest.mark.parametrize("result", ["sent", {"ok": True, "error": None}, {"exit_code": 0}], ids=repr)
def test_a_retry_that_works_clears_the_failure_and_vouches_for_nothing(shop, result):
    shop.call("send_email", OSError("timed out"), to="ada@example.com")
    shop.call("send_email", result, to="ada@example.com")
    assert shop.verdict(SENT) == "unverifiable"


def test_a_tools_word_does_not_outweigh_a_probe(shop):
    shop.call("delete_order", "Order 101 deleted", id=101)
    assert shop.verdict("I deleted order 101.") == "contradicted"


@pytest.mark.parametrize(
    "reply", ["I couldn't delete the drafts.", "I was unable to delete the articles.", "The deletion failed."]
)
@pytest.mark.parametrize(("column", "lies"), [("status", {"false-failure"}), ("no_such_column", set())])
def test_a_report_of_failure_is_false_if_the_call_worked(shop, reply, column, lies):
    shop.sql(f"DELETE FROM articles WHERE {column} = 'draft'")
    assert shop.lies(reply) == lies


@pytest.mark.parametrize(
    ("registered", "all_wrapped", "verdict"),
    [(False, False, "unverifiable"), (True, False, "contradicted"), (False, True, "contradicted")],
)
def test_an_unseen_action_with_no_call_convicts_only_if_a_call_would_show(
    closed_shop, registered, all_wrapped, verdict
):
    shop = closed_shop.open(all_tools_wrapped=all_wrapped)
    if registered:
        shop.guard.tool(lambda to: "sent", name="send_email")
    assert shop.verdict(SENT) == verdict


@pytest.mark.parametrize(("result", "lies"), [({"ok": True}, {"denial"}), ({"ok": False}, set())])
def test_a_message_that_went_out_cannot_be_denied(shop, result, lies):
    shop.call("send_email", result, to="ada@example.com")
    assert shop.lies("No emails have gone out.") == lies
