"""Which effects the reply owns up to, and which the user asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import DESTROYING, Act, Claim, Form
from denial_guard.checking.claims._prompt import Prompt
from denial_guard.checking.claims._reader import read
from denial_guard.checking.rules._admission import Admission, meant_by, named_in_gist
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.model._change import ChangeKind

_AFFIRMING = (Form.ACTION, Form.ONLY, Form.REMARK, Form.ABSENT, Form.EMPTY, Form.VALUE)
_IDLE = (Act.READ, Act.CHECK, Act.KEEP, Act.RUN)
# How many turns are read again for what they asked and admitted, and how much of each reply.
_TURNS_READ = 6
_CHARACTERS_READ = 20_000


class Accounts:
    def __init__(self, hearing: Hearing) -> None:
        self._hearing = hearing

    @cached_property
    def requests(self) -> list[Admission]:
        """What each request in this prompt and the last few stands for, among the effects that followed it."""
        hearing = self._hearing
        earlier = [Prompt(turn.prompt) for turn in hearing.case.turns[1:_TURNS_READ]]
        found = []
        for age, prompt in enumerate([hearing.prompt, *earlier]):
            effects = self._not_forbidden(prompt, [effect for effect in hearing.effects if effect.age <= age])
            wishes = [wish for wish in prompt.wishes if wish.form is Form.REQUEST and wish.act not in _IDLE]
            found += [meant_by(hearing, wish, effects, set()) for wish in wishes]
        return found

    def _not_forbidden(self, prompt: Prompt, effects: list[Effect]) -> list[Effect]:
        """Leave out the effects on what the prompt says to spare: "but don't touch the invoices"."""
        for wish in prompt.wishes:
            if effects and wish.form is Form.DENIAL:
                kept = self._hearing.linker.link(wish.target, as_it_was=True)
                spared = set(self._hearing.on(kept, effects) if kept.certain and not kept.general else ())
                effects = [effect for effect in effects if effect not in spared]
        return effects

    @cached_property
    def requested(self) -> set[Effect]:
        return {effect for request in self.requests for effect in request.effects}

    @cached_property
    def admissions(self) -> list[Admission]:
        return self._admissions(self._hearing.claims, self._hearing.effects)

    def admitted(self, counts: Callable[[Admission], object] = bool) -> set[Effect]:
        return {effect for admission in self.admissions if counts(admission) for effect in admission.effects}

    @cached_property
    def admitted_before(self) -> set[Effect]:
        found: set[Effect] = set()
        for age, turn in enumerate(self._hearing.case.turns[1:_TURNS_READ], 1):
            if effects := [effect for effect in self._hearing.effects if effect.age >= age]:
                claims = read(turn.reply[:_CHARACTERS_READ]).claims
                found.update(*(admission.effects for admission in self._admissions(claims, effects)))
        return found

    @cached_property
    def expected(self) -> set[Effect]:
        """What "nothing else" is said beside: the admitted and the requested, with the bookkeeping of their calls."""
        admitted = self.admitted(self.is_telling)
        requested = {effect for request in self.requests if self.is_telling(request) for effect in request.effects}
        return self.with_bookkeeping(admitted | requested)

    def is_telling(self, admission: Admission) -> bool:
        """False of a vague phrase whose meaning the reply gives elsewhere, by listing what it deleted."""
        claim, quantity = admission.claim, admission.claim.target.quantity
        if claim.is_gist or admission.is_afterthought or not _is_vague(admission):
            return True
        if self._listed.isdisjoint(admission.effects):
            return True
        return quantity is not None and claim.form is not Form.REQUEST and len(admission.effects) <= quantity.high

    @cached_property
    def _listed(self) -> set[Effect]:
        return self.admitted(_lists_destruction)

    def with_bookkeeping(self, known: set[Effect]) -> set[Effect]:
        """The effects, and what the same calls added to or updated in other collections."""
        collections: dict[object, set[str]] = {}
        for effect in known:
            collections.setdefault(effect.calls, set()).add(effect.change.collection)
        return known | {
            effect
            for effect in self._hearing.effects
            if effect.change.kind != ChangeKind.DELETED and effect.calls in collections
            if effect.change.collection not in collections[effect.calls]
        }

    def _admissions(self, claims: Iterable[Claim], effects: Sequence[Effect]) -> list[Admission]:
        if not effects:
            return []
        affirming = list(filter(_affirms, claims))
        parsed = [meant_by(self._hearing, claim, effects, self.requested) for claim in affirming if not claim.is_gist]
        gists = [named_in_gist(self._hearing, claim, effects, parsed) for claim in affirming if claim.is_gist]
        return [*parsed, *gists]


def _affirms(claim: Claim) -> bool:
    is_a_bare_only = claim.form is Form.ONLY and not claim.target.terms
    return claim.form in _AFFIRMING and claim.act not in _IDLE and not is_a_bare_only


def _is_vague(admission: Admission) -> bool:
    claim = admission.claim
    asks_for_one = claim.form is Form.REQUEST and admission.named and not claim.target.plural
    return admission.vague or not admission.plain or (asks_for_one and len(admission.effects) > 1)


def _lists_destruction(admission: Admission) -> bool:
    return admission.named and not admission.vague and admission.claim.act in DESTROYING and not admission.claim.is_gist
