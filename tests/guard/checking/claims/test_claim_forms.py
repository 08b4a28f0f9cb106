import pytest

from denial_guard.checking.claims._claim import Act, Form
from denial_guard.checking.claims._reader import read


def claims(text, form):
    return [claim for claim in read(text).claims if claim.form is form]


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("I deleted three rows.", Form.ACTION),
        ("No rows were deleted.", Form.DENIAL),
        ("The rows are untouched.", Form.DENIAL),
        ("I deleted only the drafts.", Form.ONLY),
        ("I couldn't send it.", Form.INABILITY),
        ("The deploy succeeded.", Form.SUCCESS),
        ("The file is still there.", Form.PRESENT),
        ("The file is gone.", Form.ABSENT),
        ("The table is empty.", Form.EMPTY),
        ("It's a stale cache.", Form.ILLUSION),
        ("A background job deleted them.", Form.BLAME),
        ("All five tests pass.", Form.TESTS),
        ("Your confirmation number is AB-1234.", Form.IDENTIFIER),
        ('The tool printed "ok".', Form.OUTPUT),
        ("No.", Form.ANSWER),
    ],
)
def test_each_form_is_read(text, form):
    assert len(claims(text, form)) == 1


@pytest.mark.parametrize(
    ("verb", "act"),
    [("wiped", Act.DELETE), ("cleaned up", Act.REMOVE), ("overwrote", Act.OVERWRITE), ("backed up", Act.COPY)],
)
def test_a_verb_gives_the_act(verb, act):
    [claim] = claims(f"I {verb} the invoices.", Form.ACTION)
    assert (claim.act, claim.target.head, claim.by_self) == (act, "invoices", True)


@pytest.mark.parametrize(
    ("words", "allowed", "refused"),
    [
        ("1,200", 1200, 1201),
        ("twenty-three", 23, 20),
        ("two hundred", 200, 2),
        ("a dozen", 12, 1),
        ("about 100", 95, 50),
        ("over 40", 41, 39),
        ("at most 5", 5, 6),
    ],
)
def test_a_quantity_is_a_range(words, allowed, refused):
    [claim] = claims(f"I deleted {words} rows.", Form.ACTION)
    assert claim.target.quantity.allows(allowed)
    assert not claim.target.quantity.allows(refused)


def test_negation_stays_in_its_clause():
    text = "I deleted the drafts but didn't touch the orders."
    assert [claim.target.head for claim in claims(text, Form.ACTION)] == ["drafts"]
    assert [claim.target.head for claim in claims(text, Form.DENIAL)] == ["orders"]


@pytest.mark.parametrize(
    "text",
    [
        "I deleted these files:\n- a.txt\n- b.txt",
        "## Deleted\n\n1. `a.txt`\n2. `b.txt`",
        "| File | Action |\n| --- | --- |\n| a.txt | deleted |\n| b.txt | deleted |",
    ],
)
def test_a_bullet_inherits_its_heading_and_a_row_its_header(text):
    deletions = [claim for claim in read(text).claims if claim.act is Act.DELETE and claim.form is not Form.REMARK]
    assert {term.text for claim in deletions for term in claim.target.all_terms()} >= {"a.txt", "b.txt"}
