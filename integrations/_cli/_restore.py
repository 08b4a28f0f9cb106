"""`denial-guard restore`: undoes a session's changes."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from denial_guard.integrations._cli._output import echo_json, json_option, one_line, status
from denial_guard.integrations._hooks._project import find_project, ledger_and_session

if TYPE_CHECKING:
    from denial_guard.undo._plan import Restoration


@click.command()
@click.argument("first", metavar="[LEDGER]")
@click.argument("second", metavar="SESSION", required=False)
@click.option("--call", "calls", multiple=True, metavar="ID", help="Undo only this call. May be repeated.")
@click.option("--db", multiple=True, metavar="URL", help="The database: a PostgreSQL URL or a SQLite file.")
@click.option("--files", multiple=True, metavar="DIR", help="The folder.")
@click.option("--apply", is_flag=True, help="Write. Without it, only the plan is shown.")
@click.option("--sql", is_flag=True, help="Print a script for psql or sqlite3, with the same checks in it.")
@click.option("--skip-conflicts", is_flag=True, help="Restore the rest when something has changed since.")
@click.option("--trust-target", is_flag=True, help="--db or --files is the recorded store, moved or copied.")
@json_option
def restore(
    first: str,
    second: str | None,
    calls: tuple[str, ...],
    db: tuple[str, ...],
    files: tuple[str, ...],
    apply: bool,
    sql: bool,
    skip_conflicts: bool,
    trust_target: bool,
    as_json: bool,
) -> None:
    """Undo what a session did to rows and files, and nothing else.

    SQLite files and folders are found where they were; PostgreSQL needs --db. Once a store is named, no other is
    written to. Exits with 1 if anything is in conflict or cannot be restored.
    """
    from denial_guard.model._errors import UsageError
    from denial_guard.undo._restore import Request
    from denial_guard.undo._targets import named_targets

    ledger, session = ledger_and_session(first, second)
    if session is None:
        raise UsageError("Name the session to undo. 'denial-guard show LEDGER' lists them.")
    if sql and as_json:
        raise UsageError("--sql and --json both print to standard output. Give only one of them.")
    with ExitStack() as line:

        def tell(doing: str) -> None:
            line.close()
            if not sql:
                line.enter_context(status(f"{one_line(doing)}…"))

        request = Request(ledger, session, list(calls), named_targets(db, files), trust_target, tell=tell)
        if second is None and (project := find_project()):
            request.known = project.options().db
        result = request.run(apply=apply, skip_conflicts=skip_conflicts, sql=sys.stdout if sql else None)
    if as_json:
        echo_json(result.to_dict())
    else:
        click.echo(f"{result}\n{_what_next(result, ledger, sql)}".strip(), err=sql)
    if not result.ok:
        raise SystemExit(1)


def _what_next(result: Restoration, ledger: str, sql: bool) -> str:
    from denial_guard.ledger._restore_command import command_line

    if result.recorded_as:
        options = [word for call in result.call_ids for word in ("--call", call[:12])]
        return f"To undo this restore: {one_line(command_line(ledger, result.recorded_as, options, result._origins))}"
    if sql:
        return "Nothing was written. The script holds the database's part."
    if result.applied or not (result.conflicts or result.count("ready")):
        return ""
    if result.conflicts:
        rest = " --apply --skip-conflicts restores the rest." if result.count("ready") else ""
        return f"Nothing was written.{rest}"
    return "Nothing was written. Add --apply to do this."
