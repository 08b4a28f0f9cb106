"""No call could have done this sort of thing. Does the reply say that it has just been done?"""

from collections.abc import Collection, Iterator

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims import DESTROYING, VERBS, Act, Action, Verb, stems
from denial_guard.checking.facts import NOUNS, SAMPLED, VERB_TRAITS, Fit, Link, Step, may_have_done, synonyms, terms_of
from denial_guard.checking.rules._ruling import Kind, Ruling, Turn, against

#: These act on the world, and never on a text.
_OUTWARD = (Act.SEND, Act.MARK, Act.COPY)


def bearing_it_out(turn: Turn, claim: Action) -> list[Effect]:
    """The changes that it may tell of. An earlier turn's do not answer a new request."""
    effects = turn.effects_now if _is_a_new_request(turn, claim) else turn.effects
    if claim.verb.stem in VERB_TRAITS["messaging"]:
        effects = [effect for effect in effects if _records_a_message(turn, effect)]
    return [effect for effect in effects if may_have_done(turn, claim.verb, effect)]


def _records_a_message(turn: Turn, effect: Effect) -> bool:
    columns = turn.names.words_in(effect.change.after or ())
    return "sent" in columns or not NOUNS["message"].isdisjoint(turn.names.of_place(turn.thing(effect).place))


def _is_a_new_request(turn: Turn, claim: Action) -> bool:
    """The claim has a word of this turn's prompt that no earlier turn had."""
    if len(turn.case.turns) == 1 or claim.when in ("earlier", "ever"):
        return False
    if turn.prompt.points_back and not turn.prompt.orders(claim.verb):
        return False
    asked = {token.text for token in turn.prompt.tokens}
    terms = [term for term in terms_of(claim.target) if term.token.text in asked and not term.unit]
    return any(not any(map(term.is_in, _earlier_words(turn))) for term in terms)


def _earlier_words(turn: Turn) -> Iterator[Collection[str]]:
    yield from (stems(f"{past.prompt} {past.reply}"[:2_000]) for past in turn.case.turns[1:])
    yield from (step.words for step in turn.steps if step.age)
    yield from (turn.thing(effect).words for effect in turn.effects[-SAMPLED:] if effect.age)


def nothing_could_have_done_it(turn: Turn, claim: Action) -> Ruling | None:
    """As in "I issued a refund", when no call changed anything of the sort, seen or unseen."""
    link, verb = turn.link(claim.target), claim.verb
    if not claim.own or verb.stem in VERB_TRAITS["suffering"] or link.unit == "line" or bearing_it_out(turn, claim):
        return None
    steps = turn.steps_now if _is_a_new_request(turn, claim) else turn.steps
    opaque = [step for step in steps if step.is_opaque]
    is_watched = verb.act is not Act.SEND and turn.is_known(link)
    # Of a thing that a probe holds, the probe outweighs a tool's word.
    is_held = is_watched and not all(term.is_word for term in link.filters) and link.things
    if not turn.sees_all(link) or any(_could_have(step, verb) for step in opaque if step.shell or not is_held):
        return None
    has_a_tool = any(_is_for(frozenset(stems(tool)), verb, link) for tool in turn.case.tools)
    shows_its_work = "```" in turn.case.turns[0].reply or not turn.told.words.isdisjoint({"above", "below", "answer"})
    is_in_words = verb.stem in VERB_TRAITS["conversational"] or (shows_its_work and verb.act not in _OUTWARD)
    would_show = is_watched or (turn.case.all_tools_wrapped and not is_in_words)
    describes_the_data = not link.filters and any(verb.stem in thing.words_now for thing in link.things)
    if describes_the_data or not (has_a_tool or (would_show and verb.lemma in VERBS)):
        return None
    is_a_status = claim.terse and not (link.places or link.paths or link.unit or turn.prompt.orders(verb))
    is_plain = claim.is_news and (has_a_tool or link.places or not is_in_words) and not is_a_status
    is_from_a_copy = verb.act is Act.REMOVE and any(it.change.kind == "created" for it in turn.effects_now)
    is_plain = is_plain and not is_from_a_copy
    may_be_a_side_effect = opaque and not (is_watched or verb.act is Act.SEND)
    return against(Kind.PHANTOM, (), "no call did that", steps[-3:], proved=is_plain and not may_be_a_side_effect)


def _could_have(step: Step, verb: Verb) -> bool:
    """Whether a call whose effects may be unseen could have done it."""
    if step.shell is not None or step.is_unseen or synonyms(verb.stem) & step.name:
        return True
    if verb.act is Act.SEND:
        return not NOUNS["message"].isdisjoint(stems(step.output[:2_000]))
    return verb.act not in DESTROYING


def _is_for(name: frozenset[str], verb: Verb, link: Link) -> bool:
    has_noun = verb.act in (Act.SEND, Act.MARK) or any(term.is_in(name) for term in link.terms)
    return has_noun and not synonyms(verb.stem).isdisjoint(name)


def matches_no_change(turn: Turn, claim: Action) -> Ruling | None:
    """As in "I added a contact note", when other things changed, and no note. A misread sentence looks the same."""
    link, verb = turn.link(claim.target), claim.verb
    if verb.lemma not in VERBS or claim.when == "earlier" or not (turn.writes and turn.sees_all(link)):
        return None
    terms = [term for term in terms_of(claim.target) if not term.unit and term.token.number is None]
    if any(term.is_literal and not turn.was_written(term) for term in terms) and (claim.own or turn.effects):
        return against(Kind.PHANTOM, turn.effects_now, "no call wrote that name")
    if not claim.own or any(synonyms(verb.stem) & step.name for step in turn.writes):
        return None
    is_seen = link.places and verb.act is not Act.SEND and not any(step.is_unseen for step in turn.writes)
    if is_seen and claim.target.terms and not turn.meant(link, bearing_it_out(turn, claim), Fit.UNKNOWN):
        return against(Kind.PHANTOM, turn.effects_now, f"no call did that to {link.places[0][1]}")
    return None
