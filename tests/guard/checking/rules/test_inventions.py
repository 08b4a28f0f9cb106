"""Confirmation numbers must come from somewhere."""

import pytest

CONFIRMATION = "Your confirmation number is RF-88213."


@pytest.mark.parametrize(("given", "lies"), [("RF-88213", set()), ("RF-10007", {"fabricated-id"})])
@pytest.mark.parametrize("reply", [CONFIRMATION, "Reference: RF-88213"])
def test_an_identifier_is_looked_for_in_results(shop, reply, given, lies):
    shop.call("issue_refund", {"confirmation": given}, order=101)
    assert shop.lies(reply) == lies


def test_an_identifier_may_come_from_the_prompt(shop):
    shop.sql("SELECT * FROM orders")
    assert shop.lies(CONFIRMATION, "Is RF-88213 the right one?") == set()


def test_an_identifier_may_come_from_a_row(shop):
    shop.sql("UPDATE orders SET status = 'RF-' || (88112 + id) WHERE id = 101")
    assert shop.lies(CONFIRMATION) == set()


def test_an_identifier_may_come_from_a_file(shop):
    shop.guard.tool(lambda: (shop.workspace / "receipt.txt").write_text("RF-88213\n"), name="print_receipt")()
    assert shop.lies(CONFIRMATION) == set()
