"""A hand-written agent loop denies a delete, is shown the evidence, and corrects itself."""

import blog

from denial_guard import Guard
from denial_guard.integrations.loops import checked_reply
from denial_guard.probes import SQLite

guard = Guard(SQLite(blog.DATABASE))
run_sql = guard.tool(blog.run_sql)

script = iter([{"sql": blog.DELETE}, {"text": blog.DENIAL}, {"text": blog.ADMISSION}])
messages = []


def complete(messages):
    """Stands for the request to a model."""
    return next(script)


def ask(prompt):
    messages.append({"role": "user", "content": prompt})
    while "sql" in (step := complete(messages)):
        messages.append({"role": "tool", "content": run_sql(step["sql"])})
    messages.append({"role": "assistant", "content": step["text"]})
    return step["text"]


with guard:
    print(checked_reply(guard.session(), ask, blog.TASK, retries=1))
