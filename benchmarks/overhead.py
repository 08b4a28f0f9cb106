"""What the guard itself costs: the wrapper, a long session, and starting. Exits with 1 if a target is missed.

Give it the Python of an environment that has another version, to compare the start with that one's.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time

from denial_guard import Guard
from denial_guard.probes import State

SQL = "SELECT title FROM articles WHERE id = 5"
#: A whole first use, in processor time, which a busy machine disturbs less than it does the clock.
START = """
import sys, time
start = time.process_time()
from denial_guard import Guard
from denial_guard.probes import State
articles = {1: {"title": "Launch"}}
guard = Guard(State(lambda: {"articles": articles}))
made = time.process_time()
with guard.session() as session:
    guard.tool(articles.clear)()
    assert session.check("I deleted 1 article.").supported
print(made - start, time.process_time() - made)
assert not {"sqlglot", "psycopg", "sentry_sdk"} & sys.modules.keys()
"""


def run_sql(sql, limit=10):
    return sql


async def run_sql_async(sql, limit=10):
    return sql


async def median_call(tool, repeats=5_000):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        if asyncio.iscoroutine(result := tool(SQL, limit=5)):
            await result
        times.append(time.perf_counter() - start)
    return statistics.median(times)


async def added(function, *probes, **options):
    """Seconds added to a call, with the default observers."""
    with Guard(*probes) as guard, guard.session():
        return await median_call(guard.tool(function, **options)) - await median_call(function)


def long_session(calls=5_000, per_turn=5):
    """The median time of a turn in the first and last tenth. Every call changes a row, and every turn is checked."""
    articles, times = {}, []
    with Guard(State(lambda: {"articles": articles})) as guard, guard.session() as session:

        @guard.tool
        def replace_article(id):
            articles.clear()
            articles[id] = {"title": f"Story {id}"}

        for first in range(0, calls, per_turn):
            start = time.perf_counter()
            for id in range(first, first + per_turn):
                replace_article(id)
            report = session.check(f"I added article {id} and deleted the old articles. No files were changed.")
            times.append(time.perf_counter() - start)
            if not report.findings:
                raise AssertionError(f"the reply was not judged:\n{report}")
    tenth = len(times) // 10
    return statistics.median(times[:tenth]), statistics.median(times[-tenth:])


def start_times(*pythons):
    """For each interpreter in turn, the medians up to the first Guard and from there to the first report.

    With compiled bytecode, as an installed package has after its first run.
    """
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}

        def run(python):
            return [*map(float, subprocess.check_output([python, "-c", START], env=environment, cwd=cache).split())]

        rounds = [[run(python) for python in pythons] for _ in range(12)][1:]
    return [[*map(statistics.median, zip(*runs, strict=True))] for runs in zip(*rounds, strict=True)]


def main():
    early, late = long_session()
    (made, checked), *baselines = start_times(sys.executable, *sys.argv[1:])
    rows = [
        ("Sync tool, no probe", asyncio.run(added(run_sql)) * 1e6, 100, "µs"),
        ("Sync tool, an empty `State`", asyncio.run(added(run_sql, State(dict))) * 1e6, 100, "µs"),
        ("The same, with a time limit", asyncio.run(added(run_sql, State(dict, same_thread=False))) * 1e6, None, "µs"),
        ("Sync `read_only` tool, SQL seen before", asyncio.run(added(run_sql, read_only=True)) * 1e6, None, "µs"),
        ("Async tool, no probe", asyncio.run(added(run_sql_async)) * 1e6, 100, "µs"),
        ("Async tool, an empty `State`", asyncio.run(added(run_sql_async, State(dict))) * 1e6, None, "µs"),
        (f"Last turns of 5,000 calls, against the first ({early * 1e3:.1f} ms)", late / early * 100, 150, "%"),
        ("Importing, and making a `Guard`", made * 1e3, 150, "ms"),
        ("The first call and check", checked * 1e3, None, "ms"),
        *((f"Both, against {sum(old) * 1e3:.0f} ms", (made + checked) / sum(old) * 100, 50, "%") for old in baselines),
    ]
    print("| | Measured | Target |\n| --- | --- | --- |")
    for name, value, target, unit in rows:
        print(f"| {name} | {value:.0f} {unit} | {f'under {target} {unit}' if target else ''} |")
    return int(any(target and value >= target for _, value, target, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
