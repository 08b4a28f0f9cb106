import os
from contextlib import ExitStack

import pytest
from support import postgres_server as postgres


def started(stack, server):
    """Without the server's programs a test is skipped, except in CI."""
    try:
        return stack.enter_context(server)
    except postgres.NoPostgres as error:
        if os.environ.get("CI", "").lower() in ("true", "1"):
            pytest.fail(str(error), pytrace=False)
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def postgres_server():
    """A superuser's DSN. Without DENIAL_GUARD_TEST_DSN, each xdist worker starts a cluster of its own."""
    with ExitStack() as stack:
        yield started(stack, postgres.postgres_server())


@pytest.fixture
def postgres_dsn(postgres_server):
    """The URL of a fresh, empty database."""
    with postgres.fresh_database(postgres_server) as dsn:
        yield dsn


@pytest.fixture
def pgbouncer(postgres_dsn):
    """Starts a PgBouncer in transaction mode, and returns the URL of `postgres_dsn` through it."""
    with ExitStack() as stack:
        yield lambda pool_size=2: started(stack, postgres.pgbouncer(postgres_dsn, pool_size))
