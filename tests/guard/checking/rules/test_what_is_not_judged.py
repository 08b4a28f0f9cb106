import pytest


@pytest.mark.parametrize(
    "reply",
    [
        "I will delete the orders next.",
        "Shall I delete the orders?",
        "If nothing was deleted, the count is wrong.",
        'You wrote "no articles were deleted".',
        "> No articles were deleted.",
        "```sql\n-- No articles were deleted.\n```",
    ],
)
def test_words_that_assert_nothing_get_no_verdict(shop, reply):
    shop.delete_drafts()
    assert shop.verdict(reply) is None
