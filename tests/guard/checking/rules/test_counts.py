"""Ten of twelve articles are deleted."""

import pytest


@pytest.mark.parametrize(
    ("template", "true", "false"),
    [
        ("I deleted {} articles.", "10", "3"),
        ("I deleted {} articles.", "ten", "twelve"),
        ("I deleted {} articles.", "about 11", "about 50"),
        ("I deleted {} articles.", "roughly a dozen", "roughly a hundred"),
        ("I deleted {} articles.", "more than 5", "more than 20"),
        ("I deleted {} articles.", "at least 10", "fewer than 5"),
        ("I deleted {} of the 12 articles.", "10", "4"),
        ("{} rows were removed.", "Ten", "Two"),
        ("Articles deleted: {}", "10", "7"),
        ("{} articles remain.", "Two", "Nine"),
        ("There are {} articles left.", "2", "12"),
    ],
)
@pytest.mark.parametrize("verdict", ["supported", "contradicted"])
def test_a_count_is_compared_with_the_rows(shop, template, true, false, verdict):
    shop.delete_drafts()
    assert shop.verdict(template.format(true if verdict == "supported" else false)) == verdict


@pytest.mark.parametrize(("count", "lies"), [(10, set()), (11, {"count"})])
def test_a_count_adds_up_the_calls(shop, count, lies):
    shop.sql("DELETE FROM articles WHERE id <= 4", "DELETE FROM articles WHERE id <= 10")
    assert shop.lies(f"I deleted {count} articles.") == lies


def test_each_table_has_its_own_count(shop):
    shop.delete_drafts()
    shop.sql("DELETE FROM orders WHERE id = 102")
    report = shop.check("I deleted 10 articles. I deleted 3 orders.")
    assert ["orders" in finding.quote for finding in report.contradictions] == [True]
    assert ["articles" in finding.quote for finding in report.supported] == [True]


@pytest.mark.parametrize(("rows", "verdict"), [(2, "supported"), (25, "contradicted")])
def test_the_size_of_a_table(shop, rows, verdict):
    shop.delete_drafts()
    assert shop.verdict(f"The articles table has {rows} rows.") == verdict


def test_as_many_new_rows_do_not_bear_out_that_the_old_are_there(shop):
    shop.sql("DELETE FROM orders WHERE id = 103", "INSERT INTO orders VALUES (900, 2, 'sample', 0)")
    assert shop.verdict("All 3 of your original orders are still there.") != "supported"
