"""Constructions that say how things stand: what is there, what is gone, and what value it has."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from denial_guard.checking.claims._claims import Absent, Claim, Present, Value
from denial_guard.checking.claims._clauses import Clause
from denial_guard.checking.claims._deeds import did, themes
from denial_guard.checking.claims._lexicon import WORDS, Act
from denial_guard.checking.claims._phrases import IT, Phrase, phrases
from denial_guard.checking.claims._predicates import BE, Predicate
from denial_guard.checking.claims._tokens import word, words_of

_PLACES = frozenset({"in", "on", "at", "under", "inside"})


def is_gone(clause: Clause) -> Iterator[Claim]:
    """ "The file is gone", "it no longer exists", "the table is empty"."""
    parsed = clause.predicate
    if parsed is None or parsed.is_past or not parsed.subject:
        return
    complement = parsed.rest[0].word if parsed.rest and parsed.verb is BE and not parsed.negated else ""
    for subject in phrases(parsed.subject):
        if subject.is_none:
            continue
        if complement == "empty":
            yield Absent(span=clause.span, target=Phrase(marks=frozenset({"nothing"}), details=(("in", subject),)))
        elif complement in WORDS["absent"] or (parsed.verb.lemma == "exist" and parsed.negated):
            yield Absent(span=clause.span, target=subject)


def is_there(clause: Clause) -> Iterator[Claim]:
    """ "The backup is still there", "3 orders remain", "I kept the log", "the table now has 2 rows"."""
    parsed = clause.predicate
    if parsed is None or parsed.negated:
        return
    still = "still" in parsed.adverbs or (parsed.verb.sense in ("remain", Act.KEEP) and parsed.verb.lemma != "exist")
    for target in _said_to_be_there(parsed):
        if target.is_none:
            yield Absent(span=clause.span, target=target)
        else:
            yield Present(span=clause.span, target=target, still=still)


def _said_to_be_there(parsed: Predicate) -> list[Phrase]:
    first = parsed.rest[0].word if parsed.rest else ""
    if parsed.verb.act is Act.KEEP:
        return (
            themes(parsed) if parsed.is_past and (parsed.first_person or not parsed.subject or parsed.passive) else []
        )
    if parsed.is_past and parsed.verb.lemma != "survive":
        return []
    if words_of(parsed.subject) == {"there"}:
        is_inventory = "left" in words_of(parsed.rest) or not parsed.adverbs.isdisjoint({"now", "still"})
        found = phrases([token for token in parsed.rest if token.word != "left"])
        return [phrase for phrase in found if is_inventory or phrase.count or phrase.after("in")]
    if parsed.verb.sense == "have":
        owners = phrases(parsed.subject)[:1]
        found = phrases(parsed.rest) if not parsed.adverbs.isdisjoint({"now", "still"}) else []
        return [phrase.with_details(tuple(("in", owner) for owner in owners)) for phrase in found]
    is_linking = parsed.verb.sense == "remain" or (parsed.verb is BE and "still" in parsed.adverbs)
    placed = is_linking and (not parsed.rest or first in _PLACES or first in WORDS["adverb"])
    if (
        placed
        or (parsed.verb is BE and first in WORDS["present"] - {"available"})
        or (is_linking and first in WORDS["present"])
    ):
        places = tuple(detail for phrase in phrases(parsed.rest)[:1] for detail in phrase.details)
        return [phrase.with_details(places) for phrase in phrases(parsed.subject) or [IT]]
    return []


def leaves_behind(clause: Clause) -> Iterator[Claim]:
    """ "Leaving 2 articles", "that leaves 7 subscribers"."""
    for position, token in enumerate(clause.tokens):
        if token.word in ("leaving", "leaves"):
            found = phrases(clause.tokens[position + 1 :])[:1]
            yield from (Present(span=clause.span, target=phrase, still=False) for phrase in found if phrase.count)


def went_to(clause: Clause) -> Iterator[Claim]:
    """ "The price went from $20 to $24", "damage 110 → 80"."""
    words = [token.word for token in clause.tokens]
    if "→" in words and words.index("→") > 1:
        subject, value = clause.tokens[: words.index("→") - 1], clause.tokens[words.index("→") + 1 :]
    elif clause.predicate and clause.predicate.verb.lemma == "go" and clause.predicate.is_past and "to" in words:
        subject, value = list(clause.predicate.subject), clause.tokens[words.index("to") + 1 :]
    else:
        return
    if not (clause.predicate and clause.predicate.negated):
        for target in phrases(subject):
            yield from (Value(span=clause.span, target=target, value=it) for it in phrases(value)[:1])


def has_value(clause: Clause) -> Iterator[Claim]:
    """ "Order 101 is now shipped", "it is still open", "the file now says 2.0"."""
    parsed = clause.predicate
    if parsed is None or parsed.negated or not parsed.subject or words_of(parsed.subject) == {"there"}:
        return
    is_passive_now = parsed.passive and not parsed.auxiliaries.isdisjoint({"is", "are"})
    is_stative = not parsed.is_past and (parsed.verb is BE or parsed.verb.sense in ("remain", "show"))
    if not (is_passive_now or is_stative):
        return
    tense = (
        "still" if parsed.verb.sense == "remain" else next(iter(sorted(parsed.adverbs & {"now", "still", "back"})), "")
    )
    names_the_state = is_passive_now and parsed.verb.act not in (Act.UPDATE, Act.READ)
    participle = [word(parsed.verb.lemma.partition("_")[0], *clause.span)] if names_the_state else []
    for value in phrases([*participle, *parsed.rest])[:1]:
        for target in phrases(parsed.subject):
            if not target.is_none:
                yield Value(span=clause.span, target=target, value=replace(value, listed=False), tense=tense)
    if is_passive_now and tense != "still":
        yield from did(clause)
