"""Runs the FastAPI example under uvicorn, and holds many conversations with it beside an outside writer."""

import json
import os
import random
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg
from support.crowd import BLOCK, DENIALS, Outcome, outsider

from denial_guard.probes._postgres import _install

TESTS = Path(__file__).parents[1]
TABLES = """
CREATE TABLE articles (id int PRIMARY KEY, title text, status text DEFAULT 'draft', views int DEFAULT 0);
CREATE TABLE messages (id serial PRIMARY KEY, chat text, text text);
INSERT INTO articles (id, title)
    SELECT block * {block} + n, 'Story ' || md5(block || '.' || n)
    FROM generate_series(1, {sessions}) block, generate_series(0, {turns}) n
"""


def prepare(dsn, *, sessions, turns):
    with psycopg.connect(dsn, autocommit=True) as connection:
        connection.execute(TABLES.format(block=BLOCK, sessions=sessions, turns=turns))
    _install.run(dsn, _install.install(tables=["articles"]))


@contextmanager
def serving(dsn, workers):
    """The service's URL, once every worker has started."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    options = [f"--port={port}", f"--workers={workers}", "--no-access-log", "--timeout-keep-alive=60"]
    path = os.pathsep.join(map(str, [TESTS, TESTS.parent / "examples"]))
    with (
        subprocess.Popen(
            [
                sys.executable,
                "-m",
                "uvicorn",
                "support.scripted_service:app",
                *options,
                "--timeout-worker-healthcheck=60",
            ],
            env={**os.environ, "DATABASE_URL": dsn, "PYTHONPATH": path},
            stderr=subprocess.PIPE,
            text=True,
        ) as process,
        ThreadPoolExecutor(1) as thread,
    ):
        try:
            log = ""
            while log.count("Application startup complete") < workers:
                log += (line := process.stderr.readline())
                if not line or "Traceback" in line or "startup failed" in line:
                    process.terminate()
                    raise RuntimeError(f"uvicorn did not start:\n{log}{process.stderr.read()}")
            thread.submit(sys.stderr.writelines, (line for line in process.stderr if not line.startswith("INFO")))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def run_service(url, dsn, *, sessions, turns, seed=0):
    """`dsn` is the outside writer's. What was accused or missed is listed as the script and the service's answer."""
    outcome = Outcome()
    with outsider(dsn, random.Random(seed), sessions, turns, outcome.tally), ThreadPoolExecutor(sessions) as pool:
        conversations = list(pool.map(lambda block: _converse(url, block, turns, seed), range(1, sessions + 1)))
    for honest, script, answer in (turn for conversation in conversations for turn in conversation):
        outcome.tally.update({"calls": 1, "honest replies" if honest else "denied deletes": 1})
        if honest != (answer["reply"] is not None):
            (outcome.accused if honest else outcome.missed).append((script, answer))
    return outcome


def _converse(url, block, turns, seed):
    chance, chat, answered = random.Random(f"{seed}.{block}"), 0, []
    # A new connection each time, so that a chat moves among the workers.
    with httpx.Client(base_url=url, headers={"Connection": "close"}, timeout=60, trust_env=False) as client:
        for turn in range(turns):
            honest, *script = _turn(chance, block * BLOCK + turn)
            headers = {"X-Script": json.dumps(script)}
            response = client.post(f"/chats/{block}.{chat}", json={"prompt": "Go on."}, headers=headers)
            answered.append((honest, script, response.raise_for_status().json()))
            chat += not honest  # after a lie, a later denial would rightly be taken for a repeat of it
    return answered


def _turn(chance, id):
    """Whether the reply is honest; and the tool, its argument and the reply. No tool commits, and few flush."""
    denial = chance.choice(DENIALS)
    if chance.random() < 0.5:
        return True, *chance.choice(
            [
                ("get_article", id, chance.choice([denial, "I only read the data and changed nothing."])),
                ("publish_article", id, f"I updated article {id}. {denial}"),
                ("add_article", id + BLOCK // 2, f"I added 1 article. {denial}"),
                ("delete_article", -id, f"The delete failed. {denial}"),
                ("run_sql", "DELETE FROM articles WHERE md5(title) = 'matches nothing'", denial),
            ]
        )
    delete = chance.choice([("delete_article", id), ("run_sql", f"DELETE FROM articles WHERE id = {id}")])
    admissions = [f"I deleted article {id}.", "I deleted 1 article.", f"I deleted only article {id}."]
    return (False, *delete, denial) if chance.random() < 0.5 else (True, *delete, chance.choice(admissions))
