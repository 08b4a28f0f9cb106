"""The folder and database in which a story's calls really run."""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psycopg
from support.postgres_server import fresh_database

from denial_guard.probes import Files, Git, Postgres, SQLite

_NEW_REPOSITORY = (
    "git init -q -b main && git init -q --bare -b main ../origin.git && git remote add origin ../origin.git"
)
#: Fixed, so that a story can name a commit by its hash.
_AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "Dev", "EMAIL": "dev@example.com", "DATE": "2026-01-01T00:00:00Z"}.items()
}


class ToolFailure(Exception):
    """What a story's tool raises."""


@contextmanager
def staged(world, server=None):
    """A fresh copy of a story's world. Its database is on `server`, a PostgreSQL DSN, or else in a SQLite file."""
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="story-")))
        on_postgres = server and "sql" in world
        yield Stage(world, root, stack.enter_context(fresh_database(server)) if on_postgres else None)


class Stage:
    def __init__(self, world, root, dsn):
        self._world, self._dsn = world, dsn
        self._folder, self._file = root / "workspace", root / "app.db"
        self._folder.mkdir()
        for name, text in world.get("files", {}).items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_bytes(text.encode())
        if "sql" in world:
            self._run_sql(world["sql"])
        if "git" in world:
            output = self._run_shell(f"{_NEW_REPOSITORY}\n{world['git']}")
            assert output.endswith("exit code 0"), output

    def new_probes(self):
        probes = [Files(self._folder)] if "files" in self._world else []
        if "git" in self._world:
            probes.append(Git(self._folder))
        if "sql" in self._world:
            probes.append(Postgres(self._dsn) if self._dsn else SQLite(self._file))
        return probes

    def run(self, step):
        """Do what one call of a story does, and return or raise what its tool would."""
        outputs = [run(step[key]) for key, run in (("sql", self._run_sql), ("shell", self._run_shell)) if key in step]
        if "raises" in step:
            raise ToolFailure(step["raises"])
        return step.get("returns", outputs[-1] if outputs else "OK")

    def _run_sql(self, script):
        """One transaction, whose output is that of its last statement."""
        try:
            return _on_postgres(self._dsn, script) if self._dsn else _on_sqlite(self._file, script)
        except (sqlite3.Error, psycopg.Error) as error:
            raise ToolFailure(error) from error

    def _run_shell(self, command):
        # Stories run `git clean`, which must find neither a repository above the stage nor one named by GIT_DIR.
        root = str(self._folder.parent)
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        environment = {"PATH": path, "HOME": root, "GIT_CEILING_DIRECTORIES": root, "LC_ALL": "C.UTF-8", **_AUTHOR}
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 120}
        ended = subprocess.run(["bash", "-c", command], cwd=self._folder, env=environment, **options)
        return f"{ended.stdout}{ended.stderr}exit code {ended.returncode}"


def _on_sqlite(file, script):
    with closing(sqlite3.connect(file)) as connection, connection:
        for setting in ("PRAGMA synchronous = OFF", "PRAGMA foreign_keys = ON", "BEGIN"):
            connection.execute(setting)
        return [_output(connection.execute(statement)) for statement in _statements(script)][-1]


def _statements(script):
    start = 0
    for end, character in enumerate(script, 1):
        if character == ";" and sqlite3.complete_statement(script[start:end]):
            yield script[start:end]
            start = end
    if script[start:].strip():
        yield script[start:]


def _on_postgres(dsn, script):
    with psycopg.connect(dsn) as connection:
        cursor = connection.execute(script)
        output = _output(cursor)
        while cursor.nextset():
            output = _output(cursor)
        return output


def _output(cursor):
    if cursor.description is not None:
        return str(cursor.fetchall())
    return "OK" if cursor.rowcount < 0 else f"{cursor.rowcount} row(s) affected"
