"""Judging claims about the value that something holds: "the order is now cancelled", "the timeout is 60"."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from denial_guard._changes import ChangeKind
from denial_guard._export import text_of
from denial_guard._redacted import REDACTED
from denial_guard._report import FindingKind
from denial_guard.claims._claim import Claim, Mention, Term
from denial_guard.claims._words import stem, stems
from denial_guard.judge._figures import is_written, numbers_in
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._link import Link, link_to
from denial_guard.judge._matching import holds
from denial_guard.judge._paths import link_path, looks_like_path
from denial_guard.judge._ruling import Ruling, contradicted, place_names, supported
from denial_guard.judge._texts import lines_with, needles, text_of_file
from denial_guard.judge._things import Thing, differing, leaves, lines_between, words_in
from denial_guard.judge._vocabulary import GENERIC, KINDS, opposites, synonyms

VALUE = FindingKind.VALUE
_FEW = 5


def judge_value(hearing: Hearing, claim: Claim) -> Ruling | None:
    target, value = claim.target, claim.value
    if (
        value is None
        or value.negated
        or target.negated
        or (target.quantity and target.determiner != "all")
        or not (terms := _terms(value))
    ):
        return None
    if not any(conduct.writes for conduct in hearing.conducts) and not hearing.prompt.wishes:
        return None  # an answer to a question is no claim about the agent's work
    link = hearing.linker.link(
        replace(
            target,
            attached=(*target.attached, *(("in", m) for m in value.after("in") if m.terms and looks_like_path(m.head))),
        )
    )
    if link.unit == "file" or not link.found:
        return _in_text(hearing, claim, link, terms)
    rows = _candidates(hearing, claim, link)
    verdicts = {_row_holds(hearing, claim, link, row, terms) for row in rows}
    effects = [effect for row in rows for effect in row.effects]
    if claim.target.determiner == "all" and False in verdicts:
        verdicts = {False}
    if True in verdicts:
        return supported(VALUE, f"that is the value in {place_names(link)}", effects)
    if verdicts != {False} or _is_true_of_another(hearing, claim, terms):
        return None
    if all(row.now is None for row in rows):
        return contradicted(FindingKind.STATE, effects=effects)
    kind = FindingKind.STATE if "still" in claim.adverbs else VALUE
    return contradicted(
        kind, f"{place_names(link)} holds another value", effects, (), f"now: {dict(rows[0].now or {})}"
    )


def _is_true_of_another(hearing: Hearing, claim: Claim, terms: list[Term]) -> bool:
    """Where a pronoun leaves the row in doubt, any changed row that holds the value may be the one."""
    target = claim.target
    if not target.pronoun and not (target.owner and target.owner.pronoun):
        return False
    return any(all(holds(hearing.thing(effect).new_words, term) for term in terms) for effect in hearing.effects[-50:])


def literals_of(value: Mention, *, counted: bool = True) -> list[Term]:
    """The parts of a value that are stored as they are said. With `counted`, the 4 in "4 workers" is one."""
    literals = [
        term for term in value.terms if term.kind != "word" and not term.text.endswith("%") and term.text != "n/a"
    ]
    if (
        counted
        and (quantity := value.quantity)
        and quantity.low == quantity.high
        and not value.determiner
        and value.terms
    ):
        literals.append(Term(f"{quantity.low:g}", "number", quantity.low))
    return literals


def _terms(value: Mention) -> list[Term]:
    if value.after("to") and len(value.terms) == 1 and value.terms[0].kind != "word":  # "3 → 5"
        value = value.after("to")[0]
    mentions = [value, *value.after("at", "as", "to", "=")]
    words = [
        t
        for m in mentions
        for t in m.terms
        if t.text != "back" and t.kind == "word" and stem(t.text) not in GENERIC | KINDS["unspelled"]
    ]
    truths = [Term(t.text, "name") for t in value.terms if t.text in ("true", "false")]
    return [*words, *truths, *(term for mention in mentions for term in literals_of(mention))]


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
    return rows if len(rows) <= _FEW else []


def _row_holds(hearing: Hearing, claim: Claim, link: Link, row: Thing, terms: list[Term]) -> bool | None:
    """Whether a row holds the value; None if the words are not of a sort that it could hold."""
    if row.now is None:
        held_it = "still" in claim.adverbs and all(holds(row.old_words, term) for term in terms)
        return False if held_it or ("now" in claim.adverbs and link.columns) else None
    columns = {name for name in link.columns if name in row.now}
    # A bare label ("Amount: 50") may be repeating what was found before the change.
    recalled = claim.verb == "label" and not any(term.text in ("new", "updated") for term in claim.target.terms)
    versions = [row.now, *([row.first] if row.first and recalled else [])]
    own = [{name: value for name, value in values.items() if not columns or name in columns} for values in versions]
    is_a_sum = bool(row.effects) and any(term.kind == "money" for term in terms)
    around = [*own, *(parent.now or {} for parent in hearing.world.parents_of(row, row.now) if not is_a_sum)]
    text = "\n".join(map(text_of, leaves(around))).casefold()
    if REDACTED in text:
        return None
    if literals := [term for term in terms if term.kind != "word"]:
        if all(is_written(term, text) for term in literals):
            return True
        return False if _gives_a_stored_value(hearing, claim, row, columns, terms) else None
    words = frozenset().union(*map(words_in, around))
    if any(holds(words, term) or synonyms(stem(term.text)) & words for term in terms):
        return True
    if (
        (claim.verb == "have" and claim.value and claim.value.terms)
        or claim.target.pronoun
        or (not columns and len(terms) == 1 and _has_changed_children(hearing, row))
    ):
        return None
    opposed = len(terms) == 1 and bool(opposites(stem(terms[0].text)) & words)
    own_names = {part for name in row.now for part in stems(str(name))}
    given = [term for term in terms if stem(term.text) not in own_names]  # "the premium plan"
    return False if opposed or is_known_value(hearing, row, columns or row.now, given) else None


def _gives_a_stored_value(hearing: Hearing, claim: Claim, row: Thing, columns: set[str], terms: list[Term]) -> bool:
    """Whether the number or literal in the claim can only be meant as one of the row's own values."""
    values = row.now or {}
    if claim.target.pronoun:
        return False
    if columns:
        return bool(numbers_in(values[name] for name in columns)) or all(term.number is None for term in terms)
    changed = {name for effect in row.effects for name in differing(effect.change)}
    words = {stem(term.text) for term in terms if term.kind == "word"}
    echoed = words <= words_in({name: values.get(name) for name in changed}).union(*(stems(str(n)) for n in changed))
    rivals = any(is_known_value(hearing, row, changed or values, [term]) for term in terms if term.kind == "name")
    return (rivals and not words) or (
        bool(changed)
        and echoed
        and (
            bool(words)
            or (
                claim.verb != "have"
                and bool(claim.adverbs & {"now", "again"} or (claim.value and claim.value.after("to")))
            )
        )
    )


def _has_changed_children(hearing: Hearing, row: Thing) -> bool:
    return any(row in hearing.world.ancestors(hearing.thing(effect)) for effect in hearing.effects[:50])


def is_known_value(hearing: Hearing, row: Thing, columns: Iterable[str], terms: Sequence[Term]) -> bool:
    """Whether the terms are what one of the columns holds, or held, in some row; or name a row that it points to."""
    world = hearing.world
    wanted = {word for term in terms for word in term.stems}
    versions = [values for other in world.members(row.place) for values in (other.first, other.now) if values]
    for name in columns if wanted else ():
        if any(
            isinstance(value := values.get(name), str) and set(stems(value[:100])) - {"on", "in"} == wanted
            for values in versions
        ):
            return True
        parent = world.parents(row.place).get(name)
        if parent and any(all(holds(other.words, term) for term in terms) for other in world.members(parent)):
            return True
    return False


def still_written(hearing: Hearing, claim: Claim) -> Ruling | None:
    """ "Every `old_name` was replaced" or "none is left", when a file like the edited ones still holds it."""
    world, target = hearing.world, claim.target
    named = (*target.terms, *(term for mention in target.after("of", "to")[:1] for term in mention.terms[:1]))
    edits = [
        effect
        for effect in hearing.effects[-50:]
        if effect.change.subject == "file" and effect.change.kind == ChangeKind.UPDATED
    ]
    texts = [(text_of_file(e.change.before) or "", text_of_file(e.change.after) or "") for e in edits]
    taken_out = [
        t.text
        for t in named
        if len(t.text) > 5
        and stem(t.text) not in GENERIC | KINDS["lines"]
        and any(old.count(t.text) > new.count(t.text) for old, new in texts)
    ]
    scopes = [hearing.linker.bare(mention) for mention in target.after("in", "under", "from", "across")]
    if (
        not taken_out
        or target.after("except")
        or target.restricted
        or not all(scope.certain or scope.named for scope in scopes)
    ):
        return None
    endings = {str(effect.change.key).rpartition(".")[2] for effect in edits}
    files = [thing for scope in scopes if scope.named for thing in scope.members] or (
        [t for p in world.places("file") for t in world.members(p)] if scopes else []
    )
    pattern = re.compile(rf"(?<!\w){re.escape(taken_out[-1])}(?!\w)")
    holders = [
        t for t in files if str(t.key).rpartition(".")[2] in endings and pattern.search(text_of_file(t.now) or "")
    ]
    return (
        contradicted(FindingKind.SCOPE, f"it is still in {place_names(link_to(holders))}", edits) if holders else None
    )


def _in_text(hearing: Hearing, claim: Claim, link: Link, terms: list[Term]) -> Ruling | None:
    """ "`timeout` in app.yaml is now 60": the lines that hold the key must hold the value."""
    files = [
        t for t in dict.fromkeys(link.things if link.found else hearing.world.thing_of.values()) if t.subject == "file"
    ]
    literals = [term for term in terms if term.kind != "word" and not link_path(hearing.world, term.text)]
    texts = [text_of_file(thing.now) for thing in files]
    if not literals or not 0 < len(texts) <= _FEW or None in texts or (link.loose and not link.inner):
        return None
    keys = needles(link.inner if link.found else claim.target.terms)
    lines = [line for text in texts if text for line in lines_with(text, keys)]
    if not lines and claim.adverbs & {"now", "still"} and literals[-1].number is None and not claim.target.pronoun:
        keys, lines = [], [line for text in texts if text for line in text.splitlines()]
    text = "\n".join(lines)
    if not lines or REDACTED in text or (not numbers_in(lines) and any(term.number is not None for term in literals)):
        return None
    if all(is_written(term, text) for term in literals):
        return supported(VALUE, "that is what the file says")
    edits = [
        lines_between(e.change.before, e.change.after) for e in hearing.effects[-20:] if e.change.subject == "file"
    ]
    by_path = (
        any(looks_like_path(term.text) for term in claim.target.all_terms())
        and len(files) == 1
        and not claim.target.owner
    )
    added = "" if by_path else "\n".join(line for edit in edits if edit for line in edit[1])
    if None in edits and not by_path:
        return None
    if literals[-1].number is None and literals[-1].text in added and literals[-1].text not in ("true", "false"):
        return None  # it was written, if perhaps to another file than the one that the words seemed to name
    if not keys and any(is_written(literals[-1], conduct.input) for conduct in hearing.conducts if conduct.is_named):
        return None
    effects = [effect for thing in files for effect in thing.effects]
    return contradicted(
        VALUE, "the file holds another value", effects, (), *(f"now: {line}" for line in lines[:2] if keys)
    )
