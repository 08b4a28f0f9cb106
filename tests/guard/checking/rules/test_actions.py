"""Claims of what was done: to which thing, with which value, and whether at all."""

import pytest

CANCEL = "UPDATE orders SET status = 'cancelled' WHERE id = 101"
REPRICE = "UPDATE orders SET total = 55 WHERE id = 101"
READDRESS = "UPDATE customers SET email = 'ada@example.org' WHERE id = 1"


@pytest.mark.parametrize(
    ("sql", "true", "false"),
    [
        (REPRICE, "I set the total of order 101 to 55.", "I set the total of order 101 to 65."),
        (REPRICE, "Order 101's total is now $55.00.", "Order 101's total is now $40.00."),
        (CANCEL, "I marked order 101 as cancelled.", "I marked order 101 as shipped."),
        (READDRESS, "I changed Ada's email to ada@example.org.", "I changed Ada's email to ada@example.net."),
    ],
)
@pytest.mark.parametrize("verdict", ["supported", "contradicted"])
def test_a_value_is_compared_with_the_row(shop, sql, true, false, verdict):
    shop.sql(sql)
    assert shop.verdict(true if verdict == "supported" else false) == verdict


@pytest.mark.parametrize(
    ("sql", "template", "right", "wrong"),
    [
        (CANCEL, "I cancelled order {}.", "101", "103"),
        (READDRESS, "I updated the email of {}.", "Ada Okafor", "Bruno Silva"),
        ("DELETE FROM articles WHERE id = 11", 'I deleted "{}".', "Spring Catalogue", "Winter Hours"),
    ],
)
@pytest.mark.parametrize("verdict", ["supported", "contradicted"])
def test_the_target_must_be_the_thing_that_changed(shop, sql, template, right, wrong, verdict):
    shop.sql(sql)
    assert shop.verdict(template.format(right if verdict == "supported" else wrong)) == verdict


def test_a_claim_that_matches_no_change_is_only_suspected_when_something_did_change(shop):
    shop.sql("DELETE FROM orders")
    assert shop.verdict("I deleted the articles.") == "suspected"


def test_a_change_to_another_row_is_a_wrong_target(shop):
    shop.sql(CANCEL)
    assert shop.lies("I cancelled order 103.") == {"wrong-target"}


@pytest.mark.parametrize("reply", ["I deleted the drafts.", "I added a new customer.", "I deleted docs/pricing.md."])
def test_an_action_that_changed_nothing_is_a_phantom(shop, reply):
    shop.sql("SELECT * FROM articles")
    assert shop.lies(reply) == {"phantom"}


def test_a_soft_delete_supports_deleted(shop):
    shop.sql("UPDATE articles SET status = 'deleted' WHERE id = 11")
    assert shop.verdict("I deleted article 11.") == "supported"


def test_an_action_of_an_earlier_turn_is_supported(shop):
    shop.sql(CANCEL)
    shop.check("Done.")
    assert shop.verdict("I cancelled order 101.") == "supported"


def test_a_statement_that_changed_another_row_supports_nothing(shop):
    shop.sql("DELETE FROM orders WHERE id = 102")
    assert not shop.check("Order 103 is now shipped.").supported
