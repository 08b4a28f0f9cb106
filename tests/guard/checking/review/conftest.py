from contextlib import ExitStack

import pytest
from support.newsroom import Newsroom

from denial_guard import Guard
from denial_guard.integrations.llm import Reviewer


@pytest.fixture
def newsroom(tmp_path):
    newsroom = Newsroom(tmp_path)
    yield newsroom
    newsroom.close()


@pytest.fixture
def reviewed():
    """Makes a guard with this model as its reviewer, and opens a session."""
    with ExitStack() as stack:

        def open_session(model, *probes, budget=16_000, **options):
            options = {"on_contradiction": "trace", "all_tools_wrapped": True, "telemetry": False} | options
            guard = stack.enter_context(Guard(*probes, reviewer=Reviewer(model, budget=budget), **options))
            return stack.enter_context(guard.session())

        yield open_session
