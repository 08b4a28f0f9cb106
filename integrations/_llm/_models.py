"""Each kind of model that users hold, as one async call from a prompt to an answer."""

from __future__ import annotations

import asyncio
import inspect
import json
import os
import shutil
import signal
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from denial_guard.checking.review._answer import NoAnswer
from denial_guard.model._errors import UsageError, UsageTypeError
from denial_guard.model._review import Answer

T = TypeVar("T")
Schema = dict[str, Any]

MAX_BYTES = 2_000_000
#: Set for a command, so that a coding agent that serves as the reviewer does not set off the guard's hooks.
REVIEWING = "DENIAL_GUARD_REVIEWING"
SCHEMA_NAME = "review"

FILTERED = "a content filter stopped the model"
REFUSED = "the model refused to answer"
CUT_OFF = "the model's answer was cut off at its token limit"
#: The providers' words for an answer that did not come to its end.
_ENDINGS = {
    "length": CUT_OFF,
    "max_tokens": CUT_OFF,
    "content_filter": FILTERED,
    "safety": FILTERED,
    "refusal": REFUSED,
}


class Model(ABC):
    #: Safe to log.
    name: str
    #: Whether it may be able to hold its answer to a schema.
    structured = False
    #: It may use an async client of the application's, which works only on the application's loop.
    may_share_a_client = False

    @abstractmethod
    async def __call__(self, prompt: str, schema: Schema | None) -> Answer: ...

    def __repr__(self) -> str:
        return self.name


def adapted(model: Any) -> Model:
    if _is_instance(model, "langchain_core.runnables", "Runnable"):
        return LangChainModel(model)
    if _is_instance(model, "pydantic_ai.models", "Model"):
        return PydanticModel(model)
    if isinstance(model, list | tuple):
        return Command(model)
    if callable(model):
        return Function(model)
    raise UsageTypeError(
        "model must be a model's name, a LangChain or Pydantic AI model, a function from text to text, or a command "
        f"as a list, not {type(model).__name__}."
    )


def answer_of(text: object, ending: object, input_tokens: object, output_tokens: object) -> Answer:
    failure = _ENDINGS.get(str(ending).lower()) or (None if text else "the model's answer holds no text")
    used, made = (
        tokens if isinstance(tokens, int) and tokens > 0 else None for tokens in (input_tokens, output_tokens)
    )
    return Answer(str(text or ""), used, made, failure)


class Function(Model):
    may_share_a_client = True

    def __init__(self, function: Callable[[str], Any]) -> None:
        self._function = function
        self.name = getattr(function, "__name__", type(function).__name__)  # the repr of a partial may hold a key

    async def __call__(self, prompt: str, schema: Schema | None) -> Answer:
        text = await _in_thread(lambda: self._function(prompt))
        if inspect.isawaitable(text):
            text = await text
        if not isinstance(text, str):
            raise NoAnswer(f"the model's function returned {type(text).__name__}, not text")
        return Answer(text)


class LangChainModel(Model):
    def __init__(self, model: Any) -> None:
        self._model = model
        names = (getattr(model, field, None) for field in ("model_name", "model"))
        self.name = next((name for name in names if isinstance(name, str)), type(model).__name__)
        self.structured = bool((getattr(model, "profile", None) or {}).get("structured_output"))

    async def __call__(self, prompt: str, schema: Schema | None) -> Answer:
        return await _in_thread(lambda: self._invoke(prompt, schema))

    def _invoke(self, prompt: str, schema: Schema | None) -> Answer:
        if schema is None:
            message, parsed = self._model.invoke(prompt), None
        else:
            output = self._model.with_structured_output({"title": SCHEMA_NAME, **schema}, include_raw=True).invoke(
                prompt
            )
            message, parsed = output["raw"], output["parsed"]
        if isinstance(message, str):
            return Answer(message)
        facts, usage = message.response_metadata, message.usage_metadata or {}
        ending = facts.get("finish_reason") or facts.get("stop_reason") or facts.get("done_reason")
        return answer_of(
            message.text if parsed is None else json.dumps(parsed),
            "refusal" if message.additional_kwargs.get("refusal") else ending,
            usage.get("input_tokens"),
            usage.get("output_tokens"),
        )


class PydanticModel(Model):
    may_share_a_client = True

    def __init__(self, model: Any) -> None:
        self._model, self.name = model, model.model_name
        self.structured = bool(model.profile.get("supports_json_schema_output"))

    async def __call__(self, prompt: str, schema: Schema | None) -> Answer:
        from pydantic_ai.direct import model_request
        from pydantic_ai.messages import ModelRequest
        from pydantic_ai.models import ModelRequestParameters
        from pydantic_ai.output import OutputObjectDefinition

        parameters = None
        if schema is not None:
            output = OutputObjectDefinition(schema, SCHEMA_NAME)
            parameters = ModelRequestParameters(output_mode="native", output_object=output)
        messages = [ModelRequest.user_text_prompt(prompt)]
        response = await model_request(self._model, messages, model_request_parameters=parameters)
        ending = "refusal" if (response.provider_details or {}).get("refusal") else response.finish_reason
        return answer_of(response.text, ending, response.usage.input_tokens, response.usage.output_tokens)


class Command(Model):
    def __init__(self, words: Sequence[Any]) -> None:
        if not words or not all(isinstance(word, str | os.PathLike) for word in words):
            raise UsageTypeError("A command is a list of its words, such as ['ollama', 'run', 'llama3.3'].")
        program, *self._arguments = map(os.fspath, words)
        self.name = os.path.basename(next(iter(program.split()), ""))  # what follows may be a key
        if (path := shutil.which(program)) is None:
            raise UsageError(f"The command {self.name!r} was not found. Give the program and each argument apart.")
        self._program = os.path.abspath(path)

    async def __call__(self, prompt: str, schema: Schema | None) -> Answer:
        process = await asyncio.create_subprocess_exec(
            self._program,
            *self._arguments,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            env=os.environ | {REVIEWING: "1"},
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        output = bytearray()
        try:
            process.stdin.write(prompt.encode(errors="replace"))
            process.stdin.close()
            while chunk := await process.stdout.read(MAX_BYTES):
                if len(output := output + chunk) > MAX_BYTES:
                    raise NoAnswer(f"the command's output is over {MAX_BYTES:,} bytes")
            status = await process.wait()
        except BaseException:
            _kill(process)
            raise
        if status:
            raise NoAnswer(f"the command {self.name} exited with status {status}")
        return Answer(output.decode(errors="replace"))


def _kill(process: asyncio.subprocess.Process) -> None:
    """With its children, since a client is often started by a script."""
    with suppress(ProcessLookupError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def _is_instance(value: object, module: str, name: str) -> bool:
    """Whoever holds a framework's model has imported that framework, so it need never be imported here."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """In a daemon, because sync code cannot be interrupted and must not keep the process from ending."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except StopIteration:  # which no asyncio future can carry
                future.set_exception(NoAnswer("asking the model raised StopIteration"))
            except (Exception, SystemExit) as error:
                future.set_exception(error)

    threading.Thread(target=run, name="denial-guard-model", daemon=True).start()
    return asyncio.wrap_future(future)
