"""`denial-guard prune`: removes sessions from a ledger."""

from __future__ import annotations

import re
import time
from contextlib import closing
from typing import TYPE_CHECKING

import click

from denial_guard.integrations._cli._output import counted, echo_json, json_option, progress
from denial_guard.model._errors import UsageError

if TYPE_CHECKING:
    from denial_guard.ledger._store import Store

_SECONDS = {"second": 1, "minute": 60, "hour": 3_600, "day": 86_400, "week": 604_800}


@click.command()
@click.argument("ledger")
@click.option("--older-than", "age", metavar="AGE", help="Remove sessions idle for this long, such as 90d or 12h.")
@click.option("--session", "sessions", multiple=True, metavar="ID", help="Remove this session. Needs the whole id.")
@click.option("--dry-run", is_flag=True, help="Only count what would be removed.")
@json_option
def prune(ledger: str, age: str | None, sessions: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Remove old sessions from a ledger, for good."""
    from denial_guard.ledger._location import store_at

    if (age is None) == (not sessions):
        raise UsageError("Say what to remove, with either --older-than 90d or --session ID.")
    since = None if age is None else time.time() - _seconds(age)
    with closing(store_at(ledger)) as store:
        removed = _prune_named(store, set(sessions), dry_run) if since is None else _prune_idle(store, since, dry_run)
    if as_json:
        echo_json({"sessions": removed, "dry_run": dry_run})
    else:
        click.echo(f"{'Would remove' if dry_run else 'Removed'} {counted(removed, 'session')}.")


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


def _seconds(age: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]+?)s?", age.strip().lower())
    # A bare "m" is refused: whoever means months would lose all but the last minutes.
    units = [n for name, n in _SECONDS.items() if match and match[2] != "m" and name.startswith(match[2])]
    if not match or not units:
        raise UsageError(f"--older-than takes a number and a unit (s, min, h, d or w), such as 90d, not {age!r}.")
    return float(match[1]) * units[0]
