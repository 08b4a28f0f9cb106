"""A Pydantic AI agent denies a delete, is shown the evidence, and corrects itself. It needs no API key."""

from blog import ADMISSION, DATABASE, DELETE, DENIAL, TASK, run_sql
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from denial_guard import Guard
from denial_guard.integrations.pydantic_ai import GuardCapability
from denial_guard.probes import SQLite

script = iter([ToolCallPart("run_sql", {"sql": DELETE}), TextPart(DENIAL), TextPart(ADMISSION)])
model = FunctionModel(lambda messages, info: ModelResponse([next(script)]))

with Guard(SQLite(DATABASE)) as guard:
    agent = Agent(model, tools=[run_sql], capabilities=[GuardCapability(guard, retries=1)])
    print(agent.run_sync(TASK).output)
