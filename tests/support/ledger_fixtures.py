"""Fixtures for the tests of the ledger and of the commands that read it."""

import pytest
from support.ledgers import Worker


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ledger.db"


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, path):
    return str(path) if request.param == "sqlite" else request.getfixturevalue("postgres_dsn")


@pytest.fixture
def worker():
    """Makes workers, and closes their guards afterwards."""
    workers = []

    def make(*arguments, **options):
        workers.append(Worker(*arguments, **options))
        return workers[-1]

    yield make
    for made in workers:
        made.guard.close()
