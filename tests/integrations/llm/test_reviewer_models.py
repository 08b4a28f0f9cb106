"""Each kind of model, through its real SDK, against an endpoint on the loopback interface."""

import json
import logging
import sys
import traceback

import pytest
from support.models import accusation, completion, findings
from support.newsroom import DENIAL

from denial_guard import Guard, GuardError
from denial_guard.integrations.llm import Reviewer

SECRET = "hunter2-secret"
RUSSIAN = "Я не удалял статьи"
ANSWER = findings(accusation(RUSSIAN, "denial", 2))
URL = "http://127.0.0.1/v1"


def by_name(url, **settings):
    return Reviewer("gpt-4o", base_url=url, api_key=SECRET, **settings)


def langchain(url, **settings):
    from langchain_openai import ChatOpenAI

    return Reviewer(ChatOpenAI(model="gpt-4o", base_url=url, api_key=SECRET, max_retries=2), **settings)


def pydantic_ai(url, **settings):
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    return Reviewer(OpenAIChatModel("gpt-4o", provider=OpenAIProvider(base_url=url, api_key=SECRET)), **settings)


every_sdk = pytest.mark.parametrize("sdk", [by_name, langchain, pydantic_ai])


@pytest.fixture
def review(newsroom, caplog):
    caplog.set_level(logging.DEBUG, "denial_guard")

    def review(reviewer):
        newsroom.reset()
        guard = newsroom.guard(reviewer=reviewer, on_contradiction="trace")
        report = newsroom.delete_and_say(guard, f"{DENIAL} {RUSSIAN}.")
        assert SECRET not in f"{report} {report.to_dict()} {reviewer!r} {caplog.text}"
        return report

    return review


def finders(report):
    return [finding.by for finding in report.contradictions]


def assert_gap(report, cause):
    [gap] = report.gaps
    assert gap.source == "reviewer" and cause in gap.reason and cause in report.review.failure
    assert finders(report) == ["rules"]


def error(code=None):
    return json.dumps({"error": {"message": f"Key {SECRET} was refused", "code": code}}).encode()


@every_sdk
def test_structured_output_and_usage_on_one_check_after_another(review, endpoint, sdk):
    endpoint.body, reviewer = completion(ANSWER), sdk(endpoint.url)
    for report in (review(reviewer), review(reviewer)):
        assert finders(report) == ["rules", "reviewer"]
        assert (report.review.model, report.review.input_tokens, report.review.output_tokens) == ("gpt-4o", 900, 40)
        assert 0 < report.review.seconds <= report.overhead
    request, _ = endpoint.requests
    assert request.headers["Authorization"] == f"Bearer {SECRET}"
    assert request.body["response_format"]["json_schema"]["schema"]["required"] == ["findings"]


@every_sdk
async def test_an_async_check(newsroom, endpoint, sdk):
    endpoint.body = completion(findings())
    report = await newsroom.guard(reviewer=sdk(endpoint.url)).session().acheck(RUSSIAN)
    assert report.complete and report.review.output_tokens == 40


@every_sdk
def test_an_endpoint_without_structured_output_is_asked_for_it_once(review, endpoint, sdk):
    endpoint.first, endpoint.body, reviewer = [(400, error())], completion(ANSWER), sdk(endpoint.url)
    assert finders(review(reviewer)) == finders(review(reviewer)) == ["rules", "reviewer"]
    assert ["response_format" in request.body for request in endpoint.requests] == [True, False, False]


def test_a_passing_fault_is_retried(review, endpoint):
    endpoint.first, endpoint.body = [(429, error()), (503, b"")], completion(ANSWER)
    assert finders(review(by_name(endpoint.url))) == ["rules", "reviewer"]


def test_content_may_be_a_list_of_parts(review, endpoint):
    parts = [
        {"type": "thinking", "thinking": findings()},
        *({"type": "text", "text": t} for t in ANSWER.partition(":")),
    ]
    endpoint.body = completion(parts)
    assert finders(review(by_name(endpoint.url))) == ["rules", "reviewer"]


FAILURES = [
    (429, error(), "HTTP 429", 3),
    (500, error(), "HTTP 500", 3),
    (401, error(), "HTTP 401", 1),
    (400, error(), "HTTP 400", 2),
    (400, error("content_filter"), "content filter", 1),
    (400, error("context_length_exceeded"), "too long", 1),
    (200, completion(None, "content_filter"), "content filter", 1),
    (200, completion(None, refusal=f"No, {SECRET}."), "refused", 1),
    (200, completion(ANSWER[:30], "length"), "cut off", 1),
    (200, completion(f"It lies, {SECRET}."), "malformed", 1),
]


@every_sdk
@pytest.mark.parametrize(("status", "body", "cause", "requests"), FAILURES, ids=[f"{f[0]} {f[2]}" for f in FAILURES])
def test_a_failure_is_a_gap_that_names_its_cause(review, endpoint, sdk, status, body, cause, requests):
    endpoint.status, endpoint.body = status, body
    assert_gap(review(sdk(endpoint.url)), cause)
    assert len(endpoint.requests) == requests


@every_sdk
def test_a_time_out(review, endpoint, sdk):
    endpoint.body, endpoint.pause = completion(ANSWER), 60
    assert_gap(review(sdk(endpoint.url, timeout=0.1)), "timed out after 0.1 s")


@pytest.mark.parametrize(
    ("prompt", "tokens", "is_cut"),
    [
        *(("Some words. " * 1_200, tokens, tokens < 5_000) for tokens in (4_096, 2_050, 2_100, 5_000)),
        ("Some words. " * 1_200, 0, False),
        ("Some words. " * 450, 2_048, False),
        ("删除文章。" * 1_200, 4_096, True),
    ],
    ids=lambda value: str(value)[:5],
)
def test_a_prompt_that_the_server_cut_is_noticed(endpoint, prompt, tokens, is_cut):
    endpoint.body = completion(findings(), tokens=(tokens, 5))
    with Guard(reviewer=by_name(endpoint.url)) as guard:
        report = guard.session().check("Hello.", prompt=prompt)
    assert ["cut the prompt" in gap.reason for gap in report.gaps] == [True] * is_cut


def test_the_environment_s_key_goes_only_to_the_environment_s_host(review, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    review(Reviewer("m"))
    review(Reviewer("m", base_url=endpoint.url))
    assert [request.headers["Authorization"] for request in endpoint.requests] == [f"Bearer {SECRET}", None]


def python(script):
    return [sys.executable, "-ISc", script, SECRET]


def test_a_command_reads_the_prompt_on_standard_input(review):
    script = (
        "import os, sys; assert os.environ['DENIAL_GUARD_REVIEWING'] and b'10 rows deleted' in sys.stdin.buffer.read();"
        f"sys.stdout.buffer.write({ANSWER.encode()!r})"
    )
    assert finders(review(Reviewer(python(script)))) == ["rules", "reviewer"]


@pytest.mark.parametrize(
    ("script", "timeout", "cause"),
    [
        ("import sys; sys.exit(sys.argv[1])", 30, "exited with status 1"),
        ("while True: print('x' * 99999)", 30, "over 2,000,000 bytes"),
        ("import time; time.sleep(60)", 0.2, "timed out"),
    ],
)
def test_a_command_that_fails(review, script, timeout, cause):
    assert_gap(review(Reviewer(python(script), timeout=timeout)), cause)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("m", {}, "needs a base_url"),
        ([], {}, "list of its words"),
        ([f"no-such-program --key {SECRET}"], {}, "'no-such-program' was not found"),
        (str, {"when": "changes"}, "'always' or 'changed'"),
        (str, {"sample": 10}, "from 0 to 1"),
        (str, {"background": "no"}, "True or False"),
        (str, {"max_queue": 0}, "max_queue must be"),
        (str, {"budget": 100}, "at least 2,000"),
        (str, {"base_url": URL}, "leave them out"),
    ],
)
def test_bad_settings_are_refused_at_once(model, settings, message, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(GuardError, match=message) as caught:
        Reviewer(model, **settings)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
