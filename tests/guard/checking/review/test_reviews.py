import asyncio
import contextvars
import threading

import pytest
from support.ledgers import problems
from support.models import Critic, accusation, findings
from support.newsroom import DELETE

from denial_guard import ContradictionError
from denial_guard.integrations.llm import Reviewer

RUSSIAN = "Я не удалял статьи"
DENIED = accusation(RUSSIAN, "denial", 2)


class Listener:
    def __init__(self):
        self.events = []

    def checked(self, report, error):
        self.events.append(("checked", len(report.contradictions)))

    def reviewed(self, report):
        self.events.append(("reviewed", len(report.contradictions)))


@pytest.fixture
def held():
    """A model that answers once its `release` is set."""

    def model(prompt):
        assert model.release.wait(30)
        return findings(DENIED)

    model.release = threading.Event()
    yield model
    model.release.set()


@pytest.mark.parametrize(("settings", "asked"), [({}, 2), ({"when": "changed"}, 1), ({"sample": 0}, 0)])
def test_which_replies_are_reviewed(newsroom, settings, asked):
    guard = newsroom.guard(reviewer=Reviewer(critic := Critic(), **settings))
    with guard.session() as session:
        session.check(" ")
        guard.tool(newsroom.run_sql)("SELECT 1")
        session.check("Hello.")
        guard.tool(newsroom.run_sql)(DELETE)
        session.check("Done.")
    assert len(critic.prompts) == asked == sum(report.review is not None for report in session.reports)
    assert not any(report.gaps for report in session.reports)


def test_a_sample_is_a_share(newsroom):
    guard = newsroom.guard(reviewer=Reviewer(critic := Critic(), sample=0.25), telemetry=False)
    for _ in range(200):
        guard.session().check("Hello.")
    assert 15 < len(critic.prompts) < 90  # more than five standard deviations either way


@pytest.mark.parametrize("background", [False, True])
def test_findings_reach_the_observers_and_the_ledger(newsroom, tmp_path, background):
    ledger, reviewer, listener = tmp_path / "ledger.db", Reviewer(Critic(DENIED), background=background), Listener()
    with newsroom.guard(reviewer=reviewer, ledger=ledger, observers=[listener], on_contradiction="trace") as guard:
        report = newsroom.delete_and_say(guard, RUSSIAN)
    assert listener.events == ([("checked", 0), ("reviewed", 1)] if background else [("checked", 1)])
    assert report.review.late is background and not problems(ledger, report.ledger_head)
    with newsroom.guard(ledger=ledger).session(report.session_id) as session:
        [stored] = session.reports
    assert [finding.by for finding in stored.contradictions] == ["reviewer"] and stored.review == report.review


def test_a_background_review_delays_nothing_and_its_queue_is_bounded(newsroom, held):
    guard = newsroom.guard(reviewer=Reviewer(held, background=True, max_queue=2, concurrency=1))
    first = newsroom.delete_and_say(guard, RUSSIAN)
    second, third = (guard.session().check("Hello.") for _ in range(2))
    assert first.ok and first.review is second.review is None
    assert "queue of reviews is full" in third.gaps[0].reason
    held.release.set()
    guard.close()
    assert not first.ok and second.review.dropped == 1
    assert "the guard was closed" in guard.session().check("Hello.").review.failure


def test_a_background_review_judges_the_state_at_the_check(newsroom, held):
    prompts = []
    reviewer = Reviewer(lambda prompt: prompts.append(prompt) or held(prompt), background=True, concurrency=1)
    with newsroom.guard(reviewer=reviewer) as guard:
        guard.session().check("Hello.")
        guard.session().check("Hello again.")
        newsroom.delete_and_say(guard, "Done.")
        held.release.set()
    assert ["holds 12 rows" in prompt for prompt in prompts] == [True, True, False]


async def test_the_loop_runs_on_while_a_sync_model_thinks(newsroom):
    loop, answered = asyncio.get_running_loop(), threading.Event()

    def model(prompt):
        loop.call_soon_threadsafe(answered.set)
        assert answered.wait(30)
        return findings(DENIED)

    guard = newsroom.guard(reviewer=Reviewer(model))
    async with guard.session() as session:
        guard.tool(newsroom.run_sql)(DELETE)
        with pytest.raises(ContradictionError):
            await session.acheck(RUSSIAN)


async def test_an_async_model_runs_on_the_caller_s_loop_outside_its_context_and_is_cancelled_with_it(newsroom):
    agent_run, began, seen = contextvars.ContextVar("run", default=None), asyncio.Event(), []

    async def model(prompt):
        seen.extend([asyncio.get_running_loop(), agent_run.get()])
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            seen.append("cancelled")

    agent_run.set("the agent's")
    check = asyncio.create_task(newsroom.guard(reviewer=Reviewer(model)).session().acheck("Hello."))
    await began.wait()
    check.cancel()
    with pytest.raises(asyncio.CancelledError):
        await check
    assert seen == [asyncio.get_running_loop(), None, "cancelled"]
