"""Agents that work inside another's turn. Each answers for its own calls, and the outer one for them all."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import replace
from typing import Self

from denial_guard.model._call import Call, Sighting, new_id
from denial_guard.model._context import OpenSession, open_calls, open_sessions, pop

#: The ids of the calls and agent runs inside which something happens.
Scope = frozenset[str]

_open_runs: ContextVar[tuple[AgentRun, ...]] = ContextVar("denial_guard_runs", default=())


class AgentRun:
    """Marks the code that works towards one reply. It may be entered several times, as a generator is."""

    def __init__(self, session: OpenSession) -> None:
        self.session, self.id = session, new_id()
        #: A check that is made directly inside it now is of its own reply.
        self.replying = False
        self.active = False

    def __enter__(self) -> Self:
        self.active = True
        _open_runs.set((*_open_runs.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        self.active = False  # also for any task that it started, which has a copy of the context
        pop(_open_runs, self)


def surroundings() -> Scope:
    """What a call that begins here is made inside of."""
    return frozenset([*(call.id for call in open_calls.get()), *(run.id for run in _open_runs.get())])


def subagent_scope(session: OpenSession) -> Scope:
    """What a check here is made inside of. It is empty if the reply is the outermost, which ends the turn."""
    calls = [call.id for call in open_calls.get() if call.session_id == session.id and call.ended_at is None]
    runs = [run for run in _open_runs.get() if run.session is session and run.active]
    if not calls and len(runs) <= 1 and all(run.replying for run in runs):
        return frozenset()
    return frozenset([*calls, *(run.id for run in runs)])


def is_delegated(session: OpenSession) -> bool:
    """Whether a check here is made by an agent's wrapper, and not by the code that holds the session open."""
    depth = open_sessions.get().count(session)
    return depth > 1 or (depth == 1 and any(run.session is session and run.active for run in _open_runs.get()))


def calls_within(scope: Scope, calls: Iterable[Call]) -> list[Call]:
    """A sub-agent's calls, as it answers for them: a change that the rest of the session may have made is contested.

    The call in which the sub-agent runs is among them if it saw changes that no other did.
    """
    calls = list(calls)
    inside = {call.id for call in calls if scope <= call._within}
    seen = {sighting.id for call in calls if call.id not in scope for sighting in call._sightings}
    own = []
    for call in calls:
        if call.id in inside:
            doubted = [s for s in call._sightings if {other.id for other in s.overlapping} - inside - call._within]
            own.append(_contested(call, doubted, call._sightings) if doubted else call)
        elif call.id in scope and (unexplained := [s for s in call._sightings if s.id not in seen]):
            own.append(_contested(call, unexplained, unexplained))
    return own


def _contested(call: Call, doubted: list[Sighting], kept: list[Sighting]) -> Call:
    view = copy.copy(call)
    view._sightings = [replace(sighting, contested=True) if sighting in doubted else sighting for sighting in kept]
    return view
