"""An application whose agent runs SQL, on either database, with a ledger."""

import io
import os
import shutil
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing

import psycopg
import pytest
from click.testing import CliRunner

from denial_guard import Guard
from denial_guard.integrations._cli import main
from denial_guard.probes import Postgres, SQLite
from denial_guard.undo._restore import restore

ARTICLES = """
CREATE TABLE articles (id integer PRIMARY KEY, title text UNIQUE);
CREATE TABLE comments (id integer PRIMARY KEY, article integer REFERENCES articles ON DELETE CASCADE);
INSERT INTO articles VALUES (1, 'one'), (2, 'two'), (3, 'three');
INSERT INTO comments VALUES (1, 1);
"""


class App:
    """`kind` is "sqlite", or for PostgreSQL "copy" or "journal"."""

    def __init__(self, kind, url, ledger):
        self.kind, self.url, self.ledger = kind, url, ledger
        self.guard = None

    def watch(self, schema, *, ledger=None, probes=(), **options):
        self.sql(schema)
        if self.kind == "journal":
            assert CliRunner().invoke(main, ["journal", "install", self.url]).exit_code == 0
        is_sqlite = self.kind == "sqlite"
        self.probe = SQLite(self.url, **options) if is_sqlite else Postgres(self.url, capture=self.kind, **options)
        ledger = None if ledger is False else ledger or self.ledger
        self.guard = Guard(self.probe, *probes, ledger=ledger, on_contradiction="trace", telemetry=False)

        @self.guard.tool
        def run_sql(sql):
            self.sql(sql, tagged=True)

        self.run_sql = run_sql
        return self

    def agent(self, *statements, session="s"):
        """One call for each statement."""
        with self.guard.session(session) as self.session:
            for statement in statements:
                self.run_sql(statement)
        return self.session.calls[-1]

    def connect(self):
        if self.kind != "sqlite":
            return psycopg.connect(self.url, autocommit=True)
        connection = sqlite3.connect(self.url, isolation_level=None)
        connection.text_factory = lambda data: data.decode(errors="surrogateescape")
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF")
        return connection

    def sql(self, script, *, tagged=False):
        with closing(self.connect()) as connection:
            if self.kind == "sqlite":
                connection.executescript(script)
            else:
                (self.probe.tag(connection) if tagged else connection).execute(script)

    def rows(self, query):
        with closing(self.connect()) as connection:
            return connection.execute(query).fetchall()

    def state(self):
        """Every row of every table, exactly."""
        with closing(self.connect()) as db:
            if self.kind == "sqlite":
                tables = db.execute("SELECT name FROM pragma_table_list WHERE type IN ('table', 'virtual')")
                names = [name.replace('"', '""') for (name,) in tables if not name.startswith("sqlite_")]
                return {name: Counter(map(repr, db.execute(f'SELECT * FROM "{name}"'))) for name in names}
            query = (
                "SELECT format('%I.%I', schemaname, tablename) FROM pg_tables WHERE schemaname !~ '^(pg_|inf|denial)'"
            )
            names = [name for (name,) in db.execute(query)]
            return {name: Counter(db.execute(f"SELECT t::text FROM {name} t")) for name in names}

    def script(self, **options):
        self.restore(apply=False, sql=(text := io.StringIO()), **options)
        return text.getvalue()

    def restore(self, session="s", **options):
        return restore(self.ledger, session, **{"db": self.url, "apply": True, **options})


def app_fixture(*kinds):
    @pytest.fixture(params=kinds)
    def app(request, tmp_path):
        url = str(tmp_path / "app.db") if request.param == "sqlite" else request.getfixturevalue("postgres_dsn")
        made = App(request.param, url, str(tmp_path / "ledger.db"))
        yield made
        if made.guard:
            made.guard.close()

    return app


def reasons(result, status):
    return [step.reason for step in result.steps if step.status == status]


def tree(root):
    """Each path's mode, with a file's bytes or a link's target."""
    return {
        str(path.relative_to(root)): (
            path.lstat().st_mode,
            path.readlink() if path.is_symlink() else path.read_bytes() if path.is_file() else None,
        )
        for path in root.rglob("*")
    }


def run_script(app, script):
    program = ["sqlite3", app.url] if app.kind == "sqlite" else ["psql", "--no-psqlrc", app.url]
    if not shutil.which(program[0]):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program[0]} is needed")
    done = subprocess.run(program, input=script, capture_output=True, text=True)
    done.output = done.stdout + done.stderr
    return done
