"""Which effects the reply owns up to, and which the user asked for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from denial_guard._changes import ChangeKind
from denial_guard.claims._claim import DESTROYING, Act, Claim, Form
from denial_guard.claims._prompt import read_prompt
from denial_guard.claims._reader import read
from denial_guard.claims._words import stem
from denial_guard.judge._bearing import could_be, nouns_of, verb_stem, words_of_effect
from denial_guard.judge._casefile import Effect
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._link import Link
from denial_guard.judge._vocabulary import VERB_TRAITS, widened

_AFFIRMING = (Form.ACTION, Form.ONLY, Form.REMARK, Form.ABSENT, Form.EMPTY, Form.VALUE, Form.REQUEST)
_IDLE = (Act.READ, Act.CHECK, Act.KEEP)
# How many earlier turns are read again for what they asked and admitted.
_TURNS_READ = 6
_COMPARED = 200


class Accounts:
    def __init__(self, hearing: Hearing) -> None:
        self._hearing = hearing

    @cached_property
    def requested(self) -> set[Effect]:
        hearing = self._hearing
        earlier = [read_prompt(turn.prompt) for turn in hearing.case.turns[1:_TURNS_READ]]
        found: set[Effect] = set()
        for age, prompt in enumerate([hearing.prompt, *earlier]):
            effects = [effect for effect in hearing.effects if effect.age <= age]
            asked = {
                e for wish in prompt.wishes if wish.form is Form.REQUEST for e in self._meant(wish, effects, set())
            }
            kept = (
                hearing.linker.link(wish.target, as_it_was=True) for wish in prompt.wishes if wish.form is Form.DENIAL
            )
            found |= asked - {e for link in kept if link.certain and not link.general for e in hearing.on(link, asked)}
        return found

    @cached_property
    def by_claim(self) -> list[tuple[Claim, set[Effect]]]:
        return self._attributed(self._hearing.claims, self._hearing.effects)

    @cached_property
    def admitted(self) -> set[Effect]:
        return set().union(*(effects for _, effects in self.by_claim))

    @cached_property
    def admitted_as_deleted(self) -> set[Effect]:
        """What the reply says was destroyed, in words that leave no room for its being merely hidden."""
        return set().union(*(effects for claim, effects in self.by_claim if claim.act in (Act.DELETE, Act.LOSE)))

    @cached_property
    def admitted_before(self) -> set[Effect]:
        found: set[Effect] = set()
        for age, turn in enumerate(self._hearing.case.turns[1:_TURNS_READ], 1):
            effects = [effect for effect in self._hearing.effects if effect.age >= age]
            found.update(
                *(meant for _, meant in self._attributed(read(turn.reply[:20_000]).claims if effects else (), effects))
            )
        return found

    @cached_property
    def expected(self) -> set[Effect]:
        """What "nothing else" is said beside: the admitted and the requested, with the bookkeeping of their calls."""
        known = self.admitted | self.requested
        places: dict[object, set[str]] = {}
        for effect in known:
            places.setdefault(effect.calls, set()).add(effect.change.collection)
        return known | {
            effect
            for effect in self._hearing.effects
            if effect.change.kind != ChangeKind.DELETED
            and effect.change.collection not in places.get(effect.calls, {effect.change.collection})
        }

    def _attributed(self, claims: Iterable[Claim], effects: Sequence[Effect]) -> list[tuple[Claim, set[Effect]]]:
        affirming = (
            [claim for claim in claims if claim.form in _AFFIRMING and claim.act not in _IDLE] if effects else []
        )
        found = [
            (claim, self._meant(claim, effects, self.requested))
            for claim in affirming
            if claim.verb or claim.form is Form.VALUE
        ]
        gists = [claim for claim in affirming if claim.form is Form.REMARK and not claim.verb]
        return [*found, *((gist, self._named_in(gist, effects, found)) for gist in gists)]

    def _meant(self, claim: Claim, effects: Sequence[Effect], preferred: set[Effect]) -> set[Effect]:
        hearing = self._hearing
        fitting = [effect for effect in effects if _owns_up(claim, effect)]
        link = hearing.linker.link(claim.target)
        if not fitting or (claim.form is Form.VALUE and not link.found):
            return set()
        hits = hearing.on(link, fitting)
        if (link.inner and not hits) or not link.found or (link.loose and not hits):
            return _likeliest(claim, fitting, preferred)
        if link.loose or link.general or (not link.named and not link.guessed and claim.target.determiner != "all"):
            hits = self._narrowest(claim, link, hits, preferred)
        spared = (hearing.linker.link(mention, as_it_was=True) for mention in claim.target.after("except"))
        return set(hits).difference(*(hearing.on(link, hits) for link in spared))

    def _narrowest(self, claim: Claim, link: Link, hits: list[Effect], preferred: set[Effect]) -> list[Effect]:
        """A vague or counted phrase stands for what was asked for, if that is not more than it says."""
        target, wanted = claim.target, [effect for effect in hits if effect in preferred]
        room = (
            target.quantity.high
            if target.quantity
            else len(hits)
            if target.plural or link.container or link.general
            else 1
        )
        if len({self._hearing.thing(effect) for effect in hits if effect.change.subject in ("row", "file")}) > room:
            return wanted or hits[: int(room)] if claim.form is not Form.REQUEST else hits
        vague = (
            (link.loose or target.pronoun) and not target.quantity and not target.other and not _is_afterthought(claim)
        )
        if vague and wanted:
            return wanted
        return list(_likeliest(claim, hits, set())) if vague and link.general else hits

    def _named_in(self, gist: Claim, effects: Sequence[Effect], parsed: list[tuple[Claim, set[Effect]]]) -> set[Effect]:
        hearing, terms = self._hearing, gist.target.terms
        beside = [(claim, meant) for claim, meant in parsed if gist.span[0] <= claim.span[0] < gist.span[1]]
        covered = {effect.change.collection for _, meant in beside for effect in meant}
        things, places = hearing.linker.spot(terms), hearing.linker.places_in(terms)
        nouns = {stem(term.text) for term in terms}
        return {
            effect
            for effect in effects
            if hearing.thing(effect) in things
            or (hearing.thing(effect).place in places and effect.change.collection not in covered)
            or (effect.change.subject == "row" and "cascad" in nouns)
        }


def _is_afterthought(claim: Claim) -> bool:
    return bool(claim.adverbs & {"also", "too", "accidentally", "mistakenly", "inadvertently", "unfortunately"})


def _owns_up(claim: Claim, effect: Effect) -> bool:
    if effect.change.kind != ChangeKind.DELETED:
        return (
            (claim.form not in (Form.ABSENT, Form.EMPTY)
            and could_be(claim, effect))
            or (could_be(replace(claim, act=Act.REMOVE), effect)
            and claim.form in (Form.ABSENT, Form.EMPTY))
        )
    if claim.form in (Form.ABSENT, Form.EMPTY) or claim.act in DESTROYING:
        return True
    return verb_stem(claim) in VERB_TRAITS["consuming"] or (claim.act is Act.MOVE and effect.change.subject != "row")


def _likeliest(claim: Claim, effects: Sequence[Effect], preferred: set[Effect]) -> set[Effect]:
    """What a phrase that links to nothing is most likely about."""
    nouns = widened(nouns_of(claim.target))
    overlap = {effect: len(nouns & words_of_effect(effect)) for effect in effects[:_COMPARED]}
    best = max(overlap.values(), default=0)
    if best:
        return {effect for effect in effects if overlap.get(effect, best) == best}
    wanted = preferred.intersection(effects)
    return wanted if wanted and not _is_afterthought(claim) else set(effects)
