"""One check: read the reply, gather the evidence, and let the judge compare them."""

from __future__ import annotations

import logging

from denial_guard.checking._casefile import Casefile
from denial_guard.checking._findings import judge
from denial_guard.checking._gathering import gather
from denial_guard.checking._obscured import withdraw
from denial_guard.checking._second_reading import with_restatements
from denial_guard.checking._settings import Settings
from denial_guard.checking.claims import Reading, read
from denial_guard.model._change import Gap
from denial_guard.model._errors import GuardError, reraise_signal
from denial_guard.model._reader import JUDGE, READER, Reader
from denial_guard.model._report import Report
from denial_guard.recording._history import History
from denial_guard.recording._recorder import Recorder

log = logging.getLogger("denial_guard")

#: Claims past this many are not judged, which keeps the time linear in the reply's length.
MAX_CLAIMS = 500


def examine(report: Report, history: History, recorder: Recorder, settings: Settings) -> Casefile | None:
    """Fill in a report's findings, gaps and unread passages. Returns the evidence, if that could be gathered."""
    report.gaps = list(dict.fromkeys([*report.gaps, *_gaps(report, recorder)]))
    case = None
    try:
        case = gather(report, history, recorder, settings)
        _read_and_judge(report, case, history, settings)
    except Exception as error:  # a fault of the guard's must not cost the user a reply
        reraise_signal(error)
        log.warning("The reply could not be judged: %s", type(error).__name__, exc_info=report.capture_content)
        report.gaps.append(Gap(JUDGE, f"the reply could not be judged ({type(error).__name__})"))
        report.unread = [report.reply]
    return case


def _gaps(report: Report, recorder: Recorder) -> list[Gap]:
    now = recorder.poll()
    running = [call.tool for call in report.calls if call.ended_at is None]
    unfinished = [Gap(source.name, f"{tool} is still running") for tool in running for source in recorder.sources]
    return [*(gap for call in report.calls for gap in call.gaps), *now, *unfinished]


def _read_and_judge(report: Report, case: Casefile, history: History, settings: Settings) -> None:
    reading = read(report.reply, MAX_CLAIMS)
    report.findings = judge(case, reading)
    if settings.reader is not None:
        reading = _read_again(report, case, reading, settings.reader)
    report.unread = [report.reply[start:end] for start, end in reading.unread]
    withdraw(report, history.redacted)


def _read_again(report: Report, case: Casefile, first: Reading, reader: Reader) -> Reading:
    """Add the findings on a second reader's claims. They never repeat or undo a contradiction."""
    try:
        restated = reader.read(report.reply, [name for _, name in case.inventory.collections], case.tools)
        both = with_restatements(first, restated, report.findings, MAX_CLAIMS)
    except Exception as error:
        reraise_signal(error)
        reason = str(error) if isinstance(error, GuardError) else f"it raised {type(error).__name__}"
        report.gaps.append(Gap(READER, f"{reason}; only the built-in reading stands"))
        return first
    proved = {finding.span: finding for finding in report.contradictions}
    findings = [*proved.values(), *(finding for finding in judge(case, both) if finding.span not in proved)]
    report.findings = sorted(findings, key=lambda finding: (not finding.quote, finding.span))
    return both
