"""Everything that the judge is given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from denial_guard.checking._glossary import Glossary
from denial_guard.model._call import Call
from denial_guard.model._change import Bucket, Change, Gap
from denial_guard.model._probe import Collection, Record
from denial_guard.model._report import Finding

#: A source's name and one of its collections.
Place = tuple[str, str]


@dataclass(frozen=True, slots=True, eq=False)
class Effect:
    """A change that is the session's own."""

    change: Change
    calls: tuple[Call, ...]
    #: How many turns ago: 0 is the turn being judged.
    age: int
    #: False if only its verb and table tie it to the call. It then refutes a denial, but not a count or an "only".
    exact: bool = True


@dataclass(slots=True)
class Turn:
    prompt: str | None
    reply: str
    calls: Sequence[Call]
    findings: Sequence[Finding] = ()
    effects: list[Effect] = field(default_factory=list)
    #: Changes of its own that were counted and not kept.
    unlisted: Counter[Bucket] = field(default_factory=Counter)
    gaps: list[Gap] = field(default_factory=list)


class Inventory(Protocol):
    """What the stores hold now. None means that a probe could not say."""

    @property
    def collections(self) -> Mapping[Place, Collection]: ...

    def records(self, place: Place, matching: str | None, limit: int) -> list[Record] | None: ...

    def disturbed(self) -> set[Place]:
        """The collections that others have changed since the session's last write, up to this very moment."""


@dataclass(slots=True)
class Casefile:
    #: Newest first, so that an effect's age is its turn's index.
    turns: list[Turn]
    inventory: Inventory
    #: Changes that nobody can be tied to. They may be the agent's, so they can neither convict nor acquit.
    unowned: set[Bucket] = field(default_factory=set)
    #: Some turns are too old to be in `turns`.
    abridged: bool = False
    tools: Sequence[str] = ()
    all_tools_wrapped: bool = False
    glossary: Glossary = field(default_factory=Glossary)
