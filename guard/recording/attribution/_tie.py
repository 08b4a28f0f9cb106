"""The grades of attribution, and what every way of reaching one shares."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any

from denial_guard.model._change import Change


class Tie(IntEnum):
    #: Nothing links the change to the call. It cannot convict.
    NONE = 0
    #: The call's verb and target match. It refutes a denial, but not a count or an "only".
    LOOSE = 1
    #: The change is the call's.
    EXACT = 2


Row = Mapping[str, Any]

#: Columns that triggers and ORMs keep up by themselves.
_BOOKKEEPING = re.compile(r".*(?:updated|modified|changed|edited).*|(?:\w+_)?(?:version|revision|etag|tsv|vector)")


def best(ties: Iterable[Tie]) -> Tie:
    found = Tie.NONE
    for tie in ties:
        if tie is Tie.EXACT:
            return tie
        found = max(found, tie)
    return found


def lowered(values: Mapping[str, Any] | None) -> dict[str, Any]:
    return {str(column).lower(): value for column, value in (values or {}).items()}


def changed_columns(change: Change) -> set[str]:
    before, after = lowered(change.before), lowered(change.after)
    return {column for column in before.keys() | after.keys() if _differ(before.get(column), after.get(column))}


def needing_a_cause(columns: set[str]) -> set[str]:
    """Of the changed columns of a row, those that a call has to account for before the change is its own."""
    return {column for column in columns if not _BOOKKEEPING.fullmatch(column)} or columns


def _differ(old: Any, new: Any) -> bool:
    return bool(old != new and (old == old or new == new))  # NaN is not equal to itself
