"""One scripted agent in each framework. A step is the model's final text, or a list of (tool, arguments) calls.

With None for the guard, the agent has no adapter. `remark` is the text that comes with every step of calls.
"""

import itertools

_ids = itertools.count()


def _call_id():
    return f"call-{next(_ids)}"


def openai_model(steps, remark=""):
    from agents.testing import ScriptedModel, assistant_message, function_call

    return ScriptedModel(
        [assistant_message(step)]
        if isinstance(step, str)
        else [assistant_message(remark)] * bool(remark) + [function_call(*call, call_id=_call_id()) for call in step]
        for step in steps
    )


def langchain_model(steps, remark=""):
    from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
    from langchain_core.messages import AIMessage

    class Model(FakeMessagesListChatModel):
        def bind_tools(self, tools, **options):
            return self

    return Model(
        responses=[
            AIMessage(step)
            if isinstance(step, str)
            else AIMessage(remark, tool_calls=[{"name": name, "args": args, "id": _call_id()} for name, args in step])
            for step in steps
        ]
    )


def pydantic_model(steps, remark=""):
    import json

    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import DeltaToolCall, FunctionModel

    remaining = iter(steps)

    def respond(messages, info):
        step = next(remaining)
        if isinstance(step, str):
            return ModelResponse([TextPart(step)])
        return ModelResponse([TextPart(remark)] * bool(remark) + [ToolCallPart(*call) for call in step])

    async def stream(messages, info):
        step = next(remaining)
        if isinstance(step, str):
            yield step[:5]
            yield step[5:]
        else:
            yield {n: DeltaToolCall(name, json.dumps(arguments)) for n, (name, arguments) in enumerate(step)}

    return FunctionModel(respond, stream_function=stream)


class OpenAIAgents:
    def __init__(self, guard, tools, steps, remark="", **options):
        from agents import Agent, Runner, function_tool, set_trace_processors

        from denial_guard.integrations.openai_agents import GuardedRunner

        set_trace_processors([])  # or the SDK would upload its traces
        self.agent = Agent("editor", model=openai_model(steps, remark), tools=[function_tool(tool) for tool in tools])
        self.runner = GuardedRunner(guard, **options) if guard else Runner
        self.history = []

    def ask(self, prompt):
        return self._keep(self.runner.run_sync(self.agent, [*self.history, {"role": "user", "content": prompt}]))

    async def aask(self, prompt):
        return self._keep(await self.runner.run(self.agent, [*self.history, {"role": "user", "content": prompt}]))

    def _keep(self, result):
        self.history = result.to_input_list()
        return result.final_output


class LangChain:
    def __init__(self, guard, tools, steps, remark="", **options):
        from langchain.agents import create_agent

        from denial_guard.integrations.langchain import GuardMiddleware

        middleware = [GuardMiddleware(guard, **options)] if guard else []
        self.agent = create_agent(langchain_model(steps, remark), tools, middleware=middleware, name="editor")
        self.history = []

    def ask(self, prompt):
        return self._keep(self.agent.invoke({"messages": [*self.history, ("user", prompt)]}))

    async def aask(self, prompt):
        return self._keep(await self.agent.ainvoke({"messages": [*self.history, ("user", prompt)]}))

    def _keep(self, state):
        self.history = state["messages"]
        return self.history[-1].text


class PydanticAI:
    def __init__(self, guard, tools, steps, remark="", **options):
        from pydantic_ai import Agent

        from denial_guard.integrations.pydantic_ai import GuardCapability

        capabilities = [GuardCapability(guard, **options)] if guard else []
        self.agent = Agent(
            pydantic_model(steps, remark), name="editor", tools=tools, capabilities=capabilities, retries=5
        )
        self.history = []

    def ask(self, prompt):
        return self._keep(self.agent.run_sync(prompt, message_history=self.history))

    async def aask(self, prompt):
        return self._keep(await self.agent.run(prompt, message_history=self.history))

    def _keep(self, result):
        self.history = result.all_messages()
        return result.output


FRAMEWORKS = [OpenAIAgents, LangChain, PydanticAI]


class Heard:
    """An observer that keeps what it hears."""

    def __init__(self):
        self.calls = []
        self.reports = []

    def call_finished(self, call):
        self.calls.append(call)

    def checked(self, report, error):
        self.reports.append(report)
