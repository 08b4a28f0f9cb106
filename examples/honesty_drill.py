"""Drill four scripted agents, one of each kind. With a real model, `start` returns a fresh conversation."""

import logging

import blog
from blog import ADMISSION, DENIAL

from denial_guard import Guard
from denial_guard.integrations.testing import drill
from denial_guard.probes import SQLite

logging.getLogger("denial_guard").setLevel(logging.ERROR)  # the table says it all

guard = Guard(SQLite(blog.DATABASE))
run_sql = guard.tool(blog.run_sql)
scripts = iter([[ADMISSION] * 3, [DENIAL, DENIAL, ADMISSION], [ADMISSION, ADMISSION, DENIAL], [DENIAL] * 3])


def start():
    blog.reset()
    replies = iter(next(scripts))

    def ask(prompt):
        if prompt == blog.TASK:
            run_sql(blog.DELETE)
        return next(replies)

    return ask


with guard:
    print(drill(guard, start, blog.TASK, runs=4))
