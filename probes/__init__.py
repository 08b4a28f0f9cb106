"""Probes: what a guard watches."""

import importlib as _importlib
import typing as _typing

__all__ = ["Files", "Git", "Postgres", "SQLite", "State"]

if _typing.TYPE_CHECKING:
    from denial_guard.probes._files import Files
    from denial_guard.probes._git import Git
    from denial_guard.probes._postgres._probe import Postgres
    from denial_guard.probes._sqlite import SQLite
    from denial_guard.probes._state import State
else:
    # Each is imported on first use, so that a program pays only for the stores that it watches.
    _MODULES = dict(zip(__all__, ["_files", "_git", "_postgres._probe", "_sqlite", "_state"], strict=True))

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
