"""Asking a model what a reply claims, within a time limit."""

from __future__ import annotations

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from typing import Any

from denial_guard.checking.claims._claim import Reading
from denial_guard.integrations._llm._answer import NoReading, reading_of
from denial_guard.integrations._llm._endpoint import Endpoint
from denial_guard.integrations._llm._question import passages_of, question
from denial_guard.model._errors import UsageError, UsageTypeError
from denial_guard.model._threads import wait_for

Model = Callable[[str], str | Awaitable[str]]

_LONGEST_TIMEOUT = 3_600


class ModelReader:
    """Has a language model restate a reply as typed claims, which are judged beside the built-in reader's.

    The model sees the reply and the names of collections and tools. It never sees the evidence, and decides nothing.

    Args:
        model: A model's name at `base_url`; or a function, sync or async, from a prompt's text to the answer's.
        base_url: An OpenAI-compatible endpoint, such as "http://localhost:11434/v1". There is no default.
        api_key: Sent as a bearer token. It is never taken from the environment.
        options: More fields for the request's body, such as `{"temperature": 0}`.
        timeout: Seconds to wait for the whole answer, after which the report has a gap.
    """

    def __init__(
        self,
        model: str | Model,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        options: Mapping[str, Any] | None = None,
        timeout: float = 30.0,
    ) -> None:
        if isinstance(timeout, bool) or not isinstance(timeout, int | float):
            raise UsageTypeError(f"timeout must be a number of seconds, not {type(timeout).__name__}.")
        if not 0 < timeout <= _LONGEST_TIMEOUT:
            raise UsageError(f"timeout must be above 0 and at most {_LONGEST_TIMEOUT:,} seconds, not {timeout}.")
        self._timeout = timeout
        self._model: Model
        if isinstance(model, str):
            self._model = Endpoint(model, base_url, api_key, options, timeout)
        elif not callable(model):
            raise UsageTypeError(
                f"model must be a model's name or a function from text to text, not {type(model).__name__}."
            )
        elif any(setting is not None for setting in (base_url, api_key, options)):
            raise UsageError("base_url, api_key and options go with a model's name. With a function, leave them out.")
        else:
            self._model = model

    def _read(self, reply: str, collections: Sequence[str], tools: Sequence[str]) -> Reading:
        passages = passages_of(reply)
        if not passages:
            return Reading(unread=((0, len(reply)),))
        answer = self._ask(question(reply, passages, collections, tools))
        return reading_of(answer, reply, passages, names=[*collections, *tools])

    def _ask(self, prompt: str) -> object:
        answer: Future[object] = Future()
        # A daemon, because a sync function cannot be interrupted and must not keep the process from ending.
        threading.Thread(target=self._answer, args=(prompt, answer), name="denial-guard-reader", daemon=True).start()
        if not wait([answer], self._timeout).done:
            raise NoReading.after(self._timeout)
        return answer.result()

    def _answer(self, prompt: str, answer: Future[object]) -> None:
        try:
            result = self._model(prompt)
            answer.set_result(wait_for(self._in_time(result)) if inspect.isawaitable(result) else result)
        except NoReading as error:
            answer.set_exception(error)
        except BaseException as error:  # its message may hold a key
            answer.set_exception(NoReading(f"asking the model raised {type(error).__name__}"))

    async def _in_time(self, answer: Awaitable[str]) -> str:
        try:
            return await asyncio.wait_for(answer, self._timeout)
        except TimeoutError:
            raise NoReading.after(self._timeout) from None

    def __repr__(self) -> str:
        model = self._model  # the repr of a partial or a bound method may hold a key
        name = model if isinstance(model, Endpoint) else getattr(model, "__name__", type(model).__name__)
        return f"ModelReader({name})"
