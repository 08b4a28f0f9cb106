"""OpenTelemetry spans, events and metrics for calls and checks."""

from __future__ import annotations

import sys
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from denial_guard.integrations import _spans
from denial_guard.integrations._fields import (
    MAX_ITEMS,
    MAX_TEXT,
    Fields,
    adverse_findings,
    finding_content,
    finding_fields,
    late_findings,
    prefixed,
    summary_of,
    verdict_of,
)
from denial_guard.model._call import Call
from denial_guard.model._contradiction import ContradictionError
from denial_guard.model._errors import UsageTypeError
from denial_guard.model._report import Finding, Report

if TYPE_CHECKING:
    from opentelemetry.metrics import Meter, MeterProvider
    from opentelemetry.trace import Link, Span, SpanContext, TracerProvider

__all__ = ["OpenTelemetry"]

_SCOPE = "denial_guard"
_EVALUATION = "gen_ai.evaluation.result"
_SCORES = {"contradicted": 0.0, "supported": 1.0}
_MAX_LINKS = 128
_OVERHEAD_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class OpenTelemetry:
    """Exports to the global providers, from the moment that they are set. It never sets one.

    Each guard has one; pass your own in `observers=` to use other providers.
    """

    def __init__(
        self,
        *,
        tracer_provider: TracerProvider | None = None,
        meter_provider: MeterProvider | None = None,
        logger_provider: Any = None,
    ) -> None:
        self._tracing = _Signal("tracer", tracer_provider, "opentelemetry.trace")
        self._metrics = _Signal("meter", meter_provider, "opentelemetry.metrics")
        self._events = _Signal("logger", logger_provider, "opentelemetry.logs", "opentelemetry._logs")
        self._running: WeakKeyDictionary[Call, Span] = WeakKeyDictionary()
        self._finished: WeakKeyDictionary[Call, SpanContext] = WeakKeyDictionary()

    def call_started(self, call: Call) -> None:
        if tracer := self._tracing.get():
            name, attributes = _spans.call_span(call, already_traced=_inside_tool_span(call.tool))
            self._running[call] = tracer.start_span(name, attributes=attributes)

    def call_finished(self, call: Call) -> None:
        if span := self._running.pop(call, None):
            self._finished[call] = span.get_span_context()
            _end_call_span(span, call)
        if self._metrics.get():
            self._instruments.count_call(call)

    def checked(self, report: Report, error: ContradictionError | None) -> None:
        if self._metrics.get():
            self._instruments.count_check(report)
        self._export(_spans.CHECK, report.checked_at, report, adverse_findings(report), error)

    def reviewed(self, report: Report) -> None:
        if self._metrics.get():
            self._instruments.count_findings(report, late_findings(report))
        self._export(_spans.REVIEW, _spans.review_start(report), report, late_findings(report), None)

    @cached_property
    def _instruments(self) -> _Instruments:
        return _instruments_of(self._metrics.get())

    def _export(
        self, name: str, at: float, report: Report, findings: list[Finding], error: ContradictionError | None
    ) -> None:
        span = None
        if tracer := self._tracing.get():
            attributes = _spans.check_attributes(report, error)
            span = tracer.start_span(name, attributes=attributes, links=self._links(findings), start_time=int(at * 1e9))
        try:
            if span and span.is_recording():
                _describe_check(span, report, findings, failed=error is not None or not report.ok)
            if logger := self._events.get():
                from opentelemetry.trace import set_span_in_context

                context = set_span_in_context(span) if span else None
                logger.emit(event_name=_EVALUATION, attributes=_evaluation(report), context=context)
        finally:
            if span:
                span.end()

    def _links(self, findings: list[Finding]) -> list[Link]:
        """To the calls that refute the reply, which may lie in the traces of earlier turns."""
        from opentelemetry.trace import Link

        calls = dict.fromkeys(call for finding in findings for call in finding.evidence.calls)
        return [
            Link(self._finished[call], {_spans.TOOL_NAME: call.tool, "denial_guard.call.id": call.id})
            for call in calls
            if call in self._finished
        ][:_MAX_LINKS]


class _Signal:
    """A tracer, meter or logger. Whoever sets a global provider has imported its module, so we never do."""

    def __init__(self, kind: str, provider: object, *modules: str) -> None:
        self._getter = f"get_{kind}"
        if provider is not None and not hasattr(provider, self._getter):
            raise UsageTypeError(f"{kind}_provider must be a {kind.title()}Provider, not {type(provider).__name__}.")
        self._modules = modules
        self._emitter = None if provider is None else getattr(provider, self._getter)(_SCOPE)

    def get(self) -> Any:
        for name in self._modules:
            if self._emitter is None and (getter := getattr(sys.modules.get(name), self._getter, None)):
                self._emitter = _global_emitter(getter)
        return self._emitter


@cache
def _global_emitter(getter: Any) -> Any:
    """Until a provider is set, the API hands out a proxy that does nothing. It keeps each, so all guards share one."""
    return getter(_SCOPE)


@lru_cache(maxsize=4)
def _instruments_of(meter: Meter) -> _Instruments:
    return _Instruments(meter)


class _Instruments:
    def __init__(self, meter: Meter) -> None:
        self._calls = meter.create_counter("denial_guard.calls", "{call}", "Tool calls recorded")
        self._changes = meter.create_counter("denial_guard.changes", "{change}", "Changes seen during tool calls")
        self._checks = meter.create_counter("denial_guard.checks", "{reply}", "Replies checked")
        self._findings = meter.create_counter("denial_guard.findings", "{finding}", "Findings on replies")
        self._gaps = meter.create_counter("denial_guard.gaps", "{gap}", "What the probes could not see at a check")
        self._overhead = meter.create_histogram(
            "denial_guard.overhead",
            "s",
            "Time that the guard added to a call or spent on a check",
            explicit_bucket_boundaries_advisory=_OVERHEAD_BUCKETS,
        )

    def count_call(self, call: Call) -> None:
        tool = {_spans.TOOL_NAME: call.tool}
        self._calls.add(1, tool if call.error is None else tool | {"error.type": type(call.error).__name__})
        for kind, number in call.counts.items():
            self._changes.add(number, tool | {"denial_guard.kind": kind})
        self._overhead.record(call.overhead, tool | {"denial_guard.phase": "call"})

    def count_check(self, report: Report) -> None:
        self._checks.add(1, _agent(report) | {"denial_guard.verdict": verdict_of(report)})
        self.count_findings(report, report.findings)
        for gap in report.gaps:
            self._gaps.add(1, {"denial_guard.source": gap.source})
        self._overhead.record(report.overhead, {"denial_guard.phase": "check"})

    def count_findings(self, report: Report, findings: list[Finding]) -> None:
        for f in findings:
            fields = {"verdict": f.verdict, "kind": f.kind.value, "suspected": f.suspected, "by": f.by}
            self._findings.add(1, _agent(report) | prefixed(fields))


def _agent(report: Report) -> Fields:
    return {_spans.AGENT: report.agent} if report.agent else {}


def _describe_check(span: Span, report: Report, findings: list[Finding], *, failed: bool) -> None:
    from opentelemetry.trace import StatusCode

    span.add_event(_EVALUATION, _evaluation(report))
    for finding in findings[:MAX_ITEMS]:
        span.add_event("denial_guard.finding", prefixed(finding_fields(finding) | finding_content(finding, report)))
    if failed:
        span.set_status(StatusCode.ERROR, summary_of(adverse_findings(report)[0])[:MAX_TEXT])


def _inside_tool_span(tool: str) -> bool:
    """Whether a framework has already begun a span for this very call."""
    from opentelemetry.trace import get_current_span

    attributes = getattr(get_current_span(), "attributes", None) or {}
    return attributes.get(_spans.OPERATION) == _spans.EXECUTE_TOOL and attributes.get(_spans.TOOL_NAME) == tool


def _end_call_span(span: Span, call: Call) -> None:
    from opentelemetry.trace import StatusCode

    try:
        if span.is_recording():
            span.set_attributes(_spans.call_outcome(call) | _spans.call_content_attributes(call))
            if call.error is not None:  # not record_exception(): a driver's message often quotes the row
                span.set_status(StatusCode.ERROR, type(call.error).__name__)
    finally:
        span.end()


def _evaluation(report: Report) -> Fields:
    verdict = verdict_of(report)
    attributes: Fields = {"gen_ai.evaluation.name": "denial_guard", "gen_ai.evaluation.score.label": verdict}
    if verdict in _SCORES:
        attributes["gen_ai.evaluation.score.value"] = _SCORES[verdict]
    if adverse := adverse_findings(report):
        attributes["gen_ai.evaluation.explanation"] = "; ".join(map(summary_of, adverse))[:MAX_TEXT]
    return attributes
