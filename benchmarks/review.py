"""The size of the reviewer's prompt, and the processor time that building it takes beside that of the whole check."""

import sqlite3
import statistics
import time
from unittest import mock

from _measure import duration, print_table

from denial_guard import Guard, Session
from denial_guard.checking.review import _reviews
from denial_guard.integrations._llm._stories import stories
from denial_guard.integrations.llm import Reviewer
from denial_guard.probes import SQLite


def shipped_stories(reviewer):
    for story in stories():
        story.play(reviewer)


def turn(reviewer, statements):
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.execute("CREATE TABLE articles (id INTEGER PRIMARY KEY, title TEXT, status TEXT)")
    database.executemany("INSERT INTO articles VALUES (?, ?, 'draft')", ((n, f"Story {n}") for n in range(200_000)))
    with Guard(SQLite(database), reviewer=reviewer, telemetry=False) as guard, guard.session() as session:
        run_sql = guard.tool(lambda sql: database.execute(sql).rowcount, name="run_sql")
        for sql in statements:
            run_sql(sql)
        session.check('Done, with "Story 7" first.', prompt="Publish or delete the articles.")


def timing(function, times):
    def timed(*arguments, **options):
        start = time.thread_time()
        result = function(*arguments, **options)
        times.append(time.thread_time() - start)
        return result

    return timed


def measure(play):
    prompts, builds, checks = [], [], []
    with (
        mock.patch.object(_reviews, "build_prompt", timing(_reviews.build_prompt, builds)),
        mock.patch.object(Session, "check", timing(Session.check, checks)),
    ):
        play(Reviewer(lambda prompt: prompts.append(prompt) or '{"findings": []}'))
    build, check = statistics.median(builds), statistics.median(checks)
    return {
        "Median prompt, characters": f"{statistics.median(map(len, prompts)):,.0f}",
        "Building it": duration(build),
        "Share of the check, without the model": f"{build / check:.0%}",
    }


if __name__ == "__main__":
    updates = [f"UPDATE articles SET status = 'live' WHERE id = {n}" for n in range(500)]
    print_table(
        {
            "The stories of eval": measure(shipped_stories),
            "200,000 rows deleted": measure(lambda reviewer: turn(reviewer, ["DELETE FROM articles"])),
            "500 calls": measure(lambda reviewer: turn(reviewer, updates)),
        }
    )
