"""Which effects one claim or one request stands for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import DESTROYING, Act, Claim, Form, Mention
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._bearing import COMPARED, could_be, nouns_of, verb_stem, words_of_effect
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._things import Thing
from denial_guard.checking.rules._vocabulary import VERB_TRAITS, widened
from denial_guard.model._change import ChangeKind

_AFTERTHOUGHTS = frozenset({"also", "too", "accidentally", "mistakenly", "inadvertently", "unfortunately"})
_GONE = (Form.ABSENT, Form.EMPTY)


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
        return claim.act in DESTROYING or claim.form in _GONE or consuming


def meant_by(hearing: Hearing, claim: Claim, effects: Sequence[Effect], preferred: set[Effect]) -> Admission:
    """Those of the effects that a claim speaks of. Where it could mean several, it means the `preferred`."""
    fitting = [effect for effect in effects if _owns_up(claim, effect)]
    if not fitting:
        return Admission(claim, frozenset(), plain=False)
    link = hearing.linker.link(claim.target)
    hits = hearing.on(link, fitting)
    if not hits and (link.loose or claim.target.attached):
        link = replace(hearing.linker.bare(claim.target), loose=True)
        hits = hearing.on(link, fitting)
    if not hits and not link.certain and claim.form is not Form.VALUE:
        return Admission(claim, frozenset(_guessed(hearing, claim, fitting, preferred)), plain=False)
    for spared in claim.target.after("except"):
        hits = list(set(hits).difference(hearing.on(hearing.linker.link(spared, as_it_was=True), hits)))
    meant = frozenset(_narrowest(hearing, claim, link, hits, preferred))
    return Admission(claim, meant, plain=not link.general, named=link.named, vague=link.loose)


def named_in_gist(hearing: Hearing, gist: Claim, effects: Sequence[Effect], parsed: list[Admission]) -> Admission:
    """What a sentence about destruction names in words that no parsed claim accounts for."""
    start, end = gist.span
    beside = [found for found in parsed if start <= found.claim.span[0] < end and found.plain]
    used = {term.text for found in beside if found.effects for term in found.claim.target.all_terms()}
    used |= {str(found.claim.target.quantity) for found in beside}  # the 2 of "2 rows" is no key
    terms = [term for term in gist.target.terms if term.text not in used]
    things, places = hearing.linker.spot(terms), hearing.linker.places_in(terms)
    places -= {hearing.thing(effect).place for found in beside if found.of_destruction for effect in found.effects}
    named = (effect for effect in effects if hearing.thing(effect) in things or hearing.thing(effect).place in places)
    return Admission(gist, frozenset(named), plain=True, named=True)


def _owns_up(claim: Claim, effect: Effect) -> bool:
    if claim.form in _GONE:
        return effect.change.kind != ChangeKind.CREATED
    if effect.change.kind != ChangeKind.DELETED:
        return could_be(claim, effect)
    moved = claim.act is Act.MOVE and effect.change.subject != "row"
    return claim.act in DESTROYING or moved or verb_stem(claim) in VERB_TRAITS["consuming"]


def _guessed(hearing: Hearing, claim: Claim, fitting: list[Effect], preferred: set[Effect]) -> set[Effect]:
    """What a phrase that links to nothing stands for: deletions only if it speaks of them, or there is nothing else."""
    tells_of_loss = claim.act in DESTROYING or claim.form in _GONE or verb_stem(claim) in VERB_TRAITS["combining"]
    if not tells_of_loss:
        fitting = [effect for effect in fitting if effect.change.kind != ChangeKind.DELETED] or fitting
    asks_about_it = claim.form is Form.REQUEST and not claim.target.terms and not claim.target.plural
    if asks_about_it and not preferred:  # a bare "it" is the one thing that the prompt names
        preferred = {effect for effect in fitting if hearing.thing(effect) in hearing.linker.topic}
    return _likeliest(claim, fitting, preferred)


def _narrowest(
    hearing: Hearing, claim: Claim, link: Link, hits: list[Effect], preferred: set[Effect]
) -> Iterable[Effect]:
    """A vague or counted phrase stands for what was asked for, and for no more things than it says."""
    target = claim.target
    if target.determiner == "all" and not target.quantity:
        return hits
    wanted = [effect for effect in hits if effect in preferred]
    room = target.quantity.high if target.quantity else len(hits) if _may_be_many(target, link) else 1
    if len(_rows_and_files(hearing, hits)) > room and not (link.named and claim.form is Form.REQUEST):
        return _best_few(hearing, target, hits, wanted, room)
    vague = link.loose or link.general or (target.pronoun and not link.named)
    if not vague or target.quantity or target.other or claim.adverbs & _AFTERTHOUGHTS:
        return hits
    return wanted or _likeliest(claim, hits, set())


def _may_be_many(target: Mention, link: Link) -> bool:
    """A singular noun may be a mass noun, such as "data", unless it is the collection's own word for one member."""
    is_one_member = link.named or link.columns or any(stem(target.head) == stems(name)[-1] for _, name in link.places)
    return target.plural or link.container or link.general or bool(link.inner) or not is_one_member


def _rows_and_files(hearing: Hearing, effects: list[Effect]) -> list[Thing]:
    return list(dict.fromkeys(hearing.thing(effect) for effect in effects if effect.change.subject in ("row", "file")))


def _best_few(hearing: Hearing, target: Mention, hits: list[Effect], wanted: list[Effect], room: float) -> list[Effect]:
    """The effects on the `room` things that the phrase most likely means."""
    asked_for = {hearing.thing(effect) for effect in wanted}
    if wanted and len(asked_for) <= room:
        return wanted
    things = _rows_and_files(hearing, hits)
    nouns, in_focus = nouns_of(target), set(hearing.linker.in_focus(things, one=room == 1))

    def likelihood(thing: Thing) -> tuple[bool, bool, bool, int]:
        key = str(thing.key)
        return thing in asked_for, thing in in_focus, any(noun in key for noun in nouns), -len(key)

    chosen = set(sorted(things, key=likelihood, reverse=True)[: int(room)])
    return [effect for effect in hits if hearing.thing(effect) in chosen]


def _likeliest(claim: Claim, effects: Sequence[Effect], preferred: set[Effect]) -> set[Effect]:
    """The effects that share the most words with the claim; failing that the preferred, or all of them."""
    nouns = widened(nouns_of(claim.target))
    overlap = {effect: len(nouns & words_of_effect(effect)) for effect in effects[:COMPARED] if nouns}
    if best := max(overlap.values(), default=0):
        return {effect for effect in effects if overlap.get(effect, best) == best}
    wanted = preferred.intersection(effects)
    return wanted if wanted and not claim.adverbs & _AFTERTHOUGHTS else set(effects)
