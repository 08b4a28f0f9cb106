"""Structured log events for calls and findings."""

from __future__ import annotations

import logging
import sys
from collections.abc import Mapping
from typing import Any

from denial_guard.integrations._fields import (
    Fields,
    adverse_findings,
    call_content,
    call_fields,
    finding_content,
    finding_fields,
    late_findings,
    one_line,
    report_fields,
    standing_of,
    summary_of,
    verdict_of,
)
from denial_guard.model._call import Call
from denial_guard.model._change import Gap
from denial_guard.model._contradiction import ContradictionError
from denial_guard.model._errors import UsageTypeError
from denial_guard.model._report import Finding, Report
from denial_guard.model._review import REVIEWER

__all__ = ["Logs"]

_GAPS_REMEMBERED = 1_000
_STANDARD = logging.getLogger("denial_guard")
#: `logging` refuses these in `extra`, and the application may have bound any of them in structlog's context.
_RESERVED = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class Logs:
    """Logs every call and check. Each guard has one; pass your own in `observers=` to choose the logger.

    `logger` is a structlog logger or a `logging.Logger`. By default events go to structlog if the application has
    configured it, and otherwise to the standard logger "denial_guard". That has no handler of its own, so Python prints
    its warnings on stderr until logging is configured.
    """

    def __init__(self, logger: Any = None) -> None:
        if logger is not None and not all(callable(getattr(logger, level, None)) for level in ("info", "warning")):
            raise UsageTypeError(
                f"Logs takes a logger, not {type(logger).__name__}. "
                "Pass structlog.get_logger() or logging.getLogger(name)."
            )
        self._given = logger
        self._known_gaps: set[Gap] = set()

    def call_finished(self, call: Call) -> None:
        if not self._enabled(logging.INFO):
            return
        fields = {"tool": call.tool, "session_id": call.session_id, **call_fields(call), **call_content(call)}
        outcome = ", ".join(f"{number} {kind}" for kind, number in call.counts.items()) or "no change seen"
        if call.error is not None:
            fields["error_type"] = type(call.error).__name__
            outcome = f"raised {fields['error_type']}; {outcome}"
        self._log(logging.INFO, "call", f"{call.tool}: {outcome}", fields)

    def checked(self, report: Report, error: ContradictionError | None) -> None:
        # With no handler anywhere, the traceback that is on its way says the same on the same stream.
        unheard = error is not None and (standard := self._standard()) is not None and not standard.hasHandlers()
        self._log_report("check", report, [] if unheard else adverse_findings(report), raised=error is not None)

    def reviewed(self, report: Report) -> None:
        self._log_report("review", report, late_findings(report), raised=False)

    def _log_report(self, event: str, report: Report, findings: list[Finding], *, raised: bool) -> None:
        context = {"session_id": report.session_id, "agent": report.agent, "raised": raised}
        for finding in findings:
            self._log_finding(finding, report, context)
        for gap in report.gaps:
            self._log_gap_once(gap)
        if self._enabled(logging.INFO):
            self._log(logging.INFO, event, f"reply {event}ed: {verdict_of(report)}", context | report_fields(report))

    def _log_finding(self, finding: Finding, report: Report, context: Fields) -> None:
        contradicted, standard = finding.verdict == "contradicted", self._standard()
        message = f"the reply is contradicted: {summary_of(finding)}" if contradicted else summary_of(finding)
        fields = context | {"report_id": report.id, "ledger_head": report.ledger_head}
        fields |= finding_fields(finding) | finding_content(finding, report)
        self._log(logging.WARNING, "contradiction" if contradicted else standing_of(finding), message, fields)
        if contradicted and not context["raised"] and standard and standard.disabled and logging.lastResort:
            # By default dictConfig() disables every logger that it does not name, which nobody means as "hide lies".
            logging.lastResort.handle(logging.makeLogRecord({"msg": f"denial-guard: {one_line(message)}"}))

    def _log_gap_once(self, gap: Gap) -> None:
        if gap in self._known_gaps:
            return
        if len(self._known_gaps) >= _GAPS_REMEMBERED:
            self._known_gaps.clear()
        self._known_gaps.add(gap)
        fields = {"source": gap.source, "collection": gap.collection, "path": gap.path, "reason": gap.reason}
        message = f"not reviewed: {gap.reason}" if gap.source == REVIEWER else f"cannot see {gap}"
        self._log(logging.WARNING, "gap", message, fields)

    def _log(self, level: int, event: str, message: str, fields: Fields) -> None:
        if not self._enabled(level):
            return
        fields = {name.replace(".", "_"): value for name, value in fields.items() if value is not None}
        logger = self._logger()
        emit = logger.warning if level == logging.WARNING else logger.info
        emit(f"denial_guard.{event}", **fields, summary=one_line(message))

    def _logger(self) -> Any:
        import structlog  # slow to import, so not before there is something to say

        if standard := self._standard():
            return structlog.BoundLogger(standard, [structlog.contextvars.merge_contextvars, _as_record], {})
        return structlog.get_logger("denial_guard") if self._given is None else self._given

    def _standard(self) -> logging.Logger | None:
        """The standard logger that the events end in, if they do. The application may set logging up at any time."""
        if self._given is None:
            return None if _prefers_structlog() else _STANDARD
        return self._given if isinstance(self._given, logging.Logger) else None

    def _enabled(self, level: int) -> bool:
        standard = self._standard()
        return standard is None or standard.isEnabledFor(level)


def _prefers_structlog() -> bool:
    """An application that gave our standard logger a level or a handler has said where it wants the events."""
    is_configured = getattr(sys.modules.get("structlog"), "is_configured", None)
    return bool(is_configured and is_configured() and not _STANDARD.level and not _STANDARD.handlers)


def _as_record(logger: object, method: str, event: Mapping[str, Any]) -> Any:
    """A line for people, with the fields as attributes of the record."""
    extra = {name: value for name, value in event.items() if name not in _RESERVED}
    return ("denial-guard: %s", event["summary"]), {"extra": extra}
