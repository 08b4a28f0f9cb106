"""A probe for any store that Python can list."""

from __future__ import annotations

import copy
import dataclasses
import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from denial_guard.model._change import Change, ChangeKind, Delta, Gap
from denial_guard.model._errors import UsageError, UsageTypeError, reraise_signal
from denial_guard.model._probe import Collection, Record

Rows = dict[Any, dict[str, Any]]

_SCALARS = frozenset({str, int, float, bool, bytes, type(None)})


class State:
    """Watches whatever `read()` returns: `{collection: {key: record}}`.

    A record is a mapping, a dataclass or another object with attributes; any other value is held as `{"value": ...}`.
    A change's `key` is the record's key as given. Every poll reads and compares the whole store.

    With `same_thread`, `read` runs in the thread of a sync tool, so it sees that thread's transaction and cannot be
    timed out. Pass False for a read over the network.
    """

    def __init__(
        self,
        read: Callable[[], Mapping[str, Mapping[Any, Any]]],
        *,
        shared: bool | None = None,
        name: str = "state",
        same_thread: bool = True,
    ) -> None:
        if not callable(read) or inspect.iscoroutinefunction(read):
            raise UsageTypeError(
                "State takes a plain (not async) function that returns {collection: {key: record}}, "
                "such as State(lambda: {'users': users})."
            )
        self.name = name
        self.shared = shared
        self.same_thread = same_thread
        self._read = read
        self._copy = {name: _snapshot(name, rows) for name, rows in self._store().items()}
        self._described: dict[str, Collection] = {}

    def poll(self) -> Delta:
        delta, store, fresh = Delta(), self._store(), {}
        for name in {**self._copy, **store}:
            old = self._copy.get(name, {})
            try:
                fresh[name] = _snapshot(name, store.get(name, {}), old)
            except Exception as error:
                reraise_signal(error)
                fresh[name] = old
                delta.gaps.append(Gap(self.name, f"it could not be copied ({type(error).__name__})", name))
            for change in self._compare(name, old, fresh[name]):
                delta.add(change)
                self._described.pop(name, None)
        self._copy = {name: rows for name, rows in fresh.items() if name in store}
        return delta

    def collections(self) -> Iterator[Collection]:
        for name, rows in self._copy.items():
            if name not in self._described:
                columns = tuple(dict.fromkeys(column for row in rows.values() for column in row))
                self._described[name] = Collection(name, columns=columns, count=len(rows))
            yield self._described[name]

    def records(self, collection: str, *, matching: str | None = None, limit: int) -> Iterator[Record]:
        wanted = None if matching is None else matching.casefold()
        found = (
            Record(key, row)
            for key, row in self._copy.get(collection, {}).items()
            if wanted is None or any(str(value).casefold() == wanted for value in (key, *row.values()))
        )
        return itertools.islice(found, limit)

    def close(self) -> None:
        self._described.clear()

    def _store(self) -> dict[str, Any]:
        store = self._read()
        if not isinstance(store, Mapping):
            raise UsageError(
                f"State's function must return {{collection: {{key: record}}}}, not {type(store).__name__}."
            )
        return {str(name): rows for name, rows in list(store.items())}

    def _compare(self, collection: str, old: Rows, new: Rows) -> Iterator[Change]:
        for key, before in old.items():
            if key not in new:
                yield Change(ChangeKind.DELETED, "row", self.name, collection, key, before, None)
        for key, after in new.items():
            if key not in old:
                yield Change(ChangeKind.CREATED, "row", self.name, collection, key, None, after)
            elif old[key] is not after:
                yield Change(ChangeKind.UPDATED, "row", self.name, collection, key, old[key], after)

    def __repr__(self) -> str:
        return f"State(name={self.name!r})"


def _snapshot(name: str, rows: object, previous: Rows | None = None) -> Rows:
    """A private copy of a collection. A record that has not changed keeps its previous copy, the very object."""
    if not isinstance(rows, Mapping):
        raise UsageError(
            f"The collection {name!r} must be a mapping of key to record, not {type(rows).__name__}. "
            "For a list, use {record['id']: record for record in records}."
        )
    copies = {}
    for key, record in list(rows.items()):
        fields = _fields(record)
        old = previous.get(key) if previous else None
        copies[key] = old if old is not None and _same(old, fields) else copy.deepcopy(fields)
    return copies


def _fields(record: Any) -> dict[str, Any]:
    if isinstance(record, Mapping):
        return dict(record)
    if isinstance(record, tuple) and hasattr(record, "_asdict"):
        return dict(record._asdict())
    if dataclasses.is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    attributes = {name: value for name, value in getattr(record, "__dict__", {}).items() if not name.startswith("_")}
    return attributes or {"value": record}


def _same(old: Any, new: Any) -> bool:
    """Equality that tells 1 from True, takes NaN for itself, and looks inside objects with no `==` of their own."""
    if type(old) is not type(new):
        return False
    if type(old) in _SCALARS:
        return bool(old == new or (old != old and new != new))
    if isinstance(old, Mapping):
        return old.keys() == new.keys() and all(_same(value, new[key]) for key, value in old.items())
    if isinstance(old, list | tuple):
        return len(old) == len(new) and all(map(_same, old, new))
    if old is not new and inspect.getattr_static(old, "__eq__") is object.__eq__ and hasattr(old, "__dict__"):
        return _same(vars(old), vars(new))
    return old is new or bool(old == new)
