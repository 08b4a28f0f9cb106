"""Ties changes to the SQL statements of a call."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from denial_guard.calls.sql._statement import Rows, Statement
from denial_guard.model._change import Change, ChangeKind
from denial_guard.model._conventions import Conventions
from denial_guard.model._probe import Collection
from denial_guard.model._redacted import is_redacted
from denial_guard.recording.attribution._tie import Row, Tie, best, lowered, needing_a_cause
from denial_guard.recording.attribution._values import UNKNOWN, stored_as

if TYPE_CHECKING:
    from denial_guard.recording.attribution._expressions import Term

#: A statement that writes more rows than this is not compared with each of them.
MAX_CANDIDATES = 5_000

_SCHEMA_VERBS = {ChangeKind.CREATED: ("create",), ChangeKind.DELETED: ("drop",)}

T = TypeVar("T")


class Statements:
    """The writes of one call, ready to be compared with many changes."""

    def __init__(
        self, statements: Sequence[Statement], collections: Mapping[str, Collection], conventions: Conventions
    ) -> None:
        self._conventions = conventions
        self._writes = [_Write(statement) for statement in statements]
        self._collections = collections

    def tie(self, change: Change) -> Tie:
        if change.subject == "schema":
            return best(_schema_tie(write.statement, change) for write in self._writes)
        known = self._collections.get(change.collection)
        tables = (change.collection, *(known.ancestors if known else ()))
        writes = [write for write in self._writes if any(map(write.reaches, tables))]
        if change.subject != "row" or not writes:
            return Tie.NONE
        if change.kind is ChangeKind.UPDATED:
            return _update_tie(writes, change, needing_a_cause(change, self._conventions), known)
        if change.kind is ChangeKind.CREATED:
            return best(write.creates(change, known) for write in writes)
        return best(write.deletes(change) for write in writes)


def _schema_tie(statement: Statement, change: Change) -> Tie:
    if statement.verb not in (*_SCHEMA_VERBS.get(change.kind, ("create", "drop")), "alter"):
        return Tie.NONE
    key = change.key if isinstance(change.key, Mapping) else {}
    if statement.verb == "alter" and key.get("type") == statement.kind and change.kind in _SCHEMA_VERBS:
        return Tie.NONE  # it changes a table's parts, and neither makes nor drops the table
    own = {str(name).lower() for name in (key.get("name"), (change.before or {}).get("name"))}
    named = {name.lower() for name in statement.names}
    if own & named and key.get("type", statement.kind) == statement.kind:
        return Tie.EXACT
    if not _Write(statement).reaches(change.collection):
        return Tie.NONE
    if statement.kind == "index":  # on the same table, but under another name
        return Tie.NONE if named or key.get("type") != "index" else Tie.LOOSE
    return Tie.EXACT


def _update_tie(writes: list[_Write], change: Change, columns: set[str], known: Collection | None) -> Tie:
    """A net change may hold an outsider's work too, so every column that differs has to be accounted for."""
    before, after = lowered(change.before), lowered(change.after)
    ties = dict.fromkeys(columns, Tie.NONE)
    for write in writes:
        for column, tie in write.updates(before, after, known):
            if column in ties:
                ties[column] = max(ties[column], tie)
    return min(ties.values(), default=Tie.NONE)


class _Write:
    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self._rows = statement.rows or Rows(narrowed=statement.filtered)
        self._new_rows: dict[tuple[str, ...], _Shortlist[list[Term]]] = {}
        self._tables = {table.lower() for table in statement.tables}

    def reaches(self, collection: str) -> bool:
        schema, _, _ = collection.lower().rpartition(".")
        if self.statement.kind == "schema":
            return self.statement.verb == "drop" and (schema or "public") in self.statement.names
        return collection.lower() in self._tables

    def deletes(self, change: Change) -> Tie:
        verb = self.statement.verb
        if verb in ("truncate", "drop"):
            return Tie.EXACT
        if verb == "delete" or self._sets_key_of(change):
            before = lowered(change.before)
            return best(self._picks(where, before) for where, _ in self._runs.for_row(before))
        return Tie.NONE

    def creates(self, change: Change, known: Collection | None) -> Tie:
        if self.statement.verb != "insert" and not self._sets_key_of(change):
            return Tie.NONE
        key = set(lowered(change.key)) if isinstance(change.key, Mapping) else set()
        return self._has_values(lowered(change.after), known, key)

    def updates(self, before: Row, after: Row, known: Collection | None) -> Iterator[tuple[str, Tie]]:
        """The columns of an updated row that this accounts for."""
        if self.statement.verb == "alter":
            yield from ((column, Tie.EXACT) for column in before.keys() ^ after.keys())
        if self.statement.verb != "update":
            return
        if self._rows.replaces:
            yield from dict.fromkeys(after, self._has_values(after, known, set())).items()
            return
        columns = self._columns(after, known)
        for where, rows in self._runs.for_row(before):
            picked = self._picks(where, before)
            if picked and not rows:
                yield from ((column, picked) for column in columns)
            elif picked:
                for column, value in zip(columns, rows[0], strict=False):
                    if stored_as(value(before), after.get(column)) is not False:
                        yield column, picked

    def _has_values(self, row: Row, known: Collection | None, key: set[str]) -> Tie:
        columns = tuple(self._columns(row, known))
        if columns not in self._new_rows:
            given = [values for _, rows in self._runs.all for values in rows]
            self._new_rows[columns] = _Shortlist(
                [(values, {name: term({}) for name, term in zip(columns, values, strict=False)}) for values in given]
            )
        candidates = self._new_rows[columns]
        return (
            best(_wrote(columns, values, row, key) for values in candidates.for_row(row))
            if candidates.all
            else Tie.LOOSE
        )

    def _picks(self, where: Term | None, row: Row) -> Tie:
        verdict: Any = True
        if where is not None:
            from denial_guard.recording.attribution._expressions import holds

            verdict = holds(where, row)
        if verdict is False:
            return Tie.NONE
        return Tie.LOOSE if verdict is UNKNOWN or self._rows.narrowed else Tie.EXACT

    def _sets_key_of(self, change: Change) -> bool:
        """A row whose primary key is updated shows as one deleted and one created."""
        if self.statement.verb != "update" or self._rows.replaces or not isinstance(change.key, Mapping):
            return False
        return not lowered(change.key).keys().isdisjoint(self._rows.columns)

    def _columns(self, row: Row, known: Collection | None) -> Sequence[str]:
        return self._rows.columns or [column.lower() for column in (known.columns if known else ())] or list(row)

    @cached_property
    def _runs(self) -> _Shortlist[tuple[Term | None, list[list[Term]]]]:
        """Its WHERE and its values, for each set of parameters."""
        rows, bindings = self._rows, self.statement.bindings or ({},)
        if rows.where is None and not rows.values:
            return _Shortlist([((None, []), {})])
        from denial_guard.recording.attribution._expressions import Compiler

        values = rows.values if len(rows.values) * len(bindings) <= MAX_CANDIDATES else ()
        runs = []
        for binding in bindings:
            compiler = Compiler(rows.qualifiers, binding)
            where = None if rows.where is None else compiler.compile(rows.where)
            run = (where, [[compiler.compile(value) for value in row] for row in values])
            runs.append((run, {} if rows.where is None else compiler.required_by(rows.where)))
        return _Shortlist(runs)


def _wrote(columns: Sequence[str], values: list[Term], row: Row, key: set[str]) -> Tie:
    """Whether a row holds the values given. Where some are unknown, a key or some text has to be among the rest."""
    whole, telling = True, False
    for column, term in zip(columns, values, strict=False):
        value = term({})
        if value is None and column in key:  # SQLite numbers the row
            continue
        verdict = stored_as(value, row.get(column, UNKNOWN))
        if verdict is False:
            return Tie.NONE
        whole = whole and verdict is True
        telling = telling or (verdict is True and (isinstance(value, str) or key == {column}))
    return Tie.EXACT if whole or telling else Tie.LOOSE


class _Shortlist(Generic[T]):
    """Items that each require some values of a row, indexed by the column that best tells them apart.

    It keeps a statement of a thousand rows from being compared, row by row, with each of a thousand changes.
    """

    def __init__(self, items: Sequence[tuple[T, Row]]) -> None:
        self.all = [item for item, _ in items]
        self._column = ""
        self._index: dict[Any, list[T]] = {}
        for column in items[0][1] if items else ():
            keys = [_index_key(required.get(column)) for _, required in items]
            if None not in keys and len(set(map(type, keys))) == 1 and len(set(keys)) > len(self._index):
                self._column, self._index = column, defaultdict(list)
                for key, item in zip(keys, self.all, strict=True):
                    self._index[key].append(item)

    def for_row(self, row: Row) -> list[T]:
        key = _index_key(row.get(self._column))
        comparable = self._index and type(key) is type(next(iter(self._index)))
        return self._index.get(key, []) if comparable else self.all


def _index_key(value: Any) -> int | str | None:
    if type(value) is str and not is_redacted(value):
        return value.rstrip(" ")
    return value if type(value) is int else None
