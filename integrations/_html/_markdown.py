"""A reply's markdown as tags and text. Each character keeps its place in the reply, so that claims can be marked."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

#: A longer reply is shown as it was written.
MAX_MARKDOWN = 100_000

_SPACE = re.compile(r"\s|(?=[^\W_])|$")
_WORD = re.compile(r"[^\W_]")
#: A reply's headings are not the page's, and its links lead nowhere.
_TAGS = {
    "heading_open": '<p class="heading">',
    "heading_close": "</p>",
    "link_open": '<span class="link">',
    "table_open": '<div class="scroll" tabindex="0"><table>',
    "table_close": "</table></div>",
    "softbreak": "<br>",
}


class Text(NamedTuple):
    text: str
    #: The index in the reply of each character.
    places: Sequence[int]


class _Hidden(Exception):
    """Markdown would leave some of the reply's words out."""


class _Parser(MarkdownIt):
    """Addresses are only shown, so they stay as they were written."""

    def normalizeLink(self, url: str) -> str:
        return url

    def validateLink(self, url: str) -> bool:
        return True


_PARSER = _Parser("js-default").disable(["image", "autolink", "reference", "entity"])


def pieces(reply: str) -> list[Markup | Text]:
    """Every letter and digit of the reply is among them, or else the reply is left as it was written."""
    if len(reply) <= MAX_MARKDOWN:
        try:
            return _Walk(reply).whole()
        except _Hidden:
            pass
    return [Markup('<p class="verbatim">'), Text(reply, range(len(reply))), Markup("</p>")]


def without_markup(reply: str, span: tuple[int, int], found: Sequence[Markup | Text]) -> str:
    """The words of a span, as they read among the reply's pieces."""
    start, end = span
    texts = (piece.places for piece in found if isinstance(piece, Text))
    shown = {at for places in texts for at in places[bisect_left(places, start) : bisect_left(places, end)]}
    kept = (c for at, c in enumerate(reply[start:end], start) if at in shown or c.isspace() or c == "|")
    return " ".join("".join(kept).split())


class _Walk:
    """The parser tells no offsets. Its text comes in the reply's order, so one pass along both finds them."""

    def __init__(self, reply: str) -> None:
        self._reply = reply
        self._at = 0
        self._address = ""

    def whole(self) -> list[Markup | Text]:
        found = [piece for token in _PARSER.parse(self._reply) for piece in self._pieces(token)]
        self._skip_to(len(self._reply))
        return found

    def _pieces(self, token: Token) -> Iterator[Markup | Text]:
        match token.type:
            case "inline":
                for child in token.children or ():
                    yield from self._pieces(child)
            case "text":
                yield self._text(token.content)
            case "code_inline":
                yield from (Markup("<code>"), self._text(token.content), Markup("</code>"))
            case "fence" | "code_block":
                yield from (Markup("<pre><i>"), self._text(token.info.strip()), Markup("</i>"))
                yield from (self._text(token.content.rstrip("\n")), Markup("</pre>"))
            case "list_item_open":
                self._text(token.info)
                yield Markup('<li value="{}">').format(token.info) if token.info else Markup("<li>")
            case "link_open":
                self._address = " ".join(map(str, token.attrs.values()))
                yield Markup(_TAGS[token.type])
            case "link_close":
                yield from (Markup('</span> <span class="address">'), self._text(self._address), Markup("</span>"))
            case _ if not token.hidden:
                yield Markup(_TAGS.get(token.type) or f"<{'/' * (token.nesting < 0)}{token.tag}>")

    def _text(self, text: str) -> Text:
        return Text(text, [self._place(character) for character in text])

    def _place(self, character: str) -> int:
        if character.isspace():  # the parser adds, drops and changes white space
            space = _SPACE.search(self._reply, self._at)
            assert space is not None
            self._at = space.end()
            return space.start()
        place = self._reply.find(character, self._at)
        if place < 0:
            raise _Hidden
        self._skip_to(place)
        self._at += 1
        return place

    def _skip_to(self, place: int) -> None:
        if _WORD.search(self._reply, self._at, place):
            raise _Hidden
        self._at = place
