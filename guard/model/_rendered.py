"""How methods such as `Report.correction()` reach the floor above, which imports this one."""

from __future__ import annotations

import importlib
from typing import Any


def rendered(module: str, function: str, value: object) -> Any:
    """What a function of `denial_guard.rendering` makes of a value. It is loaded by name, on first use."""
    return getattr(importlib.import_module(f"denial_guard.rendering.{module}"), function)(value)
