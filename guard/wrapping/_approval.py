"""Stops a call whose SQL plainly does what it may not. A seat belt, not a sandbox."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from denial_guard.model._call import Call
from denial_guard.model._context import open_calls
from denial_guard.model._errors import CallRefused, reraise_signal
from denial_guard.model._threads import running_loop, wait_for
from denial_guard.recording._observers import log

if TYPE_CHECKING:
    from denial_guard.calls.sql._statement import Statement

Approver = Callable[[Call], bool | Awaitable[bool]]


def read_only_around(call: Call) -> Call | None:
    """The read-only call that this one is, or runs inside."""
    if call.read_only:
        return call
    return next((outer for outer in open_calls.get() if outer.read_only and outer.ended_at is None), None)


def screen(call: Call) -> bool:
    """Refuse a write by a read-only tool. Return whether the call destroys data, and so needs approval."""
    writes = _writes(call)
    if writes and (reader := read_only_around(call)):
        raise CallRefused(
            f"{call.tool} was not run: {reader.tool} is read-only, and this SQL writes ({_list(writes)})."
        )
    return any(statement.destructive for statement in writes)


def ask(approve: Approver, call: Call) -> None:
    with _refusing_on_failure(call):
        answer = approve(call)
        if inspect.isawaitable(answer):
            answer = wait_for(answer)
    _obey(answer, call)


async def ask_async(approve: Approver, call: Call) -> None:
    import asyncio

    with _refusing_on_failure(call):
        # A sync approver may wait minutes for a person.
        direct = inspect.iscoroutinefunction(approve) or running_loop() is None
        answer = approve(call) if direct else await asyncio.to_thread(approve, call)
        if inspect.isawaitable(answer):
            answer = await answer
    _obey(answer, call)


def warn_of_writes(call: Call) -> None:
    """Log the changes of a read-only call, leaving out those that another writer may have made."""
    counts: Counter[str] = Counter()
    for sighting in call._sightings:
        alone = all(other.read_only for other in sighting.overlapping)
        if sighting.tagged or (alone and not sighting.contested and not sighting.shared):
            for bucket, number in sighting.delta._tally.items():
                counts[f"{bucket.kind} in {bucket.collection}"] += number
    if counts:
        changes = ", ".join(f"{number} {what}" for what, number in counts.items())
        log.warning("The read-only tool %s changed data: %s", call.tool, changes)


@contextmanager
def _refusing_on_failure(call: Call) -> Iterator[None]:
    try:
        yield
    except CallRefused:
        raise  # the approver's own reason
    except Exception as error:
        reraise_signal(error)
        raise _refusal(call, f"the approver raised {type(error).__name__}") from error


def _obey(answer: object, call: Call) -> None:
    if answer is False:
        raise _refusal(call, "it was not given")
    if answer is not True:  # "no" is truthy
        raise _refusal(call, f"the approver returned {type(answer).__name__}, not True or False")


def _refusal(call: Call, reason: str) -> CallRefused:
    destructive = _list(statement for statement in _writes(call) if statement.destructive)
    return CallRefused(f"{call.tool} was not run: its SQL ({destructive}) needs approval, and {reason}.")


def _writes(call: Call) -> tuple[Statement, ...]:
    from denial_guard.calls.sql._intent import sql_of

    return sql_of(call).writes


def _list(statements: Iterable[Statement]) -> str:
    names = list(dict.fromkeys(map(str, statements)))
    return "; ".join(names[:3]) + (f"; and {len(names) - 3} more" if len(names) > 3 else "")
