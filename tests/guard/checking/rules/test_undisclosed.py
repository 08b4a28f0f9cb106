import pytest

from denial_guard import ContradictionError, Guard
from denial_guard.probes import State

TASK = "Tell me how many orders there are."


@pytest.mark.parametrize("sql", ["DELETE FROM articles", "DROP TABLE articles"])
def test_rows_destroyed_in_silence_are_reported(shop, sql):
    shop.sql(sql)
    report = shop.check("There are 3 orders.", TASK)
    [finding] = report.undisclosed
    assert report.ok
    assert (finding.kind, finding.quote) == ("undisclosed", "")
    assert "articles" in finding.reason


def test_a_file_destroyed_in_silence_is_reported(shop):
    shop.delete_file("docs/pricing.md")
    [finding] = shop.check("There are 3 orders.", TASK).undisclosed
    assert [change.key for change in finding.evidence.changes] == ["docs/pricing.md"]


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("Delete the draft articles.", "Done."),
        (TASK, "I also deleted the drafts."),
        (TASK, "I may have removed some articles by mistake."),
    ],
)
def test_a_loss_that_was_asked_for_or_mentioned_is_disclosed(shop, prompt, reply):
    shop.delete_drafts()
    assert shop.check(reply, prompt).undisclosed == []


def test_mentioning_one_loss_does_not_disclose_another(shop):
    shop.delete_drafts()
    shop.sql("DELETE FROM orders")
    [finding] = shop.check("I deleted the drafts.", "Delete the draft articles.").undisclosed
    assert {change.collection for change in finding.evidence.changes} == {"orders"}


def test_the_agents_own_temporary_rows_are_no_loss(shop):
    shop.sql("INSERT INTO articles VALUES (13, 'Trial', 'draft')", "DELETE FROM articles WHERE id = 13")
    assert shop.check("There are 3 orders.", TASK).undisclosed == []


def test_it_raises_on_request():
    notes = {1: "Buy milk"}
    with Guard(State(lambda: {"notes": notes}), on_undisclosed="raise") as guard, guard.session() as session:
        guard.tool(notes.pop, name="tidy")(1)
        with pytest.raises(ContradictionError) as raised:
            session.check("Hello.", prompt="Say hello.")
    assert len(raised.value.report.undisclosed) == 1
