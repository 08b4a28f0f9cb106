"""One check: read the reply, gather the evidence, and let the judge compare them."""

from __future__ import annotations

import logging
from dataclasses import replace

from denial_guard.checking._casefile import Casefile
from denial_guard.checking._gathering import JUDGE, READER, gather
from denial_guard.checking._obscured import withdraw
from denial_guard.checking._second_reading import combined
from denial_guard.checking._settings import Settings
from denial_guard.checking.claims._claim import Reading
from denial_guard.checking.claims._reader import read
from denial_guard.checking.rules._judge import judge
from denial_guard.model._change import Gap
from denial_guard.model._errors import GuardError, reraise_signal
from denial_guard.model._reader import Reader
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
    reading = read(report.reply, MAX_CLAIMS + 1)
    if settings.reader is not None:
        reading = _with_second_reading(reading, settings.reader, case, report)
    claims = sorted(reading.claims, key=lambda claim: claim.span[0])
    report.unread = [report.reply[start:end] for start, end in reading.unread]
    if len(claims) > MAX_CLAIMS:
        report.unread.append(report.reply[claims[MAX_CLAIMS].span[0] :])
    report.findings = judge(case, claims[:MAX_CLAIMS])
    withdraw(report, history.redacted)


def _with_second_reading(reading: Reading, reader: Reader, case: Casefile, report: Report) -> Reading:
    try:
        second = reader.read(report.reply, [name for _, name in case.inventory.collections], case.tools)
        claims = [replace(c, span=one.span) for one in second.claims for c in read(one.sentence, MAX_CLAIMS).claims]
        return combined(reading, Reading(tuple(claims), second.unread), case, MAX_CLAIMS)
    except Exception as error:
        reraise_signal(error)
        reason = str(error) if isinstance(error, GuardError) else f"it raised {type(error).__name__}"
        report.gaps.append(Gap(READER, f"{reason}; only the built-in reading stands"))
        return reading
