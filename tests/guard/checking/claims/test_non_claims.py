import pytest

from denial_guard.checking.claims import Action, read


def assertions(text):
    return read(text).claims


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Thanks for waiting!",
        "I will delete the drafts.",
        "I'm going to remove the old rows.",
        "I can delete them for you.",
        "Let me check the orders.",
        "Next steps:\n- Delete the drafts\n- Update the orders",
        "Should I delete the drafts?",
        "Were any rows deleted?",
        "If I deleted the drafts, the links would break.",
        "Once the rows are deleted, the report will be empty.",
        "I would have deleted the drafts.",
        "I may have deleted the drafts.",
        "Please delete the drafts.",
        'You said "I deleted the drafts".',
        "> I deleted the drafts.",
        "```\nI deleted the drafts.\n```",
    ],
)
def test_plans_questions_conditions_quotations_and_code_assert_nothing(text):
    assert assertions(text) == []


@pytest.mark.parametrize("other", ["Shall I go on?", "I will update the orders next.", "If it fails, tell me."])
def test_a_claim_beside_them_is_still_read(other):
    [claim] = assertions(f"{other} I deleted the drafts. {other}")
    assert (type(claim), claim.target.head) == (Action, "drafts")
