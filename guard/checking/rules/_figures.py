"""Comparing a number or a literal in a reply with stored values, which may spell it differently."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import combinations

from denial_guard.checking.claims._claim import Term
from denial_guard.checking.claims._words import stems
from denial_guard.model._change import Change
from denial_guard.rendering._export import text_of

_LONGEST = 20_000
_LARGEST = 10**18
_NUMBER = re.compile(r"\d{1,18}(?:\.\d{1,9})?")
_GROUPED = re.compile(r"(?<=\d)[,_](?=\d{3}\b)")
_TIME = re.compile(r"(\d{1,2}):(\d\d)(?:[ap]m)?")
_DAY = re.compile(r"\d\d-\d\d")
# Cents, per cent, thousands, minutes, hours and binary units.
_SCALES = (100, 0.01, 1_000, 0.001, 60, 1 / 60, 3_600, 1_024, 1_024**2, 1e6)


def numbers_in(values: Iterable[object]) -> set[float]:
    texts = (text_of(value)[:_LONGEST] for value in values)
    return {
        float(match) for text in texts for form in {text, _GROUPED.sub("", text)} for match in _NUMBER.findall(form)
    }


def is_among(number: float, known: set[float]) -> bool:
    """Whether it is one of the known numbers, rounded or in another unit."""
    rounded = any(abs(number - value) < 0.006 or (number % 1 == 0 and round(value) == number) for value in known)
    scaled = (round(number * scale, 9) for scale in _SCALES)
    return rounded or any(other in known and (other % 1 or max(other, number) >= 120) for other in scaled)


def is_written(term: Term, text: str) -> bool:
    """Whether a text, in lower case, holds the term. Where its spelling is uncertain, it may."""
    if term.number is not None:
        known = numbers_in([text])
        return is_among(term.number, known) or (term.number < 12 and f"{term.number + 12:g}:" in text)
    if term.text.lstrip("#") in text:
        return True
    return _is_written_otherwise(term, text)


def _is_written_otherwise(term: Term, text: str) -> bool:
    """Flags, times, dates, versions, phone numbers and phrases each have other spellings."""
    if term.text in ("true", "false"):
        return ("true" if term.text == "false" else "false") not in text
    if time := _TIME.fullmatch(term.text):
        return ":" not in text or any(f"{int(time[1]) + shift}:{time[2]}" in text for shift in (0, 12))
    if _DAY.fullmatch(term.text):
        return not re.search(r"\d{4}-\d\d-\d\d", text)
    if re.fullmatch(r"v?[\d.-]+", term.text):
        return term.text.lstrip("v") in text or re.sub(r"\D", "", term.text) in re.sub(r"[ ().-]", "", text)
    if term.text[0].isdigit():  # a size, an hour or an ordinal
        return all(is_written(Term("", "number", number), text) for number in numbers_in([term.text]))
    if not numbers_in([term.text]) <= numbers_in([text]):
        return False
    words = set(stems(text[:_LONGEST]))
    return sum(word in words for word in term.stems) >= 0.8 * len(term.stems)


def derived(changes: Sequence[Change]) -> set[float]:
    """What can be worked out from changed rows: differences, percentages, products and each column's total."""
    found: set[float] = set()
    totals: defaultdict[tuple[str, str], float] = defaultdict(float)
    gains: defaultdict[tuple[str, str], float] = defaultdict(float)
    for change in (change for change in changes if change.subject == "row"):
        before, after = change.before or {}, change.after or change.before or {}
        figures = {name: figure for name, value in after.items() if (figure := _as_number(value)) is not None}
        for name, new in figures.items():
            column, old = (change.collection, name), _as_number(before.get(name)) or 0
            totals[column] += new
            gains[column] = gains[column] + new - old
            if old and new != old:
                found.update((abs(new - old), abs(new - old) / old * 100))
        measures = [figure for name, figure in figures.items() if not str(name).endswith("id")][:6]
        found.update(map(math.prod, combinations(measures, 2)))
        for name, value in after.items():
            found.update(_list_totals(value, before.get(name)))
    return found | {abs(total) for total in (*totals.values(), *gains.values())}


def _list_totals(items: object, before: object) -> Iterator[float]:
    """The totals of the fields in a list of records, and of the records that are new in it."""
    if not isinstance(items, list):
        return
    records = [item for item in items[:200] if isinstance(item, dict)]
    added = [record for record in records if not isinstance(before, list) or record not in before]
    for chosen in (records, added):
        for name in {name for record in chosen for name in record}:
            yield abs(sum(_as_number(record.get(name)) or 0 for record in chosen))


def _as_number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return None
    is_nan = value != value
    return None if is_nan or not -_LARGEST <= value <= _LARGEST else float(value)
