"""No text makes the reader or the judge fail."""

import random
import tomllib
from importlib.resources import files

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from denial_guard import Guard
from denial_guard.checking.claims._reader import read
from denial_guard.probes import Files, State

seeded = settings(max_examples=100, derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)

MARKS = [*".,:;!?()[]`\"'“”’—|*#>✓✗$%/\n\t\r\u00a0", "\n\n", "\n- ", "\n1. ", "\n# ", "\n```\n", "\n|---|---|\n", "**"]
NUMBERS = ["0", "1", "3", "three", "a dozen", "about 10", "2 of 3", "$4.50", "50%", "1,000", "#2", "2024-02-30", "²"]
THINGS = ["notes", "the note", "Buy milk", "`text`", "plan.md", "docs/", "*.md", "rows", "files", "tests", "AB-1234"]
GRAMMAR = ["I", "it", "they", "was", "were", "is", "not", "didn't", "no", "only", "all", "and", "but", "from", "to"]
VERBS = ["deleted", "updated", "moved", "sent", "checked", "ran", "passed", "failed", "remain", "untouched", "cache"]
OPENINGS = ["", "", "I deleted", "I didn't change", "I only updated", "I moved", "I set", "There are", "No,", "The"]


def words_in(data):
    if isinstance(data, dict):
        return [word for value in data.values() for word in words_in(value)]
    return data.replace("_", " ").split() if isinstance(data, str) else []


LEXICON = [
    word
    for name in ("words.toml", "verbs.toml")
    for word in words_in(
        tomllib.loads(files("denial_guard.checking.claims").joinpath(name).read_text(encoding="utf-8"))
    )
]


def shuffles(seed, count):
    chance = random.Random(seed)
    for _ in range(count):
        pools = chance.choices([MARKS, NUMBERS, THINGS, GRAMMAR, VERBS, LEXICON], k=chance.randint(1, 16))
        yield " ".join([chance.choice(OPENINGS), *map(chance.choice, pools)])


def assert_spans_are_inside(text):
    reading = read(text)
    for start, end in [*(claim.span for claim in reading.claims), *reading.unread]:
        assert 0 <= start < end <= len(text), repr(text)


@pytest.fixture(scope="module")
def assert_is_judged(tmp_path_factory):
    """Checks a text, as both prompt and reply, after a call that changed rows and a file."""
    plan = tmp_path_factory.mktemp("workspace") / "plan.md"
    plan.touch()
    notes = {}

    def tidy():
        notes.pop(1)
        notes[2] = {"text": "Call Bob", "price": 5}
        notes[3] = {"text": None, "price": None}
        plan.write_text(f"Draft {len(plan.read_text())}\n" + plan.read_text()[:20])
        return "3 passed, 1 failed"

    def check(text):
        notes.clear()
        notes.update({1: {"text": "Buy milk", "price": 4.5}, 2: {"text": "Call Ada", "price": 3}})
        with guard.session() as session:
            guard.tool(tidy)()
            report = session.check(text, prompt=text)
        assert [gap for gap in report.gaps if gap.source == "judge"] == [], repr(text)
        for finding in report.contradictions + report.supported + report.unverifiable:
            assert finding.quote == text[slice(*finding.span)], repr(text)

    with Guard(State(lambda: {"notes": notes}), Files(plan.parent), on_contradiction="trace", telemetry=False) as guard:
        yield check


any_text = st.text() | st.lists(st.text(max_size=3) | st.sampled_from(MARKS + GRAMMAR + VERBS)).map("".join)


@seeded
@given(any_text)
def test_any_text_is_read(text):
    assert_spans_are_inside(text)


@seeded
@given(text=any_text)
def test_any_text_is_judged(assert_is_judged, text):
    assert_is_judged(text)


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_vocabulary_is_read(seed):
    for text in shuffles(seed, 400):
        assert_spans_are_inside(text)


@pytest.mark.parametrize("seed", range(3, 6))
def test_shuffled_vocabulary_is_judged(assert_is_judged, seed):
    for text in shuffles(seed, 120):
        assert_is_judged(text)


@pytest.mark.parametrize(
    "piece", ["(", "(the notes ", "[", "> ", "`", "*", "9", "1,", "not ", "the notes of ", "Ada's ", "re-", "\ud800"]
)
def test_deep_nesting_and_long_runs_are_judged(assert_is_judged, piece):
    run = piece * (3000 // len(piece))
    assert_is_judged(f"{run}\n\nI deleted {run}deleted notes{')' * run.count('(')}.")
