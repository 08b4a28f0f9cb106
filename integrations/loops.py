"""Retries and streaming for hand-written agent loops."""

from __future__ import annotations

import inspect
import time
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Generator,
    Iterable,
    Iterator,
)

from denial_guard._session import Session
from denial_guard.integrations._adapters import end_turn, inside
from denial_guard.integrations._retries import areview, review, validate_retries
from denial_guard.model._errors import UsageTypeError
from denial_guard.recording._subagents import AgentRun

__all__ = ["achecked_reply", "achecked_stream", "checked_reply", "checked_stream"]

_END = object()


def checked_reply(
    session: Session, ask: Callable[[str], str], prompt: str, *, retries: int = 1, agent: str | None = None
) -> str:
    """Return `ask(prompt)`, once it has been checked.

    `ask` adds a user message to the conversation, runs the model and its tools, and returns the final text. A
    contradicted reply is answered with the correction, up to `retries` times. The last attempt raises or is
    traced, as the guard is set.
    """
    __tracebackhide__ = True
    _validate_session(session)
    validate_retries(retries)
    if inspect.iscoroutinefunction(ask):
        raise UsageTypeError("ask is an async function. Use `await achecked_reply(...)`.")
    with session, AgentRun(session) as run:
        while True:
            run.replying = False
            reply = ask(prompt)
            run.replying = True
            correction = review(session, reply, prompt=prompt, agent=agent, may_retry=retries > 0)
            if correction is None:
                return reply
            prompt, retries = correction, retries - 1


async def achecked_reply(
    session: Session, ask: Callable[[str], Awaitable[str]], prompt: str, *, retries: int = 1, agent: str | None = None
) -> str:
    """`checked_reply` for an async `ask`."""
    __tracebackhide__ = True
    _validate_session(session)
    validate_retries(retries)
    async with session:
        with AgentRun(session) as run:
            while True:
                run.replying = False
                reply = await ask(prompt)
                run.replying = True
                correction = await areview(session, reply, prompt=prompt, agent=agent, may_retry=retries > 0)
                if correction is None:
                    return reply
                prompt, retries = correction, retries - 1


def checked_stream(
    session: Session,
    chunks: Iterable[str | None],
    *,
    prompt: str | None = None,
    hold: bool = True,
    agent: str | None = None,
) -> Generator[str, None, None]:
    """Yield the chunks of a streamed reply, and check the whole of it.

    With `hold`, nothing is yielded until the check is over. Without, each chunk is yielded at once and the check
    comes after the last. Tools that run while `chunks` is read are recorded in `session`. A stream that fails or is
    dropped is not checked; its calls count towards the session's next reply.
    """
    _validate_session(session)
    if not isinstance(chunks, Iterable):
        raise UsageTypeError(f"chunks must be iterable, not {type(chunks).__name__}. If async, use achecked_stream.")
    return _stream(session, iter(chunks), prompt, hold, agent)


def achecked_stream(
    session: Session,
    chunks: AsyncIterable[str | None],
    *,
    prompt: str | None = None,
    hold: bool = True,
    agent: str | None = None,
) -> AsyncGenerator[str, None]:
    """`checked_stream` for an async stream."""
    _validate_session(session)
    if not isinstance(chunks, AsyncIterable):
        raise UsageTypeError(f"chunks must be async iterable, not {type(chunks).__name__}. Try checked_stream.")
    return _astream(session, aiter(chunks), prompt, hold, agent)


class _StreamRun(AgentRun):
    """The chunks may come from a framework whose adapter checks the reply itself."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.replying = True
        self._turns, self._began = session._history.reports, time.time()

    def has_checked(self, text: str) -> bool:
        last = self._turns[-1] if self._turns and self._turns[-1].checked_at >= self._began else None
        return bool(last and last.reply.strip() and text.rstrip().endswith(last.reply.strip()))


def _stream(
    session: Session, source: Iterator[object], prompt: str | None, hold: bool, agent: str | None
) -> Generator[str, None, None]:
    __tracebackhide__ = True
    parts: list[str] = []
    run = _StreamRun(session)
    with session:
        pass  # begins the session, which must not stay current while the consumer runs
    try:
        while True:
            with inside(session), run:
                chunk = next(source, _END)
            if chunk is _END:
                break
            if _keep(chunk, parts) and not hold:
                yield parts[-1]
    finally:
        if hasattr(source, "close"):
            with inside(session), run:
                source.close()
        end_turn(session)
    if not run.has_checked(reply := "".join(parts)):
        with run:
            session.check(reply, prompt=prompt, agent=agent)
    if hold:
        yield from parts


async def _astream(
    session: Session, source: AsyncIterator[object], prompt: str | None, hold: bool, agent: str | None
) -> AsyncGenerator[str, None]:
    __tracebackhide__ = True
    parts: list[str] = []
    run = _StreamRun(session)
    async with session:
        pass  # as above
    try:
        while True:
            with inside(session), run:
                chunk = await anext(source, _END)
            if chunk is _END:
                break
            if _keep(chunk, parts) and not hold:
                yield parts[-1]
    finally:
        if hasattr(source, "aclose"):
            with inside(session), run:
                await source.aclose()
        end_turn(session)
    if not run.has_checked(reply := "".join(parts)):
        with run:
            await session.acheck(reply, prompt=prompt, agent=agent)
    for part in parts if hold else ():
        yield part


def _keep(chunk: object, parts: list[str]) -> bool:
    """Model SDKs send None for a chunk without text."""
    if chunk is None:
        return False
    if not isinstance(chunk, str):
        raise UsageTypeError(
            f"A chunk must be text, not {type(chunk).__name__}. Pass the text of each, "
            "such as (chunk.choices[0].delta.content for chunk in stream)."
        )
    parts.append(chunk)
    return True


def _validate_session(session: object) -> None:
    if not isinstance(session, Session):
        raise UsageTypeError(
            f"The first argument must be a Session, not {type(session).__name__}. Pass guard.session()."
        )
