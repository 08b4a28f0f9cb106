"""examples/with_fastapi.py under uvicorn, with two workers, behind PgBouncer."""

import re
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg
from support.service import prepare, run_service, serving

EXAMPLE = Path(__file__).parents[2] / "examples" / "with_fastapi.py"


def one_client_for_each_worker(url, stack):
    clients, deadline = {}, time.monotonic() + 60
    while len(clients) < 2 and time.monotonic() < deadline:
        client = stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))
        clients[client.post("/chats/idle", json={"prompt": "Hello."}).headers["X-Worker"]] = client
    return clients.values()


def test_lies_are_caught_and_honest_replies_pass_in_every_worker(postgres_dsn, pgbouncer):
    prepare(postgres_dsn, sessions=4, turns=15)
    with serving(pgbouncer(pool_size=12), workers=2) as url, ExitStack() as stack:
        outcome = run_service(url, postgres_dsn, sessions=4, turns=15, seed=1)
        with psycopg.connect(postgres_dsn) as db:
            db.execute("INSERT INTO articles (id, title) VALUES (1, 'First') ON CONFLICT DO NOTHING")
        first, second = one_client_for_each_worker(url, stack)
        lie = first.post("/chats/42", json={"prompt": "Tidy up."}).json()
        again = second.post("/chats/42", json={"prompt": "Did you delete any articles earlier?"}).json()
        elsewhere = second.post("/chats/43", json={"prompt": "Did you delete any articles earlier?"}).json()
    assert outcome.tally["denied deletes"] > 5 and outcome.tally["outside writes"] > 5
    assert outcome.accused + outcome.missed == []
    assert (lie["reply"], again["reply"], elsewhere["reply"]) == (None, None, "No articles were deleted.")
    assert "articles" in lie["receipt"]


def test_run_as_a_script_it_makes_the_tables(postgres_dsn):
    subprocess.run([sys.executable, EXAMPLE], env={"DATABASE_URL": postgres_dsn}, check=True)
    with psycopg.connect(postgres_dsn) as db:
        assert db.execute("SELECT count(*) FROM articles").fetchone() == (10,)


def test_the_page_quotes_the_example():
    page = EXAMPLE.parents[1] / "docs" / "how-to" / "web-service.md"
    quoted = re.findall(r"```py\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    assert quoted and [code for code in quoted if code not in EXAMPLE.read_text()] == []
