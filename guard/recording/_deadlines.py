"""Keeps a probe that hangs from hanging the application: a thread to ask it in, and a lock with a time limit."""

from __future__ import annotations

import contextvars
import sys
import threading
import time
import weakref
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from denial_guard.model._context import as_probe
from denial_guard.model._errors import GuardError

T = TypeVar("T")


class NoAnswer(GuardError):
    def __init__(self, seconds: float | None) -> None:
        super().__init__(f"a probe did not answer within {seconds:g} s")


class TimedLock:
    """A re-entrant lock. Once one thread has waited for it in vain, no other waits until it has been released."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self.reset()

    def reset(self) -> None:
        self.raw, self._jammed = threading.RLock(), False

    def run(self, work: Callable[[], T]) -> T:
        # Not a context manager, since a signal handler's exception in `__enter__` would leave the lock held.
        lock = self.raw
        try:
            if not lock.acquire(timeout=0 if self._jammed else self._seconds or -1):
                self._jammed = True
                raise NoAnswer(self._seconds)
            return work()
        finally:
            try:
                lock.release()
                self._jammed = False
            except RuntimeError as error:
                if "un-acquired" not in str(error):
                    raise


class _Question:
    def __init__(self, work: Callable[[], Any], seconds: float) -> None:
        self._context, self._work = contextvars.copy_context(), work
        self._deadline = time.monotonic() + seconds
        self._bell = threading.Lock()
        self._bell.acquire()
        self._answered = False
        self.result: Any = None
        self.error: BaseException | None = None

    def answer(self) -> None:
        try:
            self.result = self._context.run(self._work)
        except BaseException as error:
            self.error = error
        del self._context, self._work
        self._answered = True
        self._bell.release()

    def wait(self) -> bool:
        return self._answered or self._bell.acquire(timeout=max(self._deadline - time.monotonic(), 0))


class ProbeThread:
    """Asks one probe one question at a time. It is a daemon, so a probe that hangs cannot hold up the exit."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._queue: SimpleQueue[_Question | None] | None = None
        self._asked: _Question | None = None

    @property
    def free(self) -> bool:
        return self._asked is None

    def wait_until_free(self) -> None:
        """Raise NoAnswer if the probe is still at an earlier question, whose time is up."""
        if self._asked and not self._asked.wait():
            raise NoAnswer(self._seconds)
        self._asked = None

    def ask(self, work: Callable[[], T]) -> T:
        if self._seconds is None or sys.is_finalizing() or not (queue := self._queue or self._start()):
            return work()
        question = _Question(work, self._seconds)
        queue.put(question)
        self._asked = question
        self.wait_until_free()
        if question.error is not None:
            raise question.error
        result: T = question.result
        return result

    def stop(self) -> None:
        if self._queue:
            self._queue.put(None)
        self._queue = None

    def _start(self) -> SimpleQueue[_Question | None] | None:
        queue: SimpleQueue[_Question | None] = SimpleQueue()
        weakref.finalize(self, queue.put, None)
        serve = partial(as_probe, partial(_serve, queue))  # the collector may end a guarded generator in any thread
        try:
            threading.Thread(target=serve, name="denial-guard-probe", daemon=True).start()
        except RuntimeError:  # at exit, or with no room for another thread
            return None
        self._queue = queue
        return queue


def _serve(queue: SimpleQueue[_Question | None]) -> None:
    while question := queue.get():
        question.answer()
        del question
