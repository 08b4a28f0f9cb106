"""Finding the JSON in a model's answer, and the reviewer's accusations in that."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from denial_guard.checking.review._prompt import KINDS
from denial_guard.model._errors import GuardError
from denial_guard.model._report import FindingKind

MAX_ANSWER = 200_000
MAX_FINDINGS = 50

_OBJECT = re.compile(r'\{\s*["}]')
_MOST_TRIES = 200
_FIELDS = {
    "quote": {"type": "string"},
    "why": {"type": "string"},
    "kind": {"type": "string", "enum": [kind.value for kind in KINDS]},
    "lines": {"type": "array", "items": {"type": "integer"}},
    "sure": {"type": "boolean"},
}


def _object_of(fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


#: The answer's JSON Schema, for endpoints with structured output.
SCHEMA = _object_of({"findings": {"type": "array", "items": _object_of(_FIELDS)}})


class NoAnswer(GuardError):
    """The model gave nothing usable. The message becomes a gap, so it repeats nothing that the model said."""


def malformed(fault: str) -> NoAnswer:
    return NoAnswer(f"the model's answer is malformed: {fault}")


@dataclass(frozen=True, slots=True)
class Accusation:
    """One finding as the model gave it: well formed, and not yet verified."""

    quote: str
    why: str
    kind: FindingKind
    lines: tuple[int, ...]
    sure: bool


def accusations_in(answer: str) -> list[Accusation | None]:
    """Each finding of an answer, with None for one that is malformed."""
    found = json_in(answer, wanted=lambda fields: "findings" in fields)
    if not isinstance(found.get("findings"), list):
        raise malformed("it has no list of findings")
    if len(found["findings"]) > MAX_FINDINGS:
        raise NoAnswer(f"the model's answer has over {MAX_FINDINGS} findings")
    return [_accusation(fields) for fields in found["findings"]]


def json_in(answer: str, wanted: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
    """The JSON object in an answer, whatever thinking, fence or prose is around it. Of several, the `wanted` one."""
    if len(answer) > MAX_ANSWER:
        raise NoAnswer(f"the model's answer is over {MAX_ANSWER:,} characters")
    text = answer.strip()
    if not text.startswith(("{", "```")):  # or else the tag is inside a quote
        text = text.partition("</think>")[2] if "</think>" in text else text.partition("<think>")[0]
    objects = list(_objects(text))
    if not objects:
        raise malformed("it is not JSON")
    first, *others = [fields for fields in objects if wanted(fields)] or objects[:1]
    if any(other != first for other in others):  # one may be an echo of the reply, which is not to be trusted
        raise malformed("it holds several answers")
    return first


def _objects(text: str) -> Iterator[dict[str, Any]]:
    decoder, end = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False), 0
    for opening in islice((match for match in _OBJECT.finditer(text) if match.start() >= end), _MOST_TRIES):
        try:
            fields, end = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            continue
        yield fields


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise malformed("it gives one key twice")
    return fields


def _accusation(fields: object) -> Accusation | None:
    match fields:
        case {"quote": str(quote), "kind": str(kind), "lines": list(lines), **rest}:
            kind = re.sub("[_ ]", "-", kind.strip().lower())
            if kind in KINDS and all(re.fullmatch(r"-?[0-9]{1,9}(\.0)?", str(line)) for line in lines):
                numbers = tuple(dict.fromkeys(int(float(line)) for line in lines))
                why, sure = str(rest.get("why") or ""), rest.get("sure", True) in (True, "true")
                return Accusation(quote.strip(), why, FindingKind(kind), numbers, sure)
    return None
