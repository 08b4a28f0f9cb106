"""Finding the passwords of connection strings in text, and blanking stretches of text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from denial_guard.model._redacted import REDACTED, SECRET_PARAMETERS

Span = tuple[int, int]

#: What follows a URL's scheme, if it has a colon: up to white space, the next URL, or the end of a quoted item.
_URL = re.compile(r"://(?=[^\s:/\[]*+:)((?:(?!://|[\"'][,}\]]|[\"']:)\S)*+)")
_KEYWORD = re.compile(r"(?:password|pwd)\s*+=[ \t]*+(?!=)", re.IGNORECASE)
_FOR_LIBPQ = re.compile(r"postgres(?:ql)?://|(?=\s*+[a-z_]++\s*+=).*?(?:password|secret)\s*+=", re.DOTALL)
_PARAMETER = "(?:user|port|service|sslmode|application_name)"
#: Without one of these in the same text, `password=` is not part of a connection string.
_CONNECTION_STRING = re.compile(
    r"(?:\b|\\n|PG)(?:host|hostaddr|dbname|server|data source)\s*+=|\b(?:user id|uid|database)="
    rf"|\b{_PARAMETER}(?:=| *+= *+[^\s,]++ ++password *+=)|password *+= *+[^\s,]++ ++{_PARAMETER} *+="
    r"|(?:[?&]|\bpg)password=",
    re.IGNORECASE,
)
#: A value in quotes, which may be escaped as in JSON, or in ODBC's braces. One that is not closed ends with its line.
_QUOTED = re.compile(
    r"""'(?:[^'\\\n]|\\.|'')*+'?|"(?:[^"\\\n]|\\.|"")*+"?|\\+(["']).*?(?:\\+\1|$)|\{(?:[^}\n]|\}\})*+\}""", re.MULTILINE
)
#: A bare value: in a URL's query, in a list with semicolons, and in libpq's form.
_IN_QUERY = re.compile(r"(?:(?!&\w+=)\S)*+")
_IN_LIST = re.compile(r"[^;\n]*+")
_BARE = re.compile(r"""(?:\\ |(?!;\w{1,30}=|["'][,}\]])\S)*+""")


def passwords_in(text: str) -> list[Span]:
    """Where connection strings in a text hold their passwords. In doubt, a span takes in too much."""
    spans = [span for match in _URL.finditer(text) if (span := _in_url(match))] if "://" in text else []
    if "=" in text and _KEYWORD.search(text) and _CONNECTION_STRING.search(text):
        spans += _after_keywords(text)
    if _FOR_LIBPQ.match(text) and _libpq_finds_more(text, merged(spans)):
        return [(0, len(text))]
    return spans


def _libpq_finds_more(text: str, found: list[Span]) -> bool:
    """Whether the whole text is a connection string, and keeps some of a secret once those spans are blanked.

    libpq tells no positions, and finds nothing inside other text, so it can only have the last word.
    """
    try:
        from psycopg import Error
        from psycopg.conninfo import conninfo_to_dict
    except ImportError:  # the extra is not installed
        return False
    with suppress(Error, ValueError):
        whole = conninfo_to_dict(text)
        if secrets := list(filter(whole.get, SECRET_PARAMETERS)):
            with suppress(Error):
                return conninfo_to_dict(blank(text, found)) != whole | dict.fromkeys(secrets, REDACTED)
            return True
    return False


def _in_url(match: re.Match[str]) -> Span | None:
    from urllib.parse import urlsplit

    rest, start = match[1], match.start(1) + match[1].find(":") + 1
    if "@" not in rest or ":" not in rest:
        return None
    with suppress(ValueError):
        url = urlsplit(f"//{rest}")
        is_web = match.string.endswith(("http", "https"), 0, match.start())
        well_formed = is_web or "@" not in (url.path or url.query) + url.fragment
        if well_formed and url.password is not None:
            return (start, start + len(url.password)) if url.password else None
        if well_formed and url.port is not None:
            return None
    # The password has a character that should have been escaped, such as "/", which many drivers let pass.
    end = match.start(1) + rest.rfind("@")
    return (start, end) if start < end else None


def _after_keywords(text: str) -> Iterator[Span]:
    end = 0
    while keyword := _KEYWORD.search(text, end):
        before = text[max(keyword.start() - 2, 0) : keyword.start()].rstrip()[-1:]
        bare = _IN_QUERY if before in ("?", "&") else _IN_LIST if before == ";" else _BARE
        quoted = _QUOTED.match(text, keyword.end())
        value = quoted or bare.match(text, keyword.end())
        start = end = keyword.end()
        if value:
            end += len(value[0] if quoted else value[0].rstrip("\"'`"))
        if start < end:
            yield start, end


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
