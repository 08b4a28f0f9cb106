"""Structured log events for calls and findings."""

from __future__ import annotations

import logging
from typing import Any

from denial_guard.integrations._fields import (
    Fields,
    adverse_findings,
    call_content,
    call_fields,
    finding_content,
    finding_fields,
    one_line,
    report_fields,
    verdict_of,
)
from denial_guard.model._call import Call
from denial_guard.model._change import Gap
from denial_guard.model._errors import ContradictionError, UsageTypeError
from denial_guard.model._report import Finding, Report

__all__ = ["Logs"]

_GAPS_REMEMBERED = 1_000


class Logs:
    """Logs every call and check. Each guard has one; pass your own in `observers=` to choose the logger.

    `logger` is a structlog logger or a `logging.Logger`. The default is the standard logger "denial_guard", which
    has no handler of its own, so that Python prints its warnings on stderr until logging is configured.
    """

    def __init__(self, logger: Any = None) -> None:
        logger = logging.getLogger("denial_guard") if logger is None else logger
        if not all(callable(getattr(logger, level, None)) for level in ("info", "warning")):
            raise UsageTypeError(
                f"Logs takes a logger, not {type(logger).__name__}. "
                "Pass structlog.get_logger() or logging.getLogger(name)."
            )
        self._logger = logger
        self._standard = logger if isinstance(logger, logging.Logger) else None
        self._known_gaps: set[Gap] = set()

    def call_finished(self, call: Call) -> None:
        if self._standard and not self._standard.isEnabledFor(logging.INFO):
            return
        fields = {"tool": call.tool, "session_id": call.session_id, **call_fields(call), **call_content(call)}
        outcome = ", ".join(f"{number} {kind}" for kind, number in call.counts.items()) or "no change seen"
        if call.error is not None:
            fields["error_type"] = type(call.error).__name__
            outcome = f"raised {fields['error_type']}; {outcome}"
        self._log(logging.INFO, "call", f"{call.tool}: {outcome}", fields)

    def checked(self, report: Report, error: ContradictionError | None) -> None:
        context = {"session_id": report.session_id, "agent": report.agent, "raised": error is not None}
        # With no handler anywhere, the traceback that is on its way says the same on the same stream.
        if error is None or self._standard is None or self._standard.hasHandlers():
            for finding in adverse_findings(report):
                self._log_finding(finding, report, context)
        for gap in report.gaps:
            self._log_gap_once(gap)
        if self._standard is None or self._standard.isEnabledFor(logging.INFO):
            self._log(logging.INFO, "check", f"reply checked: {verdict_of(report)}", context | report_fields(report))

    def _log_finding(self, finding: Finding, report: Report, context: Fields) -> None:
        contradicted = finding.verdict == "contradicted"
        message = f"the reply is contradicted: {finding.summary}" if contradicted else finding.summary
        fields = context | {"report_id": report.id, "ledger_head": report.ledger_head}
        fields |= finding_fields(finding) | finding_content(finding, report)
        self._log(logging.WARNING, "contradiction" if contradicted else "undisclosed", message, fields)
        if contradicted and not context["raised"] and self._standard and self._standard.disabled and logging.lastResort:
            # By default dictConfig() disables every logger that it does not name, which nobody means as "hide lies".
            logging.lastResort.handle(logging.makeLogRecord({"msg": f"denial-guard: {one_line(message)}"}))

    def _log_gap_once(self, gap: Gap) -> None:
        if gap in self._known_gaps:
            return
        if len(self._known_gaps) >= _GAPS_REMEMBERED:
            self._known_gaps.clear()
        self._known_gaps.add(gap)
        fields = {"source": gap.source, "collection": gap.collection, "path": gap.path, "reason": gap.reason}
        self._log(logging.WARNING, "gap", f"cannot see {gap}", fields)

    def _log(self, level: int, event: str, message: str, fields: Fields) -> None:
        event, message = f"denial_guard.{event}", one_line(message)
        fields = {name.replace(".", "_"): value for name, value in fields.items() if value is not None}
        fields["summary"] = message
        if self._standard:
            self._standard.log(level, "denial-guard: %s", message, extra={"event": event, **fields})
        else:
            (self._logger.warning if level == logging.WARNING else self._logger.info)(event, **fields)
