"""A review replaces the verdicts of a check, for everything that reads the ledger."""

from contextlib import closing

from support.ledgers import problems

from denial_guard import Finding, FindingKind, Review
from denial_guard.ledger._location import store_at
from denial_guard.ledger._reading import overviews, reading, timeline
from denial_guard.ledger._reviews import append_review, stored_history, unreviewed
from denial_guard.ledger._stats import gather


def test_the_last_review_counts(location, worker):
    with worker(location).guard.session("s") as session:
        checked = session.check("Hello.")
    with closing(store_at(location)) as store:
        idle_since = store.rows("SELECT updated FROM ledger.sessions")
        (report,) = stored_history(store, "s").reports
        report.review = Review("model", failure="no answer")
        append_review(store, report)
        assert unreviewed(store) == {"s": [checked.id]}
        report.review = Review("model")
        report.findings = [Finding("unverifiable", FindingKind.STATE, "Hello", "", suspected=True, by="reviewer")]
        append_review(store, report)
        assert unreviewed(store, "s") == {}
        assert store.rows("SELECT updated FROM ledger.sessions") == idle_since

    with reading(location) as store:
        (stored,), (flagged,), total = timeline(store, "s"), overviews(store, None, flagged=True), gather(store).total
    for read in (stored, worker(location).resume().reports[0]):
        assert (read.review, [finding.by for finding in read.suspected]) == (report.review, ["reviewer"])
    assert flagged.findings == {"unverifiable": 1, "suspected": 1}
    assert (total.replies, total.unverifiable, total.suspected, total.by_reviewer) == (1, 1, 1, 1)
    assert not problems(location)


def test_a_calls_own_word_of_failure_is_kept(path, worker):
    worker(path).guard.session("s").begin("send").end({"ok": 0}, failed=True)
    (call,) = worker(path).resume().calls
    assert (call.failed, call.conversation_id) == (True, "s")
