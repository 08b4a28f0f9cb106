"""Checking a reply that may be sent back to the model."""

from __future__ import annotations

from denial_guard._session import Session
from denial_guard.integrations._remarks import settle
from denial_guard.model._errors import UsageError, UsageTypeError
from denial_guard.model._report import Report
from denial_guard.model._threads import off_loop


def validate_retries(retries: object) -> None:
    if not isinstance(retries, int):
        raise UsageTypeError(f"retries must be a whole number, not {type(retries).__name__}.")
    if retries < 0:
        raise UsageError(f"retries must be 0 or more, not {retries}.")


def review(session: Session, reply: str, *, prompt: str | None, agent: str | None, may_retry: bool) -> str | None:
    """Check a run's reply, and return the correction if it is to be sent back. The last attempt obeys the guard."""
    __tracebackhide__ = True
    remarks = settle(session, may_retry=may_retry)
    report = session.check(reply, prompt=prompt, agent=agent, on_contradiction="trace" if may_retry else None)
    return _correction(session, [report, *remarks], may_retry)


async def areview(
    session: Session, reply: str, *, prompt: str | None, agent: str | None, may_retry: bool
) -> str | None:
    __tracebackhide__ = True
    remarks = await off_loop(lambda: settle(session, may_retry=may_retry)) if session._history.remarks else []
    report = await session.acheck(reply, prompt=prompt, agent=agent, on_contradiction="trace" if may_retry else None)
    return _correction(session, [report, *remarks], may_retry)


def _correction(session: Session, reports: list[Report], may_retry: bool) -> str | None:
    __tracebackhide__ = True
    if may_retry and (false := [report for report in reports if report.contradictions]):
        return false[0].correction()
    for report in reports:
        if error := session._policy.error(report):  # tracing for a retry must not waive the other findings
            raise error
    return None
