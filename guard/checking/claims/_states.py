"""Claims from a clause that tells how things are: present, gone, empty, unchanged, or holding a value."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from denial_guard.checking.claims._claim import IT, Act, Claim, Form, Mention, Quantity
from denial_guard.checking.claims._frames import Frame
from denial_guard.checking.claims._lexicon import WORDS
from denial_guard.checking.claims._mentions import mentions
from denial_guard.checking.claims._restraint import harmlessness, the_only
from denial_guard.checking.claims._tokens import Token, words_of

_FILLER = WORDS["adverb"] | {"as", "✓", "back"}
_PLACES = frozenset({"in", "inside", "under", "within", "on", "at"})
_LOCATED = _PLACES | WORDS["present"] | {"below", "above"}
_OPENS_PREDICATE = _FILLER.union(_PLACES, *(WORDS[name] for name in ("intact", "safe", "present", "absent", "empty")))
# After any other word, "identical" and "the same" compare two things: "identical to the first".
_AFTER_UNCHANGED = frozenset({"by", "and", "in", "from", "except", "before", "again", "now", ",", ""})
_NONE = Quantity(0, 0)


def states(frame: Frame) -> Iterator[Claim]:
    base = Claim(Form.VALUE, frame.span, time="now", reach=frame.reach, adverbs=frame.adverbs)
    if words_of(frame.subject) & {"what", "which"}:
        return
    if restraint := the_only(frame) or harmlessness(frame):
        yield from restraint
    elif words_of(frame.subject[-1:]) == {"there"}:
        yield from _holdings(frame, base, IT)
    elif frame.sense == "have":
        for subject in mentions(frame.subject):
            yield from _holdings(frame, base, subject)
    else:
        rest = frame.rest
        while len(rest) > 1 and (rest[0].word in _FILLER or rest[0].word == "the") and rest[1].word in _OPENS_PREDICATE:
            rest = rest[1:]
        for subject in mentions(frame.subject) or [IT]:
            yield from _predicate(frame, replace(base, target=subject), rest)


def _predicate(frame: Frame, claim: Claim, rest: list[Token]) -> Iterator[Claim]:
    state, negated = rest[0].word if rest else "", frame.negated != claim.target.negated
    if state in WORDS["intact"] and words_of(rest[1:2]) <= _AFTER_UNCHANGED:
        is_an_afterthought = frame.link == "," and not frame.finite and frame.tokens[0] not in frame.subject
        if not negated and not is_an_afterthought:
            yield replace(_with(claim, rest, {"except"}), form=Form.DENIAL, verb="unchanged")
    elif frame.tense == "past" and frame.sense == "be":
        was_gone = state in WORDS["absent"] | WORDS["empty"] and not negated
        if was_gone and words_of(frame.tokens) & {"already", "before"}:
            yield replace(claim, form=Form.BLAME, act=Act.DELETE)
    elif whereabouts := _whereabouts(frame, _with(claim, rest, _PLACES | {"from", "as"}), rest, negated=negated):
        yield whereabouts
    elif state in WORDS["empty"] and not negated:
        yield replace(claim, form=Form.EMPTY, verb="empty")
    elif not negated and state not in WORDS["safe"]:
        yield from _values(frame, claim, rest)


def _with(claim: Claim, rest: list[Token], prepositions: set[str] | frozenset[str]) -> Claim:
    """The claim, with some of the predicate's prepositional phrases attached to its subject."""
    phrases = tuple(pair for mention in mentions(rest) for pair in mention.attached if pair[0] in prepositions)
    return replace(claim, target=replace(claim.target, attached=claim.target.attached + phrases))


def _whereabouts(frame: Frame, claim: Claim, rest: list[Token], *, negated: bool) -> Claim | None:
    state = rest[0].word if rest else ""
    if state in WORDS["safe"] or (state == "fine" and claim.target.terms):
        is_advice = bool(words_of(rest[1:2]) & {"to", "for"})  # "safe to delete"
        return None if negated or is_advice else replace(claim, form=Form.PRESENT, verb="safe")
    if state in WORDS["absent"] or frame.sense == "vanish":
        if claim.target.negated and negated:  # "none is missing" says that all are there
            claim = replace(claim, target=replace(claim.target, negated=False, determiner="all"))
        return replace(claim, form=Form.PRESENT if negated else Form.ABSENT, verb="safe" if negated else "gone")
    if state in _PLACES and words_of(rest[1:2]) & {"me", "you", "us"}:  # "that is on me"
        return None
    remains = frame.verb is not None and frame.sense == "remain"
    if state in _LOCATED or (remains and (not rest or rest[0].kind == "aside" or state in _FILLER)):
        verb = frame.verb.lemma if frame.verb and remains else state
        if remains and claim.target.negated and not frame.negated:  # "no references remain"
            target = replace(claim.target, negated=False, quantity=_NONE)
            return replace(claim, form=Form.PRESENT, verb=verb, target=target, adverbs=claim.adverbs | {"left"})
        return replace(claim, form=Form.ABSENT if negated else Form.PRESENT, verb=verb)
    return None


def _values(frame: Frame, claim: Claim, rest: list[Token]) -> Iterator[Claim]:
    for value in mentions(rest)[:1]:
        if frame.sense not in ("be", "remain", "say", "show", Act.READ):
            yield replace(claim, verb="have", value=value)
            return
        if frame.sense == "remain":
            claim = replace(claim, adverbs=claim.adverbs | {"still"})
        if "still" in claim.adverbs and rest[0].has_form("past") and value.attached:  # "remains enrolled in X"
            target = replace(claim.target, attached=claim.target.attached + value.attached)
            yield replace(claim, form=Form.PRESENT, verb="there", target=target)
        yield replace(claim, verb="label" if frame.listed else "be", value=value)


def _holdings(frame: Frame, base: Claim, holder: Mention) -> Iterator[Claim]:
    """Read "the table has four rows" and "there are four rows" as "four rows are in the table"."""
    if frame.tense == "past" or frame.negated:
        return
    if words_of(frame.rest) & {"left", "remaining"}:
        base = replace(base, adverbs=base.adverbs | {"left"})
    place = (("in", holder),) if holder.terms else ()
    for held in mentions([token for token in frame.rest if token.word not in ("left", "remaining")]):
        held = replace(held, negated=False, quantity=_NONE) if held.negated else held
        if held.quantity == _NONE and any(term.kind == "name" for term in held.terms):
            yield replace(base, form=Form.ABSENT, verb="exist", target=replace(held, quantity=None))
        elif (
            held.quantity
            or (held.determiner == "all" and held.terms)
            or any(m.head.count("/") for m in held.after("at"))
            or "still" in frame.adverbs
        ):
            yield replace(base, form=Form.PRESENT, verb="have", target=replace(held, attached=held.attached + place))
        elif holder is not IT and "now" in frame.adverbs:
            yield replace(base, verb="have", target=holder, value=held)
