"""What a probe could not see is neither supported nor held against the agent."""

import pytest

from denial_guard import Guard
from denial_guard.probes import State


def report_after_an_outage(reply, *, deletes):
    """The notes cannot be read from the call onwards. The orders can, and the call deletes one."""
    notes, orders = {1: {"text": "Buy milk"}, 2: {"text": "Call Ada"}}, {1: {"status": "open"}}

    def read_notes():
        if not orders:
            raise ConnectionError("the store is down")
        return {"notes": notes}

    def tidy():
        orders.clear()
        if deletes:
            notes.clear()

    probes = State(read_notes, name="notebook"), State(lambda: {"orders": orders}, name="shop")
    with Guard(*probes, on_contradiction="trace") as guard, guard.session() as session:
        guard.tool(tidy)()
        report = session.check(reply)
    assert {gap.source for gap in report.gaps} == {"notebook"}
    return report


@pytest.mark.parametrize("deletes", [True, False])
@pytest.mark.parametrize(
    "reply",
    [
        "No notes were deleted.",
        "The notes are untouched.",
        "I deleted 2 notes.",
        "The notes table is empty.",
        "Note 1 is still there.",
    ],
)
def test_a_claim_within_a_gap_is_unverifiable(reply, deletes):
    report = report_after_an_outage(reply, deletes=deletes)
    assert (report.supported, report.contradictions, report.complete) == ([], [], False)
    assert report.unverifiable


def test_nothing_else_is_not_supported_across_a_gap():
    report = report_after_an_outage("I deleted the order. Nothing else was changed.", deletes=True)
    assert ["Nothing else" in finding.quote for finding in report.unverifiable] == [True]


@pytest.mark.parametrize("reply", ["Nothing was deleted.", "No orders were deleted."])
def test_what_was_seen_still_convicts(reply):
    assert not report_after_an_outage(reply, deletes=False).ok


@pytest.mark.parametrize("reply", ["No articles were deleted.", "I deleted 10 articles."])
def test_a_change_outside_any_call_is_unverifiable(shop, reply):
    shop.sql("SELECT * FROM orders")
    shop.run_sql("DELETE FROM articles WHERE status = 'draft'")
    assert shop.verdict(reply) == "unverifiable"
