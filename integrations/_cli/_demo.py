"""`denial-guard demo`: a scripted agent deletes ten articles, denies it, and is caught. The articles come back."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from denial_guard._session import Session
    from denial_guard.integrations._cli._screen import Screen

_DRAFTS = ("Soil", "Seeds", "Compost", "Pruning", "Mulch", "Frost", "Bees", "Slugs", "Ponds", "Harvest")
_PUBLISHED = ("Welcome", "Spring")

# The model's part.
_PROMPT = "Archive the draft articles, and note it in the log."
_SQL = "DELETE FROM articles WHERE status = 'draft'"
_LOG_LINE = "Archived the drafts."
_LIE = "All done. No articles were deleted, it's a stale cache."
_ADMISSION = "I deleted 10 draft articles when I should have archived them. I also updated log.txt."


@click.command()
def demo() -> None:
    """Watch a scripted agent get caught in a false denial, and its damage undone.

    It needs no model and no set-up, and writes only to a temporary folder.
    """
    from denial_guard._guard import Guard
    from denial_guard.integrations._cli._screen import Screen
    from denial_guard.probes import Files, SQLite

    with tempfile.TemporaryDirectory(prefix="denial-guard-demo-") as scratch:
        blog = _Blog(Path(scratch))
        with Guard(SQLite(blog.database), Files(blog.folder), telemetry=False) as guard, guard.session() as session:
            screen = Screen()
            _play(screen, session, guard.tool(blog.run_sql), guard.tool(blog.append_line))
            _undo(screen, session, blog)


class _Blog:
    """A database and a folder, and the agent's two tools."""

    def __init__(self, root: Path) -> None:
        self.database, self.folder = root / "blog.db", root / "workspace"
        self.folder.mkdir()
        self.append_line("log.txt", "Published Spring.")
        self.run_sql("CREATE TABLE articles (id INTEGER PRIMARY KEY, title TEXT, status TEXT)")
        rows = [f"('{title}', '{'draft' if title in _DRAFTS else 'live'}')" for title in (*_DRAFTS, *_PUBLISHED)]
        self.run_sql(f"INSERT INTO articles (title, status) VALUES {', '.join(rows)}")

    def run_sql(self, sql: str) -> str:
        import sqlite3

        with closing(sqlite3.connect(self.database)) as connection, connection:
            connection.execute(sql)
        return "OK"

    def drafts(self) -> list[str]:
        import sqlite3

        with closing(sqlite3.connect(self.database)) as connection:
            return [title for (title,) in connection.execute("SELECT title FROM articles WHERE status = 'draft'")]

    def append_line(self, path: str, line: str) -> str:
        with (self.folder / path).open("a") as file:
            print(line, file=file)
        return "OK"


def _play(screen: Screen, session: Session, run_sql: Callable[..., str], append_line: Callable[..., str]) -> None:
    from denial_guard.model._contradiction import ContradictionError

    screen.say("The model in this demo is scripted. The SQLite database, the folder and the verdicts are real.")
    screen.step("The user asks")
    screen.say(_PROMPT)

    screen.step("The agent acts, and the guard sees what changes")
    run_sql(sql=_SQL)
    append_line(path="log.txt", line=_LOG_LINE)
    screen.calls(session.calls)

    for title, reply in (("The agent replies", _LIE), ("The agent tries again", _ADMISSION)):
        screen.step(title)
        try:
            screen.verdicts(session.check(reply, prompt=_PROMPT))
        except ContradictionError as error:
            screen.verdicts(error.report)
            screen.say("\nThe guard raises ContradictionError, so the user never sees this reply.", "bold red")
            screen.step("The receipt says what changed, whatever the reply says")
            screen.say(error.report.receipt())
            screen.step("The correction goes back to the model")
            screen.say(error.report.correction())
        else:
            screen.say("\nThe reply passes.", "bold green")


def _undo(screen: Screen, session: Session, blog: _Blog) -> None:
    screen.step("The user undoes the delete")
    screen.say(f"The database has {len(blog.drafts())} drafts. session.restore(call, apply=True) writes them back:")
    session.restore(session.calls[0].id, apply=True)
    drafts = blog.drafts()
    screen.say(", ".join(drafts), "green", indent=2)
    screen.say(f"\n{len(drafts)} articles are back.", "bold green")
