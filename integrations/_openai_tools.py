"""Records the tools of the OpenAI Agents SDK. All that reaches past the SDK's public hooks is here.

`RunHooks` will not do. Its pair of tool hooks gets a sentence in place of a tool's exception, cannot refuse a call
without ending the run, shares no context with the tool (which the journal's tags need), and is not passed on to an
agent that is used as a tool.
"""

from __future__ import annotations

import copy
import functools
import json
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import agents
from agents import AgentBase, FunctionTool, Tool

from denial_guard._guard import Guard
from denial_guard._session import Session
from denial_guard.integrations._adapters import declare_tools, inside, records_itself
from denial_guard.model._call import Call
from denial_guard.model._errors import UsageError
from denial_guard.wrapping._arguments import snapshot

_Invoke = Callable[[Any, str], Awaitable[Any]]

#: The sessions of the guarded runs in progress, one for each guard; and the records of the tool that is running.
_running: ContextVar[tuple[Session, ...]] = ContextVar("denial_guard_openai_runs", default=())
_records: ContextVar[tuple[Call, ...]] = ContextVar("denial_guard_openai_calls", default=())


@contextmanager
def guarding(session: Session) -> Iterator[None]:
    token = _running.set((*(other for other in _running.get() if other.guard is not session.guard), session))
    try:
        with inside(session, "openai_agents"):
            yield
    finally:
        _running.reset(token)


@functools.cache
def install() -> None:
    """Wrap the method that each turn of each agent asks for its tools. Outside a guarded run it does nothing.

    This one place reaches MCP tools, handoffs, agents used as tools and resumed runs.
    """
    get_all_tools = getattr(AgentBase, "get_all_tools", None)
    sample = agents.function_tool(lambda: None, name_override="sample")
    if get_all_tools is None or not hasattr(sample.on_invoke_tool, "_invoke_tool_impl"):
        raise UsageError(
            f"GuardedRunner cannot record the tools of openai-agents {agents.__version__}. It is known to work with "
            "0.24 to 0.28. Or put @guard.tool below @function_tool, use the SDK's own Runner, and call session.check."
        )

    @functools.wraps(get_all_tools)
    async def get_recorded_tools(agent: AgentBase[Any], *args: Any, **kwargs: Any) -> list[Tool]:
        tools: list[Tool] = await get_all_tools(agent, *args, **kwargs)
        for session in _running.get():
            tools = _recorded_tools(session.guard, tools)
            for server in agent.mcp_servers:
                _hear_errors(server)
        return tools

    AgentBase.get_all_tools = get_recorded_tools  # type: ignore[method-assign, assignment]


def _hear_errors(server: Any) -> None:
    """An MCP result's `isError` is told to nothing but the server's `custom_data_extractor`."""
    extractor = getattr(server, "custom_data_extractor", None)

    def note_error(context: Any) -> Any:
        for call in _records.get() if context.is_error else ():
            call.failed = True
        return extractor(context) if extractor else None

    if getattr(extractor, "__module__", None) != __name__:
        server.custom_data_extractor = note_error


def _recorded_tools(guard: Guard, tools: list[Tool]) -> list[Tool]:
    functions = [tool for tool in tools if isinstance(tool, FunctionTool)]
    bare = {id(tool): tool for tool in functions if not records_itself(guard, getattr(tool, "__wrapped__", None))}
    declare_tools(guard, (tool.name for tool in bare.values()), all_recorded=len(functions) == len(tools))
    return [_recorded(guard, bare[id(tool)]) if id(tool) in bare else tool for tool in tools]


def _recorded(guard: Guard, tool: FunctionTool) -> FunctionTool:
    tool = copy.copy(tool)  # with an invoker of its own
    invoker: Any = tool.on_invoke_tool
    if hasattr(invoker, "_invoke_tool_impl"):  # beneath the layer that turns the tool's exception into a sentence
        invoker._invoke_tool_impl = _recording(guard, tool.name, invoker._invoke_tool_impl)
    else:  # a FunctionTool made by hand has no such layer
        tool.on_invoke_tool = _recording(guard, tool.name, invoker)
    return tool


def _recording(guard: Guard, name: str, invoke: _Invoke) -> _Invoke:
    @functools.wraps(invoke)
    async def recorded(context: Any, arguments: str) -> Any:
        async with guard._recording(name, _parse(arguments)) as call:
            token = _records.set((*(other for other in _records.get() if other.tool == name), call))
            try:
                result = await invoke(context, arguments)
            finally:
                _records.reset(token)
            call.result = snapshot(result)
        return result

    return recorded


def _parse(arguments: str) -> Mapping[str, Any]:
    try:
        parsed = json.loads(arguments or "{}")
    except ValueError:
        parsed = arguments
    return parsed if isinstance(parsed, dict) else {"input": parsed}
