"""Keeps passwords out of a prompt: where they are named as such, and wherever else the same value stands."""

from __future__ import annotations

import re
from collections.abc import Iterable

from denial_guard.model._redacted import REDACTED
from denial_guard.rendering._passwords import passwords_in, without_passwords

_HINTS = ("pass", "pwd", "secret", "key", "token")
#: A name and its value, as in a row, JSON, YAML, SQL or a .env file, any of which may be inside a quoted text.
_NAMED = re.compile(
    r"""(?:pass(?:word|wd|phrase)(?:_?hash)?|[_.]p(?:ass|wd)|secret(?:_?(?:access_?)?key)?|api[_-]?key|[_-]token)
    (?: (?:\\*["'])?\ ?[:=]\ ? | \ (?=\\*["']) | \ is\ (?=\S{0,99}\d) )
    (?: \\*"((?:[^"\\]|\\[^"']){1,500})\\*" | \\*'((?:[^'\\]|\\[^"']){1,500})\\*'
      | (?!None\b|null\b)([^\s"'\\,;&)}\]]+) )""",
    re.IGNORECASE | re.VERBOSE,
)
#: A shorter value may be an ordinary word, or a type as in `password: str`, so it is hidden only beside its name.
_DISTINCTIVE = 6
_MOST = 1_000


class Passwords:
    def __init__(self, texts: Iterable[str]) -> None:
        found: set[str] = set()
        for text in texts:
            found.update(text[start:end] for start, end in passwords_in(text))
            if _may_name_one(text):
                found.update(match[match.lastindex or 0] for match in _NAMED.finditer(text))
        self.any = bool(found)
        values = sorted(
            (value for value in found if len(value) >= _DISTINCTIVE), key=lambda value: (-len(value), value)
        )
        self._values = re.compile("|".join(map(re.escape, values[:_MOST]))) if values else None

    def hide(self, text: str) -> str:
        if not self.any:
            return text
        text = _NAMED.sub(_blank_value, without_passwords(text))
        return self._values.sub(REDACTED, text) if self._values else text


def _may_name_one(text: str) -> bool:
    lower = text.lower()
    return any(hint in lower for hint in _HINTS)


def _blank_value(match: re.Match[str]) -> str:
    start, end = match.span(match.lastindex or 0)
    if match.string.startswith(REDACTED, start):
        return match[0]
    return match.string[match.start() : start] + REDACTED + match.string[end : match.end()]
