"""Changes as records hold them, with the redacted values taken out."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Mapping
from typing import Any

from denial_guard.ledger._images import Image, dump_rows, line_of, named
from denial_guard.ledger._redaction import Redactor
from denial_guard.model._change import Batch, Change, Columns
from denial_guard.model._errors import reraise_signal
from denial_guard.model._redacted import REDACTED_CHANGED, is_redacted
from denial_guard.rendering._passwords import passwords_in

Data = dict[str, Any]

MAX_BODY = 64_000_000
#: A record of images is split until it is under this size, or holds one change.
_MAX_IMAGES = 1_000_000

log = logging.getLogger("denial_guard")


def encode_change(redactor: Redactor, change: Change) -> Data:
    table = change.collection if change.subject == "row" else None
    key, before, after = (redactor.row(table, part) for part in (change.key, change.before, change.after))
    if change.before and change.after:
        _mark_changed(change.before, change.after, before, after)
    place = {"source": change.source, "collection": change.collection, "subject": change.subject}
    return {"kind": change.kind, **place, "key": key, "before": before, "after": after}


def encode_exact(redactor: Redactor, change: Change) -> Any:
    if change.subject != "row" or change._exact is None:
        return redactor.row(None, change._exact)
    lines = [_text(line) for line in change._exact]
    if not (redactor.active or any(passwords_in(line or "") for line in lines)):
        return lines
    columns = Columns(tuple(change.before or ()), tuple(change.after or ()), ())
    return _redacted(redactor, change.collection, columns, *lines)


def image_bodies(redactor: Redactor, read: Callable[[], Batch]) -> list[tuple[int, str]]:
    """The records of one spooled batch, each with its number of changes."""
    try:
        return _bodies(redactor.scratch(), read())
    except Exception as error:  # the call's counts show that these are missing
        reraise_signal(error)
        log.error("Some changes could not be kept in the ledger: %s.", type(error).__name__)
        return []


def _bodies(redactor: Redactor, batch: Batch) -> list[tuple[int, str]]:
    bucket, columns, items = batch
    body = _changes(redactor, items) if columns is None else _rows(redactor, bucket.collection, columns, items)
    if len(body) <= _MAX_IMAGES or len(items) == 1:
        return [(len(items), body)] if len(body) <= MAX_BODY else []
    step = max(len(items) * _MAX_IMAGES // (2 * len(body)), 1)
    parts = (batch._replace(items=items[start : start + step]) for start in range(0, len(items), step))
    return [piece for part in parts for piece in _bodies(redactor, part)]


def _changes(redactor: Redactor, changes: list[Change]) -> str:
    redactor.learn_changes(changes)
    encoded = [{**encode_change(redactor, change), "_exact": encode_exact(redactor, change)} for change in changes]
    return json.dumps(encoded, separators=(",", ":"))


def _rows(redactor: Redactor, table: str, columns: Columns, pairs: list[Any]) -> str:
    before, after = (list(map(_text, side) if bytes in map(type, side) else side) for side in zip(*pairs, strict=True))
    body = dump_rows(columns, before, after, blanked=False)
    if not (redactor.active or passwords_in(body)):
        return body
    for old, new in zip(before, after, strict=True):
        redactor.learn_row(table, named(columns.before, old))
        redactor.learn_row(table, named(columns.after, new))
    redacted = (_redacted(redactor, table, columns, *pair) for pair in zip(before, after, strict=True))
    olds, news = map(list, zip(*redacted, strict=True))
    return dump_rows(columns, olds, news, blanked=(olds, news) != (before, after))


def _redacted(redactor: Redactor, table: str, columns: Columns, old: Image | None, new: Image | None) -> list[Any]:
    before = old and redactor.image(table, columns.before, old)
    after = new and redactor.image(table, columns.after, new)
    if not (old and new) or after == new:
        return [before, after]
    values = named(columns.after, after)
    _mark_changed(named(columns.before, old), named(columns.after, new), named(columns.before, before), values)
    return [before, line_of(list(values.values())) if isinstance(new, str) else list(values.values())]


def _mark_changed(was: Mapping[str, Any], now: Mapping[str, Any], before: Data, after: Data) -> None:
    """Keep an update of a redacted value in sight."""
    for name, new in after.items():
        if new == before.get(name) and is_redacted(new) and was.get(name) != now.get(name):
            after[name] = REDACTED_CHANGED


def _text(row: Any) -> Any:
    return row.decode() if isinstance(row, bytes) else row
