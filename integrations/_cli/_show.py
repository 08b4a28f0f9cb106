"""`denial-guard show`: a ledger's sessions, or the timeline of one."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from denial_guard.integrations._cli._output import counted, echo_json, flagged_option, json_option, one_line, table, utc
from denial_guard.integrations._fields import adverse_findings, standing_of
from denial_guard.integrations._hooks._project import ledger_and_session
from denial_guard.model._call import Call
from denial_guard.model._report import Report
from denial_guard.rendering._masking import printable, shorten

if TYPE_CHECKING:
    from denial_guard.ledger._reading import Overview
    from denial_guard.ledger._store import Store

_SESSIONS_SHOWN = 50
_EVENTS_SHOWN = 500
_CHANGES_SHOWN = 20
_FLAGS = ("contradicted", "undisclosed", "suspected")
_PAGE = 1_000
_DIFF_COLOURS = {"+": "green", "-": "red", "~": "yellow", ">": "yellow"}
_VERDICT_COLOURS = {"contradicted": "red", "undisclosed": "magenta", "suspected": "yellow", "supported": "green"}


@click.command()
@click.argument("ledger", required=False)
@click.argument("session", required=False)
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Show the last N sessions (default {_SESSIONS_SHOWN}), or calls and replies (default {_EVENTS_SHOWN}).",
)
@click.option("--all", "everything", is_flag=True, help="Show every session, or every call, reply and change.")
@flagged_option
@json_option
def show(
    ledger: str | None, session: str | None, limit: int | None, everything: bool, flagged: bool, as_json: bool
) -> None:
    """List a ledger's sessions, or show one with its diffs.

    LEDGER is a SQLite file or a PostgreSQL URL. SESSION is a session's id, or the beginning of it.
    In a project with hooks, leave LEDGER out.
    """
    from denial_guard.ledger._reading import reading

    ledger, session = ledger_and_session(ledger, session)
    if limit is None and not everything:
        limit = _SESSIONS_SHOWN if session is None else _EVENTS_SHOWN
    with reading(ledger) as store:
        if session is None:
            _list_sessions(store, limit, flagged, as_json)
        else:
            _show_session(store, session, limit, None if everything else _CHANGES_SHOWN, as_json)


def _list_sessions(store: Store, limit: int | None, flagged: bool, as_json: bool) -> None:
    from denial_guard.ledger._reading import count_sessions, overviews

    total, sessions = count_sessions(store, flagged=flagged), overviews(store, limit, flagged=flagged)
    omitted = max(total - (limit or total), 0)
    if as_json:
        echo_json({"total": total, "omitted": omitted}, sessions=map(vars, sessions))
        return
    headings = ("Session", "Last active (UTC)", "Calls", "Changes", "Replies", *map(str.capitalize, _FLAGS), "")
    while page := list(islice(sessions, _PAGE)):
        click.echo(table(headings, [_row(session) for session in page], text_columns=2))
    if omitted:
        click.echo(f"… and {counted(omitted, 'older session')}; --all lists them.")
    if not total:
        click.echo(f"The ledger has no {'flagged ' if flagged else ''}sessions.")


def _row(session: Overview) -> tuple[object, ...]:
    figures = (session.calls, session.changes.total(), session.replies)
    flags = (session.findings[flag] for flag in _FLAGS)
    note = f"{session.unfinished:,} interrupted or running" if session.unfinished else ""
    return (session.id, utc(session.updated_at), *figures, *flags, note)


def _show_session(store: Store, name: str, limit: int | None, changes_shown: int | None, as_json: bool) -> None:
    from denial_guard.ledger._reading import overview, timeline

    session = overview(store, name)
    events, omitted = (
        timeline(store, session.id, limit, with_calls=True),
        max(session.events - (limit or session.events), 0),
    )
    if as_json:
        echo_json({**vars(session), "omitted": omitted}, timeline=map(_event_to_dict, events))
        return
    contents = f"{counted(session.calls, 'call')}, {counted(session.replies, 'reply', 'replies')}"
    click.echo(f"{click.style(f'Session {one_line(session.id)}', bold=True)}: {contents}. Times are UTC.")
    click.echo(f"Head {one_line(session.head)}")
    if omitted:
        click.echo(f"\n… {omitted:,} earlier calls and replies; --all shows them.")
    for event in events:
        title, *details = _call_lines(event, changes_shown) if isinstance(event, Call) else _report_lines(event)
        click.echo("\n".join(["", title, *(textwrap.indent(detail, "    ") for detail in details)]))


def _event_to_dict(event: Call | Report) -> dict[str, Any]:
    from denial_guard.rendering._export import call_to_dict

    if isinstance(event, Call):
        return {"event": "call", "interrupted": event.ended_at is None, **call_to_dict(event)}
    return {"event": "reply", **{name: value for name, value in event.to_dict().items() if name != "calls"}}


def _call_lines(call: Call, changes_shown: int | None) -> Iterator[str]:
    from denial_guard.rendering._export import text_of
    from denial_guard.rendering._text import call_to_text

    yield f"{click.style(utc(call.started_at), dim=True)}  {click.style(one_line(call_to_text(call)), bold=True)}"
    if call.ended_at is None:
        yield click.style("Interrupted, or still running: what it changed is not known.", fg="yellow")
        return
    if call.result is not None:
        yield f"returned {shorten(one_line(text_of(call.result)[:1000]))}"
    counts, changes = call.counts, call.changes[:changes_shown]
    yield ", ".join(f"{n:,} {kind}" for kind, n in counts.items()) or ("no change seen" if call.gaps else "no change")
    for change in changes:
        for line in printable(change.diff()).split("\n"):
            yield click.style(line, fg=_DIFF_COLOURS.get(line[:1]))
    if hidden := counts.total() - len(changes):
        way = "--all shows" if len(changes) < len(call.changes) else "denial-guard find lists"
        yield f"… and {hidden:,} more; {way} them"
    yield from (click.style(f"Not seen: {one_line(str(gap))}", fg="yellow") for gap in call.gaps)


def _report_lines(report: Report) -> Iterator[str]:
    title = f"Reply{f' by {one_line(report.agent)}' if report.agent else ''}"
    yield f"{click.style(utc(report.checked_at), dim=True)}  {click.style(title, bold=True)}"
    for speaker, text in (("user ", report.prompt), ("agent", report.reply)):
        if text is not None:  # behind a bar, so that no line of it can pass for a verdict
            yield from (f"{speaker} │ {line}" for line in printable(text).splitlines() or [""])
    for finding in report.findings:
        standing, kind = standing_of(finding), f"repeated {finding.kind}" if finding.repeated else finding.kind
        label = f'{standing} ({kind}): "{one_line(finding.quote)}"' if finding.quote else standing
        yield click.style(label, fg=_VERDICT_COLOURS.get(standing)) + click.style(f"  by the {finding.by}", dim=True)
        yield f"  {one_line(finding.reason)}"
        if finding.by == "reviewer":  # its own words are among the notes
            yield from (f"  {one_line(note)}" for note in finding.evidence.notes)
    yield from (f"Not seen: {one_line(str(gap))}" for gap in report.gaps)
    yield from (f'Not read: "{shorten(one_line(passage), 80)}"' for passage in report.unread)
    if report.restore_command and adverse_findings(report):
        yield f"To undo: {one_line(report.restore_command)}"
