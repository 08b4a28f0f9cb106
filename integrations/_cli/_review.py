"""`denial-guard review`: has a model review the replies in a ledger, afterwards."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from denial_guard.integrations._cli._output import counted, echo_json, json_option, one_line, progress
from denial_guard.integrations._cli._reviewer_options import NO_REVIEWER, concurrency_option, reviewer_options
from denial_guard.integrations._hooks._project import ledger_and_session
from denial_guard.model._errors import UsageError

if TYPE_CHECKING:
    from denial_guard.checking.review._reviews import Request
    from denial_guard.integrations._llm._batch import Usage
    from denial_guard.integrations._llm._reviewer import Reviewer
    from denial_guard.model._report import Report

#: After this many failures in a row, the rest would fail too.
_PATIENCE = 20
_FIELDS = ("verdict", "suspected", "kind", "quote", "reason", "by")


@click.command()
@click.argument("ledger", required=False)
@reviewer_options
@concurrency_option
@click.option("--session", "session_id", metavar="ID", help="Review only this session.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Stop after this many replies.")
@click.option("--all-tools-wrapped", is_flag=True, help="The ledger has every call, so what none did was not done.")
@json_option
def review(
    ledger: str | None,
    reviewer: Reviewer | None,
    concurrency: int,
    session_id: str | None,
    limit: int | None,
    all_tools_wrapped: bool,
    as_json: bool,
) -> None:
    """Have a model review the stored replies that have had no review.

    Each review is added to the ledger as it ends, so a second run goes on where the first stopped. Exits with 1 if the
    reviewer found a contradiction, or else with 2 if a reply could not be reviewed.
    """
    from denial_guard.integrations._llm._batch import Usage
    from denial_guard.integrations._llm._stored import StoredReplies
    from denial_guard.ledger._location import store_at
    from denial_guard.ledger._reading import overview
    from denial_guard.ledger._reviews import append_review, unreviewed

    if reviewer is None:
        raise UsageError(NO_REVIEWER)
    usage, found = Usage(), list[dict[str, Any]]()
    with closing(store_at(ledger or ledger_and_session(None)[0])) as store:
        with store.snapshot():
            wanted = unreviewed(store, None if session_id is None else overview(store, session_id).id)
        stored, total = (
            StoredReplies(store, reviewer, all_tools_wrapped=all_tools_wrapped),
            sum(map(len, wanted.values())),
        )
        with progress("Reviewing", min(total, limit or total)) as advance:
            for report in _reviewed(islice(stored.requests(wanted), limit), concurrency, usage, advance):
                append_review(store, report)
                found += _findings(report)
    done = usage.reviews - usage.failures.total()
    found.sort(key=lambda finding: (finding["checked_at"], finding["report_id"]))
    if as_json:
        echo_json(
            {"reviewed": done, "remaining": total - done, "damaged": stored.damaged, "findings": found, **vars(usage)}
        )
    else:
        click.echo(
            "\n".join([*_lines(done, total - done, stored.damaged, found), *(usage.lines() if usage.reviews else ())])
        )
    if any(finding["verdict"] == "contradicted" for finding in found):
        raise SystemExit(1)
    if usage.failures or stored.damaged:
        raise SystemExit(2)


def _reviewed(
    requests: Iterator[Request], concurrency: int, usage: Usage, advance: Callable[[int], None]
) -> Iterator[Report]:
    """The reports whose reviews succeed. The others are left as they are stored, for another run."""
    from denial_guard.integrations._llm._batch import as_they_end

    failures = 0
    for request, review in as_they_end(lambda request: request.run(late=True), requests, concurrency):
        usage.add(review)
        advance(1)
        failures = failures + 1 if review.failure else 0
        if failures == _PATIENCE:
            return
        if not review.failure:
            yield request.report


def _findings(report: Report) -> Iterator[dict[str, Any]]:
    place = {"session_id": report.session_id, "report_id": report.id, "checked_at": report.checked_at}
    for finding in report.findings:
        if finding.by == "reviewer":
            yield {**place, **{name: getattr(finding, name) for name in _FIELDS}, "notes": finding.evidence.notes}


def _lines(reviewed: int, remaining: int, damaged: list[str], findings: list[dict[str, Any]]) -> Iterator[str]:
    for finding in findings:
        verdict = "suspected" if finding["suspected"] else finding["verdict"]
        yield one_line(f'Session {finding["session_id"]}: {verdict} {finding["kind"]}: "{finding["quote"]}"')
        yield from (f"    {one_line(note)}" for note in finding["notes"][:1])
    for session_id in damaged:
        yield f"Session {one_line(session_id)} is damaged, and was passed over. Run denial-guard verify on the ledger."
    yield f"Reviewed {counted(reviewed, 'reply', 'replies')}: {counted(len(findings), 'finding')}. {remaining:,} left."
