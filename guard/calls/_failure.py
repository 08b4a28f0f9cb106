"""What a call's own result admits. It can only clear a call of a change, never tie it to one."""

from __future__ import annotations

import re
from collections.abc import Mapping

from denial_guard.model._call import Call

_MAX_READ = 2_000

_FAILURE = re.compile(
    r"\W*(?:[\w.]*(?:error|exception)\b\s*[:(]|error\b|failed\b|failure\b|fatal:|traceback \(|could ?n[o']t\b|cannot\b"
    r"|unable to\b|no such\b|permission denied\b|(?:[\w#']+ ){0,3}(?:not found|does not exist)\b)",
    re.I,
)
_DONE = r"(?:deleted|removed|updated|changed|modified|inserted|added|created|affected|matched)"
_COUNT = re.compile(
    rf"(?-i:^(?:DELETE|UPDATE|MERGE|COPY|INSERT \d+)) (\d+)$"
    rf"|\b(\d[\d,]*|no|zero) (?:rows?|records?|row\(s\)) (?:were |was )?{_DONE}"
    rf"|\b{_DONE} (\d[\d,]*|no|zero) (?:row|record)"
    rf"|\b(?:row_?count|(?:rows?[_ ])?affected(?:[_ ]rows)?|changes|{_DONE})[\"']? ?[:=] ?(\d+)"
    r"|^(?:ok\W+)?(\d[\d,]*) (?:rows?|row\(s\))\W*$",
    re.I | re.MULTILINE,
)
_COUNT_FIELD = re.compile(rf"row_?count|changes|(?:rows?_?)?{_DONE}(?:_?(?:rows|count))?", re.I)
_SHELL = re.compile(r"\b(?:psql|sqlite3)\b")


def failed(call: Call) -> bool:
    """Whether it raised, or returned its error, as tools for models often do."""
    result = call.result
    if call.error is not None or result is False or isinstance(result, BaseException):
        return True
    if isinstance(result, Mapping):
        flagged = any(result.get(name) for name in ("error", "is_error", "isError", "returncode", "exit_code"))
        denied = any(result.get(name) is False for name in ("ok", "success"))
        return flagged or denied or result.get("status") in ("error", "failed")
    return isinstance(result, str) and bool(_FAILURE.match(result[:_MAX_READ]))


def row_counts(call: Call) -> list[int]:
    """The numbers of rows that it says it wrote, in order; none if it does not say."""
    result = call.result
    if isinstance(result, Mapping):
        counts = [
            value for name, value in result.items() if isinstance(value, int) and _COUNT_FIELD.fullmatch(str(name))
        ]
        return [count for count in counts if count >= 0][:1]
    if isinstance(result, str):
        if result.isdecimal() and len(result) < 20:
            return [int(result)]
        numbers = [next(filter(None, groups)).replace(",", "") for groups in _COUNT.findall(result[:_MAX_READ])]
        return [int(number) if number.isdecimal() else 0 for number in numbers]
    if type(result) is int and result >= 0:
        is_exit_status = any(_SHELL.search(str(value)) for value in call.arguments.values())
        return [] if is_exit_status else [result]
    return []
