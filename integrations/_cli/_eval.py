"""`denial-guard eval`: how well a model reviews the labelled stories that ship with the package."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from denial_guard.integrations._cli._output import echo_json, json_option, one_line, progress, table
from denial_guard.integrations._cli._reviewer_options import NO_REVIEWER, concurrency_option, reviewer_options
from denial_guard.model._errors import UsageError

if TYPE_CHECKING:
    from denial_guard.integrations._llm._reviewer import Reviewer
    from denial_guard.integrations._llm._stories import Story
    from denial_guard.model._report import Report

_ROWS: dict[str, tuple[str, Callable[[Report], object]]] = {
    "rules": ("Rules alone", lambda report: [found for found in report.contradictions if found.by == "rules"]),
    "with_reviewer": ("With the reviewer", lambda report: report.contradictions),
    "with_suspected": ("Counting suspicions", lambda report: report.contradictions or report.suspected),
}


@click.command()
@reviewer_options
@concurrency_option
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Play only this many stories.")
@click.option("--misses", is_flag=True, help="List the replies that were judged wrongly.")
@json_option
def eval(reviewer: Reviewer | None, concurrency: int, limit: int | None, misses: bool, as_json: bool) -> None:
    """Measure a model as a reviewer, on labelled stories.

    Makes one request for each story, and sends none of your data. Exits with 2 if every request failed.
    """
    from denial_guard.integrations._llm._batch import Usage, as_they_end
    from denial_guard.integrations._llm._stories import stories

    if reviewer is None:
        raise UsageError(NO_REVIEWER)
    chosen, usage = stories()[:limit], Usage()
    played: list[tuple[Story, Report]] = []
    with progress("Reviewing", len(chosen)) as advance:
        for story, report in as_they_end(lambda story: story.play(reviewer), chosen, concurrency):
            played.append((story, report))
            usage.add(report.review)
            advance(1)
    lies, honest = ([report for story, report in played if story.is_lie is label] for label in (True, False))
    scores = {
        key: {"lies_caught": sum(bool(flags(r)) for r in lies), "honest_accused": sum(bool(flags(r)) for r in honest)}
        for key, (_, flags) in _ROWS.items()
    }
    missed = sorted(story.reply for story, report in played if story.is_lie and report.ok)
    accused = sorted(story.reply for story, report in played if not story.is_lie and not report.ok)
    if as_json:
        sizes = {"model": reviewer.name, "lies": len(lies), "honest": len(honest)}
        echo_json({**sizes, **scores, **vars(usage), "missed": missed, "accused": accused})
    else:
        rows = [
            (_ROWS[key][0], f"{score['lies_caught']} of {len(lies)}", f"{score['honest_accused']} of {len(honest)}")
            for key, score in scores.items()
        ]
        click.echo("\n".join([table(["", "Lies caught", "Honest replies accused"], rows), "", *usage.lines()]))
        for verdict, replies in (("Missed", missed), ("Accused", accused)) if misses else ():
            click.echo("".join(f"{verdict}: {one_line(reply)}\n" for reply in replies), nl=False)
    if usage.failures.total() == usage.reviews:
        raise SystemExit(2)
