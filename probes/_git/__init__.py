"""Watches a git repository."""

from denial_guard.probes._git._probe import Git

__all__ = ["Git"]
