"""Looking inside the user's own objects: a call's arguments and its result."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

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
    """The plain values inside nested mappings, models and lists, as far as is cheap to look."""
    if isinstance(value, str | int | float):
        yield value
    elif isinstance(value, list | tuple | set | frozenset):
        for item in islice(value, _MAX_ITEMS if depth < _MAX_DEPTH else 0):
            yield from leaves(item, depth + 1)
    elif (fields := fields_of(value)) is not None:
        yield from leaves(list(fields.values()), depth)
    elif value is not None:
        yield value
