"""Sentry issues for contradictions, and spans for calls and checks. It works with sentry-sdk 2 and 3."""

from __future__ import annotations

import functools
import logging
import re
import sys
from datetime import UTC, datetime
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from denial_guard.integrations import _spans
from denial_guard.integrations._adapters import running_framework
from denial_guard.integrations._fields import (
    Fields,
    adverse_findings,
    finding_content,
    finding_fields,
    report_fields,
    standing_of,
)
from denial_guard.model._call import Call
from denial_guard.model._contradiction import ContradictionError
from denial_guard.model._report import Report

__all__ = ["Sentry"]

_NEEDED = (2, 75)
_ORIGIN = "auto.ai.denial_guard"
_TOOL_OP = "gen_ai.execute_tool"
#: The origins of the spans of Sentry's own integrations that trace tools.
_FRAMEWORKS = {f"auto.ai.{name}" for name in ("langchain", "langgraph", "mcp", "openai_agents", "pydantic_ai")}
_MAX_FINDINGS = 5
_MAX_TAG = 200

#: The errors whose issue has been sent.
_reported: WeakSet[BaseException] = WeakSet()


class Sentry:
    """Reports to Sentry, from the moment that `sentry_sdk.init` is called.

    Each guard has one; pass `Sentry(spans=False)` in `observers=` to get the issues alone.
    """

    def __init__(self, *, spans: bool = True) -> None:
        self._spans = spans
        self._running: WeakKeyDictionary[Call, _Span] = WeakKeyDictionary()

    def call_started(self, call: Call) -> None:
        sdk = _active_sdk()
        if sdk is None or not self._traces(sdk):
            return
        current = _Span.current(sdk)
        in_framework = current is not None and current.origin in _FRAMEWORKS
        framework = running_framework.get()
        traced = in_framework or (framework is not None and sdk.get_client().get_integration(framework) is not None)
        # Parallel tools share one scope, so a framework's "current" tool span may well be another call's.
        parent = current.root() if current and in_framework and current.op == _TOOL_OP else current
        name, attributes = _spans.call_span(call, already_traced=traced)
        self._running[call] = _Span.start(sdk, _spans.CALL if traced else _TOOL_OP, name, attributes, parent)

    def call_finished(self, call: Call) -> None:
        if span := self._running.pop(call, None):
            content = _spans.call_content_attributes(call) if _collects_content(_active_sdk()) else {}
            span.end(_spans.call_outcome(call) | content, failed=call.error is not None)

    def checked(self, report: Report, error: ContradictionError | None) -> None:
        if sdk := _active_sdk():
            if error or not report.ok:
                _open_issue(sdk, report, error)
            self._trace(sdk, _spans.CHECK, report.checked_at, report, error)

    def reviewed(self, report: Report) -> None:
        if sdk := _active_sdk():
            if {finding.by for finding in report.contradictions} == {"reviewer"}:  # else the check opened one
                _open_issue(sdk, report, None)
            self._trace(sdk, _spans.REVIEW, _spans.review_start(report), report, None)

    def _trace(self, sdk: Any, op: str, at: float, report: Report, error: ContradictionError | None) -> None:
        if self._traces(sdk):
            span = _Span.start(sdk, op, op, {}, _Span.current(sdk), at=at)
            span.end(_spans.check_attributes(report, error), failed=error is not None or not report.ok)

    def _traces(self, sdk: Any) -> bool:
        """With the OTLP integration, our OpenTelemetry spans reach Sentry already."""
        if not self._spans or _too_old(sdk, "spans"):
            return False
        client = sdk.get_client()
        return sdk.tracing_utils.has_tracing_enabled(client.options) and client.get_integration("otlp") is None


class _Span:
    """A span of either of Sentry's APIs: the streaming one of version 3, or the transactions of version 2.

    It never becomes the scope's current span, which tasks and threads would fight over.
    """

    def __init__(self, span: Any, *, streamed: bool) -> None:
        self._span = span
        self._streamed = streamed

    @classmethod
    def current(cls, sdk: Any) -> _Span | None:
        streamed = _streams(sdk)
        span = sdk.traces.get_current_span() if streamed else sdk.get_current_span()
        return None if span is None else cls(span, streamed=streamed)

    @classmethod
    def start(
        cls, sdk: Any, op: str, name: str, attributes: Fields, parent: _Span | None, at: float | None = None
    ) -> _Span:
        start = {} if at is None else {"start_timestamp": datetime.fromtimestamp(at, UTC)}
        if _streams(sdk):
            attributes = {"sentry.op": op, "sentry.origin": _ORIGIN, **attributes}
            start = start if _version(sdk.VERSION) >= (3,) else {}
            span = sdk.traces.start_span(name, attributes, parent and parent._span, active=False, **start)
            return cls(span, streamed=True)
        # Version 2 drops a span that has no transaction, so one outside any becomes a transaction itself.
        begin = parent._span.start_child if parent else sdk.start_transaction
        span = begin(op=op, name=name, origin=_ORIGIN, **start)
        span.update_data(attributes)
        return cls(span, streamed=False)

    @property
    def op(self) -> str | None:
        return self._describe("op")

    @property
    def origin(self) -> str | None:
        return self._describe("origin")

    def root(self) -> _Span:
        """A streamed span has no public way to its parent or its root. This is our one use of a private name."""
        root = getattr(self._span, "_segment" if self._streamed else "containing_transaction", None)
        if root is None:
            _warn_once(
                "This sentry-sdk does not tell a span's root, so a call's span may stand under a parallel call's."
            )
        return self if root is None else _Span(root, streamed=self._streamed)

    def end(self, attributes: Fields, *, failed: bool) -> None:
        if self._streamed:
            self._span.set_attributes(attributes)
            self._span.status = "error" if failed else "ok"
            self._span.end()
        else:
            self._span.update_data(attributes)
            self._span.set_status("internal_error" if failed else "ok")
            self._span.finish(end_timestamp=datetime.now(UTC))

    def _describe(self, name: str) -> str | None:
        value = self._span.get_attributes().get(f"sentry.{name}") if self._streamed else getattr(self._span, name, None)
        return value if isinstance(value, str) else None


def _active_sdk() -> Any:
    """The SDK, if the application has imported and started it."""
    sdk = sys.modules.get("sentry_sdk")
    if sdk is None or not hasattr(sdk, "VERSION"):  # or another thread is still importing it
        return None
    if not hasattr(sdk, "get_global_scope"):
        _too_old(sdk, "issues or spans")
        return None
    # Not is_initialized(), which in version 3 builds a whole client in order to answer no.
    for scope in (sdk.get_global_scope, sdk.get_isolation_scope, sdk.get_current_scope):
        if scope().client.is_active():
            return sdk
    return None


@functools.cache
def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)[:2]))


def _too_old(sdk: Any, lost: str) -> bool:
    if old := _version(sdk.VERSION) < _NEEDED:
        needed = ".".join(map(str, _NEEDED))
        _warn_once(f"sentry-sdk {sdk.VERSION} gets no {lost} from denial-guard, which needs {needed} or later.")
    return old


@functools.cache
def _warn_once(message: str) -> None:
    logging.getLogger("denial_guard").warning(message)


def _streams(sdk: Any) -> bool:
    return _version(sdk.VERSION) >= (3,) or bool(sdk.tracing_utils.has_span_streaming_enabled(sdk.get_client().options))


def _collects_content(sdk: Any) -> bool:
    """Sentry's `data_collection` can take back what `capture_content` allows. It can never allow more."""
    settings = sdk.get_client().options.get("data_collection") if sdk else None
    if not settings or not settings.get("provided_by_user", True):
        return True
    return bool(settings["gen_ai"]["inputs"] and settings["gen_ai"]["outputs"] and settings["database_query_data"])


def _open_issue(sdk: Any, report: Report, error: ContradictionError | None) -> None:
    event = _event(report, raised=error is not None, content=_collects_content(sdk))
    if error is None:
        sdk.capture_event(event)
        return
    _install_filter(sdk)
    sdk.capture_event(event, hint={"exc_info": (type(error), error, None)})
    _reported.add(error)


def _event(report: Report, *, raised: bool, content: bool) -> Fields:
    """Built by hand and without a stack trace, because the locals of the callers' frames hold rows."""
    findings = adverse_findings(report)
    first = finding_fields(findings[0])
    tools, collections = (",".join(first.get(name, ())) for name in ("tools", "collections"))
    tags = {"kind": first["kind"], "tool": tools, "collection": collections, "agent": report.agent}
    tags |= {"session": report.session_id, "raised": str(raised).lower(), "by": first["by"]}
    tags["verdict"] = standing_of(findings[0])
    suspicion = ["suspected"] if first["suspected"] else []  # an issue of its own, apart from the proven ones
    summary = {name: value for name, value in report_fields(report).items() if name != "findings"}
    contexts = {
        f"denial_guard.finding.{number}": finding_fields(f) | (finding_content(f, report) if content else {})
        for number, f in enumerate(findings[:_MAX_FINDINGS], 1)
    }
    exception = {
        "type": ContradictionError.__name__,
        "module": "denial_guard",
        "value": str(ContradictionError(report)),
        "mechanism": {"type": "denial_guard", "handled": True},
    }
    return {
        "level": "warning" if suspicion else "error",
        "exception": {"values": [exception]},
        "fingerprint": ["denial-guard", first["kind"], tools, collections, *suspicion],
        "tags": {f"denial_guard.{name}": value[:_MAX_TAG] for name, value in tags.items() if value},
        "contexts": {"denial_guard": summary, **contexts},
    }


@functools.cache
def _install_filter(sdk: Any) -> None:
    """Sentry's own de-duplication is optional, and in version 2 it does not reach across tasks."""
    sdk.scope.add_global_event_processor(_drop_if_reported)


def _drop_if_reported(event: Fields, hint: Fields | None) -> Fields | None:
    exc_info = (hint or {}).get("exc_info")
    return None if exc_info and _was_reported(exc_info[1]) else event


def _was_reported(error: BaseException | None) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return all(map(_was_reported, error.exceptions))
    return isinstance(error, ContradictionError) and error in _reported
