"""Validating the reader's answer, and holding it to the reply's own words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from denial_guard.checking.review._answer import NoAnswer, json_in, malformed
from denial_guard.integrations._llm._reader_claims import NEEDS, Statement, folded
from denial_guard.integrations._llm._reader_prompt import Span
from denial_guard.model._reader import Reading, Restatement

MAX_STATEMENTS = 200

_LONGEST_PHRASE = 500
_LARGEST_COUNT = 10**15
_TYPES = {"quote": str, "form": str, "verb": str, "object": str, "count": int, "value": str, "by": str, "ever": bool}


def reading_of(answer: str, reply: str, passages: Sequence[Span], names: Sequence[str]) -> Reading:
    """A passage counts as read only if the answer lists its claims, and none of them had to be dropped."""
    listed = _statements(json_in(answer, wanted=lambda fields: all(map(str.isdecimal, fields))), len(passages))
    known = folded("\n".join([reply, *names]))
    claims: list[Restatement] = []
    unread = [(passages[-1][1], len(reply))]
    for passage, statements in zip(passages, listed, strict=True):
        kept = [
            Restatement(span, statement.sentence())
            for statement in statements or ()
            if (span := _find(statement.quote, reply, passage)) and all(name in known for name in statement.names())
        ]
        claims += kept
        if statements is None or len(kept) < len(statements):
            unread.append(passage)
    return Reading(tuple(dict.fromkeys(claims)), tuple(sorted(span for span in unread if span[0] < span[1])))


def _find(quote: str, reply: str, passage: Span) -> Span | None:
    """Where the quote stands in its passage, or else across an edge of it: a full stop may not end a sentence."""
    for margin in (0, len(quote) - 1):
        if (start := reply.find(quote, max(0, passage[0] - margin), passage[1] + margin)) >= 0:
            return start, start + len(quote)
    return None


def _statements(answer: dict[str, Any], passages: int) -> Iterator[list[Statement] | None]:
    """Each passage's statements, or None where the model passed it over."""
    numbers = [str(number) for number in range(1, passages + 1)]
    if not answer or answer.keys() - numbers:
        raise malformed("it is not an object keyed by the passages' numbers")
    if not all(isinstance(entry, list | None) for entry in answer.values()):
        raise malformed("a passage's claims are not a list")
    if sum(len(entry or ()) for entry in answer.values()) > MAX_STATEMENTS:
        raise NoAnswer(f"the model's answer has over {MAX_STATEMENTS} claims")
    for entry in map(answer.get, numbers):
        yield None if entry is None else [_statement(fields) for fields in entry]


def _statement(given: object) -> Statement:
    # An unknown field cannot be skipped: "negated": true would turn the claim into its opposite.
    if not isinstance(given, dict) or given.keys() - _TYPES.keys():
        raise malformed("a claim is not an object with the known fields")
    stripped = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
    fields: dict[str, Any] = {name: value for name, value in stripped.items() if value not in (None, "")}
    if type(fields.get("value")) in (int, float):
        fields["value"] = str(fields["value"])
    for name, value in fields.items():
        if type(value) is not _TYPES[name] or not _in_bounds(name, value):
            raise malformed(f"a claim's {name} is not valid")
    if fields.get("form") not in NEEDS:
        raise malformed("a claim has no known form")
    for name in ("quote", *NEEDS[fields["form"]]):
        if not any(map(str.isalnum, fields.get(name, ""))):
            raise malformed(f"a claim lacks its {name}")
    return Statement(**fields)


def _in_bounds(name: str, value: object) -> bool:
    if isinstance(value, int):
        return 0 <= value <= _LARGEST_COUNT
    return name == "quote" or len(str(value)) <= _LONGEST_PHRASE
