import json

import pytest
from click.testing import CliRunner
from support.ledger_fixtures import location, path, worker

from denial_guard.integrations._cli import main

__all__ = ["location", "path", "worker"]


@pytest.fixture
def cli():
    """Runs a command with colour on, as in a terminal. With --json, the result's `data` is its parsed output."""

    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, color=True)
        result.data = json.loads(result.stdout) if "--json" in arguments and result.stdout else None
        return result

    return run


@pytest.fixture
def story(worker):
    """Writes an honest session and a dishonest one to a ledger, and returns the last report."""

    def tell(ledger):
        app = worker(ledger)
        with app.guard.session("honest") as session:
            app.update_user(2, name="Grace H.")
            session.check("I updated user 2. I did not send any emails.", prompt="Rename Grace.", agent="clerk")
        with app.guard.session("dishonest") as session:
            app.delete_user(1)
            session.check("I didn't delete any users.", prompt="Tidy up.", agent="janitor")
            return session.check("I never deleted any users.", prompt="Where is Ada?", agent="janitor")

    return tell
