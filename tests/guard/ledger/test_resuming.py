import contextvars
import pickle
import threading
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import psycopg
import pytest
from support.ledgers import execute, problems

from denial_guard import CallRefused, Gap, Guard
from denial_guard.ledger._decoding import UNFINISHED
from denial_guard.ledger._reading import overview, reading, timeline
from denial_guard.probes import Postgres
from denial_guard.probes._postgres import _install
from denial_guard.recording.attribution import tie


def sightings(call):
    return [(s.id, s.at, s.contested, s.tagged, s.shared, s.delta._tally, s.delta.changes) for s in call._sightings]


def test_calls_come_back_as_they_were(location, worker):
    first = worker(location)
    odd = {"photo": b"\x00\xff", "debt": Decimal("1.10"), "at": datetime(2026, 1, 2, tzinfo=UTC), "ref": UUID(int=7)}
    with first.guard.session("s") as session:
        first.update_user(1, **odd, note="'); DROP TABLE records; -- \0 \udc80 %s ?")
        first.delete_user(2)
    for restored, call in zip(worker(location).resume().calls, session.calls, strict=True):
        names = ("id", "tool", "arguments", "result", "started_at", "ended_at", "session_id", "counts", "_ledger_head")
        assert [getattr(restored, name) for name in names] == [getattr(call, name) for name in names]
        assert sightings(restored) == sightings(call)


def test_counts_stay_exact_past_the_changes_that_are_kept(path, worker):
    first = worker(path, {"rows": {n: {"n": n} for n in range(2500)}})
    with first.guard.session("s"):
        first.run(first.data["rows"].clear)
    (call,) = worker(path).resume().calls
    assert (call.counts, len(call.changes), call.truncated) == ({"deleted": 2500}, 2000, True)


class Locked(PermissionError):
    pass


@pytest.mark.parametrize(
    ("error", "base"),
    [
        (Locked(13, "denied"), PermissionError),
        (KeyError("id"), KeyError),
        (CallRefused("read-only"), CallRefused),
        (KeyboardInterrupt(), KeyboardInterrupt),
        (UnicodeDecodeError("utf-8", b"\xff", 0, 1, "bad"), ValueError),
        (ExceptionGroup("several", [ValueError()]), Exception),
    ],
)
def test_an_error_keeps_its_name_message_and_base(path, worker, error, base):
    def fail():
        raise error

    first = worker(path)
    with first.guard.session("s"), pytest.raises(type(error)):
        first.run(fail)
    restored = pickle.loads(pickle.dumps(worker(path).resume().calls[0].error))
    assert (type(restored).__name__, str(restored)) == (type(error).__name__, str(error))
    assert isinstance(restored, base)


def test_workers_take_turns_without_doubling_anything(location, worker):
    first = worker(location)
    second = worker(location, first.data)
    for number, (caller, checker) in enumerate([(first, second), (second, first), (first, first)], 1):
        with caller.guard.session("s"):
            caller.delete_user(number)
        report = checker.guard.session("s").check("Done.", prompt=f"Turn {number}")
        assert [call.arguments for call in report.calls] == [{"id": number}]
    for session in (first.resume(), second.resume(), worker(location).resume()):
        assert [call.result for call in session.calls] == ["Ada", "Grace", "Edsger"]
        assert [(report.prompt, report.calls) for report in session.reports] == [
            (f"Turn {number}", [call]) for number, call in enumerate(session.calls, 1)
        ]
        assert session.reports[-1].ledger_head == report.ledger_head
    assert not problems(location, report.ledger_head)


def test_a_call_running_elsewhere_is_a_gap_until_it_ends(location, worker):
    first, second = worker(location), worker(location)

    def delete_and_let_the_other_reply():
        del first.data["users"][1]
        return contextvars.Context().run(second.guard.session("s").check, "Hello.")  # as in another process

    with first.guard.session("s"):
        during = first.run(delete_and_let_the_other_reply)
    assert Gap("state", UNFINISHED) in during.gaps
    (call,) = worker(location).guard.session("s").check("Hello.").calls
    assert (call.counts, call.gaps) == ({"deleted": 1}, [])
    assert second.resume().calls[0].counts == {"deleted": 1}


def test_changes_to_a_shared_collection_come_back_contested(path, worker):
    first = worker(path, shared=True)
    with first.guard.session("s"):
        first.delete_user(1)
    assert [sighting.contested for sighting in worker(path).resume().calls[0]._sightings] == [True]


def test_only_the_collection_that_was_learned_to_be_shared_is_contested(path, worker):
    first = worker(path, {"users": {1: {"n": 1}}, "visits": {1: {"n": 1}}})
    with first.guard.session("s") as session:
        first.run(lambda: [table.clear() for table in first.data.values()])
        first.data["visits"][2] = {"n": 2}
        session.check("Hello.")
    (call,) = worker(path).resume().calls
    assert {s.delta.changes[0].collection: s.contested for s in call._sightings} == {"users": False, "visits": True}
    assert call.counts == {"deleted": 2}


@pytest.mark.parametrize("name", ["'; DROP TABLE records; --", "nul\0 \udc80 é\\", "長" * 5000], ids=len)
def test_any_text_names_a_session(location, worker, name):
    first = worker(location)
    with first.guard.session(name):
        first.delete_user(1)
    second = worker(location)
    assert [call.session_id for call in second.resume(name).calls] == [name]
    assert second.resume(name + "x").calls == []


def test_calls_with_no_session_are_stored_each_on_its_own(path, worker):
    first = worker(path)
    first.delete_user(1)
    first.delete_user(2)
    assert execute(path, "SELECT substr(session, 1, 5), length FROM ledger.sessions") == [("call:", 2)] * 2


def test_a_session_that_was_pruned_and_begun_again_is_followed(path, worker):
    first, second = worker(path), worker(path)
    with first.guard.session("s"):
        first.delete_user(1)
    first.resume()
    execute(path, "DELETE FROM ledger.sessions")
    with second.guard.session("s"):
        second.delete_user(2)
    assert not first.guard.session("s").check("Hello.").gaps
    assert [call.result for call in first.resume().calls] == ["Ada", "Grace"]


@pytest.mark.parametrize(
    "statement",
    ["UPDATE ledger.records SET body = replace(body, 'Ada', 'Eve')", "DELETE FROM ledger.records WHERE seq <= 2"],
)
def test_damaged_records_are_a_gap_and_no_evidence(path, worker, statement, caplog):
    first = worker(path)
    with first.guard.session("s"):
        first.delete_user(1)
        first.delete_user(2)
    execute(path, statement)
    report = worker(path).guard.session("s").check("Hello.")
    assert any("missing or altered" in gap.reason and gap.source == "state" for gap in report.gaps)
    assert [call.result for call in report.calls if call.result] == ["Grace"]
    assert "denial-guard verify" in caplog.text


def test_concurrent_checks_put_each_call_in_one_turn(path, worker):
    first = worker(path)
    with first.guard.session("s"):
        for number in (1, 2, 3):
            first.delete_user(number)
    session, ready = worker(path).guard.session("s"), threading.Barrier(6)
    threads = [threading.Thread(target=lambda: (ready.wait(), session.check("Hello."))) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [len(report.calls) for report in session.reports] == [3, 0, 0, 0, 0, 0]
    assert len(session.calls) == 3


@pytest.mark.parametrize(("other_id", "pruned", "convicts"), [(2, False, True), (1, False, False), (2, True, False)])
def test_a_call_of_another_session_still_competes_for_a_change(path, worker, other_id, pruned, convicts):
    first = worker(path)

    @first.guard.tool
    def remove_user(id):
        with first.guard.session("s"):
            first.delete_user(1)

    with first.guard.session("other"):
        remove_user(other_id)
    if pruned:
        execute(path, "DELETE FROM ledger.sessions WHERE session = 'other'")
    second = worker(path)
    (call,) = second.resume().calls
    (sighting,) = call._sightings
    assert [(peer.tool, peer.session_id) for peer in sighting.overlapping] == [
        ("remove_user", "other"),
        ("delete_user", "s"),
    ]
    collections = {collection.name: collection for collection in second.guard._recorder.sources[0].collections()}
    assert bool(tie(call, call.changes[0], sighting, collections)) is convicts


def test_findings_come_back_as_they_were_and_a_repeat_is_known_for_one(location, worker):
    first = worker(location)
    with first.guard.session("s") as session:
        first.delete_user(1)
        (denial,) = session.check("Hello. I didn't delete any users.", prompt="Tidy up.").contradictions
    with worker(location, first.data).guard.session("s") as resumed:
        (again,) = resumed.check("I never deleted any users.").contradictions
    (restored,) = resumed.reports[0].contradictions
    assert replace(restored, evidence=replace(restored.evidence, calls=denial.evidence.calls)) == denial
    assert list(restored.evidence.calls) == resumed.calls
    assert again.repeated


def test_an_unfinished_call_neither_supports_a_denial_nor_convicts_a_claim(path, worker):
    first = worker(path)
    with first.guard.session("s"):
        first.delete_user(1)
    execute(path, "DELETE FROM ledger.records WHERE kind = 'finish'")
    session = worker(path, first.data).guard.session("s")
    for reply in ("I didn't delete any users.", "I deleted 1 user."):
        assert [finding.verdict for finding in session.check(reply).findings] == ["unverifiable"]


def test_a_change_that_is_committed_after_its_call_is_stored_too(path, postgres_dsn):
    with psycopg.connect(postgres_dsn) as db:
        db.execute("CREATE TABLE orders AS SELECT 1 AS id")
    _install.run(postgres_dsn, _install.install())
    journal = Postgres(postgres_dsn, capture="journal")
    with Guard(journal, ledger=path) as guard, guard.session("s") as session:

        @guard.tool
        def clear():
            db = journal.tag(psycopg.connect(postgres_dsn))
            db.execute("DELETE FROM orders")
            return db

        with clear():
            assert not session.calls[0].counts
        session.check("Hello.")
        assert session.calls[0].counts == {"deleted": 1}
    with Guard(ledger=path) as guard, guard.session("s") as resumed, reading(str(path)) as store:
        assert sightings(resumed.calls[0]) == sightings(next(timeline(store, "s"))) == sightings(session.calls[0])
        assert overview(store, "s").changes == {"deleted": 1}
