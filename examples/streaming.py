"""A streamed reply is held back until it is checked, so the user never reads the false one."""

import blog

from denial_guard import ContradictionError, Guard
from denial_guard.integrations.loops import checked_stream
from denial_guard.probes import SQLite

guard = Guard(SQLite(blog.DATABASE))
run_sql = guard.tool(blog.run_sql)


def agent(prompt):
    """Stands for a loop that runs the model's tools and streams its text."""
    run_sql(blog.DELETE)
    for word in blog.DENIAL.split():
        yield f"{word} "


with guard:
    try:
        for chunk in checked_stream(guard.session(), agent(blog.TASK), prompt=blog.TASK, hold=True):
            print(chunk, end="", flush=True)
    except ContradictionError as error:
        print(f"Reply withheld: {error.report.contradictions[0].reason}")
