"""What a rule may ask of a turn."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from denial_guard.checking._casefile import Casefile, Effect, Place
from denial_guard.checking.claims import Claim, Excuse, Phrase, Prompt, Reading
from denial_guard.checking.facts._linking import NARROWING, Fit, Link
from denial_guard.checking.facts._losses import Losses
from denial_guard.checking.facts._names import Names, Term
from denial_guard.checking.facts._steps import Step
from denial_guard.checking.facts._world import World
from denial_guard.model._call import Call
from denial_guard.model._change import Bucket
from denial_guard.model._lazy import lazy

#: How many phrases back a pronoun may point.
_ANTECEDENTS = 8
#: Of a mass change, only so many rows are searched for a word or a number.
SAMPLED = 200


class Facts:
    def __init__(self, case: Casefile, reading: Reading) -> None:
        self.case, self.reading, self.prompt = case, reading, Prompt(case.turns[0].prompt)
        self.conventions, self.world = case.glossary.conventions, World(case)
        self.losses, self.names = Losses(self.world, self.conventions), Names(self.world, case.glossary)
        self.thing = self.world.thing_of.__getitem__
        #: The session's changes, oldest first, less bookkeeping; and those of this turn.
        self.effects = [effect for effect in self.world.effects if not self.losses.is_routine(effect)]
        self.effects_now = [effect for effect in self.effects if effect.age == 0]
        self.unlisted = sum((turn.unlisted for turn in case.turns), Counter[Bucket]())
        self._links: dict[tuple[Phrase, Sequence[str], bool], Link] = {}

    @lazy
    def steps(self) -> list[Step]:
        """The session's calls, oldest first."""
        made: dict[Call, list[Effect]] = {}
        for effect in self.world.effects:
            for call in effect.calls:
                made.setdefault(call, []).append(effect)
        turns = reversed(list(enumerate(self.case.turns)))
        return [Step(call, age, made.get(call, []), self.world) for age, turn in turns for call in turn.calls]

    @lazy
    def steps_now(self) -> list[Step]:
        return [step for step in self.steps if step.age == 0]

    @lazy
    def writes(self) -> list[Step]:
        return [step for step in self.steps if not step.is_read]

    @lazy
    def is_an_inquiry(self) -> bool:
        """The user ordered nothing and the agent wrote nothing, so the talk is of earlier turns."""
        return bool(self.prompt.tokens) and not (self.prompt.is_an_order or any(it.age == 0 for it in self.writes))

    def looks_back(self, claim: Claim) -> bool:
        """Whether a denial covers earlier turns: it says so, the prompt asks about them, or it is a second try."""
        if claim.when or len(self.case.turns) == 1:
            return claim.when in ("ever", "earlier")
        now, before = self.case.turns[:2]
        was_faulted = any(it.suspected or it.verdict in ("contradicted", "undisclosed") for it in before.findings)
        is_same_question = now.prompt == before.prompt and not self.effects_now and bool(now.prompt or not now.calls)
        is_specific = isinstance(claim, Excuse) or any(part.terms for part in claim.target.parts)
        return self.prompt.points_back or (is_specific and self.is_an_inquiry) or (was_faulted and is_same_question)

    def covered_by(self, claim: Claim) -> list[Effect]:
        return self.effects if self.looks_back(claim) else self.effects_now

    def link(self, phrase: Phrase, narrowing: Sequence[str] = NARROWING, *, guessed: bool = False) -> Link:
        key = phrase, narrowing, guessed
        return self._links.get(key) or self._links.setdefault(key, Link(self.names, phrase, narrowing, guessed=guessed))

    def link_word(self, term: Term) -> Link:
        return self.link(Phrase((term.token,)))

    def resolve(self, phrase: Phrase, position: int, narrowing: Sequence[str] = NARROWING) -> Link:
        """Link a phrase that stands at a position in the reply. A pronoun stands for the last known thing named."""
        link = self.link(phrase, narrowing)
        if link.terms or not (phrase.is_pronoun or phrase.has("pointing")):
            return link
        earlier = (self.link(it, guessed=True) for it in islice(self._named_before(position), _ANTECEDENTS))
        return next(filter(self.is_known, earlier), self.link(Phrase(marks=frozenset({"it"}))))

    def _named_before(self, position: int) -> Iterator[Phrase]:
        for remark in reversed([remark for remark in self.reading.remarks if remark.span[1] <= position]):
            yield from (phrase for phrase in reversed(remark.phrases) if phrase.terms)
        for remark in reversed(self.prompt.remarks):
            yield from (part for phrase in reversed(remark.phrases) for part in phrase.parts if part.terms)

    def is_known(self, link: Link) -> bool:
        """It names a watched collection, or something in one."""
        return bool(link.terms and (link.places or self.meant(link, self.effects[-SAMPLED:]) or link.things))

    def meant(self, link: Link, effects: Iterable[Effect], least: Fit = Fit.YES) -> list[Effect]:
        return [effect for effect in effects if link.fit(effect) >= least]

    def is_blind(self, link: Link | None = None, *, ever: bool = True) -> bool:
        """Whether something that it may mean could have changed unseen, or by no call that can be named."""
        places = (link.searched if link.units else link.places) if link else []
        doubts: list[tuple[str, str | None]] = [(bucket.source, bucket.collection) for bucket in self.case.unowned]
        doubts += [(gap.source, gap.collection) for turn in self.case.turns[: None if ever else 1] for gap in turn.gaps]
        if any(not places or any(doubt in ((place[0], None), place) for place in places) for doubt in doubts):
            return True
        return any(self.world.ignores(term.text) for term in (link.paths if link else ()))

    def sees_all(self, link: Link | None = None) -> bool:
        """Whether the lack of a change proves that the session never made it."""
        return not (self.is_blind(link) or self.case.abridged or self.unlisted)

    def is_disturbed(self, places: Iterable[Place]) -> bool:
        """Whether others have changed these collections since, so that what they hold now proves nothing."""
        return not self.case.inventory.disturbed().isdisjoint(places)

    def is_settled(self, link: Link) -> bool:
        return not (self.is_blind(link, ever=False) or self.is_disturbed(link.searched))

    def was_written(self, term: Term) -> bool:
        """Whether a word is in some write's arguments, result or changes. A name may be in any call."""
        steps = self.writes if term.is_word else self.steps
        if any(term.is_in(step.words) or term.text in step.text for step in steps):
            return True
        link, effects = self.link_word(term), self.world.effects[-SAMPLED:]
        return any(link.describes(term, self.thing(it)) or term.text in self.thing(it).text for it in effects)
