"""Reading this process's new entries from the journal, as net changes."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from denial_guard.model._change import MAX_PER_BUCKET, ChangeKind
from denial_guard.model._errors import GuardError
from denial_guard.probes._postgres._catalog import base_type
from denial_guard.probes._postgres._link import Wire, literal
from denial_guard.probes._postgres._rows import Layout, RowWriter, fields, paired

_BATCH = 2_000


class Group(NamedTuple):
    """The entries that one set of calls wrote to one table, while its columns stayed the same."""

    worker: str
    calls: str
    layout: str
    #: How many rows went and came. An update is one of each.
    went: int
    came: int
    #: How many more went and came without being copied.
    more_went: int
    more_came: int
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
    groups: list[Group] = field(default_factory=list)
    #: The tag of each DDL statement: ":" from an agent role, None from anyone else.
    ddl: set[str | None] = field(default_factory=set)
    _descriptions: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        summary = self.wire.json(f"""
            SET LOCAL enable_seqscan = off;
            SELECT json_agg(
                json_build_array(kind, description, worker, calls, layout, went, came, more_went, more_came, began))
            FROM (
                SELECT replace(kind, 'more', 'row') AS kind, worker, calls, layout,
                    min(after) FILTER (WHERE kind = 'layout') AS description,
                    count(before) FILTER (WHERE kind = 'row') AS went, count(after) FILTER (WHERE kind = 'row') AS came,
                    coalesce(sum(before::int8) FILTER (WHERE kind = 'more'), 0) AS more_went,
                    coalesce(sum(after::int8) FILTER (WHERE kind = 'more'), 0) AS more_came,
                    extract(epoch FROM min(at)) AS began
                FROM {self._entries(f"worker IN ('{self.worker}', '', 'ddl')")} GROUP BY 1, 2, 3, 4 ORDER BY min(id)
            ) groups
        """)
        for kind, description, *rest in summary or ():
            group = Group(*rest)
            if kind == "layout":
                self._descriptions[group.layout] = description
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
        return Layout(names[root], tuple(columns or ()), tuple(base_type(t, domains) for t in types or ()), tuple(key))

    def write(self, group: Group, layout: Layout, writer: RowWriter) -> None:
        if group.went and group.came:
            for before, after in paired(self._net(group, layout, -1), self._net(group, layout, +1)):
                writer.write(before, after)
        else:
            self._write_one_side(group, layout, writer)
        writer.count(ChangeKind.DELETED, group.more_went)
        writer.count(ChangeKind.CREATED, group.more_came)

    def _write_one_side(self, group: Group, layout: Layout, writer: RowWriter) -> None:
        """Nothing cancels out, so the rows that would not be kept need not be fetched."""
        rows = self.wire.rows(f"SELECT before, after FROM {self._rows(group)} ORDER BY id LIMIT {MAX_PER_BUCKET}")
        for before, after in rows:
            writer.write(before and _line(before, layout), after and _line(after, layout))
        writer.count(ChangeKind.DELETED if group.went else ChangeKind.CREATED, group.went + group.came - len(rows))

    def _net(self, group: Group, layout: Layout, sign: int) -> Iterator[tuple[Hashable, bytes]]:
        """The rows that went (-1) or came (+1) more often than the reverse, each with what pairs it."""
        key = layout.pairing(layout.key)
        cursor = "came" if sign > 0 else "went"
        declare = f"""
            DECLARE {cursor} NO SCROLL CURSOR FOR SELECT min(id), text, abs(sum(sign))
            FROM {self._rows(group)}, LATERAL (VALUES (before, -1), (after, 1)) sides (text, sign)
            WHERE text IS NOT NULL GROUP BY text HAVING sign(sum(sign)) = {sign} ORDER BY 1;
        """
        while True:
            rows = self.wire.rows(f"{declare} FETCH {_BATCH} FROM {cursor}")
            for entry, text, times in rows:
                line = _line(text, layout)
                # With no key, only the two sides of one entry are known to be one row.
                yield from [(key(line) if layout.key else entry, line)] * int(times)
            if len(rows) < _BATCH:
                return
            declare = ""

    def _rows(self, group: Group) -> str:
        return self._entries(
            f"worker = {literal(group.worker)} AND calls = {literal(group.calls)} "
            f"AND layout = {literal(group.layout)} AND kind = 'row'"
        )

    def _entries(self, condition: str) -> str:
        _, first_unseen, running = self.since.split(":")
        select = f"SELECT * FROM denial_guard.entries WHERE {condition} AND xid"
        return f"({select} >= '{first_unseen}' UNION ALL {select} = ANY ('{{{running}}}')) entries"


def _line(text: bytes, layout: Layout) -> bytes:
    line = text[1:-1]
    if len(fields(line)) != max(len(layout.columns), 1):
        raise Garbled
    return line
