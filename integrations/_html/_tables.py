"""Changes as the page shows them: rows in tables, files as lines."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from denial_guard.model._change import Bucket, Change, ChangeKind, bucket_of
from denial_guard.rendering._diffs import changed_columns, diff, headline, show
from denial_guard.rendering._masking import shorten

_MAX_ROWS = 50
_MAX_FILES = 20
_MAX_CELL = 300
_TABULAR = ("row", "git")
_PARTICIPLES = {"created": "added", "updated": "changed", "deleted": "deleted", "moved": "moved"}
_LINE_KINDS = {"+": "created", "-": "deleted", "@": "skip"}


@dataclass(frozen=True)
class Cell:
    #: None for NULL.
    text: str | None
    changed: bool = False
    was: str | None = None


@dataclass(frozen=True)
class Item:
    """A file, a folder or a part of the schema, with the kind and text of each line of its diff."""

    name: str
    lines: list[tuple[str, str]]


@dataclass
class Block:
    """The changes of one kind to one collection."""

    title: str
    kind: str
    source: str
    hidden: int = 0
    columns: list[str] = field(default_factory=list)
    rows: list[list[Cell]] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)


def blocks(changes: Iterable[Change], totals: Mapping[Bucket, int] | None = None) -> list[Block]:
    """With `totals` each title has its exact count. Without, the changes may be a sample, and it has none."""
    groups: dict[Bucket, list[Change]] = {bucket: [] for bucket in totals or ()}
    for change in changes:
        groups.setdefault(bucket_of(change), []).append(change)
    return [_block(bucket, group, totals[bucket] if totals else None) for bucket, group in groups.items()]


def _block(bucket: Bucket, changes: list[Change], total: int | None) -> Block:
    shown = changes[: _MAX_ROWS if bucket.subject in _TABULAR else _MAX_FILES]
    number = len(changes) if total is None else total
    title = _title(bucket, plural=number != 1)
    title = title[0].upper() + title[1:] if total is None else f"{total:,} {title}"
    block = Block(title, bucket.kind.value, bucket.source, hidden=number - len(shown))
    if bucket.subject not in _TABULAR:
        block.items = [_item(change) for change in shown]
        return block
    block.columns = list(dict.fromkeys(name for change in shown for name in _values(change)))
    block.rows = [_row(change, block.columns) for change in shown]
    return block


def _title(bucket: Bucket, *, plural: bool) -> str:
    ending, done = "s" if plural else "", _PARTICIPLES[bucket.kind]
    if bucket.subject == "schema":
        return f"change{ending} to the structure of {bucket.collection}"
    if bucket.subject == "git":
        return f"{done} in git: {bucket.collection}"
    if bucket.subject != "row":
        return f"{bucket.subject}{ending} {done}"
    return f"row{ending} {done} { {'created': 'to', 'deleted': 'from'}.get(bucket.kind, 'in') } {bucket.collection}"


def _values(change: Change) -> dict[str, Any]:
    values = {**(change.before or {}), **(change.after or {})}
    if isinstance(change.key, Mapping):
        return {**change.key, **values}
    return values if change.key is None or (change.subject == "git" and values) else {"key": change.key, **values}


def _row(change: Change, columns: list[str]) -> list[Cell]:
    values, before, after = _values(change), change.before or {}, change.after or {}
    changed = changed_columns(change) if change.kind == ChangeKind.UPDATED else []
    return [
        _changed_cell(before.get(name), after.get(name)) if name in changed else Cell(_text(values.get(name)))
        for name in columns
    ]


def _changed_cell(old: Any, new: Any) -> Cell:
    """Long texts are shown from just before their first difference."""
    if isinstance(old, str) and isinstance(new, str):
        same = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
        if same > _MAX_CELL // 2:
            old, new = f"…{old[same - 40 :]}", f"…{new[same - 40 :]}"
    return Cell(_text(new), changed=True, was=_text(old))


def _text(value: Any) -> str | None:
    return None if value is None else shorten(value, _MAX_CELL) if isinstance(value, str) else show(value)


def _item(change: Change) -> Item:
    title = headline(change)
    if change.subject == "schema":
        definitions = (("deleted", "-", change.before), ("created", "+", change.after))
        lines = [
            (kind, f"{sign}{side['definition']}") for kind, sign, side in definitions if side and side.get("definition")
        ]
        return Item(f"{title[2:]} ({_PARTICIPLES[change.kind]})", lines)
    texts = diff(change).removeprefix(title).split("\n")[1:]
    lines = [(_LINE_KINDS.get(text[:1], "same"), shorten(text, 2 * _MAX_CELL)) for text in texts]
    return Item(title[2:], lines[1:] if lines and lines[0][0] == "skip" else lines)
