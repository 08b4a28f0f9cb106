"""Which tables are watched."""

from __future__ import annotations

from denial_guard.probes._sqlite._schema import Definition, shadow_names
from denial_guard.probes._sqlite._sql import fold, split_table


class Selection:
    """The tables that the user named. One that is renamed stays selected, or its rows would seem deleted."""

    def __init__(self, names: list[str]) -> None:
        self._names = set(map(fold, names))
        self._tables: dict[str, Definition] = {}

    def follow(self, definitions: list[Definition]) -> None:
        """Select each new table that may be a selected one under another name."""
        tables = {fold(item.name): item for item in definitions if item.type == "table"}
        gone = [item for name, item in self._tables.items() if name in self._names and name not in tables]
        for name in tables.keys() - self._tables.keys():
            new = tables[name]
            if any(0 != old.root == new.root or split_table(old.sql) == split_table(new.sql) for old in gone):
                self._names.add(name)
        self._tables = tables

    def definitions(self, definitions: list[Definition]) -> list[Definition]:
        shadows = {name for item in definitions if fold(item.name) in self._names for name in shadow_names(item)}
        return [item for item in definitions if fold(item.table) in self._names or item.name in shadows]
