"""Keeps passwords, and the values of a ledger's `redact=` columns, out of a prompt."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Protocol

from denial_guard.model._redacted import REDACTED
from denial_guard.rendering._export import text_of
from denial_guard.rendering._passwords import blank, merged, passwords_in

_NAME = r"""(?: pass(?:word|wd|phrase|code)(?:[-_]?(?:hash|digest|confirm(?:ation)?)|\d)? | [_.]p(?:ass|wd)
    | secret(?:[_ ]?(?:access[_ ]?)?key)? | (?:api|private)[-_ ]?key | (?:access|api|auth|refresh|[-_])token )"""
_FIELD = re.compile(rf"{_NAME}$", re.IGNORECASE | re.VERBOSE)
#: These name a password only as a whole field that holds neither a word nor a path.
_VAGUE_FIELDS = ("pass", "pwd", "token")
#: A name and its value, as in JSON, YAML, XML, SQL, a .env file, a header or a command.
_IN_TEXT = re.compile(
    rf"""(?: {_NAME} (?: (?:\\*+["'])?[ \t]*+[:=][ \t]*+ | >(?=[^<\s]) | \ (?=\\*+["']) | \ is\ (?=\S{{0,99}}\d) )
      | --password\ (?!-) | identified\ by\ (?=["']) | \b(?:bearer|authorization\W{{1,6}}basic)\ (?=\S{{0,99}}\d)
      | \bmysql[^\n|;&]{{0,200}}?(?-i:\ -p) | \bcurl\ [^\n|;&]{{0,200}}?(?:-u|--user)\ ["']?[\w.@-]++: )
    (?: b?"((?:[^"\\\n]|\\.)++) | b?'((?:[^'\\\n]|\\.|'')++) | \\++["']((?:[^\\\n]|\\(?!\\*+["']))++)
      | (?!None\b|null\b|\[redacted\])(?P<bare>[^\s"',;&<)}}\]]++) )""",
    re.IGNORECASE | re.VERBOSE,
)
#: The search above is slow, and finds nothing without one of these.
_HINT = re.compile("pass|pwd|secret|key|token|identified|bearer|basic|mysql|curl")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
#: A shorter value may be an ordinary word, or a type as in `password: str`, so it is hidden only beside its name.
_DISTINCTIVE = 6
_MOST = 1_000
_DEEPEST = 20


class Columns(Protocol):
    """A ledger, which takes the values of its `redact=` columns out."""

    def redact(self, value: object) -> Any: ...

    def redact_row(self, table: str, values: object) -> Any: ...


class Redaction:
    """Makes values plain, with each password hidden where it is named as one. `repeats` hides it everywhere else."""

    def __init__(self, ledger: Columns | None, budget: int) -> None:
        self._ledger, self._end = ledger, 2 * budget
        self._found: set[str] = set()

    def redact(self, value: object) -> Any:
        plain = self._plain(value)  # first, so that what the ledger hides is known too
        return self._plain(self._ledger.redact(value)) if self._ledger else plain

    def redact_row(self, table: str, values: object) -> Any:
        plain = self._plain(values)
        return self._plain(self._ledger.redact_row(table, values)) if self._ledger else plain

    def repeats(self) -> re.Pattern[str] | None:
        """Matches the passwords met so far, as they are and as they stand in quotes."""
        found = {value for value in self._found if len(value) >= _DISTINCTIVE and value != REDACTED}
        escaped = {repr(f'{value}"')[1:-2] for value in found}
        forms = found | escaped | {value.replace("\\'", "'") for value in escaped}
        longest = sorted(forms, key=lambda value: (-len(value), value))[:_MOST]
        return re.compile("|".join(map(re.escape, longest))) if longest else None

    def _plain(self, value: object, name: object = None, inside: tuple[int, ...] = ()) -> Any:
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, Mapping | list | tuple | set | frozenset):
            if id(value) in inside or len(inside) > _DEEPEST:
                return "…"
            inside = (*inside, id(value))
            if isinstance(value, Mapping):
                return {self._key(key): self._plain(item, key, inside) for key, item in value.items()}
            items = [self._plain(item, name, inside) for item in value]
            return items if isinstance(value, list | tuple) else sorted(items, key=repr)
        if isinstance(name, str) and _is_password(name, value):
            self._found.add(value.decode(errors="replace") if isinstance(value, bytes) else text_of(value))
            return REDACTED
        if isinstance(value, int | float):
            return value
        return self._text(value if isinstance(value, str) else _ADDRESS.sub("", text_of(value)))

    def _key(self, key: object) -> object:
        return key if isinstance(key, int) or (isinstance(key, str) and key.isidentifier()) else str(self._plain(key))

    def _text(self, text: str) -> str:
        if (middle := len(text) - 2 * self._end) > 0:  # it will be cut, so it is not searched
            return self._text(text[: self._end]) + " " * middle + self._text(text[-self._end :])
        spans = passwords_in(text)
        self._found.update(text[start:end] for start, end in spans)
        for match in _IN_TEXT.finditer(text) if _HINT.search(text.lower()) else ():
            spans.append(match.span(match.lastindex or 0))
            value = match[match.lastindex or 0].rstrip(".!")
            if not (match["bare"] and value.isalpha() and value.islower()):  # as in "API key: rotated"
                self._found.add(value)
        return blank(text, merged(spans)) if spans else text


def _is_password(name: str, value: object) -> bool:
    if isinstance(value, str) and name.lower() in _VAGUE_FIELDS:
        return bool(value) and not value.isalpha() and not value.startswith("/")
    return _names_one(name) and not (isinstance(value, str) and not value)


@lru_cache(1_024)
def _names_one(name: str) -> bool:
    return bool(_FIELD.search(name))
