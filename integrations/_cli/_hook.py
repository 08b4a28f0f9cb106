"""`denial-guard hook`: guards a coding agent through its client's hooks."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from denial_guard.integrations._cli._output import echo_json, json_option, one_line, utc
from denial_guard.integrations._hooks._clients import CLIENTS
from denial_guard.integrations._hooks._project import MODES, Project, current_folder, find_project
from denial_guard.integrations._llm._options import KEY_VARIABLE
from denial_guard.model._errors import UsageError

if TYPE_CHECKING:
    from denial_guard.integrations._hooks._installing import Status

client_argument = click.argument("client", type=click.Choice(list(CLIENTS), case_sensitive=False))


@click.group()
def hook() -> None:
    """Guard a coding agent in this project."""
    if os.name != "posix":
        raise UsageError("The hooks need Linux or macOS. On Windows, run the agent under WSL.")


@hook.command()
@client_argument
@click.option("--db", multiple=True, metavar="URL", help="A PostgreSQL URL or SQLite file to watch. May be repeated.")
@click.option("--ignore", multiple=True, metavar="PATTERN", help="Leave out paths, as in .gitignore. May be repeated.")
@click.option("--mode", type=click.Choice(MODES), help="Whether to correct the agent (the default), or only record.")
@click.option("--reviewer", metavar="MODEL", help=f"Review with this model. Its key is read from ${KEY_VARIABLE}.")
@click.option("--reviewer-url", metavar="URL", help="The model's OpenAI-compatible endpoint.")
@click.option("--reviewer-command", metavar="COMMAND", help="Review with a program that reads standard input.")
def install(client: str, **options: Any) -> None:
    """Add the hooks to a client's settings in this folder. Options that are left out stay as they were."""
    from denial_guard.integrations._hooks import _installing

    with _plain_errors():
        given = {name: value for name, value in options.items() if value not in (None, ())}
        path = _installing.install(current_folder(), client, given)
    click.echo(f"The hooks are in {one_line(str(path))}. They name paths of this machine, so do not commit them.")
    click.echo(f"The options, the ledger and the backup are in {one_line(str(Project.at(current_folder()).state))}.")
    click.echo(CLIENTS[client].approval)


@hook.command()
@client_argument
def uninstall(client: str) -> None:
    """Take the hooks out of a client's settings. The ledger and the backup stay."""
    from denial_guard.integrations._hooks import _installing

    with _plain_errors():
        project, folder = _here()
        removed = _installing.uninstall(project, folder, client)
    kept = f" The ledger and the backup stay in {one_line(str(project.state))}." if project.ledger.exists() else ""
    click.echo(f"{'The hooks were removed.' if removed else 'The hooks were not installed.'}{kept}")


@hook.command()
@client_argument
@json_option
def status(client: str, as_json: bool) -> None:
    """Try the hook, and say whether the client has ever run it. Exits with 1 unless it is installed and works."""
    from denial_guard.integrations._hooks import _installing

    with _plain_errors():
        found = _installing.status(*_here(), client)
    if as_json:
        echo_json(asdict(found))
    else:
        click.echo("\n".join(map(one_line, _lines(found, client))))
    raise SystemExit(0 if found.installed and not found.problems else 1)


def _lines(found: Status, client: str) -> Iterator[str]:
    if not found.installed:
        yield f"The hooks are not installed in {found.settings}. Run: denial-guard hook install {client}"
        return
    yield f"The hooks are in {found.settings}."
    if found.watching:
        yield f"They run, in mode {found.mode}, and watch {', '.join(found.watching)}."
    yield from (f"Problem: {problem}" for problem in found.problems)
    if found.last_fired:
        yield f"{CLIENTS[client].title} last ran them at {utc(found.last_fired)} UTC."
    elif found.approval:
        yield f"{CLIENTS[client].title} has not run them yet. {found.approval}"
    yield f"The options, the ledger, the backup and the log are in {found.state}."


def _here() -> tuple[Project, Path]:
    """The project that holds the current folder, and its own folder."""
    folder = current_folder().resolve()
    project = find_project(folder) or Project.at(folder)
    return project, next(path for path in (folder, *folder.parents) if Project.at(path) == project)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"{error.filename or 'A file'} cannot be used: {error.strerror}.") from None
