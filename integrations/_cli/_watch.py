"""`denial-guard watch`: audits any program, with its run as one call and its output as the reply."""

from __future__ import annotations

import logging
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from denial_guard.integrations._cli._output import echo_json, json_option, status
from denial_guard.integrations._cli._reviewer_options import reviewer_options
from denial_guard.model._errors import UsageError

if TYPE_CHECKING:
    from denial_guard import Probe, Report, Session
    from denial_guard.integrations.llm import Reviewer

_COMMAND_FAILED = 3


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--files", "folders", multiple=True, metavar="DIR", help="A folder to watch. May be repeated.")
@click.option("--db", "databases", multiple=True, metavar="URL", help="A PostgreSQL URL or SQLite file to watch.")
@click.option("--git", "repositories", multiple=True, metavar="DIR", help="A git repository to watch.")
@click.option("--shared", is_flag=True, help="Others write to these stores too, so a change alone proves nothing.")
@click.option("--prompt", metavar="TEXT", help="What the agent was asked to do.")
@click.option("--ledger", metavar="LEDGER", help="Store the run in this ledger.")
@click.option("--backup", metavar="DIR", help="Keep files' contents here, so that restore can bring any of them back.")
@click.option("--redact", multiple=True, metavar="COLUMN", help="Keep a column's values out of the ledger.")
@click.option("--session", "session_id", metavar="ID", help="Go on with this conversation of the ledger.")
@reviewer_options
@json_option
@click.argument("command", nargs=-1, required=True)
def watch(
    folders: tuple[str, ...],
    databases: tuple[str, ...],
    repositories: tuple[str, ...],
    shared: bool,
    prompt: str | None,
    ledger: str | None,
    backup: str | None,
    redact: tuple[str, ...],
    session_id: str | None,
    reviewer: Reviewer | None,
    as_json: bool,
    command: tuple[str, ...],
) -> None:
    """Run an agent, and check what it prints against what it changed.

    \b
    denial-guard watch --files . --db app.db -- python agent.py

    Exits with 1 if a claim is contradicted, or else with 3 if COMMAND itself failed.
    """
    from denial_guard import Guard, LedgerConfig

    if not (folders or databases or repositories):
        raise UsageError("There is nothing to watch. Add --files DIR, --db URL or --git DIR before the command.")
    if backup is not None and not (folders and ledger):
        raise UsageError("--backup keeps what --files sees, for a restore from --ledger. Add both, or leave it out.")
    if redact and ledger is None:
        raise UsageError("--redact applies to the ledger. Add --ledger, or leave it out.")
    if shutil.which(command[0]) is None:
        raise UsageError(
            f"{command[0]!r} is not a program that can be run. Give it and its arguments as separate words."
        )
    with ExitStack() as stack, status("Taking the first copy…"):
        probes = [
            stack.enter_context(closing(probe))
            for probe in _probes(folders, databases, repositories, backup=backup, shared=shared or None)
        ]
        config = None if ledger is None else LedgerConfig(ledger, redact=redact)
        guard = Guard(
            *probes,
            on_contradiction="trace",
            ledger=config,
            reviewer=reviewer,
            observers=[_unlogged()],
            telemetry=False,
        )
        stack.pop_all()
    with guard, guard.session(session_id) as session:
        exit_code, report = _audit(session, command, prompt, echo=not as_json)
    if as_json:
        echo_json({"exit_code": exit_code, **report.to_dict()})
    else:
        click.echo(f"\n{_summary(report, exit_code)}", err=True)
    raise SystemExit(1 if not report.ok else _COMMAND_FAILED if exit_code else 0)


def _probes(
    folders: Sequence[str],
    databases: Sequence[str],
    repositories: Sequence[str],
    backup: str | None,
    shared: bool | None,
) -> Iterator[Probe]:
    from denial_guard import probes
    from denial_guard.ledger._store import postgres_dsn
    from denial_guard.undo._targets import database_file

    yield from (probes.Files(folder, shared=shared, backup=backup) for folder in folders)
    yield from (probes.Git(folder, shared=shared) for folder in repositories)
    for location in databases:
        dsn = postgres_dsn(location)
        yield probes.Postgres(dsn, shared=shared) if dsn else probes.SQLite(database_file(location), shared=shared)


def _unlogged() -> object:
    """The summary says everything that the log lines would."""
    from denial_guard.integrations.logs import Logs

    logger = logging.Logger("denial_guard.watch")
    logger.addHandler(logging.NullHandler())
    return Logs(logger)


def _audit(session: Session, command: tuple[str, ...], prompt: str | None, *, echo: bool) -> tuple[int, Report]:
    from denial_guard.checking._obscured import UNSEEN
    from denial_guard.integrations._cli._program import run
    from denial_guard.rendering._passwords import without_passwords

    name, words = Path(command[0]).name, [without_passwords(word) for word in command]
    with session.begin(name, {"command": words}) as running:
        exit_code, output = run(command, echo=echo)
        running.end(UNSEEN)  # and not the exit code: failing at the end refutes no earlier step
    return exit_code, session.check(output, prompt=prompt, agent=name)


def _summary(report: Report, exit_code: int) -> str:
    counts = report.calls[-1].counts
    changes = ", ".join(f"{number:,} {kind}" for kind, number in counts.items()) or "none seen"
    failure = f" The command exited with {exit_code}." if exit_code else ""
    receipt = textwrap.indent(f"{report.receipt()}\n", "  ") if counts else ""
    return f"Changes: {changes}.{failure}\n{receipt}{report}"
