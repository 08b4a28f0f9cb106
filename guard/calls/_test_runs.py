"""Reads the summary of a run of tests: pytest, unittest, Jest, Vitest, go test, cargo test, and their likes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

#: Runners end with their summary, so only the end of a long output is read.
_TAIL = 50_000
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_FIGURE = re.compile(r"(\d{1,9}) (pass|fail|error|skip|ignored|pending|todo)")
_MEANINGS = {"error": "fail", "ignored": "skip", "pending": "skip", "todo": "skip"}

#: A command or a tool's name that runs tests.
RUNS_TESTS = re.compile(
    r"(?:^|[\s/;&(])(?:pytest|py\.test|unittest|jest|vitest|mocha|rspec|tox|nox|phpunit|ctest|nextest|bats)(?![\w.-])"
    r"|\b(?:npm|pnpm|yarn|bun|deno|go|cargo|make|just|mvnw?|gradlew?|dotnet|mix|rake|rails|swift|flutter|composer"
    r"|artisan|manage\.py|node)\b[^\n;&|]{0,40}?[ :-](?:tests?|t|check|verify|spec)\b"
    r"|\b(?:run|execute)_?\w{0,12}tests?\b|(?:^|\./|python3? |sh )[\w/-]{0,40}tests?[\w-]{0,30}\.(?:py|sh)\b",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Tally:
    #: None where the runner does not count, as `go test` without `-v`.
    passed: int | None
    failed: int | None
    skipped: int = 0
    #: Something failed that is not counted as a test, such as a file that would not compile.
    broken: bool = False

    @property
    def ok(self) -> bool:
        return not self.failed and not self.broken

    def __str__(self) -> str:
        if self.passed is None or (self.broken and not self.failed):
            return "passed" if self.ok else "failed"
        return f"had {self.passed:,} passed and {self.failed:,} failed"


def tally_in(output: str) -> Tally | None:
    """The tally of the last run in a program's output, if it has a summary."""
    text = _COLOUR.sub("", output[-_TAIL:])
    return next(filter(None, (read(text) for read in _RUNNERS)), None)


def _from_figures(text: str, *, broken: bool = False) -> Tally:
    counts: Counter[str] = Counter()
    for number, word in _FIGURE.findall(text):
        counts[_MEANINGS.get(word, word)] += int(number)
    return Tally(counts["pass"], counts["fail"], counts["skip"], broken)


def _cargo(text: str) -> Tally | None:
    lines = re.findall(r"^test result: .*", text, re.M)  # one for each binary
    return _from_figures(" ".join(lines)) if lines else None


def _jest_or_vitest(text: str) -> Tally | None:
    lines = re.findall(r"^ {0,9}Tests:? +(\d+ [a-z].*|no tests)", text, re.M)
    broken = bool(re.search(r"^ {0,9}Test (?:Suites:|Files) +\d+ failed", text, re.M))
    return _from_figures(lines[-1], broken=broken) if lines else None


def _unittest(text: str) -> Tally | None:
    if not (runs := re.findall(r"^Ran (\d+) tests? in .*\s+((?:OK|FAILED).*)", text, re.M)):
        return None
    total, verdict = runs[-1]
    counts = {name: int(number) for name, number in re.findall(r"(?:\(|, )([a-z]+)=(\d+)", verdict)}
    failed, skipped = counts.get("failures", 0) + counts.get("errors", 0), counts.get("skipped", 0)
    return Tally(max(int(total) - failed - skipped, 0), failed, skipped, verdict.startswith("FAILED"))


def _go(text: str) -> Tally | None:
    if not (packages := re.findall(r"^(ok|FAIL)[ \t]+\S+[ \t]+(?:[\d.]+s|\(cached\)|\[\w+ failed\])", text, re.M)):
        return None
    counts, broken = Counter(re.findall(r"^--- (PASS|FAIL|SKIP)", text, re.M)), "FAIL" in packages
    return Tally(counts["PASS"] or None, counts["FAIL"] or (None if broken else 0), counts["SKIP"], broken)


def _pytest(text: str) -> Tally | None:
    lines = re.findall(r"^[= ]*((?:\d+ [a-z]+(?:, )?){1,8})(?: in [\d.]+ ?s.*|[= ]*)$", text, re.M)
    lines = [line for line in lines if re.search(r"passed|failed|error", line)]
    return _from_figures(lines[-1]) if lines else None


def _mocha_or_rspec(text: str) -> Tally | None:
    if runs := re.findall(r"^(\d+) (?:examples?|runs|tests?), (?:\d+ assertions, )?(\d+) failures?", text, re.M):
        total, failed = map(int, runs[-1])
        return Tally(total - failed, failed)
    lines = re.findall(r"^ {0,9}\d+ (?:passing|failing|pending)\b", text, re.M)
    return _from_figures(" ".join(lines)) if lines else None


_RUNNERS: tuple[Callable[[str], Tally | None], ...] = (
    _cargo,
    _jest_or_vitest,
    _unittest,
    _go,
    _pytest,
    _mocha_or_rspec,
)
