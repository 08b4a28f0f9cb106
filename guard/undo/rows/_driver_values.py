"""The first release stored PostgreSQL's rows only as the driver's values. These turn back into text where they can."""

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

#: The driver reads a month as 30 days, and a number in JSON as a float.
_DAYS_OF_A_MONTH = 30
_SURE_DIGITS = 15


class NotExact(ValueError):
    """More than one stored value reads as this one."""


def text_of(value: Any, column: Mapping[str, Any]) -> str | None:
    """`column` has its `type` and `category`, or its elements' if it is an `array`, and whether it is `required`."""
    is_json = column["type"] in ("json", "jsonb")
    if value is None:
        return "null" if is_json and column["required"] and not column["array"] else None
    if column["array"] and isinstance(value, list) and not is_json:
        return _array(value, column)
    if column["category"] == "R" or column["type"] == "json" or (is_json and column["array"]):
        raise NotExact
    return _jsonb(value) if is_json else _scalar(value)


def _array(items: list[Any], column: Mapping[str, Any]) -> str:
    def element(item: Any) -> str:
        if isinstance(item, list):
            return _array(item, column)
        text = text_of(item, {**column, "array": False})
        return "NULL" if text is None else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    return "{" + ",".join(map(element, items)) + "}"


def _jsonb(value: Any) -> str:
    def number(digits: str) -> None:
        if float(f"{float(digits):.{_SURE_DIGITS}g}") != float(digits):
            raise NotExact

    text = json.dumps(value)
    json.loads(text, parse_float=number)
    return text


def _scalar(value: Any) -> str:
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    if isinstance(value, timedelta):
        if abs(value.days) >= _DAYS_OF_A_MONTH or value.days < 0:
            raise NotExact
        return f"{value.days} days {value.seconds}.{value.microseconds:06} seconds"
    if isinstance(value, dict | list | tuple):
        raise NotExact
    return str(value)
