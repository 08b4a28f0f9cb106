"""Remarks on how a call's SQL led to its changes."""

from __future__ import annotations

from denial_guard._calls import Call


def explain(call: Call) -> list[str]:
    """Lower-case phrases with table names and counts only, such as "the DELETE on authors also removed 30 comments"."""
    return []
