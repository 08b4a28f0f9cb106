"""Catch an AI agent whose reply contradicts what its tools really changed."""

from denial_guard._calls import Call
from denial_guard._changes import Change, ChangeKind, Delta, Gap
from denial_guard._errors import CallRefused, ContradictionError, GuardError
from denial_guard._guard import Guard
from denial_guard._observers import Observer
from denial_guard._probe import Collection, Probe, Record
from denial_guard._report import Evidence, Finding, FindingKind, Report
from denial_guard._session import Session
from denial_guard.ledger._config import LedgerConfig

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
    "Record",
    "Report",
    "Session",
]
