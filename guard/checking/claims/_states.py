"""Constructions that say how things stand: what is there, what is gone, and what value it has."""

from collections.abc import Iterator

from denial_guard.checking.claims._claims import Absent, Claim, Present, Value
from denial_guard.checking.claims._clauses import Clause
from denial_guard.checking.claims._deeds import did
from denial_guard.checking.claims._lexicon import WORDS, Act
from denial_guard.checking.claims._phrases import IT, Phrase, phrases
from denial_guard.checking.claims._predicates import BE, Predicate
from denial_guard.checking.claims._tokens import word, words_of

_NOTHING = Phrase(marks=frozenset({"nothing"}))
_SOMEWHERE = WORDS["present"] | WORDS["adverb"] | {"in", "on", "at", "under", "inside"}


def is_gone(clause: Clause, parsed: Predicate) -> Iterator[Claim]:
    """As in "the file is gone", "it no longer exists" and "the table is empty"."""
    state = parsed.complement if parsed.verb is BE else parsed.verb.lemma
    for subject in (it for it in parsed.subjects if not (it.is_none or parsed.is_past)):
        if (state, parsed.negated) == ("empty", False):
            yield Absent(clause.span, _NOTHING.with_details(("in", subject)))
        elif (state, parsed.negated) in (("gone", False), ("exist", True)):
            yield Absent(clause.span, subject)


def is_there(clause: Clause, parsed: Predicate) -> Iterator[Claim]:
    """As in "the backup is still there", "3 orders remain", "I kept the log" and "the table now has 2 rows"."""
    still = "still" in parsed.adverbs or parsed.verb.sense in ("remain", Act.KEEP)
    for target in (targets := _said_to_be_there(parsed)):
        is_absent = target.is_none or targets[0].is_none  # "neither a nor b"
        yield Absent(clause.span, target) if is_absent else Present(clause.span, target, still=still)


def _said_to_be_there(parsed: Predicate) -> list[Phrase]:
    is_dated = not parsed.adverbs.isdisjoint({"now", "still"})
    if parsed.is_past:
        is_kept = parsed.verb.act is Act.KEEP and (parsed.first_person or parsed.passive or not parsed.subject)
        return [it for it in parsed.themes if is_kept and it is not IT]
    if words_of(parsed.subject) == {"there"}:
        rest = [token for token in parsed.rest if token.word != "left"]
        return [it for it in phrases(rest) if is_dated or rest != list(parsed.rest) or it.count or it.after("in")]
    if parsed.verb.sense == "have":
        held = [phrase for phrase in parsed.objects if is_dated or phrase.count]
        return [phrase.with_details(("in", owner)) for owner in parsed.subjects[:1] for phrase in held]
    if parsed.verb.sense == "remain" or (parsed.verb is BE and "still" in parsed.adverbs):
        is_placed = not parsed.rest or parsed.complement in _SOMEWHERE
    else:
        is_placed = parsed.verb is BE and parsed.complement in WORDS["present"] - {"available"}
    places = [detail for phrase in parsed.objects[:1] for detail in phrase.details]
    return [subject.with_details(*places) for subject in parsed.subjects or [IT] if is_placed]


def has_value(clause: Clause, parsed: Predicate) -> Iterator[Claim]:
    """As in "order 101 is now shipped", "it is still open" and "the file now says 2.0"."""
    is_passive_now = parsed.passive and not parsed.auxiliaries.isdisjoint({"is", "are"})
    is_stative = parsed.verb.sense in ("be", "remain", "show") and not parsed.is_past
    if not (is_passive_now or is_stative):
        return
    tense = "still" if parsed.verb.sense == "remain" else max(parsed.adverbs & {"now", "still", "back"}, default="")
    names_the_state = is_passive_now and parsed.verb.act not in (Act.UPDATE, Act.READ)
    participle = [word(parsed.verb.lemma.partition("_")[0], *clause.span)] * names_the_state
    for value in phrases([*participle, *(token for token in parsed.rest if not token.inner)])[:1]:
        yield from (Value(clause.span, it, value=value, tense=tense) for it in parsed.subjects if not it.is_none)
    if is_passive_now and tense != "still":
        yield from did(clause, parsed)
