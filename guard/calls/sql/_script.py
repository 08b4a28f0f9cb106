"""Cuts a script into statements, in a way that suits both PostgreSQL and SQLite.

sqlglot's tokenizer would do, but it needs a dialect, costs 200 ms to import, and gives up on the whole script at one
open quote. This runs on every string argument that starts like SQL.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

#: Every placeholder is rewritten to `:` and this, followed by its name or position.
PLACEHOLDER = "bound_"

_TOKEN = re.compile(
    r"""
      (?P<comment> --[^\n]* | /\*(?:[^*/]|\*(?!/)|/(?!\*)|/\*[^*]{0,200}+\*/){0,1000}+\*/ | /\*.*?(?:\*/|\Z) )
    | (?P<string> (?<!\w)[eE]'(?:[^'\\]|\\.|'')*+'? | '(?:[^']|'')*+'?
                | (?<![\w$])\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z) )
    | (?P<quoted> "[^"]*"? | `[^`]*`? )
    | (?P<percent> %% )
    | (?P<positional> %[sbt]\b | \?(?!\d) )
    | %\((?P<keyword>\w+)\)[sbt] | (?:\?|(?<![\w:@\]])[$:@])(?P<named>\w+)
    | (?P<end> ; )
    """,
    re.VERBOSE | re.DOTALL,
)
_HAS_BODY = re.compile(r"\s*create\s+(?:\w+\s+){0,2}(?:trigger|function|procedure)\b.*\bbegin\b", re.I | re.DOTALL)


class Piece(NamedTuple):
    """One statement of a script."""

    original: str
    #: With no comments, and one style of placeholder.
    text: str
    #: Also with its strings emptied and its spaces evened, so that patterns see only its structure.
    outline: str
    placeholders: frozenset[str]


def split(script: str) -> Iterator[Piece]:
    pieces = (piece for piece in _cut(script) if piece.outline)
    for piece in pieces:
        if _HAS_BODY.match(piece.outline) and not piece.outline.lower().endswith(" end"):
            # The statements of a trigger's body run later, if ever.
            next((inner for inner in pieces if inner.outline.lower() == "end"), None)
        yield piece


def _cut(script: str) -> Iterator[Piece]:
    positions = itertools.count(1)
    text: list[str] = []
    outline: list[str] = []
    placeholders: set[str] = set()
    start = done = 0
    for token in itertools.chain(_TOKEN.finditer(script), [None]):
        between = script[done : token.start() if token else None]
        text.append(between)
        outline.append(between)
        done = token.end() if token else len(script)
        if token is None or token["end"]:
            original = script[start:done].rstrip(";")
            yield Piece(original, "".join(text).strip(), " ".join("".join(outline).split()), frozenset(placeholders))
            text, outline, placeholders, start = [], [], set(), done
            continue
        name = str(next(positions)) if token["positional"] else token["keyword"] or token["named"]
        if name:
            placeholders.add(name)
        spelling = f" :{PLACEHOLDER}{name}" if name else " " if token["comment"] else token["percent"] and "%"
        text.append(spelling or token[0])
        outline.append("''" if token["string"] else text[-1])
