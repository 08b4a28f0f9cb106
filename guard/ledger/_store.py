"""What the ledger needs of a database, and how a location names one."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from denial_guard.ledger._chain import FORMAT_VERSION, Entry
from denial_guard.model._errors import GuardError, UsageError

ENTRY_COLUMNS = ", ".join(Entry._fields)
#: Seconds to wait for a lock or a server before giving up.
PATIENCE = 5

#: Both stores have these tables. Queries are written for both too: with "ledger." before a table, and "?" for a value.
TABLES = (
    """CREATE TABLE ledger.sessions (
        session text PRIMARY KEY,
        started bigint NOT NULL,
        updated bigint NOT NULL,
        length bigint NOT NULL,
        head text NOT NULL
    )""",
    """CREATE TABLE ledger.records (
        session text NOT NULL REFERENCES ledger.sessions ON DELETE CASCADE,
        seq bigint NOT NULL,
        kind text NOT NULL,
        id text NOT NULL,
        at bigint NOT NULL,
        hash text NOT NULL,
        summary text NOT NULL,
        body text NOT NULL,
        PRIMARY KEY (session, seq),
        UNIQUE (session, id, kind)
    )""",
)
FIND_HASH = "SELECT hash FROM ledger.records WHERE session = ? AND id = ? AND kind = ?"

_POSTGRES_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_POSTGRES_KEYWORDS = re.compile(r"(?:^|\s)(?:host|hostaddr|dbname|service|user|password)\s*=")
_SQLITE_URL = re.compile(r"sqlite3?(?:\+\w+)?:///", re.IGNORECASE)


class LedgerError(GuardError):
    """A ledger cannot be opened, read or written. The message holds no content and no password."""


class Store(ABC):
    """One connection, opened on first use and again after `close`. For one thread at a time."""

    #: Safe to show.
    name: str
    #: The path or URL that it was opened by, which may hold a password.
    location: str

    @abstractmethod
    def open(self) -> None:
        """Connect now, and check that this is a ledger of a known format."""

    @abstractmethod
    def append(self, entry: Entry) -> str:
        """Durably add a record to its session's chain, unless it is there already, and return its hash."""

    @abstractmethod
    def rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        """Run one statement."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """A block in which every query sees the ledger as of one moment."""

    @abstractmethod
    def stream(self, query: str, *values: object) -> Iterator[tuple[Any, ...]]:
        """The rows of a query, a few at a time. Only inside `snapshot`."""

    @abstractmethod
    def close(self) -> None: ...

    def _check_version(self, version: int) -> None:
        if version != FORMAT_VERSION:
            mend = "Upgrade denial-guard, or use another ledger" if version > FORMAT_VERSION else "Use another ledger"
            raise LedgerError(
                f"The ledger {self.name} has format {version}, and this version of denial-guard knows only format "
                f"{FORMAT_VERSION}. It was left as it is. {mend}."
            )


def postgres_dsn(location: str) -> str | None:
    """The location as libpq takes it, if it names a PostgreSQL database."""
    if url := _POSTGRES_URL.match(location := location.strip()):
        return f"postgresql://{location[url.end() :]}"
    return location if _POSTGRES_KEYWORDS.search(location) else None


def sqlite_path(location: str) -> Path:
    """The file that a path or a sqlite:/// URL names."""
    path = _SQLITE_URL.sub("", location, count=1)
    if "://" in path:
        raise UsageError("That URL is of no database known here. Give a postgresql:// URL or a SQLite file's path.")
    if path.strip() in ("", ":memory:") or "\0" in path:
        raise UsageError(f"{path!r} names no file. Give a SQLite file's path, such as 'ledger.db'.")
    return Path(path).expanduser().resolve()
