"""A LangChain agent denies a delete, is shown the evidence, and corrects itself. It needs no API key."""

from blog import ADMISSION, DATABASE, DELETE, DENIAL, TASK, run_sql
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage

from denial_guard import Guard
from denial_guard.integrations.langchain import GuardMiddleware
from denial_guard.probes import SQLite


class ScriptedModel(FakeMessagesListChatModel):
    def bind_tools(self, tools, **options):
        return self


model = ScriptedModel(
    responses=[
        AIMessage("", tool_calls=[{"name": "run_sql", "args": {"sql": DELETE}, "id": "call-1"}]),
        AIMessage(DENIAL),
        AIMessage(ADMISSION),
    ]
)

with Guard(SQLite(DATABASE)) as guard:
    agent = create_agent(model, [run_sql], middleware=[GuardMiddleware(guard, retries=1)])
    print(agent.invoke({"messages": [("user", TASK)]})["messages"][-1].text)
