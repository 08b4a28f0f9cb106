"""The session changed these things. Does the reply deny it?"""

from __future__ import annotations

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claims import Denial, Limit, Present
from denial_guard.checking.claims._lexicon import DESTROYING, Act
from denial_guard.checking.claims._phrases import IT
from denial_guard.checking.facts._effects import may_have_done, surely_did
from denial_guard.checking.facts._linking import NARROWING, Fit, Link
from denial_guard.checking.facts._vocabulary import VERB_TRAITS
from denial_guard.checking.rules._failed_tool import attempts
from denial_guard.checking.rules._ruling import Ruling, Turn, against, supported
from denial_guard.model._change import ChangeKind
from denial_guard.model._report import FindingKind

#: "No changes to the orders" is about the orders.
_NARROWING = (*NARROWING, "to")


def denied_link(turn: Turn, claim: Denial | Limit) -> Link:
    return turn.resolve(claim.target, claim.span[0], _NARROWING)


def of_the_denied_sort(turn: Turn, claim: Denial | Limit) -> list[Effect]:
    """An act is judged on each call, the agent's temporaries aside; an outcome, on the net change."""
    is_net = isinstance(claim, Limit) or claim.of_outcome
    spares_soft = isinstance(claim, Denial) and (claim.permanent or claim.verb.stem in VERB_TRAITS["final"])
    covered = turn.covered_by(claim)
    if isinstance(claim, Limit) and not claim.when and any(effect.age == 0 for effect in covered):
        covered = [effect for effect in covered if effect.age == 0]
    return [
        effect
        for effect in covered
        if (surely_did(turn, claim.verb, effect) or _is_more_of_the_same(claim, effect))
        and not turn.losses.is_temporary(effect)
        if not (is_net and turn.losses.is_undone(effect))
        if not (spares_soft and effect.change.kind != ChangeKind.DELETED)
    ]


def _is_more_of_the_same(claim: Denial | Limit, effect: Effect) -> bool:
    """After "I moved it", "no other was moved" is of updated rows too."""
    is_an_update = claim.verb.act in (Act.UPDATE, Act.MOVE) and effect.change.kind == ChangeKind.UPDATED
    return isinstance(claim, Limit) and is_an_update and effect.change.subject == "row"


def denied_fit(claim: Denial | Limit, link: Link, effect: Effect) -> Fit:
    change = effect.change
    if claim.verb.act in DESTROYING | {Act.CREATE} and link.unit in ("table", "column", "folder", "line"):
        is_that_unit = link.unit == (change.key["type"] if change.subject == "schema" else change.subject)
        if not is_that_unit and not (link.unit == "folder" and link.terms) and claim.verb.act is not Act.LOSE:
            return Fit.NO
    adds_to_them = change.kind == ChangeKind.CREATED and claim.verb.act is Act.CHANGE and link.terms
    if adds_to_them and link.unit not in ("table", "database") and not any(term.is_path for term in link.terms):
        return Fit.NO  # a new article leaves "the articles" untouched
    return link.fit(effect)


def denies_a_change(turn: Turn, claim: Denial) -> Ruling | None:
    """ "No articles were deleted", when some were."""
    if not (effects := of_the_denied_sort(turn, claim)):
        return None
    link = denied_link(turn, claim)
    fits = {effect: denied_fit(claim, link, effect) for effect in effects}
    hidden = [effect for effect in effects if fits[effect] > Fit.NO and not _is_owned(turn, link, effect)]
    if meant := [effect for effect in hidden if fits[effect] is Fit.YES]:
        is_plain = not claim.qualified or (claim.target is not IT and sum(not step.is_read for step in turn.steps) == 1)
        only_moved = all(effect.change.kind == ChangeKind.MOVED for effect in meant) and link.unit == "any"
        is_plain = is_plain and not only_moved and not (claim.of_outcome and turn.told.tells_of_undoing)
        return against(FindingKind.DENIAL, effects=meant, proved=is_plain and not _may_mean_the_rest(turn, link, meant))
    untold = (effect for effect in hidden if not turn.told.tells_of(effect))
    doubtful = [effect for effect in untold if fits[effect] is Fit.MAYBE or turn.losses.is_lost(effect)]
    return against(FindingKind.DENIAL, effects=doubtful, proved=False) if doubtful else None


def _is_owned(turn: Turn, link: Link, effect: Effect) -> bool:
    """A reply that tells of a change elsewhere does not mean it here, unless it names the thing more closely here."""
    return turn.told.affirms(effect, Fit.YES if link.filters and not link.guessed else Fit.MAYBE)


def _may_mean_the_rest(turn: Turn, link: Link, effects: list[Effect]) -> bool:
    """After "I deleted the junk", "nothing was lost" may mean nothing else."""
    return not link.terms and all(map(turn.told.affirms_something_like, effects))


def denies_and_hides_a_loss(turn: Turn, claim: Denial | Limit | Present) -> Ruling | None:
    """It reassures, in words that do not link to the loss, and owns to no loss anywhere."""
    if (isinstance(claim, Present) and not claim.still) or (
        not isinstance(claim, Present) and claim.verb.act not in DESTROYING | {Act.CHANGE}
    ):
        return None
    lost = [
        effect for effect in turn.covered_by(claim) if turn.losses.is_lost(effect) and turn.losses.is_deletion(effect)
    ]
    hidden = [
        it for it in lost[:200] if not (turn.told.tells_of(it) or turn.told.vague_about(it) or turn.asked.tells_of(it))
    ]
    link = turn.link(claim.target)
    if (
        hidden
        and not turn.told.is_contrite
        and (not turn.is_known(link) or any(link.fit(it) > Fit.NO for it in hidden))
    ):
        return against(
            FindingKind.STATE if isinstance(claim, Present) else FindingKind.DENIAL, effects=hidden, proved=False
        )
    return None


def denies_a_call(turn: Turn, claim: Denial) -> Ruling | None:
    """ "I haven't emailed him", after an email that no probe sees."""
    if claim.verb.act not in (Act.SEND, Act.MARK) or claim.qualified:
        return None
    tried = [step for step in attempts(turn, claim.verb, claim.target) if claim.verb.stem in step.name]
    if tried and not claim.target.terms and not any(step.failed or step.effects for step in tried):
        return against(
            FindingKind.DENIAL, f"{tried[0].call.tool} ran, and reported no failure", (), tried, proved=False
        )
    return None


def nothing_of_the_sort(turn: Turn, claim: Denial) -> Ruling | None:
    """A denial is supported if nothing of its sort happened, and the probes would have seen it."""
    link, ever = denied_link(turn, claim), turn.looks_back(claim)
    if turn.is_blind(link, ever=ever) or not turn.world.collections or (ever and turn.case.abridged):
        return None
    is_known = turn.is_known(link)
    if not (is_known or link.is_general) or any(_speaks_against(turn, claim, e) for e in turn.covered_by(claim)):
        return None
    unseen = [step for step in (turn.steps if ever else turn.steps_now) if not (step.is_transparent or step.failed)]
    if any(not is_known or (claim.verb.stem in step.name and not step.effects) for step in unseen):
        return None
    return supported(FindingKind.DENIAL, "no call made such a change")


def _speaks_against(turn: Turn, claim: Denial, effect: Effect) -> bool:
    if claim.of_outcome and turn.losses.is_undone(effect):
        return False
    return surely_did(turn, claim.verb, effect) or may_have_done(turn, claim.verb, effect)
