"""Keeps a statement of a thousand rows from being compared, row by row, with each of a thousand changes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from denial_guard.model._redacted import is_redacted
from denial_guard.recording.attribution._tie import Row

T = TypeVar("T")


class Shortlist(Generic[T]):
    """Items that each require some values of a row, indexed by the column that best tells them apart."""

    def __init__(self, items: Sequence[tuple[T, Row]]) -> None:
        self.all = [item for item, _ in items]
        self._column = ""
        self._index: dict[Any, list[T]] = {}
        for column in items[0][1] if items else ():
            keys = [_key(required.get(column)) for _, required in items]
            if None not in keys and len(set(map(type, keys))) == 1 and len(set(keys)) > len(self._index):
                self._column, self._index = column, defaultdict(list)
                for key, item in zip(keys, self.all, strict=True):
                    self._index[key].append(item)

    def for_row(self, row: Row) -> list[T]:
        key = _key(row.get(self._column))
        comparable = self._index and type(key) is type(next(iter(self._index)))
        return self._index.get(key, []) if comparable else self.all


def _key(value: Any) -> int | str | None:
    if type(value) is str and not is_redacted(value):
        return value.rstrip(" ")
    return value if type(value) is int else None
