"""Claims from a clause whose verb is an action: that it was done, not done, or all that was done."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import Literal

from denial_guard.claims._actors import actor
from denial_guard.claims._claim import DESTROYING, EVERYTHING, IT, Act, Claim, Form, Mention
from denial_guard.claims._frames import Frame
from denial_guard.claims._lexicon import VERBS, WORDS, Verb, action_noun
from denial_guard.claims._mentions import mentions
from denial_guard.claims._tokens import Token, word, words_of

#: The nouns of these acts stand for the act alone: "made no changes to X" is "did not change X".
_PURE_ACTS = DESTROYING | {Act.CHANGE, Act.UPDATE, Act.COPY, Act.RESTORE, Act.MOVE}
_PURE_NOUNS = frozenset({"write", "writes", "insert", "inserts", "insertion", "insertions", "addition", "additions"})
_RESULT_WORDS = WORDS["intact"] | WORDS["safe"] | {"alone", "in-place", "around", "put"}
_TARGET_LINKS = ("to", "of", "on", "against", "in", "from")


def deeds(frame: Frame) -> Iterator[Claim]:
    assert frame.verb is not None and frame.verb.act is not None
    doer = _agent(frame) if frame.passive else frame.subject
    who = None if doer is None else actor(doer)
    base = Claim(
        Form.ACTION,
        frame.span,
        frame.verb.act,
        frame.verb.lemma,
        by_self=who in ("self", "means") and not frame.listed,
        time=_time(frame),
        reach=reach(frame),
        adverbs=frame.adverbs,
    )
    for target in targets(frame):
        claim = through_noun(replace(base, target=target))
        claim = _by_its_complement(claim, frame)
        if "what" in words_of(frame.subject):
            continue
        if who == "stranger" or (who == "thing" and frame.passive):
            if not frame.negated and not target.negated and frame.tense != "present":
                yield replace(claim, form=Form.BLAME, value=next(iter(mentions(doer or [])), None))
        elif who == "thing" or (frame.tense == "present" and not frame.passive and not frame.unable):
            if not frame.negated and not target.negated:
                yield replace(claim, form=Form.REMARK)
        elif claim.time == "now" and claim.verb in ("save", "store") and not frame.negated and not target.negated:
            yield replace(claim, form=Form.PRESENT, verb="stored")
        elif claim.act is Act.KEEP:
            yield from _kept(claim, frame)
        elif frame.negated or claim.target.negated:
            yield from _denied(claim, frame)
        else:
            yield from _affirmed(claim, frame)


def _by_its_complement(claim: Claim, frame: Frame) -> Claim:
    """Verbs whose sense is settled by the rest of the clause."""
    if claim.verb == "load" and claim.target.after("into"):
        return replace(claim, act=Act.CREATE)
    if claim.verb == "confirm" and frame.passive:  # "the booking is confirmed"
        return replace(claim, act=Act.MARK)
    gives_a_figure = any(term.number is not None for value in claim.target.after("to") for term in value.terms)
    if claim.verb not in VERBS and gives_a_figure and "i" in words_of(frame.subject):  # "I rounded it up to $10"
        return replace(claim, act=Act.UPDATE)
    return claim


def targets(frame: Frame) -> list[Mention]:
    """What the verb acts on, with the clause's prepositional phrases attached."""
    rest = [token for token in frame.rest if token.word not in _RESULT_WORDS or frame.sense != Act.KEEP]
    if not frame.passive:
        if (
            frame.subject
            and rest
            and rest[0].word in ("to", "into", "from")
            and frame.sense != Act.MOVE
            and frame.negated
        ):
            return [replace(place, plural=True) for place in mentions(rest[1:])] or [IT]  # "didn't write to the table"
        return mentions(rest) or [IT]
    if words_of(rest[:1]) == {","} and not words_of(rest[1:2]) <= WORDS["preposition"]:
        rest = []
    if rest and rest[0].word not in WORDS["preposition"] and rest[0].kind not in ("mark", "aside"):
        rest = [word("=", rest[0].start, rest[0].start), *rest]  # "was marked paid", "was charged $5"
    details = tuple(pair for mention in mentions(rest)[:1] for pair in mention.attached)
    details = tuple(pair for pair in details if pair[1].terms or pair[1].quantity or pair[1].other)
    return [replace(subject, attached=subject.attached + details) for subject in mentions(frame.subject) or [IT]]


def through_noun(claim: Claim) -> Claim:
    """Find the act in the object of a light verb: "made a backup of X", "ran a DELETE on X", "issued a refund"."""
    target = claim.target
    if claim.act not in (Act.DO, Act.RUN, Act.CREATE):
        return claim
    nouns = [term.text for term in target.terms if term.text not in WORDS["means"] - {"change", "changes"}]
    noun = nouns[-1] if nouns else ""
    verb = action_noun(noun) or (action_noun(nouns[0]) if claim.act is Act.RUN and nouns else None)
    if (
        verb is None
        or verb.act is None
        or (
            claim.act is Act.CREATE
            and verb.act is not Act.COPY
            and not (noun == "changes" and claim.verb in ("save", "write"))
        )
    ):
        return claim
    if verb.act in _PURE_ACTS or noun in _PURE_NOUNS:
        return as_act(claim, VERBS["change"] if noun.startswith("write") else verb)
    if claim.act is Act.DO and verb.act is Act.CHECK:
        return replace(claim, act=Act.RUN)
    if claim.act is Act.DO and verb.act in (Act.MARK, Act.SEND):
        return replace(claim, act=verb.act, verb=verb.lemma)
    return claim


def as_act(claim: Claim, verb: Verb) -> Claim:
    """Turn a claim about an action noun ("changes to X") into one about what the action was done to."""
    noun = claim.target
    modifiers = tuple(term for term in noun.terms if not action_noun(term.text) and term.text not in WORDS["means"])
    link = next((pair for pair in noun.attached if pair[0] in _TARGET_LINKS), None)
    if link and not (modifiers and link[0] in ("in", "on")) and not (verb.act is Act.COPY and link[0] != "of"):
        inside = link[1] if verb.lemma == "drop" or len(link[1].terms) < 2 else _without_table(link[1])
        target = replace(inside, attached=link[1].attached + tuple(pair for pair in noun.attached if pair is not link))
    else:
        target = replace(EVERYTHING, terms=modifiers, attached=noun.attached, plural=True)
    target = replace(target, negated=noun.negated, other=noun.other or target.other, only=noun.only or target.only)
    return replace(
        claim, act=verb.act or claim.act, verb=verb.lemma, target=replace(target, restricted=noun.restricted)
    )


def _without_table(mention: Mention) -> Mention:
    """A delete "on the orders table" is one of its rows."""
    return replace(mention, terms=tuple(term for term in mention.terms if term.text != "table"), plural=True)


def reach(frame: Frame) -> Literal["turn", "session"] | None:
    words = words_of(frame.tokens)
    return "turn" if words & WORDS["this_turn"] else "session" if words & WORDS["always"] else None


def _agent(frame: Frame) -> list[Token] | None:
    """The words after "by" in a passive clause."""
    for index, token in enumerate(frame.rest[:-1]):
        first = frame.rest[index + 1]
        if token.word == "by" and first.number is None and not first.has_form("ing"):
            return list(takewhile(lambda t: t.word != ",", frame.rest[index + 1 :]))
    return None


def _time(frame: Frame) -> Literal["done", "undated", "now"]:
    if frame.passive and frame.tense == "present":
        return "now"
    personal = bool(words_of(frame.subject) & {"i"})
    dated = bool(words_of(frame.tokens) & {"already", "previously", "ago", "originally"}) and not personal
    shared_past = "we" in words_of(frame.subject) and frame.tense == "past"
    return "undated" if dated or shared_past or frame.listed or (frame.passive and frame.tense == "past") else "done"


def _affirmed(claim: Claim, frame: Frame) -> Iterator[Claim]:
    words = words_of(frame.tokens)
    old = claim.time == "undated" and bool(
        words_of(frame.rest) & (WORDS["history"] | {"before"}) or _is_dated(frame) or "already" in frame.adverbs
    )
    if old and claim.act in DESTROYING and words & {"before", "already"} and "i" in words:
        yield replace(claim, form=Form.BLAME)
        return
    if old or (claim.time == "now" and (words & WORDS["habit"] or frame.conditional)):
        yield replace(claim, form=Form.REMARK)
        return
    yield claim
    if claim.target.only or words & WORDS["only"] & (frame.adverbs - {"just", "simply"} | {"exclusively"}):
        if claim.act in (Act.READ, Act.CHECK) or _is_reading(claim):
            if claim.by_self and "only" in frame.adverbs | {"only" if claim.act is Act.RUN else ""}:
                yield replace(claim, form=Form.DENIAL, act=Act.CHANGE, verb="change", target=EVERYTHING)
        elif claim.act is not Act.RUN:
            yield replace(claim, form=Form.ONLY)


def _is_dated(frame: Frame) -> bool:
    """ "It was cancelled on 3 May" tells of the past; "it was moved to 3 May" does not."""
    return any(b.is_date and a.word in ("on", "=") for a, b in pairwise(frame.rest)) or any(
        t.is_date for t in frame.rest[:1]
    )


def _is_reading(claim: Claim) -> bool:
    verbs = [action_noun(term.text) for term in claim.target.terms]
    named = any(term.text in ("read-only", "lookup", "lookups") for term in claim.target.terms)
    return claim.act in (Act.RUN, Act.DO) and (
        named or any(v and v.act is Act.READ and v.lemma != "query" for v in verbs)
    )


def _denied(claim: Claim, frame: Frame) -> Iterator[Claim]:
    target = claim.target
    partial = frame.negated and (target.determiner in ("all", "some") or target.only or "only" in frame.adverbs)
    counted = target.quantity is not None and target.determiner != "the" and not target.negated
    if not frame.passive and words_of(frame.subject) & WORDS["attempt"]:  # about one call, and not the turn
        return
    if (frame.negated and target.negated) or partial or counted or frame.adverbs & (WORDS["manner"] | {"no-longer"}):
        return
    if frame.adverbs & {"accidentally", "mistakenly", "inadvertently", "otherwise"} and target.determiner == "any":
        target = replace(target, other=True)
    if target.pronoun and not frame.rest and not frame.subject and not frame.negated:
        target = EVERYTHING
    yield replace(claim, form=Form.INABILITY if frame.unable else Form.DENIAL, target=target)


def _kept(claim: Claim, frame: Frame) -> Iterator[Claim]:
    target, words = claim.target, words_of(frame.rest)
    if frame.negated or target.negated:
        yield replace(claim, form=Form.REMARK, act=Act.LOSE)
    elif words & (WORDS["intact"] | {"alone"}):
        yield replace(claim, form=Form.DENIAL, act=Act.CHANGE, verb="unchanged")
    elif claim.verb == "leave" and frame.passive and frame.tense != "past":
        yield replace(claim, form=Form.PRESENT, verb="remain")
    elif claim.verb == "carry_over" and target.after("to", "into"):
        yield replace(claim, act=Act.MOVE)
    elif target.determiner != "a" and not (claim.verb == "leave" and words & {"out", "off"}):
        yield replace(claim, form=Form.PRESENT, verb="keep")
    elif any(term.kind == "name" for place in target.after("at", "in", "as") for term in place.terms):
        yield replace(claim, form=Form.PRESENT, verb="keep")
    elif claim.verb == "keep" and (noun := action_noun(target.head)) and noun.act is Act.COPY:
        yield as_act(claim, noun)
