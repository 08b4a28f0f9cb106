"""What a restore needs of a database, and the SQL that differs between the two."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from denial_guard.ledger._images import Image
from denial_guard.model._change import Change
from denial_guard.model._errors import GuardError

#: A row as it "was" before the session, as it should be "now", or "either" one, for the key that both share.
Side = Literal["was", "now", "either"]

BATCH = 2_000


class RestoreError(GuardError):
    """A store could not be read or written."""


class Refused(RestoreError):
    """The database would not take the rows, because of a constraint or a type."""


class Link(NamedTuple):
    """A foreign key. Tables go by their collections' names, and by their names in SQL."""

    child: str
    child_sql: str
    columns: tuple[str, ...]
    parent: str
    parent_sql: str
    targets: tuple[str, ...]
    #: Whether a parent can be deleted and put back without a child noticing.
    passive: bool
    name: str = ""
    #: The targets to which a child's text is compared as a number.
    numeric: tuple[str, ...] = ()


class Trigger(NamedTuple):
    name: str
    #: Which of "insert", "update" and "delete" set it off.
    events: frozenset[str]
    #: The statements that keep it from firing, if this role may run them, and that let it fire again.
    pause: str | None
    resume: Sequence[str]


@dataclass
class Table:
    name: str
    #: Its name for INSERT, and for any other statement.
    sql: str
    source: str
    #: The columns that are staged and compared, those that can be inserted, and those that can be updated.
    columns: tuple[str, ...]
    insertable: tuple[str, ...]
    updatable: tuple[str, ...]
    key: tuple[str, ...]
    #: What tells equal rows apart, where there is no key.
    locator: tuple[str, ...]
    may_lack_key: bool = False
    #: Columns that an image may have or lack.
    computed: tuple[str, ...] = ()
    uniques: list[tuple[str, ...]] = field(default_factory=list)
    #: The definitions of its partial and computed unique indexes.
    other_uniques: Sequence[str] = ()
    triggers: list[Trigger] = field(default_factory=list)


class Definition(NamedTuple):
    """The statements that make a schema object: ahead of the rows, and after them."""

    create: Sequence[str]
    finish: Sequence[str]


class Existing(NamedTuple):
    """A schema object that is there now."""

    drop: str | None
    #: Whether it is what a change's `definition` says.
    matches: Callable[[str], bool]


class Database(ABC):
    """In the SQL, `t` is the live table, and `p` the temporary one that stages its restore, a row for a row."""

    #: The column that locates a row of a temporary table, and how an UPDATE begins.
    rowid: str
    update: str
    begin_script: str
    links: list[Link]

    @abstractmethod
    def transaction(self, *, writing: bool) -> AbstractContextManager[None]:
        """Rolled back unless `commit` is called in it."""

    @abstractmethod
    def run(self, statement: str) -> int:
        """Returns the number of rows written."""

    @abstractmethod
    def rows(self, query: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def rollback(self) -> None: ...

    @abstractmethod
    def read_links(self) -> None: ...

    @abstractmethod
    def table(self, name: str) -> Table | None: ...

    @abstractmethod
    def existing(self, type: str, collection: str, name: str) -> Existing | None: ...

    @abstractmethod
    def dependents(self, table: str) -> list[str]:
        """The names of the indexes, triggers and views that dropping a table would take along or break."""

    @abstractmethod
    def outline(self, collections: Collection[str]) -> str:
        """A query for one text, which changes with these tables and views, and with what refers to them."""

    @abstractmethod
    def definition(self, change: Change) -> Definition | None:
        """Of the object that a change created or deleted."""

    @abstractmethod
    def stored(self, table: Table, side: Side) -> dict[str, str]:
        """The columns of a staging table that hold one side, with their types."""

    @abstractmethod
    def value(self, side: Side, column: str) -> str: ...

    @abstractmethod
    def shown(self, value: str) -> str:
        """A value in a form that can be cast to text, for people."""

    @abstractmethod
    def fingerprint(self, values: Iterable[str]) -> str:
        """A text that is equal for exactly the same values."""

    @abstractmethod
    def same_key(self, table: Table) -> str: ...

    @abstractmethod
    def same_row(self, table: Table, side: Side) -> str: ...

    @abstractmethod
    def among(self, values: Iterable[str], selected: Iterable[str], source: str, *, negated: bool = False) -> str:
        """A condition, for the top level of a WHERE, that the database can test in bulk. NULL matches nothing."""

    @abstractmethod
    def takes(self, table: Table, columns: Sequence[str], rows: Sequence[Image]) -> bool:
        """Whether `load` takes these rows as they are."""

    @abstractmethod
    def image(self, table: Table, columns: Sequence[str], row: Image) -> Image | None:
        """A row in the form that `load` takes, or None if its values are not known exactly."""

    @abstractmethod
    def load(self, stage: str, table: Table, fixed: Mapping[str, Any], sides: Mapping[Side, Sequence[Image]]) -> None:
        """Add rows to a staging table. `fixed` holds the values that all of them share."""

    @abstractmethod
    def images(self, table: Table, sides: Sequence[Side], source: str) -> Iterator[list[Any]]:
        """Staged rows in batches, each a pair of "now" and "was", with None for a side that is not asked for."""

    @abstractmethod
    def present(self, table: Table, key: Mapping[str, Any]) -> dict[str, Any] | None:
        """A live row, with values like an image's."""

    @abstractmethod
    def literals(self, columns: Sequence[str], source: str) -> Iterator[list[list[str]]]:
        """Some columns of staged rows, in batches, as they are written in a script."""

    @abstractmethod
    def insert(self, table: Table, columns: str) -> str:
        """An INSERT up to its SELECT."""

    @abstractmethod
    def together(self, statements: Sequence[str]) -> list[str]:
        """Writes in this order, with no foreign key checked until the last is done."""

    @abstractmethod
    def assertion(self, faults: str, message: str) -> str:
        """A statement for a script. Unless the query `faults` finds nothing, the script commits nothing."""

    def end_script(self, made: Iterable[tuple[str, bool]]) -> str:
        """`made` names the schema objects that should be there by then, and those that should not."""
        return "COMMIT"

    def locks(self, table: Table, stage: str | None) -> list[str]:
        """Keep others from the staged rows, or with no `stage` from the whole table."""
        return []

    def analysis(self, stage: str) -> list[str]:
        return []

    def without_cascades(self) -> str | None:
        """The statement that makes every foreign key passive, if there is one and this role may run it."""
        return None

    def counters(self, table: Table) -> list[str]:
        """Move the table's sequences past its rows."""
        return []

    def drop_tables(self, drops: Sequence[str]) -> list[str]:
        return list(drops)

    @abstractmethod
    def text(self, text: str) -> str:
        """A string literal."""


def quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def live(columns: Iterable[str], alias: str = "t") -> list[str]:
    return [f"{alias}.{quoted(column)}" for column in columns]
