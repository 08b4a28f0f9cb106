"""A ledger in a SQLite file."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from denial_guard.ledger._chain import FORMAT_VERSION, Entry, link
from denial_guard.ledger._store import ENTRY_COLUMNS, FIND_HASH, PATIENCE, TABLES, LedgerError, Store
from denial_guard.model._errors import reraise_signal

#: In the file's header, to tell a ledger from any other database.
APPLICATION_ID = int.from_bytes(b"DGLR")

_MOVE_HEAD = """
INSERT INTO sessions VALUES (:session, :at, :at, :seq, :hash)
ON CONFLICT (session) DO UPDATE SET updated = max(updated, :at), length = :seq, head = :hash
"""
_ADD_RECORD = f"INSERT INTO records (seq, hash, {ENTRY_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_MENDS = {
    "SQLITE_FULL": "Free some space, or prune old sessions.",
    "SQLITE_IOERR": "Check the disk and its free space.",
    "SQLITE_BUSY": "Another program holds a write transaction on it.",
    "SQLITE_NOTADB": "Give the path of a ledger.",
    "SQLITE_CANTOPEN": "Check the permissions of the file and its folder.",
    "SQLITE_READONLY": "Check the permissions of the file and its folder.",
}


class SQLiteStore(Store):
    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        self.name = str(path)
        self._create = create
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    def open(self) -> None:
        with self._connected():
            pass

    def append(self, entry: Entry) -> str:
        with self._connected() as db, db:
            # Images reach the disk with the record that follows them.
            db.execute(f"PRAGMA synchronous = {'NORMAL' if entry.kind == 'images' else 'FULL'}")
            db.execute("BEGIN IMMEDIATE")
            self._check_version(_pragma(db, "user_version"))
            if stored := db.execute(_local(FIND_HASH), (entry.session, entry.id, entry.kind)).fetchone():
                return str(stored[0])
            tip = db.execute("SELECT length, head FROM sessions WHERE session = ?", (entry.session,)).fetchone()
            length, previous = tip or (0, "")
            head = link(previous, entry.digest())
            db.execute(_MOVE_HEAD, {"session": entry.session, "at": entry.at, "seq": length + 1, "hash": head})
            db.execute(_ADD_RECORD, (length + 1, head, *entry))
            return head

    def rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        with self._connected() as db:
            return db.execute(_local(query), values).fetchall()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._connected() as db, db:
            db.execute("BEGIN")
            yield

    def stream(self, query: str, *values: object) -> Iterator[tuple[Any, ...]]:
        assert self._connection is not None
        return self._connection.execute(_local(query), values)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(sqlite3.Error):
                connection.close()

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            yield self._current()
        except sqlite3.Error as error:
            self.close()
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            raise LedgerError(
                f"The ledger {self.name} cannot be used: {error}. {_MENDS.get(code, '')}".strip()
            ) from None

    def _current(self) -> sqlite3.Connection:
        if self._connection is not None and self._create and _inode(self.path) != self._inode:
            self.close()  # or records would go on into a file that has no name
            raise LedgerError(f"The ledger {self.name} was moved, deleted or replaced. It begins again there.")
        if self._connection is None:
            try:
                self._connection = self._connect()
                self._prepare(self._connection)
            except BaseException:
                self.close()
                raise
        return self._connection

    def _connect(self) -> sqlite3.Connection:
        try:
            if self._create:
                with suppress(FileExistsError):
                    os.close(os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
            self._inode = self.path.stat().st_ino
        except FileNotFoundError:
            missing = f"Make the folder {self.path.parent} first" if self._create else "Check the path"
            raise LedgerError(f"There is no ledger at {self.name}. {missing}.") from None
        except OSError as error:
            reraise_signal(error)
            raise LedgerError(f"The ledger {self.name} cannot be opened: {error.strerror}.") from None
        if not self.path.is_file():
            raise LedgerError(f"{self.name} is not a file. Give a file's path, such as {self.path / 'ledger.db'}.")
        # An archived copy, where SQLite can neither find nor make the files that go beside a live one.
        frozen = not (self._create or os.access(self.path.parent, os.W_OK) or os.path.exists(f"{self.path}-wal"))
        uri = f"{self.path.as_uri()}?{'immutable=1' if frozen else 'mode=rw'}"
        return sqlite3.connect(uri, uri=True, timeout=PATIENCE, isolation_level=None, check_same_thread=False)

    def _prepare(self, db: sqlite3.Connection) -> None:
        db.text_factory = lambda data: data.decode(errors="replace")
        if self._create and _is_blank(db):
            self._initialise(db)
        if _pragma(db, "application_id") != APPLICATION_ID:
            raise LedgerError(f"{self.name} is not a ledger, and was left as it is. A ledger needs a file of its own.")
        self._check_version(_pragma(db, "user_version"))
        db.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")

    def _initialise(self, db: sqlite3.Connection) -> None:
        with suppress(OSError):
            self.path.chmod(0o600)
        _enter_wal_mode(db)
        with db:
            db.execute("BEGIN IMMEDIATE")
            if _is_blank(db):  # still, now that no other process can be doing the same
                for table in TABLES:
                    db.execute(_local(table))
                db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _enter_wal_mode(db: sqlite3.Connection) -> None:
    """SQLite does not wait for other connections here, as it does elsewhere."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _is_blank(db: sqlite3.Connection) -> bool:
    return not _pragma(db, "application_id") and not db.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()


def _pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError as error:
        reraise_signal(error)
        return None


def _local(query: str) -> str:
    return query.replace("ledger.", "")
