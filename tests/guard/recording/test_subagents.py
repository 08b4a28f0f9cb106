import asyncio

import pytest
from support.stores import guarded_dict

from denial_guard.integrations.loops import checked_reply, checked_stream

DENIAL, TRUTH = "No articles were deleted.", "I deleted 1 article."


@pytest.fixture
def team():
    guard, articles = guarded_dict(on_contradiction="trace")
    delete = guard.tool(lambda id: bool(articles.pop(id)), name="remove")

    @guard.agent(name="worker")
    def worker(id, reply=TRUTH):
        if id:
            delete(id)
        return reply

    return guard, delete, worker


def verdicts(session):
    return [(report.agent, report.ok) for report in session.reports]


@pytest.mark.parametrize("outer", ["agent", "generator", "tool", "checked_reply", "checked_stream", "bare"])
def test_a_sub_agents_check_does_not_hide_the_outer_agents_lie(team, outer):
    guard, _, worker = team

    def answer(prompt):
        return worker(1) and DENIAL

    def chunks(prompt):
        yield answer(prompt)

    with guard.session() as session:
        {
            "agent": lambda: guard.agent(answer, name="chief")("Go."),
            "generator": lambda: list(guard.agent(chunks, name="chief")("Go.")),
            "tool": lambda: session.check(guard.tool(answer)("Go."), agent="chief"),
            "bare": lambda: session.check(answer("Go."), agent="chief"),
            "checked_reply": lambda: checked_reply(session, answer, "Go.", retries=0, agent="chief"),
            "checked_stream": lambda: list(checked_stream(session, chunks("Go."), agent="chief")),
        }[outer]()
    assert session.check("Hello.").calls == []  # the turn has ended
    assert verdicts(session)[:2] == [("worker", True), ("chief", False)]
    assert session.reports[0].complete


def test_a_sub_agent_answers_only_for_its_own_calls(team):
    guard, delete, worker = team

    @guard.agent
    def chief():
        delete(1)
        worker(None, DENIAL)
        worker(2, DENIAL)
        return "I deleted 2 articles."

    with guard.session() as session:
        chief()
    assert verdicts(session) == [("worker", True), ("worker", False), ("chief", True)]


async def test_sub_agents_side_by_side_are_not_blamed_for_each_other():
    guard, articles = guarded_dict(on_contradiction="trace")
    began, deleted = asyncio.Event(), asyncio.Event()

    @guard.tool
    async def work(deletes):
        if deletes:
            await began.wait()
            del articles[1]
        (deleted if deletes else began).set()
        await deleted.wait()

    @guard.agent
    async def worker(deletes):
        await work(deletes)
        return TRUTH if deletes else DENIAL

    async with guard.session() as session:
        await asyncio.gather(*map(guard.tool(worker), (True, False)))
        await session.acheck(DENIAL)
    assert [report.ok for report in session.reports] == [True, True, False]


def test_a_sub_agent_is_not_accused_of_what_it_did_with_no_wrapped_tool():
    guard, articles = guarded_dict(on_contradiction="trace")
    worker = guard.agent(lambda: articles.pop(1) and TRUTH)
    with guard.session() as session:
        guard.tool(worker)()
        session.check(DENIAL)
    assert [report.ok for report in session.reports] == [True, False]


def test_a_sub_agent_that_repeats_its_lie_is_caught_again(team):
    guard, delete, _ = team
    ids = [1]

    @guard.tool
    def delegate():
        return checked_reply(session, lambda prompt: (ids and delete(ids.pop()), DENIAL)[1], "Go.")

    with guard.session() as session:
        delegate()
    assert [report.ok for report in session.reports] == [False, False]


def test_another_process_finds_the_turn_still_open(tmp_path):
    first, articles = guarded_dict(ledger=tmp_path / "ledger.db")
    worker = first.agent(lambda: first.tool(articles.pop)(1) and TRUTH)
    with first, first.session("chat"):
        first.tool(worker)()
    second, _ = guarded_dict(0, ledger=tmp_path / "ledger.db", on_contradiction="trace")
    with second, second.session("chat") as session:
        session.check(DENIAL)
    assert [report.ok for report in session.reports] == [True, False]


def test_a_check_answers_for_the_agents_of_its_own_block_only(tmp_path):
    guard, articles = guarded_dict(ledger=tmp_path / "ledger.db")
    worker = guard.agent(lambda id: guard.tool(articles.pop, name="remove")(id) and TRUTH)
    with guard, guard.session("chat") as session:
        worker(1)
        worker(2)
        assert session.check("I deleted 2 articles.").supported
        assert session.check("Hello.").calls == []
        worker(3)
    with session:
        assert session.check("Hello.").calls == []


def test_another_process_finds_the_same_turns(tmp_path):
    first, articles = guarded_dict(ledger=tmp_path / "ledger.db")
    with first, first.session("chat") as session:
        first.agent(lambda: first.tool(articles.pop)(1) and TRUTH)()
        outer = session.check(TRUTH)
    second, _ = guarded_dict(0, ledger=tmp_path / "ledger.db")
    with second, second.session("chat") as session:
        assert [report.id for report in session._history.reports] == [outer.id]
