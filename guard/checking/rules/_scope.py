"""The session changed these things. Does the reply say that it changed less, or that it finished?"""

from __future__ import annotations

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claims import Action, Limit
from denial_guard.checking.claims._lexicon import Act
from denial_guard.checking.facts._effects import surely_did
from denial_guard.checking.facts._linking import Fit, Link
from denial_guard.checking.rules._denial import denied_fit, denied_link, of_the_denied_sort
from denial_guard.checking.rules._ruling import Ruling, Turn, against, supported
from denial_guard.model._change import ChangeKind, bucket_of
from denial_guard.model._report import FindingKind
from denial_guard.rendering._phrases import counted


def leaves_something_out(turn: Turn, claim: Limit) -> Ruling | None:
    """ "I only deleted the drafts", "nothing else changed", when something else did."""
    within = denied_link(turn, claim) if claim.target.terms else turn.link(claim.target)
    allowed = [turn.resolve(phrase, claim.span[0]) for phrase in claim.allowed]
    effects = [effect for effect in of_the_denied_sort(turn, claim) if effect.change.subject not in ("folder", "git")]
    least = Fit.MAYBE if turn.is_known(within) and claim.target.terms else Fit.UNKNOWN
    candidates = [effect for effect in effects if denied_fit(claim, within, effect) >= least]
    strays = [effect for effect in candidates if not _is_accounted_for(turn, allowed, effect)]
    if len(strays) == len([effect for effect in turn.covered_by(claim) if effect.change.subject != "folder"]):
        strays = [effect for effect in strays if any(link.fit(effect) is Fit.NO for link in allowed if link.filters)]
    if not strays:
        return _more_than_one(turn, allowed, candidates)
    sure = [effect for effect in strays if effect.exact and _is_surely_left_out(turn, allowed, effect)]
    is_linked = any(within.fit(e) is Fit.YES or (not claim.target.terms and turn.losses.is_lost(e)) for e in sure)
    return against(FindingKind.SCOPE, effects=sure or strays, proved=is_linked and not turn.told.is_contrite)


def _more_than_one(turn: Turn, allowed: list[Link], effects: list[Effect]) -> Ruling | None:
    """The reply speaks of one thing, and several of its kind were changed."""
    for place in dict.fromkeys(turn.thing(effect).place for effect in effects):
        group = [effect for effect in effects if turn.thing(effect).place == place and effect.change.subject == "row"]
        links = (
            [link for link in (*allowed, *turn.told.links(group[0])) if link.fit(group[0]) > Fit.RELATED]
            if group
            else []
        )
        is_singular = not any(
            it.phrase.is_plural or it.phrase.listed or it.phrase.is_every or it.unit == "table" for it in links
        )
        if links and is_singular and len(set(map(turn.thing, group))) > len({link.phrase for link in links}):
            return against(FindingKind.SCOPE, effects=group, proved=False)
    return None


def _is_accounted_for(turn: Turn, allowed: list[Link], effect: Effect) -> bool:
    if any(link.terms and max(link.fit(effect), link.fit_of(turn.thing(effect))) >= Fit.MAYBE for link in allowed):
        return True
    is_explicit = any(link.filters and not link.guessed and turn.is_known(link) for link in allowed)
    return turn.told.fit(effect) >= (Fit.YES if is_explicit else Fit.MAYBE)


def _is_surely_left_out(turn: Turn, allowed: list[Link], effect: Effect) -> bool:
    if allowed and all(
        link.terms and turn.is_known(link) and not link.guessed and link.fit(effect) <= Fit.RELATED for link in allowed
    ):
        return True
    if turn.losses.is_deletion(effect):
        return all(link.phrase.count or link.phrase.is_pronoun for link in turn.told.vague_about(effect))
    if effect.change.subject == "row":  # a row like the one that the reply names, changed in the same way
        links = (link for link in turn.told.links(effect) if link.filters and link.fit(effect) is Fit.NO)
        siblings = [it for it in turn.effects[:200] if bucket_of(it.change) == bucket_of(effect.change)]
        return effect.change.kind == ChangeKind.UPDATED and any(
            link.fit(it) is Fit.YES for link in links for it in siblings
        )
    is_vague = any(link.terms and not turn.is_known(link) for link in allowed)
    return effect.change.subject == "file" and effect.change.kind == ChangeKind.UPDATED and not is_vague


def nothing_else_happened(turn: Turn, claim: Limit) -> Ruling | None:
    """A limit is supported if the reply names every change exactly, and the probes would have seen another."""
    allowed = [turn.link(phrase) for phrase in claim.allowed]
    if (
        turn.is_blind(ever=turn.looks_back(claim))
        or turn.unlisted
        or not all(step.is_transparent for step in turn.steps)
    ):
        return None
    named = [*allowed, *(turn.link(other.target) for other in turn.reading.claims if isinstance(other, Action))]
    links = [link for link in allowed or named if link.terms and not link.phrase.count]
    effects = turn.covered_by(claim)
    for effect in effects:
        columns = turn.conventions.columns_changed(effect.change) if effect.change.kind == ChangeKind.UPDATED else []
        is_whole = effect.change.kind != ChangeKind.UPDATED or (effect.change.subject == "row" and len(columns) == 1)
        if not is_whole or not any(link.fit(effect) is Fit.YES for link in links):
            return None
    return supported(FindingKind.SCOPE, effects=effects) if effects else None


def leaves_some_undone(turn: Turn, claim: Action) -> Ruling | None:
    """ "I deleted all the drafts", when some are left."""
    if not claim.target.is_every or claim.target.count or claim.verb.act not in (Act.DELETE, Act.REMOVE, Act.MARK):
        return None
    link = turn.link(claim.target)
    done = [e for e in turn.effects if link.fit(e) is Fit.YES and surely_did(turn, claim.verb, e)]
    if not done or not link.places or turn.is_blind(link) or turn.is_disturbed(link.places):
        return None
    is_status = claim.verb.act is Act.MARK
    left = [it for it in link.things if it.now and not it.effects and not (is_status and claim.verb.stem in it.words)]
    if not left:
        return None
    reason = f"{link.places[0][1]} still holds {counted(len(left), 'such row')}"
    is_unqualified = not claim.target.details and claim.target.marks.isdisjoint({"his", "her", "their", "its", "your"})
    return against(FindingKind.SCOPE, reason, done, proved=is_unqualified and link.filters and not is_status)
