"""The grades of attribution, and what every way of reaching one shares."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any

from denial_guard.model._change import Change
from denial_guard.model._conventions import Conventions


class Tie(IntEnum):
    #: Nothing links the change to the call. It cannot convict.
    NONE = 0
    #: The call's verb and target match. It refutes a denial, but not a count or an "only".
    LOOSE = 1
    #: The change is the call's.
    EXACT = 2


Row = Mapping[str, Any]

#: Columns that a write may set in passing. It is wider than `Conventions`, whose columns no reply need mention.
_STAMP = re.compile(r".*(?:updated|modified|changed|edited).*|(?:\w+_)?(?:version|revision|etag|tsv|vector)")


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


def needing_a_cause(change: Change, conventions: Conventions) -> set[str]:
    """Of the changed columns of a row, those that a call has to account for before the change is its own."""
    columns = changed_columns(change)
    meant = {str(column).lower() for column in conventions.columns_changed(change)}
    return {column for column in columns & meant if not _STAMP.fullmatch(column)} or columns


def _differ(old: Any, new: Any) -> bool:
    return bool(old != new and (old == old or new == new))  # NaN is not equal to itself
