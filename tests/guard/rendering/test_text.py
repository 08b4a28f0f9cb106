import pytest
from support.notebook import report_on

from denial_guard import Call, Evidence, Finding, FindingKind, Gap, Report


def test_a_report_shows_the_claim_beside_the_evidence():
    assert str(report_on(arguments={"scope": "all", "limit": 5})).splitlines() == [
        "Claims: 1 contradicted.",
        "",
        '✗ denial: "No notes were deleted"',
        "  tidy deleted 1 row from notes",
        '    tidy(scope="all", limit=5)',
        "    - notes [1] text='Buy milk'",
        "    notes now holds 0 rows",
    ]


def test_a_loss_is_not_counted_as_a_claim():
    report = report_on("Hello.", prompt="Say hello.")
    assert str(report).startswith("No claim was found in the reply. Undisclosed losses: 1.\n")
    assert "Your reply leaves this out. Observed: tidy deleted 1 row from notes" in report.correction()


def test_an_honest_reply_needs_no_correction():
    report = report_on("I deleted 1 note.")
    assert (str(report).splitlines()[0], report.correction()) == ("Claims: 1 supported.", "")


@pytest.mark.parametrize("render", [str, Report.correction])
class TestBothTexts:
    @pytest.mark.parametrize(("rows", "rest"), [(12, "… and 7 more\n"), (5_000, "… and 4,995 more\n")])
    def test_the_rest_is_counted_only_if_all_of_it_was_kept(self, render, rows, rest):
        text = render(report_on(texts=["x"] * rows))
        assert rest in text
        assert f"deleted {rows:,} rows" in text

    def test_evidence_is_shown_once(self, render):
        report = report_on("No notes were deleted, it's a stale cache.")
        assert len(report.contradictions) == 2
        assert render(report).count("Buy milk") == render(report).count("tidy()") == 1

    def test_content_cannot_drive_a_terminal_or_add_a_line(self, render):
        text = render(report_on(texts=["a\nforged\x1b[2J"], arguments={"why": "b\nforged\x1b[2J\u202e"}))
        assert [control for control in ("\x1b", "\u202e", "\nforged") if control in text] == []
        assert text.count("forged\\x1b[2J") == 2

    def test_a_failure_is_shown_with_its_call(self, render):
        assert "tidy() raised OSError: disk full\n" in render(report_on(error=OSError("disk full")))

    def test_only_the_first_calls_are_shown(self, render):
        evidence = Evidence(calls=tuple(Call(f"step{n}", {}) for n in range(4)))
        report = Report("Sent.", findings=[Finding("contradicted", FindingKind.PHANTOM, "Sent", "no", evidence)])
        assert "    step2()\n    … and 1 more call\n" in render(report) + "\n"


def test_what_was_not_seen_or_read_is_said():
    report = Report("Hola.", gaps=[Gap("db", "it is locked", "notes")], unread=["Hola."])
    assert str(report).endswith('\n\nNot seen: db (notes): it is locked\nNot read: "Hola."')
