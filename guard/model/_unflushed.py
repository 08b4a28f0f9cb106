"""Work that a call leaves in a SQLAlchemy session, unseen by the database until a later flush.

No event tells of `session.delete(row)` or `row.title = ...`. So each session's pending work is sampled whenever a
call begins or ends, and what appeared in between is the call's, if the call's conversation was using that session.
"""

from __future__ import annotations

import os
import sys
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from denial_guard.model._call import Call
from denial_guard.model._context import open_calls, open_sessions


class Unflushed(NamedTuple):
    """The names of tables, without their schemas."""

    own: set[str]
    #: Work appeared on these during the call, in a session of which it is not known whose it is.
    unsure: set[str]


class _Item(NamedTuple):
    state: Any
    verb: str
    attribute: str = ""


@dataclass(slots=True)
class _Work:
    #: When the last sample without it was taken.
    since: float
    #: The call that left it: one for each guard that was recording.
    calls: list[Call] = field(default_factory=list)


#: For each table and verb of a flush, the calls behind each piece of its work. The application's own has none.
_Plan = dict[tuple[str, str], list[list[Call]]]


class _Watched:
    """What is known of one SQLAlchemy session."""

    def __init__(self) -> None:
        self.work: dict[_Item, _Work] = {}
        self.sampled_at = time.time()
        #: The conversations that used it last, and when.
        self.users: set[str] = set()
        self.used_at = 0.0
        self.plan: _Plan | None = None

    def note_use(self, *_: object) -> None:
        if users := {session.id for session in open_sessions.get()} | set(map(_conversation, running_calls())):
            self.users, self.used_at = users, time.time()

    def sample(self, session: Any) -> None:
        with _lock, suppress(RuntimeError):  # its own thread may be changing it
            now = time.time()
            self.work = {item: self.work.get(item) or _Work(self.sampled_at) for item in _pending(session)}
            self.sampled_at = now


_lock = threading.RLock()
_sessions: weakref.WeakKeyDictionary[Any, _Watched] = weakref.WeakKeyDictionary()
_flushing: ContextVar[_Plan | None] = ContextVar("denial_guard_flushing", default=None)
#: Calls whose work went out in one statement with someone else's.
_mixed: weakref.WeakSet[Call] = weakref.WeakSet()


def watch() -> None:
    """Follow every SQLAlchemy session from now on, if the application has imported the ORM."""
    if session_class := getattr(sys.modules.get("sqlalchemy.orm"), "Session", None):
        _listen(session_class)


def sample() -> None:
    with _lock:
        for session, watched in list(_sessions.items()):
            watched.sample(session)


def claim(call: Call) -> Unflushed:
    """Give an ending call the work that has appeared since it began, as of the last sample."""
    found, conversation = Unflushed(set(), set()), _conversation(call)
    with _lock:
        for watched in list(_sessions.values()):
            for item, work in watched.work.items():
                if work.since < call.started_at:
                    continue
                if conversation in watched.users and conversation not in map(_conversation, work.calls):
                    work.calls.append(call)
                if call in work.calls:
                    found.own.update(_tables(item))
                elif not work.calls and watched.used_at < call.started_at:
                    found.unsure.update(_tables(item))
    return found


def holds(call: Call) -> bool:
    """Whether some of what the call claimed has not been sent under its name."""
    with _lock:
        left = (work for watched in list(_sessions.values()) for work in watched.work.values())
        return call in _mixed or any(call in work.calls for work in left)


def running_calls() -> list[Call]:
    """The calls open here. A task that a call left behind still has it in its context."""
    return [call for call in open_calls.get() if call.ended_at is None]


def calls_behind(table: str, verb: str) -> Sequence[Call]:
    """Whose work a statement is. That of a flush may be an earlier call's, or the application's own."""
    plan = _flushing.get()
    if not plan:
        return running_calls()
    # A cascade, or a row that links two others, may follow from any of the flush's work.
    owners = plan.get((table, verb)) or [calls for pieces in plan.values() for calls in pieces]
    if len({frozenset(map(_conversation, calls)) for calls in owners}) == 1:
        return max(owners, key=lambda calls: calls[-1].started_at if calls else 0.0)
    with _lock:
        _mixed.update(call for calls in owners for call in calls)
    return ()


def _conversation(call: Call) -> str:
    return call.session_id or call.id


def _tables(item: _Item) -> list[str]:
    return [table.name for table in item.state.mapper.tables]


def _pending(session: Any) -> Iterator[_Item]:
    from sqlalchemy import inspect

    if session.in_transaction():
        yield from (_Item(inspect(row), "insert") for row in session.new)
        yield from (_Item(inspect(row), "delete") for row in session.deleted)
        for state in (inspect(row) for row in session.dirty if row is not None):
            yield from (_Item(state, "update", name) for name in set(state.mapper.attrs.keys()) - state.unmodified)


@cache
def _listen(session_class: type) -> None:
    from sqlalchemy import event

    event.listen(session_class, "after_transaction_create", _on_transaction)
    event.listen(session_class, "after_transaction_end", _on_transaction_end)
    event.listen(session_class, "before_flush", _on_flush)
    event.listen(session_class, "transient_to_pending", lambda session, _: _watched(session).note_use())
    event.listen(session_class, "after_begin", _on_connection)
    # The one private name: nothing public lists the sessions that are open already. Without it they are seen later.
    for session in list(getattr(sys.modules[session_class.__module__], "_sessions", {}).values()):
        _watched(session)


def _watched(session: Any) -> _Watched:
    with _lock:
        return _sessions.get(session) or _sessions.setdefault(session, _Watched())


def _on_connection(session: Any, _transaction: object, connection: Any) -> None:
    from sqlalchemy import event

    note_use = _watched(session).note_use
    if not event.contains(connection, "before_cursor_execute", note_use):
        event.listen(connection, "before_cursor_execute", note_use)


def _on_flush(session: Any, *_: object) -> None:
    watched, running = _watched(session), running_calls()
    watched.plan = None
    if running or any(work.calls for work in watched.work.values()):
        watched.sample(session)
        watched.plan = defaultdict(list)
        for item, work in watched.work.items():
            for table in _tables(item):
                calls = work.calls or [call for call in running if call.started_at <= work.since]
                watched.plan[table, item.verb].append(calls)


def _on_transaction(session: Any, transaction: Any) -> None:
    watched = _watched(session)
    watched.note_use()
    if _is_flush(transaction) and watched.plan:
        _flushing.set(watched.plan)


def _on_transaction_end(session: Any, transaction: Any) -> None:
    watched = _watched(session)
    if _is_flush(transaction):
        _flushing.set(None)
    watched.plan = None
    if watched.work:
        watched.sample(session)


def _is_flush(transaction: Any) -> bool:
    return transaction.parent is not None and not transaction.nested


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
