"""Looking inside the user's own objects: a call's arguments and its result."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from denial_guard.model._errors import reraise_signal

_MAX_ITEMS = 200
_MAX_DEPTH = 5


def fields_of(value: object) -> Mapping[Any, Any] | None:
    """The parts of a mapping, a dataclass or a Pydantic model."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}  # type: ignore[arg-type]
    return vars(value) if hasattr(type(value), "model_fields") else None


def words_of(name: str) -> list[str]:
    """The words of an identifier, in snake, camel or kebab case."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def leaves(value: Any, depth: int = 0) -> Iterator[Any]:
    """The plain values inside nested mappings, models and lists, as far as is cheap to look. It never raises."""
    if (items := None if type(value) in (str, int, float) else _items(value)) is None:
        yield from () if value is None else (value,)
    elif depth < _MAX_DEPTH:
        for item in items:
            yield from leaves(item, depth + 1)


def _items(value: Any) -> list[Any] | None:
    try:
        fields = fields_of(value)
        items = value if isinstance(value, list | tuple | set | frozenset) else fields and fields.values()
        return None if items is None else list(islice(items, _MAX_ITEMS))
    except Exception as error:  # it is the user's object
        reraise_signal(error)
        return []


def text_of(value: object, write: Callable[[object], str] = str) -> str:
    """`str(value)`, for objects that are the user's and may fail at it."""
    try:
        return str.__str__(write(value))  # never a subclass, whose methods are the user's too
    except Exception as error:
        reraise_signal(error)
        return f"<{type(value).__name__}>"
