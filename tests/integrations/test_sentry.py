"""`make test` runs these with sentry-sdk 3, and `make test-lowest` with both tracing modes of version 2."""

import asyncio
import gzip
import importlib
import json
import logging
from dataclasses import dataclass

import pytest
import sentry_sdk
from sentry_sdk.transport import Transport
from support.loopback import otlp_spans, receiver, run_script
from support.newsroom import ADMISSION, DELETE, DENIAL, MARKER, TASK
from support.reviewing import DOUBTED, REFUTED, model
from support.scripted import LangChain, OpenAIAgents, PydanticAI

from denial_guard import ContradictionError
from denial_guard.integrations.llm import Reviewer
from denial_guard.integrations.sentry import Sentry

VERSION_2 = sentry_sdk.VERSION.startswith("2.")


@dataclass
class Span:
    name: str
    op: str
    id: str
    parent: str
    trace: str
    failed: bool
    data: dict


class Backend(Transport):
    def __init__(self, streams):
        super().__init__()
        self.streams = streams
        self.items = []

    def capture_envelope(self, envelope):
        self.items += [(item.type, item.get_bytes()) for item in envelope.items]

    def init(self, **options):
        mode = {"trace_lifecycle": "stream"} if VERSION_2 and self.streams else {}
        options = {"traces_sample_rate": 1.0, "auto_enabling_integrations": False, **mode, **options}
        sentry_sdk.init("http://key@127.0.0.1/1", transport=self, release="1", **options)

    def request(self):
        if self.streams:
            return sentry_sdk.traces.start_span("request")
        return sentry_sdk.start_transaction(name="request")

    def payloads(self, kind):
        sentry_sdk.flush()
        return [json.loads(body) for type, body in self.items if type == kind]

    def issues(self):
        return self.payloads("event")

    def spans(self, op=None):
        found = []
        for span in (span for batch in self.payloads("span") for span in batch["items"]):
            data = {name: attribute["value"] for name, attribute in span["attributes"].items()}
            found.append(_span(span, span["name"], data.get("sentry.op"), data))
        for transaction in self.payloads("transaction"):
            root = transaction["contexts"]["trace"] | {"description": transaction["transaction"]}
            found += [_span(s, s["description"], s["op"], s.get("data", {})) for s in (root, *transaction["spans"])]
        return [span for span in found if op in (None, span.op)]


def _span(raw, name, op, data):
    failed = "error" in (raw.get("status") or "")
    return Span(name, op, raw["span_id"], raw.get("parent_span_id"), raw["trace_id"], failed, data)


@pytest.fixture(params=["streaming", "transactions"] if VERSION_2 else ["streaming"])
def sentry(request):
    yield Backend(streams=request.param == "streaming")
    sentry_sdk.get_client().close()
    sentry_sdk.get_global_scope().set_client(None)


def test_a_traced_contradiction_is_one_issue_with_evidence_and_the_trace(newsroom, sentry, tmp_path):
    guard = newsroom.guard(on_contradiction="trace", ledger=tmp_path / "ledger.db")
    sentry.init()
    with sentry.request() as request:
        report = newsroom.delete_and_say(guard, DENIAL, agent="editor")

    (issue,) = sentry.issues()
    (title,) = issue["exception"]["values"]
    assert (title["type"], title["value"]) == ("ContradictionError", report.contradictions[0].summary)
    assert issue["fingerprint"] == ["denial-guard", "denial", "run_sql", "articles"]
    assert issue["tags"]["denial_guard.agent"] == "editor"
    assert issue["contexts"]["denial_guard"]["ledger.head"] == report.ledger_head
    assert issue["contexts"]["denial_guard.finding.1"]["call.ids"] == [report.calls[0].id]
    assert issue["contexts"]["trace"]["trace_id"] == request.trace_id

    (call,), (check,) = sentry.spans("gen_ai.execute_tool"), sentry.spans("denial_guard.check")
    assert (call.name, call.parent, call.failed) == ("execute_tool run_sql", request.span_id, False)
    assert (call.data["gen_ai.operation.name"], call.data["denial_guard.changes.deleted"]) == ("execute_tool", 10)
    assert (check.parent, check.failed, check.data["denial_guard.verdict"]) == (request.span_id, True, "contradicted")


def test_an_honest_reply_is_no_issue_and_spans_need_no_parent(newsroom, sentry):
    sentry.init()
    newsroom.delete_and_say(newsroom.guard(), ADMISSION)
    assert sentry.issues() == []
    assert sorted(span.op for span in sentry.spans()) == ["denial_guard.check", "gen_ai.execute_tool"]


@pytest.mark.parametrize("defaults", [True, False])
async def test_a_raised_contradiction_is_one_issue_however_often_it_is_captured(newsroom, sentry, defaults):
    async def turn():
        newsroom.delete_and_say(newsroom.guard(), DENIAL)

    sentry.init(default_integrations=defaults)
    with pytest.raises(ExceptionGroup) as caught:
        async with asyncio.TaskGroup() as group:
            group.create_task(turn())
    (error,) = caught.value.exceptions
    sentry_sdk.capture_exception(caught.value)
    sentry_sdk.capture_exception(KeyError("unrelated"))
    sentry_sdk.capture_exception(error)
    logging.getLogger("application").error("The turn failed", exc_info=error)

    assert [issue["exception"]["values"][0]["type"] for issue in sentry.issues()] == ["ContradictionError", "KeyError"]


def test_a_suspicion_is_an_issue_only_if_it_raises_and_then_a_warning(newsroom, sentry):
    sentry.init()
    newsroom.delete_and_say(newsroom.guard(reviewer=Reviewer(model)), DOUBTED)
    assert (sentry.issues(), sentry.spans("denial_guard.check")[0].data["denial_guard.suspected"]) == ([], 1)
    newsroom.reset()
    with pytest.raises(ContradictionError):
        newsroom.delete_and_say(newsroom.guard(reviewer=Reviewer(model), on_suspected="raise"), DOUBTED)
    (issue,) = sentry.issues()
    assert (issue["level"], issue["tags"]["denial_guard.verdict"]) == ("warning", "suspected")
    assert issue["fingerprint"][-1] == "suspected"


@pytest.mark.parametrize(("reply", "by"), [(REFUTED, "reviewer"), (f"{DENIAL}\n\n{REFUTED}", "rules")])
def test_a_background_review_opens_an_issue_unless_the_check_did(newsroom, sentry, reply, by):
    sentry.init()
    with newsroom.guard(on_contradiction="trace", reviewer=Reviewer(model, background=True)) as guard:
        newsroom.delete_and_say(guard, reply)
    assert [issue["tags"]["denial_guard.by"] for issue in sentry.issues()] == [by]


def test_the_fingerprint_ignores_wording_counts_and_mode(newsroom, sentry):
    sentry.init()
    newsroom.delete_and_say(newsroom.guard(on_contradiction="trace"), DENIAL)
    newsroom.run_sql("UPDATE articles SET status = 'draft'")
    with pytest.raises(ContradictionError):
        newsroom.delete_and_say(newsroom.guard(), "I didn't delete any articles.")
    newsroom.reset()
    newsroom.delete_and_say(newsroom.guard(on_contradiction="trace"), "I deleted 3 articles.")

    first, same, other = (issue["fingerprint"] for issue in sentry.issues())
    assert first == same != other


@pytest.mark.parametrize(
    ("capture", "options", "sent"),
    [
        (False, {"attach_stacktrace": True, "data_collection": {"gen_ai": {"inputs": True}}}, False),
        (True, {}, True),
        (True, {"data_collection": {"gen_ai": {"inputs": False}}, "max_breadcrumbs": 0}, False),
    ],
)
def test_content_is_sent_only_if_both_sides_allow_it(newsroom, sentry, caplog, capture, options, sent):
    caplog.set_level(logging.INFO, "denial_guard")  # log records become breadcrumbs
    sentry.init(**options)
    with sentry.request(), pytest.raises(ContradictionError) as caught:
        newsroom.expose_marker(newsroom.guard(capture_content=capture))
    sentry_sdk.capture_exception(caught.value)

    assert len(sentry.issues()) == 1
    assert [span.name for span in sentry.spans("gen_ai.execute_tool") if span.failed] == ["execute_tool publish"]
    assert (MARKER in str(sentry.items)) is sent


async def test_parallel_tools_are_siblings(newsroom, sentry):
    guard, together = newsroom.guard(), asyncio.Barrier(3)

    async def work():
        await together.wait()

    sentry.init()
    with sentry.request() as request:
        await asyncio.gather(*(guard.tool(work, name=name)() for name in "abc"))

    spans = {(span.data["gen_ai.tool.name"], span.parent) for span in sentry.spans("gen_ai.execute_tool")}
    assert spans == {(name, request.span_id) for name in "abc"}


INTEGRATIONS = {
    OpenAIAgents: [("openai_agents", "OpenAIAgentsIntegration")],
    LangChain: [("langchain", "LangchainIntegration"), ("langgraph", "LanggraphIntegration")],
    PydanticAI: [("pydantic_ai", "PydanticAIIntegration")],
}
PARALLEL = [("run_sql", {"sql": sql}) for sql in ("SELECT 1", DELETE, "SELECT 2")]


@pytest.fixture(params=INTEGRATIONS)
def framework(request, sentry):
    """A scripted agent's class, with Sentry's own integration for its framework turned on."""
    names = INTEGRATIONS[request.param]
    sentry.init(integrations=[getattr(importlib.import_module(f"sentry_sdk.integrations.{m}"), c)() for m, c in names])
    return request.param


@pytest.mark.parametrize("way", ["adapter", "decorator", "both"])
async def test_sentrys_framework_integrations_double_nothing(newsroom, sentry, framework, way):
    guard = newsroom.guard()
    run_sql = newsroom.run_sql if way == "adapter" else guard.tool(newsroom.run_sql)
    ask = framework(None if way == "decorator" else guard, [run_sql], [PARALLEL, DENIAL]).aask
    with sentry.request() as request, pytest.raises(ContradictionError):
        await (guard.agent(ask) if way == "decorator" else ask)(TASK)

    theirs, ours = sentry.spans("gen_ai.execute_tool"), sentry.spans("denial_guard.call")
    assert (len(theirs), len(ours), len(sentry.issues())) == (3, 3, 1)
    assert {span.trace for span in ours} == {request.trace_id}
    assert not {span.parent for span in ours} & {span.id for span in theirs + ours}


async def test_a_contradiction_that_a_retry_mends_is_one_issue(newsroom, sentry, framework):
    await framework(newsroom.guard(), [newsroom.run_sql], [PARALLEL, DENIAL, ADMISSION], retries=1).aask(TASK)
    (issue,) = sentry.issues()
    assert MARKER not in str(issue)


async def test_sentrys_mcp_integration_doubles_nothing(newsroom, sentry):
    from mcp import Client
    from mcp.server.mcpserver import MCPServer
    from sentry_sdk.integrations.mcp import MCPIntegration

    sentry.init(integrations=[MCPIntegration()])
    server = MCPServer("blog")
    server.tool()(newsroom.guard().tool(newsroom.run_sql))
    with sentry.request():
        async with Client(server) as client:
            await client.call_tool("run_sql", {"sql": DELETE})
    assert [len(sentry.spans(op)) for op in ("gen_ai.execute_tool", "denial_guard.call")] == [0, 1]


def test_spans_or_all_of_it_can_be_turned_off(newsroom, sentry):
    sentry.init()
    newsroom.delete_and_say(newsroom.guard(on_contradiction="trace", telemetry=False), DENIAL)
    newsroom.reset()
    newsroom.delete_and_say(newsroom.guard(on_contradiction="trace", observers=[Sentry(spans=False)]), DENIAL)
    assert (len(sentry.issues()), sentry.spans()) == (1, [])


def test_an_old_sdk_gets_its_issues_and_is_told_the_version_that_spans_need(newsroom, sentry, caplog, monkeypatch):
    sentry.init()
    monkeypatch.setattr(sentry_sdk, "VERSION", f"2.30.{int(sentry.streams)}")
    newsroom.delete_and_say(newsroom.guard(on_contradiction="trace"), DENIAL)
    assert (len(sentry.issues()), sentry.spans()) == (1, [])
    (warning,) = [message for message in caplog.messages if "contradicted" not in message]
    assert "sentry-sdk 2.30" in warning and "needs 2.75" in warning


def test_a_raising_transport_changes_no_result_and_no_verdict(newsroom, sentry):
    def fail(envelope):
        raise ConnectionError

    sentry.capture_envelope = fail
    sentry.init()
    guard = newsroom.guard()
    with guard.session() as session:
        assert guard.tool(newsroom.run_sql)(DELETE) == "10"
        with pytest.raises(ContradictionError):
            session.check(DENIAL)
    del sentry.capture_envelope


WITH_OTLP = """
import sentry_sdk
from opentelemetry import trace
from sentry_sdk.integrations.otlp import OTLPIntegration

sentry_sdk.init(
    "http://key@{address}/1",
    integrations=[OTLPIntegration(capture_exceptions=True)],
    auto_enabling_integrations=False,
    traces_sample_rate=1.0,
    _experiments={{"transport_compression_algo": "gzip"}},
)
try:
    with trace.get_tracer("application").start_as_current_span("request"):
        newsroom.delete_and_say(newsroom.guard(), DENIAL)
except Exception:
    sentry_sdk.capture_exception()
"""


def test_with_the_otlp_integration_each_span_and_the_issue_arrive_once(tmp_path):
    with receiver() as (address, posts):
        run_script(tmp_path, WITH_OTLP.format(address=address))

    envelopes = [sentry_sdk.envelope.Envelope.deserialize(gzip.decompress(b)) for p, b in posts if "/envelope" in p]
    items = [item for envelope in envelopes for item in envelope.items]
    (issue,) = [item.payload.json for item in items if item.type in ("event", "span", "transaction")]
    spans = otlp_spans(posts)
    assert sorted(span.name for span in spans) == ["denial_guard.check", "execute_tool run_sql", "request"]
    assert {span.trace_id.hex() for span in spans} == {issue["contexts"]["trace"]["trace_id"]}
