"""A model by name at an OpenAI-compatible endpoint, through the `openai` SDK."""

from __future__ import annotations

import asyncio
import base64
import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from denial_guard.checking.review._answer import NoAnswer
from denial_guard.integrations._llm._models import MAX_BYTES, SCHEMA_NAME, Model, Schema, answer_of
from denial_guard.model._errors import UsageError, UsageTypeError, require
from denial_guard.model._review import Answer


class Endpoint(Model):
    def __init__(self, name: str, base_url: object, api_key: object, options: object, retries: int) -> None:
        if not name.strip() or "://" in name:
            raise UsageError("The first argument must be the model's name. Pass the endpoint's address as base_url.")
        url = _url(base_url)
        self.name, self._retries, self._options = name, retries, _options(options)
        self.structured = "response_format" not in self._options
        self._authorization = _authorization(url, _key(api_key))
        # The HTTP client logs each URL, so the password travels apart from it.
        self._origin = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
        self._path = url.path.rstrip("/").removesuffix("/chat/completions")
        self._query = dict(parse_qsl(url.query, keep_blank_values=True))
        self._clients: dict[asyncio.AbstractEventLoop, Any] = {}
        require("openai.resources.chat", extra="llm")

    async def __call__(self, prompt: str, schema: Schema | None) -> Answer:
        import openai

        body = self._options
        if schema is not None:
            form = {"type": "json_schema", "json_schema": {"name": SCHEMA_NAME, "schema": schema, "strict": True}}
            body = {**body, "response_format": form}
        request = self._client().chat.completions.with_streaming_response.create(
            model=self.name,
            messages=[{"role": "user", "content": prompt}],
            # A connection that is not kept leaves nothing to close, and nothing to cross a fork.
            extra_headers={"Authorization": self._authorization or openai.omit, "Connection": "close"},
            extra_query=self._query,
            extra_body=body,
        )
        received = bytearray()
        async with request as response:
            async for chunk in response.iter_bytes():
                received += chunk
                if len(received) > MAX_BYTES:
                    raise NoAnswer(f"the endpoint's response is over {MAX_BYTES:,} bytes")
        return _answer_in(received)

    def _client(self) -> Any:
        """Making one loads every root certificate. Only a forked child has another loop, and needs its own."""
        import openai

        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            self._clients[loop] = openai.AsyncOpenAI(
                base_url=self._origin + self._path,
                api_key="unused",  # or the SDK would take one from the environment, whatever the host
                max_retries=self._retries,
                timeout=None,  # the transport keeps the time
                http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
            )
        return self._clients[loop]

    def __repr__(self) -> str:
        return f"{self.name!r} at {self._origin}"


def _answer_in(response: bytearray) -> Answer:
    try:
        completion = json.loads(response)
        choice, usage = completion["choices"][0], completion.get("usage") or {}
        message = choice.get("message") or {}
        content = message.get("content")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") in ("text", "output_text"))
        ending = "refusal" if message.get("refusal") else choice.get("finish_reason")
        return answer_of(content, ending, usage.get("prompt_tokens"), usage.get("completion_tokens"))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise NoAnswer("the endpoint's response is not a chat completion (check base_url)") from None


def _url(base_url: object) -> SplitResult:
    try:
        url = urlsplit(str(base_url).strip())
        # An "@" past the host is what an unescaped "/", "?" or "#" in a password leaves behind.
        stray_at = "@" in url.path.replace("/@", "/") + url.query + url.fragment
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and not stray_at:
            return url
    except ValueError:
        pass
    raise UsageError(
        "A model's name needs a base_url that begins with http:// or https://, such as 'https://api.openai.com/v1' or "
        "'http://localhost:11434/v1', with any password in it percent-encoded. A command goes in a list."
    )


def _authorization(url: SplitResult, key: str) -> str | None:
    if url.username is None:
        return f"Bearer {key}" if key else None
    if key:
        raise UsageError("Both api_key and a user in base_url were given, but only one can be sent. Leave one out.")
    return "Basic " + base64.b64encode(f"{unquote(url.username)}:{unquote(url.password or '')}".encode()).decode()


def _key(api_key: object) -> str:
    if api_key is not None and not isinstance(api_key, str):
        raise UsageTypeError(f"api_key must be text, not {type(api_key).__name__}.")
    key = (api_key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError("api_key holds a line break or a character that is not ASCII. Copy it again.")
    return key


def _options(options: object) -> dict[str, Any]:
    if options is not None and not isinstance(options, Mapping):
        raise UsageTypeError(f"options must be a dict, such as {{'temperature': 0}}, not {type(options).__name__}.")
    try:
        fields: dict[str, Any] = json.loads(json.dumps(dict(options or {}), allow_nan=False))
    except (TypeError, ValueError):
        raise UsageError("options must hold only what JSON can: text, numbers, lists and dicts.") from None
    if reserved := sorted(fields.keys() & {"model", "messages", "stream"}):
        raise UsageError(f"options cannot set {reserved[0]!r}, which the library decides. Leave it out.")
    return fields
