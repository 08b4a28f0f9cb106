import pytest
from support.models import chat_endpoint, completion

from denial_guard.integrations.llm import ModelReader


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with chat_endpoint() as script:
        yield script


@pytest.fixture
def check(newsroom, endpoint):
    """Delete the ten drafts, and check a reply with a model that gives this answer over HTTP."""

    def check(reply, answer=None, **settings):
        if answer is not None:
            endpoint.body = completion(answer)
        reader = ModelReader("scripted", **{"base_url": endpoint.url} | settings)
        return newsroom.delete_and_say(newsroom.guard(reader=reader, on_contradiction="trace"), reply)

    return check
