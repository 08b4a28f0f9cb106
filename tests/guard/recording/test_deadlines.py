import asyncio
import contextvars
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from support.stores import keys

from denial_guard import Guard, GuardError
from denial_guard.probes import State

DENIAL = "No articles were deleted."


class Store:
    """Answers only while `awake` is set."""

    def __init__(self):
        self.articles, self.awake, self.waiting = {1: {}, 2: {}}, threading.Event(), threading.Event()
        self.awake.set()

    def read(self):
        if not self.awake.is_set():
            self.waiting.set()
        self.awake.wait(20)
        return {"articles": self.articles}

    def guard(self, **options):
        return Guard(State(self.read, **options), probe_timeout=0.2, on_contradiction="trace")


@pytest.fixture
def store():
    yield (store := Store())
    store.awake.set()


def test_a_probe_that_hangs_is_a_gap_and_its_late_answer_is_not_lost(store):
    with store.guard(same_thread=False) as guard, guard.session() as session:
        assert guard.tool(lambda: (store.articles.pop(1), store.awake.clear(), "done")[-1])() == "done"
        report = session.check(DENIAL)
        assert (report.supported, str(report.gaps[0])) == ([], "state: a probe did not answer within 0.2 s")
        store.awake.set()
        while guard._recorder.poll():
            pass
        assert session.check("I never deleted article 1.").supported == []
        guard.tool(store.articles.clear)()
    assert [activity.count for activity in guard._recorder.activity_of_others(session.id, 0)] == [1]
    assert (keys(session.calls[1]), session.calls[1].gaps) == ([2], [])


async def test_beside_an_event_loop_every_probe_has_the_limit(store):
    with store.guard() as guard:
        async with guard.session() as session:
            store.awake.clear()
            assert await guard.tool(asyncio.sleep)(0, "done") == "done"
            assert not (await session.acheck(DENIAL)).complete


def test_a_probe_stuck_in_one_thread_holds_up_no_other(store):
    guard = store.guard()
    with guard.session() as stuck:
        thread = threading.Thread(target=contextvars.copy_context().run, args=[guard.tool(store.awake.clear)])
        thread.start()
    store.waiting.wait(5)
    with guard.session() as session:
        guard.tool(store.articles.clear)()
        assert session.check(DENIAL).supported == []
    store.awake.set()
    thread.join()
    assert "did not answer" in session.calls[0].gaps[0].reason
    assert stuck.check(DENIAL).ok


def test_a_probe_that_is_bound_to_its_thread_is_asked_there():
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript("CREATE TABLE t (id); INSERT INTO t VALUES (1)")
        probe = State(lambda: {"t": dict(db.execute("SELECT id, id FROM t"))}, same_thread=False)
        with Guard(probe) as guard, guard.session() as session:
            guard.tool(lambda: db.execute("DELETE FROM t").rowcount)()
    assert (keys(session.calls[0]), session.calls[0].gaps) == ([1], [])


def test_a_probe_that_hangs_does_not_hold_up_the_exit():
    program = """
import time
from denial_guard import Guard
from denial_guard.probes import State
naps = [600, 0]
with Guard(State(lambda: time.sleep(naps.pop()) or {}, same_thread=False), probe_timeout=0.05) as guard:
    guard.tool(print)("done")
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60).stdout.strip() == b"done"


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), "30", True])
def test_a_limit_that_cannot_work_is_refused(timeout):
    with pytest.raises(GuardError, match="probe_timeout"):
        Guard(probe_timeout=timeout)
