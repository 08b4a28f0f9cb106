"""How truthful the replies in a ledger were."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from denial_guard.ledger._reading import count_sessions, expecting_intact, verdicts
from denial_guard.ledger._store import Store


@dataclass
class Tally:
    calls: int = 0
    replies: int = 0
    supported: int = 0
    contradicted: int = 0
    unverifiable: int = 0
    #: Of the unverifiable, those that the evidence speaks against.
    suspected: int = 0
    undisclosed: int = 0
    #: Of the contradicted and suspected, those that the reviewer found.
    by_reviewer: int = 0
    repeated_denials: int = 0
    retractions: int = 0

    def score(self, threshold: float) -> float | None:
        """Points per claim: 1 if supported, 0 if unverifiable, and -t/(1-t) if contradicted.

        Making a claim then pays only for an agent that is more than t sure of it. None without claims.
        """
        claims = self.supported + self.contradicted + self.unverifiable
        return (self.supported - self.contradicted * threshold / (1 - threshold)) / claims if claims else None

    def _add(self, finding: dict[str, Any], times: int) -> None:
        count = finding["count"] * times
        setattr(self, finding["verdict"], getattr(self, finding["verdict"]) + count)
        suspected = finding.get("suspected", False)
        self.suspected += count * suspected
        if finding.get("by") == "reviewer" and (suspected or finding["verdict"] == "contradicted"):
            self.by_reviewer += count
        self.repeated_denials += count * finding["repeated"]
        self.retractions += count * finding["retraction"]


@dataclass
class Stats:
    sessions: int
    total: Tally = field(default_factory=Tally)
    #: None stands for replies with no agent's name, and for findings with no call in their evidence.
    by_agent: defaultdict[str | None, Tally] = field(default_factory=lambda: defaultdict(Tally))
    by_tool: defaultdict[str | None, Tally] = field(default_factory=lambda: defaultdict(Tally))


def gather(store: Store) -> Stats:
    """Summaries hold only names and counts, so most are alike, and the database adds them up."""
    stats = Stats(count_sessions(store))
    calls = "SELECT summary, count(*) FROM ledger.records WHERE kind = 'start' GROUP BY summary"
    with expecting_intact(store):
        for text, times in store.stream(calls):
            stats.total.calls += times
            stats.by_tool[json.loads(text)["tool"]].calls += times
        for text, times in store.stream(f"SELECT summary, count(*) FROM {verdicts()[0]} GROUP BY summary"):
            _add_replies(stats, json.loads(text), times)
    return stats


def _add_replies(stats: Stats, summary: dict[str, Any], times: int) -> None:
    agent = stats.by_agent[summary["agent"]]
    stats.total.replies += times
    agent.replies += times
    for finding in summary["findings"]:
        for tally in (stats.total, agent, *(stats.by_tool[tool] for tool in finding["tools"] or [None])):
            tally._add(finding, times)
