"""Getting an image of a database through the tool's own connection."""

from __future__ import annotations

import os
import sqlite3
import threading
from contextlib import suppress
from typing import Any

from denial_guard.probes._sqlite._file_reader import FileReader, Take
from denial_guard.probes._sqlite._serializing import Copier
from denial_guard.probes._sqlite._sql import ask


class ConnectionReader:
    """Uses the tool's connection only for what no other can see, and leaves its settings and transaction alone."""

    def __init__(self, connection: sqlite3.Connection, copier: Copier) -> None:
        self._connection = connection
        self._copier = copier
        self.path = file_of(connection)
        # It shuts others out, as one to ":memory:" does.
        exclusive = _pragma(connection, "main.locking_mode")[0] == "exclusive"
        self.uncommitted = False
        self._file = FileReader(self.path, copier) if self.path and not exclusive else None
        #: Made by `deserialize`, or with vfs=memdb. Serializing such a database skips its uncommitted pages.
        self._is_memdb = not self.path and not exclusive
        self._is_shareable = _is_shareable(connection)

    def read(self, take: Take) -> None:
        self.uncommitted = False
        if self._file and not (self._in_transaction() and self._file.is_being_written() is not False):
            try:
                self._file.read(take)
            finally:
                self.uncommitted = self._file.uncommitted
        else:
            self.forget()
            with_care = self._is_memdb or (self._is_shareable and threading.active_count() > 1)
            take((self._copier.back_up if with_care else self._copier.serialize)(self._connection))

    def forget(self) -> None:
        if self._file:
            self._file.forget()

    def _in_transaction(self) -> bool:
        try:
            return self._connection.in_transaction
        except sqlite3.ProgrammingError:  # it is closed, and its file lives on
            return False


def file_of(connection: sqlite3.Connection) -> str:
    """The path of its main database, or "" if that is in memory."""
    file: str = _pragma(connection, "database_list")[2] or ""
    return file if os.path.isabs(file) and os.path.isfile(file) else ""


def _pragma(connection: sqlite3.Connection, name: str) -> Any:
    factory, connection.text_factory = connection.text_factory, os.fsdecode
    try:
        return ask(connection, f"PRAGMA {name}")
    finally:
        connection.text_factory = factory


def _is_shareable(connection: sqlite3.Connection) -> bool:
    """Whether it was opened with check_same_thread=False, which shows only by trying."""
    allowed = threading.Event()

    def attempt() -> None:
        with suppress(sqlite3.ProgrammingError):
            sqlite3.Connection.cursor(connection).close()
            allowed.set()

    thread = threading.Thread(target=attempt)
    thread.start()
    thread.join()
    return allowed.is_set()
