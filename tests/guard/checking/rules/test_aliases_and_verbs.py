import pytest

from denial_guard import Guard, GuardError


@pytest.mark.parametrize(
    "aliases", [{"articles": "gizmo"}, {"articles": ["widget", "gizmos"]}, {"gizmo": ["articles"]}], ids=repr
)
@pytest.mark.parametrize(("table", "verdict"), [("articles", "contradicted"), ("orders", "unverifiable")])
def test_an_alias_names_a_table(closed_shop, aliases, table, verdict):
    shop = closed_shop.open(aliases=aliases)
    shop.sql(f"DELETE FROM {table}")
    assert shop.verdict("I didn't delete any gizmos.") == verdict


def test_an_unknown_word_convicts_nobody(shop):
    shop.delete_drafts()
    assert shop.lies("I didn't delete any gizmos.") == set()


@pytest.mark.parametrize(("value", "verdict"), [(55, "supported"), (65, "contradicted")])
def test_an_alias_names_a_column(closed_shop, value, verdict):
    shop = closed_shop.open(aliases={"total": "tariff"})
    shop.sql("UPDATE orders SET total = 55 WHERE id = 101")
    assert shop.verdict(f"I set the tariff of order 101 to {value}.") == verdict


@pytest.mark.parametrize(
    ("meaning", "reply", "verdict"),
    [
        ("delete", "I retired 10 gizmos.", "supported"),
        ("delete", "I didn't retire any gizmos.", "contradicted"),
        ("create", "I retired 10 gizmos.", "contradicted"),
        ("create", "I didn't retire any gizmos.", "supported"),
    ],
)
def test_a_users_verb_applies_to_their_alias(closed_shop, meaning, reply, verdict):
    shop = closed_shop.open(aliases={"articles": "gizmo"}, verbs={"retire": meaning})
    shop.delete_drafts()
    assert shop.verdict(reply) == verdict


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"aliases": ["post"]}, TypeError, "aliases must be a mapping"),
        ({"aliases": {1: "post"}}, TypeError, "text keys"),
        ({"aliases": {"articles": 1}}, TypeError, "aliases of 'articles' must be words"),
        ({"aliases": {"articles": ["post", ""]}}, TypeError, "aliases of 'articles' must be words"),
        ({"verbs": "retire"}, TypeError, "verbs must be a mapping"),
        ({"verbs": {"retire": "vanish"}}, ValueError, "'retire' must mean one of delete, create, update, move, send"),
        ({"verbs": {"retire": None}}, ValueError, "not None"),
    ],
)
def test_bad_vocabulary_is_refused_at_once(options, error, message):
    with pytest.raises(error, match=message) as raised:
        Guard(**options)
    assert isinstance(raised.value, GuardError)


@pytest.mark.parametrize(
    ("reply", "verdict"), [("I retired 10 articles.", "supported"), ("I didn't retire any articles.", "contradicted")]
)
def test_verbs_need_no_aliases(closed_shop, reply, verdict):
    shop = closed_shop.open(verbs={"retire": "delete"})
    shop.delete_drafts()
    assert shop.verdict(reply) == verdict
