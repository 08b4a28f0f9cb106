"""Private copies of a database, kept up to date page by page."""

from __future__ import annotations

import errno
import io
import os
import shutil
import sqlite3
import struct
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from functools import partial
from operator import methodcaller

from denial_guard.model._database_files import sqlite_uri
from denial_guard.model._errors import reraise_signal
from denial_guard.probes._local import fork_gate
from denial_guard.probes._sqlite._btree import HEADER_SIZE, Image
from denial_guard.probes._sqlite._schema import Definition, by_code_point, stand_in_for_collations
from denial_guard.probes._sqlite._sql import encoding_of

#: Pages are compared in runs of this size, which the processor's cache holds.
_RUN_BYTES = 128 << 10
#: The shadow never takes the last of the disk from the application.
_LEFT_FREE = 64 << 20
_EMPTY = Image.of(b"")


class Shadow:
    """One copy: its pages, and a connection that reads its rows."""

    def __init__(self, connection: sqlite3.Connection, image: Image) -> None:
        self.connection, self.image = connection, image
        connection.text_factory = methodcaller("decode", "utf-8", "surrogateescape")
        connection.create_collation("code_point", by_code_point)
        self._prepared_for = -1

    def prepare(self, schema_version: int, definitions: list[Definition]) -> None:
        """Give the connection what it needs to read the tables of a schema."""
        if self._prepared_for != schema_version:
            stand_in_for_collations(self.connection, definitions)
            encoding = encoding_of(self.connection)
            self.connection.create_function(
                "casefold", 1, lambda data: data and data.decode(encoding, "replace").casefold()
            )
            self._prepared_for = schema_version

    def close(self) -> None:
        self.connection.close()
        self.image = _EMPTY


class InMemory:
    """Shadows for a database that is itself in memory, or where no file can be kept private."""

    def __init__(self) -> None:
        self.current = _in_memory(b"")
        self._data = b""

    def load(self, image: Image | bytes) -> set[int] | None:
        """Take in a new image. Return the pages that differ from `current`, or None if the two cannot be compared."""
        assert isinstance(image, bytes)
        old, new = self.current.image, Image.of(image)
        changed = {page for *_, pages in _differences(old, new) for page in pages} if new.format == old.format else None
        self._data = b"" if changed == set() else image
        return changed

    def publish(self, schema_version: int) -> Shadow:
        """The image last loaded. `current` stays as it is until `swap`."""
        return _in_memory(self._data)

    def swap(self, shadow: Shadow) -> None:
        self.current.close()
        self.current = shadow

    def catch_up(self) -> None:
        pass

    def close(self) -> None:
        self.current.close()
        self._data = b""


class ShadowFile(Shadow):
    """It loses its name before its first byte is written, so others cannot open it and no crash leaves it behind."""

    def __init__(self) -> None:
        descriptor, path = tempfile.mkstemp(prefix="denial-guard-")
        self._file = io.FileIO(descriptor, "r+")
        weakref.finalize(self, self._file.close).atexit = False  # a tool may still be called as the process exits
        try:
            uri = sqlite_uri(path, "mode=ro&nolock=1")
            super().__init__(sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False), _EMPTY)
        finally:
            os.unlink(path)
        self._process = fork_gate.epoch()
        self._changes = 0

    @property
    def is_shared(self) -> bool:
        """After a fork two processes read this file, so neither may write to it."""
        return self._process != fork_gate.epoch()

    def resize(self, length: int) -> None:
        growth = length - os.fstat(self._file.fileno()).st_size
        disk = os.fstatvfs(self._file.fileno())
        if growth > 0 and growth + _LEFT_FREE > disk.f_bavail * disk.f_frsize:
            raise OSError(errno.ENOSPC, "the temporary folder has no room for two copies of it; set TMPDIR")
        self._file.truncate(length)

    def write(self, data: bytes, offset: int) -> None:
        if os.pwrite(self._file.fileno(), data, offset) < len(data):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def copy(self, image: Image, pages: Iterable[int]) -> None:
        """Become equal to an image from which only these pages differ."""
        self.resize(image.length)
        for first, count in _runs(pages, image):
            self.write(image.read(first, count), (first - 1) * image.page_size)

    def publish(self, header: bytes, length: int, schema_version: int) -> None:
        """Write a header of our own, from which the connection learns that its pages, or its schema too, are stale."""
        if length:
            self._changes += 1
            fields = bytearray(header)
            fields[18:20] = b"\1\1"  # no write-ahead log
            struct.pack_into(">II", fields, 24, self._changes, length // Image.of(header).page_size)
            struct.pack_into(">I", fields, 40, schema_version)
            struct.pack_into(">I", fields, 92, self._changes)
            self.write(bytes(fields), 0)
        self.image = Image(partial(os.pread, self._file.fileno()), length)

    def close(self) -> None:
        super().close()
        self._file.close()


class OnDisk:
    """Two shadow files that take turns: rows are compared between them, and then the older one catches up."""

    def __init__(self) -> None:
        self.current = ShadowFile()
        self._spare: ShadowFile | None = None
        #: The pages in which the spare may differ from the current one.
        self._lag: set[int] = set()
        self._loaded = b"", 0

    def load(self, image: Image | bytes) -> set[int] | None:
        """Take in a new image. Return the pages that differ from `current`, or None if the two cannot be compared."""
        image = Image.of(image) if isinstance(image, bytes) else image
        self._loaded = image.header, image.length
        if image.format != self.current.image.format:
            self._replace_spare(image)
            return None
        spare, changed = self._caught_up(), set[int]()
        self._lag.update(range(image.count + 1, self.current.image.count + 1))
        spare.resize(image.length)
        for first, data, pages in _differences(self.current.image, image):
            changed.update(pages)
            self._lag.update(pages)
            spare.write(data, (first - 1) * image.page_size)
        return changed

    def publish(self, schema_version: int) -> Shadow:
        """The image last loaded. `current` stays as it is until `swap`."""
        assert self._spare is not None
        self._spare.publish(*self._loaded, schema_version)
        return self._spare

    def swap(self, shadow: Shadow) -> None:
        assert shadow is self._spare
        self.current, self._spare = self._spare, self.current

    def catch_up(self) -> None:
        """Do now what the next `load` would do while the database is locked."""
        if self._lag or (self._spare and self._spare.image.format != self.current.image.format):
            self._caught_up()

    def close(self) -> None:
        for shadow in filter(None, (self.current, self._spare)):
            shadow.close()

    def _caught_up(self) -> ShadowFile:
        image = self.current.image
        if self._spare is None or self._spare.is_shared or self._spare.image.format != image.format:
            return self._replace_spare(image)
        self._spare.copy(image, self._lag)
        self._lag.clear()
        return self._spare

    def _replace_spare(self, image: Image) -> ShadowFile:
        if self._spare is not None:
            self._spare.close()
        self._spare, spare = None, ShadowFile()
        spare.copy(image, range(1, image.count + 1))
        spare.publish(image.header, image.length, 0)
        self._spare, self._lag = spare, set()
        return spare


def shadows(path: str, memory_limit: int) -> OnDisk | InMemory:
    """On disk for a file, unless the temporary folder is missing, or is too small while memory would do."""
    if not path or os.name != "posix":  # Windows cannot delete a file that SQLite has open
        return InMemory()
    try:
        size, free = os.path.getsize(path), shutil.disk_usage(tempfile.gettempdir()).free
        return OnDisk() if size > memory_limit or free > 2 * (size + _LEFT_FREE) else InMemory()
    except OSError as error:
        reraise_signal(error)
        return InMemory()


def _in_memory(data: bytes) -> Shadow:
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    if data:
        connection.deserialize(data)
    connection.execute("PRAGMA temp_store = MEMORY")
    return Shadow(connection, Image.of(data))


def _differences(old: Image, new: Image) -> Iterator[tuple[int, bytes, list[int]]]:
    """Each run of the new image in which pages differ: its first page, its bytes, and those pages.

    The file's header, which every commit alters, does not count as part of page 1.
    """
    size, added = new.page_size, range(old.count + 1, new.count + 1)
    for first, count in _runs(range(1, new.count + 1) if new.suspects is None else {*new.suspects, *added}, new):
        before, after = old.read(first, count), new.read(first, count)
        if first == 1:
            before = after[:HEADER_SIZE] + before[HEADER_SIZE:]
        if before != after or first + count - 1 in added:
            places = enumerate(range(0, len(after), size), first)
            pages = [page for page, at in places if page in added or before[at : at + size] != after[at : at + size]]
            yield first, after, pages


def _runs(pages: Iterable[int], image: Image) -> Iterator[tuple[int, int]]:
    """The pages that an image has, as runs of neighbours: the first of each, and how many."""
    longest = _RUN_BYTES // image.page_size
    if isinstance(pages, range):
        yield from ((first, min(longest, pages.stop - first)) for first in pages[::longest])
        return
    first = count = 0
    for page in sorted(page for page in pages if page <= image.count):
        if page != first + count or count == longest:
            if count:
                yield first, count
            first, count = page, 0
        count += 1
    if count:
        yield first, count
