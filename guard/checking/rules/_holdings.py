"""Judging claims about the value that something holds: "the order is now cancelled", "the timeout is 60"."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from denial_guard.checking.claims._claim import Claim, Mention, Term
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._contents import value_in_text
from denial_guard.checking.rules._figures import is_written, numbers_in
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._matching import holds
from denial_guard.checking.rules._paths import looks_like_path
from denial_guard.checking.rules._ruling import Ruling, contradicted, place_names, supported
from denial_guard.checking.rules._texts import searchable
from denial_guard.checking.rules._things import (
    Thing,
    Values,
    differing,
    effects_on,
    leaves,
    stems_of_names,
    words_in,
)
from denial_guard.checking.rules._vocabulary import GENERIC, KINDS, opposites, synonyms
from denial_guard.model._redacted import REDACTED
from denial_guard.model._report import FindingKind

VALUE = FindingKind.VALUE
_MOST_ROWS = 5
_EFFECTS_READ = 50


def judge_value(hearing: Hearing, claim: Claim) -> Ruling | None:
    target, value = claim.target, claim.value
    if value is None or value.negated or target.negated or (target.quantity and target.determiner != "all"):
        return None
    if not (terms := _stored_terms(value)):
        return None
    if not any(conduct.writes for conduct in hearing.conducts) and not hearing.prompt.wishes:
        return None  # an answer to a question is no claim about the agent's work
    # In "the timeout is 60 in app.yaml", the path says which timeout.
    paths = [("in", place) for place in value.after("in") if place.terms and looks_like_path(place.head)]
    link = hearing.linker.link(replace(target, attached=(*target.attached, *paths)))
    rule = value_in_text if link.unit == "file" or not link.found else _value_in_rows
    return rule(hearing, claim, link, terms)


def _value_in_rows(hearing: Hearing, claim: Claim, link: Link, terms: list[Term]) -> Ruling | None:
    rows = _candidates(hearing, claim, link)
    verdicts = {_row_holds(hearing, claim, link, row, terms) for row in rows}
    effects = effects_on(rows)
    if claim.target.determiner == "all" and False in verdicts:
        verdicts = {False}
    if True in verdicts:
        return supported(VALUE, f"that is the value in {place_names(link)}", effects)
    if verdicts != {False} or _is_true_of_another(hearing, claim, terms):
        return None
    if all(row.now is None for row in rows):
        return contradicted(FindingKind.STATE, effects=effects)
    kind = FindingKind.STATE if "still" in claim.adverbs else VALUE
    note = f"now: {dict(rows[0].now or {})}"
    return contradicted(kind, f"{place_names(link)} holds another value", effects, (), note)


def _is_true_of_another(hearing: Hearing, claim: Claim, terms: list[Term]) -> bool:
    """Where a pronoun leaves the row in doubt, any changed row that holds the value may be the one."""
    target = claim.target
    if not target.pronoun and not (target.owner and target.owner.pronoun):
        return False
    changed = map(hearing.thing, hearing.effects[-_EFFECTS_READ:])
    return any(all(holds(thing.new_words, term) for term in terms) for thing in changed)


def literals_of(value: Mention, *, counted: bool = True) -> list[Term]:
    """The parts of a value that are stored as they are said. With `counted`, the 4 in "4 workers" is one."""
    literals = [
        term for term in value.terms if term.kind != "word" and not term.text.endswith("%") and term.text != "n/a"
    ]
    quantity = value.quantity if counted and value.terms and not value.determiner else None
    if quantity and quantity.low == quantity.high:
        literals.append(Term(f"{quantity.low:g}", "number", quantity.low))
    return literals


def _stored_terms(value: Mention) -> list[Term]:
    """The terms of a value that the data could be expected to spell."""
    if value.after("to") and len(value.terms) == 1 and value.terms[0].kind != "word":  # "3 → 5"
        value = value.after("to")[0]
    mentions = [value, *value.after("at", "as", "to", "=")]
    words = [term for mention in mentions for term in mention.terms if term.kind == "word" and term.text != "back"]
    spelled = [term for term in words if is_spelled(term.text)]
    truths = [Term(term.text, "name") for term in value.terms if term.text in ("true", "false")]
    return [*spelled, *truths, *(term for mention in mentions for term in literals_of(mention))]


def is_spelled(word: str) -> bool:
    """Whether a value would be stored as this word. "Blank" and "today" would not."""
    return stem(word) not in GENERIC | KINDS["unspelled"]


def _candidates(hearing: Hearing, claim: Claim, link: Link) -> list[Thing]:
    """The few rows that the claim may be about, if it bears on what the session did."""
    changed = any(place in hearing.world.changed_places for place in link.places)
    if link.loose or link.inner or not (changed or claim.adverbs & {"now", "still"}):
        return []
    if not link.named and (claim.target.plural or link.general or claim.target.determiner not in ("the", "")):
        return []
    rows = [thing for thing in link.things if thing.subject == "row"]
    if len(rows) > 1 and claim.target.determiner != "all":
        rows = list(dict.fromkeys([*hearing.linker.in_focus(rows), *(row for row in rows if row.effects)]))
    return rows if len(rows) <= _MOST_ROWS else []


def _row_holds(hearing: Hearing, claim: Claim, link: Link, row: Thing, terms: list[Term]) -> bool | None:
    """Whether a row holds the value; None if the words are not of a sort that it could hold."""
    if row.now is None:
        held_it = "still" in claim.adverbs and all(holds(row.old_words, term) for term in terms)
        return False if held_it or ("now" in claim.adverbs and link.columns) else None
    columns = {name for name in link.columns if name in row.now}
    around = _own_values(claim, row, columns)
    is_a_sum = bool(row.effects) and any(term.kind == "money" for term in terms)
    around += [parent.now or {} for parent in hearing.world.parents_of(row, row.now) if not is_a_sum]
    text = searchable(leaves(around))
    if REDACTED in text:
        return None
    if literals := [term for term in terms if term.kind != "word"]:
        if all(is_written(term, text) for term in literals):
            return True
        return False if _gives_a_stored_value(hearing, claim, row, columns, terms) else None
    words = frozenset().union(*map(words_in, around))
    if any(holds(words, term) or synonyms(stem(term.text)) & words for term in terms):
        return True
    return False if _gives_a_rival_word(hearing, claim, row, columns, terms, words) else None


def _own_values(claim: Claim, row: Thing, columns: set[str]) -> list[Values]:
    """The named columns, or all. A bare label ("Amount: 50") may be repeating what was found before the change."""
    recalled = claim.verb == "label" and not any(term.text in ("new", "updated") for term in claim.target.terms)
    versions = filter(None, [row.now, row.first] if recalled else [row.now])
    return [{name: value for name, value in values.items() if not columns or name in columns} for values in versions]


def _gives_a_rival_word(
    hearing: Hearing, claim: Claim, row: Thing, columns: set[str], terms: list[Term], held: frozenset[str]
) -> bool:
    """Whether the claim's words are the opposite of one that the row holds, or a value that other rows hold."""
    if claim.target.pronoun or (claim.verb == "have" and claim.value and claim.value.terms):
        return False
    if not columns and len(terms) == 1 and has_changed_children(hearing, [row]):
        return False  # "Ben is cancelled" may be said of his booking
    if len(terms) == 1 and opposites(stem(terms[0].text)) & held:
        return True
    values = row.now or {}
    column_words = stems_of_names(values)
    given = [term for term in terms if stem(term.text) not in column_words]  # "the premium plan"
    return is_known_value(hearing, row, columns or values, given)


def _gives_a_stored_value(hearing: Hearing, claim: Claim, row: Thing, columns: set[str], terms: list[Term]) -> bool:
    """Whether the number or literal in the claim can only be meant as one of the row's own values."""
    values = row.now or {}
    if claim.target.pronoun:
        return False
    if columns:
        return bool(numbers_in(values[name] for name in columns)) or all(term.number is None for term in terms)
    changed = {name for effect in row.effects for name in differing(effect.change)}
    is_a_rival = any(is_known_value(hearing, row, changed or values, [term]) for term in terms if term.kind == "name")
    if words := {stem(term.text) for term in terms if term.kind == "word"}:  # "it has 5 seats", and `seats` changed
        return words <= words_in({name: values.get(name) for name in changed}) | stems_of_names(changed)
    return is_a_rival or (bool(changed) and _announces_a_new_value(claim))


def _announces_a_new_value(claim: Claim) -> bool:
    return claim.verb != "have" and bool(claim.adverbs & {"now", "again"} or (claim.value and claim.value.after("to")))


def has_changed_children(hearing: Hearing, rows: Iterable[Thing]) -> bool:
    parents = set(rows)
    changed = map(hearing.thing, hearing.effects[:_EFFECTS_READ])
    return any(parents.intersection(hearing.world.ancestors(thing)) for thing in changed)


def is_known_value(hearing: Hearing, row: Thing, columns: Iterable[str], terms: Sequence[Term]) -> bool:
    """Whether the terms are what one of the columns holds, or held, in some row; or name a row that it points to."""
    world = hearing.world
    wanted = {word for term in terms for word in term.stems}
    versions = [values for other in world.members(row.place) for values in (other.first, other.now) if values]
    for name in columns if wanted else ():
        texts = (value for values in versions if isinstance(value := values.get(name), str))
        if any(set(stems(text[:100])) - {"on", "in"} == wanted for text in texts):
            return True
        parent = world.parents(row.place).get(name)
        if parent and any(all(holds(other.words, term) for term in terms) for other in world.members(parent)):
            return True
    return False
