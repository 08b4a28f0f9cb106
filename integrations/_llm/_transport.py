"""Asking any kind of model, from sync or async code, within a time limit. Every failure comes back as an answer."""

from __future__ import annotations

import asyncio
import contextvars
import threading
from collections.abc import Mapping
from concurrent.futures import CancelledError, Future
from dataclasses import replace
from typing import Any

from denial_guard.checking.review._answer import NoAnswer
from denial_guard.integrations._llm._endpoint import Endpoint
from denial_guard.integrations._llm._models import CUT_OFF, FILTERED, Model, Schema, adapted
from denial_guard.model._errors import UsageError, UsageTypeError, reraise_signal
from denial_guard.model._review import Answer
from denial_guard.model._threads import fork_aware

_LONGEST_TIMEOUT = 3_600
#: Seconds past the limit that a sync caller waits, in case an async function blocks the loop that times it.
_GRACE = 1.0
_HINTS = {
    400: "check model and options",
    401: "check api_key",
    403: "check api_key",
    404: "check base_url and model",
    429: "too many requests",
}
#: By an error's code or, for those that the `openai` SDK raises under LangChain, its class.
_CAUSES = {
    "content_filter": FILTERED,
    "context_length_exceeded": "the prompt is too long for the model's context",
    "ContentFilterFinishReasonError": FILTERED,
    "LengthFinishReasonError": CUT_OFF,
}
#: Ollama's default context, in tokens. Some versions cut a prompt to half of it.
_SMALL_CONTEXT = 4_096


class Transport:
    def __init__(
        self,
        model: object,
        *,
        base_url: str | None,
        api_key: str | None,
        options: Mapping[str, Any] | None,
        timeout: float,
        retries: int,
        schema: Schema | None = None,
    ) -> None:
        if isinstance(timeout, bool) or not isinstance(timeout, int | float):
            raise UsageTypeError(f"timeout must be a number of seconds, not {type(timeout).__name__}.")
        if not 0 < timeout <= _LONGEST_TIMEOUT:
            raise UsageError(f"timeout must be above 0 and at most {_LONGEST_TIMEOUT:,} seconds, not {timeout}.")
        self.model: Model
        if isinstance(model, str):
            self.model = Endpoint(model, base_url, api_key, options, retries)
        else:
            self.model = adapted(model)
            if any(setting is not None for setting in (base_url, api_key, options)):
                raise UsageError("base_url, api_key and options go with a model's name. Otherwise, leave them out.")
        self._timeout = timeout
        self._schema = schema if self.model.structured else None

    def ask(self, prompt: str) -> Answer:
        future = self._on_own_loop(prompt)
        try:
            return future.result(self._timeout + _GRACE)
        except (TimeoutError, CancelledError) as error:
            reraise_signal(error)
            return self._timed_out()
        finally:
            future.cancel()

    async def aask(self, prompt: str) -> Answer:
        if self.model.may_share_a_client:
            return await asyncio.create_task(self._answer(prompt), context=contextvars.Context())
        return await asyncio.wrap_future(self._on_own_loop(prompt))

    def _on_own_loop(self, prompt: str) -> Future[Answer]:
        # In an empty context, or a framework would take the request for the agent's, and stream it to the user.
        return contextvars.Context().run(asyncio.run_coroutine_threadsafe, self._answer(prompt), _own_loop.get())

    async def _answer(self, prompt: str) -> Answer:
        try:
            async with asyncio.timeout(self._timeout) as limit:
                answer = await self._request(prompt)
        except (Exception, SystemExit) as error:
            return self._timed_out() if limit.expired() else Answer(failure=_cause(error))
        if answer.input_tokens and _was_truncated(prompt, answer.input_tokens):
            failure = f"the server cut the prompt to {answer.input_tokens:,} tokens (give the model a longer context)"
            return replace(answer, failure=failure)
        return answer

    async def _request(self, prompt: str) -> Answer:
        """No endpoint says whether it has structured output, so a refusal is tried again without."""
        schema = self._schema
        try:
            return await self.model(prompt, schema)
        except Exception as error:
            if schema is None or _status(error) not in (400, 422) or _code(error) in _CAUSES:
                raise
        answer = await self.model(prompt, None)
        self._schema = None
        return answer

    def _timed_out(self) -> Answer:
        return Answer(failure=f"the model timed out after {self._timeout:g} s")


class _OwnLoop:
    """One for the life of the process, since an async client that is used again must find the loop that it knows."""

    _loop: asyncio.AbstractEventLoop | None

    def __init__(self) -> None:
        self._after_fork()
        fork_aware.add(self)

    def get(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="denial-guard-llm", daemon=True).start()
            return self._loop

    def _after_fork(self) -> None:
        self._lock, self._loop = threading.Lock(), None


_own_loop = _OwnLoop()


def _cause(error: BaseException) -> str:
    """The error's own message is left out: some servers repeat the key in it."""
    if isinstance(error, NoAnswer):
        return str(error)
    if known := _CAUSES.get(_code(error)):
        return known
    if status := _status(error):
        return f"the endpoint answered HTTP {status}" + (f" ({_HINTS[status]})" if status in _HINTS else "")
    origin = f" from {type(error.__cause__).__name__}" if error.__cause__ else ""
    return f"asking the model raised {type(error).__name__}{origin}"


def _status(error: BaseException) -> int | None:
    status = getattr(error, "status_code", None)
    return status if isinstance(status, int) else None


def _code(error: BaseException) -> str:
    return str(getattr(error, "code", None) or getattr(error.__cause__, "code", None) or type(error).__name__)


def _was_truncated(prompt: str, tokens: int) -> bool:
    """Ollama cuts a prompt without a word. Its count then just fills the context, or is far too low for the text."""
    if abs(tokens - _SMALL_CONTEXT) <= 2:
        return True
    half = _SMALL_CONTEXT // 2  # many whole prompts are of this size, at about 4 characters a token
    return tokens >= half - 2 and len(prompt) / tokens > (5 if tokens <= half + 2 else 7)
