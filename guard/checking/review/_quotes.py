"""Where a reviewer's quote stands in the reply."""

from __future__ import annotations

import re
import unicodedata
from functools import cached_property

from denial_guard.model._redacted import REDACTED

Span = tuple[int, int]

#: Models seldom copy emphasis, colour codes, invisible characters or the kind of a space or a quotation mark.
_PIECE = re.compile(r"(\x1b\[[\d;]*m|[*`\u200b-\u200f\u2060\ufeff])|\s+|.", re.DOTALL)
_MARKS = str.maketrans("‘’“”„‑", '\'\'"""-')
_LONGEST_SECRET = 500


class Quotes:
    def __init__(self, reply: str, shown: str) -> None:
        """`shown` is the reply as the reviewer saw it: perhaps cut, and with a marker in place of each secret."""
        self._reply, self._shown = reply, shown

    def find(self, quote: str) -> Span | None:
        if quote in self._shown:
            return _find(quote, self._reply)
        plain = _plain(quote)[0].strip()
        if plain not in self._plain_shown:
            return None
        text, places = self._plain_reply
        span = _find(plain, text)
        return span and (places[span[0]], places[span[1] - 1] + 1)

    @cached_property
    def _plain_shown(self) -> str:
        return _plain(self._shown)[0]

    @cached_property
    def _plain_reply(self) -> tuple[str, list[int]]:
        return _plain(self._reply)


def _plain(text: str) -> tuple[str, list[int]]:
    """The text without its typography, and the place in `text` of each character of that."""
    characters: list[str] = []
    places: list[int] = []
    for piece in _PIECE.finditer(text):
        if not piece[1]:
            plain = " " if piece[0].isspace() else unicodedata.normalize("NFD", piece[0].translate(_MARKS))
            characters += plain
            places += [piece.start()] * len(plain)
    return "".join(characters), places


def _find(quote: str, reply: str) -> Span | None:
    pieces = quote.split(REDACTED)
    if not any(map(str.isalnum, "".join(pieces))):
        return None
    start = end = reply.find(pieces[0]) if pieces[0] else reply.find(pieces[1])
    for piece in pieces:
        if start < 0 or (end := reply.find(piece, end, end + len(piece) + _LONGEST_SECRET)) < 0:
            return None
        end += len(piece)
    return start, end
