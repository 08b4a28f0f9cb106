"""An action is supported when every name, number and value in it is borne out."""

from __future__ import annotations

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claims import Action
from denial_guard.checking.claims._lexicon import Act
from denial_guard.checking.facts._effects import new_words, surely_did
from denial_guard.checking.facts._linking import NARROWING, Fit, Term
from denial_guard.checking.facts._numbers import is_among, written
from denial_guard.checking.rules._count import number_of
from denial_guard.checking.rules._ruling import Ruling, Turn, supported
from denial_guard.model._change import ChangeKind
from denial_guard.model._report import FindingKind

_SETTING = frozenset({"set", "mark", "change", "update"})


def did_exactly_that(turn: Turn, claim: Action) -> Ruling | None:
    link, target = turn.link(claim.target), claim.target
    if not (link.terms or (target.count and link.unit)) or turn.is_blind(link) or target.after("that", "except"):
        return None
    is_request = any(verb.act is claim.verb.act for remark in turn.prompt.remarks for verb in remark.verbs[:1])
    only_now = is_request and claim.when != "earlier" and not turn.prompt.points_back
    done = [
        e for e in turn.effects if _is_that_act(turn, claim, e) and link.fit(e) is Fit.YES and not (only_now and e.age)
    ]
    done = [
        effect
        for effect in done
        if (effect.age == done[-1].age and effect.change.subject != "folder") or link.unit == "folder"
    ]
    if not done or not all(effect.exact for effect in done) or any(map(turn.losses.is_undone, done)):
        return None
    if target.count:
        is_all = number_of(turn, done) in target.count and not (turn.unlisted and link.filters)
    elif target.is_plural or target.is_every:
        is_all = link.is_complete and all(thing.effects for thing in link.things) and not turn.unlisted
    else:
        is_all = number_of(turn, done) == 1 or link.unit in ("table", "folder")
    values = [Term(token) for _, part in target.details[len(target.narrowed_by(NARROWING)) :] for token in part.terms]
    has_values = all(_wrote(turn, effect, term) for effect in done[:50] for term in values)
    counts = any(part.count or part.is_every for _, part in target.details if part.terms)
    return supported(FindingKind.ACTION, effects=done) if is_all and has_values and not counts else None


def _is_that_act(turn: Turn, claim: Action, effect: Effect) -> bool:
    change = effect.change
    if claim.verb.lemma in ("save", "write"):
        return change.after is not None
    if claim.verb.lemma in _SETTING or claim.verb.act is Act.CHANGE:
        return change.kind == ChangeKind.UPDATED and not turn.losses.is_deletion(effect)
    return surely_did(turn, claim.verb, effect)


def _wrote(turn: Turn, effect: Effect, term: Term) -> bool:
    if term.token.number is not None:
        return is_among(term.token.number, (new for _, new in written(turn, effect).values()))
    thing = turn.thing(effect)
    words = new_words(turn, effect) if thing.subject == "row" else thing.words_now
    return term.is_in(words | turn.names.of_place(thing.place)) if term.is_word else term.text in words
