"""The one answer to "did this call fail?", and the numbers of rows that a call says it wrote."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import StrEnum
from typing import Any

from denial_guard.calls._values import fields_of, words_of
from denial_guard.model._call import Call
from denial_guard.model._errors import reraise_signal
from denial_guard.model._redacted import REDACTED


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    #: A batch in which some items failed, and others may not have.
    PARTIAL = "partly failed"
    #: It is still running, or its result says neither.
    UNKNOWN = "unknown"


_MAX_READ = 2_000
_MAX_PARSED = 20_000
_MAX_ITEMS = 1_000
_MAX_DEPTH = 3

_EXIT = re.compile(r"(?:exit(?:ed)?(?: with)?[ _](?:code|status)|return_?code)[ :=]{1,3}(-?\d{1,5})\W*$", re.I | re.M)
_FAILURE = re.compile(
    r"\W{0,9}(?:[\w.]{0,80}(?:error|exception)\b\s*[:(]|error\b(?![ _](?:log|rate|count|report))|failed\b(?!\W+0)"
    r"|failure\b|fatal:|traceback \(|could ?n[o']t\b|can(?:not|'t)\b|unable to\b|no such\b|invalid\b|refused\b"
    r"|(?:permission|access) denied\b|forbidden\b|unauthori[sz]ed\b|timed out\b|(?:http |smtp )[45]\d\d\b"
    r"|[45]\d\d:? (?:bad|unauthori|forbidden|not |conflict|too many|unprocess|internal|service|gateway)"
    r"|(?:[\w#'-]+ ){0,3}(?:not found|does not exist)\b|(?:[a-z]+ ){1,2}(?:failed|declined)(?::|\W*$))",
    re.I,
)
_TROUBLE = re.compile(r"\b(?:not|no|never|fail|error|reject|declin|denied|refus|bounc|unable|skip|unavail)|n't", re.I)
_SUCCESS = re.compile(
    r"\W{0,9}(?:ok(?:ay)?|done|success\w*|sent|true)\b|.{0,200}\b(?:success\w*|sent|[a-z]{3,}ed)\b", re.I
)
_SOME_FAILED = re.compile(r"\b[1-9]\d* (?:[a-z]+ )?(?:failed|rejected|bounced)\b(?![:=])|\bfailed(?:: |=)[1-9]", re.I)
_BAD_STATUS = re.compile(r"(?:error|fail|denied|declined|refused|rejected|time_?d?_?out|bounced|not_found)\w*", re.I)

#: What a result's fields say, by their names in snake case.
_SUCCESS_FLAGS = frozenset({"ok", "success", "succeeded", "successful", "sent", "saved"})
_ERRORS = frozenset({"error", "is_error", "exception", "error_message", "returncode", "return_code", "exit_code"})
_STATUSES = frozenset({"status", "state", "result", "outcome", "status_code", "http_status"})
_FAILED_ITEMS = frozenset({"errors", "failed", "failures", "rejected", "failed_count", "error_count", "unprocessed"})
_ENVELOPES = frozenset({"result", "results", "items", "responses", "structured_content"})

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


def outcome_of(call: Call) -> Outcome:
    """How a call ended: by its exception, else by the tool's own `failed=`, else by its result."""
    if call.error is not None:
        return Outcome.FAILED
    if call.failed is not None:
        return Outcome.FAILED if call.failed else Outcome.SUCCEEDED
    if call.ended_at is None and call.result is None:
        return Outcome.UNKNOWN
    try:
        return _read(call.result, call.tool, 0)
    except Exception as error:  # a result is the user's object, and may raise anything when looked at
        reraise_signal(error)
        return Outcome.UNKNOWN


def failed(call: Call) -> bool:
    """Whether it raised, or returned its error, as tools for models often do."""
    return outcome_of(call) is Outcome.FAILED


def _read(result: Any, tool: str, depth: int) -> Outcome:
    if result is False or isinstance(result, BaseException):
        return Outcome.FAILED
    if result is None or isinstance(result, int | float):
        return Outcome.SUCCEEDED
    if isinstance(result, str):
        return Outcome.UNKNOWN if result == REDACTED else _read_text(result, tool, depth)
    if isinstance(result, list | tuple):
        items = [item for item in result[:_MAX_ITEMS] if fields_of(item) or isinstance(item, bool | BaseException)]
        return _of_batch({_read(item, tool, depth + 1) for item in items if depth < _MAX_DEPTH})
    fields = fields_of(result) or _status_attributes(result)
    if fields or isinstance(result, Mapping):
        return _read_fields({"_".join(words_of(str(name))): value for name, value in fields.items()}, tool, depth)
    return Outcome.UNKNOWN


def _status_attributes(result: object) -> dict[str, Any]:
    """Those of a finished process or an HTTP response."""
    return {name: getattr(result, name) for name in ("returncode", "status_code") if hasattr(result, name)}


def _read_text(text: str, tool: str, depth: int) -> Outcome:
    if text.lstrip().startswith(("{", "[{")) and len(text) <= _MAX_PARSED:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return _read(parse(text), tool, depth)
    if codes := _EXIT.findall(text[-200:]) or _EXIT.findall(text[:200]):
        return Outcome.FAILED if int(codes[-1]) else Outcome.SUCCEEDED
    opening = text[:_MAX_READ].strip().partition("\n")[0]
    if _SOME_FAILED.search(opening):
        return Outcome.PARTIAL
    if _FAILURE.match(opening):
        return Outcome.FAILED
    return Outcome.SUCCEEDED if _SUCCESS.match(opening) and not _TROUBLE.search(opening) else Outcome.UNKNOWN


def _read_fields(fields: Mapping[str, Any], tool: str, depth: int) -> Outcome:
    some_failed = any(fields.get(name) for name in _FAILED_ITEMS)
    if any(_tells_of_failure(name, value, tool) for name, value in fields.items()):
        return Outcome.PARTIAL if some_failed and _tells_of_progress(fields) else Outcome.FAILED
    if some_failed:
        return Outcome.PARTIAL
    inner = [_read(value, tool, depth + 1) for value in _enclosed(fields) if depth < _MAX_DEPTH]
    return next((outcome for outcome in inner if outcome is not Outcome.SUCCEEDED), Outcome.SUCCEEDED)


def _tells_of_failure(name: str, value: Any, tool: str) -> bool:
    if name in _STATUSES and isinstance(value, str):
        # `reject_request` that answers "rejected" has done its job.
        return bool(_BAD_STATUS.fullmatch(value)) and value[:4].lower() not in tool.lower()
    if name in _STATUSES:
        return isinstance(value, int) and 400 <= value < 600
    if name in _SUCCESS_FLAGS or name == "failed":
        return value is (name == "failed")
    return name in _ERRORS and bool(value)


def _tells_of_progress(fields: Mapping[str, Any]) -> bool:
    """Whether a field such as `uploaded: 4` stands beside the failures."""
    return any(value for name, value in fields.items() if name.endswith(("ed", "sent")) and name not in _FAILED_ITEMS)


def _enclosed(fields: Mapping[str, Any]) -> Iterator[Any]:
    """The results inside a result: a batch's items, or the text of an MCP result."""
    yield from (fields[name] for name in _ENVELOPES & fields.keys() if isinstance(fields[name], Mapping | list))
    for part in fields["content"][:1] if isinstance(fields.get("content"), list) else ():
        if text := (fields_of(part) or {}).get("text"):
            yield text


def _of_batch(outcomes: set[Outcome]) -> Outcome:
    if len(outcomes) > 1:
        return Outcome.PARTIAL if outcomes & {Outcome.FAILED, Outcome.PARTIAL} else Outcome.UNKNOWN
    return outcomes.pop() if outcomes else Outcome.SUCCEEDED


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
