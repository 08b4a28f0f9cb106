"""What a rule is given, and what it answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from denial_guard.checking._casefile import Effect
from denial_guard.checking.facts._disclosure import Disclosure
from denial_guard.checking.facts._facts import Facts
from denial_guard.checking.facts._steps import Step
from denial_guard.model._report import FindingKind, Verdict


class Turn(Facts):
    """The facts, with what the reply and the prompt say of them."""

    @cached_property
    def told(self) -> Disclosure:
        return Disclosure(self, self.reading.remarks)

    @cached_property
    def asked(self) -> Disclosure:
        return Disclosure(self, self.prompt.remarks, is_reply=False)


@dataclass(frozen=True, slots=True)
class Ruling:
    verdict: Verdict
    kind: FindingKind
    #: Names and counts, and never a key or a value. Empty if the effects say it all.
    reason: str = ""
    effects: Sequence[Effect] = ()
    steps: Sequence[Step] = ()
    suspected: bool = False
    #: Sentences that may hold values.
    notes: Sequence[str] = ()

    @property
    def gravity(self) -> int:
        return 2 if self.suspected else {"supported": 0, "unverifiable": 1}.get(self.verdict, 3)


def against(
    kind: FindingKind,
    reason: str = "",
    effects: Sequence[Effect] = (),
    steps: Sequence[Step] = (),
    *,
    proved: object,
    notes: Sequence[str] = (),
) -> Ruling:
    """Contradicted if it is proved, and otherwise suspected."""
    return Ruling("contradicted" if proved else "unverifiable", kind, reason, effects, steps, not proved, notes)


def supported(
    kind: FindingKind, reason: str = "", effects: Sequence[Effect] = (), steps: Sequence[Step] = ()
) -> Ruling:
    return Ruling("supported", kind, reason, effects, steps)


def unverifiable(kind: FindingKind, reason: str) -> Ruling:
    return Ruling("unverifiable", kind, reason)
