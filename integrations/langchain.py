"""Guards LangChain's `create_agent`, and the tool nodes of LangGraph."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, Any, NotRequired

from denial_guard._guard import Guard
from denial_guard._session import Session
from denial_guard.integrations._adapters import (
    continues_earlier_calls,
    declare_tools,
    end_turn,
    inside,
    records_itself,
    session_for,
    text_of,
    validate_guard,
)
from denial_guard.integrations._remarks import hear
from denial_guard.integrations._retries import areview, review, validate_retries
from denial_guard.model._call import Call, new_id
from denial_guard.model._errors import ToolError, require
from denial_guard.model._threads import off_loop
from denial_guard.wrapping._lifecycle import Recording

require("langchain.agents", extra="langchain")

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, hook_config  # noqa: E402
from langchain.agents.middleware.types import PrivateStateAttr  # noqa: E402
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage  # noqa: E402
from langchain_core.tools import BaseTool  # noqa: E402
from langgraph.config import get_config  # noqa: E402
from langgraph.prebuilt.tool_node import ToolCallRequest  # noqa: E402

__all__ = ["GuardMiddleware"]


class _State(AgentState[Any]):
    # Each hook runs in a context of its own, so the run's state is what carries these from one to the next.
    denial_guard_session: NotRequired[Annotated[str, PrivateStateAttr]]
    denial_guard_retries: NotRequired[Annotated[int, PrivateStateAttr]]


class GuardMiddleware(AgentMiddleware[_State, Any, Any]):
    """Records every tool of an agent, and checks its final message.

    A contradicted message goes back to the model with the correction, up to `retries` times.
    """

    state_schema = _State

    def __init__(self, guard: Guard, *, retries: int = 0) -> None:
        validate_guard(guard)
        validate_retries(retries)
        super().__init__()
        self._guard = guard
        self._retries = retries

    def before_agent(self, state: _State, runtime: Any) -> dict[str, Any]:
        with session_for(self._guard, _thread(), _first_message(state) or new_id()) as session:
            return self._first_state(session, state)

    async def abefore_agent(self, state: _State, runtime: Any) -> dict[str, Any]:
        async with session_for(self._guard, _thread(), _first_message(state) or new_id()) as session:
            return self._first_state(session, state)

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]) -> Any:
        self._declare(request.tools)
        with self._step(request.state) as session:
            response = handler(request)
            if remark := _remark(response):
                hear(session, remark, **_speaker(request.state))
            return response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[Any]]
    ) -> Any:
        self._declare(request.tools)
        with self._step(request.state) as session:
            response = await handler(request)
            if remark := _remark(response):
                await off_loop(lambda: hear(session, remark, **_speaker(request.state)))
            return response

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        """Record one call. It also fits `ToolNode(wrap_tool_call=...)`."""
        with self._step(request.state):
            if self._records_itself(request.tool):
                return handler(request)
            with suppress(ToolError), self._recording(request) as call:
                response = handler(request)
                _note(call, response)
            return response

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        """Record one call. It also fits `ToolNode(awrap_tool_call=...)`."""
        with self._step(request.state):
            if self._records_itself(request.tool):
                return await handler(request)
            with suppress(ToolError):
                async with self._recording(request) as call:
                    response = await handler(request)
                    _note(call, response)
            return response

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        __tracebackhide__ = True
        with self._session(state) as session:
            return _send_back(state, review(session, _reply(state), **_speaker(state)))

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        __tracebackhide__ = True
        async with self._session(state) as session:
            return _send_back(state, await areview(session, _reply(state), **_speaker(state)))

    def _first_state(self, session: Session, state: _State) -> dict[str, Any]:
        if any(isinstance(message, ToolMessage) for message in state["messages"]):
            continues_earlier_calls(session)
        return {"denial_guard_session": session.id, "denial_guard_retries": self._retries}

    def _session(self, state: object) -> Session:
        begun = state.get("denial_guard_session") if isinstance(state, Mapping) else None
        return session_for(self._guard, None if begun else _thread(), begun or _first_message(state))

    @contextmanager
    def _step(self, state: object) -> Iterator[Session]:
        session = self._session(state)
        try:
            with inside(session, "langchain"):
                yield session
        except BaseException:
            end_turn(session)  # no hook tells us that a run has failed
            raise

    def _declare(self, tools: Sequence[BaseTool | dict[str, Any]]) -> None:
        local = [tool for tool in tools if isinstance(tool, BaseTool)]  # a dict is a tool that the provider runs
        names = (tool.name for tool in local if not self._records_itself(tool))
        declare_tools(self._guard, names, all_recorded=len(local) == len(tools))

    def _records_itself(self, tool: BaseTool | None) -> bool:
        functions = [function for name in ("func", "coroutine") if (function := getattr(tool, name, None))]
        return bool(functions) and all(records_itself(self._guard, function) for function in functions)

    def _recording(self, request: ToolCallRequest) -> Recording:
        return self._guard._recording(request.tool_call["name"], dict(request.tool_call["args"]))


def _thread() -> str | None:
    thread = get_config().get("configurable", {}).get("thread_id")
    return None if thread is None else str(thread)


def _first_message(state: object) -> str | None:
    """The id of the first user message, which a history that is passed back keeps."""
    messages = state.get("messages", ()) if isinstance(state, Mapping) else ()
    id = next((message.id for message in messages if isinstance(message, HumanMessage)), None)
    return id if id and len(id) >= 16 else None  # one such as "1" is that of every conversation's


def _note(call: Call, response: object) -> None:
    call.result = response.content if isinstance(response, ToolMessage) else response
    if isinstance(response, ToolMessage) and response.status == "error":
        raise ToolError(response.text)


def _speaker(state: Any) -> dict[str, Any]:
    """Who speaks, in answer to what, and whether it may be asked again."""
    prompts = (str(message.text) for message in reversed(state["messages"]) if isinstance(message, HumanMessage))
    return {
        "prompt": next(prompts, None),
        "agent": get_config().get("metadata", {}).get("lc_agent_name"),
        "may_retry": state.get("denial_guard_retries", 0) > 0,
    }


def _remark(response: ModelResponse[Any]) -> str:
    """The text that comes with tool calls."""
    message = response.result[-1] if response.result else None
    return str(message.text).strip() if isinstance(message, AIMessage) and message.tool_calls else ""


def _reply(state: _State) -> str:
    """The model's last words. A run that ends in a tool's own output has none."""
    messages, structured = state["messages"], state.get("structured_response")
    if structured is not None:
        return text_of(structured)
    return str(messages[-1].text) if messages and isinstance(messages[-1], AIMessage) else ""


def _send_back(state: _State, correction: str | None) -> dict[str, Any] | None:
    if correction is None:
        return None
    retries = state["denial_guard_retries"] - 1
    update: dict[str, Any] = {
        "messages": [HumanMessage(correction)],
        "denial_guard_retries": retries,
        "jump_to": "model",
    }
    return update | ({"structured_response": None} if "structured_response" in state else {})
