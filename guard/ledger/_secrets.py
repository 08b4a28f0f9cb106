"""Finding values that are known to be secret in text."""

from __future__ import annotations

import json
import threading
from collections import OrderedDict
from collections.abc import Iterator
from decimal import Decimal

from denial_guard.rendering._passwords import Span

#: Shorter values would be found all over every text.
MIN_LENGTH = 3
MAX_REMEMBERED = 200_000
#: A value this long is found inside a word too.
_DISTINCTIVE = 8
#: A longer value is found by its beginning, so that one cut short with an ellipsis is found too.
_HEAD = 24
_MAX_LENGTH = 10_000


class Secrets:
    """The values most recently seen in redacted columns. A search costs the same however many there are."""

    def __init__(self) -> None:
        self._by_head: OrderedDict[str, tuple[str, ...]] = OrderedDict()
        #: The lengths of the heads that begin with each three characters, longest first.
        self._lengths: dict[str, tuple[int, ...]] = {}
        self._lock = threading.RLock()

    def __bool__(self) -> bool:
        return bool(self._lengths)

    def add(self, value: object) -> None:
        for spelling in _spellings(value):
            secret = _fold(spelling.strip()[:_MAX_LENGTH])
            if len(secret) >= MIN_LENGTH:
                self._remember(secret)

    def spans_in(self, text: str) -> Iterator[Span]:
        if not self:
            return
        text = _fold(text)
        for start in range(len(text) - MIN_LENGTH + 1):
            for length in self._lengths.get(text[start : start + MIN_LENGTH], ()):
                secrets = self._by_head.get(text[start : start + length])
                if secrets and (end := _end_of_match(text, start, secrets)):
                    yield start, end
                    break

    def _remember(self, secret: str) -> None:
        head, prefix = secret[:_HEAD], secret[:MIN_LENGTH]
        with self._lock:
            alike = self._by_head.get(head, ())
            self._by_head[head] = alike if secret in alike else (*alike[-99:], secret)
            self._by_head.move_to_end(head)
            self._lengths[prefix] = tuple(sorted({*self._lengths.get(prefix, ()), len(head)}, reverse=True))
            if len(self._by_head) > MAX_REMEMBERED:
                self._by_head.popitem(last=False)


def _end_of_match(text: str, start: int, secrets: tuple[str, ...]) -> int | None:
    end = start + max(_common_length(secret, text[start : start + len(secret)]) for secret in secrets)
    if end - start >= _DISTINCTIVE:
        while end - start >= _HEAD and end < len(text) and not text[end].isspace() and text[end] not in "'\",;)":
            end += 1  # the rest may be of a value that begins alike and has been forgotten
        return end
    return None if _inside_word(text, start) or _inside_word(text, end) else end


def _common_length(secret: str, text: str) -> int:
    return next((index for index, character in enumerate(text) if character != secret[index]), len(text))


def _inside_word(text: str, position: int) -> bool:
    pair = text[max(position - 1, 0) : position + 1]
    return len(pair) == 2 and pair.isascii() and pair.isalnum()


def _fold(text: str) -> str:
    """Lower case, with every character where it was."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def _spellings(value: object) -> set[str]:
    """A value as it may stand in prose, SQL, JSON and Python."""
    if value is None or isinstance(value, bool):
        return set()
    if isinstance(value, dict | list | tuple | set | frozenset):
        return {text for item in (value.values() if isinstance(value, dict) else value) for text in _spellings(item)}
    if isinstance(value, bytes | bytearray | memoryview):
        data = bytes(value)
        return {data.hex(), repr(data)[2:-1], data.decode(errors="replace")}
    if isinstance(value, int | float | Decimal):
        return {str(value), f"{value:,}", str(value).removesuffix(".0"), f"{value:,}".removesuffix(".0")}
    text = str(value)
    return {text, text.replace("'", "''"), repr(text)[1:-1], json.dumps(text)[1:-1]}
