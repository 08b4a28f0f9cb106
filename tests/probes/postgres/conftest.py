import secrets
from contextlib import ExitStack, closing

import psycopg
import pytest
from support.postgres_server import url_of

from denial_guard import Guard
from denial_guard.probes import Postgres
from denial_guard.probes._postgres import _install, _wal


@pytest.fixture
def cleanup(postgres_dsn):
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def connect(postgres_dsn, cleanup):
    return lambda dsn=postgres_dsn, **options: cleanup.enter_context(closing(psycopg.connect(dsn, **options)))


@pytest.fixture
def watch(postgres_dsn, cleanup):
    return lambda database=postgres_dsn, **options: cleanup.enter_context(closing(Postgres(database, **options)))


@pytest.fixture
def db(connect):
    """A superuser's connection in autocommit, to a database with 20 articles."""
    connection = connect(autocommit=True)
    connection.execute("""
        CREATE TABLE articles (id int PRIMARY KEY, title text);
        INSERT INTO articles SELECT n, 'Article ' || n FROM generate_series(1, 20) n
    """)
    return connection


@pytest.fixture
def walinspect(db, monkeypatch):
    """Creates the extension, and returns a list that will say of each poll whether the log gave an answer."""
    answers, written = [], _wal.Wal.written

    def noted(*arguments):
        answers.append((blocks := written(*arguments)) is not None)
        return blocks

    def create():
        if db.info.server_version < 150000:
            pytest.skip("pg_walinspect needs PostgreSQL 15")
        db.execute("CREATE EXTENSION pg_walinspect")
        monkeypatch.setattr(_wal.Wal, "written", noted)
        return answers

    return create


@pytest.fixture
def install(db, postgres_dsn):
    return lambda dsn=postgres_dsn, **options: _install.run(dsn, _install.install(**options))


@pytest.fixture
def journal(install, watch):
    install()
    return watch(capture="journal")


@pytest.fixture
def guard(journal):
    return Guard(journal, on_contradiction="trace")


@pytest.fixture
def role(db, postgres_dsn):
    """Makes a role with no privileges, and returns its name and DSN."""
    names = []

    def make():
        name, password = f"role_{secrets.token_hex(4)}", secrets.token_hex(8)
        db.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{password}'")
        names.append(name)
        return name, url_of(postgres_dsn, user=name, password=password)

    yield make
    for name in names:
        db.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s", [name])
        db.execute(f"DROP OWNED BY {name} CASCADE; DROP ROLE {name}")
