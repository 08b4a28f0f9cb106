"""The protocol for those who want to hear of calls and verdicts."""

from __future__ import annotations

from typing import Protocol

from denial_guard.model._call import Call
from denial_guard.model._contradiction import ContradictionError
from denial_guard.model._report import Report


class Observer(Protocol):
    """Hears of every call and check, in the caller's own thread or task. Define any of the methods.

    An exception from an observer is logged, and changes neither a tool's result nor a verdict.
    """

    def call_started(self, call: Call) -> None:
        """A tool is about to run."""

    def call_finished(self, call: Call) -> None:
        """A tool has returned or raised, and its changes are known."""

    def checked(self, report: Report, error: ContradictionError | None) -> None:
        """A reply was judged. `error` is the exception that is about to be raised, if any."""

    def reviewed(self, report: Report) -> None:
        """A background review has ended, and `report` now has its findings. Called in the guard's own thread."""
