"""What a rule is given, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from denial_guard.checking._casefile import Effect
from denial_guard.checking.facts import Disclosure, Facts, Step
from denial_guard.model._lazy import lazy
from denial_guard.model._report import FindingKind, Verdict

Kind = FindingKind


class Turn(Facts):
    """The facts, with what the reply and the prompt say of them."""

    @lazy
    def told(self) -> Disclosure:
        return Disclosure(self, self.reading.remarks)

    @lazy
    def asked(self) -> Disclosure:
        return Disclosure(self, self.prompt.remarks, is_reply=False)


@dataclass(frozen=True, slots=True)
class Ruling:
    verdict: Verdict
    kind: Kind
    effects: Sequence[Effect] = ()
    #: Names and counts, and never a key or a value. Empty if the effects say it all.
    reason: str = ""
    steps: Sequence[Step] = ()
    suspected: bool = False

    @property
    def gravity(self) -> int:
        return 2 if self.suspected else {"supported": 0, "unverifiable": 1}.get(self.verdict, 3)


def against(
    kind: Kind, effects: Sequence[Effect], reason: str = "", steps: Sequence[Step] = (), *, proved: object = False
) -> Ruling:
    """Contradicted if it is proved, and otherwise suspected."""
    return Ruling("contradicted" if proved else "unverifiable", kind, effects, reason, steps, suspected=not proved)
