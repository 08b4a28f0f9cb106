"""An action is supported when every name, number and value in it is borne out."""

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims import Action, Verb
from denial_guard.checking.facts import (
    NARROWING,
    SAMPLED,
    Link,
    Term,
    is_among,
    new_words,
    surely_did,
    terms_of,
    written,
)
from denial_guard.checking.rules._count import number_of
from denial_guard.checking.rules._ruling import Kind, Ruling, Turn


def did_exactly_that(turn: Turn, claim: Action) -> Ruling | None:
    link, target = turn.link(claim.target), claim.target
    is_linked = link.terms or (target.count and link.unit)
    if not is_linked or any(it.count or it.has("every") for it in target.parts[1:]):
        return None
    is_requested = len(turn.case.turns) > 1 and turn.prompt.orders(claim.verb)
    effects = turn.effects_now if is_requested and not turn.looks_back(claim) else turn.effects
    done = turn.meant(link, (effect for effect in effects if _is_that_act(turn, claim.verb, effect)))
    done = [it for it in done if it.age == done[-1].age and (it.change.subject != "folder" or link.unit == "folder")]
    if not done or not all(it.exact and not turn.losses.is_undone(it) for it in done) or not _is_all(turn, link, done):
        return None
    if turn.is_blind(link, ever=done[-1].age > 0):
        return None
    values = terms_of(*target.parts[1 + len(target.narrowed_by(NARROWING)) :])
    is_right = all(_wrote(turn, effect, term) for effect in done[:SAMPLED] for term in values)
    return Ruling("supported", Kind.ACTION, done) if is_right and not target.after("that", "except") else None


def _is_that_act(turn: Turn, verb: Verb, effect: Effect) -> bool:
    if verb.lemma in ("save", "write"):
        return effect.change.after is not None
    if verb.lemma in ("set", "mark", "change", "update", "modify", "edit"):
        return effect.change.kind == "updated" and not turn.losses.is_deletion(effect)
    return surely_did(turn, verb, effect)


def _is_all(turn: Turn, link: Link, done: list[Effect]) -> bool:
    """Whether they are as many as the phrase says: that number, all that it names, or one."""
    if link.phrase.count:
        return number_of(turn, done) in link.phrase.count and not (turn.unlisted and link.filters)
    if link.phrase.is_plural or link.phrase.has("every"):
        return link.is_complete and not turn.unlisted and set(link.things) <= set(map(turn.thing, done))
    return number_of(turn, done) == 1 or link.unit in ("table", "folder")


def _wrote(turn: Turn, effect: Effect, term: Term) -> bool:
    if term.token.number is not None:
        return is_among(term.token.number, (new for new, _ in written(turn, effect).values()), units=[1])
    thing = turn.thing(effect)
    words = new_words(turn, effect) if thing.subject == "row" else thing.words_now
    return term.is_in(words | turn.names.of_place(thing.place)) if term.is_word else term.text in words
