import threading

import pytest

from denial_guard import CallRefused, Guard, GuardError
from denial_guard.probes import State

DENIAL = "No articles were deleted."


@pytest.fixture
def articles():
    return {1: {"title": "One"}, 2: {"title": "Two"}}


@pytest.fixture
def session(articles):
    with Guard(State(lambda: {"articles": articles}), on_contradiction="trace") as guard:
        yield guard.session()


def test_a_call_is_begun_here_and_ended_in_another_thread(session, articles):
    del articles[2]  # before the call
    running = session.begin("purge", {"id": 1})
    del articles[1]
    ender = threading.Thread(target=running.end, args=[{"ok": True}])
    ender.start()
    ender.join()
    [call] = session.calls
    assert (call.arguments, call.result, [change.key for change in call.changes]) == ({"id": 1}, {"ok": True}, [1])
    assert not session.check(DENIAL).ok


async def test_it_works_from_a_task(session, articles):
    running = await session.abegin("purge")
    articles.clear()
    call = await running.aend("no such table", failed=True)
    assert (call.counts, call.failed) == ({"deleted": 2}, True)


def test_an_error_may_be_text_and_only_the_first_ending_counts(session):
    running = session.begin("purge")
    running.end(error="exit code 1")
    call = running.end("fine")
    assert (str(call.error), call.result) == ("exit code 1", None)


def test_a_block_ends_it(session):
    with pytest.raises(KeyError), session.begin("purge") as running:
        raise KeyError
    assert isinstance(running.call.error, KeyError)


def test_an_abandoned_call_is_not_blamed_for_what_changed_meanwhile(session, articles):
    running = session.begin("send_mail", {"to": "kim"})
    articles.clear()
    running.abandon()
    report = session.check(DENIAL)
    assert (report.ok, report.supported) == (True, [])


def test_a_read_only_call_is_refused_as_a_wrapped_one_is(session):
    with pytest.raises(CallRefused):
        session.begin("query", {"sql": "DELETE FROM articles"}, read_only=True)


@pytest.mark.parametrize("arguments", [(None,), (" ",), ("purge", ["id"])])
def test_bad_input_is_refused_and_records_nothing(session, arguments):
    with pytest.raises(GuardError):
        session.begin(*arguments)
    assert session.calls == []


@pytest.mark.parametrize(("result", "said"), [({"code": 3}, True), ({"code": 0}, False), ({"code": None}, None)])
def test_a_tool_says_how_to_read_its_failure(session, result, said):
    with session:
        assert session.guard.tool(lambda: result, failed=lambda result: result["code"])() is result
    assert session.calls[0].failed is said


def test_a_failed_function_that_raises_is_logged_and_says_nothing(session, caplog):
    with session:
        assert session.guard.tool(lambda: {"a": 1}, failed=lambda result: result["code"])() == {"a": 1}
    assert session.calls[0].failed is None
    assert "KeyError" in caplog.text
