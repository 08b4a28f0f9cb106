"""Random tools, run bare and then guarded, must leave the application and its database in the same state."""

import asyncio
import gc
import random
import sqlite3
import time
from contextlib import ExitStack, closing, nullcontext

import psycopg
import pytest

from denial_guard import Guard
from denial_guard.probes import Postgres, SQLite

SCHEMA = "DROP TABLE IF EXISTS articles; CREATE TABLE articles (id integer PRIMARY KEY, title text NOT NULL)"
STATEMENTS = [
    "INSERT INTO articles VALUES ({n}, 'new')",
    "INSERT INTO articles VALUES ({n} + 10, NULL)",
    "UPDATE articles SET title = title || 'x' WHERE id >= {n}",
    "DELETE FROM articles WHERE id = {n}",
    "SELECT * FROM articles ORDER BY id",
    "SELECT * FROM missing",
]
ENDINGS = ["commit", "commit", "commit", "leave open", "raise", "raise from", "return the cursor"]


class Local:
    settings = ("PRAGMA cache_size = {n}00", "PRAGMA foreign_keys = on")

    def __init__(self, path, journal_mode):
        self.path = path
        with closing(self.connect()) as db:
            db.execute(f"PRAGMA journal_mode = {journal_mode}")

    def connect(self):
        db = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
        db.execute("PRAGMA synchronous = off")
        return db

    def probe(self):
        return SQLite(self.path)

    def state(self, db):
        settings = [db.execute(f"PRAGMA {name}").fetchall() for name in ("cache_size", "foreign_keys", "journal_mode")]
        with closing(self.connect()) as other:
            locked = outcome(lambda: other.execute("BEGIN EXCLUSIVE") and None)
        return settings, db.in_transaction, locked


class Server:
    settings = ("SET statement_timeout = '{n}0s'", "SET default_transaction_isolation = 'repeatable read'")

    def __init__(self, dsn, stack):
        self.dsn, self.observer = dsn, stack.enter_context(psycopg.connect(dsn, autocommit=True))

    def connect(self):
        return psycopg.connect(self.dsn, application_name="app", options="-c lock_timeout=1s -c synchronous_commit=off")

    def probe(self):
        return Postgres(self.dsn)

    def state(self, db):
        status = db.info.transaction_status
        settings = db.execute("SELECT name, setting FROM pg_settings WHERE source = 'session'").fetchall()
        db.commit()
        here = "datname = current_database()"
        query = f"""SELECT (SELECT count(*) FROM pg_stat_activity WHERE {here} AND application_name = 'app'),
            (SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)
             WHERE {here} AND backend_type = 'client backend' AND relation = 'articles'::regclass)"""
        deadline = time.monotonic() + 3  # a backend takes a moment to exit
        while (held := self.observer.execute(query).fetchone()) != (1, 0) and time.monotonic() < deadline:
            time.sleep(0.002)
        return settings, status, held


def outcome(work):
    try:
        result = work()
        return result if isinstance(result, list | None) else type(result)
    except Exception as error:
        return type(error), str(error), type(error.__cause__)


def random_tool(chance, store, shared):
    """A tool, and a function that runs it to its end."""
    own, ending = chance.random() < 0.6, chance.choice(ENDINGS)
    script = [
        sql.format(n=chance.randint(1, 6))
        for sql in chance.choices([*STATEMENTS, *store.settings], k=chance.randint(1, 3))
    ]

    def function(db):
        db, results = db or store.connect(), []
        for sql in script:
            cursor = db.execute(sql)
            results.append(cursor.fetchall() if cursor.description else cursor.rowcount)
        if ending.startswith("raise"):
            raise KeyError(len(results)) from (OSError() if ending == "raise from" else None)
        if ending == "commit":
            db.commit()
        return db.execute("SELECT * FROM articles") if ending == "return the cursor" else results

    def generator(db):
        yield 0
        yield type(function(db))

    async def coroutine(db):
        return function(db)

    async def awaited(tool, db):
        try:
            return [type(await tool(db))]
        except Exception as error:
            return [type(error), str(error)]

    db = None if own else shared
    return chance.choice(
        [
            (function, lambda tool: tool(db)),
            (generator, lambda tool: list(tool(db))),
            (coroutine, lambda tool: asyncio.run(awaited(tool, db))),
        ]
    )


def history(seed, store, folder=None):
    chance, seen = random.Random(seed), []
    with closing(store.connect()) as shared:
        for sql in (*SCHEMA.split(";"), "INSERT INTO articles VALUES (1, 'a'), (2, 'b'), (3, 'c')"):
            shared.execute(sql)
        shared.commit()
        guard = Guard(store.probe(), ledger=folder / "ledger.db") if folder else None
        with guard or nullcontext(), guard.session() if guard else nullcontext():
            for _ in range(25):
                tool, run = random_tool(chance, store, shared)
                seen.append(outcome(lambda: run(guard.tool(tool) if guard else tool)))  # noqa: B023
                shared.rollback()
                gc.collect(0)  # a sqlite3 connection is a cycle; all that was made since the last collection is young
                seen.append(store.state(shared))
        return [*seen, shared.execute("SELECT * FROM articles ORDER BY id").fetchall()]


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize(("kind", "seed"), [("delete", 1), ("wal", 2), ("postgres", 3)])
def test_guarding_changes_no_result_exception_setting_connection_or_lock(kind, seed, tmp_path, request):
    with ExitStack() as stack:
        gc.disable()
        stack.callback(gc.enable)
        if kind == "postgres":
            store = Server(request.getfixturevalue("postgres_dsn"), stack)
        else:
            store = Local(tmp_path / "app.db", kind)
        assert history(seed, store, tmp_path) == history(seed, store)
