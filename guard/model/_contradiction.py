"""The error for a reply that did not pass its check."""

from denial_guard.model._errors import ContradictionError

__all__ = ["ContradictionError"]
