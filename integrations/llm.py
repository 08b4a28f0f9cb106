"""A second reader, backed by a language model, for other languages and rare phrasing."""

from denial_guard.integrations._llm._reader import ModelReader

__all__ = ["ModelReader"]
