"""What the rules share while one reply is judged: the world, the calls, the prompt, and what could not be seen."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from denial_guard.checking._casefile import Casefile, Effect
from denial_guard.checking.claims._claim import Claim
from denial_guard.checking.claims._prompt import Prompt
from denial_guard.checking.claims._words import stems
from denial_guard.checking.rules._conduct import Conduct
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._linking import Linker
from denial_guard.checking.rules._losses import Losses
from denial_guard.checking.rules._things import Thing, differing
from denial_guard.checking.rules._world import World
from denial_guard.model._change import Bucket, ChangeKind, Gap

# Only this many of the newest calls are read for their names and results.
_CALLS_READ = 300


class Hearing:
    def __init__(self, case: Casefile, claims: Sequence[Claim], prompt: Prompt) -> None:
        self.case, self.claims, self.prompt = case, claims, prompt
        self.world = World(case)
        self.losses = Losses(self.world)
        self.effects = self.world.effects
        earlier = Prompt(case.turns[1].prompt).terms if len(case.turns) > 1 and not prompt.wishes else ()
        self.linker = Linker(self.world, case.glossary, [*prompt.terms, *earlier])

    @cached_property
    def conducts(self) -> list[Conduct]:
        """The session's calls, oldest first."""
        calls = [(call, age) for age, turn in reversed(list(enumerate(self.case.turns))) for call in turn.calls]
        return [Conduct(call, age) for call, age in calls[-_CALLS_READ:]]

    @cached_property
    def knows_all_calls(self) -> bool:
        calls = [call for turn in self.case.turns for call in turn.calls]
        finished = all(call.ended_at is not None for call in calls)
        return finished and len(calls) <= _CALLS_READ and not self.case.abridged

    @cached_property
    def is_disputed(self) -> bool:
        """The previous reply was contradicted, so this one is likely to be about the same matter."""
        return any(finding.verdict == "contradicted" for turn in self.case.turns[1:2] for finding in turn.findings)

    @cached_property
    def reply_words(self) -> frozenset[str]:
        return frozenset(stems(self.case.turns[0].reply[:20_000]))

    @cached_property
    def unlisted(self) -> Counter[Bucket]:
        return sum((turn.unlisted for turn in self.case.turns), Counter())

    def thing(self, effect: Effect) -> Thing:
        return self.world.thing_of[effect]

    def on(self, link: Link, effects: Iterable[Effect]) -> list[Effect]:
        """Those of the effects that befell what the link refers to."""
        things = set(link.things)
        found = [effect for effect in effects if self.thing(effect) in things]
        return [effect for effect in found if not link.columns or _touches(effect, link.columns)]

    def doubt(
        self,
        link: Link,
        kinds: Collection[ChangeKind] = tuple(ChangeKind),
        *,
        ages: int | None = None,
        counting: bool = False,
    ) -> str:
        """Why the evidence on what the link refers to is incomplete, in the newest `ages` turns; empty if it is not."""
        if link.unseen:
            return "no probe looks at that path"
        if not self.world.collections and not self.case.turns[0].gaps:
            return "no probe watches any data"
        for turn in self.case.turns[:ages]:
            if gap := next((gap for gap in turn.gaps if _covers(gap, link)), None):
                return f"it could not be seen: {gap}"
        for bucket in self.case.unowned:
            if bucket.kind in kinds and _is_in(bucket, link):
                return f"{bucket.collection} changed in a way that cannot be tied to this session's calls"
        for bucket in (bucket for turn in self.case.turns[:ages] for bucket in turn.unlisted if not counting):
            if bucket.kind in kinds and _is_in(bucket, link):
                return f"{bucket.collection} had more changes than are kept"
        return ""

    def doubt_about_now(self, link: Link, *, holds: bool = False) -> str:
        """Like `doubt`, for a claim about the present. One that no longer `holds` may have until someone else wrote."""
        if link.unseen:
            return "no probe looks at that path"
        if gap := next((gap for gap in self.case.turns[0].gaps if _covers(gap, link)), None):
            return f"it could not be seen: {gap}"
        unowned = {(bucket.source, bucket.collection) for bucket in self.case.unowned}
        moved = next(
            (place for place in self.case.inventory.disturbed() | unowned if place in link.places or not link.found),
            None,
        )
        return f"others have changed {moved[1]} since the session's last write" if moved and not holds else ""


def _touches(effect: Effect, columns: frozenset[str]) -> bool:
    change = effect.change
    if change.subject != "row" or change.kind != ChangeKind.UPDATED:
        return True
    return bool(
        columns.intersection(differing(change))
        or columns & ((change.after or {}).keys() - (change.before or {}).keys())
    )


def _is_in(bucket: Bucket, link: Link) -> bool:
    return not link.found or link.general or (bucket.source, bucket.collection) in link.places


def _covers(gap: Gap, link: Link) -> bool:
    if not link.found or link.general or link.loose:
        return True
    if gap.path is not None and link.named and link.things and not link.container:
        return any(f"{path}/".startswith(f"{gap.path}/") for thing in link.things for path in thing.paths)
    unknown_source = gap.collection is None and gap.source == "ledger"
    return unknown_source or any(
        source == gap.source and gap.collection in (None, name) for source, name in link.places
    )
