"""Looking inside the user's own objects: a call's arguments and its result."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from typing import Any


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
