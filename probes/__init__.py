"""Probes: what a guard watches."""

from denial_guard.probes._state import State

__all__ = ["State"]
