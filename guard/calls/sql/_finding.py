"""Finds SQL, and the values bound to it, among the arguments of a call."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from denial_guard.calls._shell import Command, commands, scripts_in
from denial_guard.calls._values import fields_of
from denial_guard.calls.sql._script import Piece, split
from denial_guard.calls.sql._shapes import is_control, is_plain_sql

MAX_DEPTH = 5
MAX_ITEMS = 1_000
#: Past this many sets of parameters, a statement counts as having none that are known.
MAX_BINDINGS = 500

_NAMED_SQL = re.compile(r"(?:.*_)?(?:sql|stmt|ddl)s?(?:_?(?:query|queries|statements?|text|script|command))?", re.I)
_MAYBE_SQL = re.compile(r"(?:.*_)?(?:q|query|queries|statements?)", re.I)
_PARAMETERS = re.compile(r"(?:.*_)?(?:params?|parameters|arg(?:ument)?s|values|vars|binds?|bindings|rows|data)", re.I)
_OPENING = re.compile(
    r"[\s(;\ufeff]*+(?:--|/\*|(?:select|with|insert|replace|update|delete|merge|truncate|create|alter|drop|copy|explain"
    r"|pragma|do|call|grant|revoke|comment|refresh|begin|start|savepoint|commit|rollback|set|lock|vacuum|show)\b)",
    re.I,
)


class Script(NamedTuple):
    pieces: list[Piece]
    #: The arguments beside it, which may hold its parameters.
    siblings: Mapping[str, Any]


def find_scripts(value: object, name: str = "", siblings: Mapping[str, Any] = {}, depth: int = 0) -> Iterator[Script]:
    if isinstance(value, str):
        yield from _in_text(value, name, siblings)
    elif depth >= MAX_DEPTH:
        return
    elif isinstance(value, list | tuple):
        yield from _in_sequence(value, name, siblings, depth)
    elif fields := fields_of(value):
        found = {
            key: list(find_scripts(item, str(key), fields, depth + 1))
            for key, item in islice(fields.items(), MAX_ITEMS)
        }
        # Beside a statement, a parameter is data, whatever it looks like.
        scripts = [script for key in found if not _PARAMETERS.fullmatch(str(key)) for script in found[key]]
        yield from scripts or (script for key in found for script in found[key])


def _in_sequence(
    items: list[Any] | tuple[Any, ...], name: str, siblings: Mapping[str, Any], depth: int
) -> Iterator[Script]:
    if items and all(isinstance(item, str) for item in items) and (found := list(_in_command(Command(list(items))))):
        yield from found
    elif len(items) == 2 and isinstance(items[0], str) and isinstance(items[1], list | tuple | dict):
        yield from list(_in_text(items[0], name, {"params": items[1]})) or find_scripts(items[1], name, {}, depth + 1)
    else:
        for item in items[:MAX_ITEMS]:
            yield from find_scripts(item, name, siblings, depth + 1)


def _in_text(text: str, name: str, siblings: Mapping[str, Any]) -> Iterator[Script]:
    if pieces := _as_sql(text, name):
        yield Script(pieces, siblings)
    elif "psql" in text or "sqlite3" in text:
        for command in commands(text):
            yield from _in_command(command)


def _in_command(command: Command) -> Iterator[Script]:
    for text in scripts_in(command):
        if pieces := _as_sql(re.sub(r"(?m)^[.\\][a-z].*", "", text), "query"):  # less the client's own commands
            yield Script(pieces, {})


def _as_sql(text: str, name: str) -> list[Piece]:
    """The statements of `text`, if it is SQL. The more its argument's name suggests SQL, the less proof it needs."""
    named, suggested = _NAMED_SQL.fullmatch(name), _MAYBE_SQL.fullmatch(name)
    if not (named or suggested or _OPENING.match(text)):
        return []
    pieces = list(split(text.lstrip("\ufeff")))
    if named or not pieces:
        return pieces
    plain = any(is_plain_sql(piece.outline) for piece in pieces)
    if suggested:
        return pieces if plain or all(is_control(piece.outline) for piece in pieces) else []
    return pieces if plain and (is_plain_sql(pieces[0].outline) or is_control(pieces[0].outline)) else []


def bindings_of(script: Script) -> tuple[Mapping[str, Any], ...]:
    """The values of a script's placeholders, once for each time that it is run; nothing if they cannot be found."""
    wanted = frozenset().union(*(piece.placeholders for piece in script.pieces))
    if not wanted:
        return ()
    candidates = [value for name, value in script.siblings.items() if _PARAMETERS.fullmatch(str(name))]
    for candidate in (*map(_decoded, candidates), script.siblings):
        many = candidate if isinstance(candidate, list | tuple) and 0 < len(candidate) <= MAX_BINDINGS else [None]
        for runs in (many, [candidate]):
            bindings = tuple(_binding(run, wanted) for run in runs)
            if all(bindings):
                return bindings
    return ()


def _binding(values: object, wanted: frozenset[str]) -> Mapping[str, Any]:
    if isinstance(values, list | tuple) and len(values) == len(wanted):
        values = {str(position): value for position, value in enumerate(values, 1)}
    return {name: values[name] for name in wanted} if isinstance(values, Mapping) and wanted <= values.keys() else {}


def _decoded(value: object) -> object:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value
