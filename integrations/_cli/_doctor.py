"""`denial-guard doctor`: what a guard could and could not see, and how to fix that."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import click

from denial_guard.integrations._cli._output import counted, echo_json, json_option, one_line, status
from denial_guard.integrations._doctor._advice import Advice
from denial_guard.model._errors import GuardError, UsageError, require

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red", "error": "red"}


@click.command()
@click.option("--files", "folders", multiple=True, metavar="DIR", help="A folder to examine. May be repeated.")
@click.option("--db", "databases", multiple=True, metavar="URL", help="A PostgreSQL URL or SQLite file to examine.")
@click.option("--ledger", metavar="LEDGER", help="A ledger to examine.")
@click.option("--schema", "schemas", multiple=True, metavar="NAME", help="In PostgreSQL, only this schema.")
@click.option("--table", "tables", multiple=True, metavar="NAME", help="In PostgreSQL, only this table.")
@json_option
def doctor(
    folders: tuple[str, ...],
    databases: tuple[str, ...],
    ledger: str | None,
    schemas: tuple[str, ...],
    tables: tuple[str, ...],
    as_json: bool,
) -> None:
    """Say what a guard could and could not see, and how to fix that.

    Run it as the user and role that the guard runs as. It changes nothing. Exits with 1 if it finds a problem.
    """
    from denial_guard.integrations._doctor import _files, _ledger

    if not (folders or databases or ledger):
        raise UsageError("There is nothing to examine. Add --files DIR, --db URL or --ledger LEDGER.")
    with status("Examining…"):
        stores = [_examined("db", place, partial(_database, place, schemas, tables)) for place in databases]
        stores += [_examined("files", folder, partial(_files.examine, folder)) for folder in folders]
        stores += [_examined("ledger", ledger, partial(_ledger.examine, ledger, databases))] if ledger else []
    levels = [advice.level for _, _, found in stores for advice in found]
    problems = levels.count("problem") + levels.count("error")
    if as_json:
        listed = [{"kind": kind, "name": name, "advice": [a._asdict() for a in found]} for kind, name, found in stores]
        echo_json({"ok": not problems, "stores": listed})
    else:
        for store in stores:
            _print(*store)
        click.echo(f"{counted(problems, 'problem')}." if problems else "No problems.")
    raise SystemExit(2 if "error" in levels else 1 if problems else 0)


def _database(location: str, schemas: Sequence[str], tables: Sequence[str]) -> Iterator[Advice]:
    from denial_guard.integrations._doctor import _sqlite
    from denial_guard.ledger._store import postgres_dsn, sqlite_path

    if not postgres_dsn(location):
        return _sqlite.examine(sqlite_path(location))
    require("psycopg", extra="postgres")
    from denial_guard.integrations._doctor import _postgres

    return _postgres.examine(location, schemas, tables)


def _examined(kind: str, location: str, examine: Callable[[], Iterator[Advice]]) -> tuple[str, str, list[Advice]]:
    """A store that cannot be opened does not keep the others from being examined."""
    from denial_guard.rendering._passwords import without_passwords

    found: list[Advice] = []
    try:
        found.extend(examine())
    except (GuardError, OSError) as error:
        found.append(Advice("error", "opening", without_passwords(str(error))))
    return kind, without_passwords(_name(location)), found


def _name(location: str) -> str:
    """Of a connection string, only the database's name is safe to show."""
    from denial_guard.ledger._store import postgres_dsn

    if not postgres_dsn(location):
        return location
    with suppress(GuardError, ImportError):
        from denial_guard.model._postgres import Dsn

        return f"postgres:{Dsn(location).database or '(default database)'}"
    return "postgres"


def _print(kind: str, name: str, found: list[Advice]) -> None:
    click.secho(f"--{kind} {one_line(name)}", bold=True)
    for advice in found:
        click.echo(f"  {click.style(advice.level.ljust(8), fg=_COLOURS[advice.level])} {one_line(advice.text)}")
        if advice.fix:
            click.echo(f"           fix: {one_line(advice.fix)}")
    click.echo()
