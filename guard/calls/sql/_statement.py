"""What SQL sets out to do, as data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from sqlglot import exp

Verb = Literal[
    "select",
    "insert",
    "update",
    "delete",
    "truncate",
    "create",
    "alter",
    "drop",
    "commit",
    "rollback",
    "other",
    "unknown",
]

ROW_VERBS = frozenset({"insert", "update", "delete"})
WRITING_VERBS = ROW_VERBS | {"truncate", "create", "alter", "drop"}


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    """Which rows an INSERT, UPDATE or DELETE is after, and what it puts in them."""

    #: The names by which its expressions may qualify the table's columns.
    qualifiers: frozenset[str] = frozenset()
    where: exp.Expr | None = None
    #: Something other than `where` narrows it too, such as a LIMIT or a MERGE's join.
    narrowed: bool = False
    #: The columns of an INSERT's list, or of an UPDATE's SET. Empty for all of them, in order.
    columns: tuple[str, ...] = ()
    #: The expressions for those columns, a tuple for each row. Empty if they come from a query.
    values: tuple[tuple[exp.Expr, ...], ...] = ()
    #: It overwrites whole rows with `values`, as INSERT OR REPLACE does.
    replaces: bool = False


@dataclass(frozen=True, slots=True)
class Statement:
    """One verb applied to tables. A MERGE, an upsert or a writable CTE is several of these."""

    #: "other" cannot write (SET, BEGIN); "unknown" could not be read, and may write anywhere.
    verb: Verb
    #: The tables that it writes or, for a SELECT, reads; spelled as in `Change.collection`, but for case.
    tables: tuple[str, ...] = ()
    #: Whether it has a WHERE.
    filtered: bool = False
    #: What a CREATE, ALTER or DROP is about ("table", "index", "schema"), and the names of those objects.
    kind: str = ""
    names: tuple[str, ...] = ()
    #: It throws data away: a DELETE, TRUNCATE or DROP, a dropped column, or an UPDATE of every row.
    destructive: bool = False
    #: A later ROLLBACK in the same call takes it back.
    undone: bool = False
    #: None where the statement was too long or too odd to parse.
    rows: Rows | None = field(default=None, repr=False, compare=False)
    #: The values of its placeholders, by name or by position from "1": a mapping for each time that it is run.
    bindings: tuple[Mapping[str, Any], ...] = field(default=(), repr=False, compare=False)

    def __str__(self) -> str:
        """Safe to log, such as "DELETE on articles"."""
        if self.kind:
            return f"{self.verb.upper()} {self.kind.upper()} {', '.join(self.names)}".rstrip()
        return f"{self.verb.upper()} on {', '.join(self.tables)}" if self.tables else self.verb.upper()


@dataclass(frozen=True, slots=True)
class Intent:
    #: Empty if the arguments hold no SQL.
    statements: tuple[Statement, ...] = ()

    @property
    def may_write(self) -> bool:
        return any(statement.verb not in ("select", "rollback", "other") for statement in self.statements)

    @property
    def writes(self) -> tuple[Statement, ...]:
        """The statements that plainly write."""
        return tuple(statement for statement in self.statements if statement.verb in WRITING_VERBS)


def table_name(*parts: str) -> str:
    """A table's name as probes spell it: with its schema, unless that is the default one."""
    *schemas, table = [part for part in parts if part] or [""]
    return table if not schemas or schemas[-1].lower() in ("public", "main") else f"{schemas[-1]}.{table}"
