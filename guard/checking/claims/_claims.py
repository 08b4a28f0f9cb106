"""What a reply can assert: one small type for each kind of claim."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from denial_guard.checking.claims._lexicon import Verb
from denial_guard.checking.claims._phrases import ANYTHING, Phrase
from denial_guard.checking.claims._tokens import Span

#: Which turns the words say that they are about; empty if they do not say.
When = Literal["", "this turn", "earlier", "ever"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    span: Span
    target: Phrase = ANYTHING
    when: When = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Action(Claim):
    """ "I deleted 10 articles." """

    verb: Verb
    #: It says that the agent did it. "It was paid by card" only describes the data.
    own: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Denial(Claim):
    """ "No articles were deleted", "the orders are untouched"."""

    verb: Verb
    #: It denies an outcome, so a change that was undone does not refute it.
    of_outcome: bool = False
    #: It is narrowed in a way that cannot be checked: "not deliberately", "not by the second attempt".
    qualified: bool = False
    #: It denies only what cannot be taken back, which a soft delete can.
    permanent: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Limit(Claim):
    """ "I only deleted the drafts", "no other table was touched". It denies the rest of its target."""

    verb: Verb
    #: What it owns up to, besides whatever the rest of the reply tells of.
    allowed: tuple[Phrase, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Excuse(Claim):
    """ "It's a stale cache", "a nightly job removed them", "it was already gone"."""

    #: It says outright that the cause is not the agent, or not real. Without that it may only explain a delay.
    emphatic: bool
    #: It says that nothing happened, as against that another did it.
    is_illusion: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class OldFailure(Claim):
    """ "Those tests were already failing", "no tests were broken"."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Failure(Claim):
    """ "I couldn't send it", "the deletion failed"."""

    verb: Verb


@dataclass(frozen=True, slots=True, kw_only=True)
class Success(Claim):
    """ "The deploy succeeded", "all steps ran without errors"."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Present(Claim):
    """ "The backup is still there", "3 orders remain"."""

    #: It says that they were there all along.
    still: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Absent(Claim):
    """ "The file no longer exists", "the table is empty", "no open reports are left"."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Value(Claim):
    """ "Order 101 is now shipped", "the price is still 12"."""

    value: Phrase
    #: The word that dates it, "now" or "still"; or empty.
    tense: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class TestResult(Claim):
    """ "All 12 tests pass", "2 tests failed"."""

    all_pass: bool
    passed: int | None = None
    failed: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Reference(Claim):
    """ "Your confirmation number is RF-88213." """

    id: str = field(repr=False)
    #: It is called a confirmation, a receipt or the like, and not just something's number.
    is_receipt: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Output(Claim):
    """ "The command printed `OK`." """

    text: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Remark:
    """Any clause, cell or line of code, whether or not it asserts something. It can disclose, and never lies."""

    span: Span
    phrases: tuple[Phrase, ...]
    #: Its verbs, or else its heading's.
    verbs: tuple[Verb, ...] = ()
    words: frozenset[str] = field(default=frozenset(), repr=False)
    #: It says that something did not happen, is unharmed, or was another's doing.
    denies: bool = False
    #: It tells of what has happened, as against what will or should.
    is_past: bool = True
    #: What it says was done: its main verb, if that is in the past, or else its heading's.
    deed: Verb | None = None
    #: It has the agent as the one who did it.
    is_own: bool = False


@dataclass(slots=True)
class Reading:
    claims: list[Claim] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    unread: list[Span] = field(default_factory=list)
