"""The wrappers behind `@guard.agent`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from denial_guard.model._context import OpenSession, open_sessions, pop, push
from denial_guard.model._errors import UsageError, UsageTypeError
from denial_guard.recording._subagents import AgentRun
from denial_guard.wrapping._generators import relay, relay_async
from denial_guard.wrapping._signatures import Function, check_function, disguise, kind_of, name_of

#: Where the prompt is looked for by default, in this order.
_PROMPT_NAMES = (
    *("prompt", "user_prompt", "user_message", "user_input", "message", "question", "query", "request"),
    *("input", "task", "instruction", "text", "messages"),
)


class Checked(OpenSession, Protocol):
    """As much of a session as an agent needs."""

    def check(self, reply: str, *, prompt: str | None, agent: str | None) -> object: ...
    async def acheck(self, reply: str, *, prompt: str | None, agent: str | None) -> object: ...
    def __enter__(self) -> object: ...
    def __exit__(self, *exception: object) -> None: ...
    async def __aenter__(self) -> object: ...
    async def __aexit__(self, *exception: object) -> None: ...


#: Gives the session of an id; or, for None, the one that is open or else a new one.
Sessions = Callable[[Any], Checked]


def wrap_agent(sessions: Sessions, function: Any, name: str | None, session_id: str | None, prompt: str | None) -> Any:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(wrap_agent(sessions, function.__func__, name, session_id, prompt))
    check_function(function, "@guard.agent")
    agent = _Agent(sessions, function, name_of(function, name), session_id, prompt)

    def sync_agent(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return agent.turn(*args, **kwargs).run()

    async def async_agent(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return await agent.turn(*args, **kwargs).run_async()

    wrappers: dict[str, Function] = {
        "function": sync_agent,
        "coroutine": async_agent,
        "generator": relay(agent.turn),
        "async generator": relay_async(agent.turn),
    }
    return disguise(wrappers[kind_of(function)], function)


class _Agent:
    """Finds the session and the prompt of each invocation."""

    def __init__(
        self, sessions: Sessions, function: Function, name: str, session_id: str | None, prompt: str | None
    ) -> None:
        self._sessions, self._function, self._name = sessions, function, name
        self._session_id, self._prompt = session_id, prompt
        self._signature = inspect.signature(function)
        parameters = self._signature.parameters
        self._keywords = next((p.name for p in parameters.values() if p.kind is p.VAR_KEYWORD), "")
        for option, parameter in (("session_id", session_id), ("prompt", prompt)):
            fits = isinstance(parameter, str) and (parameter in parameters or self._keywords)
            if parameter is not None and not fits:
                known = ", ".join(parameters) or "it has none"
                raise UsageError(f"{option}= takes the name of one of {name}'s parameters ({known}).")

    def turn(self, /, *args: Any, **kwargs: Any) -> _Turn:
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError:  # for the function itself to reject
            given, every = kwargs, kwargs
        else:
            given = dict(bound.arguments)
            bound.apply_defaults()
            every = {**bound.arguments, **bound.arguments.get(self._keywords, {})}
        session = self._sessions(every.get(self._session_id or ""))
        start = functools.partial(self._function, *args, **kwargs)
        return _Turn(session, self._name, self._find_prompt(given, every), start)

    def _find_prompt(self, given: Mapping[str, Any], every: Mapping[str, Any]) -> str | None:
        if self._prompt is not None:
            value = every.get(self._prompt)
            if (text := _text_of(value)) is None and value is not None and not isinstance(value, list | tuple):
                raise UsageTypeError(
                    f"{self._name}'s {self._prompt} must be text or a list of messages, not {type(value).__name__}. "
                    "Name another parameter in prompt=, or call session.check() yourself."
                )
            return text
        for name in _PROMPT_NAMES:
            if name != self._session_id and (text := _text_of(every.get(name))) is not None:
                return text
        texts = [value for name, value in given.items() if isinstance(value, str) and name != self._session_id]
        return texts[0] if len(texts) == 1 else None


def _text_of(value: object) -> str | None:
    """Text itself, or that of the user's last message in a list of chat messages."""
    if isinstance(value, str):
        return value
    for message in reversed(value) if isinstance(value, list | tuple) else ():
        if (_part(message, "role") or _part(message, "type")) in ("user", "human"):
            content = _part(message, "content")
            parts = [_part(part, "text") for part in content] if isinstance(content, list) else [content]
            if texts := [part for part in parts if isinstance(part, str)]:
                return "\n".join(texts)
    return None


def _part(message: object, name: str) -> object:
    return message.get(name) if isinstance(message, Mapping) else getattr(message, name, None)


@dataclass
class _Turn:
    """One invocation. For a generator it is also the context of each resumption, so the consumer stays outside."""

    session: Checked
    agent: str
    prompt: str | None
    start: Callable[[], Any]

    def __post_init__(self) -> None:
        self._chunks: list[str] = []
        self._opened = False
        self._run = AgentRun(self.session)

    def run(self) -> Any:
        __tracebackhide__ = True
        with self.session, self._run:
            reply = self.start()
            if not (inspect.isawaitable(reply) or inspect.isgenerator(reply) or inspect.isasyncgen(reply)):
                self._run.replying = True
                self.session.check(self._text(reply, "return"), prompt=self.prompt, agent=self.agent)
                return reply
        self.start = lambda: reply  # the work is still to be done
        if inspect.isawaitable(reply):
            return self.run_async()
        return (relay if inspect.isgenerator(reply) else relay_async)(lambda: self)()

    async def run_async(self) -> Any:
        __tracebackhide__ = True
        async with self.session:
            with self._run:
                reply = await self.start()
                self._run.replying = True
                await self.session.acheck(self._text(reply, "return"), prompt=self.prompt, agent=self.agent)
            return reply

    def yielded(self, item: object) -> None:
        self._chunks.append(self._text(item, "yield"))

    def returned(self, value: object) -> None:
        self._run.replying = True

    def __enter__(self) -> None:
        if not self._opened:
            with self.session:
                self._opened = True
        self._resume()

    def __exit__(self, *exception: object) -> None:
        __tracebackhide__ = True
        self._suspend()
        if self._run.replying:
            with self._run:
                self.session.check("".join(self._chunks), prompt=self.prompt, agent=self.agent)

    async def __aenter__(self) -> None:
        if not self._opened:
            async with self.session:
                self._opened = True
        self._resume()

    async def __aexit__(self, *exception: object) -> None:
        __tracebackhide__ = True
        self._suspend()
        if self._run.replying:
            with self._run:
                await self.session.acheck("".join(self._chunks), prompt=self.prompt, agent=self.agent)

    def _resume(self) -> None:
        push(open_sessions, self.session)
        self._run.__enter__()

    def _suspend(self) -> None:
        self._run.__exit__()
        pop(open_sessions, self.session)

    def _text(self, reply: object, verb: str) -> str:
        if not isinstance(reply, str):
            raise UsageTypeError(
                f"@guard.agent needs {self.agent} to {verb} text, not {type(reply).__name__}. Have it {verb} the "
                "model's words, such as message.content or result.output, or call session.check() yourself."
            )
        return reply
