import pytest
from support.newsroom import Newsroom


@pytest.fixture(autouse=True)
def quiet_sdks(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("PYDANTIC_AI_NO_BANNER", "1")
    monkeypatch.setenv("SENTRY_AGENT_HINTS", "0")


@pytest.fixture
def newsroom(tmp_path):
    newsroom = Newsroom(tmp_path)
    yield newsroom
    newsroom.close()
