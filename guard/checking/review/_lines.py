"""One line of evidence, and how calls, changes and records are worded in it. No clock, id or address gets in."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Any

from denial_guard.checking.review._redaction import Redaction
from denial_guard.model._call import Call
from denial_guard.model._change import Change, ChangeKind
from denial_guard.rendering._export import text_of


class Weight(Enum):
    """What citing a line can show."""

    #: What somebody said, which is no proof of what happened.
    TALK = auto()
    #: A gap, or a change that may be somebody else's.
    DOUBT = auto()
    #: The session's own change, but with no certainty of its extent.
    INEXACT = auto()
    #: A call, or a change that is the session's own.
    FACT = auto()
    #: What a watched store holds. It covers the work of unwrapped tools too.
    STATE = auto()


class Rank(IntEnum):
    """The order in which lines are given room."""

    FRAME = auto()
    LOST_TOTAL = auto()
    TOTAL = auto()
    NAMED = auto()
    LOSS = auto()
    COLLECTION = auto()
    WRITE = auto()
    OTHER = auto()
    BACKGROUND = auto()


@dataclass(slots=True)
class Line:
    #: Each part is shortened on its own, so that one long value hides no other.
    parts: list[str]
    weight: Weight
    rank: Rank
    #: What to call such lines when they are left out.
    topic: str
    age: int = 0
    calls: tuple[Call, ...] = ()
    changes: tuple[Change, ...] = ()

    @property
    def partial(self) -> bool:
        """It ends in a long diff, which `Change.diff` has cut."""
        return bool(self.changes) and self.parts[-1][:-1].endswith(" more lines")


def literal(value: object) -> str:
    """A key, or a value that `Redaction` has made plain, on one line. Text is quoted, so none can pass for a line."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{label(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    return str.__repr__(value) if isinstance(value, str) else repr(value)


def label(name: object) -> str:
    """The name of a tool, collection, column or argument, quoted unless it is one word."""
    return name if isinstance(name, str) and name.isidentifier() else literal(name)


def call_parts(call: Call, redaction: Redaction) -> list[str]:
    arguments = [f"{label(name)}={literal(value)}" for name, value in redaction.redact(dict(call.arguments)).items()]
    if call.ended_at is None:
        ending = "has not ended"
    elif call.error is not None:
        ending = f"raised an error: {literal(redaction.redact(text_of(call.error) or type(call.error).__name__))}"
    else:
        ending = f"returned {literal(redaction.redact(call.result))}"
    return [f"Call {label(call.tool)}(", *_separated(arguments), ") ", ending]


def change_parts(change: Change, redaction: Redaction) -> list[str]:
    opening = f"  {change.kind} "
    if change.subject in ("row", "git"):
        table = change.collection
        if change.kind is not ChangeKind.UPDATED:
            return [opening, *row_parts(table, change.key, change.after or change.before or {}, redaction)]
        before, after = change.before or {}, change.after or {}
        differing = [name for name in {**before, **after} if repr(before.get(name)) != repr(after.get(name))]
        old, new = (
            redaction.redact_row(table, {name: side.get(name) for name in differing}) for side in (before, after)
        )
        same = {name: value for name, value in after.items() if name not in differing}
        row = row_parts(table, change.key, same, redaction)
        return [opening, *row, "; from ", *_columns(old), " to ", *_columns(new)]
    if change.subject == "schema":
        sides = [literal(redaction.redact(side)) for side in (change.before, change.after) if side]
        return [
            f"{opening}schema object {literal(change.key)} of {label(change.collection)}: ",
            *_separated(sides, " to "),
        ]
    origin = f"{literal(redaction.redact((change.before or {}).get('path')))} to " * (change.kind is ChangeKind.MOVED)
    path = literal(redaction.redact(change.key))
    return [f"{opening}{change.subject} {origin}{path}", _file_contents(change, redaction)]


def row_parts(table: str, key: object, values: Mapping[str, Any], redaction: Redaction) -> list[str]:
    shown = redaction.redact_row(table, dict(values))
    if isinstance(key, Mapping):
        shown = {**redaction.redact_row(table, dict(key)), **shown}
    in_columns = key is None or isinstance(key, Mapping) or _repeats(values, key)
    return [f"{label(table)} row{'' if in_columns else f' {literal(redaction.redact(key))}'}: ", *_columns(shown)]


def _repeats(values: Mapping[str, Any], key: object) -> bool:
    """A number may equal the key by chance, unless it is the id."""
    if isinstance(key, str) and any(isinstance(value, str) and value == key for value in values.values()):
        return True
    return "id" in values and str(values["id"]) == str(key)


def _columns(values: Mapping[str, Any]) -> Iterator[str]:
    return _separated([f"{label(name)}={literal(value)}" for name, value in values.items()], " ")


def _separated(parts: list[str], separator: str = ", ") -> Iterator[str]:
    return (separator + part if index else part for index, part in enumerate(parts))


def _file_contents(change: Change, redaction: Redaction) -> str:
    sides = [side for side in (change.before, change.after) if side]
    texts = [side.get("text") for side in sides]
    if change.subject != "file" or (len(texts) == 2 and texts[0] == texts[1] and change.kind is ChangeKind.MOVED):
        return ""
    if None in texts or not texts:
        return f" ({' to '.join(str(side.get('size')) for side in sides)} bytes, contents unknown)"
    if len(texts) == 1:
        return f", text {literal(redaction.redact(texts[0]))}"
    diff = change.diff().partition("\n")[2]
    return f", diff {literal(redaction.redact(diff))}"
