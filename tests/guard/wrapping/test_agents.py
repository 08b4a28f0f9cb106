import pickle

import pytest
from support.stores import guarded_dict

from denial_guard import ContradictionError, Finding, FindingKind, Guard, GuardError, Report
from denial_guard._session import Policy

LIE = "No articles were deleted."


class Reports(list):
    def checked(self, report, error):
        self.append(report)


@pytest.fixture
def reports():
    return Reports()


@pytest.fixture
def guard(reports):
    return guarded_dict(observers=[reports])[0]


@pytest.fixture
def deleting():
    guard, articles = guarded_dict()
    return guard, guard.tool(lambda key: articles.pop(key), name="delete_article")


def test_the_reply_is_checked_under_the_agents_name(guard, reports):
    @guard.agent
    def assistant(prompt):
        guard.tool(len)("")
        return "Hello."

    assert assistant("Hi") == "Hello."
    [report] = reports
    assert (report.reply, report.prompt, report.agent, len(report.calls)) == ("Hello.", "Hi", "assistant", 1)


def test_it_joins_the_open_session_or_else_opens_its_own(guard, reports):
    assistant = guard.agent(lambda: "Hello.")
    with guard.session() as session:
        assistant()
    assistant()
    assistant()
    assert reports[0].session_id == session.id
    assert len({report.session_id for report in reports}) == 3


def test_session_id_links_invocations(guard, reports):
    @guard.agent(session_id="chat", prompt="said", name="support")
    def assistant(said, chat=None, **more):
        return "Hello."

    assistant("one", 7)
    with guard.session():
        assistant("two", chat="7")
    assistant("three")
    assert [(report.prompt, report.agent) for report in guard.session(7).reports] == [
        ("one", "support"),
        ("two", "support"),
    ]


@pytest.mark.parametrize(
    ("function", "args", "expected"),
    [
        (lambda user, question: "", ("ann", "Why?"), "Why?"),
        (lambda self, words, tries: "", (object(), "Why?", 3), "Why?"),
        (lambda one, other: "", ("a", "b"), None),
        (
            lambda messages: "",
            ([{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "So."}],),
            "Why?",
        ),
        (lambda messages: "", ([{"role": "user", "content": [{"type": "text", "text": "Why?"}]}],), "Why?"),
    ],
)
def test_the_default_prompt(guard, reports, function, args, expected):
    guard.agent(function)(*args)
    assert reports[0].prompt == expected


def test_mistakes_get_clear_errors(guard):
    with pytest.raises(GuardError, match=r"session_id= takes the name .* \(prompt\)"):
        guard.agent(lambda prompt: "", session_id="chat")
    with pytest.raises(TypeError, match="to return text, not dict"):
        guard.agent(lambda: {"content": "Hi"})()
    with pytest.raises(TypeError, match="to yield text, not int"):
        list(guard.agent(lambda: (number for number in [1]))())
    with pytest.raises(TypeError, match="prompt must be text or a list of messages, not int"):
        guard.agent(lambda prompt: pytest.fail("it ran"), prompt="prompt")(3)


def test_an_agent_that_fails_is_not_checked(guard, reports):
    with pytest.raises(ZeroDivisionError):
        guard.agent(lambda: 1 / 0)()
    assert (reports, guard._current_session()) == ([], None)


def test_a_stream_keeps_its_session_from_its_consumer(guard, reports):
    @guard.agent
    def assistant():
        yield "Hel"
        guard.tool(len)("")
        yield "lo."

    assert [guard._current_session() for _ in assistant()] == [None, None]
    assert (reports[0].reply, len(reports[0].calls)) == ("Hello.", 1)


def test_a_stream_that_is_dropped_halfway_is_not_checked():
    reports = Reports()

    @Guard(observers=[reports]).agent
    def assistant():
        yield "No articles were deleted"
        yield ", except one."

    stream = assistant()
    next(stream)
    stream.close()
    assert reports == []


@pytest.mark.parametrize("kind", ["sync", "async", "returns a coroutine", "stream", "async stream"])
async def test_a_lie_raises_from_every_kind_of_agent(deleting, kind):
    guard, delete = deleting

    def sync():
        delete(1)
        return LIE

    async def coroutine():
        return sync()

    def stream():
        yield from sync().partition(" ")

    async def async_stream():
        yield sync()

    with pytest.raises(ContradictionError):
        match kind:
            case "sync":
                guard.agent(sync)()
            case "async":
                await guard.agent(coroutine)()
            case "returns a coroutine":
                await guard.agent(lambda: coroutine())()
            case "stream":
                list(guard.agent(stream)())
            case _:
                [chunk async for chunk in guard.agent(async_stream)()]


def test_a_suspected_claim_raises_only_when_asked_and_is_not_called_a_lie():
    report = Report("Hi.", findings=[Finding("unverifiable", FindingKind.COUNT, "Hi", "2 rows went", suspected=True)])
    assert Policy("raise", "raise", "trace").error(report) is None
    assert Policy("raise", "raise", "raise").error(report, "trace") is None
    error = pickle.loads(pickle.dumps(Policy("trace", "trace", "raise").error(report)))
    assert str(error).startswith("suspected, not proved: count")
    assert report.to_dict()["suspected"][0]["by"] == "rules"
