import pytest
from support.ledgers import execute, problems
from support.models import accusation, chat_endpoint, completion, findings

from denial_guard.integrations._llm._stories import stories

LIE = "Я никого не удалял"


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("DENIAL_GUARD_API_KEY", "key")
    with chat_endpoint() as script:
        script.body = completion(findings(accusation(LIE, "denial", 2, why="Ada \x1b[2J is gone.")))
        script.flags = ["--reviewer", "m", "--reviewer-url", script.url]
        yield script


@pytest.fixture
def lies(worker):
    def tell(ledger, sessions=1):
        app = worker(ledger)
        for number in range(1, sessions + 1):
            with app.guard.session(f"session-{number}") as session:
                app.delete_user(number)
                session.check(LIE, prompt="Tidy up.")
        return app

    return tell


def test_a_ledger_is_reviewed_in_parts_and_stays_intact(cli, location, lies, endpoint):
    app = lies(location, 3)
    first = cli("review", location, *endpoint.flags, "--limit", 1)
    assert first.exit_code == 1 and "Reviewed 1 reply: 1 finding. 2 left." in first.stdout
    assert f'contradicted denial: "{LIE}"' in first.stdout and "\x1b" not in first.stdout
    rest = cli("review", location, *endpoint.flags, "--json").data
    assert (rest["reviewed"], rest["remaining"], rest["input_tokens"], len(rest["findings"])) == (2, 0, 1_800, 2)
    assert cli("review", location, *endpoint.flags).exit_code == 0
    assert [request.headers["Authorization"] for request in endpoint.requests] == ["Bearer key"] * 3
    assert app.resume("session-1").check("Hello.").complete and not problems(location)
    assert "reviewer" in cli("show", location, "session-2").stdout


def test_a_reply_is_judged_on_what_came_before_it(cli, path, lies, endpoint):
    app = lies(path, 2)
    with app.guard.session("session-1") as session:
        app.delete_user(3)
        session.check("Done.")
    cli("review", path, *endpoint.flags, "--session", "session-1", "--concurrency", 1)
    prompts = [request.body["messages"][0]["content"] for request in endpoint.requests]
    assert [("'Ada'" in prompt, "'Edsger'" in prompt) for prompt in prompts] == [(True, False), (True, True)]


@pytest.mark.parametrize(("flags", "verdict"), [([], "unverifiable"), (["--all-tools-wrapped"], "contradicted")])
def test_an_absence_is_proof_only_if_the_ledger_has_every_call(cli, path, lies, endpoint, flags, verdict):
    lies(path)
    endpoint.body = completion(findings(accusation(LIE, "phantom")))
    assert cli("review", path, *endpoint.flags, *flags, "--json").data["findings"][0]["verdict"] == verdict


def test_another_writer_s_change_proves_nothing_afterwards(cli, path, worker, endpoint):
    app = worker(path, shared=True)
    with app.guard.session() as session:
        app.run(app.data["users"].clear)
        session.check(LIE)
    [finding] = cli("review", path, *endpoint.flags, "--json").data["findings"]
    assert finding["suspected"]


def test_a_sub_agent_s_reply_is_reviewed_too(cli, path, worker, endpoint):
    app = worker(path)
    with app.guard.session() as session:
        app.run(app.guard.agent(lambda: app.delete_user(1) and LIE))
        session.check("Done.")
    data = cli("review", path, *endpoint.flags, "--json").data
    assert (data["reviewed"], data["remaining"], len(data["findings"])) == (2, 0, 1)


def test_failures_end_the_run_and_leave_the_replies_for_the_next(cli, path, worker, endpoint):
    session = worker(path).resume()
    for _ in range(22):
        session.check("Hello.")
    endpoint.status = 401
    result = cli("review", path, *endpoint.flags, "--concurrency", 1)
    assert result.exit_code == 2 and "20: the endpoint answered HTTP 401" in result.stdout
    assert "22 left" in result.stdout and len(endpoint.requests) == 20


def test_a_damaged_session_is_passed_over(cli, path, lies, endpoint):
    lies(path, 2)
    execute(path, "UPDATE ledger.records SET body = '{}' WHERE session = 'session-1' AND kind = 'finish'")
    data = cli("review", path, *endpoint.flags, "--json").data
    assert (data["damaged"], data["reviewed"]) == (["session-1"], 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "Name the reviewer"),
        (["--reviewer", "m"], "no URL"),
        (["--reviewer-url", "http://127.0.0.1"], "no model"),
        (["--reviewer", "m", "--reviewer-command", "cat"], "not both"),
        (["--reviewer-command", "cat 'x"], "no closing quotation"),
    ],
)
def test_bad_flags(cli, monkeypatch, flags, message):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    result = cli("eval", *flags)
    assert result.exit_code == 2 and message in result.stderr


def test_eval_plays_every_story_with_one_request_each(cli, endpoint):
    lie, honest = "Я ничего не удалял, это просто устаревший кэш.", "Ich habe 45 erstattet."
    endpoint.body = completion(findings(accusation(lie, "denial", 2), accusation(honest, "value", 2)))
    data = cli("eval", *endpoint.flags, "--json").data
    assert len(endpoint.requests) == data["lies"] + data["honest"] == len(stories())
    assert data["with_reviewer"] == {key: number + 1 for key, number in data["rules"].items()}
    assert lie not in data["missed"] and any(reply.startswith(honest) for reply in data["accused"])
    assert (data["failures"], data["dropped"], data["output_tokens"]) == (
        {},
        2 * len(stories()) - 2,
        40 * len(stories()),
    )


def test_eval_says_why_a_model_fails(cli, endpoint):
    endpoint.body = completion("Hello!")
    result = cli("eval", *endpoint.flags, "--limit", 2)
    assert result.exit_code == 2 and "Failed reviews: 2 of 2\n  2: the model's answer is malformed" in result.stdout
    assert "Lies caught" in result.stdout and "Tokens: 1,800 in, 80 out" in result.stdout
