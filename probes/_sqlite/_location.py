"""The ways to spell where a database is."""

from __future__ import annotations

import os
import re
from urllib.parse import parse_qs, unquote, urlsplit

from denial_guard.model._errors import UsageError, UsageTypeError
from denial_guard.probes._local import absolute

_URL = re.compile(r"([a-z][\w+.-]+)://", re.IGNORECASE)


def database_path(database: object) -> str:
    """The absolute path of an existing file, from a path, a `file:` URI or a `sqlite:///` URL."""
    if not isinstance(database, str | bytes | os.PathLike):
        raise UsageTypeError(f"SQLite takes a path, a URL or a sqlite3.Connection, not {type(database).__name__}.")
    path = _from_url(database) if isinstance(database, str) else os.fsdecode(database)
    if path in ("", ":memory:"):
        raise UsageError(
            "A database in memory can be seen only through its own connection. Pass that: SQLite(connection)."
        )
    path = absolute(path)
    if os.path.isdir(path):
        raise UsageError(f"{path} is a folder. Pass the database file, or watch the folder with Files.")
    if not os.path.isfile(path):
        raise UsageError(f"There is no database at {path}. Create it first, or correct the path.")
    return path


def _from_url(text: str) -> str:
    if text.startswith("file:"):
        uri = urlsplit(text)
        if parse_qs(uri.query).get("mode") == ["memory"]:
            return ""
        path = unquote(uri.path, errors="surrogateescape")
        return path.removeprefix("/") if os.name == "nt" else path
    url = _URL.match(text)
    if url is None:
        return text
    scheme, rest = url[1].lower().partition("+")[0], text[url.end() :]
    if scheme != "sqlite":  # the rest may hold a password
        mend = "Use the Postgres probe" if scheme.startswith("postgres") else "Pass the path of a database file"
        raise UsageError(f"SQLite cannot watch a {scheme}:// URL. {mend}.")
    if rest and not rest.startswith("/"):
        raise UsageError("A SQLite URL has three slashes: sqlite:///app.db, or sqlite:////srv/app.db from the root.")
    return _from_url(rest[1:]) if rest.startswith("/file:") else rest[1:].partition("?")[0]
