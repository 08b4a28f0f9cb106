"""Which replies are reviewed and when, and where the outcome goes."""

from __future__ import annotations

import contextvars
import logging
import random
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Protocol

from denial_guard.checking._casefile import Casefile
from denial_guard.checking.review._answer import NoAnswer, accusations_in
from denial_guard.checking.review._prompt import build_prompt
from denial_guard.checking.review._redaction import Columns
from denial_guard.checking.review._verify import Verifier
from denial_guard.model._change import Gap
from denial_guard.model._errors import reraise_signal
from denial_guard.model._report import Report
from denial_guard.model._review import REVIEWER, Answer, AnyReviewer, Review
from denial_guard.model._threads import fork_aware, off_loop
from denial_guard.recording._observers import Observers

log = logging.getLogger("denial_guard")

_dice = random.SystemRandom()  # the application's own seed neither steers the sample nor is disturbed by it


class ReviewLedger(Columns, Protocol):
    def reviewed(self, report: Report) -> None: ...


class Request:
    """One reply's review. Its prompt is made at once, since the stores move on."""

    def __init__(self, reviewer: AnyReviewer, report: Report, case: Casefile, ledger: Columns | None) -> None:
        self.report, self._reviewer = report, reviewer
        prompt = build_prompt(case, ledger, reviewer.budget)
        self._text, self._verifier = prompt.text, Verifier(report, case, prompt)

    def run(self, *, late: bool) -> Review:
        start = time.perf_counter()
        return self._settle(self._reviewer.ask(self._text), start, late)

    async def arun(self) -> Review:
        start = time.perf_counter()
        answer = await self._reviewer.aask(self._text)
        return await off_loop(lambda: self._settle(answer, start, late=False))

    def _settle(self, answer: Answer, start: float, late: bool) -> Review:
        seconds = time.perf_counter() - start
        review = Review(self._reviewer.name, seconds, answer.input_tokens, answer.output_tokens, late=late)
        try:
            if answer.failure is not None:
                raise NoAnswer(answer.failure)
            review = replace(review, dropped=self._verifier.apply(accusations_in(answer.text)))
        except Exception as error:
            review = replace(review, failure=_cause(error))
        _record(self.report, review)
        return review


class PendingReview:
    """A check calls `run` or `arun` before it tells the observers, and `defer` after. One of the two does the work."""

    def __init__(self, request: Request, store: Callable[[Report], None], queue: Queue | None) -> None:
        self._request, self._store, self._queue = request, store, queue

    def run(self) -> None:
        if self._queue is None:
            self._finish(self._request.run(late=False))

    async def arun(self) -> None:
        if self._queue is None:
            review = await self._request.arun()
            await off_loop(lambda: self._finish(review))

    def defer(self) -> None:
        if self._queue is not None:
            self._queue.put(self._request)

    def _finish(self, review: Review) -> None:
        self._request.report.overhead += review.seconds
        self._store(self._request.report)


class Queue:
    """The reviews that go on after their checks have returned."""

    def __init__(self, reviewer: AnyReviewer, deliver: Callable[[Report], None]) -> None:
        self._reviewer, self._deliver = reviewer, deliver
        self._after_fork()
        fork_aware.add(self)

    @property
    def full(self) -> bool:
        return len(self._unfinished) >= self._reviewer.max_queue

    def put(self, request: Request) -> None:
        try:
            future = self._workers.submit(contextvars.copy_context().run, self._work, request)
        except RuntimeError:
            _record(request.report, Review(self._reviewer.name, failure="the guard was closed"))
        else:
            self._unfinished.add(future)
            future.add_done_callback(self._unfinished.discard)

    def wait(self) -> None:
        wait(self._unfinished.copy())

    def close(self) -> None:
        self._workers.shutdown()

    def _work(self, request: Request) -> None:
        request.run(late=True)
        self._deliver(request.report)

    def _after_fork(self) -> None:
        self._unfinished: set[Future[None]] = set()
        self._workers = ThreadPoolExecutor(self._reviewer.concurrency, thread_name_prefix="denial-guard-review")


class Reviews:
    """A guard's use of its reviewer."""

    def __init__(self, reviewer: AnyReviewer, ledger: ReviewLedger | None, observers: Observers) -> None:
        self._reviewer, self._ledger, self._observers = reviewer, ledger, observers
        self._queue = Queue(reviewer, self._deliver) if reviewer.background else None

    def prepare(self, report: Report, case: Casefile | None) -> PendingReview | None:
        """The review of a report that the rules have judged, if it is to have one."""
        if not is_wanted(self._reviewer, report):
            return None
        try:
            if case is None:
                raise NoAnswer("the evidence could not be gathered")
            if self._queue and self._queue.full:
                raise NoAnswer(f"the queue of reviews is full (max_queue={self._reviewer.max_queue})")
            request = Request(self._reviewer, report, case, self._ledger)
        except Exception as error:
            _record(report, Review(self._reviewer.name, failure=_cause(error)))
            self._store(report)
            return None
        return PendingReview(request, self._store, self._queue)

    def wait(self) -> None:
        """Until the background reviews begun so far have been delivered."""
        if self._queue:
            self._queue.wait()

    def close(self) -> None:
        if self._queue:
            self._queue.close()

    def _store(self, report: Report) -> None:
        if self._ledger:
            self._ledger.reviewed(report)

    def _deliver(self, report: Report) -> None:
        self._store(report)
        self._observers.tell("reviewed", report)


def is_wanted(reviewer: AnyReviewer, report: Report) -> bool:
    # A gap may hide a change.
    eventful = report.suspected or any(call.counts or call.gaps for call in report.calls)
    chosen = reviewer.when == "always" or eventful
    return bool(report.reply.strip() and chosen) and _dice.random() < reviewer.sample


def _cause(error: Exception) -> str:
    reraise_signal(error)
    if isinstance(error, NoAnswer):
        return str(error)
    log.warning("The reply could not be reviewed: %s", type(error).__name__)
    return f"the reply could not be reviewed ({type(error).__name__})"


def _record(report: Report, review: Review) -> None:
    gaps = [gap for gap in report.gaps if gap.source != REVIEWER]
    if review.failure:
        gaps.append(Gap(REVIEWER, f"{review.failure}; only the rules' verdicts stand"))
    report.gaps, report.review = gaps, review
