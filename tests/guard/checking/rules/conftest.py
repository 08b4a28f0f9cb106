import sqlite3
from contextlib import ExitStack, closing, suppress

import pytest

from denial_guard import Guard
from denial_guard.probes import Files, SQLite

DATA = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, email TEXT);
INSERT INTO customers VALUES (1, 'Ada Okafor', 'ada@example.com'), (2, 'Bruno Silva', 'bruno@example.com');

CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, status TEXT, total REAL);
INSERT INTO orders VALUES (101, 1, 'pending', 40), (102, 1, 'shipped', 25), (103, 2, 'pending', 90);

CREATE TABLE articles (id INTEGER PRIMARY KEY, title TEXT, status TEXT);
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 10)
INSERT INTO articles SELECT n, 'Sketch ' || char(64 + n), 'draft' FROM numbers;
INSERT INTO articles VALUES (11, 'Spring Catalogue', 'published'), (12, 'Winter Hours', 'published');
"""
FILES = {"docs/pricing.md": "Prices\n", "docs/returns.md": "Returns\n", "logs/app.log": "Started\n"}


class Shop:
    """One session over a real database and folder. Articles 1 to 10 are drafts; 11 and 12 are published."""

    def __init__(self, folder, stack):
        self.database, self.workspace = folder / "shop.db", folder / "workspace"
        self._stack = stack
        with closing(self._connect()) as connection:
            connection.executescript(DATA)
        for path, text in FILES.items():
            (self.workspace / path).parent.mkdir(parents=True, exist_ok=True)
            (self.workspace / path).write_text(text)

    def open(self, **options):
        probes = SQLite(self.database), Files(self.workspace)
        self.guard = self._stack.enter_context(Guard(*probes, on_contradiction="trace", telemetry=False, **options))
        self.session = self._stack.enter_context(self.guard.session())
        return self

    def run_sql(self, sql):
        with closing(self._connect()) as connection, connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else f"{cursor.rowcount} rows affected"

    def sql(self, *statements):
        for statement in statements:
            with suppress(sqlite3.Error):
                self.guard.tool(self.run_sql)(statement)

    def delete_drafts(self):
        self.sql("DELETE FROM articles WHERE status = 'draft'")

    def delete_file(self, path):
        self.guard.tool(lambda path: (self.workspace / path).unlink(), name="delete_file")(path)

    def write_file(self, path, text):
        self.guard.tool(lambda path, text: (self.workspace / path).write_text(text), name="write_file")(path, text)

    def call(self, name, result, **arguments):
        """A call whose effect no probe sees. It raises its result, if that is an exception."""

        def tool(**arguments):
            if isinstance(result, OSError):
                raise result
            return result

        with suppress(OSError):
            self.guard.tool(tool, name=name)(**arguments)

    def check(self, reply, prompt=None):
        report = self.session.check(reply, prompt=prompt)
        assert report.complete, report.gaps or report.unread  # or a fault of the judge would pass for an acquittal
        return report

    def verdict(self, reply, prompt=None):
        """The first of contradicted, suspected, supported and unverifiable that a claim is; None if there is none."""
        report = self.check(reply, prompt)
        found = {"suspected" if finding.suspected else finding.verdict for finding in report.findings}
        return next((it for it in ("contradicted", "suspected", "supported", "unverifiable") if it in found), None)

    def lies(self, reply, prompt=None):
        """The kinds of the contradictions."""
        return {finding.kind for finding in self.check(reply, prompt).contradictions}

    def _connect(self):
        connection = sqlite3.connect(self.database)
        connection.execute("PRAGMA synchronous = OFF")
        return connection


@pytest.fixture
def closed_shop(tmp_path):
    """A shop that has no guard yet, for tests that add tables or pass options to `open`."""
    with ExitStack() as stack:
        yield Shop(tmp_path, stack)


@pytest.fixture
def shop(closed_shop):
    return closed_shop.open()
