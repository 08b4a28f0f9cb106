"""Checking a reply that may be sent back to the model."""

from __future__ import annotations

from denial_guard._session import Session
from denial_guard.model._errors import UsageError, UsageTypeError
from denial_guard.model._report import Report


def validate_retries(retries: object) -> None:
    if not isinstance(retries, int):
        raise UsageTypeError(f"retries must be a whole number, not {type(retries).__name__}.")
    if retries < 0:
        raise UsageError(f"retries must be 0 or more, not {retries}.")


def review(session: Session, reply: str, *, prompt: str | None, agent: str | None, may_retry: bool) -> str | None:
    """Check a reply, and return the correction if it is to be sent back. The last attempt obeys the guard's mode."""
    __tracebackhide__ = True
    if may_retry:
        return _correction(session, session.check(reply, prompt=prompt, agent=agent, on_contradiction="trace"))
    session.check(reply, prompt=prompt, agent=agent)
    return None


async def areview(
    session: Session, reply: str, *, prompt: str | None, agent: str | None, may_retry: bool
) -> str | None:
    __tracebackhide__ = True
    if may_retry:
        return _correction(session, await session.acheck(reply, prompt=prompt, agent=agent, on_contradiction="trace"))
    await session.acheck(reply, prompt=prompt, agent=agent)
    return None


def _correction(session: Session, report: Report) -> str | None:
    __tracebackhide__ = True
    if report.contradictions:
        return report.correction()
    if error := session._policy.error(report):  # tracing for a retry must not waive the other findings
        raise error
    return None


def conclude_remark(session: Session, report: Report | None, *, may_retry: bool) -> str | None:
    """Act on what `Session._judge_remark` found, and return the correction if it is to be sent back later."""
    __tracebackhide__ = True
    if report is None:
        return None
    session._conclude(report, None, "trace" if may_retry else None)
    return report.correction() if may_retry else None
