"""The private copy of one table, and how two of them differ."""

from __future__ import annotations

import itertools
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from denial_guard.model._change import ChangeKind
from denial_guard.probes._postgres._catalog import Table
from denial_guard.probes._postgres._rows import BOOLEAN, Decoder, Pairing, RowWriter, fields, paired, unquoted

#: What stands between the lines of a chunk. No line holds it, because PostgreSQL doubles every backslash in a row.
SEPARATOR = b")\\("
LOOKUPS_KEPT = 128


class Chunk:
    """The rows in one range of blocks."""

    __slots__ = ("_index", "_scans_left", "count", "digest", "text")

    def __init__(self, digest: int, text: bytes) -> None:
        self.digest, self.text = digest, text
        self.count = text.count(SEPARATOR) + 1
        self._index: array[int] | None = None
        # Indexing costs a dozen scans. Chunks take turns, so that no one look-up pays for a whole table.
        self._scans_left = digest % 16

    def may_hold(self, piece: bytes) -> bool:
        """False only if its folded text does not have this piece between two commas."""
        if self._scans_left:
            self._scans_left -= 1
            return piece in _folded(self.text)
        if self._index is None:
            pieces = set(_folded(self.text.replace(SEPARATOR, b",")).split(b","))
            self._index = array("q", sorted(map(hash, pieces)))
        position = bisect_left(self._index, hash(piece))
        return position < len(self._index) and self._index[position] == hash(piece)


#: Chunks by the relation's file and the range's number.
Chunks = dict[tuple[int, int], Chunk]


@dataclass(slots=True)
class Mirror:
    """A table as it was last read."""

    table: Table
    #: Whatever decides how its stored rows read as text. When that changes, every row is read again.
    form: Hashable = None
    chunks: Chunks = field(default_factory=dict)
    count: int = field(init=False)
    size: int = field(init=False)
    _found: dict[tuple[str | None, int], list[bytes]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.count = sum(chunk.count for chunk in self.chunks.values())
        self.size = sum(len(chunk.text) for chunk in self.chunks.values())

    def within(self, ranges: Mapping[int, set[int]]) -> Mirror:
        places = ((file, number) for file, numbers in ranges.items() for number in numbers)
        return Mirror(self.table, self.form, {place: self.chunks[place] for place in places if place in self.chunks})

    def patch(self, old: Mirror, new: Mirror) -> None:
        """Replace a part from `within`, at a cost that does not grow with the table."""
        for place in old.chunks.keys() - new.chunks.keys():
            del self.chunks[place]
        self.chunks.update(new.chunks)
        self.count += new.count - old.count
        self.size += new.size - old.size
        self._found.clear()

    def find(self, matching: str | None, limit: int) -> list[bytes]:
        """Up to `limit` lines; with `matching`, of those in which some field equals it but for case."""
        if (matching, limit) not in self._found:
            if len(self._found) >= LOOKUPS_KEPT:
                self._found.clear()
            texts = (chunk.text for chunk in self.chunks.values())
            lines = _lines(texts) if matching is None else self._matching(matching)
            self._found[matching, limit] = list(itertools.islice(lines, limit))
        return self._found[matching, limit]

    def _matching(self, text: str) -> Iterator[bytes]:
        wanted = text.casefold()
        booleans = [index for index, type_ in enumerate(self.table.layout.types) if type_ == BOOLEAN]
        flag = {"true": b"t", "false": b"f"}.get(wanted) if booleans else None
        needle = max(_folded(text.encode(errors="replace")).split(b","), key=len)
        for chunk in self.chunks.values():
            if chunk.may_hold(needle) or (flag and chunk.may_hold(flag)):
                for line in chunk.text.split(SEPARATOR):
                    row = fields(line) if flag or needle in _folded(line) else []
                    if any(value and unquoted(value).decode().casefold() == wanted for value in row) or (
                        flag and flag in (row[index] for index in booleans)
                    ):
                        yield line


def _folded(text: bytes) -> bytes:
    """Without case, and without the characters that quoting adds or doubles."""
    return (text.lower() if text.isascii() else text.decode().casefold().encode()).translate(None, b'"\\')


def write_changes(writer: RowWriter, decoder: Decoder, old: Mirror, new: Mirror) -> None:
    """Write how the rows of `new` differ from those of `old`."""
    shared = _shared_columns(old.table, new.table)
    same_columns = old.table.layout.types == new.table.layout.types and shared == [
        (index, index) for index in range(len(old.table.columns))
    ]
    gone, come = _differing(old.chunks, new.chunks, same_columns)
    if not gone or not come:
        _write_all(writer, ChangeKind.DELETED if gone else ChangeKind.CREATED, gone or come)
        return
    old_key, new_key = _pairings(old.table, new.table, shared, same_columns)
    differ = bytes.__ne__ if same_columns else _comparison(old.table, new.table, shared, decoder)
    befores, afters = ((old_key(x), x) for x in _lines(gone)), ((new_key(x), x) for x in _lines(come))
    for before, after in paired(befores, afters):
        if before is None or after is None or differ(before, after):
            writer.write(before, after)


def _lines(texts: Iterable[bytes]) -> Iterator[bytes]:
    return itertools.chain.from_iterable(text.split(SEPARATOR) for text in texts)


def _differing(old: Chunks, new: Chunks, comparable: bool) -> tuple[list[bytes], list[bytes]]:
    """The text on each side, less the lines that stayed in their range."""
    gone: list[bytes] = []
    come: list[bytes] = []
    for place in sorted(old.keys() | new.keys()):
        before, after = old.get(place), new.get(place)
        if not (before and after and comparable):
            gone += [before.text] if before else []
            come += [after.text] if after else []
        elif before is not after:
            befores, afters = Counter(before.text.split(SEPARATOR)), Counter(after.text.split(SEPARATOR))
            for side, lines in ((gone, befores - afters), (come, afters - befores)):
                side += [SEPARATOR.join(lines.elements())] if lines else []
    return gone, come


def _write_all(writer: RowWriter, kind: ChangeKind, texts: list[bytes]) -> None:
    for text in texts:
        if not writer.has_room(kind):
            writer.count(kind, text.count(SEPARATOR) + 1)
            continue
        lines = text.split(SEPARATOR)
        writer.write_many(kind, [(line, None) if kind is ChangeKind.DELETED else (None, line) for line in lines])


def _shared_columns(old: Table, new: Table) -> list[tuple[int, int]]:
    """The old and new positions of each column that is in both: the same one, or else one of the same name."""
    numbers = {column.number: index for index, column in enumerate(new.columns)} if old.id == new.id else {}
    shared = {index: numbers[column.number] for index, column in enumerate(old.columns) if column.number in numbers}
    names = {column.name: index for index, column in enumerate(new.columns) if index not in shared.values()}
    for index, column in enumerate(old.columns):
        if index not in shared and column.name in names:
            shared[index] = names[column.name]
    return sorted(shared.items())


def _pairings(old: Table, new: Table, shared: list[tuple[int, int]], same_columns: bool) -> tuple[Pairing, Pairing]:
    """Rows pair by a primary key whose columns are on both sides, or else by all such columns."""
    names = {old.columns[before].name: new.columns[after].name for before, after in shared}
    if not names:
        return (lambda line: None), (lambda line: None)
    keys = ([before for before, after in names.items() if after in new.layout.key], new.layout.key)
    if not (new.layout.key and len(keys[0]) == len(keys[1])):
        keys = (list(old.layout.key), old.layout.key)
    columns = keys[0] if keys[0] and set(keys[0]) <= names.keys() else [] if same_columns else list(names)
    return old.layout.pairing(columns), new.layout.pairing([names[column] for column in columns])


def _comparison(
    old: Table, new: Table, shared: list[tuple[int, int]], decoder: Decoder
) -> Callable[[bytes, bytes], bool]:
    """Whether a row differs across a change of columns. A missing column counts as NULL."""
    dropped = set(range(len(old.columns))) - {before for before, _ in shared}
    added = set(range(len(new.columns))) - {after for _, after in shared}
    old_types, new_types = old.layout.types, new.layout.types

    def differ(before: bytes, after: bytes) -> bool:
        was, now = fields(before), fields(after)
        return (
            any(was[index] for index in dropped)
            or any(now[index] for index in added)
            or any(
                was[i] != now[j] and decoder.value(old_types[i], was[i]) != decoder.value(new_types[j], now[j])
                for i, j in shared
            )
        )

    return differ
