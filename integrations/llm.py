"""Language models as a second opinion: a reviewer that judges a reply against the evidence, and a second reader."""

from denial_guard.integrations._llm._reader import ModelReader
from denial_guard.integrations._llm._reviewer import Reviewer

__all__ = ["ModelReader", "Reviewer"]
