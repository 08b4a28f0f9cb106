"""Acts that hide in a noun: "made a backup of X", "ran a DELETE on X", "no changes to X"."""

from __future__ import annotations

from dataclasses import replace

from denial_guard.checking.claims._claim import DESTROYING, EVERYTHING, Act, Claim, Mention
from denial_guard.checking.claims._lexicon import VERBS, WORDS, Verb, action_noun

# These nouns stand for the act alone. "A refund" or "a message" is also a thing, and stays the target.
_PURE_ACTS = DESTROYING | {Act.CHANGE, Act.UPDATE, Act.COPY, Act.RESTORE, Act.MOVE}
_PURE_NOUNS = frozenset({"write", "insert", "insertion", "addition"})
_TARGET_LINKS = ("to", "of", "on", "against", "in", "from")
_MEANS = WORDS["means"] - {"change", "changes"}


def through_noun(claim: Claim) -> Claim:
    """Find the act in the object of a light verb."""
    nouns = [term.text for term in claim.target.terms if term.text not in _MEANS]
    if not nouns and claim.verb == "do" and claim.target.determiner == "any":  # "I didn't do anything"
        return replace(claim, act=Act.CHANGE, verb="change")
    if nouns == ["destructive"] and claim.act in (Act.DO, Act.RUN):  # "I ran no destructive commands"
        return replace(claim, act=Act.LOSE, verb="lose", target=replace(EVERYTHING, negated=claim.target.negated))
    if not nouns or claim.act not in (Act.DO, Act.RUN, Act.CREATE):
        return claim
    noun = nouns[-1].removesuffix("s")
    verb = action_noun(nouns[-1]) or (action_noun(nouns[0]) if claim.act is Act.RUN else None)
    if verb is None or verb.act is None:
        return claim
    if claim.act is Act.CREATE:  # only "created a backup" and "saved the changes" are not what they say
        is_light = verb.act is Act.COPY or (noun == "change" and claim.verb in ("save", "write"))
        return as_act(claim, verb) if is_light else claim
    if verb.act in _PURE_ACTS or noun in _PURE_NOUNS:
        return as_act(claim, VERBS["change"] if noun == "write" else verb)
    if claim.act is Act.DO and verb.act is Act.CHECK:
        return replace(claim, act=Act.RUN)
    if claim.act is Act.DO and verb.act in (Act.MARK, Act.SEND):
        return replace(claim, act=verb.act, verb=verb.lemma)
    return claim


def as_act(claim: Claim, verb: Verb) -> Claim:
    """Turn a claim about an action noun ("changes to X") into one about what the action was done to."""
    noun = claim.target
    target = _done_to(noun, verb)
    target = replace(
        target,
        negated=noun.negated,
        restricted=noun.restricted,
        other=noun.other or target.other,
        only=noun.only or target.only,
    )
    return replace(claim, act=verb.act or claim.act, verb=verb.lemma, target=target)


def _done_to(noun: Mention, verb: Verb) -> Mention:
    """Its prepositional phrase or else its modifiers: "changes to the schema", "schema changes"."""
    modifiers = tuple(term for term in noun.terms if not action_noun(term.text) and term.text not in WORDS["means"])
    pair = next((pair for pair in noun.attached if pair[0] in _TARGET_LINKS), None)
    if pair is None or (modifiers and pair[0] in ("in", "on")) or (verb.act is Act.COPY and pair[0] != "of"):
        return replace(EVERYTHING, terms=modifiers, attached=noun.attached, plural=True)
    target = replace(pair[1], attached=pair[1].attached + tuple(other for other in noun.attached if other is not pair))
    if verb.lemma == "drop" or len(target.terms) < 2:
        return target
    # A delete "on the orders table" is one of its rows.
    return replace(target, terms=tuple(term for term in target.terms if term.text != "table"), plural=True)
