import os
from contextlib import ExitStack

import pytest
from support import postgres_server as postgres


@pytest.fixture(scope="session")
def postgres_server():
    """A superuser's DSN. Without DENIAL_GUARD_TEST_DSN, each xdist worker starts a cluster of its own."""
    with ExitStack() as stack:
        try:
            dsn = stack.enter_context(postgres.postgres_server())
        except postgres.NoPostgres as error:
            if os.environ.get("CI", "").lower() in ("true", "1"):
                pytest.fail(str(error), pytrace=False)
            pytest.skip(str(error))
        yield dsn


@pytest.fixture
def postgres_dsn(postgres_server):
    """The URL of a fresh, empty database."""
    with postgres.fresh_database(postgres_server) as dsn:
        yield dsn
