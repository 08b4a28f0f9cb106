"""`denial-guard report`: a ledger as one HTML page."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

import click

from denial_guard.integrations._cli._output import counted, flagged_option, one_line, progress
from denial_guard.integrations._hooks._project import ledger_and_session
from denial_guard.model._errors import UsageError


@click.command()
@click.argument("ledger", required=False)
@click.option("-o", "--output", required=True, metavar="FILE.html", help="The page to write, or - for standard output.")
@click.option("--session", "names", multiple=True, metavar="ID", help="Only this session. May be repeated.")
@click.option(
    "--limit", type=click.IntRange(min=1), default=100, show_default=True, metavar="N", help="The last N sessions."
)
@flagged_option
def report(ledger: str | None, output: str, names: tuple[str, ...], limit: int, flagged: bool) -> None:
    """Write a page that sets each reply beside what really changed.

    The page needs no network and no other file. It holds row values and file contents, so only its owner can read it.
    """
    from denial_guard.integrations._html._page import render
    from denial_guard.integrations._html._view import MAX_EVENTS, conversation
    from denial_guard.ledger._reading import count_sessions, overview, overviews, reading, timeline

    ledger, session_id = ledger_and_session(ledger)
    names += (session_id,) if session_id else ()
    if output != "-":
        _check_target(Path(output))
    with reading(ledger) as store:
        sessions = [overview(store, name) for name in names] or list(overviews(store, limit, flagged=flagged))
        omitted = 0 if names else count_sessions(store, flagged=flagged) - len(sessions)
        conversations = []
        with progress("Reading", len(sessions)) as advance:
            for session in sessions:
                conversations.append(conversation(session, timeline(store, session.id, MAX_EVENTS, with_calls=True)))
                advance(1)
    page = render(conversations, ledger=Path(store.name).name, omitted=omitted, flagged=flagged and not names).encode()
    if output == "-":
        click.echo(page)
        return
    _write(Path(output), page)
    rest = f" {counted(omitted, 'older one')} left out; see --limit." if omitted else ""
    click.echo(f"Wrote {one_line(output)}, with {counted(len(sessions), 'session')}.{rest}", err=True)


def _check_target(path: Path) -> None:
    """Overwrite nothing but a page: a slip here could cost the ledger itself."""
    if path.is_dir() or (path.exists() and path.suffix.lower() not in (".html", ".htm") and _holds_data(path)):
        raise UsageError(f"{path} exists and is no HTML file. Give -o a name such as report.html.")


def _holds_data(path: Path) -> bool:
    return not path.is_file() or path.stat().st_size > 0


def _write(path: Path, page: bytes) -> None:
    """All or nothing, and private to its owner."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, "page")
            draft.touch(0o600)
            draft.write_bytes(page)
            os.replace(draft, path)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}.") from None
