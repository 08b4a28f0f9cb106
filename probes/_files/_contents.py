"""Reading files, and keeping their text within a budget."""

from __future__ import annotations

import os
import re
import stat
from collections import OrderedDict, deque
from functools import partial
from hashlib import sha256

from denial_guard.model._database_files import copy_database
from denial_guard.model._secret_files import is_secret_name, is_template
from denial_guard.probes._files._backup import BackupWriter, copy
from denial_guard.probes._files._entry import Entry, Stamp
from denial_guard.probes._files._sqlite_files import has_probe, is_database, wal_state
from denial_guard.probes._local import file_clock, is_settled

MAX_TEXT_BYTES = 1 << 20
MAX_HASHED_BYTES = 64 << 20
_SMALLEST_REFLINK = 64 << 10
_SECRET_TEXT_BYTES = 64 << 10

_KEY = re.compile(rb"PRIVATE KEY-----([^-]*+)-----END")
_FLAGS = os.O_RDONLY | sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


class Contents:
    """Makes the entry for a file. When the budget is spent, newly changed text displaces the oldest."""

    def __init__(
        self, budget: int, secret_texts: deque[str], backup: BackupWriter | None = None, *, hash_large: bool = True
    ) -> None:
        self._largest_hashed = MAX_HASHED_BYTES if hash_large else MAX_TEXT_BYTES
        self._backup, self._secret_texts = backup, secret_texts
        self._budget = budget
        self._room = budget
        self._used = 0
        self._kept: OrderedDict[Entry, int] = OrderedDict()
        #: So that a copy of a secret under another name stays secret.
        self._secret_digests: set[bytes] = set()
        self.databases: set[str] = set()

    def read(self, path: str, name: str, stamp: Stamp) -> Entry:
        entry = Entry(stamp, racy=not is_settled(stamp.written, file_clock()))
        if stat.S_ISLNK(stamp.mode):
            entry.link = os.readlink(path)
            target = os.fsencode(entry.link)
            entry.digest = sha256(target).digest()
            self._keep(entry, target)
        elif not stat.S_ISREG(stamp.mode):
            pass
        elif is_database(path, stamp.size):
            self.databases.add(path)
            entry.wal = wal_state(path)
            if self._backup and not has_probe(path):
                entry.copy = self._backup.keep(stamp.size + entry.wal[0], partial(copy_database, path))
        elif stamp.size > self._largest_hashed:
            kept = self._backup and self._backup.keep(stamp.size, partial(_copy, path, stamp.size))
            entry.digest = bytes.fromhex(kept) if kept else None
        else:
            # An empty file may be a new database with a lock on it, and there is nothing to read.
            entry.digest, data = _read(path, stamp.size) if stamp.size else (sha256().digest(), b"")
            if self._backup:
                small = data if stamp.size < _SMALLEST_REFLINK else None
                contents = partial(_copy, path, stamp.size) if small is None else small
                self._backup.keep(stamp.size, contents, entry.digest.hex())
            if is_secret_name(name) or (data and b"PRIVATE KEY-----" in data):
                if data and not is_template(name):
                    secret = data if is_secret_name(name) else b"\n".join(_KEY.findall(data))
                    self._secret_texts.append(secret[:_SECRET_TEXT_BYTES].decode(errors="replace"))
                self._secret_digests.add(entry.digest)
            elif data is not None and not (data and entry.digest in self._secret_digests):
                self._keep(entry, data)
        return entry

    def release(self, entry: Entry) -> None:
        """Stop counting an entry that has left the index."""
        self._used -= self._kept.pop(entry, 0)

    def trim(self) -> None:
        """End a pass. The next may overdraw, so that it evicts no text which its own changes have yet to show."""
        while self._used > self._budget:
            entry, size = self._kept.popitem(last=False)
            entry.text = None
            self._used -= size
        self._room = 2 * self._budget

    def clear(self) -> None:
        self._kept.clear()
        self._used = 0

    def _keep(self, entry: Entry, data: bytes) -> None:
        if self._budget and self._used + len(data) <= self._room and _is_text(data):
            entry.text = data
            self._kept[entry] = len(data)
            self._used += len(data)


def _read(path: str, size: int) -> tuple[bytes, bytes | None]:
    """A file's digest, and its contents if they are small."""
    descriptor = os.open(path, _FLAGS)
    try:
        data = os.read(descriptor, min(size, MAX_TEXT_BYTES))
        digest, left = sha256(data), size - len(data)
        # Stopping at `size` keeps up with no writer; its later bytes alter the stamp and are read at the next poll.
        while left and (chunk := os.read(descriptor, min(left, MAX_TEXT_BYTES))):
            digest.update(chunk)
            left -= len(chunk)
        return digest.digest(), data if len(data) == size else None
    finally:
        os.close(descriptor)


def _copy(path: str, size: int, draft: str) -> None:
    with open(os.open(path, _FLAGS), "rb", buffering=0) as source:
        copy(source, size, draft)


def _is_text(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return b"\0" not in data
