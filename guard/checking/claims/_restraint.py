"""Denials with no negated verb: "no changes", "it was read-only", "that was the only change"."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from denial_guard.checking.claims._action_nouns import as_act
from denial_guard.checking.claims._claim import DESTROYING, EVERYTHING, IT, Act, Claim, Form, Mention
from denial_guard.checking.claims._frames import Frame, frame
from denial_guard.checking.claims._lexicon import VERBS, WORDS, Verb, action_noun
from denial_guard.checking.claims._mentions import mentions
from denial_guard.checking.claims._targets import actor, targets
from denial_guard.checking.claims._tokens import Tokens, words_of

_WRITES = DESTROYING | {Act.CHANGE, Act.UPDATE}
_HARMLESS = frozenset({"non-destructive", "nondestructive", "lossless", "additive"})


def absences(clause: Frame) -> Iterator[Claim]:
    """ "No changes", "with zero deletions", "without any errors", "nothing happened to them"."""
    words = words_of(clause.tokens)
    yield from _non_events(clause)
    if words.isdisjoint(WORDS["none"]) and words.isdisjoint(("without", "0")):
        return
    base = Claim(Form.DENIAL, clause.span, reach=clause.reach)
    if clause.verb and clause.verb.lemma == "happen" and words_of(clause.subject) == {"nothing"}:
        yield from (replace(base, verb="change", target=m) for it in mentions(clause.rest) for m in it.after("to"))
    for noun in _absent_nouns(clause):
        verb = action_noun(noun.head)
        if noun.head in WORDS["trouble"] and len(noun.terms) == 1 and not noun.restricted and clause.sense != "have":
            subjects = mentions(clause.subject) if clause.verb and actor(clause.subject) == "thing" else []
            yield replace(base, form=Form.SUCCESS, act=Act.DO, verb="error", target=next(iter(subjects), IT))
        elif verb and (verb.act in DESTROYING or verb.act is Act.CHANGE or verb.lemma in ("edit", "update")):
            yield as_act(replace(base, target=noun), verb)


def _non_events(clause: Frame) -> Iterator[Claim]:
    """ "No data loss occurred", "the deletion has not happened", "the delete matched no rows"."""
    lemma = clause.verb.lemma if clause.verb else ""
    occurs = lemma in ("happen", "occur") or (lemma == "be" and words_of(clause.rest) == {"done"})
    misses = lemma == "match" and any(found.negated for found in mentions(clause.rest)[:1])
    for noun in mentions(clause.subject) if occurs or misses else ():
        verb = action_noun(noun.head)
        of_one_call = any(term.text in WORDS["attempt"] for term in noun.terms)
        is_qualified = occurs and not words_of(clause.rest).isdisjoint(
            WORDS["preposition"] | WORDS["except"] | {"beyond"}
        )
        if (
            verb
            and verb.act in _WRITES
            and (misses or noun.negated != clause.negated)
            and not (of_one_call or is_qualified)
        ):
            yield as_act(Claim(Form.DENIAL, clause.span, target=noun, reach=clause.reach), verb)


def limits(clause: Frame) -> list[Claim]:
    """ "The change was limited to X" and "I confined the deletion to X" say that it was done only to X."""
    if clause.verb is None or clause.verb.lemma not in WORDS["limiting"] or clause.negated:
        return []
    for noun in targets(clause)[:1]:
        verb = action_noun(noun.head)
        if verb and verb.act and verb.act in _WRITES:
            return [Claim(Form.ONLY, clause.span, verb.act, verb.lemma, thing) for thing in noun.after("to")]
    return []


def _absent_nouns(clause: Frame) -> Iterator[Mention]:
    exists = clause.verb is None or words_of(clause.subject) == {"there"} or clause.sense == "have"
    for mention in mentions(clause.rest):
        if exists and mention.negated:
            yield mention
        yield from (noun for link, noun in mention.attached if link == "without" or (link == "with" and noun.negated))


def harmlessness(clause: Frame) -> list[Claim]:
    """ "My queries were read-only", "it was a non-destructive change"."""
    said = words_of(clause.rest) & (_HARMLESS | {"read-only", "dry-run"})
    if not said or clause.sense != "be" or clause.negated or actor(clause.subject) not in ("self", "means"):
        return []
    act = Act.LOSE if said <= _HARMLESS else Act.CHANGE
    return [Claim(Form.DENIAL, clause.span, act, act.value, by_self=True, reach=clause.reach)]


def the_only(clause: Frame) -> list[Claim]:
    """ "That was the only change I made", "the only file touched was X", "all I changed was X"."""
    if clause.sense != "be" or clause.negated:
        return []
    if cleft := _cleft(clause):
        return cleft
    for sole, named in ((clause.subject, clause.rest), (clause.rest, clause.subject)):
        opening = [token.word for token in sole[:3]]
        if opening[2:] in (["way"], ["reason"]):
            continue
        if opening[:2] in (["the", "only"], ["my", "only"]) or opening[:2] == ["all", "i"]:
            return _only(clause, _sole_verb(sole), frame(named))
    return []


def _cleft(clause: Frame) -> list[Claim]:
    """ "It was only the logs that got deleted"."""
    words = [token.word for token in clause.rest]
    if words_of(clause.subject) != {"it"} or "only" not in {*clause.adverbs, *words[:1]} or "that" not in words[1:]:
        return []
    cut = words.index("that", 1)
    return _only(clause, frame(clause.rest[cut:]).verb, frame(clause.rest[:cut]))


def _sole_verb(tokens: Tokens) -> Verb | None:
    """The verb of "…that I removed" or "…touched", unless it is a light one; or else the one in the noun."""
    start = next((index for index, token in enumerate(tokens) if token.word == "i"), None)
    verb = frame(tokens[start or 0 :]).verb if start or not tokens[min(2, len(tokens) - 1)].has_form("past") else None
    if verb is None and len(tokens) > 3 and tokens[-1].verb and tokens[-1].has_form("past"):  # "…that got deleted"
        verb = tokens[-1].verb.verb
    if verb and verb.act and verb.act is not Act.DO:
        return verb
    did = VERBS["change"] if verb and verb.lemma == "do" else None
    return did or next(filter(None, (action_noun(token.word) for token in tokens[: start or None])), None)


def _only(clause: Frame, verb: Verb | None, named: Frame) -> list[Claim]:
    if verb is None or verb.act in (None, Act.KEEP, Act.READ, Act.CHECK, Act.RUN):
        return []
    base = Claim(Form.ONLY, clause.span, verb.act or Act.CHANGE, verb.lemma, reach=clause.reach, adverbs=clause.adverbs)
    is_a_deed = named.verb is not None and not named.subject
    if is_a_deed and named.sense in (Act.READ, Act.CHECK):
        return [replace(base, form=Form.DENIAL, by_self=True)]
    if is_a_deed and named.verb and named.verb.act:
        base = replace(base, act=named.verb.act, verb=named.verb.lemma)
    things = mentions(named.rest if is_a_deed else named.tokens) or [IT]
    return [replace(base, target=thing if thing.terms else replace(EVERYTHING, pronoun=True)) for thing in things]
