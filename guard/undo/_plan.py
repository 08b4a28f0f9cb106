"""The steps of a restore."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from denial_guard.model._change import Change

#: "ready" is to be written, and becomes "restored" once it has been read back, or else "failed". "done" already is
#: as it was, "conflict" has changed since, and "left" cannot be restored.
Status = Literal["ready", "restored", "failed", "done", "conflict", "left"]


@dataclass(slots=True)
class Step:
    """One file, row or schema object, or `count` rows of one table that fare alike."""

    collection: str
    #: A path, a key, or "" for many rows.
    name: str = field(repr=False)
    action: str
    status: Status = "ready"
    reason: str = ""
    run: Callable[[], object] | None = field(default=None, repr=False, compare=False)
    verify: Callable[[], bool] | None = field(default=None, repr=False, compare=False)
    #: What `run` changes, for the ledger, so that the restore can be undone in turn.
    change: Change | None = field(default=None, repr=False, compare=False)
    count: int = 1
    source: str = ""
