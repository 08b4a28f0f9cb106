"""One change, spelled out for people. Everything here holds content, but no connection string's password."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from typing import Any

from denial_guard.model._change import Change, ChangeKind
from denial_guard.rendering._export import text_of
from denial_guard.rendering._masking import shorten
from denial_guard.rendering._passwords import without_passwords

# difflib is quadratic, so a longer stretch of differing lines is shown as removed and added whole.
_MAX_COMPARED_LINES = 2_000
_MAX_SHOWN_LINES = 200
_CONTEXT = 3
_SIGNS = {ChangeKind.CREATED: "+", ChangeKind.DELETED: "-", ChangeKind.UPDATED: "~", ChangeKind.MOVED: ">"}


def diff(change: Change) -> str:
    lines = _line_diff(change) if change.subject == "file" else []
    if len(lines) > _MAX_SHOWN_LINES:
        lines[_MAX_SHOWN_LINES:] = [f"… and {len(lines) - _MAX_SHOWN_LINES:,} more lines"]
    return without_passwords("\n".join([headline(change), *lines]))


def headline(change: Change) -> str:
    """The change in one line."""
    sign, before, after = _SIGNS[change.kind], change.before or {}, change.after or {}
    if change.subject == "schema":
        kind, name = change.key["type"], change.key["name"]
        place = "" if name == change.collection else f" on {change.collection}"
        renamed = f"{before.get('name')} → " if change.kind == ChangeKind.MOVED else ""
        return f"{sign} {kind} {renamed}{name}{place}"
    if change.subject in ("file", "folder"):
        moved = f"{before.get('path')} → " if change.kind == ChangeKind.MOVED else ""
        return f"{sign} {moved}{change.key}{'/' if change.subject == 'folder' else ''}"
    if change.kind in (ChangeKind.UPDATED, ChangeKind.MOVED):
        values = [f"{name}: {show(before.get(name))} → {show(after.get(name))}" for name in changed_columns(change)]
    else:
        key_columns = change.key if isinstance(change.key, Mapping) else ()
        values = [f"{name}={show(value)}" for name, value in (after or before).items() if name not in key_columns]
    return " ".join(filter(None, [sign, change.collection, show_key(change.key), ", ".join(values)]))


def changed_columns(change: Change) -> list[str]:
    before, after = change.before or {}, change.after or {}
    return [name for name in {**before, **after} if text_of(before.get(name), repr) != text_of(after.get(name), repr)]


def show_key(key: Any) -> str:
    if key is None:
        return ""
    if isinstance(key, Mapping):
        return f"[{', '.join(f'{name}={show(value)}' for name, value in key.items())}]"
    return f"[{show(key)}]"


def show(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):  # before quoting and cutting, either of which could hide a password from the search
        return shorten(repr(without_passwords(value)), 120)
    return shorten(without_passwords(repr(value) if isinstance(value, bytes) else text_of(value)), 120)


def _line_diff(change: Change) -> list[str]:
    texts = [values.get("text") if values else "" for values in (change.before, change.after)]
    if change.kind == ChangeKind.MOVED and texts[0] == texts[1]:
        return []
    if None in texts:
        sizes = " → ".join(f"{values['size']:,}" for values in (change.before, change.after) if values)
        return [f"({sizes} bytes; the text was not kept)"]
    old, new = (str(text).splitlines() for text in texts)
    if old == new and texts[0] != texts[1]:
        return ["(only line endings differ)"]
    head = max(0, _common_run(old, new) - _CONTEXT)
    tail = max(0, _common_run(old[head:][::-1], new[head:][::-1]) - _CONTEXT)
    if len(old) + len(new) - 2 * (head + tail) > _MAX_COMPARED_LINES:
        return [f"-{line}" for line in old[head : len(old) - tail]] + [
            f"+{line}" for line in new[head : len(new) - tail]
        ]
    return list(difflib.unified_diff(old, new, lineterm="", n=_CONTEXT))[2:]


def _common_run(old: list[str], new: list[str]) -> int:
    return next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
