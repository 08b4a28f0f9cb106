"""Reading this process's new entries from the journal, as net changes."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import compress, repeat
from typing import Any, NamedTuple

from denial_guard.model._change import ChangeKind
from denial_guard.model._errors import GuardError
from denial_guard.probes._postgres._catalog import base_type
from denial_guard.probes._postgres._connection import Wire, literal
from denial_guard.probes._postgres._rows import Layout, RowWriter, fields, paired

_BATCH = 2_000
#: What stands between two rows of one entry. Within a row, backslashes come only in pairs.
_BETWEEN = ")\\("


class Group(NamedTuple):
    """The entries that one set of calls wrote to one table, while its columns stayed the same."""

    worker: str
    calls: str
    layout: str
    #: How many rows went and came. An update is one of each.
    went: int
    came: int
    #: How many more went and came without being copied.
    uncopied_went: int
    uncopied_came: int
    #: When the first was written, by the server's clock.
    began: float


class Garbled(GuardError):
    def __init__(self) -> None:
        super().__init__("its columns changed under a transaction that was writing to it")


@dataclass(slots=True)
class Window:
    """The entries committed since a snapshot.

    They are chosen by transaction, not by number: an entry with a low number may be committed last.
    """

    wire: Wire
    since: str
    worker: str
    #: Whether the journal is of version 0.1.0, which keeps one row to an entry.
    outdated: bool
    groups: list[Group] = field(default_factory=list)
    #: The tag of each DDL statement: ":" from an agent role, None from anyone else.
    ddl: set[str | None] = field(default_factory=set)
    #: The relations whose rows were recorded as they were dropped.
    dropped: set[int] = field(default_factory=set)
    _descriptions: dict[str, str] = field(default_factory=dict)
    #: For each field of a layout's lines, whether it is a stored column's.
    _fields: dict[str, list[bool]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        summary = self.wire.json(f"""
            SET LOCAL enable_seqscan = off;
            SELECT json_agg(json_build_array(
                kind, description, worker, calls, layout, went, came, uncopied_went, uncopied_came, began))
            FROM (
                SELECT replace(kind, 'more', 'row') AS kind, worker, calls, layout,
                    min(after) FILTER (WHERE kind = 'layout') AS description,
                    sum(went * copied) AS went, sum(came * copied) AS came,
                    sum(went * (1 - copied)) AS uncopied_went, sum(came * (1 - copied)) AS uncopied_came,
                    extract(epoch FROM min(at)) AS began
                FROM {self._entries(f"worker IN ('{self.worker}', '', 'ddl')")}, LATERAL (SELECT
                    CASE WHEN before IS NULL THEN 0 WHEN kind = 'more' THEN before::int8 ELSE 1 END AS went,
                    CASE WHEN after IS NULL THEN 0 WHEN kind = 'more' THEN after::int8 ELSE 1 END AS came,
                    (kind = 'row' OR lines IS NOT NULL)::int AS copied) sizes
                GROUP BY 1, 2, 3, 4 ORDER BY min(id)
            ) groups
        """)
        for kind, description, *rest in summary or ():
            group = Group(*rest)
            if kind == "layout":
                self._descriptions[group.layout] = description
            elif kind == "drop":
                self.dropped.add(int(group.layout))
            elif kind == "ddl":
                self.ddl.add(group.calls)
            else:
                self.groups.append(group)

    def layout(self, group: Group, names: Mapping[int, str], domains: Mapping[int, int]) -> Layout | None:
        """How to read a group's rows; None if its table is not among `names`."""
        if group.layout not in self._descriptions:
            raise Garbled
        root, columns, types, key = json.loads(self._descriptions[group.layout])
        if root not in names:
            return None
        stored = {
            name: base_type(type_, domains) for name, type_ in zip(columns or (), types or (), strict=True) if name
        }
        self._fields[group.layout] = [name is not None for name in columns or ()] or [True]
        return Layout(names[root], tuple(stored), tuple(stored.values()), tuple(key))

    def write(self, group: Group, layout: Layout, writer: RowWriter) -> None:
        if group.went and group.came:
            for before, after in paired(self._net(group, layout, -1), self._net(group, layout, +1)):
                if before != after:
                    writer.write(before, after)
        else:
            self._write_one_side(group, writer)
        writer.count(ChangeKind.DELETED, group.uncopied_went)
        writer.count(ChangeKind.CREATED, group.uncopied_came)

    def _write_one_side(self, group: Group, writer: RowWriter) -> None:
        """Nothing cancels out, so the rows that would not be kept need not be fetched."""
        kind, left = ChangeKind.DELETED if group.went else ChangeKind.CREATED, group.went + group.came
        for lines in self._lines(group):
            writer.write_many(kind, list(zip(lines, repeat(None)) if group.went else zip(repeat(None), lines)))
            left -= len(lines)
            if not (left and writer.has_room(kind)):
                break
        writer.count(kind, left)

    def _lines(self, group: Group) -> Iterator[list[bytes]]:
        single = f"SELECT coalesce(before, after) FROM {self._rows(group)} WHERE kind = 'row' ORDER BY id"
        for rows in self._fetched("single", single, _BATCH):
            yield [self._stored(group, text[1:-1]) for (text,) in rows]
        shared = f"SELECT lines FROM {self._rows(group)} WHERE lines IS NOT NULL ORDER BY id"
        for rows in self._fetched("shared", shared, 4):
            for (text,) in rows:
                lines = text[1:-1].split(_BETWEEN.encode())
                whole = self._stored(group, lines[0]) is lines[0]  # one statement wrote them all
                yield lines if whole else [self._stored(group, line) for line in lines]

    def _net(self, group: Group, layout: Layout, sign: int) -> Iterator[tuple[Hashable, bytes]]:
        """The rows that went (-1) or came (+1) more often than the reverse, each with what pairs it."""
        key = layout.pairing(layout.key)
        query = f"""
            SELECT min(id), text, abs(sum(sign)) FROM (
                SELECT id, text, sign FROM {self._rows(group)}, LATERAL (VALUES (before, -1), (after, 1)) s (text, sign)
                WHERE kind = 'row' AND text IS NOT NULL
                UNION ALL
                SELECT id, '(' || line || ')', CASE WHEN before IS NULL THEN 1 ELSE -1 END
                FROM {self._rows(group)}, string_to_table(substr(lines, 2, length(lines) - 2), {literal(_BETWEEN)}) line
                WHERE lines IS NOT NULL
            ) sides GROUP BY text HAVING sign(sum(sign)) = {sign} ORDER BY 1
        """
        for rows in self._fetched("came" if sign > 0 else "went", query, _BATCH):
            for entry, text, times in rows:
                line = self._stored(group, text[1:-1])
                # With no key, only the two sides of one entry are known to be one row.
                yield from [(key(line) if layout.key else entry, line)] * int(times)

    def _stored(self, group: Group, line: bytes) -> bytes:
        """A line without the fields of virtual columns."""
        found, stored = fields(line), self._fields[group.layout]
        if len(found) != len(stored):
            raise Garbled
        return line if all(stored) else b",".join(compress(found, stored))

    def _fetched(self, cursor: str, query: str, size: int) -> Iterator[list[list[Any]]]:
        """The cursor lasts until the end of the wire's step."""
        declare = f"DECLARE {cursor} NO SCROLL CURSOR FOR {query};"
        while True:
            yield (rows := self.wire.rows(f"{declare} FETCH {size} FROM {cursor}"))
            if len(rows) < size:
                return
            declare = ""

    def _rows(self, group: Group) -> str:
        return self._entries(
            f"worker = {literal(group.worker)} AND calls = {literal(group.calls)} AND layout = {literal(group.layout)}"
        )

    def _entries(self, condition: str) -> str:
        return entries_since(self.since, condition, "*, NULL::text AS lines" if self.outdated else "*")


def entries_since(snapshot: str, condition: str, columns: str = "*") -> str:
    """SQL for the entries committed since a snapshot. One restored from a dump may have an id yet to come."""
    _, first_unseen, running = snapshot.split(":")
    select = f"SELECT {columns} FROM denial_guard.entries WHERE {condition} AND xid"
    newer = f"{select} >= '{first_unseen}' AND xid < pg_snapshot_xmax(pg_current_snapshot())"
    return f"({newer} UNION ALL {select} = ANY ('{{{running}}}')) entries"
