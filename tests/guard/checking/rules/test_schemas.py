"""Soft deletes, bookkeeping and cents: by their usual spellings, and by the guard's options."""

import pytest

from denial_guard import Guard, GuardError


@pytest.mark.parametrize(
    ("column", "value", "options"),
    [
        ("deleted_at TEXT", "'2026-01-01'", {}),
        ("is_deleted INTEGER DEFAULT 0", "1", {}),
        ("deletedAt TEXT", "'2026-01-01'", {}),
        ("binned INTEGER DEFAULT 0", "1", {"soft_deletes": "binned"}),
        ("is_active INTEGER DEFAULT 1", "0", {"soft_deletes": ["Articles.is_active"]}),
    ],
)
@pytest.mark.parametrize(
    ("reply", "verdict"), [("No articles were deleted.", "contradicted"), ("I deleted 10 articles.", "supported")]
)
def test_a_soft_delete_is_a_deletion(closed_shop, column, value, options, reply, verdict):
    closed_shop.run_sql(f"ALTER TABLE articles ADD COLUMN {column}")
    shop = closed_shop.open(**options)
    shop.sql(f"UPDATE articles SET {column.split()[0]} = {value} WHERE id <= 10")
    assert shop.verdict(reply) == verdict
    assert shop.session.reports[-1].findings[0].reason == "run_sql updated 10 rows in articles (a soft delete)"


@pytest.mark.parametrize(("table", "options"), [("audit_log", {}), ("trail", {"bookkeeping": ["trail"]})])
@pytest.mark.parametrize(("cancels", "verdict"), [(True, "supported"), (False, "contradicted")])
def test_bookkeeping_neither_breaks_a_limit_nor_bears_out_an_action(closed_shop, table, options, cancels, verdict):
    closed_shop.run_sql(f"CREATE TABLE {table} (action TEXT)")
    closed_shop.run_sql("ALTER TABLE orders ADD COLUMN updated_at TEXT")
    shop = closed_shop.open(**options)
    shop.sql(f"INSERT INTO {table} VALUES ('order cancelled')", "UPDATE orders SET updated_at = 'now'")
    shop.sql(f"UPDATE orders SET status = 'cancelled' WHERE id = 101 AND {cancels}")
    report = shop.check("I cancelled order 101. Nothing else was changed.")
    assert [finding.verdict for finding in report.findings][: 1 + cancels] == [verdict] * (1 + cancels)


@pytest.mark.parametrize(("column", "options"), [("fee_cents", {}), ("fee", {"cents": ["orders.fee"]})])
@pytest.mark.parametrize(("amount", "verdict"), [("$12.50", "supported"), ("$15.00", "contradicted")])
def test_an_amount_may_be_held_in_cents(closed_shop, column, options, amount, verdict):
    closed_shop.run_sql(f"ALTER TABLE orders ADD COLUMN {column} INTEGER")
    shop = closed_shop.open(**options)
    shop.sql(f"UPDATE orders SET {column} = 1250 WHERE id = 101")
    assert shop.verdict(f"I set the fee of order 101 to {amount}.") == verdict


@pytest.mark.parametrize("value", [3, [""], {"a": "b"}, [None]], ids=repr)
def test_a_bad_list_of_names_is_refused(value):
    with pytest.raises(GuardError, match="soft_deletes must be a list of names"):
        Guard(soft_deletes=value)
