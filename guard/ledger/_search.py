"""Finding changes in a ledger, the newest first."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import count
from posixpath import normpath
from typing import Any, NamedTuple

from denial_guard.ledger._chain import session_name
from denial_guard.ledger._decoding import Data, decode_sighting, decode_tally, sightings_in
from denial_guard.ledger._images import changes_in, images_summary
from denial_guard.ledger._reading import expecting_intact
from denial_guard.ledger._store import Store
from denial_guard.model._change import Bucket, Change, ChangeKind, bucket_of

_RECORDS = """
SELECT session, seq, summary FROM ledger.records
WHERE kind IN ('finish', 'late') AND summary NOT LIKE ? AND at >= ? {} ORDER BY at DESC, seq DESC
"""
_IMAGES = "SELECT summary, body FROM ledger.records WHERE session = ? AND id = ? AND kind = 'images'"
#: Such words are stored as they are written, so a record that lacks one need not be decoded.
_PLAIN = re.compile(r"[a-z0-9_@]{1,18}")


@dataclass(frozen=True)
class Query:
    """A change has to meet all that are given. Keys and values are "text" or "column=text"."""

    table: str | None = None
    keys: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    path: str | None = None
    tool: str | None = None
    kinds: tuple[str, ...] = ()
    #: The key of a session.
    session: str | None = None
    since: float = 0
    until: float = float("inf")

    def covers(self, bucket: Bucket) -> bool:
        name, wanted = bucket.collection.lower(), (self.table or "").lower()
        spellings = (name, name.rpartition(".")[2], f"public.{name}", f"main.{name}")
        is_table = not wanted or wanted in spellings or wanted.replace('"', "") in spellings
        on_disk = bucket.subject in ("file", "folder")
        return is_table and (on_disk or not self.path) and bucket.kind in (self.kinds or ChangeKind)

    def may_be_in(self, body: str) -> bool:
        words = [word for term in (*self.keys, *self.values) if _PLAIN.fullmatch(word := term.lower())]
        return not words or '"bytes"' in body or all(map(body.lower().__contains__, words))

    def matches(self, change: Change, root: str | None) -> bool:
        sides = [side for side in (change.before, change.after) if side]
        key = sides[0] if change.key is None and sides else change.key  # with no key, every column stands for one
        key = key if isinstance(key, Mapping) else {"": key}
        texts = sides if change.subject not in ("file", "folder") else [{"text": s.get("text") or ""} for s in sides]
        return (
            self.covers(bucket_of(change))
            and all(_holds(key, term, whole=True) for term in self.keys)
            and all(any(_holds(side, term, whole=False) for side in texts) for term in self.values)
            and (not self.path or any(_is_at(side["path"], self.path, root) for side in sides))
        )


class Found(NamedTuple):
    session: str
    call: str
    tool: str
    at: float
    change: Change
    #: False if others were writing at the time, so that it may be theirs.
    certain: bool


class Search:
    def __init__(self, store: Store, query: Query) -> None:
        self._store, self._query = store, query
        #: How many changes might have matched, of which the ledger has only the count.
        self.unsearched = 0

    def __iter__(self) -> Iterator[Found]:
        query = self._query
        where, values = ("AND session = ?", [query.session]) if query.session else ("", [])
        headers = self._store.stream(_RECORDS.format(where), '%"counts":{}%', int(query.since * 1e6), *values)
        with expecting_intact(self._store):
            for key, seq, text in headers:
                summary = json.loads(text)
                if (query.tool or summary["tool"]).lower() == summary["tool"].lower():
                    yield from self._in_record(key, seq, summary["tool"])

    def _in_record(self, key: str, seq: int, tool: str) -> Iterator[Found]:
        ((text,),) = self._store.rows("SELECT body FROM ledger.records WHERE session = ? AND seq = ?", key, seq)
        body = json.loads(text)
        for data in reversed(sightings_in(body)):
            if self._query.since <= data["at"] <= self._query.until:
                listed = data["changes"] if self._query.may_be_in(text) else []
                for change in self._changes(key, data, listed):
                    root = body.get("origins", {}).get(change.source, {}).get("path")
                    if self._query.matches(change, root):
                        shared = [change.source, change.collection] in body.get("shared", ())
                        certain = data["tagged"] or not (data["contested"] or shared)
                        yield Found(
                            session_name(key), body.get("call") or body["id"], tool, data["at"], change, certain
                        )

    def _changes(self, key: str, data: Data, listed: list[Data]) -> Iterator[Change]:
        missing = sum(number for bucket, number in decode_tally(data).items() if self._query.covers(bucket))
        if not missing:
            return
        yield from decode_sighting({**data, "changes": listed, "exact": (), "overlapping": ()}).delta.changes
        places = (Bucket(c["source"], c["collection"], c["subject"], ChangeKind(c["kind"])) for c in data["changes"])
        missing -= sum(map(self._query.covers, places))
        for number in count(1):
            if not missing or not (found := self._store.rows(_IMAGES, key, f"{data['id']}:{number}")):
                break
            bucket, size = images_summary(found[0][0])
            if self._query.covers(bucket):
                missing -= size
                yield from changes_in(bucket, found[0][1]) if self._query.may_be_in(found[0][1]) else ()
        self.unsearched += missing


def _holds(values: Mapping[str, Any], term: str, *, whole: bool) -> bool:
    """Whether some value is the text or, unless `whole`, has it as words. Case does not matter."""
    column, _, wanted = term.partition("=")
    named = [value for name, value in values.items() if str(name).lower() == column.strip().lower()]
    candidates, wanted = (named, wanted.strip()) if named and "=" in term else (list(values.values()), term)
    texts = [_text(value).casefold() for value in candidates]
    if whole:
        return wanted.casefold() in texts
    return any(re.search(rf"(?<!\w){re.escape(wanted.casefold())}(?!\w)", text) for text in texts)


def _text(value: object) -> str:
    return "NULL" if value is None else value.hex() if isinstance(value, bytes) else str(value)


def _is_at(path: str, wanted: str, root: str | None) -> bool:
    """By its whole path, the end of it, a folder above it, or a pattern for one of those."""
    wanted = normpath(wanted)
    parts = (f"{root}/{path}" if root and "/" in wanted else path).split("/")
    spans = {"/".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end)}
    return wanted == "." or any(span == wanted or fnmatchcase(span, wanted) for span in spans)
