"""Guards the agents of Pydantic AI."""

from __future__ import annotations

import copy
from typing import Any, Self

from denial_guard._guard import Guard
from denial_guard._session import Session
from denial_guard.integrations._adapters import (
    continues_earlier_calls,
    declare_tools,
    inside,
    records_itself,
    session_for,
    text_of,
    validate_guard,
)
from denial_guard.integrations._remarks import hear
from denial_guard.integrations._retries import areview, validate_retries
from denial_guard.model._errors import require
from denial_guard.model._threads import off_loop
from denial_guard.wrapping._arguments import snapshot

require("pydantic_ai", extra="pydantic-ai")

from pydantic_ai import AgentRunResult, DeferredToolRequests, ModelRequestNode, ModelRetry, RunContext, ToolDefinition  # noqa: E402
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering  # noqa: E402
from pydantic_ai.messages import ModelRequest, ModelResponse, ToolCallPart, ToolReturnPart, UserPromptPart  # noqa: E402
from pydantic_ai.models import ModelRequestContext  # noqa: E402
from pydantic_graph import End  # noqa: E402

__all__ = ["GuardCapability"]


class GuardCapability(AbstractCapability[Any]):
    """Records every tool of an agent, and checks its output.

    A contradicted output goes back to the model with the correction, up to `retries` times, and within the
    agent's own budget of output retries.
    """

    # Copies of one instance are not alike: each holds the state of its own run.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, guard: Guard, *, retries: int = 0) -> None:
        validate_guard(guard)
        validate_retries(retries)
        self._guard = guard
        self._retries = retries
        self._session: Session
        self._correction: str | None = None
        self._accepted: str | None = None
        self._postponed = False

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        """Next to the tool, so that the record has the arguments that it really got."""
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        run = copy.copy(self)
        run._session = session_for(self._guard, ctx.conversation_id)
        return run

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> AgentRunResult[Any]:
        __tracebackhide__ = True
        async with self._session:
            if any(isinstance(part, ToolReturnPart) for message in ctx.messages for part in message.parts):
                continues_earlier_calls(self._session)
            result: AgentRunResult[Any] = await handler()
            if self._accepted is None and not isinstance(result.output, DeferredToolRequests):
                await self._check(ctx, result.output, may_retry=False)  # some ways to stream skip the output hooks
        return result

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        parameters = request_context.model_request_parameters
        local = [tool.name for tool in parameters.function_tools if tool.kind != "external"]
        declare_tools(
            self._guard,
            (name for name in local if not self._records_itself(ctx, name)),
            all_recorded=len(local) == len(parameters.function_tools) and not parameters.native_tools,
        )
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        __tracebackhide__ = True
        if response.tool_calls and (remark := response.text):
            may_retry = self._retries > 0
            await off_loop(lambda: hear(self._session, remark, **self._speaker(ctx), may_retry=may_retry))
        return response

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any], handler: Any
    ) -> Any:
        with inside(self._session, "pydantic_ai"):
            if self._records_itself(ctx, tool_def.name):
                return await handler(args)
            async with self._guard._recording(tool_def.name, dict(args)) as record:
                result = await handler(args)
                record.result = snapshot(result)
            return result

    async def after_output_process(self, ctx: RunContext[Any], *, output_context: Any, output: Any) -> Any:
        __tracebackhide__ = True
        if ctx.partial_output:
            return output
        # Tools that were asked for beside the output may run after this hook.
        self._postponed = sum(isinstance(part, ToolCallPart) for part in ctx.messages[-1].parts) > 1
        if not self._postponed:
            await self._check(ctx, output, may_retry=self._retries > 0 and ctx.retry < ctx.max_retries)
        return output

    async def after_node_run(self, ctx: RunContext[Any], *, node: Any, result: Any) -> Any:
        __tracebackhide__ = True
        postponed, self._postponed = self._postponed, False
        if postponed and isinstance(result, End):
            try:
                await self._check(ctx, result.data.output, may_retry=self._retries > 0)
            except ModelRetry as retry:
                return ModelRequestNode(ModelRequest([UserPromptPart(retry.message)]))
        return result

    async def _check(self, ctx: RunContext[Any], output: object, *, may_retry: bool) -> None:
        __tracebackhide__ = True
        reply = text_of(output)
        if reply == self._accepted:  # a stream's final output can be asked for again
            return
        self._correction = await areview(self._session, reply, **self._speaker(ctx), may_retry=may_retry)
        if self._correction is not None:
            self._retries -= 1
            raise ModelRetry(self._correction)
        self._accepted = reply

    def _speaker(self, ctx: RunContext[Any]) -> dict[str, Any]:
        return {"prompt": self._correction or _last_prompt(ctx), "agent": ctx.agent.name if ctx.agent else None}

    def _records_itself(self, ctx: RunContext[Any], name: str) -> bool:
        tool = (ctx.tool_manager.tools or {}).get(name) if ctx.tool_manager else None
        while hasattr(tool, "source_tool"):  # a combined toolset's wrapper
            tool = tool.source_tool  # type: ignore[union-attr]
        schema = getattr(getattr(tool, "call_func", None), "__self__", None)
        return records_itself(self._guard, getattr(schema, "function", None))


def _last_prompt(ctx: RunContext[Any]) -> str | None:
    """A run that resumes after an approval has no prompt of its own."""
    parts = (part for message in reversed(ctx.messages) for part in reversed(message.parts))
    prompt = ctx.prompt or next((part.content for part in parts if isinstance(part, UserPromptPart)), None)
    if prompt is None or isinstance(prompt, str):
        return prompt
    return "\n".join(part for part in prompt if isinstance(part, str))
