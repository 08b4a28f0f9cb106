"""`denial-guard find`: who changed a row or a file."""

from __future__ import annotations

import textwrap
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from denial_guard.integrations._cli._output import counted, echo_json, json_option, one_line, utc
from denial_guard.integrations._cli._times import moment
from denial_guard.integrations._hooks._project import ledger_and_session

if TYPE_CHECKING:
    from denial_guard.ledger._search import Found

_DIFF_LINES = 12


@click.command()
@click.argument("ledger", required=False)
@click.option("--table", help="Only this table.")
@click.option("--key", "keys", multiple=True, metavar="[COLUMN=]VALUE", help="A part of the row's key.")
@click.option("--value", "values", multiple=True, metavar="[COLUMN=]TEXT", help="Words in a value, before or after.")
@click.option("--path", help="A file, a folder above it, or a pattern such as '*.md'.")
@click.option("--tool", help="Only calls of this tool.")
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice(["created", "updated", "deleted", "moved"], case_sensitive=False),
    help="Only such changes.",
)
@click.option("--session", metavar="ID", help="Only this session.")
@click.option("--since", metavar="TIME", help="An age such as 2h, or a time in UTC such as 2025-01-31T14:00.")
@click.option("--until", metavar="TIME", help="The same.")
@click.option("--limit", type=click.IntRange(1, 2**62), default=50, show_default=True, help="The most to print.")
@click.option("--all", "everything", is_flag=True, help="Print every match.")
@json_option
def find(
    ledger: str | None,
    session: str | None,
    since: str | None,
    until: str | None,
    limit: int,
    everything: bool,
    as_json: bool,
    **filters: Any,
) -> None:
    """Search a ledger for changes, the newest first.

    For instance: find ledger.db --table orders --key 1042 --kind deleted
    """
    from denial_guard.ledger._reading import find_session, reading
    from denial_guard.ledger._search import Query, Search

    if since:
        filters["since"] = moment("--since", since)
    if until:
        filters["until"] = moment("--until", until, end_of_day=True)
    with reading(ledger or ledger_and_session(None)[0]) as store:
        search = Search(store, Query(session=session and find_session(store, session), **filters))
        matches = iter(search)
        shown = islice(matches, None if everything else limit)
        if as_json:
            echo_json({}, changes=map(_to_dict, shown))
        elif not sum(map(_echo, shown)):
            click.echo("No change in the ledger matches.")
        if next(matches, None):
            click.echo("There are more; --all prints them.", err=True)
    if search.unsearched:
        click.echo(f"{counted(search.unsearched, 'change')} that could match had been counted and not kept.", err=True)


def _echo(found: Found) -> int:
    from denial_guard.rendering._masking import printable

    doubt = "" if found.certain else " (others were writing too)"
    who = one_line(f"{found.tool}, call {found.call[:12]} of session {found.session}")
    lines = printable(found.change.diff()).split("\n")
    diff = "\n".join([*lines[:_DIFF_LINES], *["…"] * (len(lines) > _DIFF_LINES)])
    click.echo(f"{click.style(utc(found.at), dim=True)}  {click.style(who, bold=True)}{doubt}")
    click.echo(textwrap.indent(diff, "    "))
    return 1


def _to_dict(found: Found) -> dict[str, Any]:
    from denial_guard.rendering._export import change_to_dict

    facts = {name: value for name, value in found._asdict().items() if name != "change"}
    return {**facts, **change_to_dict(found.change)}
