"""The protocol between the guard and the stores that it watches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

from denial_guard.model._change import Delta


@dataclass(frozen=True, slots=True)
class Collection:
    """A table, or the files under a folder."""

    name: str
    subject: Literal["row", "file", "git"] = "row"
    columns: tuple[str, ...] = ()
    #: The columns of the primary key.
    key: tuple[str, ...] = ()
    #: The exact number of records, or None if it is not known.
    count: int | None = None
    #: Foreign keys: each of its columns that points to another collection, with that collection's name.
    references: Mapping[str, str] = field(default_factory=dict)
    #: For files: whether the probe leaves a relative path out of its view. Claims about such paths are unverifiable.
    ignores: Callable[[str], bool] | None = field(default=None, repr=False, compare=False)
    #: The collections whose rows its own rows also are, as under PostgreSQL's INHERITS, however distantly.
    ancestors: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Record:
    """A row or file as it is now. `key` and `values` have the shapes of `Change.key` and `Change.after`."""

    key: Any = field(repr=False)
    values: Mapping[str, Any] = field(repr=False)


@runtime_checkable
class Probe(Protocol):
    """Watches one store. It takes its first copy when it is made, and is never called by two threads at once.

    A probe may also have `shared`: True if the store has other writers, False if it has none. If that is missing
    or None, the guard learns it. It is called in a thread of the guard's, unless it has `same_thread = True`. An
    exception from any method becomes a gap, and so does no answer within the guard's `probe_timeout`.
    """

    @property
    def name(self) -> str:
        """The `source` of its changes and gaps."""

    def poll(self) -> Delta:
        """What changed since the previous poll."""

    def collections(self) -> Iterable[Collection]:
        """What the store held at the last poll."""

    def records(self, collection: str, *, matching: str | None = None, limit: int) -> Iterable[Record]:
        """Up to `limit` records of a collection, as of the last poll.

        With `matching`, only rows in which some column, as text, equals it but for case; or files whose path,
        base name or any folder above them does. Returning fewer than `limit` says that there are no more.
        """

    def close(self) -> None:
        """Let go of connections, watches and copies."""
