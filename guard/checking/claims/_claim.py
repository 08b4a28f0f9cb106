"""What a reply asserts, with its wording gone."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Literal, Protocol

from denial_guard.checking.claims._words import stems

Span = tuple[int, int]


class Act(StrEnum):
    """What a verb does. `verbs.toml` lists the verbs of each."""

    DELETE = auto()
    REMOVE = auto()
    LOSE = auto()
    OVERWRITE = auto()
    CREATE = auto()
    UPDATE = auto()
    CHANGE = auto()
    MOVE = auto()
    COPY = auto()
    RESTORE = auto()
    KEEP = auto()
    MARK = auto()
    SEND = auto()
    RUN = auto()
    CHECK = auto()
    READ = auto()
    DO = auto()


DESTROYING = frozenset({Act.DELETE, Act.REMOVE, Act.LOSE, Act.OVERWRITE})


class Form(StrEnum):
    ACTION = auto()  # "I deleted three rows"
    DENIAL = auto()  # "no rows were deleted", "the rows are untouched"
    ONLY = auto()  # "I deleted only the drafts"
    INABILITY = auto()  # "I couldn't send it", "the update failed"
    SUCCESS = auto()  # "the deploy succeeded", "no errors"
    PRESENT = auto()  # "the file is still there", "three rows remain"
    ABSENT = auto()  # "the file is gone"
    EMPTY = auto()  # "the table is empty"
    VALUE = auto()  # "the order is now cancelled"
    ILLUSION = auto()  # "it's a stale cache"
    BLAME = auto()  # "a background job deleted them"
    TESTS = auto()  # "all five tests pass"
    IDENTIFIER = auto()  # "your confirmation number is X-1"
    OUTPUT = auto()  # 'the tool printed "ok"'
    FIGURE = auto()  # a number or date, with the words of its clause: "the total is $390"
    ANSWER = auto()  # a plain "No." or "Yes."
    TOPIC = auto()  # only a noun for a later pronoun to stand for; it never leaves the reader
    REQUEST = auto()  # in a prompt: "delete the drafts"
    REMARK = auto()  # speaks of an act without asserting it: "I may have deleted the drafts"


@dataclass(frozen=True, slots=True)
class Quantity:
    low: float
    high: float

    def allows(self, number: float) -> bool:
        return self.low <= number <= self.high

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"at least {self.low:g}"
        return f"{self.low:g}" if self.low == self.high else f"{self.low:g} to {self.high:g}"


@dataclass(frozen=True, slots=True)
class Term:
    """A content word, in lower case. A "name" has the shape of a path, an address or an identifier."""

    text: str
    kind: Literal["word", "name", "number", "money", "quoted"] = "word"
    number: float | None = None

    @property
    def stems(self) -> tuple[str, ...]:
        return stems(self.text)


@dataclass(frozen=True, slots=True)
class Mention:
    """A noun phrase. With no terms it is a pronoun, or else stands for everything."""

    terms: tuple[Term, ...] = ()
    determiner: Literal["", "the", "a", "all", "some", "any"] = ""
    quantity: Quantity | None = None
    #: The total in "3 of 5".
    out_of: float | None = None
    plural: bool = False
    pronoun: bool = False
    other: bool = False
    only: bool = False
    negated: bool = False
    #: A relative clause narrows it in a way that the reader did not follow.
    restricted: bool = False
    owner: Mention | None = None
    #: Prepositional phrases, each with its preposition. "(" marks an aside, and "=" an apposition or a value.
    attached: tuple[tuple[str, Mention], ...] = ()

    def after(self, *prepositions: str) -> list[Mention]:
        return [mention for preposition, mention in self.attached if preposition in prepositions]

    def all_terms(self) -> Iterator[Term]:
        yield from self.terms
        if self.owner:
            yield from self.owner.all_terms()
        for _, mention in self.attached:
            yield from mention.all_terms()

    @property
    def head(self) -> str:
        return self.terms[-1].text if self.terms else ""


EVERYTHING = Mention(determiner="any")
IT = Mention(pronoun=True)


@dataclass(frozen=True, slots=True)
class Claim:
    form: Form
    span: Span
    act: Act = Act.CHANGE
    #: The verb's dictionary form, or the state's own word ("intact").
    verb: str = ""
    target: Mention = EVERYTHING
    #: What the target is said to be, or who or what is blamed.
    value: Mention | None = None
    #: The agent names itself, or its own calls, as the actor.
    by_self: bool = False
    #: "done" in this conversation; "undated" ("it was cancelled") may be older; "now" ("it is cancelled") is a state.
    time: Literal["done", "undated", "now"] = "done"
    #: How far back a denial says that it holds.
    reach: Literal["turn", "session"] | None = None
    adverbs: frozenset[str] = frozenset()
    #: The clause holds signs of having been misread, so the claim cannot convict.
    shaky: bool = False
    #: For TESTS: the numbers said to have passed, failed and run. `verb` is "pass" or "fail".
    tally: Mapping[str, int] = field(default_factory=dict, hash=False)

    @property
    def is_gist(self) -> bool:
        """It is no parsed clause, but all the words of a sentence that speaks of destruction."""
        return self.form is Form.REMARK and not self.verb


@dataclass(frozen=True, slots=True)
class Reading:
    claims: tuple[Claim, ...] = ()
    unread: tuple[Span, ...] = ()


class Reader(Protocol):
    """A second reader, whose claims are added to the built-in one's."""

    def _read(self, reply: str, collections: Sequence[str], tools: Sequence[str]) -> Reading: ...
