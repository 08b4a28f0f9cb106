"""Rows in bulk, as "images" records hold them: a list of values, or the line that PostgreSQL prints for the row."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from denial_guard.ledger._values import decode, encode
from denial_guard.model._change import Bucket, Change, ChangeKind, Columns

#: A row as it is read back.
Image = str | Sequence[Any]

_FIELD = re.compile(r',("[^"]*(?:""[^"]*)*"|[^,]*)')


def fields_of(line: str) -> list[str | None]:
    return [
        field[1:-1].replace('""', '"').replace("\\\\", "\\") if field[:1] == '"' else field or None
        for field in _FIELD.findall(f",{line}")
    ]


def line_of(fields: Sequence[str | None]) -> str:
    return ",".join(
        "" if field is None else '"' + field.replace("\\", "\\\\").replace('"', '""') + '"' for field in fields
    )


def dump_rows(columns: Columns, before: Sequence[Image | None], after: Sequence[Image | None], *, blanked: bool) -> str:
    body: dict[str, Any] = {"columns": columns, "blanked": blanked, "before": before, "after": after}
    try:
        return json.dumps(body, separators=(",", ":"), allow_nan=False, check_circular=False, default=_tagged)
    except ValueError:  # an infinite number, which only the slow way can tag
        sides = {name: [_tagged(row and list(row)) for row in body[name]] for name in ("before", "after")}
        return json.dumps({**body, **sides}, separators=(",", ":"))


def load_rows(body: str) -> tuple[Columns, list[Image | None], list[Image | None], bool]:
    """The columns, the rows before and after, and whether anything in them was redacted."""
    data = json.loads(body, object_hook=lambda value: decode(value) if "$" in value else value)
    return Columns(*map(tuple, data["columns"])), data["before"], data["after"], data["blanked"]


def images_summary(summary: str) -> tuple[Bucket, int]:
    """What a record holds changes of, and how many."""
    data = json.loads(summary)
    source, collection, subject, kind = data["bucket"]
    return Bucket(source, collection, subject, ChangeKind(kind)), data["size"]


def holds_rows(body: str) -> bool:
    """Whether a record is for `load_rows`. Otherwise it is a list of changes like those of a call."""
    return body.startswith('{"columns"')


def changes_in(bucket: Bucket, body: str) -> Iterator[Change]:
    """Each change in a record. The values of a row that was stored as a line are text."""
    if not holds_rows(body):
        yield from (Change(**{**decode(change), "source": bucket.source}) for change in json.loads(body))
        return
    columns, befores, afters, _ = load_rows(body)
    for pair in zip(befores, afters, strict=True):
        before, after = named(columns.before, pair[0]) or None, named(columns.after, pair[1]) or None
        key = {name: (after or before or {}).get(name) for name in columns.key} or None
        exact = pair if str in map(type, pair) else None
        yield Change(bucket.kind, "row", bucket.source, bucket.collection, key, before, after, exact)


def named(names: Sequence[str], row: Image | None) -> dict[str, Any]:
    return {} if row is None else dict(zip(names, fields_of(row) if isinstance(row, str) else row, strict=False))


def _tagged(value: object) -> Any:
    return encode(value, lambda _, item: item)
