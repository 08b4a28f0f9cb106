"""Compares a value in a row with one that a call spelled out, as a database would."""

from __future__ import annotations

import json
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Final
from uuid import UUID

from denial_guard.model._redacted import is_redacted

#: A value or a truth that cannot be worked out here. SQL's NULL is None.
UNKNOWN: Final[Any] = type("Unknown", (), {"__repr__": lambda self: "UNKNOWN"})()

_TRUTHS = {"t": 1, "true": 1, "yes": 1, "on": 1, "1": 1, "f": 0, "false": 0, "no": 0, "off": 0, "0": 0}
_ISO_DATE = re.compile(r"\d{4}-\d\d[\d\-:T .+Z]*")
_NUMBERS = (int, float, Decimal)


def equal(left: Any, right: Any) -> Any:
    """True, False, None if either is NULL, or UNKNOWN."""
    if left is None or right is None:
        return None
    if type(left) is type(right) is int:
        return left == right
    pair = _alike(left, right)
    return UNKNOWN if pair is None else bool(pair[0] == pair[1])


def less(left: Any, right: Any) -> Any:
    if left is None or right is None:
        return None
    pair = _alike(left, right)
    if pair is None:
        return UNKNOWN
    if isinstance(pair[0], str):  # the order of text depends on a collation, but no collation reorders dates
        return pair[0] < pair[1] if all(_ISO_DATE.fullmatch(side) for side in pair) else UNKNOWN
    return pair[0] < pair[1] if isinstance(pair[0], Decimal | date | time | UUID) else UNKNOWN


def stored_as(given: Any, stored: Any) -> Any:
    """Whether writing `given` to a column could have left `stored` there: True, False or UNKNOWN."""
    if given is UNKNOWN:
        return UNKNOWN
    if given is None or stored is None:
        return given is stored
    verdict = equal(given, stored)
    if verdict is not False:
        return verdict
    if isinstance(given, str) and isinstance(stored, str):
        return given == stored.rstrip(" ")  # char(n) pads
    exact, kept = number(given), number(stored)
    if exact is None or kept is None or not isinstance(stored, _NUMBERS):
        return False
    if isinstance(stored, float):
        return abs(exact - kept) <= abs(exact) * Decimal("1e-6")
    return abs(exact - kept) * 2 <= Decimal(1).scaleb(int(kept.as_tuple().exponent))  # rounded to the column's scale


def number(value: Any) -> Decimal | None:
    if not isinstance(value, (*_NUMBERS, str)):
        return None
    try:
        found = Decimal(value if isinstance(value, int) else str(value))
    except ArithmeticError:
        return None
    return found if found.is_finite() else None


def _alike(left: Any, right: Any) -> tuple[Any, Any] | None:
    """The two as values of one type, if they can be."""
    if left is UNKNOWN or right is UNKNOWN or is_redacted(left) or is_redacted(right):
        return None
    if type(left) is type(right) is str:
        return left, right
    if isinstance(left, _NUMBERS) or isinstance(right, _NUMBERS):
        if isinstance(left, bool) or isinstance(right, bool):
            left, right = (_TRUTHS.get(side.lower()) if isinstance(side, str) else side for side in (left, right))
        pair = number(left), number(right)
        return None if None in pair else pair
    try:
        left, right = _as_type_of(left, right), _as_type_of(right, left)
    except ValueError:
        return None
    if isinstance(left, date) and isinstance(right, date):
        return _moments(left, right)
    return (left, right) if type(left) is type(right) else None


def _as_type_of(value: Any, other: Any) -> Any:
    if not isinstance(value, str):
        return value
    if isinstance(other, date | time):
        return (datetime if isinstance(other, date) else time).fromisoformat(value)
    if isinstance(other, dict | list):
        return json.loads(value)
    return UUID(value) if isinstance(other, UUID) else value


def _moments(left: date, right: date) -> tuple[datetime, datetime] | None:
    first, second = (side if isinstance(side, datetime) else datetime.combine(side, time()) for side in (left, right))
    if (first.tzinfo is None) == (second.tzinfo is None):
        return first, second
    # The connection's time zone is not known, so only a difference of more than a day is sure.
    first, second = first.replace(tzinfo=None), second.replace(tzinfo=None)
    return (first, second) if abs(first - second) > timedelta(days=1) else None
