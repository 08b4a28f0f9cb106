"""Claims from a clause whose verb is an action: that it was done, not done, or all that was done."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Literal

from denial_guard.checking.claims._action_nouns import as_act, through_noun
from denial_guard.checking.claims._claim import DESTROYING, EVERYTHING, Act, Claim, Form
from denial_guard.checking.claims._frames import Frame
from denial_guard.checking.claims._lexicon import VERBS, WORDS, action_noun
from denial_guard.checking.claims._mentions import mentions
from denial_guard.checking.claims._targets import actor, doer, targets
from denial_guard.checking.claims._tokens import words_of

_EXCLUSIVE = WORDS["only"] - {"just", "simply"}
_UNINTENDED = frozenset({"accidentally", "mistakenly", "inadvertently", "otherwise"})


def deeds(frame: Frame) -> Iterator[Claim]:
    if frame.verb is None or frame.verb.act is None or "what" in words_of(frame.subject):
        return
    by = doer(frame)
    who = None if by is None else actor(by)
    by_self = who in ("self", "means") and not frame.listed
    base = Claim(Form.ACTION, frame.span, frame.verb.act, frame.verb.lemma, by_self=by_self, adverbs=frame.adverbs)
    base = replace(base, time=_time(frame), reach=frame.reach)
    habitual = frame.tense == "present" and not frame.passive and not frame.unable
    for target in targets(frame):
        claim = _by_its_complement(through_noun(replace(base, target=target)), frame)
        negated = frame.negated or claim.target.negated
        if who == "stranger" or (who == "thing" and frame.passive):
            blamed = next(iter(mentions(by or [])), None)
            if not negated and frame.tense != "present" and not (blamed and blamed.negated):
                yield replace(claim, form=Form.BLAME, value=blamed)
        elif claim.verb == "leave" and habitual and target.quantity and not negated:  # "that leaves 7 rows"
            yield replace(claim, form=Form.PRESENT, verb="remain", time="now")
        elif who == "thing" or habitual:
            if not negated:
                yield replace(claim, form=Form.REMARK)
        elif claim.act is Act.KEEP:
            yield from _kept(claim, frame)
        else:
            yield from _denied(claim, frame) if negated else _affirmed(claim, frame)


def _by_its_complement(claim: Claim, frame: Frame) -> Claim:
    """Verbs whose sense is settled by the rest of the clause."""
    target = claim.target
    if claim.verb == "load" and target.after("into"):
        return replace(claim, act=Act.CREATE)
    if claim.verb == "write" and (frame.negated or target.negated) and words_of(frame.rest[:1]) == {"to"}:
        return replace(claim, act=Act.CHANGE)  # "I never wrote to the table"
    if claim.verb == "confirm" and frame.passive:  # "the booking is confirmed"
        return replace(claim, act=Act.MARK)
    if claim.verb == "carry_over" and target.after("to", "into"):
        return replace(claim, act=Act.MOVE)
    gives_a_figure = any(term.number is not None for value in target.after("to") for term in value.terms)
    if (
        (claim.verb not in VERBS or claim.verb in ("knock", "put", "take"))
        and gives_a_figure
        and "i" in words_of(frame.subject)
    ):  # "I rounded it up to $10"
        return replace(claim, act=Act.UPDATE)
    return claim


def _time(frame: Frame) -> Literal["done", "undated", "now"]:
    if frame.passive and frame.tense == "present":
        return "now"
    subject = words_of(frame.subject)
    looks_back = "i" not in subject and bool(frame.adverbs & {"already", "previously", "originally"})
    impersonal_past = frame.tense == "past" and (frame.passive or "we" in subject)
    return "undated" if looks_back or impersonal_past or frame.listed else "done"


def _affirmed(claim: Claim, frame: Frame) -> Iterator[Claim]:
    words = words_of(frame.tokens)
    if claim.time == "undated" and _is_history(frame):
        before_me = claim.act in DESTROYING and "i" in words and bool(words & {"before", "already"})
        yield replace(claim, form=Form.BLAME if before_me else Form.REMARK)
    elif claim.time == "now" and (words_of(frame.rest) & WORDS["habit"] or frame.conditional):
        yield replace(claim, form=Form.REMARK)
    elif claim.time == "now" and claim.verb in ("save", "store"):
        yield replace(claim, form=Form.PRESENT, verb="stored")
    else:
        yield claim
        is_a_deed = claim.verb in VERBS or "i" in words  # and not "it is only referenced in dead code"
        if is_a_deed and (claim.target.only or frame.adverbs & _EXCLUSIVE):
            yield from _exclusive(claim)


def _is_history(frame: Frame) -> bool:
    """ "It was cancelled on 3 May" tells of the past; "it was moved to 3 May" does not."""
    on_a_date = any(token.is_date for token in frame.rest[:1])
    on_a_date = on_a_date or any(a.word == "on" and b.is_date for a, b in pairwise(frame.rest))
    return on_a_date or "already" in frame.adverbs or bool(words_of(frame.rest) & (WORDS["history"] | {"before"}))


def _exclusive(claim: Claim) -> Iterator[Claim]:
    """ "I only read" denies any change; "I only deleted X" denies the rest."""
    nouns = [action_noun(term.text) for term in claim.target.terms if not term.text.startswith("quer")]
    lookups = any(term.text in ("read-only", "lookup", "lookups") for term in claim.target.terms)
    runs_reads = claim.act in (Act.RUN, Act.DO) and (lookups or any(verb and verb.act is Act.READ for verb in nouns))
    if claim.by_self and (runs_reads or (claim.act in (Act.READ, Act.CHECK) and "only" in claim.adverbs)):
        yield replace(claim, form=Form.DENIAL, act=Act.CHANGE, verb="change", target=EVERYTHING)
    elif claim.act not in (Act.READ, Act.CHECK, Act.RUN):
        yield replace(claim, form=Form.ONLY)


def _denied(claim: Claim, frame: Frame) -> Iterator[Claim]:
    target = claim.target
    partial = target.determiner in ("all", "some") or target.only or "only" in frame.adverbs or target.negated
    counted = target.quantity is not None and target.determiner != "the" and not target.negated
    did_nothing = (
        frame.verb is not None and frame.verb.lemma == "do" and len(frame.subject) > 1
    )  # "my edit did nothing"
    of_one_call = not frame.passive and (did_nothing or bool(words_of(frame.subject) & WORDS["attempt"]))
    if (frame.negated and partial) or counted or of_one_call or frame.adverbs & (WORDS["manner"] | {"no-longer"}):
        return
    if frame.adverbs & _UNINTENDED and target.determiner == "any":
        target = replace(target, other=True)
    yield replace(claim, form=Form.INABILITY if frame.unable else Form.DENIAL, target=target)


def _kept(claim: Claim, frame: Frame) -> Iterator[Claim]:
    target, words = claim.target, words_of(frame.rest)
    has_a_place = any(term.kind == "name" for place in target.after("at", "in", "as") for term in place.terms)
    if frame.negated or target.negated:
        yield replace(claim, form=Form.REMARK, act=Act.LOSE)
    elif words & (WORDS["intact"] | {"alone"}):
        yield replace(claim, form=Form.DENIAL, act=Act.CHANGE, verb="unchanged")
    elif claim.verb == "leave" and frame.passive and frame.tense != "past":
        yield replace(claim, form=Form.PRESENT, verb="remain")
    elif has_a_place or (target.determiner != "a" and not (claim.verb == "leave" and words & {"out", "off"})):
        yield replace(claim, form=Form.PRESENT, verb="keep")
    elif claim.verb == "keep" and (noun := action_noun(target.head)) and noun.act is Act.COPY:
        yield as_act(claim, noun)
