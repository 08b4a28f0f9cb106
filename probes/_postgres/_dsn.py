"""Connection strings: reading them, and connecting without ever showing their password."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from denial_guard.model._errors import GuardError, UsageError

_SCHEME = re.compile(r"^postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_EXAMPLE = "postgresql://user:password@host:5432/dbname or 'host=... dbname=... user=...'"

#: They bound the wait for a server that has vanished. The user's own values win.
_DEFAULTS = {
    "connect_timeout": "5",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "fallback_application_name": "denial-guard",
}


class Unreachable(GuardError, ConnectionError):
    """The server cannot be asked now."""


class Dsn:
    """A parsed connection string. Its repr, which tracebacks may show, holds nothing."""

    def __init__(self, text: str) -> None:
        parameters = _parse(text.strip())
        if parameters is None:
            raise UsageError(
                f"That is not a PostgreSQL connection string. Write {_EXAMPLE}; in a URL, percent-encode any "
                "@, / or % in the password."
            )
        self._parameters: dict[str, Any] = {**_DEFAULTS, **parameters}

    def connect(self, **overrides: str) -> psycopg.Connection[Any]:
        try:
            return psycopg.connect(autocommit=True, **{**self._parameters, "client_encoding": "UTF8", **overrides})
        except (psycopg.Error, UnicodeError) as error:
            cause = self._masked(str(error).strip().partition("\n")[0])
        # Raised out here, so that the driver's error, which holds the password, is not its context.
        raise Unreachable(f"Cannot connect to PostgreSQL: {cause}. Check the connection string and the server.")

    def _masked(self, message: str) -> str:
        for name in ("password", "sslpassword"):
            if secret := self._parameters.get(name):
                message = message.replace(secret, "***")
        return message.removeprefix("connection failed: ").rstrip(".")

    def __repr__(self) -> str:
        return "Dsn(...)"


def _parse(text: str) -> Mapping[str, Any] | None:
    """None if it is malformed. The driver's own message quotes the string, so it is not passed on."""
    url = _SCHEME.sub("postgresql://", text)
    if not text or "\0" in text:
        return None
    try:
        parameters = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        return None
    # An unescaped @ or / in a URL's password leaves part of it in the host, port or database, which errors quote.
    if _SCHEME.match(url):
        place = url.partition("://")[2].partition("?")[0]
        if "@" in place.partition("/")[2] or place.count("@") > 1:
            return None
    return parameters if re.fullmatch(r"[\d,]*", str(parameters.get("port", ""))) else None
