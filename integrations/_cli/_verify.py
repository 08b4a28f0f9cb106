"""`denial-guard verify`: whether a ledger's records are as they were written."""

from __future__ import annotations

import re

import click

from denial_guard.integrations._cli._output import counted, echo_json, json_option, one_line, progress
from denial_guard.integrations._hooks._project import ledger_and_session
from denial_guard.model._errors import UsageError


@click.command()
@click.argument("ledger", required=False)
@click.option(
    "--head", "heads", multiple=True, metavar="HASH", help="A hash from your logs that must be in the ledger."
)
@json_option
def verify(ledger: str | None, heads: tuple[str, ...], as_json: bool) -> None:
    """Check that no record of a ledger was altered or removed.

    Exits with 1 if one was. Only --head can show that a whole chain was not rewritten.
    """
    from denial_guard.ledger import _verifying
    from denial_guard.ledger._reading import reading

    hashes = [head.strip().lower() for head in heads]
    if not all(re.fullmatch("[0-9a-f]{64}", head) for head in hashes):
        raise UsageError("--head takes a whole hash of 64 hexadecimal digits, such as a report's ledger_head.")
    location = ledger or ledger_and_session(None)[0]
    with reading(location) as store, progress("Verifying", _verifying.count_records(store)) as advance:
        result = _verifying.verify(store, hashes, advance)
    if as_json:
        problems = [problem._asdict() for problem in result.problems]
        echo_json({"ok": not problems, **vars(result), "problems": problems})
    else:
        for session, record, reason in result.problems:
            click.echo(reason if session is None else f"Session {one_line(session)}, record {record}: {reason}")
        outcome = counted(len(result.problems), "problem") if result.problems else "intact"
        click.echo(f"{counted(result.records, 'record')} in {counted(result.sessions, 'session')}: {outcome}.")
    if result.problems:
        raise SystemExit(1)
