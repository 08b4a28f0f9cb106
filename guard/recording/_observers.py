"""Tells observers of calls and verdicts."""

from __future__ import annotations

import importlib
import inspect
import logging
from collections.abc import Iterable

from denial_guard.model._errors import UsageTypeError, reraise_signal

log = logging.getLogger("denial_guard")

_EVENTS = ("call_started", "call_finished", "checked", "reviewed")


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
                reraise_signal(error)
                owner = getattr(hook, "__qualname__", event)
                log.warning("The observer %s failed with %s", owner, type(error).__name__)
