"""The steps of a restore, and its outcome."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from denial_guard.model._change import Change
from denial_guard.model._errors import UsageError
from denial_guard.rendering._masking import printable

#: "ready" is to be written, and becomes "restored" once it has been read back, or else "failed". "done" already is
#: as it was, "conflict" has changed since, and "left" cannot be restored.
Status = Literal["ready", "restored", "failed", "done", "conflict", "left"]

_HEADINGS: dict[Status, str] = {
    "ready": "To do",
    "restored": "Restored, and read back",
    "done": "Already as it was",
    "conflict": "Conflicts",
    "failed": "Failed",
    "left": "Cannot be restored",
}
_LISTED = 20


@dataclass(slots=True)
class Step:
    """One file, row or schema object, or `count` rows of one table that fare alike."""

    collection: str
    #: A path, or the keys of the first few rows.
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

    def __str__(self) -> str:
        place = self.collection or self.source
        what = " ".join(filter(None, (self.action, self.name)))
        line = ": ".join(filter(None, (place, what, self.reason)))
        return printable(line).replace("\n", "\\n")


@dataclass(repr=False)
class Restoration:
    """What a restore did or, without `apply`, would do. `str()` and `to_dict()` hold keys and paths."""

    session_id: str
    steps: list[Step]
    #: Whether writing was asked for, and no conflict stood in its way.
    applied: bool = False
    #: The session under which it was recorded, and its calls there: one for each store that it wrote to.
    recorded_as: str | None = None
    call_ids: list[str] = field(default_factory=list)
    _origins: list[Mapping[str, Any]] = field(default_factory=list)
    _undo: Callable[..., Restoration] | None = None

    @property
    def restored(self) -> int:
        """How many rows, files and schema objects were written and then seen to be as they had been."""
        return self.count("restored")

    @property
    def conflicts(self) -> list[Step]:
        return [step for step in self.steps if step.status == "conflict"]

    @property
    def ok(self) -> bool:
        """Nothing is in conflict, has failed or has to be left."""
        return all(step.status in ("ready", "restored", "done") for step in self.steps)

    def count(self, status: Status) -> int:
        return sum(step.count for step in self.steps if step.status == status)

    def undo(self, *, apply: bool = False, skip_conflicts: bool = False) -> Restoration:
        """Restore this restore."""
        if self._undo is None:
            raise UsageError("This restore wrote nothing, so there is nothing to undo.")
        return self._undo(apply=apply, skip_conflicts=skip_conflicts)

    def to_dict(self) -> dict[str, Any]:
        names = ("source", "collection", "name", "action", "count", "status", "reason")
        return {
            "session": self.session_id,
            "ok": self.ok,
            "applied": self.applied,
            "counts": {status: self.count(status) for status in _HEADINGS},
            "recorded_as": self.recorded_as,
            "calls": self.call_ids,
            "steps": [{name: getattr(step, name) for name in names} for step in self.steps],
        }

    def __str__(self) -> str:
        lines = []
        for status, heading in _HEADINGS.items():
            if steps := [step for step in self.steps if step.status == status]:
                lines += [f"{heading}:", *(f"  {step}" for step in steps[:_LISTED])]
                if hidden := sum(step.count for step in steps[_LISTED:]):
                    lines.append(f"  … and {hidden:,} more")
        return "\n".join(lines) or "There is nothing to restore."

    def __repr__(self) -> str:
        return f"Restoration({', '.join(f'{status}={self.count(status)}' for status in _HEADINGS)})"
