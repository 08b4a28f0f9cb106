"""Finding the passwords of connection strings in text, and blanking stretches of text."""

from __future__ import annotations

import re

from denial_guard.model._redacted import REDACTED

Span = tuple[int, int]

_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,200}:([^\s/'\"]{1,500})@")
_KEYWORD_PASSWORD = re.compile(r"password ?= ?('(?:[^'\\]|\\.){1,500}'|[^\s&;'\"]+)", re.IGNORECASE)
_CONNECTION_STRING = re.compile(r"\b(?:host|dbname|server|pgpassword)=|[?&]password=", re.IGNORECASE)


def passwords_in(text: str) -> list[Span]:
    """Where connection strings in a text hold their passwords."""
    spans = [match.span(1) for match in _URL_PASSWORD.finditer(text)] if "://" in text else []
    if "=" in text and "password" in text.lower() and _CONNECTION_STRING.search(text):
        spans += [match.span(1) for match in _KEYWORD_PASSWORD.finditer(text)]
    return spans


def merged(spans: list[Span]) -> list[Span]:
    """The same stretches of text, in order and with no overlap."""
    apart: list[Span] = []
    for start, end in sorted(spans):
        if apart and start <= apart[-1][1]:
            apart[-1] = (apart[-1][0], max(end, apart[-1][1]))
        else:
            apart.append((start, end))
    return apart


def blank(text: str, spans: list[Span]) -> str:
    starts, ends = [*(start for start, _ in spans), len(text)], [0, *(end for _, end in spans)]
    return REDACTED.join(text[end:start] for end, start in zip(ends, starts, strict=True))


def without_passwords(text: str) -> str:
    return blank(text, merged(passwords_in(text)))


def shifted(span: Span, blanked: list[Span]) -> Span:
    """Where a span of a text lies once other spans are blanked. It grows to hold a marker that it touches."""

    def shift(position: int, into_marker: int) -> int:
        moved = 0
        for start, end in blanked:
            if position <= start:
                break
            if position < end:
                return start + moved + into_marker
            moved += len(REDACTED) - (end - start)
        return position + moved

    return shift(span[0], 0), shift(span[1], len(REDACTED))
