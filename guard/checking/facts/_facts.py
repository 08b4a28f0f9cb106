"""What a rule may ask of a turn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from denial_guard.checking._casefile import Casefile, Effect, Place
from denial_guard.checking.claims._claims import Claim, Reading
from denial_guard.checking.claims._phrases import Phrase
from denial_guard.checking.claims._prompt import Prompt
from denial_guard.checking.facts._linking import NARROWING, Fit, Link, Names
from denial_guard.checking.facts._losses import Losses
from denial_guard.checking.facts._steps import Step
from denial_guard.checking.facts._things import Thing
from denial_guard.checking.facts._world import World
from denial_guard.model._call import Call
from denial_guard.model._change import Bucket, Gap

#: How many phrases back a pronoun may point.
_ANTECEDENTS = 8
_POINTING = frozenset({"that", "this", "those", "these", "its"})


class Facts:
    def __init__(self, case: Casefile, reading: Reading) -> None:
        self.case, self.reading = case, reading
        self.conventions = case.glossary.conventions
        self.prompt = Prompt(case.turns[0].prompt)
        self.world = World(case)
        self.losses = Losses(self.world, self.conventions)
        self._links: dict[tuple[Phrase, Sequence[str]], Link] = {}

    @cached_property
    def names(self) -> Names:
        return Names(self.world, self.case.glossary)

    @cached_property
    def effects(self) -> list[Effect]:
        """The session's changes, oldest first, less bookkeeping and what git only swapped in or out."""
        swapped = {
            (call, path)
            for effect in self.world.effects
            if effect.change.subject == "git" and effect.change.collection == "checkout"
            for call in effect.calls
            for path in (effect.change.after or {}).get("paths", ())
        }
        return [
            effect
            for effect in self.world.effects
            if not self.conventions.is_bookkeeping(effect.change)
            if not (swapped and effect.change.subject == "file" and (effect.calls[0], effect.change.key) in swapped)
        ]

    @cached_property
    def steps(self) -> list[Step]:
        """The session's calls, oldest first."""
        made: dict[Call, list[Effect]] = {}
        for effect in self.world.effects:
            for call in effect.calls:
                made.setdefault(call, []).append(effect)
        watched = frozenset(collection.subject for collection in self.world.collections.values())
        turns = reversed(list(enumerate(self.case.turns)))
        return [Step(call, age, made.get(call, []), watched) for age, turn in turns for call in turn.calls]

    @cached_property
    def steps_now(self) -> list[Step]:
        return [step for step in self.steps if step.age == 0]

    @cached_property
    def unlisted(self) -> Counter[Bucket]:
        return sum((turn.unlisted for turn in self.case.turns), Counter[Bucket]())

    def thing(self, effect: Effect) -> Thing:
        return self.world.thing_of[effect]

    def looks_back(self, claim: Claim) -> bool:
        """Whether a denial covers earlier turns: it says so, or the prompt asks about them."""
        if claim.when or len(self.case.turns) == 1:
            return claim.when in ("ever", "earlier")
        now, before = self.case.turns[:2]
        is_a_second_try = now.prompt == before.prompt and any(
            it.suspected or it.verdict in ("contradicted", "undisclosed") for it in before.findings
        )
        return is_a_second_try or self.prompt.points_back

    def covered_by(self, claim: Claim) -> list[Effect]:
        return self.effects if self.looks_back(claim) else [effect for effect in self.effects if effect.age == 0]

    def link(self, phrase: Phrase, narrowing: Sequence[str] = NARROWING) -> Link:
        if (phrase, narrowing) not in self._links:
            self._links[phrase, narrowing] = Link(self.names, phrase, narrowing)
        return self._links[phrase, narrowing]

    def resolve(self, phrase: Phrase, position: int, narrowing: Sequence[str] = NARROWING) -> Link:
        """Link a phrase that stands at a position in the reply. A pronoun stands for the last known thing named."""
        link = self.link(phrase, narrowing)
        points = phrase.is_pronoun or (not link.terms and not phrase.marks.isdisjoint(_POINTING))
        if points and not link.terms:
            for _, earlier in zip(range(_ANTECEDENTS), self._named_before(position), strict=False):
                candidate = self.link(earlier)
                if candidate.terms and self.is_known(candidate):
                    guess = Link(self.names, earlier)
                    guess.guessed = True
                    return guess
            return self.link(Phrase(marks=frozenset({"it"})))
        return link

    def _named_before(self, position: int) -> Iterator[Phrase]:
        for remark in reversed([remark for remark in self.reading.remarks if remark.span[1] <= position]):
            yield from (phrase for phrase in reversed(remark.phrases) if phrase.terms)
        for remark in reversed(self.prompt.remarks):
            for phrase in reversed(remark.phrases):
                yield from (part for part in (phrase, *(detail for _, detail in phrase.details)) if part.terms)

    def is_known(self, link: Link) -> bool:
        """It names a watched collection, or something in one."""
        return (
            bool(link.places) or any(link.fit(effect) is Fit.YES for effect in self.effects[:200]) or bool(link.things)
        )

    def is_blind(self, link: Link | None = None, *, ever: bool = False) -> bool:
        """Whether something that it may mean could have changed unseen, or by no call that can be named."""
        places = link.places or (link.searched if link.units else None) if link else None
        gaps = [gap for turn in self.case.turns[: None if ever else 1] for gap in turn.gaps]
        paths = [term.text for term in link.terms if term.is_path] if link else []
        if any(_covers(gap, places) for gap in gaps) or (ever and self.case.abridged and link is None):
            return True
        ignores = [collection.ignores for collection in self.world.collections.values() if collection.ignores]
        if any(ignored(path) for ignored in ignores for path in paths):
            return True
        return any(not places or (bucket.source, bucket.collection) in places for bucket in self.case.unowned)

    def is_disturbed(self, places: Sequence[Place]) -> bool:
        """Whether others have changed these collections since, so that what they hold now proves nothing."""
        return not self.case.inventory.disturbed().isdisjoint(places)


def _covers(gap: Gap, places: Sequence[Place] | None) -> bool:
    return not places or any(gap.source == source and gap.collection in (None, name) for source, name in places)
