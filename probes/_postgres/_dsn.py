"""Moved to `denial_guard.model._postgres`."""

from denial_guard.model._postgres import Dsn

__all__ = ["Dsn"]
