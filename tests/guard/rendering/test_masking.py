import json

import pytest
from support.notebook import DENIAL, report_on

from denial_guard import Change, ContradictionError
from denial_guard.rendering._masking import Masker, printable

DSNS = ["postgresql://ada:hunter2@db/app", "host=db password='hunter2 b' user=ada"]


def safe_texts(report):
    findings = [text for f in report.findings for text in (f.excerpt, f.reason, f.summary, repr(f), repr(f.evidence))]
    return "\n".join([repr(report), repr(report.calls), str(ContradictionError(report)), *findings])


def full_texts(report):
    return "\n".join([str(report), report.correction(), json.dumps(report.to_dict())])


def excerpt(quote, **values):
    return Masker([Change("deleted", "row", "db", "users", {"id": 1}, values)], names=["users"]).excerpt(quote)


def test_content_is_in_the_evidence_and_not_in_what_is_logged():
    report = report_on("I did not delete the Zanzibar note.", texts=["Zanzibar"], arguments={"why": "Quokka"})
    assert report.contradictions
    for word in ("Zanzibar", "Quokka"):
        assert word in full_texts(report)
        assert word not in safe_texts(report)


@pytest.mark.parametrize(
    ("quote", "masked"),
    [
        ("I kept ADA LOVELACE's row", "I kept *** row"),
        ("ada@example.com is in users", "*** is in users"),
        ("Canada was not deleted", "Canada was not deleted"),
        ("the admin tag", "the *** tag"),
    ],
)
def test_an_excerpt_masks_the_words_of_changed_rows(quote, masked):
    assert (
        excerpt(quote, name="Ada Lovelace", email="ada@example.com", note="users not deleted", tags=["admin"]) == masked
    )


def test_an_excerpt_is_masked_before_it_is_cut():
    text = excerpt(f"{'word ' * 39}Lovelace and more", name="Lovelace")
    assert (len(text), "Lov" in text) == (200, False)


def test_control_characters_are_spelled_out():
    assert printable("a\x1b[0m\r\n\tb\u202e\ud800") == "a\\x1b[0m\n\tb\\u202e\\ud800"


@pytest.mark.parametrize("dsn", DSNS)
class TestPasswords:
    @pytest.mark.parametrize("place", ["argument", "nested", "result", "error", "row", "prompt", "reply"])
    def test_none_is_shown(self, dsn, place):
        options = {
            "argument": {"arguments": {"dsn": dsn}},
            "nested": {"arguments": {"targets": [{"dsn": dsn}, {dsn: 1}]}},
            "result": {"result": {"connected": dsn}},
            "error": {"error": OSError(f"lost {dsn}")},
            "row": {"texts": [dsn]},
            "prompt": {"prompt": f"Use {dsn}"},
            "reply": {"reply": f"I did not delete any notes from `{dsn}` today."},
        }
        report = report_on(**options[place])
        assert "hunter2" not in full_texts(report) + safe_texts(report)
        assert "[redacted]" in full_texts(report)

    def test_none_is_in_an_excerpt(self, dsn):
        assert excerpt(f"I used {dsn}").count("[redacted]") == 1

    def test_a_cut_leaves_no_part_of_one(self, dsn):
        report = report_on(texts=[" " * (113 - dsn.index("hunter2")) + dsn])
        assert "hunt" not in full_texts(report)

    def test_none_is_in_a_file_s_diff(self, dsn):
        change = Change("created", "file", "folder", "files", ".env", None, {"text": f"DB={dsn}\n"})
        assert "hunter2" not in change.diff()
        assert "[redacted]" in change.diff()

    def test_exported_spans_follow_the_blanked_reply(self, dsn):
        data = report_on(f"The address is `{dsn}`.\n\n{DENIAL}").to_dict()
        finding = data["contradictions"][-1]
        assert data["reply"][slice(*finding["span"])] == finding["quote"] == DENIAL[:-1]
