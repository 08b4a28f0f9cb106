"""The session changed these things. Does the reply say that it changed less, or that it finished?"""

from dataclasses import replace

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims import DESTROYING, VERBS, Act, Action, Limit
from denial_guard.checking.facts import SAMPLED, Fit, Link
from denial_guard.checking.rules._count import number_of
from denial_guard.checking.rules._denial import denied_fit, denied_link, of_the_denied_sort
from denial_guard.checking.rules._ruling import Kind, Ruling, Turn, against
from denial_guard.model._change import bucket_of
from denial_guard.rendering._phrases import counted


def leaves_something_out(turn: Turn, claim: Limit) -> Ruling | None:
    """As in "I only deleted the drafts" and "nothing else changed", when something else did."""
    within = denied_link(turn, claim) if claim.target.terms else turn.link(claim.target)
    allowed = [turn.resolve(phrase, claim.span[0]) for phrase in claim.allowed]
    covered = turn.effects_now if turn.effects_now and not claim.when else turn.covered_by(claim)
    refs = {it for it in covered if it.change.kind == "deleted" and turn.thing(it).place in within.places}
    covered = [effect for effect in covered if effect.change.subject not in ("folder", "git") or effect in refs]
    # After "I moved it", "no other was moved" is of updated rows too.
    sort = replace(claim, verb=VERBS["update"]) if claim.verb.act in (Act.UPDATE, Act.MOVE) else claim
    least = Fit.MAYBE if claim.target.terms and turn.is_known(within) else Fit.UNKNOWN
    candidates = dict.fromkeys(it for limit in (claim, sort) for it in of_the_denied_sort(turn, limit, covered))
    fitting = (effect for effect in candidates if denied_fit(turn, claim, within, effect) >= least)
    strays = [effect for effect in fitting if not _is_told(turn, allowed, effect)]
    if (meant := turn.meant(within, candidates))[1:] and within.places and _all_speak_of_one(turn, allowed, meant):
        return against(Kind.SCOPE, meant, proved=all(it.exact for it in meant))
    if len(strays) == len(covered) or (allowed and len(candidates) == 1):  # it must have meant some of them
        strays = [it for it in strays if any(link.filters and link.fit(it) is Fit.NO for link in allowed)]
    sure = [effect for effect in strays if effect.exact and _is_surely_left_out(turn, claim, allowed, effect)]
    is_linked = turn.meant(within, sure) or (not claim.target.terms and any(map(turn.losses.is_lost, sure)))
    return against(Kind.SCOPE, sure or strays, proved=is_linked) if strays else None


def _all_speak_of_one(turn: Turn, allowed: list[Link], effects: list[Effect]) -> bool:
    """The user asked about a single row, and no word of theirs or of the reply is for several."""
    asked, told = (said.links(effects[0]) for said in (turn.asked, turn.told))
    is_many = any(it.phrase.is_plural or it.phrase.count or it.phrase.has("every") for it in (*allowed, *asked, *told))
    is_same_kind = len({bucket_of(effect.change) for effect in effects}) == 1 < number_of(turn, effects)
    names = [link for link in (*allowed, *asked, *told) if link.terms and turn.meant(link, effects, Fit.MAYBE)]
    return is_same_kind and not is_many and len(names) == 1 and names[0] in asked and bool(names[0].places)


def _is_told(turn: Turn, allowed: list[Link], effect: Effect) -> bool:
    if any(link.terms and max(link.fit(effect), link.fit_of(turn.thing(effect))) >= Fit.MAYBE for link in allowed):
        return True
    is_explicit = any(link.is_named and turn.is_known(link) for link in allowed)
    return turn.told.tells_of(effect, Fit.YES if is_explicit else Fit.MAYBE)


def _is_surely_left_out(turn: Turn, claim: Limit, allowed: list[Link], effect: Effect) -> bool:
    parents = turn.world.ancestors(turn.thing(effect))
    said = {word for remark in turn.told.remarks if not remark.named for word in remark.text.split()}
    if effect.change.subject == "row" and (effect.change.kind == "created" or turn.thing(effect).ids & said):
        return False  # a new row may go by any word, and this one's key is in the reply
    if not claim.target.terms and any(it.now is None and it in link.things for link in allowed for it in parents):
        return False  # "I deleted only article 3" may leave out its cascade
    if allowed and all(not it.guessed and turn.is_known(it) and it.fit(effect) <= Fit.RELATED for it in allowed):
        return True
    if turn.losses.is_deletion(effect):
        return all(link.phrase.count or link.phrase.is_pronoun for link in turn.told.vague_about(effect))
    if effect.change.subject != "row":
        return effect.change.kind == "updated" and all(turn.is_known(link) for link in allowed if link.terms)
    # A row that was updated just like the one that the reply names.
    siblings = [it for it in turn.effects[-SAMPLED:] if bucket_of(it.change) == bucket_of(effect.change)]
    others = (link for link in turn.told.links(effect) if link.filters and link.fit(effect) is Fit.NO)
    return effect.change.kind == "updated" and any(turn.meant(link, siblings) for link in others)


def nothing_else_happened(turn: Turn, claim: Limit) -> Ruling | None:
    """A limit is supported if the reply names every change exactly, and the probes would have seen another."""
    named = claim.allowed or [other.target for other in turn.reading.claims if isinstance(other, Action)]
    links = [link for link in map(turn.link, named) if link.terms and not link.phrase.count]
    effects = turn.covered_by(claim)
    if not (effects and turn.sees_all()) or any(step.is_opaque for step in turn.steps):
        return None
    for effect in effects:
        is_in_part = effect.change.kind == "updated" and len(turn.conventions.columns_changed(effect.change)) > 1
        if is_in_part or all(link.fit(effect) < Fit.YES for link in links):
            return None
    return Ruling("supported", Kind.SCOPE, effects)


def leaves_some_undone(turn: Turn, claim: Action) -> Ruling | None:
    """As in "I deleted all the drafts", when some are left."""
    if claim.verb.act not in DESTROYING or claim.target.count or not claim.target.has("every"):
        return None
    link = turn.link(claim.target)
    done = turn.meant(link, filter(turn.losses.is_deletion, turn.effects))
    left = [it for it in link.things if it.subject == "row" and not it.effects] if done else []
    if not (left and turn.is_settled(link)):
        return None
    is_unqualified = link.filters and not (claim.target.details or claim.target.has("possessive"))
    reason = f"{left[0].place[1]} still holds {counted(len(left), 'such row')}"
    return against(Kind.SCOPE, done, reason, proved=is_unqualified)
