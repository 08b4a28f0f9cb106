"""A guarded tool does to its application what the bare one does, and no more."""

import asyncio
import gc
import os
import pickle
import random
import signal
import sqlite3
import subprocess
import threading
import time
import warnings
import weakref
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pytest
import sqlalchemy
from support.stores import Finished, guarded_dict

from denial_guard import ContradictionError, Guard
from denial_guard.probes import State


class Connection:
    def execute(self):
        pass

    close = execute


@dataclass
class Deps:
    db: object
    user: str = "ada"


class Picky(Exception):
    def __init__(self, table, *, connection):
        super().__init__(f"cannot write {table}")
        self.table, self.connection = table, connection


@pytest.fixture(autouse=True)
def no_collector():
    """So that what only a cycle keeps alive stays alive, as it may for a long while in production."""
    gc.disable()
    yield
    gc.enable()


def raises(connection):
    raise KeyError("gone")


def raises_with_it(connection):
    raise Picky("articles", connection=connection)


def raises_a_group(connection):
    try:
        raises(connection)
    except KeyError as error:
        raise ExceptionGroup("several", [error]) from error


def returns_it(connection):
    return [connection]


def returns_a_holder(connection):
    return Deps(Deps(connection)), map(str, [connection])


def raises_with_a_holder(connection):
    raise Picky("articles", connection=Deps(connection))


async def raises_later(connection):
    await asyncio.sleep(0)
    raises(connection)


def streams(connection):
    yield 1
    raises(connection)


async def streams_later(connection):
    yield 1


def thrown_into(generator):
    next(generator)
    generator.throw(KeyError())


async def athrown_into(generator):
    await anext(generator)
    await generator.athrow(KeyError())


async def quietly(awaitable):
    with suppress(KeyError):
        await awaitable


@pytest.mark.parametrize(
    ("tool", "drive"),
    [
        *((tool, id) for tool in (raises, raises_with_it, raises_a_group, returns_it)),
        *((tool, id) for tool in (returns_a_holder, raises_with_a_holder)),
        (raises_later, lambda coroutine: asyncio.run(quietly(coroutine))),
        (streams, list),
        (streams, thrown_into),
        (streams_later, lambda generator: asyncio.run(quietly(athrown_into(generator)))),
    ],
)
def test_a_record_keeps_no_connection_alive(tool, drive):
    guard, connections = Guard(), [Connection()]
    alive = weakref.ref(connections[0])
    with guard.session() as session, suppress(Exception):
        drive(guard.tool(tool)(connections.pop()))
    assert (alive(), len(session.calls)) == (None, 1)


def test_an_object_that_holds_a_connection_is_kept_as_its_fields_and_any_other_as_it_is():
    with Guard().session() as session:
        session.guard.tool(lambda deps, other: None)(Deps(Connection()), other := Deps(None))
    assert session.calls[0].arguments == {"deps": {"db": "<Connection>", "user": "ada"}, "other": other}


def test_a_contradiction_keeps_no_frame_of_the_caller_alive():
    guard, articles = guarded_dict(telemetry=False)

    def view(connection):
        guard.tool(articles.clear)()
        session.check("No articles were deleted.")

    connections = [Connection()]
    alive = weakref.ref(connections[0])
    with guard.session() as session:
        try:
            view(connections.pop())
        except ContradictionError:
            assert alive()
    assert alive() is None


@pytest.mark.parametrize(
    "error",
    [
        FileNotFoundError(2, "No such file", "a.txt"),
        Picky("articles", connection=None),
        subprocess.CalledProcessError(3, ["rm", "a"]),
        UnicodeDecodeError("utf-8", b"\xff", 0, 1, "bad"),
        sqlalchemy.exc.IntegrityError("DELETE FROM t", (), sqlite3.IntegrityError("FOREIGN KEY")),
        SystemExit(2),
    ],
    ids=lambda error: type(error).__name__,
)
def test_the_record_has_a_copy_of_the_error_and_the_caller_the_error_itself(error):
    def fail():
        raise error

    with Guard().session() as session, pytest.raises(type(error)) as caught:
        session.guard.tool(fail)()
    kept = session.calls[0].error
    assert (caught.value, caught.traceback[-1].name) == (error, "fail")
    assert (type(kept), str(kept), vars(kept).keys()) == (type(error), str(error), vars(error).keys())
    assert kept.__traceback__ is None


def test_an_error_that_cannot_be_copied_keeps_its_name_and_text():
    class Slotted(Exception):
        __slots__ = ("code",)

        def __str__(self):
            return f"code {self.code}"

    (error := Slotted()).code = 7
    kept = Guard().session().begin("tool").end(error=error).error
    assert (type(kept).__name__, str(kept), str(pickle.loads(pickle.dumps(kept)))) == ("Slotted", "code 7", "code 7")


@contextmanager
def alarm(seconds):
    def ring(*_):
        raise TimeoutError("the application's own")

    before = signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs signals and fork")


@posix
@pytest.mark.parametrize("place", ["probe", "probe's thread", "observer", "failed", "approver"])
def test_a_time_out_that_lands_in_the_guard_reaches_the_application(place):
    slow, calls = set(), Finished()

    def dawdle(here, answer=None):
        if here in slow:
            slow.clear()
            time.sleep(0.2)
        return answer

    calls.call_started = lambda call: dawdle("observer")
    probe = State(lambda: dawdle(place if "probe" in place else "", {}), same_thread=place == "probe")
    guard = Guard(probe, observers=[calls], approve=lambda call: dawdle("approver", True))
    tool = guard.tool(lambda sql: "done", failed=lambda result: dawdle("failed"))
    tool("DROP TABLE t")
    slow.add(place)
    with pytest.raises(TimeoutError), alarm(0.05):
        tool("DROP TABLE t")
    assert (tool("DROP TABLE t"), calls[-1].gaps, guard._recorder._open) == ("done", [], {})


@posix
def test_no_time_out_is_swallowed_wherever_it_lands(monkeypatch):
    chance, dropped, survived = random.Random(1), [], 0
    monkeypatch.setattr("sys.unraisablehook", lambda report: dropped.append(0))  # Python's doing, in a finaliser
    guard, articles = guarded_dict(telemetry=False)
    rename = guard.tool(lambda title: articles[1].update(title=title))
    with guard.session() as session:
        for _ in range(300):
            with suppress(TimeoutError), alarm(chance.uniform(0.0001, 0.001)):
                while signal.getitimer(signal.ITIMER_REAL)[0]:
                    rename(str(time.time()))
                time.sleep(0.01)
                survived += 1
        rename("Last")
    assert (survived - len(dropped), guard._recorder._open, session.calls[-1].counts) == (0, {}, {"updated": 1})


@posix
def test_a_child_forked_during_a_check_can_use_the_session():
    articles, checking, release = {1: {}}, threading.Event(), threading.Event()

    def read():
        if threading.current_thread().name == "checker":
            checking.set()
            release.wait(10)
        return {"articles": articles}

    guard = Guard(State(read), on_contradiction="trace")
    with guard.session() as session:
        thread = threading.Thread(target=session.check, args=["Hello."], name="checker")
        thread.start()
        checking.wait()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if not child:
            threading.Timer(10, os._exit, [2]).start()
            try:
                guard.tool(articles.clear)()
                os._exit(int(session.check("No articles were deleted.").ok))
            finally:
                os._exit(3)
    release.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0
