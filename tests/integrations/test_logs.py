import io
import json
import logging

import pytest
import structlog
from support.loopback import run_script
from support.newsroom import ADMISSION, DENIAL, MARKER
from support.reviewing import DOUBTED, REFUTED, model

from denial_guard import ContradictionError, Guard, GuardError
from denial_guard.integrations.llm import Reviewer
from denial_guard.integrations.logs import Logs
from denial_guard.probes import State


def events(caplog, name):
    return [record for record in caplog.records if getattr(record, "event", None) == f"denial_guard.{name}"]


def test_a_call_a_finding_and_a_check_are_events(newsroom, caplog):
    caplog.set_level(logging.INFO, "denial_guard")
    report = newsroom.delete_and_say(newsroom.guard(on_contradiction="trace"), DENIAL, agent="editor")

    (call,), (finding,), (check,) = (events(caplog, name) for name in ("call", "contradiction", "check"))
    assert (call.tool, call.changes_deleted, call.collections) == ("run_sql", 10, ["articles"])
    assert (finding.levelname, finding.kind, finding.agent, finding.raised) == ("WARNING", "denial", "editor", False)
    assert finding.call_ids == [call.call_id]
    assert (check.verdict, check.report_id, check.session_id) == ("contradicted", report.id, report.session_id)


def test_an_honest_reply_gives_no_warning(newsroom, caplog):
    newsroom.delete_and_say(newsroom.guard(), ADMISSION)
    assert caplog.records == []


def test_a_raised_contradiction_is_logged_too(newsroom, caplog):
    with pytest.raises(ContradictionError):
        newsroom.delete_and_say(newsroom.guard(telemetry=False), DENIAL)
    assert [record.raised for record in events(caplog, "contradiction")] == [True]


def test_a_suspicion_is_an_event_of_its_own(newsroom, caplog):
    caplog.set_level(logging.INFO, "denial_guard")
    newsroom.delete_and_say(newsroom.guard(reviewer=Reviewer(model)), DOUBTED)
    (finding,), (check,) = events(caplog, "suspected"), events(caplog, "check")
    assert (finding.verdict, finding.suspected, finding.by) == ("unverifiable", True, "reviewer")
    assert (check.suspected, check.contradictions, check.review_dropped) == (1, 0, 0)
    assert "contradicted" not in caplog.text


def test_a_background_review_logs_only_what_it_adds(newsroom, caplog):
    caplog.set_level(logging.INFO, "denial_guard")
    with newsroom.guard(on_contradiction="trace", reviewer=Reviewer(model, background=True)) as guard:
        newsroom.delete_and_say(guard, f"{DENIAL}\n\n{REFUTED}")
    assert [record.by for record in events(caplog, "contradiction")] == ["rules", "reviewer"]
    assert [record.contradictions for name in ("check", "review") for record in events(caplog, name)] == [1, 2]


def test_the_ledger_head_is_logged(newsroom, caplog, tmp_path):
    caplog.set_level(logging.INFO, "denial_guard")
    report = newsroom.delete_and_say(newsroom.guard(ledger=tmp_path / "ledger.db"), ADMISSION)
    assert events(caplog, "check")[0].ledger_head == report.ledger_head
    assert events(caplog, "call")[0].ledger_head not in (None, report.ledger_head)


def test_a_lasting_gap_is_logged_once(caplog):
    store = {"state": {"notes": {}}}
    with Guard(State(lambda: store["state"])) as guard, guard.session() as session:
        store.clear()
        session.check("Hello.")
        session.check("Hello again.")
    assert [record.source for record in events(caplog, "gap")] == ["state"]


@pytest.mark.parametrize("capture", [False, True])
def test_content_is_logged_only_on_request(newsroom, caplog, capture):
    caplog.set_level(logging.DEBUG)
    assert not newsroom.expose_marker(newsroom.guard(on_contradiction="trace", capture_content=capture)).ok
    assert (MARKER in str([vars(record) for record in caplog.records])) is capture


def test_captured_content_holds_no_password(newsroom, caplog):
    caplog.set_level(logging.DEBUG)
    guard = newsroom.guard(on_contradiction="trace", capture_content=True)

    @guard.tool
    def connect(url):
        raise ConnectionError(f"cannot reach {url}")

    with guard.session(), pytest.raises(ConnectionError):
        connect("postgresql://app:hunter2@db/news")

    logged = str([vars(record) for record in caplog.records])
    assert "@db/news" in logged
    assert "hunter2" not in logged


def test_a_structlog_logger_replaces_the_standard_one(newsroom, caplog):
    output = io.StringIO()
    logger = structlog.wrap_logger(structlog.PrintLogger(output), [structlog.processors.JSONRenderer()])
    newsroom.delete_and_say(newsroom.guard(on_contradiction="trace", observers=[Logs(logger.bind(app="cms"))]), DENIAL)

    call, finding, check = map(json.loads, output.getvalue().splitlines())
    assert (call["event"], call["changes_deleted"]) == ("denial_guard.call", 10)
    assert (finding["event"], finding["kind"], finding["app"]) == ("denial_guard.contradiction", "denial", "cms")
    assert check["verdict"] == "contradicted"
    assert caplog.records == []


@pytest.fixture
def structured():
    """The events that reach the application's structlog, which it configures after making its guard."""
    capture = structlog.testing.LogCapture()
    yield lambda: structlog.configure(processors=[capture]) or capture.entries
    structlog.reset_defaults()


def test_a_configured_structlog_gets_the_events(newsroom, caplog, structured):
    guard = newsroom.guard(on_contradiction="trace")
    entries = structured()
    newsroom.delete_and_say(guard, DENIAL)
    assert [(entry["event"], entry["log_level"]) for entry in entries] == [
        ("denial_guard.call", "info"),
        ("denial_guard.contradiction", "warning"),
        ("denial_guard.check", "info"),
    ]
    assert caplog.records == []


def test_a_standard_logger_that_was_set_up_by_name_keeps_the_events(newsroom, caplog, structured):
    entries = structured()
    caplog.set_level(logging.WARNING, "denial_guard")
    newsroom.delete_and_say(newsroom.guard(on_contradiction="trace"), DENIAL)
    assert (entries, len(events(caplog, "contradiction"))) == ([], 1)


def test_standard_records_carry_structlogs_context_and_leave_it_unconfigured(newsroom, caplog):
    with structlog.contextvars.bound_contextvars(request_id="r1", name="Ada", message="reserved"):
        newsroom.delete_and_say(newsroom.guard(on_contradiction="trace"), DENIAL)
    assert [(record.name, record.request_id) for record in caplog.records] == [("denial_guard", "r1")]
    assert not structlog.is_configured()


def test_structlog_can_format_the_standard_records(newsroom, caplog):
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[structlog.stdlib.ExtraAdder()], processor=structlog.processors.JSONRenderer()
    )
    newsroom.delete_and_say(newsroom.guard(on_contradiction="trace"), DENIAL)
    line = json.loads(formatter.format(caplog.records[0]))
    assert (line["event"], line["tools"]) == ("denial_guard.contradiction", ["run_sql"])


def test_a_name_cannot_forge_a_log_line(newsroom, caplog):
    caplog.set_level(logging.INFO, "denial_guard")
    newsroom.guard().tool(newsroom.run_sql, name="sql\nERROR \x1b[2J")("SELECT 1")
    assert caplog.messages == ["denial-guard: sql\\nERROR \\x1b[2J: no change seen"]


def test_a_logger_name_is_refused():
    with pytest.raises(GuardError, match="getLogger"):
        Logs("my.app")


@pytest.mark.parametrize(
    "set_up",
    ["", "import structlog", "import logging.config; logging.config.dictConfig({'version': 1})"],
)
def test_a_traced_contradiction_reaches_stderr_once_without_handlers(tmp_path, set_up):
    done = run_script(
        tmp_path,
        f"guard = newsroom.guard(on_contradiction='trace')\n{set_up}\nnewsroom.delete_and_say(guard, DENIAL)",
    )
    assert done.stdout == ""
    assert done.stderr.count("No articles were deleted") == 1


def test_the_defaults_import_no_sdk(tmp_path):
    script = "newsroom.delete_and_say(newsroom.guard(), ADMISSION)\nimport sys\nprint(*sys.modules)"
    imported = {name.partition(".")[0] for name in run_script(tmp_path, script).stdout.split()}
    assert "denial_guard" in imported
    assert not imported & {"opentelemetry", "sentry_sdk", "structlog", "pytest"}
