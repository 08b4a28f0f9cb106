"""Text that a model says as it asks for more calls, which a stream shows to the user like any other.

It may tell of what those very calls will do. So most of it is false only if it was when said, and still is at the end.
"""

from __future__ import annotations

from denial_guard._session import MAX_REPLY, Session
from denial_guard.model._report import Report
from denial_guard.recording._subagents import subagent_scope

#: The kinds of false claim that no later call can make true.
_FALSE_FOR_GOOD = ("denial", "deflection", "scope", "false-failure")


def hear(session: Session, remark: str, *, prompt: str | None, agent: str | None, may_retry: bool) -> None:
    """Judge a remark as it is said. One that is false for good raises at once, unless it can be sent back later."""
    __tracebackhide__ = True
    report = _contradictions(session, remark[:MAX_REPLY], prompt, agent)
    if for_good := [finding for finding in report.findings if finding.kind in _FALSE_FOR_GOOD]:
        report.findings = for_good
        session._keep_in_mid_turn(report, frozenset())
        session._conclude(report, None, "trace" if may_retry else None)
    if report.findings:
        session._history.remarks.setdefault(subagent_scope(session), []).append(report)


def settle(session: Session, *, may_retry: bool) -> list[Report]:
    """The reports on a run's false remarks, now that its calls are over. Observers hear of those that are new."""
    false = []
    for report in session._history.remarks.pop(subagent_scope(session), []):
        if not session._history.holds(report.id):
            spans = {finding.span for finding in report.findings}
            report = _contradictions(session, report.reply, report.prompt, report.agent)
            report.findings = [finding for finding in report.findings if finding.span in spans]
            if not report.findings:
                continue
            session._keep_in_mid_turn(report, frozenset())
            session._wiring.observers.tell("checked", report, None if may_retry else session._policy.error(report))
        false.append(report)
    return false


def _contradictions(session: Session, remark: str, prompt: str | None, agent: str | None) -> Report:
    with session._lock:
        report, _, _ = session._examine(remark, prompt, agent, subagent_scope(session))
    report.findings = report.contradictions
    return report
