"""Which sessions and calls are open in the running thread or task."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from denial_guard._calls import Call
    from denial_guard._session import Session

#: Outermost first. They may belong to different guards.
open_sessions: ContextVar[tuple[Session, ...]] = ContextVar("denial_guard_sessions", default=())
open_calls: ContextVar[tuple[Call, ...]] = ContextVar("denial_guard_calls", default=())
