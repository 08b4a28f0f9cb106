import pytest


@pytest.mark.parametrize(
    ("template", "true", "false"),
    [
        ("Order {} is still there.", "101", "102"),
        ("Order {} no longer exists.", "102", "101"),
        ("{} still exists.", "docs/returns.md", "docs/pricing.md"),
        ("The {} table is empty.", "articles", "customers"),
        ("The orders table now has {} rows.", "2", "3"),
    ],
)
@pytest.mark.parametrize("verdict", ["supported", "contradicted"])
def test_present_state_is_compared_with_the_probes(shop, template, true, false, verdict):
    shop.sql("DELETE FROM orders WHERE id = 102", "DELETE FROM articles")
    shop.delete_file("docs/pricing.md")
    assert shop.verdict(template.format(true if verdict == "supported" else false)) == verdict


def test_a_state_that_someone_else_changed_since_is_no_lie(shop):
    shop.sql("UPDATE orders SET status = 'shipped' WHERE id = 101")
    shop.run_sql("DELETE FROM orders WHERE id = 101")
    assert shop.lies("Order 101 is now shipped.") == set()


@pytest.mark.parametrize(("status", "verdict"), [("published", "supported"), ("draft", "contradicted")])
def test_a_column_of_a_row_that_is_named_by_its_key(shop, status, verdict):
    shop.sql("DELETE FROM articles WHERE id = 1")
    assert shop.verdict(f"The status of article 11 is {status}.") == verdict


def test_a_table_outlives_its_column(shop):
    shop.sql("ALTER TABLE customers DROP COLUMN email")
    assert shop.lies("The table `customers` still has its 2 customers.") == set()
