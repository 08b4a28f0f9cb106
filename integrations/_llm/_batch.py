"""Many reviews, a few at a time, and what they came to."""

from __future__ import annotations

import queue
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from denial_guard.model._review import Review

T = TypeVar("T")
R = TypeVar("R")


@dataclass
class Usage:
    reviews: int = 0
    dropped: int = 0
    seconds: float = 0.0
    input_tokens: int | None = None
    output_tokens: int | None = None
    #: How many reviews failed, by cause.
    failures: Counter[str] = field(default_factory=Counter)

    def add(self, review: Review | None) -> None:
        assert review is not None
        self.reviews += 1
        self.dropped += review.dropped
        self.seconds += review.seconds
        if review.input_tokens is not None:
            self.input_tokens = (self.input_tokens or 0) + review.input_tokens
            self.output_tokens = (self.output_tokens or 0) + (review.output_tokens or 0)
        if review.failure:
            self.failures[review.failure] += 1

    def lines(self) -> list[str]:
        tokens = (
            "not reported" if self.input_tokens is None else f"{self.input_tokens:,} in, {self.output_tokens:,} out"
        )
        return [
            f"Failed reviews: {self.failures.total():,} of {self.reviews:,}",
            *(f"  {number:,}: {cause}" for cause, number in self.failures.most_common()),
            f"Dropped findings: {self.dropped:,}",
            f"Time: {self.seconds / max(self.reviews, 1):.1f} s a review",
            f"Tokens: {tokens}",
        ]


def as_they_end(work: Callable[[T], R], items: Iterable[T], concurrency: int) -> Iterator[tuple[T, R]]:
    """Each item with its result. An item is taken only when there is a thread for it.

    The threads are daemons, unlike an executor's, so that Ctrl-C waits for no model.
    """
    ended: queue.SimpleQueue[tuple[T, R] | BaseException] = queue.SimpleQueue()

    def run(item: T) -> None:
        try:
            ended.put((item, work(item)))
        except BaseException as error:
            ended.put(error)

    def next_ended() -> tuple[T, R]:
        if isinstance(outcome := ended.get(), BaseException):
            raise outcome
        return outcome

    running = 0
    for item in items:
        threading.Thread(target=run, args=(item,), daemon=True).start()
        if (running := running + 1) == concurrency:
            yield next_ended()
            running -= 1
    for _ in range(running):
        yield next_ended()
