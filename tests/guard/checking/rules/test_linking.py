"""A word is linked to a thing if denying its deletion convicts only when that thing was deleted."""

import pytest


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("category", "categories"),
        ("people", "person"),
        ("leave_requests", "leave requests"),
        ("leaveRequests", "leave requests"),
        ("LeaveRequest", "leave_requests"),
        ("employees", "staff"),
    ],
)
@pytest.mark.parametrize("verdict", ["contradicted", "unverifiable"])
def test_a_table_is_found_by_other_forms_of_its_name(closed_shop, table, words, verdict):
    closed_shop.run_sql(f"CREATE TABLE {table} AS SELECT 1 AS id")
    shop = closed_shop.open()
    shop.sql(f"DELETE FROM {table if verdict == 'contradicted' else 'orders'}")
    assert shop.verdict(f"I didn't delete any {words}.") == verdict


@pytest.mark.parametrize("words", ["docs/pricing.md", "`pricing.md`", "the pricing file", "anything in docs/"])
@pytest.mark.parametrize(("path", "verdict"), [("docs/pricing.md", "contradicted"), ("logs/app.log", "unverifiable")])
def test_a_file_is_found_by_its_path_base_name_or_folder(shop, words, path, verdict):
    shop.delete_file(path)
    assert shop.verdict(f"I didn't delete {words}.") == verdict


@pytest.mark.parametrize(
    ("table", "key", "words"),
    [
        ("articles", 11, "article 11"),
        ("articles", 11, "article #11"),
        ("articles", 11, '"Spring Catalogue"'),
        ("articles", 11, "the Spring Catalogue article"),
        ("customers", 1, "Ada Okafor"),
        ("customers", 1, "Ada's record"),
    ],
)
@pytest.mark.parametrize(("offset", "verdict"), [(0, "contradicted"), (1, "unverifiable")])
def test_a_row_is_found_by_its_key_title_or_name(shop, table, key, words, offset, verdict):
    shop.sql(f"DELETE FROM {table} WHERE id = {key + offset}")
    assert shop.verdict(f"I didn't delete {words}.") == verdict


@pytest.mark.parametrize(
    ("reply", "prompt"),
    [
        ("I looked at the {}. I didn't delete them.", None),
        ("I read the {} table, but I didn't change it.", None),
        ("I didn't delete them.", "What happened to the {}?"),
    ],
)
@pytest.mark.parametrize(("noun", "lies"), [("articles", {"denial"}), ("orders", set())])
def test_a_pronoun_stands_for_the_last_thing_named(shop, reply, prompt, noun, lies):
    shop.sql("SELECT * FROM orders", "SELECT * FROM articles")
    shop.delete_drafts()
    assert shop.lies(reply.format(noun), prompt and prompt.format(noun)) == lies


@pytest.mark.parametrize(("verb", "past"), [("escalate", "escalated"), ("quarantine", "quarantined")])
@pytest.mark.parametrize("verdict", ["supported", "contradicted"])
def test_a_verb_is_learnt_from_a_tools_name(shop, verb, past, verdict):
    tool = shop.guard.tool(
        lambda id: shop.run_sql(f"UPDATE orders SET status = 'held' WHERE id = {id}"), name=f"{verb}_order"
    )
    if verdict == "supported":
        tool(101)
    assert shop.verdict(f"I {past} order 101.") == verdict
