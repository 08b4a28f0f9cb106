"""The protocol for those who want to hear of calls and verdicts."""

from __future__ import annotations

import importlib
import inspect
import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING, Protocol

from denial_guard._errors import UsageTypeError

if TYPE_CHECKING:
    from denial_guard._calls import Call
    from denial_guard._errors import ContradictionError
    from denial_guard._report import Report

log = logging.getLogger("denial_guard")

_EVENTS = ("call_started", "call_finished", "checked")


class Observer(Protocol):
    """Hears of every call and check, in the caller's own thread or task. Define any of the methods.

    An exception from an observer is logged, and changes neither a tool's result nor a verdict.
    """

    def call_started(self, call: Call) -> None:
        """A tool is about to run."""

    def call_finished(self, call: Call) -> None:
        """A tool has returned or raised, and its changes are known."""

    def checked(self, report: Report, error: ContradictionError | None) -> None:
        """A reply was judged. `error` is the exception that is about to be raised, if any."""


class Observers:
    """Tells each observer of an event, and keeps its failures from the caller."""

    def __init__(self, given: Iterable[object], *, telemetry: bool) -> None:
        observers = list(given) if isinstance(given, Iterable) else [given]
        for observer in observers:
            if isinstance(observer, type) or not any(hasattr(observer, event) for event in _EVENTS):
                raise UsageTypeError(f"An observer is an object with any of the methods {', '.join(_EVENTS)}.")
            if any(inspect.iscoroutinefunction(getattr(observer, event, None)) for event in _EVENTS):
                raise UsageTypeError(f"{type(observer).__name__}'s methods must be plain functions, not async ones.")
        # The one place where the core reaches the integrations, by name: logs, spans and issues need no set-up.
        defaults = importlib.import_module("denial_guard.integrations._defaults")
        observers = defaults.with_defaults(observers, telemetry=telemetry)
        self._hooks = {event: [getattr(o, event) for o in observers if hasattr(o, event)] for event in _EVENTS}

    def tell(self, event: str, *arguments: object) -> None:
        for hook in self._hooks[event]:
            try:
                hook(*arguments)
            except Exception as error:
                owner = getattr(hook, "__qualname__", event)
                log.warning("The observer %s failed with %s", owner, type(error).__name__)
