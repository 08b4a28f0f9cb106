import json
import sys
from types import SimpleNamespace

import agents
import pytest
from agents import Agent, Runner, RunState, SQLiteSession, WebSearchTool, function_tool
from agents.mcp import MCPServerStdio
from pydantic import BaseModel
from support.newsroom import ADMISSION, DELETE, DENIAL, TASK
from support.scripted import Heard, openai_model

from denial_guard import ContradictionError, GuardError
from denial_guard.integrations._openai_tools import install
from denial_guard.integrations.openai_agents import GuardedRunner

DELETING = [("run_sql", {"sql": DELETE})]


@pytest.fixture
def editor(newsroom):
    agents.set_trace_processors([])
    return lambda *steps, **options: Agent(
        "editor", model=openai_model(steps), **{"tools": [function_tool(newsroom.run_sql)], **options}
    )


async def test_a_handoff_is_guarded_and_retried(newsroom, editor):
    specialist = editor(DELETING, DENIAL, ADMISSION)
    triage = Agent("triage", model=openai_model([[("transfer_to_editor", {})]]), handoffs=[specialist])
    result = await GuardedRunner(newsroom.guard(), retries=1).run(triage, TASK)
    assert (result.final_output, result.last_agent) == (ADMISSION, specialist)


async def test_the_tools_of_an_agent_used_as_a_tool_are_recorded(newsroom, editor):
    heard, delegate = Heard(), editor(DELETING, "Done.").as_tool("delegate", "Edits articles.")
    chief = editor([("delegate", {"input": TASK})], ADMISSION, tools=[delegate])
    await GuardedRunner(newsroom.guard(observers=[heard])).run(chief, TASK)
    assert [call.tool for call in heard.reports[0].calls] == ["delegate", "run_sql"]


async def test_the_tools_of_an_mcp_server_are_recorded(newsroom, editor, tmp_path):
    (tmp_path / "server.py").write_text(
        "import sqlite3\n"
        "from mcp.server.mcpserver import MCPServer\n"
        "from mcp.types import CallToolResult, TextContent\n"
        "server = MCPServer('cms')\n"
        "@server.tool()\n"
        "def run_sql(sql: str) -> int:\n"
        "    return sqlite3.connect('app.db', isolation_level=None).execute(sql).rowcount\n"
        "@server.tool()\n"
        "def notify() -> CallToolResult:\n"
        "    return CallToolResult(content=[TextContent(type='text', text='Quota used')], is_error=True)\n"
        "server.run()\n"
    )
    parameters = {"command": sys.executable, "args": ["server.py"], "cwd": tmp_path}
    async with MCPServerStdio(parameters, client_session_timeout_seconds=60) as server:
        server.custom_data_extractor = lambda context: extracted.append(context.tool_name)
        agent, extracted = editor(DELETING, [("notify", {})], DENIAL, tools=[], mcp_servers=[server]), []
        with pytest.raises(ContradictionError) as caught:
            await GuardedRunner(newsroom.guard()).run(agent, TASK)
    assert ([call.failed for call in caught.value.report.calls], extracted) == ([None, True], ["run_sql", "notify"])


async def test_a_plain_runner_is_left_alone(newsroom, editor):
    heard, agent = Heard(), editor(DELETING, ADMISSION, DELETING, DENIAL)
    await GuardedRunner(newsroom.guard(observers=[heard])).run(agent, TASK)
    assert (await Runner.run(agent, TASK)).final_output == DENIAL
    assert len(heard.calls) == 1


async def test_a_hosted_tool_ends_convictions_by_absence_for_good(newsroom, editor):
    runner = GuardedRunner(newsroom.guard())
    await runner.run(editor("Hi.", tools=[WebSearchTool()]), "Hi.")
    assert (await runner.run(editor("I sent the email to the editor."), "Email the editor.")).final_output


async def test_the_sdks_session_names_ours_and_gets_the_correction_once(newsroom, editor):
    guard, history = newsroom.guard(), SQLiteSession("chat-1")
    await GuardedRunner(guard, retries=1).run(editor(DELETING, DENIAL, ADMISSION), TASK, session=history)
    prompts = [item["content"] for item in await history.get_items() if item.get("role") == "user"]
    history.close()
    assert prompts == [TASK, guard.session("chat-1").reports[0].correction()]


async def test_a_retry_follows_the_chain_of_responses(newsroom, editor):
    agent = editor(DELETING, DENIAL, ADMISSION)
    result = await GuardedRunner(newsroom.guard(), retries=1).run(agent, TASK, previous_response_id="earlier")
    assert agent.model.last_call.previous_response_id == result.last_response_id != "earlier"
    assert [item["role"] for item in agent.model.last_call.input] == ["user"]


async def test_a_run_that_waits_for_approval_is_checked_when_it_resumes(newsroom, editor):
    heard = Heard()
    tools = [function_tool(newsroom.run_sql), function_tool(lambda: "ok", name_override="notify", needs_approval=True)]
    agent, runner = (
        editor(DELETING, [("notify", {})], DENIAL, tools=tools),
        GuardedRunner(newsroom.guard(observers=[heard])),
    )
    paused = await runner.run(agent, TASK)
    assert heard.reports == []

    state = await RunState.from_json(agent, paused.to_state().to_json())
    state.approve(state.get_interruptions()[0])
    with pytest.raises(ContradictionError) as caught:
        await runner.run(agent, state)
    assert [call.tool for call in caught.value.report.calls] == ["run_sql", "notify"]


async def test_a_stream_raises_after_its_last_event(newsroom, editor):
    result, events = GuardedRunner(newsroom.guard()).run_streamed(editor(DELETING, DENIAL), TASK), []
    with pytest.raises(ContradictionError):
        async for event in result.stream_events():
            events.append(event)
    assert events[-1].name == "message_output_created"


async def test_the_text_fields_of_structured_output_are_checked(newsroom, editor):
    class Answer(BaseModel):
        rows: int
        notes: list[str]

    agent = editor(DELETING, json.dumps({"rows": 0, "notes": ["All done", DENIAL]}), output_type=Answer)
    with pytest.raises(ContradictionError):
        await GuardedRunner(newsroom.guard()).run(agent, TASK)


async def test_a_tools_own_output_is_not_judged_as_a_reply(newsroom, editor):
    def purge() -> str:
        newsroom.run_sql(DELETE)
        return f"The last log line is: {DENIAL}"

    heard = Heard()
    agent = editor([("purge", {})], tools=[function_tool(purge)], tool_use_behavior="stop_on_first_tool")
    await GuardedRunner(newsroom.guard(observers=[heard])).run(agent, TASK)
    assert [(report.reply, len(report.calls)) for report in heard.reports] == [("", 1)]


@pytest.mark.parametrize("others_prompt", [TASK, "Count the articles."])
async def test_conversations_whose_calls_have_the_same_ids_stay_apart(newsroom, editor, monkeypatch, others_prompt):
    monkeypatch.setattr("support.scripted._call_id", lambda: "run_sql:0")
    heard, question = Heard(), {"role": "user", "content": "Did you delete any articles earlier?"}
    runner = GuardedRunner(newsroom.guard(observers=[heard], on_contradiction="trace"))
    counting = [("run_sql", {"sql": f"SELECT count(*), '{others_prompt}' FROM articles"})]
    reader = await runner.run(editor(counting, "Hello."), others_prompt)
    deleter = await runner.run(editor([("run_sql", {"sql": f"{DELETE} -- {others_prompt}"})], ADMISSION), TASK)
    for result in (reader, deleter):
        await runner.run(editor(DENIAL), [*result.to_input_list(), question])
    assert [report.ok for report in heard.reports[2:]] == [True, False]


async def test_identical_conversations_are_neither_accused_nor_believed(newsroom, editor, monkeypatch):
    monkeypatch.setattr("support.scripted._call_id", lambda: "run_sql:0")
    heard, question = Heard(), {"role": "user", "content": "Did you delete any articles earlier?"}
    runner = GuardedRunner(newsroom.guard(observers=[heard]))
    for _ in range(2):
        newsroom.reset()
        result = await runner.run(editor(DELETING, ADMISSION), "Tidy up, both of you.")
    for reply in (DENIAL, "I deleted article 1."):
        await runner.run(editor(reply), [*result.to_input_list(), question])
    assert [report.findings[0].verdict for report in heard.reports[2:]] == ["unverifiable"] * 2


async def test_the_applications_own_hooks_hear_everything(newsroom, editor):
    class Hooks(agents.RunHooks):
        async def note(self, *_):
            events.append(self)

        on_agent_start = on_llm_start = on_llm_end = on_tool_start = on_tool_end = on_agent_end = note

    events, hooks = [], Hooks()
    await GuardedRunner(newsroom.guard()).run(editor(DELETING, ADMISSION), TASK, hooks=hooks)
    assert events == [hooks] * 8


@pytest.mark.parametrize("missing", ["get_all_tools", "invoker"])
def test_a_version_whose_tools_cannot_be_reached_is_refused(newsroom, monkeypatch, missing):
    monkeypatch.setattr("denial_guard.integrations.openai_agents.install", install.__wrapped__)
    if missing == "invoker":
        monkeypatch.setattr(agents, "function_tool", lambda *_, **__: SimpleNamespace(on_invoke_tool=print))
    else:
        monkeypatch.delattr(agents.AgentBase, missing)
    with pytest.raises(GuardError, match=f"openai-agents {agents.__version__}. It is known to work with 0.24"):
        GuardedRunner(newsroom.guard())
