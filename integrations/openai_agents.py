"""Guards the runs of the OpenAI Agents SDK."""

from __future__ import annotations

import copy
import functools
import json
import threading
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from denial_guard._guard import Guard
from denial_guard._session import Session
from denial_guard.integrations._adapters import (
    declare_tools,
    end_turn,
    inside,
    records_itself,
    session_for,
    text_of,
    validate_guard,
)
from denial_guard.integrations._retries import areview, review, validate_retries
from denial_guard.model._call import new_id
from denial_guard.model._errors import require
from denial_guard.wrapping._arguments import snapshot

require("agents", extra="openai-agents")

from agents import (  # noqa: E402
    Agent,
    AgentBase,
    FunctionTool,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    StreamEvent,
    Tool,
    TResponseInputItem,
)

__all__ = ["GuardedRunner"]

_Input = str | list[TResponseInputItem] | RunState[Any]
_Invoke = Callable[[Any, str], Awaitable[Any]]

_IDS_KEPT = 20_000

#: The sessions of the guarded runs in progress, one for each guard.
_running: ContextVar[tuple[Session, ...]] = ContextVar("denial_guard_openai_runs", default=())


class GuardedRunner:
    """Stands in for `agents.Runner`: it records every function and MCP tool of a run, and checks the final output.

    A contradicted output goes back to the model with the correction, up to `retries` times.
    """

    def __init__(self, guard: Guard, *, retries: int = 0) -> None:
        validate_guard(guard)
        validate_retries(retries)
        self._guard = guard
        self._retries = retries
        _hook_tool_listing()

    async def run(self, starting_agent: Agent[Any], input: _Input, **options: Any) -> RunResult:
        """`Runner.run`, guarded."""
        __tracebackhide__ = True
        attempt = _Attempt(starting_agent, input, options, self._retries)
        async with self._session(attempt) as session:
            while True:
                with _guarding(session):
                    result = await Runner.run(attempt.agent, attempt.input, **attempt.options)
                _conversations.remember(result, session)
                if result.interruptions or not (correction := await areview(session, **attempt.to_review(result))):
                    return result
                attempt = attempt.retry(result, correction)

    def run_sync(self, starting_agent: Agent[Any], input: _Input, **options: Any) -> RunResult:
        """`Runner.run_sync`, guarded."""
        __tracebackhide__ = True
        attempt = _Attempt(starting_agent, input, options, self._retries)
        with self._session(attempt) as session:
            while True:
                with _guarding(session):
                    result = Runner.run_sync(attempt.agent, attempt.input, **attempt.options)
                _conversations.remember(result, session)
                if result.interruptions or not (correction := review(session, **attempt.to_review(result))):
                    return result
                attempt = attempt.retry(result, correction)

    def run_streamed(self, starting_agent: Agent[Any], input: _Input, **options: Any) -> RunResultStreaming:
        """`Runner.run_streamed`, guarded. `stream_events()` checks the output after its last event, with no retry."""
        attempt = _Attempt(starting_agent, input, options, retries=0)
        with self._session(attempt) as session, _guarding(session):  # the run's task takes this context with it
            result = Runner.run_streamed(starting_agent, input, **options)
        stream_events, checked = result.stream_events, False

        async def stream_and_check() -> AsyncIterator[StreamEvent]:
            nonlocal checked
            __tracebackhide__ = True
            try:
                async with aclosing(stream_events()) as events:  # type: ignore[type-var]
                    async for event in events:
                        yield event
            finally:
                end_turn(session)
            _conversations.remember(result, session)
            if result.final_output is not None and not checked:
                checked = True
                await areview(session, **attempt.to_review(result))

        result.stream_events = stream_and_check  # type: ignore[method-assign]
        return result

    def _session(self, attempt: _Attempt) -> Session:
        options = attempt.options
        named = options.get("conversation_id") or getattr(options.get("session"), "session_id", None)
        return session_for(self._guard, named, _conversations.find(attempt) or new_id())


@dataclass(frozen=True, repr=False)
class _Attempt:
    agent: Agent[Any]
    input: _Input
    options: dict[str, Any]
    retries: int

    def to_review(self, result: RunResult | RunResultStreaming) -> dict[str, Any]:
        return {
            "reply": text_of(result.final_output),
            "prompt": _last_user_message(result.input if isinstance(self.input, RunState) else self.input),
            "agent": result.last_agent.name,
            "may_retry": self.retries > 0,
        }

    def retry(self, result: RunResult, correction: str) -> _Attempt:
        """Go on with the conversation, in whichever way the application keeps its history."""
        options = {"context": result.context_wrapper.context, **self.options}
        input: _Input = correction
        if options.get("previous_response_id") or options.get("auto_previous_response_id"):
            options["previous_response_id"] = result.last_response_id
        elif options.get("session") is None and options.get("conversation_id") is None:
            input = [*result.to_input_list(), {"role": "user", "content": correction}]
        return _Attempt(result.last_agent, input, options, self.retries - 1)


class _Conversations:
    """Recognises a conversation that has no name by the ids of its earlier tool calls and responses."""

    def __init__(self) -> None:
        self._sessions: OrderedDict[str, str] = OrderedDict()
        self._lock = threading.Lock()

    def remember(self, result: RunResult | RunResultStreaming, session: Session) -> None:
        ids = [_field(item.raw_item, "call_id") for item in result.new_items]
        with self._lock:
            for id in filter(None, [*ids, result.last_response_id]):
                self._sessions[id] = session.id
                self._sessions.move_to_end(id)
            while len(self._sessions) > _IDS_KEPT:
                self._sessions.popitem(last=False)

    def find(self, attempt: _Attempt) -> str | None:
        input = attempt.input
        items = input.get_interruptions() if isinstance(input, RunState) else [] if isinstance(input, str) else input
        ids = [attempt.options.get("previous_response_id"), *(_field(item, "call_id") for item in reversed(items))]
        return next(filter(None, map(self._sessions.get, filter(None, ids))), None)


_conversations = _Conversations()


@contextmanager
def _guarding(session: Session) -> Iterator[None]:
    token = _running.set((*(other for other in _running.get() if other.guard is not session.guard), session))
    try:
        with inside(session, "openai_agents"):
            yield
    finally:
        _running.reset(token)


@functools.cache
def _hook_tool_listing() -> None:
    """The SDK has no hook around a call, but each turn of each agent asks this method for its tools.

    So this one place reaches MCP tools, handoffs, agents used as tools and resumed runs, with no change to the
    application's agents. Outside a guarded run it does nothing.
    """
    get_all_tools = AgentBase.get_all_tools

    @functools.wraps(get_all_tools)
    async def get_recorded_tools(*args: Any, **kwargs: Any) -> list[Tool]:
        tools = await get_all_tools(*args, **kwargs)
        for session in _running.get():
            tools = _recorded_tools(session.guard, tools)
        return tools

    AgentBase.get_all_tools = get_recorded_tools  # type: ignore[method-assign]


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
    else:
        tool.on_invoke_tool = _recording(guard, tool.name, invoker)
    return tool


def _recording(guard: Guard, name: str, invoke: _Invoke) -> _Invoke:
    @functools.wraps(invoke)
    async def recorded(context: Any, arguments: str) -> Any:
        async with guard._recording(name, _parse(arguments)) as call:
            result = await invoke(context, arguments)
            call.result = snapshot(result)
        return result

    return recorded


def _parse(arguments: str) -> Mapping[str, Any]:
    try:
        parsed = json.loads(arguments or "{}")
    except ValueError:
        parsed = arguments
    return parsed if isinstance(parsed, dict) else {"input": parsed}


def _last_user_message(input: str | list[TResponseInputItem]) -> str | None:
    if isinstance(input, str):
        return input
    content = next((_field(item, "content") for item in reversed(input) if _field(item, "role") == "user"), None)
    if isinstance(content, list):
        return "\n".join(filter(None, (_field(part, "text") for part in content)))
    return content if isinstance(content, str) else None


def _field(item: object, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)
