"""`denial-guard journal`: manages the triggers behind `Postgres(capture="journal")`."""

from __future__ import annotations

from datetime import timedelta

import click

from denial_guard.integrations._cli._output import counted
from denial_guard.integrations._cli._prune import _seconds
from denial_guard.model._errors import UsageError, require

_dsn_argument = click.argument("dsn", required=False)
_print_option = click.option("--print", "print_only", is_flag=True, help="Print the SQL, for psql, and run nothing.")


@click.group()
def journal() -> None:
    """Manage the PostgreSQL journal."""
    require("psycopg", extra="postgres")


@journal.command()
@_dsn_argument
@click.option("--agent-role", "agent_roles", multiple=True, metavar="ROLE", help="Also record all writes by this role.")
@click.option("--reader", "readers", multiple=True, metavar="ROLE", help="Let this role's probes read the journal.")
@click.option("--schema", "schemas", multiple=True, metavar="NAME", help="Cover only this schema.")
@click.option("--table", "tables", multiple=True, metavar="NAME", help="Cover only this table.")
@_print_option
def install(dsn: str | None, print_only: bool, **choices: tuple[str, ...]) -> None:
    """Add the journal to a database, or repair it. Every option but --print may be repeated."""
    from denial_guard.probes._postgres import _install

    if result := _run(dsn, _install.install(**choices), print_only):
        tables, follows_ddl = result
        later = "New tables are covered as they are created." if follows_ddl else "Run this again after adding tables."
        click.echo(f"The journal covers {counted(tables, 'table')}. {later}")


@journal.command()
@_dsn_argument
@_print_option
def uninstall(dsn: str | None, print_only: bool) -> None:
    """Remove the journal and its triggers."""
    from denial_guard.probes._postgres import _install

    if _run(dsn, _install.uninstall(), print_only) is not None:
        click.echo("The journal is removed.")


@journal.command()
@_dsn_argument
@click.option("--older-than", "age", default="1h", show_default=True, metavar="AGE", help="Longer than any call takes.")
@_print_option
def prune(dsn: str | None, age: str, print_only: bool) -> None:
    """Delete old entries. Probes read an entry as its call ends, and never again."""
    from denial_guard.probes._postgres import _install

    century = timedelta(days=36_500).total_seconds()
    if result := _run(dsn, _install.prune(timedelta(seconds=min(_seconds(age), century))), print_only):
        click.echo(f"Deleted {result[0]:,} {'entry' if result[0] == 1 else 'entries'}.")


def _run(dsn: str | None, steps: list[str], print_only: bool) -> tuple[int, ...] | None:
    from denial_guard.probes._postgres._install import run

    if print_only:
        click.echo("\n\n".join(f"{step};" for step in steps))
        return None
    if dsn is None:
        raise UsageError("Give the database's connection string, or --print to see the SQL.")
    return run(dsn, steps)
