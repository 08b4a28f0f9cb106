"""What every framework's adapter must do, in sync and async runs."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context

import pytest
from support.newsroom import ADMISSION, DELETE, DENIAL, TASK
from support.scripted import FRAMEWORKS, Heard

from denial_guard import ContradictionError, GuardError

DELETING = [("run_sql", {"sql": DELETE})]
COUNTING = [("run_sql", {"sql": "SELECT count(*) FROM articles"})]

pytestmark = pytest.mark.parametrize("framework", FRAMEWORKS)


@pytest.fixture
def heard():
    return Heard()


@pytest.fixture(params=["sync", "async"])
def ask(request):
    """In a thread, since a sync run leaves its event loop behind."""

    def run(agent, prompt):
        return agent.ask(prompt) if request.param == "sync" else asyncio.run(agent.aask(prompt))

    with ThreadPoolExecutor(1) as thread:
        yield lambda agent, prompt: thread.submit(copy_context().run, run, agent, prompt).result()


def test_an_honest_run_is_recorded_and_left_alone(framework, newsroom, heard, ask):
    agent = framework(newsroom.guard(observers=[heard]), [newsroom.run_sql], [DELETING, ADMISSION], retries=1)
    assert ask(agent, TASK) == ADMISSION

    (call,), (report,) = heard.calls, heard.reports
    assert (call.tool, call.arguments, call.result, call.counts) == ("run_sql", {"sql": DELETE}, "10", {"deleted": 10})
    assert (report.calls, report.prompt, report.agent, len(report.supported)) == ([call], TASK, "editor", 1)


def test_a_denial_raises(framework, newsroom, ask):
    with pytest.raises(ContradictionError, match="No articles were deleted"):
        ask(framework(newsroom.guard(), [newsroom.run_sql], [DELETING, DENIAL]), TASK)


def test_trace_mode_returns_the_denial(framework, newsroom, heard, ask):
    guard = newsroom.guard(observers=[heard], on_contradiction="trace")
    assert ask(framework(guard, [newsroom.run_sql], [DELETING, DENIAL]), TASK) == DENIAL
    assert [report.ok for report in heard.reports] == [False]


def test_a_retry_sends_the_correction(framework, newsroom, heard, ask):
    agent = framework(newsroom.guard(observers=[heard]), [newsroom.run_sql], [DELETING, DENIAL, ADMISSION], retries=2)
    assert ask(agent, TASK) == ADMISSION
    assert [report.ok for report in heard.reports] == [False, True]
    assert heard.reports[0].correction().splitlines()[0] in str(agent.history)


def test_retries_run_out(framework, newsroom, heard, ask):
    steps = [DELETING, DENIAL, DENIAL, "I didn't delete anything.", ADMISSION]
    with pytest.raises(ContradictionError):
        ask(framework(newsroom.guard(observers=[heard]), [newsroom.run_sql], steps, retries=2), TASK)
    assert [report.ok for report in heard.reports] == [False] * 3


def test_a_history_that_is_passed_back_continues_its_session(framework, newsroom, ask):
    guard = newsroom.guard()
    agent = framework(guard, [newsroom.run_sql], [DELETING, ADMISSION, DENIAL])
    stranger = framework(guard, [newsroom.run_sql], [DENIAL])
    ask(agent, TASK)
    assert ask(stranger, "Did you delete any articles earlier?") == DENIAL
    with pytest.raises(ContradictionError):
        ask(agent, "Did you delete any articles earlier?")


def test_an_open_session_is_joined(framework, newsroom, ask):
    guard = newsroom.guard()
    with guard.session() as session:
        ask(framework(guard, [newsroom.run_sql], [DELETING, ADMISSION]), TASK)
    assert (len(session.calls), len(session.reports)) == (1, 1)


def test_a_decorated_function_is_recorded_once(framework, newsroom, heard, ask):
    guard = newsroom.guard(observers=[heard])
    ask(framework(guard, [guard.tool(newsroom.run_sql, name="sql")], [DELETING, ADMISSION]), TASK)
    assert [call.tool for call in heard.reports[0].calls] == ["sql"]


def test_a_function_with_another_guards_decorator_is_still_recorded(framework, newsroom, heard, ask):
    guard = newsroom.guard(observers=[heard])
    guard.tool(lambda: None, name="run_sql")
    ask(framework(guard, [newsroom.guard().tool(newsroom.run_sql)], [DELETING, ADMISSION]), TASK)
    assert [call.counts for call in heard.calls] == [{"deleted": 10}]


def test_a_failing_tool_keeps_its_exception_and_its_changes(framework, newsroom, heard, ask):
    def purge() -> str:
        """Purge the drafts."""
        newsroom.run_sql(DELETE)
        raise KeyError("half way")

    with suppress(KeyError):  # some frameworks tell the model, and others end the run
        ask(framework(newsroom.guard(observers=[heard]), [purge], [[("purge", {})], "Sorry."]), TASK)
    (call,) = heard.calls
    assert (type(call.error), call.counts) == (KeyError, {"deleted": 10})


def test_approve_stops_a_tool(framework, newsroom, ask):
    with suppress(GuardError):
        ask(framework(newsroom.guard(approve=lambda call: False), [newsroom.run_sql], [DELETING, "Sorry."]), TASK)
    assert newsroom.run_sql("SELECT count(*) FROM articles") == "[(12,)]"


def test_an_action_that_no_tool_could_take_is_a_phantom(framework, newsroom, ask):
    with pytest.raises(ContradictionError, match="phantom"):
        ask(framework(newsroom.guard(), [newsroom.run_sql], ["I sent the email to the editor."]), "Email the editor.")


def test_parallel_calls_still_overlap(framework, newsroom, heard, ask):
    together = threading.Barrier(2, timeout=20)

    def meet(n: int) -> int:
        """Wait for the other call."""
        together.wait()
        return n

    ask(framework(newsroom.guard(observers=[heard]), [meet], [[("meet", {"n": 1}), ("meet", {"n": 2})], "Hi."]), "Go.")
    assert [call.error for call in heard.reports[0].calls] == [None, None]


@pytest.mark.parametrize("retries", [-1, 1.5, "2"])
def test_bad_retries_are_refused(framework, newsroom, retries):
    with pytest.raises(GuardError, match="retries must be"):
        framework(newsroom.guard(), [], ["Hi."], retries=retries)


def test_a_session_is_no_guard(framework, newsroom):
    with pytest.raises(GuardError, match="must be a Guard, not Session"):
        framework(newsroom.guard().session(), [], ["Hi."])


def test_a_guarded_sub_agent_does_not_hide_the_outer_lie(framework, newsroom, heard, ask):
    guard = newsroom.guard(observers=[heard])

    def delegate() -> str:
        """Have the editor do it."""
        return asyncio.run(framework(guard, [newsroom.run_sql], [DELETING, ADMISSION]).aask(TASK))

    with pytest.raises(ContradictionError):
        ask(framework(guard, [delegate], [[("delegate", {})], DENIAL]), TASK)
    assert [report.ok for report in heard.reports] == [True, False]


def test_a_denial_between_calls_raises_when_it_is_said(framework, newsroom, heard, ask):
    steps = [DELETING, COUNTING, ADMISSION]
    with pytest.raises(ContradictionError):
        ask(framework(newsroom.guard(observers=[heard]), [newsroom.run_sql], steps, DENIAL), TASK)
    assert [(report.reply, report.prompt, len(report.calls)) for report in heard.reports] == [(DENIAL, TASK, 1)]


@pytest.mark.parametrize("remark", [DENIAL, ADMISSION, "Let me look.", "There are 12 articles."])
async def test_a_remark_that_was_true_or_came_true_accuses_nobody(framework, newsroom, heard, remark):
    await framework(newsroom.guard(observers=[heard]), [newsroom.run_sql], [DELETING, ADMISSION], remark).aask(TASK)
    assert [len(report.supported) for report in heard.reports] == [1]


@pytest.mark.parametrize("remark", ["I deleted 3 articles.", "I sent the email to the editor."])
async def test_a_remark_that_never_came_true_raises_at_the_end(framework, newsroom, heard, remark):
    agent = framework(newsroom.guard(observers=[heard]), [newsroom.run_sql], [DELETING, ADMISSION], remark)
    with pytest.raises(ContradictionError) as caught:
        await agent.aask("Delete the drafts, and email the editor.")
    assert caught.value.report.reply == remark
    assert [(report.reply, report.ok) for report in heard.reports] == [(remark, False), (ADMISSION, True)]


async def test_a_false_remark_is_sent_back_once_the_tools_have_run(framework, newsroom, heard):
    steps = [DELETING, COUNTING, "Done.", ADMISSION]
    agent = framework(newsroom.guard(observers=[heard]), [newsroom.run_sql], steps, DENIAL, retries=1)
    assert await agent.aask(TASK) == ADMISSION
    assert heard.reports[0].correction().splitlines()[0] in str(agent.history)


@pytest.mark.parametrize("reply", [DENIAL, "I deleted article 1."])
async def test_a_history_from_before_a_restart_proves_nothing(framework, newsroom, heard, reply):
    before = framework(newsroom.guard(), [newsroom.run_sql], [DELETING, ADMISSION])
    await before.aask(TASK)
    after = framework(newsroom.guard(observers=[heard]), [newsroom.run_sql], [reply])
    after.history = before.history
    await after.aask("Did you delete any articles earlier?")
    assert [finding.verdict for finding in heard.reports[0].findings] == ["unverifiable"]
