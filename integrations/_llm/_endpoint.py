"""An OpenAI-compatible chat endpoint, as a function from a prompt to an answer."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from denial_guard.integrations._llm._answer import NoReading
from denial_guard.model._errors import UsageError, UsageTypeError, require

if TYPE_CHECKING:
    import httpx

_PATH = "/chat/completions"
_MAX_BYTES = 2_000_000
_HINTS = {
    400: "check model and options",
    401: "check api_key",
    403: "check api_key",
    404: "check base_url and model",
    429: "too many requests",
}


class Endpoint:
    def __init__(self, model: str, base_url: object, api_key: object, options: object, timeout: float) -> None:
        require("httpx", extra="llm")
        if not model.strip() or "://" in model:
            raise UsageError("The first argument must be the model's name. Pass the endpoint's address as base_url.")
        url, key = _url(base_url), _key(api_key)
        if key and url.userinfo:
            raise UsageError("Both api_key and a user in base_url were given, but only one can be sent. Leave one out.")
        self._body = {**_options(options), "model": model}
        self._timeout = timeout
        # httpx logs each URL, so the password travels apart from it.
        self._auth = (url.username, url.password) if url.userinfo else None
        self._url = url.copy_with(userinfo=b"", path=url.path.rstrip("/").removesuffix(_PATH) + _PATH)
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})

    def __call__(self, prompt: str) -> str:
        import httpx

        try:
            return _content(self._post({**self._body, "messages": [{"role": "user", "content": prompt}]}))
        except httpx.TimeoutException:
            raise NoReading.after(self._timeout) from None
        except httpx.HTTPError as error:
            raise NoReading(f"the request to the model failed with {type(error).__name__}") from None

    def _post(self, body: dict[str, Any]) -> bytearray:
        import httpx

        deadline, received = time.monotonic() + self._timeout, bytearray()
        with httpx.stream(
            "POST", self._url, content=json.dumps(body), headers=self._headers, auth=self._auth, timeout=self._timeout
        ) as response:
            if not response.is_success:  # its body is left unread, since some servers repeat the key there
                hint = _HINTS.get(response.status_code)
                raise NoReading(f"the endpoint answered HTTP {response.status_code}{f' ({hint})' if hint else ''}")
            for chunk in response.iter_bytes():
                received += chunk
                if len(received) > _MAX_BYTES:
                    raise NoReading(f"the endpoint's response is over {_MAX_BYTES:,} bytes")
                if time.monotonic() > deadline:  # httpx times each read, and not the whole
                    raise NoReading.after(self._timeout)
        return received

    def __repr__(self) -> str:
        return f"{self._body['model']!r} at {self._url.scheme}://{self._url.netloc.decode()}"


def _content(response: bytearray) -> str:
    try:
        choice = json.loads(response)["choices"][0]
        content = choice["message"]["content"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise NoReading("the endpoint's response is not a chat completion (check base_url)") from None
    if choice.get("finish_reason") == "length":
        raise NoReading("the model's answer was cut off at its token limit")
    if not isinstance(content, str):
        raise NoReading("the model's answer holds no text")
    return content


def _url(base_url: object) -> httpx.URL:
    import httpx

    try:
        url = httpx.URL(str(base_url).strip())
    except (httpx.InvalidURL, ValueError):
        url = httpx.URL()
    # An "@" past the host is what an unescaped "/", "?" or "#" in a password leaves behind.
    if url.scheme not in ("http", "https") or not url.host or "@" in url.fragment or _has_stray_at(url):
        raise UsageError(
            "A model's name needs a base_url that begins with http:// or https://, such as "
            "'http://localhost:11434/v1', with any password in it percent-encoded."
        )
    return url


def _has_stray_at(url: httpx.URL) -> bool:
    return b"@" in url.raw_path.replace(b"/@", b"/")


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
        raise UsageError(f"options cannot set {reserved[0]!r}, which the reader decides. Leave it out.")
    return fields
