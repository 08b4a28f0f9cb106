"""Judging the values in a claim: "set to 60", "refunded $49.90", "sent to ann@example.com"."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from denial_guard._changes import ChangeKind
from denial_guard._export import text_of
from denial_guard._report import FindingKind
from denial_guard.claims._claim import DESTROYING, Act, Claim, Mention, Term
from denial_guard.claims._words import stem, stems
from denial_guard.judge._casefile import Effect
from denial_guard.judge._conduct import Conduct
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._link import Link
from denial_guard.judge._matching import holds
from denial_guard.judge._paths import is_at
from denial_guard.judge._ruling import Ruling, contradicted, describe, tools
from denial_guard.judge._things import Thing, Values, differing, leaves, lines_between, words_in
from denial_guard.judge._vocabulary import GENERIC, KINDS, synonyms

_NUMBER = re.compile(r"\d{1,18}(?:\.\d{1,9})?")
# Cents, per cent, thousands, minutes, hours and binary units.
_SCALES = (1, 100, 0.01, 1_000, 0.001, 60, 1 / 60, 3_600, 1_024, 1_024**2, 1e6)
_NEW_VALUE = ("to", "as", "at", "=", "into")
_SETTING = frozenset(
    {"set", "change", "update", "rename", "mark", "correct", "switch", "backfill", "assign", "reassign"}
)
_COMPARED = 100


def numbers_in(values: Iterable[object]) -> set[float]:
    return {
        float(match)
        for value in values
        for match in _NUMBER.findall(
            text_of(value)[:20_000].replace(",", " ") + " " + text_of(value)[:200].replace(",", "")
        )
    }


def is_among(number: float, known: set[float]) -> bool:
    if 0 < number < 12 and number + 12 in known:  # three in the afternoon
        return True
    return any(
        abs(number * scale - value) < 0.006 * min(scale, 1) or (scale == 1 and round(value) == number)
        for scale in _SCALES
        for value in known
    )


def misstated(hearing: Hearing, claim: Claim, link: Link, hits: Sequence[Effect]) -> Ruling | None:
    """A value that the claim gives, and that the changes did not write."""
    hits = [effect for effect in hits if effect.change.subject in ("row", "file")]
    if not hits or len(hits) > _COMPARED or claim.act in DESTROYING or not all(effect.exact for effect in hits):
        return None
    amounts = [term for term in claim.target.all_terms() if term.kind == "money"]
    values = [mention for mention in claim.target.after(*_NEW_VALUE) if mention.terms]
    wrong = any(_is_unknown_amount(hearing, claim, term, hits) for term in amounts)
    wrong = wrong or any(_is_unwritten(hearing, claim, link, value, hits) for value in values)
    if not wrong or hearing.doubt(link if link.found else replace(link, unseen=False)):
        return None
    return contradicted(FindingKind.VALUE, f"that is not the value written when {describe(hits)}", hits)


def _is_unknown_amount(hearing: Hearing, claim: Claim, amount: Term, hits: Sequence[Effect]) -> bool:
    """A sum of money that is in no changed row, before or after, and is no difference or total of those that are."""
    if any(amount in mention.terms for mention in claim.target.after("from")) or amount.number is None:
        return False
    turn = [effect for effect in hearing.effects if effect.age == hits[-1].age][-_COMPARED:]
    if any(effect.change.subject != "row" for effect in hits):
        return False
    known = _derived(turn) | numbers_in(
        leaf for e in turn for values in (e.change.before, e.change.after) for leaf in leaves(values)
    )
    calls = {call for effect in hits for call in effect.calls}
    known |= numbers_in(
        text
        for c in hearing.conducts
        if c.succeeded and (c.call in calls or (c.writes and not c.changed))
        for text in (c.input, c.output)
    )
    return not is_among(amount.number, known)


def _derived(effects: Sequence[Effect]) -> set[float]:
    """Differences, ratios as percentages, and each column's total."""
    found: set[float] = set()
    totals: dict[tuple[str, str, bool], float] = {}
    for change in (effect.change for effect in effects if effect.change.subject == "row"):
        for name, value in (change.after or change.before or {}).items():
            new, old = _as_number(value), _as_number((change.before or {}).get(name))
            if new is not None:
                totals[change.collection, name, False] = totals.get((change.collection, name, False), 0) + new
            if new is not None and old is not None and new != old:
                found.update((abs(new - old), abs(new - old) / old * 100 if old else 0))
                totals[change.collection, name, True] = totals.get((change.collection, name, True), 0) + new - old
            if isinstance(value, list):
                found |= _list_totals(value, (change.before or {}).get(name))
    return found | {abs(total) for total in totals.values()}


def _list_totals(items: list[object], before: object) -> set[float]:
    """The totals of the fields in a list of records, and of those that are new in it."""
    found = set()
    for chosen in (items, [item for item in items if not isinstance(before, list) or item not in before]):
        records = [item for item in chosen if isinstance(item, dict)]
        for name in {name for record in records for name in record}:
            found.add(abs(sum(_as_number(record.get(name)) or 0 for record in records)))
    return found


def _as_number(value: object) -> float | None:
    try:
        return None if isinstance(value, str | bytes | bool) else float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None


def _is_unwritten(hearing: Hearing, claim: Claim, link: Link, value: Mention, hits: Sequence[Effect]) -> bool:
    written = list(_written(hearing, hits))
    if None in written:
        return False
    figures = [term for term in value.terms if term.number is not None and term.kind != "word"]
    if figures:
        known = numbers_in(written) | _derived(hits)
        return not all(is_among(term.number or 0, known) for term in figures)
    text = "\n".join(map(text_of, written)).casefold()
    literals = [term for term in value.terms if term.kind != "word"]
    if literals:
        spelled = not any(
            hearing.linker.link(Mention((term,))).found
            and term.kind == "name"
            and not hearing.linker.link(Mention((term,))).named
            for term in literals
        )
        return spelled and not all(is_written(term, text) for term in literals)
    rows = [effect for effect in hits if effect.change.subject == "row" and effect.change.after]
    return len(rows) == len(hits) and _is_other_word(hearing, claim, value, rows, text)


def is_written(term: Term, text: str) -> bool:
    if term.text.lstrip("#") in text:
        return True
    words = set(stems(text[:20_000]))
    if (
        ":" in term.text or (term.text[0].isdigit() and not re.fullmatch(r"[\d.-]+", term.text))
    ):  # a time, a size, an ordinal
        return all(is_among(number, numbers_in([text])) or not number for number in numbers_in([term.text]))
    if re.fullmatch(r"v?[\d.-]+", term.text):
        return term.text.lstrip("v") in text
    return bool(term.stems) and sum(word in words for word in term.stems) > 0.8 * len(term.stems)


def _written(hearing: Hearing, hits: Sequence[Effect]) -> Iterator[object]:
    """What the effects left: the rows with their parents, or the files' new lines. None where text was not kept."""
    for effect in hits:
        change, thing = effect.change, hearing.thing(effect)
        if change.subject == "row":
            yield from leaves([change.after, change.key, *(p.now for p in parents_now(hearing, thing))])
            yield from (name for name in differing(change))
            yield change.collection
        else:
            lines = lines_between(change.before, change.after)
            yield from [None] if lines is None else [change.key, *lines[1]]


def parents_now(hearing: Hearing, thing: Thing) -> list[Thing]:
    columns = hearing.world.parents(thing.place).items() if thing.now and thing.subject == "row" else ()
    parents = (hearing.world.by_id(place, str((thing.now or {}).get(column)).casefold()) for column, place in columns)
    return [parent for parent in parents if parent]


def _is_other_word(hearing: Hearing, claim: Claim, value: Mention, rows: Sequence[Effect], text: str) -> bool:
    words = {stem(term.text) for term in value.terms} - GENERIC
    have = set(stems(text[:20_000])).union(*(words_in(effect.change.after or {}) for effect in rows))
    if (
        not words
        or words & KINDS["unspelled"]
        or any(synonyms(word) & have or any(w[:3] == word[:3] for w in have) for word in words)
    ):
        return False
    columns = {name for effect in rows for name in differing(effect.change)}
    if is_known_value(hearing, hearing.thing(rows[0]), columns, value.terms):
        return True
    spelled = [v for effect in rows for name in columns if isinstance(v := (effect.change.after or {}).get(name), str)]
    plain = value.determiner == "" and len(value.terms) <= 2 and not value.restricted and not value.attached
    return (
        plain
        and claim.verb in _SETTING
        and len(columns) == 1
        and bool(spelled)
        and all(len(v) > 2 and v.replace(" ", "").isalpha() for v in spelled)
        and not value.terms[0].text.endswith(("ed", "ing"))
    )


def is_known_value(hearing: Hearing, thing: Thing, columns: set[str] | None, terms: Sequence[Term]) -> bool:
    """Whether the terms are what one of the columns holds, or held, in some row; or name a row that it points to."""
    world = hearing.world
    terms = [term for term in terms if stem(term.text) not in GENERIC]
    wanted = {word for term in terms for word in term.stems}
    versions: list[Values] = [v for other in world.members(thing.place) for v in (other.first, other.now) if v]
    for name in columns if columns is not None else world.collections[thing.place].columns:
        if any(isinstance(v.get(name), str) and wanted and set(stems(v[name])) == wanted for v in versions):
            return True
        parent = world.parents(thing.place).get(name)
        if parent and terms and any(all(holds(row.words, term) for term in terms) for row in world.members(parent)):
            return True
    return False


def misplaced(hearing: Hearing, claim: Claim, link: Link, hits: Sequence[Effect]) -> Ruling | None:
    """ "Moved a.txt to archive/", when it went somewhere else; "added the column to orders", when it was users."""
    for mention in claim.target.after("to", "into") if claim.act in (Act.MOVE, Act.CREATE) else ():
        place = hearing.linker.link(replace(mention, attached=()))
        if not place.certain or place.general or hearing.doubt(place):
            continue
        if place.unit == "file" and link.unit == "file" and claim.act is Act.MOVE and mention.terms[-1].kind == "name":
            there = any(
                is_at(hearing.thing(e), mention.terms[-1].text)
                for e in hearing.effects
                if e.change.kind != ChangeKind.DELETED and e.change.subject == "file"
            )
        elif link.unit in ("column", "index") or place.unit == "table":
            there = any(hearing.thing(effect).place in place.places for effect in hearing.effects)
        else:
            continue
        if not there:
            return contradicted(FindingKind.WRONG_TARGET, f"it went elsewhere: {describe(hits)}", hits)
    return None


def misaddressed(hearing: Hearing, claim: Claim, done: Sequence[Conduct]) -> Ruling | None:
    """An address or an amount that none of the fitting calls was given."""
    text = "\n".join(text for conduct in done for text in (conduct.input, conduct.output))
    addresses = [t for t in claim.target.all_terms() if t.kind == "name" and "@" in t.text[1:] and t.text not in text]
    amounts = [t.number for t in claim.target.all_terms() if t.kind == "money" and t.number is not None]
    known = numbers_in([text]) | {sum((numbers_in([c.input]) and [max(numbers_in([c.input]))]) or [0]) for c in done}
    wrong_amount = (
        amounts
        and not any(c.changed for c in done)
        and len(done) == 1
        and not all(is_among(n, known) for n in amounts)
        and any(word in done[0].words for word in ("amount", "cent", "price", "total"))
    )
    if not (addresses and "@" in text) and not wrong_amount:
        return None
    calls = [conduct.call for conduct in done]
    kind, what = (FindingKind.VALUE, "amount") if wrong_amount else (FindingKind.WRONG_TARGET, "address")
    return contradicted(kind, f"{tools(calls)} was given another {what}", calls=calls)
