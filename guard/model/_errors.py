"""The errors that the library raises."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from denial_guard.model._report import Report


class GuardError(Exception):
    """The base of every error that the library raises."""


class CallRefused(GuardError):
    """A tool was not run, because of `read_only` or `approve`."""


class ContradictionError(GuardError):
    """A reply contradicts what happened. The message is safe to log; `report` holds the full evidence."""

    def __init__(self, report: Report) -> None:
        findings = report.contradictions or report.undisclosed
        more = f" (and {len(findings) - 1} more)" if len(findings) > 1 else ""
        super().__init__(f"{findings[0].summary}{more}" if findings else "no finding")
        self.report = report

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.report,)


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
