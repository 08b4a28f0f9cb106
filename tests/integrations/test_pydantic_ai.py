import asyncio

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, DeferredToolRequests, ExternalToolset, FunctionToolset, Tool, ToolDefinition
from support.newsroom import ADMISSION, DELETE, DENIAL, TASK
from support.scripted import Heard, pydantic_model

from denial_guard import ContradictionError
from denial_guard.integrations.pydantic_ai import GuardCapability

DELETING = [("run_sql", {"sql": DELETE})]


@pytest.fixture
def heard():
    return Heard()


@pytest.fixture
def editor(newsroom, heard):
    def build(*steps, retries=0, **options):
        capabilities = [GuardCapability(newsroom.guard(observers=[heard]), retries=retries)]
        return Agent(pydantic_model(steps), capabilities=capabilities, **{"tools": [newsroom.run_sql], **options})

    return build


async def test_the_agents_own_budget_also_ends_in_our_error(editor, heard):
    with pytest.raises(ContradictionError):
        await editor(DELETING, DENIAL, DENIAL, ADMISSION, retries=5).run(TASK)
    assert len(heard.reports) == 2


async def test_each_run_has_its_own_retries(editor, newsroom):
    agent = editor(*[DELETING, DENIAL, ADMISSION] * 2, retries=1)
    for _ in range(2):
        newsroom.reset()
        assert (await agent.run(TASK)).output == ADMISSION


async def test_concurrent_runs_have_their_own_sessions(editor, heard):
    agent = editor("Hello.", "Hello.")
    await asyncio.gather(agent.run("Hi."), agent.run("Hi."))
    assert len({report.session_id for report in heard.reports}) == 2


@pytest.mark.parametrize("delta", [False, True])
async def test_a_stream_raises_and_is_not_retried(editor, heard, delta):
    with pytest.raises(ContradictionError):
        async with editor(DELETING, DENIAL, retries=1).run_stream(TASK) as result:
            async for _ in result.stream_text(delta=delta):
                pass
    assert len(heard.reports) == 1


async def test_an_honest_stream_is_checked_once(editor, heard):
    async with editor(DELETING, ADMISSION).run_stream(TASK) as result:
        assert [text async for text in result.stream_output()][-1] == await result.get_output()
    assert [report.reply for report in heard.reports] == [ADMISSION]


async def test_structured_output_is_checked_and_retried(editor):
    class Answer(BaseModel):
        text: str

    steps = [DELETING, *([("final_result", {"text": text})] for text in (DENIAL, ADMISSION))]
    assert (await editor(*steps, retries=1, output_type=Answer).run(TASK)).output.text == ADMISSION


async def test_a_run_that_waits_for_approval_is_checked_when_it_resumes(editor, newsroom, heard):
    tools = [Tool(newsroom.run_sql, requires_approval=True)]
    agent = editor(DELETING, DENIAL, tools=tools, output_type=[str, DeferredToolRequests])
    paused = await agent.run(TASK)
    assert heard.reports == []
    with pytest.raises(ContradictionError) as caught:
        approved = paused.output.build_results(approve_all=True)
        await agent.run(message_history=paused.all_messages(), deferred_tool_results=approved)
    assert caught.value.report.prompt == TASK


async def test_an_external_tool_prevents_convictions_by_absence(editor, heard):
    options = {"toolsets": [ExternalToolset([ToolDefinition(name="act")])], "output_type": [str, DeferredToolRequests]}
    await editor("I sent the email to the editor.", **options).run("Email the editor.")
    assert heard.reports[0].unverifiable


async def test_a_decorated_function_in_a_prefixed_toolset_is_recorded_once(newsroom, heard):
    guard = newsroom.guard(observers=[heard])
    toolset = FunctionToolset([guard.tool(newsroom.run_sql)]).prefixed("cms")
    model = pydantic_model([[("cms_run_sql", {"sql": DELETE})], ADMISSION])
    await Agent(model, toolsets=[toolset], capabilities=[GuardCapability(guard)]).run(TASK)
    assert [call.tool for call in heard.calls] == ["run_sql"]


@pytest.mark.parametrize("end_strategy", ["graceful", "exhaustive"])
@pytest.mark.parametrize("replies", [[ADMISSION], [DENIAL, ADMISSION]])
async def test_the_check_waits_for_tools_that_run_after_the_output(editor, heard, end_strategy, replies):
    class Answer(BaseModel):
        text: str

    first, *later = ([("final_result", {"text": text})] for text in replies)
    agent = editor([*first, *DELETING], *later, retries=1, output_type=Answer, end_strategy=end_strategy)
    assert (await agent.run(TASK)).output.text == ADMISSION
    assert [report.ok for report in heard.reports] == [reply == ADMISSION for reply in replies]
    assert heard.reports[0].calls[0].counts == {"deleted": 10}
