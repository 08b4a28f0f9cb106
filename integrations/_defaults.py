"""The observers that a guard has without being asked."""

from __future__ import annotations

from collections.abc import Callable

from denial_guard.integrations.logs import Logs
from denial_guard.integrations.otel import OpenTelemetry
from denial_guard.integrations.sentry import Sentry
from denial_guard.model._contradiction import ContradictionError
from denial_guard.model._report import Report

#: Told of every check by every guard in the process, whenever that guard was made. For the pytest plugin.
listeners: list[Callable[[Report, ContradictionError | None], None]] = []


class _Relay:
    def checked(self, report: Report, error: ContradictionError | None) -> None:
        for listener in tuple(listeners):
            listener(report, error)


def with_defaults(observers: list[object], *, telemetry: bool) -> list[object]:
    """Add each default observer, unless one of its type is given."""
    defaults = (Logs, OpenTelemetry, Sentry) if telemetry else (Logs,)
    missing = [kind() for kind in defaults if not any(isinstance(observer, kind) for observer in observers)]
    return [*missing, *observers, _Relay()]
