"""What a guard needs of a reviewer, and the record of one review."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

#: The source of the gap that a failed review leaves. It hides no change, so it casts no doubt on later turns.
REVIEWER = "reviewer"


@dataclass(frozen=True, slots=True)
class Review:
    """How the review of one reply went. Its findings are in the report, with `by="reviewer"`. Safe to log."""

    model: str
    seconds: float = 0.0
    #: None where the model does not say.
    input_tokens: int | None = None
    output_tokens: int | None = None
    #: How many of the model's findings were malformed, or quoted words that the reply lacks.
    dropped: int = 0
    #: Why there was no usable answer. The report then has a gap that says the same.
    failure: str | None = None
    #: It ended after the check had returned.
    late: bool = False
    id: str = field(default_factory=lambda: os.urandom(16).hex(), repr=False)


@dataclass(frozen=True, slots=True)
class Answer:
    """What came of asking a model: its text, or else a `failure` that repeats nothing that it or its server said."""

    text: str = field(default="", repr=False)
    input_tokens: int | None = None
    output_tokens: int | None = None
    failure: str | None = None


@runtime_checkable
class AnyReviewer(Protocol):
    """`denial_guard.integrations.llm.Reviewer`, which documents these, as the core sees it."""

    name: str
    when: Literal["always", "changed"]
    sample: float
    background: bool
    max_queue: int
    concurrency: int
    budget: int

    def ask(self, prompt: str) -> Answer: ...

    async def aask(self, prompt: str) -> Answer: ...
