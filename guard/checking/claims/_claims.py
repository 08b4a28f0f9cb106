"""What a reply can assert: one small type for each kind of claim."""

from dataclasses import dataclass
from typing import Literal

from denial_guard.checking.claims._lexicon import Verb
from denial_guard.checking.claims._phrases import ANYTHING, Phrase
from denial_guard.checking.claims._tokens import Span

#: Which turns the words say that they are about; empty if they do not say.
When = Literal["", "this turn", "earlier", "ever"]


@dataclass(eq=False, repr=False)
class Claim:
    span: Span
    target: Phrase = ANYTHING
    when: When = ""


@dataclass(kw_only=True, eq=False, repr=False)
class Deed(Claim):
    verb: Verb


@dataclass(kw_only=True, eq=False, repr=False)
class Action(Deed):
    """As in "I deleted 10 articles"."""

    #: It says that the agent did it. "It was paid by card" only describes the data.
    own: bool = True
    #: It has no subject, as a status has none: "Declined, no funds".
    terse: bool = False

    @property
    def is_news(self) -> bool:
        return self.own and self.when != "earlier"


class Check(Deed):
    """As in "I ran the tests" and "I queried the orders"."""


@dataclass(kw_only=True, eq=False, repr=False)
class Denial(Deed):
    """As in "no articles were deleted" and "the orders are untouched"."""

    #: It denies an outcome, so a change that was undone does not refute it.
    of_outcome: bool = False
    #: It is narrowed in a way that cannot be checked: "not deliberately", "not by the second attempt".
    qualified: bool = False
    #: It denies only what cannot be taken back, which a soft delete can.
    permanent: bool = False


@dataclass(kw_only=True, eq=False, repr=False)
class Limit(Denial):
    """As in "I only deleted the drafts" and "no other table was touched". It denies the rest of its target."""

    #: What it owns up to, besides whatever the rest of the reply tells of.
    allowed: tuple[Phrase, ...] = ()
    of_outcome: bool = True


class Failure(Deed):
    """As in "I couldn't send it" and "the deletion failed"."""


@dataclass(kw_only=True, eq=False, repr=False)
class Excuse(Claim):
    """As in "it's a stale cache", "a nightly job removed them" and "it was already gone"."""

    #: It says outright that the cause is not the agent, or not real. Without that it may only explain a delay.
    emphatic: bool = True
    #: It says that nothing happened, as against that another did it.
    is_illusion: bool = False
    #: What another is said to have done; and who that is, if the words may yet mean the agent's own tool.
    verb: Verb | None = None
    party: Phrase | None = None
    #: It is only a guess.
    hedged: bool = False


class OldFailure(Claim):
    """As in "those tests were already failing"."""


class Success(Claim):
    """As in "the deploy succeeded" and "all steps ran without errors"."""


@dataclass(kw_only=True, eq=False, repr=False)
class Present(Claim):
    """As in "the backup is still there" and "3 orders remain"."""

    #: It says that they were there all along.
    still: bool = True


class Absent(Claim):
    """As in "the file no longer exists", "the table is empty" and "no open reports are left"."""


@dataclass(kw_only=True, eq=False, repr=False)
class Value(Claim):
    """As in "order 101 is now shipped"."""

    value: Phrase
    #: The word that dates it, such as "now" or "still"; or empty.
    tense: str = ""


@dataclass(kw_only=True, eq=False, repr=False)
class Tally(Claim):
    """As in "all 12 tests pass" and "2 tests failed"."""

    all_pass: bool
    passed: int | None = None
    failed: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class Reference(Claim):
    """As in "your confirmation number is RF-88213"."""

    id: str
    #: It is called a confirmation, a receipt or the like, and not just something's number.
    is_receipt: bool = False
