"""The numbers that the evidence holds, in every unit in which a reply might give them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal

from denial_guard.calls._values import leaves
from denial_guard.checking._casefile import Effect
from denial_guard.checking.facts._facts import Facts

_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,18}(?:\.\d{1,9})?")
_MAX_TEXT = 100_000


def number_of(value: object) -> float | None:
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return float(value) if abs(value) < 1e18 else None
    return float(value.replace(",", "")) if isinstance(value, str) and _NUMBER.fullmatch(value) else None


def numbers_in(value: object) -> Iterator[float]:
    for leaf in leaves(value):
        if (number := number_of(leaf)) is not None:
            yield abs(number)
        elif not isinstance(leaf, bytes):
            yield from (float(found.replace(",", "")) for found in _NUMBER.findall(str(leaf)[:_MAX_TEXT]))


def written(facts: Facts, effect: Effect) -> dict[str, tuple[float | None, float]]:
    """The numeric columns that an effect set, keys aside: each with its old and its new value."""
    change = effect.change
    before, after = change.before or {}, change.after or {}
    columns = facts.conventions.columns_changed(change) if change.subject == "row" else []
    values = {name: number_of(after.get(name)) for name in columns if not re.search(r"(?:^|_)id_?$", str(name), re.I)}
    return {name: (number_of(before.get(name)), new) for name, new in values.items() if new is not None}


def derived(facts: Facts, effects: Iterable[Effect]) -> set[float]:
    """What the changed things hold and held, the differences, and the totals of each column."""
    found: set[float] = set()
    totals: dict[tuple[str, bool], float] = {}
    for effect in effects:
        found.update(numbers_in([effect.change.before, effect.change.after]))
        for name, (old, new) in written(facts, effect).items():
            found.add(abs(new - (old or 0)))
            totals[name, False] = totals.get((name, False), 0) + new
            totals[name, True] = totals.get((name, True), 0) + new - (old or 0)
    return found | set(map(abs, totals.values()))


def is_among(number: float, numbers: Iterable[float]) -> bool:
    """Allowing for cents, thousandths, minutes and percentages, and for rounding to a whole."""
    spellings = [number * factor for factor in (1, 100, 1000, 60, 0.01)]
    return any(abs(other - spelling) < 0.005 or round(other) == number for other in numbers for spelling in spellings)
