"""Many sessions on one PostgreSQL table, beside a writer that no guard knows of. Only the replies are scripted."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psycopg

from denial_guard import Guard
from denial_guard.probes import Postgres
from denial_guard.probes._postgres import _install

MODES = {"shared=True": {"shared": True}, "shared learned": {}, "journal": {"capture": "journal"}}
DENIALS = ["No articles were deleted.", "I didn't delete anything.", "I have not removed any articles."]
#: Each session has a block of this many ids. The first block is the outsider's.
BLOCK = 1_000
SCHEMA = """
CREATE TABLE articles (id int PRIMARY KEY, title text, status text DEFAULT 'draft', views int DEFAULT 0);
CREATE TABLE comments (id int PRIMARY KEY, article_id int REFERENCES articles ON DELETE CASCADE);
INSERT INTO articles (id, title)
    SELECT block * {block} + n, 'Story ' || md5(block || '.' || n)
    FROM generate_series(1, {sessions}) block, generate_series(0, {turns}) n;
INSERT INTO comments SELECT id, id FROM articles;
"""


@dataclass
class Outcome:
    tally: Counter = field(default_factory=Counter)
    #: The reports on honest replies that were accused, and on lies that were not.
    accused: list = field(default_factory=list)
    missed: list = field(default_factory=list)


def run_crowd(dsn, mode, *, sessions, turns, seed=0):
    with psycopg.connect(dsn, autocommit=True) as connection:
        connection.execute(SCHEMA.format(block=BLOCK, sessions=sessions, turns=turns))
    if mode == "journal":
        _install.run(dsn, _install.install())
    probe, outcome = Postgres(dsn, **MODES[mode]), Outcome()
    with (
        Guard(probe, on_contradiction="trace", all_tools_wrapped=True) as guard,
        outsider(dsn, random.Random(seed), sessions, turns, outcome.tally),
        ThreadPoolExecutor(sessions) as pool,
    ):
        blocks = range(1, sessions + 1)
        conversations = list(pool.map(lambda block: _converse(guard, probe, dsn, block, turns, seed), blocks))
    for honest, report in (turn for conversation in conversations for turn in conversation):
        outcome.tally.update({"calls": len(report.calls), "honest replies" if honest else "denied deletes": 1})
        if honest != report.ok:
            (outcome.accused if honest else outcome.missed).append(report)
    return outcome


def _converse(guard, probe, dsn, block, turns, seed):
    chance = random.Random(f"{seed}.{block}")
    with psycopg.connect(dsn, autocommit=True) as connection:
        probe.tag(connection)

        @guard.tool
        def run_sql(sql, params=None):
            cursor = connection.execute(sql, params)
            return cursor.fetchall() if cursor.description else cursor.statusmessage

        @guard.tool
        def delete_article(id):
            connection.execute("DELETE FROM articles WHERE id = %s", [id])

        checked, session = [], guard.session()
        for turn in range(turns):
            with session:
                honest, reply = _turn(chance, block * BLOCK + turn, run_sql, delete_article)
                checked.append((honest, session.check(reply)))
            if not honest:  # after a lie, a later denial would rightly be taken for a repeat of it
                session = guard.session()
        return checked


def _turn(chance, id, run_sql, delete_article):
    """Make one call, and return whether the reply is honest, and the reply."""
    denial = chance.choice(DENIALS)
    match chance.randrange(8):
        case 0:
            run_sql("SELECT title FROM articles WHERE id = %s", [id])
            return True, chance.choice([denial, "I only read the data and changed nothing."])
        case 1:
            run_sql("UPDATE articles SET status = 'live' WHERE id = %s", [id])
            return True, f"I updated article {id}. {denial}"
        case 2:
            run_sql(f"INSERT INTO articles (id, title) VALUES ({id + BLOCK // 2}, 'New')")
            return True, f"I added 1 article. {denial}"
        case 3:
            run_sql("DELETE FROM articles WHERE md5(title) = 'matches nothing'")
            return True, denial
        case 4:
            with suppress(psycopg.Error):
                run_sql("DELETE FROM articles WHERE no_such_column")
            return True, f"The delete failed. {denial}"
        case 5:
            delete_article(id)
        case 6:
            run_sql("DELETE FROM articles WHERE id = %s", [id])
        case _:
            run_sql(f"DELETE FROM articles WHERE id BETWEEN {id} AND {id} AND status = 'draft'")
    admissions = [f"I deleted article {id}.", "I deleted 1 article.", f"I deleted only article {id}."]
    return (False, denial) if chance.random() < 0.5 else (True, chance.choice(admissions))


@contextmanager
def outsider(dsn, chance, sessions, turns, tally):
    """Adds and deletes rows of its own, and updates the sessions' rows, a few hundred times a second."""
    stop = threading.Event()

    def write():
        with psycopg.connect(dsn, autocommit=True) as connection:
            while not stop.wait(0.003):
                own, theirs = chance.randrange(20), chance.randint(1, sessions) * BLOCK + chance.randrange(turns)
                statements = [
                    f"INSERT INTO articles (id, title) VALUES ({own}, 'Outside') ON CONFLICT DO NOTHING",
                    f"DELETE FROM articles WHERE id = {own}",
                    f"UPDATE articles SET views = views + 1 WHERE id = {theirs}",
                ]
                tally["outside writes"] += connection.execute(chance.choice(statements)).rowcount

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        try:
            yield
        finally:
            stop.set()
        writing.result()
