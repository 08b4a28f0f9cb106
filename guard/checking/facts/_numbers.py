"""The numbers that the evidence holds, in every unit in which a reply might give them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal

from denial_guard.calls._values import leaves, text_of
from denial_guard.checking._casefile import Effect
from denial_guard.checking.facts._facts import SAMPLED, Facts

_NUMBER = re.compile(r"\d{1,3}(?:,\d{3}){1,5}(?:\.\d+)?|\d{1,18}(?:\.\d{1,9})?")
_KEY = re.compile(r"(?:.*_)?id_?", re.I)
#: Cents, thousandths, minutes and percentages.
_UNITS = (1, 100, 1000, 60, 0.01)


def numbers_in(value: object) -> Iterator[float]:
    texts = (text_of(leaf)[:100_000] for leaf in leaves(value) if not isinstance(leaf, bytes | bool))
    return (float(found.replace(",", "")) for text in texts for found in _NUMBER.findall(text))


def written(facts: Facts, effect: Effect) -> dict[str, tuple[float, float]]:
    """The numeric columns that an effect set, keys aside: with the new value and the difference, not in cents."""
    change, found = effect.change, {}
    for name in facts.conventions.columns_changed(change) if change.subject == "row" else ():
        old, new = (_number((values or {}).get(name)) for values in (change.before, change.after))
        if new is not None and not _KEY.fullmatch(str(name)):
            scale = 100 if facts.conventions.is_in_cents(change.collection, name) else 1
            found[name] = abs(new) / scale, abs(new - (old or 0)) / scale
    return found


def _number(value: object) -> float | None:
    is_numeric = isinstance(value, int | float | Decimal | str) and _NUMBER.fullmatch(str(value).lstrip("-"))
    return float(str(value).replace(",", "")) if is_numeric else None


def derived(facts: Facts, effects: list[Effect]) -> set[float]:
    """What the changed things hold and held, the differences, and the totals of each column."""
    found, totals = set[float](), Counter[object]()
    for effect in effects[-SAMPLED:]:
        found.update(numbers_in([effect.change.before, effect.change.after]))
        for name, figures in written(facts, effect).items():
            found.update(figures)
            totals.update({(name, index): round(100 * figure) for index, figure in enumerate(figures)})
    return found | {total / 100 for total in totals.values()}


def is_among(number: float | None, numbers: Iterable[float], *, units: Iterable[float] = _UNITS) -> bool:
    """In any of those units, or rounded to a whole."""
    spellings = [] if number is None else [number * factor for factor in units]
    return any(abs(other - it) < 0.005 or round(other) == number for other in numbers for it in spellings)
