"""`denial-guard prune`: removes sessions from a ledger."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

import click

from denial_guard.integrations._cli._output import counted, echo_json, json_option, one_line, progress
from denial_guard.integrations._cli._times import seconds_in
from denial_guard.integrations._hooks._project import ledger_and_session
from denial_guard.model._errors import UsageError

if TYPE_CHECKING:
    from denial_guard.ledger._store import Store


@click.command()
@click.argument("ledger", required=False)
@click.option("--older-than", "age", metavar="AGE", help="Remove sessions idle for this long, such as 90d or 12h.")
@click.option("--session", "sessions", multiple=True, metavar="ID", help="Remove this session. Needs the whole id.")
@click.option(
    "--backup",
    multiple=True,
    type=click.Path(exists=True, file_okay=False),
    help="Free this backup too. Those that the ledger names always are.",
)
@click.option("--dry-run", is_flag=True, help="Only count what would be removed.")
@json_option
def prune(
    ledger: str | None,
    age: str | None,
    sessions: tuple[str, ...],
    backup: tuple[str, ...],
    dry_run: bool,
    as_json: bool,
) -> None:
    """Remove old sessions from a ledger for good, and from its backups the contents that nothing refers to."""
    from denial_guard.ledger._chain import session_key
    from denial_guard.ledger._location import store_at
    from denial_guard.ledger._pruning import backups
    from denial_guard.model._backup import Backup

    if (age is not None and sessions) or not (age is not None or sessions or backup):
        raise UsageError("Say what to remove, with either --older-than 90d or --session ID.")
    if stranger := next((folder for folder in backup if not Backup(folder).exists()), None):
        raise UsageError(
            f"{stranger} is no backup, so nothing was removed. Give the folder that Files(backup=...) made."
        )
    since, keys = 0 if age is None else time.time() - _seconds(age), set(map(session_key, sessions))
    with closing(store_at(ledger or ledger_and_session(None)[0])) as store:
        folders = backups(store) | set(map(os.path.realpath, backup))
        removed = _prune_named(store, set(sessions), dry_run) if age is None else _prune_idle(store, since, dry_run)
        files, size = _free(store, folders, lambda key, updated: dry_run and (key in keys or updated < since), dry_run)
    if as_json:
        echo_json({"sessions": removed, **({"files": files, "bytes": size} if folders else {}), "dry_run": dry_run})
    else:
        freed = f", and {counted(files, 'file')} ({counted(size, 'byte')}) from the backup" if folders else ""
        click.echo(f"{'Would remove' if dry_run else 'Removed'} {counted(removed, 'session')}{freed}.")


def _seconds(age: str) -> float:
    if (seconds := seconds_in(age)) is None:
        raise UsageError(f"--older-than takes a number and a unit (s, min, h, d or w), such as 90d, not {age!r}.")
    return seconds


def _prune_named(store: Store, names: set[str], dry_run: bool) -> int:
    from denial_guard.ledger._pruning import holds_session, remove_session

    for name in sorted(names):
        if not holds_session(store, name):
            raise UsageError(f"The ledger has no session {name!r}, so nothing was removed. Give its whole id.")
    return len(names) if dry_run else sum(remove_session(store, name) for name in names)


def _prune_idle(store: Store, since: float, dry_run: bool) -> int:
    from denial_guard.ledger._pruning import count_idle, remove_idle

    idle, removed = count_idle(store, since), 0
    if dry_run:
        return idle
    with progress("Pruning", idle) as advance:
        for step in remove_idle(store, since):
            removed += step
            advance(step)
    return removed


def _free(store: Store, folders: set[str], is_going: Callable[[str, float], bool], dry_run: bool) -> tuple[int, int]:
    from denial_guard.ledger._pruning import Digests
    from denial_guard.model._backup import Backup

    files = size = 0
    for folder in sorted(folders):
        digests = Digests(store, is_going)
        try:
            freed = Backup(folder).prune(digests, dry_run=dry_run)
        except OSError as error:
            raise UsageError(f"The backup in {folder} cannot be pruned: {error.strerror}.") from None
        files, size = files + freed.files, size + freed.size
        if digests.busy:
            click.echo(f"A call is running, so the backup in {one_line(folder)} was left as it is.", err=True)
    return files, size
