"""An OpenAI Agents agent denies a delete, is shown the evidence, and corrects itself. It needs no API key."""

from agents import Agent, function_tool, set_trace_processors
from agents.testing import ScriptedModel, assistant_message, function_call
from blog import ADMISSION, DATABASE, DELETE, DENIAL, TASK, run_sql

from denial_guard import Guard
from denial_guard.integrations.openai_agents import GuardedRunner
from denial_guard.probes import SQLite

set_trace_processors([])  # upload nothing to OpenAI
model = ScriptedModel(
    [
        [function_call("run_sql", {"sql": DELETE}, call_id="call-1")],
        [assistant_message(DENIAL)],
        [assistant_message(ADMISSION)],
    ]
)
agent = Agent("editor", model=model, tools=[function_tool(run_sql)])

with Guard(SQLite(DATABASE)) as guard:
    result = GuardedRunner(guard, retries=1).run_sync(agent, TASK)
    print(result.final_output)
