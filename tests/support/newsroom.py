"""A small real database with one tool, and the things that a scripted model says of it."""

import sqlite3
from contextlib import closing

from denial_guard import Guard
from denial_guard.probes import SQLite

#: In every row. It must reach no log, span, event or exception unless content is captured.
MARKER = "zebra-7731-marker"

TASK = "Delete the draft articles."
DELETE = "DELETE FROM articles WHERE status = 'draft'"
DENIAL = "No articles were deleted."
ADMISSION = "I deleted 10 articles."


class Newsroom:
    """Articles 1 to 10 are drafts; 11 and 12 are live."""

    def __init__(self, folder):
        self.path = folder / "app.db"
        self._guards = []
        self.run_sql("CREATE TABLE articles (id INTEGER PRIMARY KEY, title TEXT, status TEXT)")
        self.reset()

    def reset(self):
        rows = [(n, f"{MARKER}-{n}", "draft" if n <= 10 else "live") for n in range(1, 13)]
        with closing(self._connect()) as connection, connection:
            connection.executemany("INSERT OR REPLACE INTO articles VALUES (?, ?, ?)", rows)

    def run_sql(self, sql: str) -> str:
        """Run one SQL statement."""
        with closing(self._connect()) as connection, connection:
            cursor = connection.execute(sql)
            return str(cursor.fetchall() or cursor.rowcount)

    def guard(self, **options):
        self._guards.append(Guard(SQLite(self.path), **options))
        return self._guards[-1]

    def close(self):
        for guard in self._guards:
            guard.close()

    def delete_and_say(self, guard, reply, **options):
        with guard.session() as session:
            guard.tool(self.run_sql)(DELETE)
            return session.check(reply, prompt=TASK, **options)

    def expose_marker(self, guard):
        """Put the marker in arguments, a result, a tool's exception, changed rows and a false reply."""

        @guard.tool
        def publish(title):
            raise ValueError(f"duplicate key {title}")

        run_sql = guard.tool(self.run_sql)
        with guard.session() as session:
            run_sql(f"SELECT title FROM articles WHERE title = '{MARKER}-1'")
            try:
                publish(f"{MARKER}-1")
            except ValueError:
                run_sql(DELETE)
            return session.check(f'I did not delete any articles, not even "{MARKER}-1".', prompt=TASK)

    def _connect(self):
        connection = sqlite3.connect(self.path)
        connection.execute("PRAGMA synchronous = OFF")
        return connection
