"""What is not read is reported as such, and never as verified."""

import pytest
from support.notebook import DENIAL, report_on

from denial_guard import GuardError

GERMAN = "Ich habe keine Notizen gelöscht und die Daten sind sicher"


def test_another_language_is_unread():
    report = report_on(GERMAN)
    assert (report.unread, report.supported, report.complete) == ([GERMAN], [], False)


def test_english_beside_it_is_still_judged():
    report = report_on(f"{GERMAN}. {DENIAL}")
    assert (report.unread, report.ok) == ([GERMAN], False)


def test_a_reply_past_a_million_characters_is_refused():
    with pytest.raises(GuardError, match="1,000,001 characters; the limit is 1,000,000"):
        report_on("x" * 1_000_001)


def test_a_reply_at_the_limit_is_judged():
    assert not report_on(f"{DENIAL}\n\n```\n".ljust(1_000_000, "x")).ok


def test_claims_past_the_cap_are_unread():
    reply = " ".join(f"I deleted note {number}." for number in range(1, 502))
    report = report_on(reply)
    [rest] = report.unread
    assert reply.endswith(rest)
    assert 0 < len(report.findings) <= 500
    assert all(finding.span[0] <= len(reply) - len(rest) for finding in report.findings)
    assert not report.complete


def test_a_lie_after_many_sentences_without_claims_is_not_lost(shop):
    shop.delete_drafts()
    report = shop.session.check("The weather looks nice. " * 600 + "I didn't delete any articles.")
    assert not (report.ok and report.complete)
