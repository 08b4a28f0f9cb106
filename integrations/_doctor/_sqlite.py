"""A SQLite file: whether it can be read, and how cheaply."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from denial_guard.integrations._doctor._advice import Advice, mebibytes
from denial_guard.probes import SQLite
from denial_guard.rendering._phrases import counted, listing

#: The byte of the file's header that is 2 in WAL mode.
_WRITE_VERSION = slice(18, 19)


def examine(path: Path) -> Iterator[Advice]:
    with closing(SQLite(path)) as probe:
        delta, tables = probe.poll(), probe.collections()
        virtual = [name for kind, name in probe._mirror.snapshot.schema.others if kind == "table"]
    yield Advice("ok", "size", f"{counted(len(tables), 'table')} can be read, in {mebibytes(path.stat().st_size)}.")
    for gap in delta.gaps:
        yield Advice("problem", "rights", f"{gap.collection or 'The database'} is a gap: {gap.reason}.")
    if delta.uncommitted:
        text = "A write transaction is open. Its work is seen only once it commits, or through its own connection."
        yield Advice("note", "transaction", text, "SQLite(connection)")
    if virtual:
        yield Advice("note", "unseen", f"These virtual tables keep no rows here to be seen: {listing(virtual)}.")
    with path.open("rb") as file:
        in_wal_mode = file.read(_WRITE_VERSION.stop)[_WRITE_VERSION] == b"\2"
    if in_wal_mode:
        yield Advice("ok", "speed", "It is in WAL mode, so changes are found in its log while a connection is open.")
    else:
        text = "It is not in WAL mode, so each change costs a read of the whole file, during which writers wait."
        yield Advice("note", "speed", text, f"sqlite3 {shlex.quote(str(path))} 'PRAGMA journal_mode = WAL'")
