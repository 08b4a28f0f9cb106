"""SQL as text: just enough to split and compare CREATE statements, and queries that work on any connection."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator, Mapping
from typing import Any

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))|'(?:[^']|'')*'|"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^]]*]|[\w$]+|\S""",
    re.DOTALL,
)
_ENCODINGS = {b"a": "UTF-8", b"a\0": "UTF-16le", b"\0a": "UTF-16be"}


def rows_of(connection: sqlite3.Connection, query: str) -> sqlite3.Cursor:
    """Past the connection's `row_factory`."""
    return sqlite3.Cursor(connection).execute(query)


def ask(connection: sqlite3.Connection, query: str) -> Any:
    """The first row of a query."""
    return rows_of(connection, query).fetchall()[0]


def encoding_of(connection: sqlite3.Connection) -> str:
    """The encoding of text that is cast to a blob. Naming a table makes SQLite read it from the file."""
    return _ENCODINGS[ask(connection, "SELECT CAST('a' AS BLOB), count(*) FROM main.sqlite_master")[0]]


def quote(name: str) -> str:
    # Backticks, because SQLite takes an unknown name in double quotes for a string.
    return "`" + name.replace("`", "``") + "`"


def fold(name: str) -> str:
    """A name as SQLite compares it: without the case of ASCII letters."""
    return name.encode(errors="surrogateescape").lower().decode(errors="surrogateescape")


def words(sql: str) -> list[str]:
    """A statement's tokens, without its layout, comments, case or the quotes round names."""
    return [_bare(token.group()) for token in _tokens(sql)]


def same_but_for(renames: Mapping[str, str], before: str, after: str) -> bool:
    """Whether two definitions differ only as SQLite rewrites them on a rename. `renames` holds folded names."""
    if before == after:
        return True
    old, new = words(before), words(after)
    return len(old) == len(new) and all(b in (a, renames.get(a)) for a, b in zip(old, new, strict=True))


def split_table(sql: str) -> list[str]:
    """The column definitions of a CREATE TABLE, then its constraints, then whatever follows the last bracket."""
    parts, depth, start = [], 0, 0
    for token in _tokens(sql):
        text = token.group()
        if depth == 1 and text in ",)":
            parts.append(sql[start : token.start()].strip())
        if (depth == 0 and text == "(") or (depth == 1 and text in ",)"):
            start = token.end()
        depth += (text == "(") - (text == ")")
    return [*parts, sql[start:].strip()]


def after_word(word: str, sql: str) -> list[str]:
    """The names that follow a keyword."""
    found = words(sql)
    return [found[i + 1].strip("'") for i in range(len(found) - 1) if found[i] == word]


def _tokens(sql: str) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(sql) if not token.lastgroup)


def _bare(token: str) -> str:
    if token[0] == "'":
        return token
    return fold(token[1:-1].replace(token[0] * 2, token[0]) if token[0] in '"`[' else token)
