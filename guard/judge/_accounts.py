"""Which effects the reply owns up to, and which the user asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from denial_guard._changes import ChangeKind
from denial_guard.claims._claim import DESTROYING, Act, Claim, Form
from denial_guard.claims._prompt import Prompt
from denial_guard.claims._reader import read
from denial_guard.claims._words import stem, stems
from denial_guard.judge._bearing import could_be, nouns_of, verb_stem, words_of_effect
from denial_guard.judge._casefile import Effect
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._link import Link
from denial_guard.judge._vocabulary import VERB_TRAITS, widened

_AFFIRMING = (Form.ACTION, Form.ONLY, Form.REMARK, Form.ABSENT, Form.EMPTY, Form.VALUE)
_IDLE = (Act.READ, Act.CHECK, Act.KEEP, Act.RUN)
_AFTERTHOUGHTS = frozenset({"also", "too", "accidentally", "mistakenly", "inadvertently", "unfortunately"})
# How many turns are read again for what they asked and admitted, and how much of each reply.
_TURNS_READ = 6
_CHARACTERS_READ = 20_000
_COMPARED = 200


@dataclass(frozen=True, slots=True)
class Admission:
    claim: Claim
    effects: frozenset[Effect]
    #: The claim names them. Otherwise they are only the likeliest thing for it to mean.
    plain: bool
    #: It picks them out from the rest of their collection.
    named: bool = False
    #: It has words that the data does not show, so it may mean only some of them.
    vague: bool = True

    @property
    def is_afterthought(self) -> bool:
        return bool(self.claim.adverbs & _AFTERTHOUGHTS)

    @property
    def of_destruction(self) -> bool:
        claim = self.claim
        consuming = verb_stem(claim) in VERB_TRAITS["consuming"]
        return claim.act in DESTROYING or claim.form in (Form.ABSENT, Form.EMPTY) or consuming


class Accounts:
    def __init__(self, hearing: Hearing) -> None:
        self._hearing = hearing

    @cached_property
    def requests(self) -> list[Admission]:
        hearing = self._hearing
        earlier = [Prompt(turn.prompt) for turn in hearing.case.turns[1:_TURNS_READ]]
        found = []
        for age, prompt in enumerate([hearing.prompt, *earlier]):
            effects = [effect for effect in hearing.effects if effect.age <= age]
            for wish in (wish for wish in prompt.wishes if effects and wish.form is Form.DENIAL):
                kept = hearing.linker.link(wish.target, as_it_was=True)
                spared = set(hearing.on(kept, effects) if kept.certain and not kept.general else ())
                effects = [effect for effect in effects if effect not in spared]
            wishes = [wish for wish in prompt.wishes if wish.form is Form.REQUEST and wish.act not in _IDLE]
            found += [self._meant(wish, effects, set()) for wish in wishes]
        return found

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
        return self.with_bookkeeping(
            self.admitted(self.is_telling) | {e for r in self.requests if self.is_telling(r) for e in r.effects}
        )

    def is_telling(self, admission: Admission) -> bool:
        """False of a vague phrase whose meaning the reply gives elsewhere, by listing what it deleted."""
        is_vague = (
            admission.vague
            or not admission.plain
            or (
                admission.claim.form is Form.REQUEST
                and admission.named
                and len(admission.effects) > 1
                and not admission.claim.target.plural
            )
        )
        return not (
            is_vague
            and not admission.claim.is_gist
            and not admission.is_afterthought
            and self._listed & admission.effects
        ) or bool(
            admission.claim.target.quantity
            and admission.claim.form is not Form.REQUEST
            and len(admission.effects) <= admission.claim.target.quantity.high
        )

    @cached_property
    def _listed(self) -> set[Effect]:
        return self.admitted(lambda a: a.named and not a.vague and a.claim.act in DESTROYING and not a.claim.is_gist)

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
        affirming = [claim for claim in claims if effects and claim.form in _AFFIRMING and claim.act not in _IDLE]
        affirming = [claim for claim in affirming if claim.form is not Form.ONLY or claim.target.terms]
        parsed = [self._meant(claim, effects, self.requested) for claim in affirming if not claim.is_gist]
        return [*parsed, *(self._named_in(claim, effects, parsed) for claim in affirming if claim.is_gist)]

    def _meant(self, claim: Claim, effects: Sequence[Effect], preferred: set[Effect]) -> Admission:
        hearing = self._hearing
        fitting = [effect for effect in effects if _owns_up(claim, effect)]
        if not fitting:
            return Admission(claim, frozenset(), plain=False)
        link = hearing.linker.link(claim.target)
        hits = hearing.on(link, fitting)
        if not hits and (link.loose or claim.target.attached):
            link = replace(hearing.linker.bare(claim.target), loose=True)
            hits = hearing.on(link, fitting)
        if not hits and not link.certain and claim.form is not Form.VALUE:
            if (
                claim.act not in DESTROYING
                and claim.form not in (Form.ABSENT, Form.EMPTY)
                and verb_stem(claim) not in VERB_TRAITS["combining"]
            ):
                fitting = [effect for effect in fitting if effect.change.kind != ChangeKind.DELETED] or fitting
            return Admission(
                claim, frozenset(_likeliest(claim, fitting, self._in_topic(claim, fitting, preferred))), plain=False
            )
        for spared in claim.target.after("except"):
            hits = list(set(hits).difference(hearing.on(hearing.linker.link(spared, as_it_was=True), hits)))
        return Admission(
            claim, frozenset(self._narrowest(claim, link, hits, preferred)), not link.general, link.named, link.loose
        )

    def _in_topic(self, claim: Claim, effects: Sequence[Effect], preferred: set[Effect]) -> set[Effect]:
        """With no request to go by, a bare "it" in the prompt is the one thing that the prompt names."""
        if preferred or claim.form is not Form.REQUEST or claim.target.terms or claim.target.plural:
            return preferred
        return {effect for effect in effects if self._hearing.thing(effect) in self._hearing.linker.topic}

    def _narrowest(self, claim: Claim, link: Link, hits: list[Effect], preferred: set[Effect]) -> Iterable[Effect]:
        """A vague or counted phrase stands for what was asked for, and for no more things than it says."""
        hearing, target = self._hearing, claim.target
        if target.determiner == "all" and not target.quantity:
            return hits
        wanted = [effect for effect in hits if effect in preferred]
        is_mass = (
            not link.named
            and not link.columns
            and not any(stem(target.head) == stems(name)[-1] for _, name in link.places)
        )
        many = target.plural or link.container or link.general or bool(link.inner) or is_mass
        room = target.quantity.high if target.quantity else len(hits) if many else 1
        things = list(dict.fromkeys(hearing.thing(e) for e in hits if e.change.subject in ("row", "file")))
        if len(things) > room and not (link.named and claim.form is Form.REQUEST):
            if wanted and len({hearing.thing(effect) for effect in wanted}) <= room:
                return wanted
            nouns, focus = nouns_of(target), set(hearing.linker.in_focus(things, one=room == 1))
            liked = {hearing.thing(effect) for effect in wanted}
            things.sort(
                key=lambda t: (t in liked, t in focus, any(noun in str(t.key) for noun in nouns), -len(str(t.key))),
                reverse=True,
            )
            chosen = set(things[: int(room)])
            return [effect for effect in hits if hearing.thing(effect) in chosen]
        vague = link.loose or link.general or (target.pronoun and not link.named)
        if not vague or target.quantity or target.other or claim.adverbs & _AFTERTHOUGHTS:
            return hits
        return wanted or _likeliest(claim, hits, set())

    def _named_in(self, gist: Claim, effects: Sequence[Effect], parsed: list[Admission]) -> Admission:
        """What a sentence about destruction names in words that no parsed claim accounts for."""
        hearing = self._hearing
        beside = [found for found in parsed if gist.span[0] <= found.claim.span[0] < gist.span[1] and found.plain]
        used = {term.text for found in beside for term in found.claim.target.all_terms() if found.effects}
        terms = [term for term in gist.target.terms if term.text not in used]
        things, places = hearing.linker.spot(terms), hearing.linker.places_in(terms)
        places -= {hearing.thing(effect).place for found in beside if found.of_destruction for effect in found.effects}
        named = (e for e in effects if hearing.thing(e) in things or hearing.thing(e).place in places)
        return Admission(gist, frozenset(named), plain=True, named=True)


def _owns_up(claim: Claim, effect: Effect) -> bool:
    if claim.form in (Form.ABSENT, Form.EMPTY):
        return effect.change.kind != ChangeKind.CREATED
    if effect.change.kind != ChangeKind.DELETED:
        return could_be(claim, effect)
    moved = claim.act is Act.MOVE and effect.change.subject != "row"
    return claim.act in DESTROYING or moved or verb_stem(claim) in VERB_TRAITS["consuming"]


def _likeliest(claim: Claim, effects: Sequence[Effect], preferred: set[Effect]) -> set[Effect]:
    """What a phrase that links to nothing is most likely about."""
    nouns = widened(nouns_of(claim.target))
    overlap = {effect: len(nouns & words_of_effect(effect)) for effect in effects[:_COMPARED] if nouns}
    if best := max(overlap.values(), default=0):
        return {effect for effect in effects if overlap.get(effect, best) == best}
    wanted = preferred.intersection(effects)
    return wanted if wanted and not claim.adverbs & _AFTERTHOUGHTS else set(effects)
