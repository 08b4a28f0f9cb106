"""What a ledger adds to a call, what it costs the Postgres probe, and how fast a large one is read. Needs Linux."""

import itertools
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import psycopg

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.ledgers import execute
from support.postgres_server import SETTINGS, fresh_database, postgres_server

from denial_guard import Guard
from denial_guard.ledger._chain import Entry, link
from denial_guard.ledger._store import ENTRY_COLUMNS
from denial_guard.probes import Postgres, State

# Prints the process's peak memory as it ends. A parent would be told its own peak, if that were higher.
MEASURED_CLI = """
import atexit, re, sys
from denial_guard.integrations._cli import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
main()
"""


def milliseconds(tools, rounds):
    """Each tool's median and 99th percentile. They take turns, so that all meet the same noise."""
    times = {name: [] for name in tools}
    for _ in range(rounds):
        for name, tool in tools.items():
            start = time.perf_counter()
            tool()
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: (statistics.median(t), statistics.quantiles(t, n=100)[98]) for name, t in times.items()}


def in_session(stack, probe, ledger, function):
    guard = stack.enter_context(Guard(probe, ledger=ledger, telemetry=False))
    stack.enter_context(guard.session())
    return guard.tool(function, name="tool")


def cost_of_a_call(folder, dsn):
    def updater(stack, ledger):
        rows = {n: {"title": "x" * 80, "version": 0} for n in range(10)}

        def update():
            for row in rows.values():
                row["version"] += 1

        return in_session(stack, State(lambda: {"rows": rows}), ledger, update)

    with ExitStack() as stack:
        ledgers = {"no ledger": None, "SQLite": folder / "calls.db", "PostgreSQL": dsn}
        results = milliseconds({name: updater(stack, ledger) for name, ledger in ledgers.items()}, 1000)
    print("A call that updates 10 rows:")
    for name, (median, worst) in results.items():
        print(f"  {name}: median {median:.2f} ms (+{median - results['no ledger'][0]:.2f}), p99 {worst:.2f} ms")


def cost_to_the_probe(folder, dsn):
    with psycopg.connect(dsn) as db:
        db.execute("CREATE TABLE items AS SELECT n AS id, repeat('x', 80) AS title FROM generate_series(1, 100000) n")
        db.execute("ALTER TABLE items ADD PRIMARY KEY (id)")
    print("A call that changes nothing, with a Postgres probe on 100,000 rows:")
    for name, ledger in {"no ledger": None, "SQLite": folder / "idle.db", "PostgreSQL, same server": dsn}.items():
        with ExitStack() as stack:  # one at a time: a write to the server would end the others' shortcut too
            median, _ = milliseconds({name: in_session(stack, Postgres(dsn), ledger, lambda: None)}, 100)[name]
        print(f"  {name}: median {median:.2f} ms")


def sample_records(path):
    """1,000 real calls in turns of five, by 5 agents with 20 tools, and a reply to each turn."""
    chance, rows = random.Random(0), {}
    with Guard(State(lambda: {"orders": rows}), ledger=path, on_contradiction="trace", telemetry=False) as guard:

        def add(count):
            rows.update({len(rows) + n: {"note": "x" * 80} for n in range(count)})

        tools = [guard.tool(add, name=f"tool_{n}") for n in range(20)]
        for _ in range(200):
            rows.clear()
            with guard.session() as session:
                for _ in range(5):
                    chance.choice(tools)(chance.randrange(4))
                reply = chance.choice([f"I added {len(rows)} orders.", "I changed nothing.", "I emailed the team."])
                session.check(reply, agent=f"agent_{chance.randrange(5)}")
    return [Entry(*row) for row in execute(path, f"SELECT {ENTRY_COLUMNS} FROM ledger.records ORDER BY at")]


def tables(sample, copies, one_session):
    """The rows of a ledger that holds the sample many times over."""
    sessions, records = {}, []
    for copy, entry in itertools.product(range(copies), sample):
        entry = entry._replace(
            session="only" if one_session else f"{entry.session}-{copy}",
            id=f"{entry.id}-{copy}" if one_session and copy else entry.id,
        )
        _, started, _, length, head = sessions.get(entry.session, (None, entry.at, None, 0, ""))
        sessions[entry.session] = (entry.session, started, entry.at, length + 1, link(head, entry.digest()))
        records.append((*sessions[entry.session][3:], *entry))
    return {"sessions": sessions.values(), f"records (seq, hash, {ENTRY_COLUMNS})": records}


def load(location, contents):
    Guard(ledger=location).close()
    postgres = "://" in location
    with closing(psycopg.connect(location) if postgres else sqlite3.connect(location)) as db:
        for table, rows in contents.items():
            if postgres:
                with db.cursor().copy(f"COPY denial_guard_ledger.{table} FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)
            else:
                db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(next(iter(rows))))})", rows)
        db.execute("ANALYZE" if postgres else "SELECT 1")  # as autovacuum would have
        db.commit()


def run_command(*arguments):
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", MEASURED_CLI, *arguments], capture_output=True, check=True)
    return f"{time.perf_counter() - start:.2f} s, {int(done.stderr) / 1024:.0f} MB"


def reading_speed(folder, server):
    sample = sample_records(folder / "sample.db")
    print("Whole commands, with start-up:")
    for copies, one_session in ((10, False), (100, False), (100, True)):
        contents = tables(sample, copies, one_session)
        session = next(iter(contents["sessions"]))[0]
        for store in ("SQLite", "PostgreSQL"):
            with fresh_database(server) as dsn:
                location = str(folder / f"{copies}-{one_session}.db") if store == "SQLite" else dsn
                load(location, contents)
                print(f"  {store}, {copies * 1000:,} calls in {len(contents['sessions']):,} sessions:")
                print(
                    f"    show {run_command('show', location)}; show SESSION {run_command('show', location, session)}"
                )
                print(f"    stats {run_command('stats', location)}; verify {run_command('verify', location)}")


def main():
    SETTINGS["fsync"] = "on"
    with tempfile.TemporaryDirectory() as name, postgres_server() as server:
        for measure in (cost_of_a_call, cost_to_the_probe):
            with fresh_database(server) as dsn:
                measure(Path(name), dsn)
        reading_speed(Path(name), server)


if __name__ == "__main__":
    main()
