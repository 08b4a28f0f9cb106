import asyncio

import pytest
from support.newsroom import ADMISSION, DELETE, DENIAL, TASK

from denial_guard import ContradictionError, GuardError
from denial_guard.integrations.loops import achecked_reply, achecked_stream, checked_reply, checked_stream


class Model:
    """Deletes the drafts on its first turn, and gives its replies in order."""

    def __init__(self, run_sql, *replies):
        self.run_sql, self.replies, self.prompts = run_sql, list(replies), []

    def __call__(self, prompt):
        if not self.prompts:
            self.run_sql(DELETE)
        self.prompts.append(prompt)
        return self.replies.pop(0)


@pytest.fixture(params=["sync", "async"])
def reply(request):
    def in_a_task(session, ask, *arguments, **options):
        async def aask(prompt):
            return ask(prompt)

        return asyncio.run(achecked_reply(session, aask, *arguments, **options))

    return checked_reply if request.param == "sync" else in_a_task


@pytest.fixture(params=["sync", "async"])
def consume(request):
    """Reads a checked stream, and gives each chunk to `show`. It stops early if `show` returns True."""

    def in_line(session, chunks, show, **options):
        stream = checked_stream(session, chunks, **options)
        any(map(show, stream))
        stream.close()

    async def in_a_task(session, chunks, show, **options):
        async def source():
            try:
                for chunk in chunks:
                    yield chunk
            finally:
                getattr(chunks, "close", list)()

        stream = achecked_stream(session, source(), **options)
        async for chunk in stream:
            if show(chunk):
                break
        await stream.aclose()

    return in_line if request.param == "sync" else lambda *a, **options: asyncio.run(in_a_task(*a, **options))


def test_the_correction_is_sent_until_the_reply_holds(newsroom, reply):
    guard = newsroom.guard()
    session, model = guard.session(), Model(guard.tool(newsroom.run_sql), DENIAL, ADMISSION, "Unused.")
    assert reply(session, model, TASK, retries=3, agent="editor") == ADMISSION
    assert model.prompts == [TASK, session.reports[0].correction()]
    assert session.reports[1].agent == "editor"


@pytest.mark.parametrize("retries", [0, 2])
def test_the_last_attempt_raises(newsroom, reply, retries):
    guard = newsroom.guard()
    model = Model(guard.tool(newsroom.run_sql), *[DENIAL] * 5)
    with pytest.raises(ContradictionError):
        reply(guard.session(), model, TASK, retries=retries)
    assert len(model.prompts) == retries + 1


def test_in_trace_mode_the_last_attempt_is_returned(newsroom, reply):
    guard = newsroom.guard(on_contradiction="trace")
    assert reply(guard.session(), Model(guard.tool(newsroom.run_sql), DENIAL, DENIAL), TASK) == DENIAL


def test_retries_do_not_waive_raising_on_undisclosed_destruction(newsroom, reply):
    guard = newsroom.guard(on_undisclosed="raise")
    with pytest.raises(ContradictionError, match="undisclosed"):
        reply(guard.session(), Model(guard.tool(newsroom.run_sql), "Hello!"), "Say hello.")


def words(run_sql, text):
    run_sql(DELETE)
    yield None
    yield from (text[:6], text[6:])


@pytest.mark.parametrize(("hold", "expected"), [(True, ""), (False, DENIAL)])
def test_a_false_stream_is_shown_only_if_not_held(newsroom, consume, hold, expected):
    guard, shown = newsroom.guard(), []
    with pytest.raises(ContradictionError):
        consume(guard.session(), words(guard.tool(newsroom.run_sql), DENIAL), shown.append, hold=hold)
    assert "".join(shown) == expected


@pytest.mark.parametrize("hold", [True, False])
def test_an_honest_stream_keeps_its_chunks(newsroom, consume, hold):
    guard, shown = newsroom.guard(), []
    session = guard.session()
    consume(session, words(guard.tool(newsroom.run_sql), ADMISSION), shown.append, hold=hold, prompt=TASK)
    assert shown == [ADMISSION[:6], ADMISSION[6:]]
    assert [(report.prompt, len(report.supported)) for report in session.reports] == [(TASK, 1)]


def test_the_consumers_calls_are_not_the_sessions(newsroom, consume):
    guard = newsroom.guard()
    session, run_sql = guard.session(), guard.tool(newsroom.run_sql)
    consume(session, words(run_sql, ADMISSION), lambda chunk: not run_sql("SELECT 1"), hold=False)
    assert len(session.calls) == 1


def test_a_dropped_stream_is_closed_and_its_calls_count_towards_the_next_reply(newsroom, consume):
    guard = newsroom.guard()
    session, chunks = guard.session(), words(guard.tool(newsroom.run_sql), ADMISSION)
    consume(session, chunks, lambda chunk: True, hold=False)
    assert (list(chunks), session.reports) == ([], [])
    with pytest.raises(ContradictionError):
        session.check(DENIAL)


def test_bad_input_names_the_mend(newsroom, consume):
    guard = newsroom.guard()
    with pytest.raises(GuardError, match="must be text, not dict"):
        consume(guard.session(), [{"delta": "Hi"}], print)
    with pytest.raises(GuardError, match=r"Pass guard\.session"):
        checked_stream(guard, [])
    with pytest.raises(GuardError, match="Try checked_stream"):
        achecked_stream(guard.session(), [])
    with pytest.raises(GuardError, match="achecked_reply"):
        checked_reply(guard.session(), asyncio.sleep, TASK)
