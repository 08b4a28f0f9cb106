import asyncio
import contextvars
import json

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode, get_current_span
from support.loopback import otlp_spans, receiver, run_script
from support.newsroom import ADMISSION, DELETE, DENIAL, MARKER, TASK
from support.reviewing import DOUBTED, REFUTED, model
from support.scripted import pydantic_model

from denial_guard import ContradictionError, GuardError
from denial_guard.integrations.llm import Reviewer
from denial_guard.integrations.otel import OpenTelemetry

try:
    from opentelemetry.sdk.logs import LoggerProvider, export
except ImportError:
    from opentelemetry.sdk._logs import LoggerProvider, export


class Backend:
    def __init__(self):
        self._spans, self._metrics = InMemorySpanExporter(), InMemoryMetricReader()
        self._logs = (getattr(export, "InMemoryLogRecordExporter", None) or export.InMemoryLogExporter)()
        self.provider, loggers = TracerProvider(shutdown_on_exit=False), LoggerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(SimpleSpanProcessor(self._spans))
        loggers.add_log_record_processor(export.SimpleLogRecordProcessor(self._logs))
        self.tracer = self.provider.get_tracer("application")
        meters = MeterProvider([self._metrics], shutdown_on_exit=False)
        self.observers = [OpenTelemetry(tracer_provider=self.provider, meter_provider=meters, logger_provider=loggers)]

    def spans(self, name=""):
        return [span for span in self._spans.get_finished_spans() if span.name.startswith(name)]

    def events(self):
        return [item.log_record for item in self._logs.get_finished_logs()]

    def points(self, name):
        metrics = self._metrics.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
        return [point for metric in metrics if metric.name == name for point in metric.data.data_points]

    def everything(self):
        events = [(event.body, dict(event.attributes)) for event in self.events()]
        return f"{[span.to_json() for span in self.spans()]} {events} {self._metrics.get_metrics_data().to_json()}"


@pytest.fixture
def backend():
    return Backend()


def test_the_check_links_to_the_call_that_refutes_it(newsroom, backend):
    guard = newsroom.guard(observers=backend.observers)
    run_sql = guard.tool(newsroom.run_sql)
    with backend.tracer.start_as_current_span("request") as request, guard.session("chat-1") as session:
        run_sql("SELECT 1")
        run_sql(DELETE)
        with pytest.raises(ContradictionError):
            session.check(DENIAL, prompt=TASK, agent="editor")

    (_, delete), (check,) = backend.spans("execute_tool run_sql"), backend.spans("denial_guard.check")
    assert delete.parent.span_id == check.parent.span_id == request.get_span_context().span_id
    assert delete.attributes["gen_ai.operation.name"] == "execute_tool"
    assert delete.attributes["gen_ai.tool.name"] == "run_sql"
    assert delete.attributes["gen_ai.conversation.id"] == "chat-1"
    assert delete.attributes["denial_guard.changes.deleted"] == 10
    assert check.attributes["gen_ai.conversation.id"] == "chat-1"
    assert check.attributes["denial_guard.verdict"] == "contradicted"
    assert check.attributes["gen_ai.agent.name"] == "editor"
    assert check.status.status_code is StatusCode.ERROR
    assert [link.context.span_id for link in check.links] == [delete.context.span_id]


def test_an_id_that_we_made_up_is_no_conversation_id(newsroom, backend):
    report = newsroom.delete_and_say(newsroom.guard(observers=backend.observers), ADMISSION)
    assert [span.attributes["denial_guard.session.id"] for span in backend.spans()] == [report.session_id] * 2
    assert "gen_ai.conversation.id" not in backend.everything()


@pytest.mark.parametrize(
    ("reply", "label", "score"), [(DENIAL, "contradicted", 0), (ADMISSION, "supported", 1), ("Hi!", "no-claims", None)]
)
def test_the_evaluation_is_a_log_event_and_a_span_event(newsroom, backend, reply, label, score):
    newsroom.delete_and_say(newsroom.guard(observers=backend.observers, on_contradiction="trace"), reply)

    (event,), (check,) = backend.events(), backend.spans("denial_guard.check")
    assert (event.event_name, event.span_id) == ("gen_ai.evaluation.result", check.context.span_id)
    assert event.attributes["gen_ai.evaluation.score.label"] == label
    assert event.attributes.get("gen_ai.evaluation.score.value") == score
    assert (check.events[0].name, dict(check.events[0].attributes)) == (event.event_name, dict(event.attributes))


def test_a_suspicion_is_traced_and_is_no_error(newsroom, backend):
    newsroom.delete_and_say(newsroom.guard(observers=backend.observers, reviewer=Reviewer(model)), DOUBTED)
    (check,) = backend.spans("denial_guard.check")
    assert (check.attributes["denial_guard.suspected"], check.status.status_code) == (1, StatusCode.UNSET)
    assert check.attributes["denial_guard.review.seconds"] > 0
    finding = check.events[-1].attributes
    assert (finding["denial_guard.suspected"], finding["denial_guard.by"]) == (True, "reviewer")
    assert "gen_ai.evaluation.score.value" not in backend.events()[0].attributes


def test_a_background_review_is_a_span_in_the_same_trace_and_no_second_check(newsroom, backend):
    guard = newsroom.guard(observers=backend.observers, reviewer=Reviewer(model, background=True))
    with guard, backend.tracer.start_as_current_span("request") as request:
        newsroom.delete_and_say(guard, REFUTED)
    (review,) = backend.spans("denial_guard.review")
    assert (review.parent.span_id, review.status.status_code) == (request.get_span_context().span_id, StatusCode.ERROR)
    assert [point.value for point in backend.points("denial_guard.checks")] == [1]
    assert [point.attributes["denial_guard.by"] for point in backend.points("denial_guard.findings")] == ["reviewer"]


def test_metrics(newsroom, backend):
    newsroom.delete_and_say(newsroom.guard(observers=backend.observers, on_contradiction="trace"), DENIAL)

    def counted(name):
        return {tuple(sorted(map(str, point.attributes.values()))): point.value for point in backend.points(name)}

    assert counted("denial_guard.calls") == {("run_sql",): 1}
    assert counted("denial_guard.changes") == {("deleted", "run_sql"): 10}
    assert counted("denial_guard.checks") == {("contradicted",): 1}
    assert counted("denial_guard.findings") == {("False", "contradicted", "denial", "rules"): 1}
    overhead = {point.attributes["denial_guard.phase"]: point.sum for point in backend.points("denial_guard.overhead")}
    assert overhead["call"] > 0 < overhead["check"]


@pytest.mark.parametrize("capture", [False, True])
def test_content_is_exported_only_on_request(newsroom, backend, capture):
    guard = newsroom.guard(observers=backend.observers, capture_content=capture)
    with pytest.raises(ContradictionError), backend.tracer.start_as_current_span("request"):
        newsroom.expose_marker(guard)
    assert (MARKER in backend.everything()) is capture
    (failed,) = backend.spans("execute_tool publish")
    assert (failed.status.status_code, failed.attributes["error.type"]) == (StatusCode.ERROR, "ValueError")


def test_captured_content_is_json_and_bounded(newsroom, backend):
    newsroom.guard(observers=backend.observers, capture_content=True).tool(lambda n: "x" * n, name="pad")(1_000_000)
    attributes = backend.spans()[0].attributes
    assert json.loads(attributes["gen_ai.tool.call.arguments"]) == {"n": 1_000_000}
    assert len(attributes["gen_ai.tool.call.result"]) == 2_000


async def test_parallel_calls_are_siblings(newsroom, backend):
    guard, together = newsroom.guard(observers=backend.observers), asyncio.Barrier(3)
    with backend.tracer.start_as_current_span("request") as request:
        await asyncio.gather(*(guard.tool(together.wait, name=name)() for name in "abc"))
    spans = {(span.attributes["gen_ai.tool.name"], span.parent.span_id) for span in backend.spans("execute_tool")}
    assert spans == {(name, request.get_span_context().span_id) for name in "abc"}


def test_a_generator_tool_does_not_leak_its_span_to_the_consumer(newsroom, backend, caplog):
    @newsroom.guard(observers=backend.observers).tool
    def pages():
        yield 1
        newsroom.run_sql(DELETE)

    with backend.tracer.start_as_current_span("request") as request:
        stream = pages()
        next(stream)
        assert get_current_span() is request
        contextvars.Context().run(list, stream)
        assert get_current_span() is request
    assert backend.spans("execute_tool")[0].attributes["denial_guard.changes.deleted"] == 10
    assert caplog.records == []


async def test_a_frameworks_tool_span_is_not_doubled(newsroom, backend):
    from pydantic_ai import Agent, InstrumentationSettings
    from pydantic_ai.capabilities import Instrumentation

    from denial_guard.integrations.pydantic_ai import GuardCapability

    capabilities = [
        GuardCapability(newsroom.guard(observers=backend.observers)),
        Instrumentation(InstrumentationSettings(tracer_provider=backend.provider)),
    ]
    scripted = pydantic_model([[("run_sql", {"sql": DELETE})], ADMISSION])
    await Agent(scripted, tools=[newsroom.run_sql], capabilities=capabilities).run(TASK)

    (theirs,) = [span for span in backend.spans() if span.attributes.get("gen_ai.operation.name") == "execute_tool"]
    (ours,) = backend.spans("denial_guard.call run_sql")
    assert ours.parent.span_id == theirs.context.span_id


@pytest.mark.parametrize("hook", ["on_start", "on_end"])
def test_a_raising_processor_changes_no_result_and_no_verdict(newsroom, backend, hook):
    def fail(*arguments, **options):
        raise ConnectionError

    backend.provider.add_span_processor(type("Broken", (SpanProcessor,), {hook: fail})())
    guard = newsroom.guard(observers=backend.observers)
    with guard.session() as session:
        assert guard.tool(newsroom.run_sql)(DELETE) == "10"
        assert not get_current_span().get_span_context().is_valid
        with pytest.raises(ContradictionError):
            session.check(DENIAL)


def test_a_tracer_is_no_provider(backend):
    with pytest.raises(GuardError, match="must be a TracerProvider"):
        OpenTelemetry(tracer_provider=backend.tracer)


OVER_HTTP = """
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

guard = newsroom.guard(on_contradiction="trace")
guard.tool(newsroom.run_sql, name="too_early")("SELECT 1")
assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter("http://{address}/v1/traces")))
trace.set_tracer_provider(provider)
newsroom.guard(telemetry=False).tool(newsroom.run_sql, name="untraced")("SELECT 1")
assert not newsroom.expose_marker(guard).ok
"""


@pytest.mark.parametrize("status", [200, 400])
def test_a_global_provider_set_later_exports_over_otlp(tmp_path, status):
    with receiver(status) as (address, posts):
        run_script(tmp_path, OVER_HTTP.format(address=address))

    *calls, check = otlp_spans(posts)
    assert [span.name for span in calls] == ["execute_tool run_sql", "execute_tool publish", "execute_tool run_sql"]
    assert [link.span_id for link in check.links] == [calls[-1].span_id]
    assert not any(MARKER.encode() in body for _, body in posts)
