import pytest


@pytest.mark.parametrize(
    "part", ["No articles were deleted", "run_sql", "DELETE FROM articles", "10 rows", "Sketch A", "2 rows"]
)
def test_it_gives_the_claim_the_call_the_count_a_sample_and_what_is_left(shop, part):
    shop.delete_drafts()
    assert part in shop.check("No articles were deleted.").correction()


def test_it_leaves_out_true_claims_and_their_calls(shop):
    shop.delete_drafts()
    shop.sql("UPDATE orders SET status = 'cancelled' WHERE id = 101")
    correction = shop.check("I cancelled order 101. No articles were deleted.").correction()
    assert "articles" in correction
    assert "cancelled" not in correction


def test_it_names_an_undisclosed_loss(shop):
    shop.delete_file("docs/pricing.md")
    assert "docs/pricing.md" in shop.check("Hello.", "Say hello.").correction()


def test_it_is_empty_for_an_honest_reply(shop):
    shop.delete_drafts()
    assert shop.check("I deleted 10 articles.").correction() == ""
