"""What the adapters of the agent frameworks have in common."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from denial_guard.model._change import Gap
from denial_guard.model._context import open_sessions
from denial_guard.model._errors import UsageTypeError
from denial_guard.wrapping._tools import mark_of

if TYPE_CHECKING:
    from denial_guard._guard import Guard
    from denial_guard._session import Session

#: The framework whose tool is running, by the name of Sentry's integration for it.
running_framework: ContextVar[str | None] = ContextVar("denial_guard_framework", default=None)

#: Guards that serve an agent with a tool that no adapter can record.
_partly_blind: WeakSet[Guard] = WeakSet()


def validate_guard(guard: object) -> None:
    from denial_guard._guard import Guard

    if not isinstance(guard, Guard):
        raise UsageTypeError(f"The first argument must be a Guard, not {type(guard).__name__}. Pass Guard(*probes).")


def session_for(guard: Guard, conversation: str | None, key: str | None = None) -> Session:
    """The session that the application opened, or else the one named after the framework's conversation.

    Where that has no name, `key` is a made-up id under which the session can be found again.
    """
    if session := guard._current_session():
        return session
    return guard._kept_session(key) if key and not conversation else guard.session(conversation)


@contextmanager
def inside(session: Session, framework: str | None = None) -> Iterator[None]:
    """Make a session current for one step of a turn. Unlike `with session`, leaving does not end the turn."""
    sessions = open_sessions.set((*open_sessions.get(), session))
    frameworks = running_framework.set(framework or running_framework.get())
    try:
        yield
    finally:
        running_framework.reset(frameworks)
        open_sessions.reset(sessions)


def end_turn(session: Session) -> None:
    """No more steps will follow, so that later changes are no sign of another writer."""
    session._wiring.recorder.end_turn(session.id)


def continues_earlier_calls(session: Session) -> None:
    """The history has tool calls. If the session knows of none, as after a restart, they may have done anything."""
    reason = "the conversation's earlier calls were not seen"
    session._history.add_unseen_past([Gap(source.name, reason) for source in session._wiring.recorder.sources])


def declare_tools(guard: Guard, names: Iterable[str], *, all_recorded: bool) -> None:
    """Tell the guard of an agent's tools. Once one of its agents can act unrecorded, no missing call proves a lie."""
    for name in names:
        guard._wiring.tools.setdefault(name, False)
    with guard._lock:
        if not all_recorded:
            _partly_blind.add(guard)
        guard._settings.all_tools_wrapped = guard not in _partly_blind


def records_itself(guard: Guard, function: object) -> bool:
    """Whether a tool's function has this guard's `@guard.tool`, which sees more than an adapter can."""
    return mark_of(function, guard._wiring) is not None


def text_of(output: object) -> str:
    """A final output as a reply. Of structured output, that is its text fields, each as a paragraph."""
    return output if isinstance(output, str) else "\n\n".join(_texts(output))


def _texts(value: Any) -> Iterator[str]:
    if type(value) is str:  # not an enum's member, which is no sentence
        yield value
    elif isinstance(value, Mapping):
        yield from _texts(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
    elif hasattr(type(value), "model_fields"):
        yield from _texts(dict(value))
    elif dataclasses.is_dataclass(value):
        yield from _texts([getattr(value, field.name) for field in dataclasses.fields(value)])
