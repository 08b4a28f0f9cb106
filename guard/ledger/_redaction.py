"""Keeps named columns, the passwords of connection strings, and what secret files hold, out of the ledger."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import partial
from pathlib import PurePath
from typing import Any
from uuid import UUID

from denial_guard.ledger._file_secrets import FileSecrets, names_a_secret_file
from denial_guard.ledger._images import Image, fields_of, line_of
from denial_guard.ledger._secrets import Secrets
from denial_guard.ledger._values import decode, encode
from denial_guard.model._call import Call
from denial_guard.model._change import Change
from denial_guard.model._errors import reraise_signal
from denial_guard.model._redacted import REDACTED
from denial_guard.recording._sources import Source
from denial_guard.rendering._export import text_of
from denial_guard.rendering._passwords import Span, blank, merged, passwords_in

#: How many rows of a table are read at the start, to learn values that a tool may read without changing them.
MAX_ROWS_LEARNED = 10_000


class Redactor:
    """Encodes values with every secret replaced. It first has to `learn` the secrets, to find them where they recur."""

    def __init__(self, names: Iterable[str], files: FileSecrets | None = None) -> None:
        self._files = files or FileSecrets()
        #: Pairs of a table, or "" for any, and a column.
        self._rules = {(table, column) for table, _, column in (name.lower().rpartition(".") for name in names)}
        self._columns = frozenset(column for _, column in self._rules)
        self._secrets = Secrets()
        self._inherited: tuple[Secrets, ...] = ()
        #: Grows with each value that is replaced, which tells that from text that only looks so.
        self.blanked = 0
        columns = "|".join(map(re.escape, sorted(self._columns)))
        self._member = re.compile(rf'"(?:{columns})\\?" ?:', re.I)
        self._assignment = re.compile(
            rf"""\b(?:{columns})["'`]?\s*(?:=|:|\blike\b)\s*(?:'((?:[^']|'')+)'|"([^"]+)"|(\d[\d.-]*\d))""", re.I
        )

    @property
    def active(self) -> bool:
        return bool(self._rules)

    def learn_store(self, sources: Iterable[Source]) -> list[str]:
        """Learn the values that the stores hold now. Returns each "table.column" that none of them has."""
        unmatched = {rule for rule in self._rules if rule[0]}
        for source in sources if self.active else ():
            for collection in source.collections() or ():
                present = {column.lower() for column in collection.columns}
                unmatched -= {rule for rule in unmatched if _is_table(rule[0], collection.name) and rule[1] in present}
                if present & self._columns_of(collection.name):
                    for record in source.records(collection.name, None, MAX_ROWS_LEARNED) or ():
                        self.learn_row(collection.name, record.values)
        return sorted(".".join(rule) for rule in unmatched)

    def may_miss_secrets_in(self, arguments: object) -> bool:
        """Until a call's changes are seen, nobody knows what it puts in a redacted column or a secret file."""
        self._files.catch_up()
        return self.active or bool(self._files.everything) or any(map(names_a_secret_file, _texts(arguments)))

    def learn_call(self, call: Call) -> None:
        self._files.catch_up()
        for sighting in call._sightings if self.active else ():
            self.learn_changes(sighting.delta.changes)
        try:
            self.learn((call.arguments, call.result))
            if any(map(names_a_secret_file, _texts(call.arguments))):
                for text in _texts((call.arguments, call.result, call.error)):
                    self._files.learn(text)
        except Exception as error:  # what cannot be encoded here is not stored either
            reraise_signal(error)

    def learn_changes(self, changes: Iterable[Change]) -> None:
        for change in changes:
            if change.subject == "row":
                self.learn_row(change.collection, change.before)
                self.learn_row(change.collection, change.after)

    def learn(self, value: object) -> None:
        """Learn what a value holds under the name of a redacted column, as a key or as in `ssn = '...'`."""
        self._files.catch_up()
        if self.active:
            encode(value, partial(self._note, self._columns))

    def scratch(self) -> Redactor:
        """One that knows the same, and whose learning does not crowd out what this one knows."""
        other = copy.copy(self)
        other._secrets, other._inherited = Secrets(), (self._secrets,)
        return other

    def value(self, value: object) -> Any:
        """An argument, a result or a text, encoded."""
        return encode(value, self._screen_value)

    def row(self, table: str | None, values: object) -> Any:
        """The key or the values of a change, encoded. Numbers in its other columns stay: they are mostly ids."""
        return encode(values, self._screen_file if table is None else partial(self._screen, self._columns_of(table)))

    def plain_row(self, table: str, values: Any) -> Any:
        """A row's values as they would be read back."""
        self.learn_row(table, values)
        return decode(self.row(table, values))

    def image(self, table: str, names: Sequence[str], row: Image) -> Image:
        """A row in bulk form, not encoded. In a line, JSON is text, and goes whole if it has a redacted member."""
        columns, is_line = self._columns_of(table), isinstance(row, str)
        values = fields_of(row) if isinstance(row, str) else list(row)
        screened = [
            REDACTED if is_line and columns and self._member.search(value or "") else self._screen(columns, name, value)
            for name, value in zip(names, values, strict=False)
        ]
        self.blanked += screened != values
        return row if screened == values else line_of(screened) if is_line else screened

    def spans_in(self, text: str) -> list[Span]:
        return self._spans(text, self._files.everything)

    def _spans(self, text: str, *more: Secrets) -> list[Span]:
        known = (span for secrets in (self._secrets, *self._inherited, *more) for span in secrets.spans_in(text))
        return merged([*passwords_in(text), *known])

    def _columns_of(self, collection: str) -> frozenset[str]:
        return frozenset(column for table, column in self._rules if not table or _is_table(table, collection))

    def learn_row(self, collection: str, values: Mapping[str, Any] | None) -> None:
        if columns := self._columns_of(collection):
            encode(values, partial(self._note, columns))

    def _note(self, columns: frozenset[str], name: str | None, value: Any) -> Any:
        if name is not None and name.lower() in columns:
            self._secrets.add(value)
        elif isinstance(value, str):
            for match in self._assignment.finditer(value):
                self._secrets.add(match[1] or match[2] or match[3])
        return value

    def _screen(self, columns: frozenset[str], name: str | None, value: Any, *more: Secrets) -> Any:
        if columns and name is not None and value is not None and name.lower() in columns:
            self.blanked += 1
            return REDACTED
        if isinstance(value, str) and (spans := self._spans(value, *more)):
            self.blanked += 1
            return blank(value, spans)
        return value

    def _screen_file(self, name: str | None, value: Any) -> Any:
        return self._screen(frozenset(), name, value, *[self._files.values] * (name == "text"))

    def _screen_value(self, name: str | None, value: Any) -> Any:
        if isinstance(value, bytes | bytearray | memoryview):
            text = bytes(value).decode(errors="replace")
        elif self.active and isinstance(value, int | float | Decimal | date | UUID | PurePath):
            text = text_of(value)
        else:
            text = ""
        if text and self.spans_in(text):
            return REDACTED
        return self._screen(self._columns, name, value, self._files.everything)


def _texts(value: object) -> list[str]:
    found = []

    def note(_: str | None, item: Any) -> Any:
        if isinstance(item, str | bytes | PurePath):
            found.append(item.decode(errors="replace") if isinstance(item, bytes) else str(item))
        return item

    encode(value, note)
    return found


def _is_table(name: str, collection: str) -> bool:
    """A bare name covers that table in every schema, and a table of the default schema has a bare name."""
    collection = collection.lower()
    return collection == name or collection.endswith(f".{name}") or name.endswith(f".{collection}")
