"""The probe for a folder."""

from denial_guard.probes._files._probe import Files

__all__ = ["Files"]
