"""The error for a reply that did not pass its check."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from denial_guard.model._errors import GuardError
from denial_guard.model._report import Finding, Report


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
