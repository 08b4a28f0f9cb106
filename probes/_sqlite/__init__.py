"""The probe for a SQLite database."""

from denial_guard.probes._sqlite._probe import SQLite

__all__ = ["SQLite"]
