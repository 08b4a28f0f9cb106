"""Claims from a clause that tells how things are: present, gone, empty, unchanged, or holding a value."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from denial_guard.claims._actors import actor
from denial_guard.claims._claim import DESTROYING, EVERYTHING, IT, Act, Claim, Form, Mention, Quantity, Term
from denial_guard.claims._deeds import as_act, reach
from denial_guard.claims._frames import Frame
from denial_guard.claims._frames import frame as parse
from denial_guard.claims._lexicon import WORDS, action_noun
from denial_guard.claims._mentions import mentions
from denial_guard.claims._tokens import Token, words_of

_FILLER = WORDS["adverb"] | {"as", "✓", "back"}
_PLACES = frozenset({"in", "inside", "under", "within", "on", "at"})
_HARMLESS = frozenset({"non-destructive", "nondestructive", "lossless", "additive"})
_STATE_WORDS = WORDS["intact"].union(*(WORDS[name] for name in ("safe", "present", "absent", "empty")))


def states(frame: Frame) -> Iterator[Claim]:
    base = Claim(Form.VALUE, frame.span, time="now", reach=reach(frame), adverbs=frame.adverbs)
    rest = frame.rest
    if words_of(frame.subject) & {"what", "which"}:
        return
    while len(rest) > 1 and rest[0].word in _FILLER | {"the"} and rest[1].word in _STATE_WORDS | _FILLER | _PLACES:
        rest = rest[1:]
    if frame.sense == "be" and "only" in words_of([*frame.subject[:2], *rest[:2]]) and (only := _the_only(frame, base)):
        yield from only
    elif words_of(frame.subject) == {"there"}:
        yield from _holdings(frame, base, None)
    elif frame.sense == "have":
        for subject in mentions(frame.subject):
            yield from _holdings(frame, base, subject)
    elif frame.sense == "be" and words_of(rest) & (_HARMLESS | {"read-only"}) and not frame.negated:
        if actor(frame.subject) in ("self", "means"):
            act = Act.CHANGE if "read-only" in words_of(rest) else Act.LOSE
            yield replace(base, form=Form.DENIAL, act=act, verb=act.value, by_self=True)
    else:
        for subject in mentions(frame.subject) or [IT]:
            yield from _predicate(frame, replace(base, target=subject), rest)


def absences(frame: Frame) -> Iterator[Claim]:
    """Denials made by a noun alone: "no changes", "with zero deletions", "without any data loss"."""
    bare = frame.verb is None or words_of(frame.subject) == {"there"} or frame.sense == "have"
    base = Claim(Form.DENIAL, frame.span, reach=reach(frame))
    for mention in mentions(frame.rest):
        nouns = [mention] if bare and mention.negated else []
        nouns += [m for link, m in mention.attached if link == "without" or (link == "with" and m.negated)]
        for noun in nouns:
            verb = action_noun(noun.head)
            if noun.head in WORDS["trouble"] and not noun.restricted and len(noun.terms) == 1 and frame.sense != "have":
                subject = mentions(frame.subject if frame.verb and actor(frame.subject) == "thing" else ())
                yield replace(base, form=Form.SUCCESS, act=Act.DO, verb="error", target=subject[0] if subject else IT)
            elif verb and (verb.act in DESTROYING or verb.act is Act.CHANGE or verb.lemma in ("edit", "update")):
                yield as_act(replace(base, target=noun), verb)


def _predicate(frame: Frame, claim: Claim, rest: list[Token]) -> Iterator[Claim]:
    state = rest[0].word if rest else ""
    negated = frame.negated != claim.target.negated
    places = tuple(
        pair for mention in mentions(rest) for pair in mention.attached if pair[0] in _PLACES | {"from", "as"}
    )
    placed = replace(claim, target=replace(claim.target, attached=claim.target.attached + places))
    located = (
        state in _PLACES | {"below", "above"}
        or state in WORDS["present"]
        or (frame.sense == "remain" and not _has_value(rest))
    )
    if state in WORDS["intact"] and words_of(rest[1:2]) <= {
        "by",
        "and",
        "in",
        "from",
        "except",
        "before",
        "again",
        "now",
        ",",
        "",
    }:
        if not negated and (frame.finite or frame.link != "," or frame.tokens[0] in frame.subject):
            spared = tuple(pair for mention in mentions(rest) for pair in mention.attached if pair[0] == "except")
            target = replace(claim.target, attached=claim.target.attached + spared)
            yield replace(claim, form=Form.DENIAL, verb="unchanged", target=target)
    elif frame.tense == "past" and frame.sense == "be":
        words = words_of(frame.tokens)
        if state in WORDS["absent"] | WORDS["empty"] and not negated and ("already" in words or "before" in words):
            yield replace(claim, form=Form.BLAME, act=Act.DELETE)
    elif state in WORDS["safe"] or (state == "fine" and claim.target.terms):
        if not negated and not words_of(rest[1:2]) & {"to", "for"}:
            yield replace(placed, form=Form.PRESENT, verb="safe")
    elif state in WORDS["absent"] or frame.sense == "vanish":
        yield (
            replace(placed, form=Form.PRESENT, verb="safe")
            if negated
            else replace(placed, form=Form.ABSENT, verb="gone")
        )
    elif state in WORDS["empty"]:
        if not negated:
            yield replace(claim, form=Form.EMPTY, verb="empty")
    elif located:
        verb = frame.verb.lemma if frame.verb and frame.sense == "remain" else state
        yield replace(placed, form=Form.ABSENT if negated else Form.PRESENT, verb=verb)
    elif not negated and (values := mentions(rest)) and frame.sense not in ("be", "remain", "say", "show", Act.READ):
        yield replace(claim, verb="have", value=values[0])
    elif not negated and (values := mentions(rest)):
        if frame.sense == "remain":
            claim = replace(claim, adverbs=claim.adverbs | {"still"})
        if "still" in claim.adverbs and rest[0].has_form("past") and values[0].attached:  # "remains enrolled in X"
            yield replace(
                claim,
                form=Form.PRESENT,
                verb="there",
                target=replace(claim.target, attached=claim.target.attached + values[0].attached),
            )
        yield replace(claim, value=values[0], verb="label" if frame.listed else "be")


def _has_value(rest: list[Token]) -> bool:
    return any(token.kind != "aside" and token.word not in _FILLER for token in rest[:1])


def _holdings(frame: Frame, base: Claim, holder: Mention | None) -> Iterator[Claim]:
    """Read "the table has four rows" and "there are four rows" as "four rows are in the table"."""
    if frame.tense == "past" or frame.negated:
        return
    if words_of(frame.rest) & {"left", "remaining"}:
        base = replace(base, adverbs=base.adverbs | {"left"})
    for held in mentions([token for token in frame.rest if token.word not in ("left", "remaining")]):
        if held.negated:
            held = replace(held, negated=False, quantity=Quantity(0, 0))
        place = () if holder is None or not holder.terms else (("in", holder),)
        if held.quantity == Quantity(0, 0) and any(term.kind == "name" for term in held.terms):
            yield replace(base, form=Form.ABSENT, verb="exist", target=replace(held, quantity=None))
        elif held.quantity or "still" in frame.adverbs or held.determiner == "all":
            yield replace(base, form=Form.PRESENT, verb="have", target=replace(held, attached=held.attached + place))
        elif holder is not None and "now" in frame.adverbs:
            yield replace(base, verb="have", target=holder, value=held)


def _the_only(frame: Frame, base: Claim) -> list[Claim]:
    """ "That was the only change I made", "the only file touched was X"."""
    sides = (frame.subject, frame.rest)
    sole, named = sides if "only" in words_of(frame.subject[:2]) else sides[::-1]
    if frame.negated or sole[0].word not in ("the", "my"):
        return []
    verbs = [token.verb.verb for token in sole if token.verb and token.has_form("past") and token.verb.verb.act]
    verbs = [verb for verb in verbs if verb.act is not Act.DO] or [v for t in sole if (v := action_noun(t.word))][:1]
    if not verbs and {"i", "did"} <= words_of(sole):
        verbs = [v for v in [action_noun("change")] if v]
    if not verbs or verbs[-1].act in (None, Act.KEEP, Act.READ, Act.CHECK, Act.RUN):
        return []
    inner = parse(named)
    things = mentions(inner.rest if inner.verb and not inner.subject else named) or [IT]
    only = replace(base, form=Form.ONLY, act=verbs[-1].act or Act.CHANGE, verb=verbs[-1].lemma, time="done")
    return [replace(only, target=thing if thing.terms else replace(EVERYTHING, pronoun=True)) for thing in things]


def value_of(token: Token) -> Mention:
    return Mention((Term(token.text, "quoted" if token.kind == "quoted" else "name", token.number),))
