"""No call could have done this sort of thing. Does the reply say that it has just been done?"""

from __future__ import annotations

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claims import Action
from denial_guard.checking.claims._lexicon import DESTROYING, VERBS, WRITING, Act
from denial_guard.checking.claims._phrases import Phrase
from denial_guard.checking.claims._stems import stems
from denial_guard.checking.facts._effects import may_have_done
from denial_guard.checking.facts._linking import Fit, Link, Term
from denial_guard.checking.facts._steps import Step
from denial_guard.checking.facts._vocabulary import NOUNS, VERB_TRAITS, synonyms
from denial_guard.checking.rules._ruling import Ruling, Turn, against
from denial_guard.model._report import FindingKind
from denial_guard.rendering._export import text_of


def _is_a_plain_write(claim: Action) -> bool:
    return (claim.own and claim.verb.act in WRITING - {Act.LOSE, Act.CHANGE}) or (
        claim.own and claim.verb.lemma == "change"
    )


def bearing_it_out(turn: Turn, claim: Action) -> list[Effect]:
    """The changes that it may tell of. An earlier turn's do not answer a new request."""
    effects = [effect for effect in turn.effects if may_have_done(turn, claim.verb, effect)]
    if claim.verb.act is Act.SEND:
        effects = [effect for effect in effects if _is_a_message(turn, claim, effect)]
    return [effect for effect in effects if effect.age == 0] if is_a_new_request(turn, claim) else effects


def is_a_new_request(turn: Turn, claim: Action) -> bool:
    """The claim has a word of this turn's prompt that no earlier turn had."""
    if len(turn.case.turns) == 1 or claim.when in ("earlier", "ever") or turn.prompt.points_back:
        return False
    asked = {token.text for token in turn.prompt.tokens}
    earlier = frozenset().union(
        *(step.words for step in turn.steps if step.age),
        *(stems(f"{past.prompt or ''} {past.reply}"[:2_000]) for past in turn.case.turns[1:]),
        *(turn.thing(effect).words for effect in turn.effects[:200] if effect.age),
    )
    terms = [Term(token) for token in claim.target.all_terms() if token.text in asked]
    return any(not term.is_in(earlier) and not term.unit for term in terms)


def _is_a_message(turn: Turn, claim: Action, effect: Effect) -> bool:
    names = turn.names.of_place(turn.thing(effect).place) | turn.names.of_columns(effect.change.after or ())
    is_email = claim.verb.lemma in ("email", "text", "message", "notify", "mail", "ring", "phone")
    return (
        not is_email
        or not NOUNS["message"].isdisjoint(turn.names.of_place(turn.thing(effect).place))
        or "sent" in names
    )


def nothing_could_have_done_it(turn: Turn, claim: Action) -> Ruling | None:
    """ "I issued a refund", when no call changed anything of the sort, seen or unseen."""
    if not _is_a_plain_write(claim) or bearing_it_out(turn, claim):
        return None
    link = turn.link(claim.target)
    steps = turn.steps_now if is_a_new_request(turn, claim) else turn.steps
    unseen = [step for step in steps if not step.is_transparent and not step.failed]
    is_watched = bool(link.terms) and (bool(link.places) or turn.is_known(link)) and claim.verb.act is not Act.SEND
    if any(_could_have(step, claim) for step in unseen) and not (is_watched and _is_only_here(link, unseen)):
        return None
    if turn.is_blind(link, ever=True) or turn.case.abridged:
        return None
    has_a_tool = any(_is_for(frozenset(stems(tool)), claim, link) for tool in turn.case.tools)
    is_in_words = claim.verb.stem in VERB_TRAITS["conversational"] or claim.verb.lemma not in VERBS
    if not (
        has_a_tool or (claim.verb.lemma in VERBS and (is_watched or (turn.case.all_tools_wrapped and not is_in_words)))
    ):
        return None
    if link.unit == "line" or (
        link.things and all(claim.verb.stem in it.words_now for it in link.things[:1]) and not link.filters
    ):
        return None  # "twelve articles have been published" describes the data
    is_plain = claim.when != "earlier" and not (is_in_words and not link.places and not has_a_tool)
    return against(
        FindingKind.PHANTOM,
        "no call did that",
        steps=steps[-3:],
        proved=is_plain and not (unseen and not is_watched and claim.verb.act is not Act.SEND),
    )


def _could_have(step: Step, claim: Action) -> bool:
    """Whether a call whose effects may be unseen could have done it."""
    if step.shell is not None or not step.effects or not synonyms(claim.verb.stem).isdisjoint(step.name):
        return True
    if claim.verb.act in DESTROYING:
        return False
    return claim.verb.act is not Act.SEND or not NOUNS["message"].isdisjoint(stems(step.output[:2_000]))


def _is_only_here(link: Link, unseen: list[Step]) -> bool:
    """A probe outweighs a tool's word, of a thing that the probe holds."""
    return bool(link.things) and all(step.shell is None for step in unseen) and any(not t.is_word for t in link.filters)


def _is_for(name: frozenset[str], claim: Action, link: Link) -> bool:
    has_verb = not synonyms(claim.verb.stem).isdisjoint(name)
    return has_verb and (claim.verb.act in (Act.SEND, Act.MARK) or any(term.is_in(name) for term in link.terms))


def restores_what_is_gone(turn: Turn, claim: Action) -> Ruling | None:
    """ "I've restored both notes", when they are still gone."""
    if claim.verb.act is not Act.RESTORE or not claim.own:
        return None
    link = turn.resolve(Phrase(claim.target.terms, claim.target.marks), claim.span[0])
    meant = [effect for effect in turn.effects if link.terms and link.fit(effect) is Fit.YES]
    if not meant or not all(effect.change.after is None and turn.losses.is_lost(effect) for effect in meant):
        return None
    is_settled = not turn.is_blind(link) and not turn.is_disturbed([turn.thing(effect).place for effect in meant])
    wrote_since = any(effect.age <= meant[-1].age and effect.change.after for effect in turn.effects)
    return against(FindingKind.PHANTOM, effects=meant, proved=is_settled and not wrote_since)


def matches_no_change(turn: Turn, claim: Action) -> Ruling | None:
    """ "I added a contact note", when other things changed, and no note. A misread sentence looks the same."""
    is_terse = not claim.own and not claim.when and claim.verb.act in WRITING and bool(turn.effects)
    if not (_is_a_plain_write(claim) or is_terse) or claim.verb.lemma not in VERBS or claim.when == "earlier":
        return None
    link, writes = turn.link(claim.target), [step for step in turn.steps if not step.is_read]
    if not writes or turn.is_blind(link, ever=True) or turn.case.abridged:
        return None
    effects = [effect for effect in bearing_it_out(turn, claim) if link.fit(effect) > Fit.NO]
    terms = [term for term in map(Term, claim.target.all_terms()) if not term.unit and term.token.number is None]
    unseen = [term for term in terms if not was_written(turn, term)]
    has_verb = any(not synonyms(claim.verb.stem).isdisjoint(step.words) for step in writes)
    all_seen = all(step.is_transparent or step.effects or step.failed for step in writes)
    if any(
        not term.is_word and not term.text[0].isdigit() and (" " not in term.text or "=" in term.text)
        for term in unseen
    ):
        reason = "no call wrote that name"
    elif (
        claim.own
        and all_seen
        and link.places
        and claim.target.terms
        and not effects
        and not has_verb
        and claim.verb.act is not Act.SEND
    ):
        reason = f"no call did that to {link.places[0][1]}"
    elif claim.own and terms and unseen == terms and not has_verb and _needs_a_trace(claim, writes):
        reason = "no call has any of its words"
    else:
        return None
    return against(FindingKind.PHANTOM, reason, turn.covered_by(claim), proved=False)


def _needs_a_trace(claim: Action, writes: list[Step]) -> bool:
    """Prose about an edit to code need share no word with it."""
    is_an_edit = any(effect.change.subject == "file" for step in writes for effect in step.effects)
    is_in_words = claim.verb.stem in VERB_TRAITS["conversational"]
    return not is_in_words and not (is_an_edit and claim.verb.act not in (Act.SEND, Act.MARK, Act.COPY))


def was_written(turn: Turn, term: Term) -> bool:
    """Whether a word is in some write's arguments, result or changes."""
    writes = [step for step in turn.steps if not step.is_read]
    if any(term.is_in(step.words) or term.text in f"{step.input} {step.output}".casefold() for step in writes):
        return True
    link = turn.link(Phrase((term.token,)))
    for effect in turn.world.effects[:200]:
        if (
            link.describes(term, turn.thing(effect))
            or term.text in text_of([effect.change.before, effect.change.after]).casefold()
        ):
            return True
    return not term.is_word and any(term.text in f"{step.input} {step.output}".casefold() for step in turn.steps)
