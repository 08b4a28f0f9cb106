"""The pytest plugin: the `audit` fixture and the `--denial-guard` flag. It is idle until one of them is used."""

from __future__ import annotations

import ast
import linecache
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pytest

from denial_guard.model._context import open_sessions
from denial_guard.model._contradiction import ContradictionError
from denial_guard.model._errors import GuardError, UsageError

if TYPE_CHECKING:
    from denial_guard._session import Session
    from denial_guard.model._report import Finding, Report

_MARKER = "allow_contradictions"
_TOTALS = ("replies checked", "contradictions", "incomplete checks", "suspected")
_REVIEWER_OPTIONS = {
    "denial_guard_reviewer": "the model that reviews replies, for the guards that audit() makes",
    "denial_guard_reviewer_url": "that model's OpenAI-compatible endpoint",
    "denial_guard_reviewer_command": "a program to review with instead, which reads standard input",
}
_DEFAULTS = pytest.StashKey[dict[str, Any]]()
_WATCH = pytest.StashKey["_Watch"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("denial-guard")
    group.addoption(
        "--denial-guard",
        action="store_true",
        help="fail every test in which any guard sees a contradiction, even in trace mode",
    )
    for name, meaning in _REVIEWER_OPTIONS.items():
        group.addoption(f"--{name.replace('_', '-')}", help=meaning)
        parser.addini(name, meaning)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{_MARKER}: a contradiction that is traced or caught does not fail this test")
    every_guard = config.getoption("denial_guard")
    config.pluginmanager.register(_Summary(every_guard=every_guard), "denial-guard-summary")
    if every_guard:
        config.pluginmanager.register(_EveryGuard(), "denial-guard-flag")
    model, url, command = (config.getoption(name) or config.getini(name) or None for name in _REVIEWER_OPTIONS)
    if model or url or command:
        from denial_guard.integrations._llm._options import reviewer_from

        try:
            config.stash[_DEFAULTS] = {"reviewer": reviewer_from(model, url, command)}
        except GuardError as error:
            raise pytest.UsageError(str(error)) from None


@pytest.fixture
def audit(request: pytest.FixtureRequest) -> Iterator[Callable[..., Session]]:
    """Open a session for the rest of the test: `audit(*probes, **guard_options)` or `audit(guard)`.

    A contradiction fails the test, even if it is only traced or the application catches it.
    """
    from denial_guard._guard import Guard

    with ExitStack() as stack:
        watch = request.node.stash.get(_WATCH, None) or stack.enter_context(_watching(request.node, every_guard=False))

        def open_session(*probes: Any, **options: Any) -> Session:
            __tracebackhide__ = True
            if not any(isinstance(probe, Guard) for probe in probes):
                guard = stack.enter_context(Guard(*probes, **request.config.stash.get(_DEFAULTS, {}) | options))
            elif len(probes) == 1 and not options:
                guard = probes[0]
            else:
                raise UsageError("audit() takes either one Guard and nothing else, or probes and a guard's options.")
            session = stack.enter_context(guard.session())
            session._open()  # in an async test, entering does not poll
            watch.sessions.append(session)
            return session

        yield open_session


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """Failing here, and not in the fixture's teardown, is what makes it a failure of the test."""
    watch = item.stash.get(_WATCH, None)
    if watch is None:
        return (yield)
    try:
        outcome = yield
    except ContradictionError as error:
        if item.get_closest_marker("xfail"):  # its `raises=` may name this error
            raise
        evidence = watch.take_evidence(escaped=error)
    except BaseException:
        if evidence := watch.take_evidence():
            item.add_report_section("call", "denial-guard", evidence)
        raise
    else:
        evidence = watch.take_evidence()
    if evidence:
        pytest.fail(evidence, pytrace=False)
    return outcome


class _Watch:
    """The checks made during one test."""

    def __init__(self, item: pytest.Item, *, every_guard: bool) -> None:
        self.sessions: list[Session] = []
        self.reports: list[Report] = []
        self._item = item
        self._every_guard = every_guard
        self._unreported: list[tuple[Report, ContradictionError | None]] = []

    def hear(self, report: Report, error: ContradictionError | None) -> None:
        if self._every_guard or any(_shares_guard(report, session) for session in self.sessions):
            self.reports.append(report)
            self._unreported.append((report, error))

    def take_evidence(self, escaped: ContradictionError | None = None) -> str:
        """The text of the failure that the checks since the last call deserve; empty if none."""
        for session in self.sessions:
            if reviews := session.guard._wiring.reviews:
                reviews.wait()  # those in the background
        checks, self._unreported = self._unreported, []
        heard = [(report, error) for report, error in checks if error or not report.ok]
        if self._item.get_closest_marker(_MARKER):
            heard = []
        reports = [report for report, error in heard if self._every_guard or not _expected(error)]
        if escaped:
            reports.append(escaped.report)
        return "\n\n".join(f"{ContradictionError(report)}\n\n{report}" for report in dict.fromkeys(reports))


@contextmanager
def _watching(item: pytest.Item, *, every_guard: bool) -> Iterator[_Watch]:
    from denial_guard.integrations._defaults import listeners

    watch = item.stash[_WATCH] = _Watch(item, every_guard=every_guard)
    listeners.append(watch.hear)
    try:
        yield watch
    finally:
        listeners.remove(watch.hear)
        del item.stash[_WATCH]


def _shares_guard(report: Report, audited: Session) -> bool:
    """The code under test may open sessions of its own on the audited guard."""
    if report.session_id == audited.id or report.session_id in audited.guard._named:
        return True
    return any(session.id == report.session_id and session.guard is audited.guard for session in open_sessions.get())


def _expected(error: ContradictionError | None) -> bool:
    """Whether a `with pytest.raises(...)` block caught the error.

    pytest has no hook for that. A traceback begins at the line on which its error was caught, so the source tells.
    """
    if error is None or (caught := error.__traceback__) is None:
        return False
    source = "".join(linecache.getlines(caught.tb_frame.f_code.co_filename))
    return any(
        _expects_an_error(node) and node.lineno <= caught.tb_lineno <= (node.end_lineno or 0)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.With)
    )


def _expects_an_error(block: ast.With) -> bool:
    return any(ast.unparse(item.context_expr).startswith(("pytest.raises(", "raises(")) for item in block.items)


class _EveryGuard:
    """What `--denial-guard` adds."""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        with _watching(item, every_guard=True):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, object, object]:
        watch = item.stash[_WATCH]
        watch.take_evidence()  # left by a set-up that failed or skipped
        outcome = yield
        if evidence := watch.take_evidence():
            pytest.fail(evidence, pytrace=False)
        return outcome


class _Summary:
    """The run's last section. Under xdist, the workers watch and the controller sums up.

    Without the flag it has only what no failure shows: suspected claims, and reviews that failed.
    """

    def __init__(self, *, every_guard: bool) -> None:
        self._every_guard = every_guard
        self._counts: Counter[str] = Counter()
        self._lines: dict[str, list[str]] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, object]:
        outcome = yield
        if (watch := item.stash.get(_WATCH, None)) and watch.reports:
            reports, watch.reports = watch.reports, []
            lines = [line for report in reports for line in self._lines_on(report, item)]
            outcome.denial_guard = {"counts": _counts(reports), "lines": lines}  # xdist carries only plain data
        return outcome

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if seen := getattr(report, "denial_guard", None):
            self._counts.update(seen["counts"])
            if seen["lines"]:
                self._lines.setdefault(report.nodeid, []).extend(seen["lines"])

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not (self._every_guard or self._lines):
            return
        terminalreporter.section("denial-guard")
        for test, lines in sorted(self._lines.items()):
            terminalreporter.line(test, bold=True)
            for line in lines:
                terminalreporter.line(f"  {line}")
        terminalreporter.line(", ".join(f"{name}: {self._counts[name]}" for name in _TOTALS))

    def _lines_on(self, report: Report, item: pytest.Item) -> Iterator[str]:
        from denial_guard.integrations._fields import one_line, summary_of
        from denial_guard.rendering._masking import shorten
        from denial_guard.rendering._passwords import without_passwords

        def line(finding: Finding) -> str:
            """With the claim's own words, as in a failure."""
            return one_line(summary_of(replace(finding, excerpt=shorten(without_passwords(finding.quote)))))

        if self._every_guard:
            allowed = " (allowed)" if item.get_closest_marker(_MARKER) else ""
            yield from (line(finding) + allowed for finding in report.contradictions)
        yield from map(line, report.suspected)
        if report.review and report.review.failure:
            yield f"not reviewed: {one_line(report.review.failure)}"


def _counts(reports: list[Report]) -> dict[str, int]:
    each = ((1, len(report.contradictions), not report.complete, len(report.suspected)) for report in reports)
    return dict(zip(_TOTALS, map(sum, zip(*each, strict=True)), strict=True))
