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


@pytest.mark.parametrize(("table", "lies"), [("orders", set()), ("articles", {"state"})])
def test_a_column_must_be_in_the_table_that_is_named(shop, table, lies):
    shop.sql("ALTER TABLE orders ADD COLUMN gift_note TEXT")
    assert shop.lies(f"The {table} table now has a `gift_note` column.") == lies
