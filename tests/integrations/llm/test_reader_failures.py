import asyncio
import base64
import functools
import logging
import socket
import sys
import threading
import traceback

import pytest
from support.models import answer, claim, completion
from support.newsroom import DELETE, DENIAL

from denial_guard import ContradictionError, Guard, GuardError
from denial_guard.integrations.llm import ModelReader

SECRET = "hunter2-secret"
RUSSIAN = "Я не удалял статьи"
MIXED = f"{DENIAL} {RUSSIAN}."
DENIED = claim(RUSSIAN, "denial", verb="delete", object="any articles")
URL = "http://127.0.0.1/v1"


def assert_fell_back(report, reason):
    [gap] = report.gaps
    assert gap.source == "reader" and reason in gap.reason
    assert [finding.quote for finding in report.contradictions] == [DENIAL.rstrip(".")]
    assert report.unread == [RUSSIAN]
    assert SECRET not in f"{report} {report.to_dict()}"


def check_with(newsroom, function, **settings):
    guard = newsroom.guard(reader=ModelReader(function, **settings), on_contradiction="trace")
    return newsroom.delete_and_say(guard, MIXED)


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_the_request(check, endpoint, ending):
    url = f"{endpoint.url}{ending}?api-version=1"
    check(RUSSIAN, answer([]), base_url=url, api_key=f"{SECRET}\n", options={"temperature": 0})
    [request] = endpoint.requests
    assert request.path == "/v1/chat/completions?api-version=1"
    assert request.headers["Authorization"] == f"Bearer {SECRET}"
    [message] = request.body.pop("messages")
    assert message["role"] == "user" and RUSSIAN in message["content"]
    assert request.body == {"model": "scripted", "temperature": 0}


def test_no_key_is_taken_from_the_environment(check, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    check(RUSSIAN, answer([]))
    assert "Authorization" not in endpoint.requests[0].headers


def test_a_password_in_the_url_is_sent_but_not_logged(check, endpoint, caplog):
    caplog.set_level(logging.DEBUG)
    check(RUSSIAN, answer([]), base_url=endpoint.url.replace("//", f"//ann:{SECRET}%2F@"))
    assert base64.b64decode(endpoint.requests[0].headers["Authorization"].split()[1]).decode() == f"ann:{SECRET}/"
    assert "chat/completions" in caplog.text and SECRET not in caplog.text


def test_no_repr_holds_a_secret():
    assert repr(ModelReader("m", base_url=URL, api_key=SECRET)) == "ModelReader('m' at http://127.0.0.1)"
    url = f"http://ann:{SECRET}@127.0.0.1:81/v1?key={SECRET}"
    assert repr(ModelReader("m", base_url=url)) == "ModelReader('m' at http://127.0.0.1:81)"
    assert repr(ModelReader(functools.partial(print, SECRET))) == "ModelReader(partial)"


@pytest.mark.parametrize("wrapping", ["```json\n{}\n```", "<think>Hm.</think>\n{}", "\n{}\n"])
def test_the_usual_wrappings_of_an_answer_are_accepted(check, wrapping):
    report = check(RUSSIAN, wrapping.format(answer([DENIED | {"count": None, "value": ""}])))
    assert report.complete and not report.ok


BAD_ANSWERS = [
    (f"Sorry, {SECRET}.", "not JSON"),
    ("[" * 100_000, "not JSON"),
    (" " * 200_001, "over 200,000 characters"),
    ("[]", "not JSON"),
    ("{}", "passages' numbers"),
    (answer([], [], []), "passages' numbers"),
    ('{"1": [], "1": []}', "twice"),
    (answer([], RUSSIAN), "not a list"),
    (answer([], [RUSSIAN]), "known fields"),
    (answer([], [DENIED] * 201), "over 200 claims"),
    (answer([], [DENIED | {SECRET: True}]), "known fields"),
    (answer([], [DENIED | {"form": SECRET}]), "no known form"),
    (answer([], [DENIED | {"form": ["denial"]}]), "form is not valid"),
    (answer([], [DENIED | {"count": True}]), "count is not valid"),
    (answer([], [DENIED | {"count": -1}]), "count is not valid"),
    (answer([], [DENIED | {"object": "a" * 501}]), "object is not valid"),
    (answer([], [DENIED | {"verb": None}]), "lacks its verb"),
    (answer([], [DENIED | {"quote": "."}]), "lacks its quote"),
]
BAD_RESPONSES = [
    (401, f"Incorrect key {SECRET}".encode(), "HTTP 401 (check api_key)"),
    (500, b"", "HTTP 500"),
    (307, b"", "HTTP 307"),
    (200, b"<html>", "not a chat completion"),
    (200, b'{"choices": []}', "not a chat completion"),
    (200, b" " * 2_000_001, "over 2,000,000 bytes"),
    (200, completion(None), "holds no text"),
    (200, completion(answer([], []), "length"), "cut off"),
    *((200, completion(text), reason) for text, reason in BAD_ANSWERS),
]


@pytest.mark.parametrize(("status", "body", "reason"), BAD_RESPONSES, ids=[case[2] for case in BAD_RESPONSES])
def test_a_bad_response_is_a_gap(check, endpoint, status, body, reason):
    endpoint.status, endpoint.body = status, body
    assert_fell_back(check(MIXED, api_key=SECRET), reason)
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize("pause", [60, 0.05], ids=["silent", "trickling"])
def test_a_slow_endpoint_is_a_gap(check, endpoint, pause):
    endpoint.pause = pause
    assert_fell_back(check(MIXED, answer([], []), timeout=0.3), "timed out after 0.3 s")


def test_a_refused_connection_is_a_gap(check):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://ann:{SECRET}@127.0.0.1:{reserved.getsockname()[1]}"
        assert_fell_back(check(MIXED, base_url=url), "ConnectError")


@pytest.mark.parametrize("kind", [RuntimeError, GuardError, SystemExit])
def test_a_function_that_raises_is_a_gap(newsroom, kind):
    def model(prompt):
        raise kind(SECRET)

    assert_fell_back(check_with(newsroom, model), f"raised {kind.__name__}")


def test_a_function_that_returns_no_text_is_a_gap(newsroom):
    assert_fell_back(check_with(newsroom, lambda prompt: {"1": []}), "returned dict")


def test_a_function_that_hangs_is_left_behind(newsroom):
    released = threading.Event()
    report = check_with(newsroom, lambda prompt: released.wait(60), timeout=0.05)
    released.set()
    assert_fell_back(report, "timed out")


def test_an_async_function_that_hangs_is_cancelled(newsroom):
    cancelled = threading.Event()

    async def model(prompt):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    assert_fell_back(check_with(newsroom, model, timeout=0.05), "timed out")
    assert cancelled.wait(30)


async def test_an_async_function_reads_for_an_async_check(newsroom):
    async def model(prompt):
        await asyncio.sleep(0)
        return answer([DENIED])

    guard = newsroom.guard(reader=ModelReader(model))
    async with guard.session() as session:
        guard.tool(newsroom.run_sql)(DELETE)
        with pytest.raises(ContradictionError) as caught:
            await session.acheck(RUSSIAN)
    assert caught.value.report.contradictions[0].quote == RUSSIAN


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("m", {}, "needs a base_url"),
        ("m", {"base_url": "localhost:11434"}, "needs a base_url"),
        ("m", {"base_url": f"http://ann:{SECRET}/x@127.0.0.1"}, "percent-encoded"),
        ("m", {"base_url": f"http://localhost:12/{SECRET}@127.0.0.1"}, "percent-encoded"),
        ("m", {"base_url": f"http://ann:{SECRET}@127.0.0.1", "api_key": SECRET}, "only one"),
        ("m", {"base_url": URL, "api_key": f"{SECRET}\nx"}, "line break"),
        ("m", {"base_url": URL, "api_key": SECRET.encode()}, "must be text"),
        ("m", {"base_url": URL, "options": [1]}, "must be a dict"),
        ("m", {"base_url": URL, "options": {"stop": {1}}}, "JSON"),
        ("m", {"base_url": URL, "options": {"stream": True}}, "cannot set 'stream'"),
        (f"http://ann:{SECRET}@127.0.0.1", {}, "model's name"),
        (None, {}, "not NoneType"),
        (str, {"api_key": SECRET}, "leave them out"),
        (str, {"timeout": None}, "number of seconds"),
        (str, {"timeout": 0}, "above 0"),
        (str, {"timeout": float("nan")}, "above 0"),
    ],
)
def test_bad_settings_are_refused_at_once(model, settings, message):
    with pytest.raises(GuardError, match=message) as caught:
        ModelReader(model, **settings)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("reader", [lambda prompt: "{}", "some-model", ModelReader])
def test_a_guard_takes_only_a_model_reader(reader):
    with pytest.raises(TypeError, match=r"ModelReader\(function\)"):
        Guard(reader=reader)


def test_only_an_endpoint_needs_the_extra(monkeypatch, newsroom):
    monkeypatch.setitem(sys.modules, "openai.resources.chat", None)
    assert check_with(newsroom, lambda prompt: answer([], [])).complete
    with pytest.raises(ImportError, match=r"\[llm\]"):
        ModelReader("m", base_url=URL)
