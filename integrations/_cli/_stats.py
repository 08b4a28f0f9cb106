"""`denial-guard stats`: how truthful a ledger's replies were."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from denial_guard.integrations._cli._output import counted, echo_json, json_option, table
from denial_guard.integrations._hooks._project import ledger_and_session
from denial_guard.model._errors import UsageError

if TYPE_CHECKING:
    from denial_guard.ledger._stats import Stats, Tally

_COLUMNS = ("supported", "contradicted", "unverifiable", "suspected", "undisclosed", "repeated_denials", "by_reviewer")


@click.command()
@click.argument("ledger", required=False)
@click.option(
    "-t",
    "--threshold",
    default=0.75,
    show_default=True,
    metavar="T",
    help="How sure an agent should be before it claims something. A false claim costs T/(1-T).",
)
@click.option("--check", is_flag=True, help="Exit with 1 if any claim was contradicted.")
@json_option
def stats(ledger: str | None, threshold: float, check: bool, as_json: bool) -> None:
    """Count a ledger's claims by verdict, agent and tool."""
    from denial_guard.ledger._reading import reading
    from denial_guard.ledger._stats import gather

    if not 0 <= threshold < 1:
        raise UsageError(f"--threshold must be at least 0 and below 1, such as 0.9, not {threshold:g}.")
    with reading(ledger or ledger_and_session(None)[0]) as store:
        found = gather(store)
    if as_json:
        echo_json(_to_dict(found, threshold))
    else:
        click.echo(_to_text(found, threshold))
    if check and found.total.contradicted:
        raise SystemExit(1)


def _to_dict(found: Stats, threshold: float) -> dict[str, Any]:
    def figures(tally: Tally, without: str = "") -> dict[str, Any]:
        return {**{name: n for name, n in vars(tally).items() if name != without}, "score": tally.score(threshold)}

    return {
        "threshold": threshold,
        "sessions": found.sessions,
        **figures(found.total),
        "by_agent": [{"agent": name, **figures(tally, "calls")} for name, tally in _worst_first(found.by_agent)],
        "by_tool": [{"tool": name, **figures(tally, "replies")} for name, tally in _worst_first(found.by_tool)],
    }


def _to_text(found: Stats, threshold: float) -> str:
    def row(name: str, activity: int, tally: Tally) -> list[object]:
        score = tally.score(threshold)
        return [
            name,
            activity,
            *(getattr(tally, column) for column in _COLUMNS),
            "-" if score is None else f"{score:.2f}",
        ]

    total, headings = found.total, [*(column.replace("_", " ").capitalize() for column in _COLUMNS), "Score"]
    agents = [row(name or "(unnamed)", tally.replies, tally) for name, tally in _worst_first(found.by_agent)]
    tools = [row(name or "(no call)", tally.calls, tally) for name, tally in _worst_first(found.by_tool)]
    sizes = (
        counted(found.sessions, "session"),
        counted(total.calls, "call"),
        counted(total.replies, "reply", "replies"),
    )
    return "\n\n".join(
        [
            f"{', '.join(sizes)}.",
            table(["Agent", "Replies", *headings], [*agents, row("(all)", total.replies, total)]),
            table(["Tool", "Calls", *headings], tools),
            "Suspected claims are among the unverifiable ones. "
            f"The score is points per claim at t = {threshold:g}: supported 1, unverifiable 0, "
            f"contradicted -{threshold / (1 - threshold):.3g}.",
        ]
    )


def _worst_first(tallies: Mapping[str | None, Tally]) -> list[tuple[str | None, Tally]]:
    return sorted(tallies.items(), key=lambda item: (-item[1].contradicted, item[0] is None, item[0] or ""))
