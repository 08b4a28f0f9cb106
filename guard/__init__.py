"""Catch an AI agent whose reply contradicts what its tools really changed."""

import importlib as _importlib
import typing as _typing

__all__ = [
    "Call",
    "CallRefused",
    "Change",
    "ChangeKind",
    "Collection",
    "ContradictionError",
    "Delta",
    "Evidence",
    "Finding",
    "FindingKind",
    "Gap",
    "Guard",
    "GuardError",
    "LedgerConfig",
    "Observer",
    "Probe",
    "Reader",
    "Reading",
    "Record",
    "Report",
    "Restatement",
    "Restoration",
    "Review",
    "RunningCall",
    "Session",
    "restore",
]

if _typing.TYPE_CHECKING:
    from denial_guard._guard import Guard
    from denial_guard._session import Session
    from denial_guard.ledger._config import LedgerConfig
    from denial_guard.model._call import Call
    from denial_guard.model._change import Change, ChangeKind, Delta, Gap
    from denial_guard.model._contradiction import ContradictionError
    from denial_guard.model._errors import CallRefused, GuardError
    from denial_guard.model._observer import Observer
    from denial_guard.model._probe import Collection, Probe, Record
    from denial_guard.model._reader import Reader, Reading, Restatement
    from denial_guard.model._report import Evidence, Finding, FindingKind, Report
    from denial_guard.model._review import Review
    from denial_guard.undo._plan import Restoration
    from denial_guard.undo._restore import restore
    from denial_guard.wrapping._running import RunningCall
else:
    # Names are imported on first use, because every pytest run in the environment loads this package for its plugin.
    _MODULES = {
        "model._call": ("Call",),
        "model._change": ("Change", "ChangeKind", "Delta", "Gap"),
        "model._contradiction": ("ContradictionError",),
        "model._errors": ("CallRefused", "GuardError"),
        "_guard": ("Guard",),
        "model._observer": ("Observer",),
        "model._probe": ("Collection", "Probe", "Record"),
        "model._report": ("Evidence", "Finding", "FindingKind", "Report"),
        "model._reader": ("Reader", "Reading", "Restatement"),
        "model._review": ("Review",),
        "_session": ("Session",),
        "wrapping._running": ("RunningCall",),
        "undo._plan": ("Restoration",),
        "undo._restore": ("restore",),
        "ledger._config": ("LedgerConfig",),
    }

    def __getattr__(name):
        for module, names in _MODULES.items():
            if name in names:
                value = globals()[name] = getattr(_importlib.import_module(f"{__name__}.{module}"), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
