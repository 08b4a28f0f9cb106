import asyncio
import contextvars
import gc
import os
import sqlite3
import threading
import time
import warnings
import weakref
from contextlib import closing

import pytest
from support.notebook import recording
from support.stores import Finished, guarded_dict, keys

from denial_guard import Change, Delta, Gap, Guard, GuardError, _guard
from denial_guard.probes import SQLite, State
from denial_guard.recording import _activity


class Scripted:
    """A probe whose next poll reports what the test has put in `delta`."""

    name = "store"

    def __init__(self):
        self.delta, self.closed = Delta(), 0

    def poll(self):
        delta, self.delta = self.delta, Delta()
        return delta

    def collections(self):
        return []

    def records(self, collection, *, matching=None, limit):
        return []

    def close(self):
        self.closed += 1


def removal(key, collection="articles"):
    return Change("deleted", "row", "store", collection, key, {})


def contested(call):
    return {change.key: sighting.contested for sighting in call._sightings for change in sighting.delta.changes}


def others(guard, session):
    return [
        change.key
        for seen in guard._recorder.activity_of_others(session.id, session._history.since)
        for change in seen.samples
    ]


def test_a_change_belongs_to_every_call_that_is_open():
    guard, articles = guarded_dict()
    inner = guard.tool(lambda: articles.pop(2))
    outer = guard.tool(lambda: (articles.pop(1), inner(), articles.pop(3)))
    with guard.session() as session:
        outer()
    assert [contested(call) for call in session.calls] == [{1: False, 2: False, 3: False}, {2: False}]


@pytest.mark.parametrize("rival_has_session", [True, False])
def test_only_the_overlap_with_another_session_is_contested(rival_has_session):
    guard, articles = guarded_dict()
    with recording(guard, "mine", {}, session=guard.session()) as call:
        del articles[1]
        with recording(guard, "theirs", {}, session=guard.session() if rival_has_session else None):
            del articles[2]
        del articles[3]
    assert contested(call) == {1: False, 2: True, 3: False}
    assert [other.tool for other in call._sightings[1].overlapping] == ["mine", "theirs"]


def test_tools_are_not_serialised_and_threads_need_the_context():
    guard, _ = guarded_dict()
    meet = guard.tool(threading.Barrier(2, timeout=5).wait)
    with guard.session() as session:
        threads = [threading.Thread(target=meet), threading.Thread(target=contextvars.copy_context().run, args=[meet])]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert [call.error for call in session.calls] == [None]


async def test_tasks_keep_their_sessions_apart():
    guard, _ = guarded_dict()
    nap = guard.tool(asyncio.sleep)

    async def converse(number):
        async with guard.session() as session:
            await asyncio.gather(nap(0.01, number), nap(0, number))
        return [call.result for call in session.calls]

    assert await asyncio.gather(*map(converse, range(8))) == [[number] * 2 for number in range(8)]


@pytest.mark.parametrize(
    ("declared", "before", "after"), [(None, False, True), (True, True, True), (False, False, False)]
)
def test_other_writers_are_learned_only_in_mid_turn(declared, before, after):
    guard, articles = guarded_dict(shared=declared, on_contradiction="trace")
    look = guard.tool(lambda: None)
    with guard.session() as session:
        del articles[1]
        look()
        session.check("Hello.")
        del articles[2]
        look()
        assert guard._recorder.is_shared("state", "articles") is before
        del articles[3]
        look()
        assert guard._recorder.is_shared("state", "articles") is after
    assert [call.changes for call in session.calls] == [[], [], []]


@pytest.mark.parametrize(
    ("arguments", "learned"),
    [
        ({"sql": "SELECT 1"}, True),
        ({"sql": "DELETE FROM articles WHERE title = 'Article 2'"}, True),
        ({"sql": "DELETE FROM articles WHERE title = 'Article 1'"}, False),
        ({"sql": "DELETE FROM some_view"}, False),
        ({"sql": "CALL tidy()"}, False),
        ({"anything": 1}, False),
    ],
)
def test_other_writers_are_learned_from_what_no_overlapping_sql_explains(arguments, learned):
    guard, articles = guarded_dict()
    with (
        recording(guard, "run_sql", {"sql": "SELECT 1"}, session=guard.session()),
        recording(guard, "tool", arguments, session=guard.session()),
    ):
        del articles[1]
    assert guard._recorder.is_shared("state", "articles") is learned


def test_a_session_sees_what_others_did_since_it_opened():
    guard, articles = guarded_dict()
    delete = guard.tool(articles.pop, name="delete")
    del articles[1]
    with guard.session() as session:
        delete(2)
        del articles[3]
        contextvars.Context().run(delete, 4)
    assert others(guard, session) == [4, 3]


def test_forgotten_activity_casts_doubt_only_if_it_was_anothers(monkeypatch):
    monkeypatch.setattr(_activity, "MAX_ACTIVITIES", 2)
    guard, articles = guarded_dict(20)
    delete = guard.tool(articles.pop, name="delete")
    with guard.session() as session:
        for key in range(1, 6):
            delete(key)
        assert guard._recorder.activity_of_others(session.id, session._history.since) == []
        del articles[6]
        for key in range(7, 12):
            delete(key)
    [doubt] = guard._recorder.activity_of_others(session.id, session._history.since)
    assert (doubt.count, doubt.samples) == (1, ())


def test_activity_survives_a_clock_that_is_set_back(monkeypatch):
    guard, articles = guarded_dict()
    with guard.session() as session:
        del articles[1]
        guard._recorder.poll()
        monkeypatch.setattr(time, "time", lambda: session._history.since - 60)
        del articles[2]
        guard._recorder.poll()
    assert others(guard, session) == [2, 1]


def test_after_a_gap_at_a_calls_start_only_the_hidden_changes_are_contested():
    guard = Guard(probe := Scripted())
    probe.delta.gaps += [Gap("store", "locked", "articles"), Gap("store", "unreadable", "files", "private")]
    with recording(guard, "tool", {}) as call:
        probe.delta.add(removal(1))
        probe.delta.add(removal(2, "comments"))
        for path in ("private/a", "private2"):
            probe.delta.add(Change("created", "file", "store", "files", path))
    assert contested(call) == {1: True, 2: False, "private/a": True, "private2": False}
    assert len(call.gaps) == 2


def test_a_tagged_write_that_commits_late_reaches_its_call():
    guard = Guard(probe := Scripted())
    with guard.session() as session:
        guard.tool(lambda: None)()
        [call] = session.calls
        probe.delta._for_call(call.id).add(removal(1))
        with recording(guard, "another", {}) as another:
            probe.delta._for_call("in another process").add(removal(2))
        session.check("Hello.")
        probe.delta._for_call(call.id).add(removal(3))
        guard._recorder.poll()
    assert (keys(call), another.changes, others(guard, session)) == ([1, 3], [], [3, 2])


@pytest.mark.parametrize("same_session", [True, False])
def test_an_open_transaction_is_a_gap_and_its_commit_is_not_a_bystanders(tmp_path, same_session):
    with closing(sqlite3.connect(tmp_path / "app.db")) as db:
        db.executescript("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)")
        with Guard(SQLite(tmp_path / "app.db")) as guard:
            writer = guard.session()
            with recording(guard, "run_sql", {"sql": "DELETE FROM t"}, session=writer) as write:
                db.execute("DELETE FROM t")
            with recording(guard, "run_sql", {"sql": "SELECT 1"}, session=writer) as read:
                assert "transaction" in write.gaps[0].reason
            with recording(guard, "other", {}, session=writer if same_session else guard.session()) as later:
                db.commit()
    assert (write.gaps, read.gaps) == ([], [])
    assert [call.counts.total() for call in (write, later)] == ([0, 1] if same_session else [1, 0])


def test_an_outsiders_change_does_not_hide_an_open_transaction():
    probe = Scripted()
    probe.shared = True
    with recording(Guard(probe), "run_sql", {"sql": "DELETE FROM articles"}) as call:
        probe.delta.add(removal(1, "comments"))
        probe.delta.uncommitted = True
    assert "transaction" in call.gaps[0].reason


def test_a_lasting_gap_does_not_keep_an_ended_transaction_open():
    guard = Guard(probe := Scripted())
    probe.delta.uncommitted = True
    guard._recorder.poll()
    probe.delta.gaps.append(gap := Gap("store", "no grant", "secrets"))
    with recording(guard, "tool", {}) as call:
        probe.delta.gaps.append(gap)
        probe.delta.add(removal(1))
    assert (contested(call), call.gaps) == ({1: False}, [gap])


def test_a_generator_may_keep_its_transaction_open_between_items():
    calls, probe = Finished(), Scripted()

    @Guard(probe, observers=[calls]).tool
    def stream():
        probe.delta.uncommitted = True
        yield
        probe.delta.add(removal(1))

    list(stream())
    assert (keys(calls[0]), calls[0].gaps) == ([1], [])


@pytest.mark.parametrize("poll", [lambda: 1 / 0, lambda: None])
def test_a_broken_probe_is_a_gap(poll):
    probe, calls = Scripted(), Finished()
    probe.poll = poll
    assert Guard(probe, observers=[calls]).tool(lambda: "fine")() == "fine"
    assert [gap.source for gap in calls[0].gaps] == ["store"]


def test_a_failure_of_the_guard_or_an_observer_never_reaches_the_tool(monkeypatch, caplog):
    class Broken:
        def call_started(self, call):
            raise OSError("secret")

    calls = Finished()
    guard, articles = guarded_dict(observers=[Broken(), calls])
    monkeypatch.setattr(guard._recorder, "_assign", lambda *args, **kwargs: 1 / 0)
    assert guard.tool(lambda: articles.pop(1))() == {"title": "Article 1"}
    assert "ZeroDivisionError" in calls[0].gaps[0].reason
    assert "OSError" in caplog.text and "secret" not in caplog.text
    assert guard._recorder._open == {}


@pytest.mark.parametrize("is_async", [False, True])
def test_a_probe_may_call_a_guarded_tool(is_async):
    articles, tools = {1: {}}, {}
    guard = Guard(State(lambda: {"articles": tools["list"]() if tools else articles}))

    async def listing():
        return articles

    tools["list"] = (lambda: asyncio.run(guard.tool(listing)())) if is_async else guard.tool(lambda: articles)
    with guard.session() as session:
        guard.tool(articles.clear)()
    assert [(keys(call), call.gaps) for call in session.calls] == [([1], [])]


def test_a_closed_guard_runs_tools_and_admits_that_it_is_blind(tmp_path):
    first, second = Scripted(), Scripted()
    first.close = lambda: 1 / 0
    with Guard(first, second, ledger=tmp_path / "ledger.db") as guard, guard.session() as session:
        guard.close()
        assert guard.tool(lambda: "fine")() == "fine"
    assert second.closed == 1
    assert [str(gap) for gap in session.calls[0].gaps] == ["store: the guard is closed", "store#2: the guard is closed"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_inherits_no_held_lock_and_no_open_call():
    guard, articles = guarded_dict()
    holding, release = threading.Event(), threading.Event()

    @guard.tool
    def hold():
        with guard._recorder.lock, guard._lock:
            holding.set()
            release.wait(10)

    async def in_child():
        async with guard.session("child") as session:
            await guard.tool(asyncio.to_thread)(articles.pop, 1)
        return contested(session.calls[0]) == {1: False}

    asyncio.run(guard.tool(asyncio.sleep)(0))  # starts the guard's threads, which the child will lack
    thread = threading.Thread(target=hold)
    thread.start()
    holding.wait()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        threading.Timer(10, os._exit, [2]).start()
        try:
            os._exit(0 if asyncio.run(in_child()) else 1)
        finally:
            os._exit(3)
    release.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


def test_named_sessions_are_bounded_but_one_in_use_is_kept(monkeypatch):
    monkeypatch.setattr(_guard, "MAX_NAMED_SESSIONS", 2)
    guard = Guard()
    idle = weakref.ref(guard.session("idle"))
    with guard.session("busy"):
        guard.tool(len)("")
        for number in range(5):
            guard.session(number)
        gc.collect()
        assert (len(guard.session("busy").calls), idle()) == (1, None)


def test_a_call_does_not_keep_alive_the_calls_that_it_overlapped():
    guard, articles = guarded_dict(telemetry=False)
    with recording(guard, "kept", {}) as kept, pytest.raises(KeyError), recording(guard, "other", {}) as other:
        del articles[1], articles[1]
    other = weakref.ref(other)
    gc.collect()
    assert (other(), len(kept._sightings[0].overlapping)) == (None, 2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Guard("app.db"), "takes probes, not str"),
        (lambda: Guard(State), r"Pass State\(\.\.\.\)"),
        (lambda: Guard(*[Scripted()] * 2), "given twice"),
        (lambda: Guard(type("Half", (), {"name": "x", "poll": None})()), "lacks collections, records, close"),
        (lambda: Guard(observers=[print]), "An observer is an object"),
        (lambda: Guard(observers=[type("Late", (), {"checked": asyncio.sleep})()]), "not async"),
        (lambda: Guard().session(""), "empty"),
        (lambda: Guard().session(object()), "must be text"),
    ],
)
def test_bad_input_gets_a_clear_error(make, message):
    with pytest.raises(GuardError, match=message):
        make()


@pytest.mark.parametrize(("bookkeeping", "caught"), [(None, False), (["last_seen"], True)])
def test_the_applications_bookkeeping_does_not_hide_whose_an_update_is(bookkeeping, caught):
    guard, articles = guarded_dict(shared=True, bookkeeping=bookkeeping, on_contradiction="trace")
    with guard.session() as session:
        guard.tool(lambda id, title: articles[id].update(title=title, last_seen=5), name="update_article")(1, "New")
        assert session.check("No articles were changed.").ok is not caught
