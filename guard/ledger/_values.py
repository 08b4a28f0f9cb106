"""Python values as JSON and back, with their types. Decoding runs no code that the data names."""

from __future__ import annotations

import base64
import dataclasses
import ipaddress
import math
import re
import sqlite3
import subprocess
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

from denial_guard.rendering._export import text_of

#: Given each value with the name that it goes by, if any, and returns what to store in its place.
Screen = Callable[[str | None, Any], Any]

_MAX_DEPTH = 64
#: JSON would read these two characters back as the one that they spell in UTF-16.
_SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


def _to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


#: Each tag, the types that it is for, and how to write and read them. A subclass stands before its base.
_SCALARS: list[tuple[str, Any, Callable[[Any], Any], Callable[[Any], Any]]] = [
    ("text", str, lambda text: [ord(c) for c in text], lambda points: "".join(map(chr, points))),
    ("int", int, hex, lambda digits: int(digits, 16)),
    ("float", float, float.__repr__, float),
    ("bytes", bytes | bytearray | memoryview, lambda data: _to_base64(bytes(data)), base64.b64decode),
    ("decimal", Decimal, str, Decimal),
    ("datetime", datetime, datetime.isoformat, datetime.fromisoformat),
    ("date", date, date.isoformat, date.fromisoformat),
    ("time", time, time.isoformat, time.fromisoformat),
    ("timedelta", timedelta, lambda span: [span.days, span.seconds, span.microseconds], lambda n: timedelta(*n)),
    ("uuid", UUID, str, UUID),
    ("path", PurePath, str, Path),
    ("interface", ipaddress.IPv4Interface | ipaddress.IPv6Interface, str, ipaddress.ip_interface),
    ("address", ipaddress.IPv4Address | ipaddress.IPv6Address, str, ipaddress.ip_address),
    ("network", ipaddress.IPv4Network | ipaddress.IPv6Network, str, ipaddress.ip_network),
]
_READERS: dict[str, Callable[[Any], Any]] = {
    **{tag: read for tag, _, _, read in _SCALARS},
    "tuple": lambda items: tuple(map(decode, items)),
    "set": lambda items: {_hashable(decode(item)) for item in items},
    "map": lambda pairs: {_hashable(decode(key)): decode(item) for key, item in pairs},
}


def encode(value: Any, screen: Screen, name: str | None = None, _within: tuple[int, ...] = ()) -> Any:
    """A value as data for `json.dumps`. What JSON lacks becomes {"$": tag, "v": ...}; other objects, their text."""
    value = screen(name, value)
    if _is_json(value):
        return value
    if isinstance(value, Enum):
        return encode(value.value, screen, name, _within)
    for tag, types, write, _ in _SCALARS:
        if isinstance(value, types):
            return {"$": tag, "v": write(value)}
    if id(value) in _within or len(_within) >= _MAX_DEPTH:
        return "..."
    _within = (*_within, id(value))
    if (fields := _fields(value)) is not None:
        return _encode_mapping(fields, screen, _within)
    if isinstance(value, list | tuple | set | frozenset):
        items = [encode(item, screen, None, _within) for item in value]
        return items if isinstance(value, list) else {"$": "tuple" if isinstance(value, tuple) else "set", "v": items}
    return encode(text_of(value), screen)


def decode(data: Any) -> Any:
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    if "$" in data:
        return _READERS[data["$"]](data["v"])
    return {key: decode(item) for key, item in data.items()}


def _is_json(value: object) -> bool:
    if isinstance(value, str):
        return value.isascii() or not _SURROGATE_PAIR.search(value)
    if isinstance(value, int):
        return value.bit_length() <= 64
    return value is None or (isinstance(value, float) and math.isfinite(value))


def _fields(value: Any) -> Mapping[Any, Any] | None:
    """The named parts of a mapping or record. A field that its class keeps out of `repr` stays out."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, sqlite3.Row):
        return dict(value)
    if isinstance(value, subprocess.CompletedProcess):
        return vars(value)
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(kind) if field.repr}
    if hasattr(kind, "model_fields") and hasattr(kind, "__repr_args__"):  # Pydantic
        return dict(value.__repr_args__())
    if isinstance(value, tuple) and hasattr(kind, "_asdict"):
        return dict(kind._asdict(value))
    return None


def _encode_mapping(mapping: Mapping[Any, Any], screen: Screen, within: tuple[int, ...]) -> Any:
    pairs = [
        [encode(key, screen, None, within), encode(item, screen, key if isinstance(key, str) else None, within)]
        for key, item in mapping.items()
    ]
    if all(isinstance(key, str) and key != "$" for key, _ in pairs):
        return dict(pairs)
    return {"$": "map", "v": pairs}


def _hashable(value: Any) -> Any:
    """A key or set member that was a frozen set or record comes back as a set or dict, which cannot be one."""
    if isinstance(value, dict):
        value = tuple(value.items())
    if isinstance(value, set):
        return frozenset(value)
    return tuple(map(_hashable, value)) if isinstance(value, tuple | list) else value
