"""One check: read the reply, gather the evidence, and let the judge compare them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from denial_guard._report import Report

if TYPE_CHECKING:
    from denial_guard._session import Session


def examine(report: Report, session: Session) -> None:
    """Fill in a report's findings, gaps and unread passages."""
    gaps = session.guard._recorder.poll()
    report.gaps = list(dict.fromkeys([*report.gaps, *(gap for call in report.calls for gap in call.gaps), *gaps]))
    report.unread.append(report.reply)
