"""The observers that a guard has without being asked."""

from __future__ import annotations


def with_defaults(observers: list[object], *, telemetry: bool) -> list[object]:
    return observers
