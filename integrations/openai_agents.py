"""Guards the runs of the OpenAI Agents SDK."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from denial_guard._guard import Guard
from denial_guard._session import Session
from denial_guard.integrations._adapters import (
    continues_earlier_calls,
    end_turn,
    session_for,
    text_of,
    validate_guard,
)
from denial_guard.integrations._remarks import hear
from denial_guard.integrations._retries import areview, review, validate_retries
from denial_guard.model._call import new_id
from denial_guard.model._errors import require
from denial_guard.model._threads import fork_aware, off_loop

require("agents", extra="openai-agents")

from agents import (  # noqa: E402
    Agent,
    ItemHelpers,
    MessageOutputItem,
    ModelResponse,
    RunHooks,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    StreamEvent,
    ToolApprovalItem,
    ToolCallOutputItem,
    TResponseInputItem,
)
from agents.lifecycle import RunHooksBase  # noqa: E402

from denial_guard.integrations._openai_tools import guarding, install  # noqa: E402

__all__ = ["GuardedRunner"]

_Input = str | list[TResponseInputItem] | RunState[Any]

_MARKS_KEPT = 20_000


class GuardedRunner:
    """Stands in for `agents.Runner`: it records every function and MCP tool of a run, and checks the final output.

    A contradicted output goes back to the model with the correction, up to `retries` times.
    """

    def __init__(self, guard: Guard, *, retries: int = 0) -> None:
        validate_guard(guard)
        validate_retries(retries)
        self._guard = guard
        self._retries = retries
        install()

    async def run(self, starting_agent: Agent[Any], input: _Input, **options: Any) -> RunResult:
        """`Runner.run`, guarded."""
        __tracebackhide__ = True
        attempt = _Attempt(starting_agent, input, options, self._retries)
        async with self._session(attempt) as session:
            while True:
                with guarding(session):
                    result = await Runner.run(attempt.agent, attempt.input, **attempt.hooked(session))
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
                with guarding(session):
                    result = Runner.run_sync(attempt.agent, attempt.input, **attempt.hooked(session))
                _conversations.remember(result, session)
                if result.interruptions or not (correction := review(session, **attempt.to_review(result))):
                    return result
                attempt = attempt.retry(result, correction)

    def run_streamed(self, starting_agent: Agent[Any], input: _Input, **options: Any) -> RunResultStreaming:
        """`Runner.run_streamed`, guarded. `stream_events()` checks the output after its last event, with no retry."""
        attempt = _Attempt(starting_agent, input, options, retries=0)
        with self._session(attempt) as session, guarding(session):  # the run's task takes this context with it
            result = Runner.run_streamed(starting_agent, input, **attempt.hooked(session))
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

    def hooked(self, session: Session) -> dict[str, Any]:
        """The options of the run. Hooks of a wrong type are left for the SDK to refuse."""
        hooks = self.options.get("hooks") or RunHooks()
        return self.options | ({"hooks": _Listener(hooks, session, self)} if isinstance(hooks, RunHooksBase) else {})

    def to_review(self, result: RunResult | RunResultStreaming) -> dict[str, Any]:
        return {
            "reply": _reply(result),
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


class _Listener(RunHooksBase[Any, Any]):
    """Hears what goes to the model and comes back, and passes every event on to the application's hooks."""

    def __init__(self, hooks: RunHooks[Any], session: Session, attempt: _Attempt) -> None:
        self._hooks, self._session, self._attempt = hooks, session, attempt
        self._prompt: str | None = None
        self._began = False
        for name in vars(RunHooksBase).keys() - vars(_Listener).keys():
            if name.startswith("on_"):
                setattr(self, name, getattr(hooks, name))

    async def on_llm_start(self, context: Any, agent: Agent[Any], system_prompt: str | None, input_items: Any) -> None:
        if not self._began:
            self._began, self._prompt = True, _last_user_message(input_items)
            if self._attempt.options.get("previous_response_id") or any(_marks(input_items)):
                continues_earlier_calls(self._session)
        await self._hooks.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        __tracebackhide__ = True
        await self._hooks.on_llm_end(context, agent, response)
        remark = "\n\n".join(filter(None, map(ItemHelpers.extract_text, response.output)))
        if remark and any(item.type == "function_call" for item in response.output):
            prompt, may_retry = self._prompt, self._attempt.retries > 0
            await off_loop(lambda: hear(self._session, remark, prompt=prompt, agent=agent.name, may_retry=may_retry))


class _Conversations:
    """Recognises a conversation that has no name by its earlier tool calls and responses.

    Some providers number their calls anew in every conversation, so an id alone says nothing. A mark that two
    sessions share stands for neither.
    """

    def __init__(self) -> None:
        self._sessions: OrderedDict[int, str | None] = OrderedDict()
        self._lock = threading.Lock()
        fork_aware.add(self)

    def remember(self, result: RunResult | RunResultStreaming, session: Session) -> None:
        marks = [*_marks(result.to_input_list()), *map(_approval_mark, result.interruptions)]
        with self._lock:
            for mark in [*marks, hash(result.last_response_id)] if result.last_response_id else marks:
                self._sessions[mark] = session.id if self._sessions.pop(mark, session.id) == session.id else None
            while len(self._sessions) > _MARKS_KEPT:
                self._sessions.popitem(last=False)

    def find(self, attempt: _Attempt) -> str | None:
        input, previous = attempt.input, attempt.options.get("previous_response_id")
        if isinstance(input, RunState):
            marks = [_approval_mark(item) for item in input.get_interruptions()]
        else:
            marks = [] if isinstance(input, str) else list(_marks(input))[::-1]
        return next(filter(None, map(self._sessions.get, [hash(previous), *marks] if previous else marks)), None)

    def _after_fork(self) -> None:
        self._lock = threading.Lock()


_conversations = _Conversations()


def _marks(items: list[TResponseInputItem]) -> Iterator[int]:
    """One for each finished call: its id, with the prompt before it, its arguments and its output."""
    prompt = None
    arguments: dict[str, str] = {}
    for item in items:
        id = _field(item, "call_id")
        if _field(item, "role") == "user":
            prompt = _last_user_message([item])
        elif id and (output := _field(item, "output")) is not None:
            yield hash((id, prompt, arguments.get(id), str(output)))
        elif id:
            arguments[id] = str(_field(item, "arguments"))


def _approval_mark(item: ToolApprovalItem) -> int:
    return hash(tuple(str(_field(item.raw_item, name)) for name in ("id", "call_id", "name", "arguments")))


def _reply(result: RunResult | RunResultStreaming) -> str:
    """The model's last words. A run that ends in a tool's own output, as with `stop_on_first_tool`, has none."""
    outputs = [item for item in result.new_items if isinstance(item, MessageOutputItem | ToolCallOutputItem)]
    return "" if outputs and isinstance(outputs[-1], ToolCallOutputItem) else text_of(result.final_output)


def _last_user_message(input: str | list[TResponseInputItem]) -> str | None:
    if isinstance(input, str):
        return input
    content = next((_field(item, "content") for item in reversed(input) if _field(item, "role") == "user"), None)
    if isinstance(content, list):
        return "\n".join(filter(None, (_field(part, "text") for part in content)))
    return content if isinstance(content, str) else None


def _field(item: object, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)
