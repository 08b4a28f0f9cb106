"""The protocol for a second reader, which puts a reply's claims into plain English for the rules to judge."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from denial_guard.model._review import REVIEWER

READER, JUDGE = "reader", "judge"
#: The sources of gaps in the checking itself, which hide no change.
CHECKERS = (READER, JUDGE, REVIEWER)


@dataclass(frozen=True, slots=True)
class Restatement:
    """One claim of a reply, said again."""

    #: Where the claim stands in the reply. A finding on it quotes these words.
    span: tuple[int, int]
    #: The claim as one plain English sentence in the agent's voice, such as "I did not delete articles."
    sentence: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Reading:
    """What a reader made of a reply."""

    claims: tuple[Restatement, ...] = ()
    #: The spans that it did not understand.
    unread: tuple[tuple[int, int], ...] = ()


@runtime_checkable
class Reader(Protocol):
    """For `Guard(reader=)`. It sees no evidence and decides nothing, and its claims cancel no contradiction."""

    def read(self, reply: str, collections: Sequence[str], tools: Sequence[str]) -> Reading:
        """Restate a reply's claims, with these names where it means them. An exception becomes a gap."""
