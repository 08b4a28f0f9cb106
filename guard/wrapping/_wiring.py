"""The parts of a guard that every call and check passes through."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from denial_guard.model._conventions import Conventions
from denial_guard.recording._history import History
from denial_guard.recording._observers import Observers
from denial_guard.recording._recorder import Recorder
from denial_guard.wrapping._approval import Approver

if TYPE_CHECKING:
    from denial_guard.checking.review._reviews import Reviews
    from denial_guard.ledger._ledger import Ledger


class Conversation(Protocol):
    """As much of a session as a call needs."""

    id: str
    _conversation_id: str | None
    _history: History


@dataclass(eq=False, repr=False)
class Wiring:
    recorder: Recorder
    observers: Observers
    ledger: Ledger | None
    approve: Approver | None
    capture_content: bool
    conventions: Conventions
    reviews: Reviews | None = None
    #: Each known tool's name, and whether it is read-only.
    tools: dict[str, bool] = field(default_factory=dict)
    closed: bool = False
