"""One thing that the doctor has to say."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Advice(NamedTuple):
    #: A problem hides changes or keeps the guard from working, and an error kept the store from being examined.
    level: Literal["ok", "note", "problem", "error"]
    #: What it is about, in a word or two that programs can rely on.
    topic: str
    text: str
    #: A command, a statement or an argument that mends it.
    fix: str | None = None


def mebibytes(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB"
