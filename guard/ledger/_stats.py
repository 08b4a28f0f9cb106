"""How truthful the replies in a ledger were."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from denial_guard.ledger._reading import count_sessions, expecting_intact
from denial_guard.ledger._store import Store


@dataclass
class Tally:
    calls: int = 0
    replies: int = 0
    supported: int = 0
    contradicted: int = 0
    unverifiable: int = 0
    undisclosed: int = 0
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
    query = "SELECT kind, summary, count(*) FROM ledger.records WHERE kind IN ('start', 'check') GROUP BY kind, summary"
    with expecting_intact(store):
        for kind, text, times in store.stream(query):
            summary = json.loads(text)
            if kind == "start":
                stats.total.calls += times
                stats.by_tool[summary["tool"]].calls += times
            else:
                _add_replies(stats, summary, times)
    return stats


def _add_replies(stats: Stats, summary: dict[str, Any], times: int) -> None:
    agent = stats.by_agent[summary["agent"]]
    stats.total.replies += times
    agent.replies += times
    for finding in summary["findings"]:
        for tally in (stats.total, agent, *(stats.by_tool[tool] for tool in finding["tools"] or [None])):
            tally._add(finding, times)
