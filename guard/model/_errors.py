"""The errors that the library raises."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from denial_guard.model._report import Finding, Report


class GuardError(Exception):
    """The base of every error that the library raises."""


class CallRefused(GuardError):
    """A tool was not run, because of `read_only` or `approve`."""


class ToolError(Exception):
    """The `error` of a call whose failure was reported as text, and not raised here."""


class ContradictionError(GuardError):
    """A reply did not pass its check. The message is safe to log; `report` holds the full evidence."""

    def __init__(self, report: Report, findings: Sequence[Finding] = ()) -> None:
        self.report = report
        self._findings = findings = findings or report.contradictions or report.undisclosed or report.suspected
        if not findings:
            super().__init__("no finding")
            return
        doubt = "suspected, not proved: " if findings[0].suspected else ""
        more = f" (and {len(findings) - 1} more)" if len(findings) > 1 else ""
        super().__init__(f"{doubt}{findings[0].summary}{more}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.report, self._findings)


class UsageError(GuardError, ValueError):
    """An argument has a value that cannot work."""


class UsageTypeError(GuardError, TypeError):
    """An argument has a type that cannot work."""


class MissingExtra(GuardError, ImportError):
    """An optional dependency is not installed."""


def require(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtra(
            f"{module} cannot be imported ({error}). Install denial-guard with its '{extra}' extra: "
            f"in a clone, pip install '.[{extra}]'"
        ) from error
