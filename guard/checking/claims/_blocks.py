"""The layout of a reply: which stretches are prose, headings, list items, table rows or cited text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

from denial_guard.checking.claims._tokens import Span

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MAY_BE_MARKED = re.compile(r"^[-*+\d.) ]{0,12}(?:#{1,6}\s|>|```|~~~)|^(?: {4}|\t)\s*[^-*\s]", re.M)
_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_BULLET = re.compile(r"\s*(?:[-*+•◦▪]|\d{1,3}[.)])\s+")
_CELL = re.compile(r"(?:[^|\\]|\\.)+")
_RULE = re.compile(r"[\s|:=*_-]*")
_THOUGHT = re.compile(r"<(/?)[\w-]{0,20}(?:think|thought|scratchpad|reasoning)\w{0,5}>", re.IGNORECASE)
# A line this long with no full stop was wrapped, and goes on in the next.
_WRAPPED = 60


@dataclass(frozen=True, slots=True)
class Block:
    kind: Literal["prose", "heading", "item", "row", "cited"]
    span: Span
    cells: tuple[Span, ...] = ()
    #: It follows a blank line.
    apart: bool = False


def blocks(text: str) -> list[Block]:
    text = _without_thoughts(text)
    cited, headings = _line_roles(text)
    found: list[Block] = []
    apart = True
    for number, line in enumerate(_LINE.finditer(text)):
        if _RULE.fullmatch(line[1]):
            apart = apart or not line[1].strip()
            continue
        block = _block(text, line.span(1), cited=number in cited, heading=number in headings, apart=apart)
        if found and _continues(text, found[-1], block):
            block = Block(found[-1].kind, (found[-1].span[0], block.span[1]), apart=found.pop().apart)
        found.append(block)
        apart = False
    return found


def _block(text: str, span: Span, *, cited: bool, heading: bool, apart: bool) -> Block:
    start, end = span
    if cited:
        return Block("cited", span, apart=apart)
    if heading:
        return Block("heading", span, apart=apart)
    if bullet := _BULLET.match(text, start, end):
        return Block("item", (bullet.end(), end), apart=apart)
    if "|" in text[start:end] and len(cells := list(_cells(text, start, end))) > 1:
        return Block("row", span, tuple(cells), apart)
    return Block("prose", span, apart=apart)


def _cells(text: str, start: int, end: int) -> Iterator[Span]:
    line = text[start:end]
    if line.lstrip().startswith("|") or "`" not in line:
        first = start + len(line) - len(line.lstrip())
        yield from (cell.span() for cell in _CELL.finditer(text, first, start + len(line.rstrip())))


def _continues(text: str, previous: Block, block: Block) -> bool:
    if previous.kind == block.kind == "cited":
        return True
    if block.apart or block.kind != "prose" or previous.kind not in ("prose", "item"):
        return False
    last_line = text[max(previous.span[0], previous.span[1] - 200) : previous.span[1]].rpartition("\n")[2].rstrip()
    label = ":" in text[block.span[0] : block.span[1]][:30]
    hangs = last_line.rpartition(" ")[2].lower() in ("be", "been", "not", "to", "the", "and", "will")
    return hangs or (len(last_line) >= _WRAPPED and (last_line[-1].isalpha() or last_line[-1] == ",") and not label)


def _line_roles(text: str) -> tuple[set[int], set[int]]:
    cited: set[int] = set()
    headings: set[int] = set()
    if not _MAY_BE_MARKED.search(text):
        return cited, headings
    for token in _markdown().parse(text):
        if token.map and token.type in ("fence", "code_block", "blockquote_open"):
            cited.update(range(*token.map))
        elif token.map and token.type == "heading_open":
            headings.add(token.map[0])
    return cited, headings


@cache
def _markdown() -> MarkdownIt:
    """Only the block structure is wanted. Inline marks are the tokenizer's job, since it must keep offsets."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference", "lheading"])


def _without_thoughts(text: str) -> str:
    """Blank out a model's reasoning, which it does not put to the user."""
    pieces, position, opened = [], 0, None
    for tag in _THOUGHT.finditer(text):
        if not tag[1]:
            opened = tag.start() if opened is None else opened
        elif opened is not None:
            pieces += [text[position:opened], "\n" * (tag.end() - opened)]
            position, opened = tag.end(), None
    return "".join([*pieces, text[position:]])
