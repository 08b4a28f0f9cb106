"""A call's arguments and result, as the record keeps them."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

#: How many items of lists, tuples, sets and dicts are copied for one value. Past that, the record shares them.
MAX_COPIED = 2_000
_MAX_DEPTH = 8
_SCALARS = frozenset({str, int, float, bool, bytes, type(None)})

_FRAMEWORK = re.compile(r"(?:agents|pydantic_ai|langchain\w*|langgraph|mcp|fastmcp|llama_index|google\.adk)\b")
_CONTEXT = re.compile(r"Context|Runtime|CallbackManager")
#: LangChain injects plain dicts too, which only their annotations give away.
_INJECTED = re.compile(r"\b(?:RunnableConfig|Injected(?:State|Store|ToolCallId))\b")


class Binder:
    """Names the arguments that a function is called with, leaving out what the model did not choose."""

    def __init__(self, function: Callable[..., Any]) -> None:
        try:
            self.signature: inspect.Signature | None = inspect.signature(function)
        except (TypeError, ValueError):  # some built-ins have none
            self.signature = None
        parameters = list(self.signature.parameters.values()) if self.signature else []
        self._receiver = bool(parameters) and parameters[0].name in ("self", "cls")
        self._hidden = {p.name for p in parameters if _INJECTED.search(str(p.annotation))}
        self._hidden.update(p.name for p in parameters[: self._receiver])
        self._keywords = next((p.name for p in parameters if p.kind is p.VAR_KEYWORD), "")

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """It never raises: a call that does not fit is for the function itself to reject."""
        try:
            named = self.signature.bind(*args, **kwargs).arguments if self.signature else None
        except TypeError:
            named = None
        if named is None:
            positional = tuple(value for value in args[self._receiver :] if not _is_context(value))
            named = {"args": positional, **kwargs} if positional else kwargs
        elif extra := named.pop(self._keywords, None):
            named = {**extra, **named} if extra.keys() & named.keys() else {**named, **extra}
        return {name: value for name, value in named.items() if name not in self._hidden and not _is_context(value)}


def _is_context(value: object) -> bool:
    kind: type = type(value)
    return _is_context_type(kind)


@lru_cache(maxsize=256)
def _is_context_type(kind: type) -> bool:
    return any(_FRAMEWORK.match(str(base.__module__)) and _CONTEXT.search(base.__name__) for base in kind.__mro__)


def snapshot(value: Any, convert: Callable[[Any], Any] | None = None) -> Any:
    """A copy of the built-in containers in `value`, so that changing them later does not rewrite the record.

    Any other object is kept as it is, or as `convert` makes it.
    """
    if type(value) in _SCALARS:
        return value
    room = MAX_COPIED

    def copy(item: Any, depth: int) -> Any:
        nonlocal room
        kind = type(item)
        if kind in _SCALARS:
            return item
        if kind not in (dict, list, tuple, set) or len(item) > room or depth > _MAX_DEPTH:
            return convert(item) if convert else item
        room -= len(item)
        if kind is dict:
            return {key: copy(inner, depth + 1) for key, inner in item.copy().items()}
        return item.copy() if kind is set else kind([copy(inner, depth + 1) for inner in item])

    return copy(value, 0)
