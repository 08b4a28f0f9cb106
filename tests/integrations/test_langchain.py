import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.agents.structured_output import ToolStrategy
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt
from pydantic import BaseModel
from support.newsroom import ADMISSION, DELETE, DENIAL, TASK
from support.scripted import Heard, langchain_model

from denial_guard import ContradictionError
from denial_guard.calls._failure import outcome_of
from denial_guard.integrations.langchain import GuardMiddleware
from denial_guard.integrations.loops import achecked_stream

DELETING = [("run_sql", {"sql": DELETE})]
INPUT = {"messages": [("user", TASK)]}


def test_a_thread_names_the_session_across_an_interrupt(newsroom):
    guard, config = newsroom.guard(), {"configurable": {"thread_id": 7}}
    middleware = [GuardMiddleware(guard, retries=1), HumanInTheLoopMiddleware({"run_sql": True})]
    model = langchain_model([DELETING, DENIAL, ADMISSION])
    agent = create_agent(model, [newsroom.run_sql], middleware=middleware, checkpointer=InMemorySaver())
    agent.invoke(INPUT, config)
    state = agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
    assert list(state) == ["messages"]
    assert [report.ok for report in guard.session("7").reports] == [False, True]


def test_a_stream_is_checked(newsroom):
    middleware = [GuardMiddleware(newsroom.guard())]
    stream = create_agent(langchain_model([DELETING, DENIAL]), [newsroom.run_sql], middleware=middleware).stream(INPUT)
    with pytest.raises(ContradictionError):
        list(stream)


def test_an_error_message_is_a_failed_call(newsroom):
    heard, model = Heard(), langchain_model([[("run_sql", {"query": DELETE})], "Sorry."])
    agent = create_agent(model, [newsroom.run_sql], middleware=[GuardMiddleware(newsroom.guard(observers=[heard]))])
    assert agent.invoke(INPUT)["messages"][-2].status == "error"
    assert "sql" in str(heard.calls[0].error)


def test_a_providers_tool_prevents_convictions_by_absence(newsroom):
    heard, model = Heard(), langchain_model(["I sent the email to the editor."])
    middleware = [GuardMiddleware(newsroom.guard(observers=[heard]))]
    create_agent(model, [newsroom.run_sql, {"type": "mcp"}], middleware=middleware).invoke(INPUT)
    assert heard.reports[0].unverifiable


def test_a_structured_response_is_checked_and_retried(newsroom):
    class Answer(BaseModel):
        text: str

    model = langchain_model([DELETING, [("Answer", {"text": DENIAL})], [("Answer", {"text": ADMISSION})]])
    middleware = [GuardMiddleware(newsroom.guard(), retries=1)]
    agent = create_agent(model, [newsroom.run_sql], middleware=middleware, response_format=ToolStrategy(Answer))
    assert agent.invoke(INPUT)["structured_response"].text == ADMISSION


def test_a_plain_graph_records_through_its_tool_node(newsroom):
    guard = newsroom.guard()
    hooks = GuardMiddleware(guard)
    graph = StateGraph(MessagesState).add_edge(START, "tools")
    graph.add_node(ToolNode([newsroom.run_sql], wrap_tool_call=hooks.wrap_tool_call))
    with guard.session() as session:
        graph.compile().invoke({"messages": [langchain_model([DELETING]).invoke(TASK)]})
    assert [call.counts for call in session.calls] == [{"deleted": 10}]


@pytest.mark.parametrize("decorated", [False, True])
def test_an_interrupt_inside_a_tool_is_no_failure(newsroom, decorated):
    def purge() -> str:
        """Purge the drafts."""
        return interrupt("Sure?") and newsroom.run_sql(DELETE)

    guard, config = newsroom.guard(), {"configurable": {"thread_id": 7}}
    model, tools = langchain_model([[("purge", {})], ADMISSION]), [guard.tool(purge) if decorated else purge]
    agent = create_agent(model, tools, middleware=[GuardMiddleware(guard)], checkpointer=InMemorySaver())
    agent.invoke(INPUT, config)
    agent.invoke(Command(resume=True), config)
    calls = guard.session(7).calls
    assert [(call.error, outcome_of(call) == "failed") for call in calls] == [(None, False)] * 2
    assert outcome_of(calls[0]) == "unknown"


@pytest.mark.parametrize("replies", [[ADMISSION], [DENIAL, ADMISSION]])
async def test_a_checked_stream_over_the_middleware_records_each_thing_once(newsroom, replies):
    heard = Heard()
    guard = newsroom.guard(observers=[heard])
    middleware = [GuardMiddleware(guard, retries=1)]
    agent = create_agent(langchain_model([DELETING, *replies]), [newsroom.run_sql], middleware=middleware)
    chunks = (message.text async for message, _ in agent.astream(INPUT, stream_mode="messages") if message.type == "ai")
    assert "".join([text async for text in achecked_stream(guard.session(), chunks)]) == "".join(replies)
    assert (len(heard.calls), [report.reply for report in heard.reports]) == (1, replies)
