"""Connecting to PostgreSQL, for the probe and the ledger alike. It imports psycopg, so import it only when needed.

No error shows a password, no wait is endless, and nothing is left on the session, which a pooler may hand to the
application next: settings are made with SET LOCAL, and no statement is prepared.
"""

from __future__ import annotations

import re
import time
from collections import deque
from collections.abc import Generator
from typing import Any
from urllib.parse import urlsplit

import psycopg
from psycopg.conninfo import conninfo_to_dict

from denial_guard.model._errors import GuardError, MissingExtra, UsageError
from denial_guard.model._redacted import SECRET_PARAMETERS

#: Earlier versions report a socket as ready when a wait times out, so a silent server seems to answer.
_OLDEST_PSYCOPG = (3, 2, 11)
_SCHEME = re.compile(r"^postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_EXAMPLE = "postgresql://user:password@host:5432/dbname or 'host=... dbname=... user=...'"
_STRAY_SECRET = re.compile(r"(?:password|pwd)\s*=|://", re.IGNORECASE)

#: They bound the wait for a server that has vanished. The user's own values win.
_DEFAULTS = {
    "connect_timeout": "5",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "fallback_application_name": "denial-guard",
}

#: The SQL for a text that tells this run of this server from any other, which may use the same transaction ids.
#: A crash keeps the start time but resets the statistics. Before version 15, reading those is slow.
SERVER_RUN = """pg_catalog.concat(extract(epoch FROM pg_catalog.pg_postmaster_start_time()),
    CASE WHEN pg_catalog.current_setting('server_version_num')::int >= 150000
        THEN extract(epoch FROM pg_catalog.pg_stat_get_bgwriter_stat_reset_time()) END)"""
#: The application name of a transaction that writes to a ledger, and so is no tool's unfinished work.
LEDGER_WRITER = "denial-guard ledger"
#: The latest transactions in which this process wrote to a ledger and nothing else: `SERVER_RUN`, and their id.
ledger_commits: deque[tuple[str, int]] = deque(maxlen=256)


class Unreachable(GuardError, ConnectionError):
    """The server cannot be asked now."""


class Silence(psycopg.OperationalError):
    """The server took a statement and never answered."""


class Connection(psycopg.Connection[tuple[Any, ...]]):
    """Closes when the server stays silent, as a hung backend or a full pooler does. No setting of libpq does that."""

    patience: float

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().wait(_while_answered(gen, self.patience), *args, **kwargs)
        except Silence:
            self.close()
            raise


def _while_answered(steps: Generator[Any, Any, Any], patience: float) -> Generator[Any, Any, Any]:
    heard = time.monotonic()
    try:
        waiting = next(steps)
        while True:
            ready = yield waiting
            if ready:
                heard = time.monotonic()
            elif time.monotonic() - heard > patience:
                raise Silence("the server does not answer")
            waiting = steps.send(ready)
    except StopIteration as stop:
        return stop.value


class Dsn:
    """A parsed connection string. Its repr, which tracebacks may show, holds nothing."""

    def __init__(self, text: str) -> None:
        if tuple(map(int, re.findall(r"\d+", psycopg.__version__))) < _OLDEST_PSYCOPG:
            needed = ".".join(map(str, _OLDEST_PSYCOPG))
            raise MissingExtra(f"psycopg {psycopg.__version__} is too old: pip install 'psycopg[binary]>={needed}'")
        parameters = _parse(_SCHEME.sub("postgresql://", text.strip()))
        if parameters is None:
            raise UsageError(
                f"That is not a PostgreSQL connection string. Write {_EXAMPLE}; in a URL, percent-encode any "
                "@, / or % in the password."
            )
        self.database: str | None = parameters.get("dbname")
        self._parameters = {**_DEFAULTS, **parameters}

    def connect(self, *, patience: float = 600, **overrides: str) -> Connection:
        """A connection in autocommit, which gives up on a statement after `patience` seconds of silence."""
        parameters = {**self._parameters, "client_encoding": "UTF8", **overrides}
        try:
            connection = Connection.connect(autocommit=True, prepare_threshold=None, **parameters)
        except (psycopg.Error, UnicodeError) as error:
            cause = self._masked(str(error)).strip().partition("\n")[0].removeprefix("connection failed: ").rstrip(".")
        else:
            connection.patience = patience
            return connection
        # Raised out here, so that the driver's error, which holds the password, is not its context.
        raise Unreachable(f"Cannot connect to PostgreSQL: {cause}. Check the connection string and the server.")

    def _masked(self, message: str) -> str:
        for secret in filter(None, map(self._parameters.get, SECRET_PARAMETERS)):
            message = message.replace(secret, "***")
        return message

    def __repr__(self) -> str:
        return "Dsn(...)"


def _parse(text: str) -> dict[str, Any] | None:
    """None if libpq cannot read it, or reads part of a password into a parameter that errors and names show."""
    try:
        parameters = conninfo_to_dict(text)
        if not text or "\0" in text or (_SCHEME.match(text) and _has_stray_at(text)):
            return None
    except (psycopg.Error, ValueError):  # their messages quote the string
        return None
    shown = (str(parameters.get(name, "")) for name in ("host", "hostaddr", "dbname", "user", "service", "sslmode"))
    if any(map(_STRAY_SECRET.search, shown)) or not re.fullmatch(r"[\d,]*", str(parameters.get("port", ""))):
        return None
    return parameters


def _has_stray_at(url: str) -> bool:
    """Whether an unescaped @ or / in the password has moved the rest of it into the host or the database's name."""
    place = urlsplit(url.translate(str.maketrans("[]#", "___")))  # libpq gives these no meaning in a password
    return "@" in place.path or place.netloc.count("@") > 1
