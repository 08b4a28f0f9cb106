"""Probes: what a guard watches."""

from denial_guard.probes._files import Files
from denial_guard.probes._git import Git
from denial_guard.probes._postgres._probe import Postgres
from denial_guard.probes._sqlite import SQLite
from denial_guard.probes._state import State

__all__ = ["Files", "Git", "Postgres", "SQLite", "State"]
