"""What a call's SQL sets out to do. It is a hint: the probes' diff stays the truth."""

from __future__ import annotations

import re
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from denial_guard.calls.sql import _shapes as shapes
from denial_guard.calls.sql._finding import bindings_of, find_scripts
from denial_guard.calls.sql._script import Piece
from denial_guard.calls.sql._statement import Intent, Statement, Verb
from denial_guard.model._call import Call
from denial_guard.model._errors import reraise_signal

#: The characters of SQL that are parsed for one call, which takes about 0.2 s. The rest is only skimmed.
MAX_PARSED = 20_000


_intents: weakref.WeakKeyDictionary[Call, Intent] = weakref.WeakKeyDictionary()


def sql_of(call: Call) -> Intent:
    """What the SQL in a call's arguments sets out to do. Parsed on first use, to keep it off the tool's path."""
    if call not in _intents:
        _intents[call] = intent_of(call.arguments)
    return _intents[call]


def intent_of(arguments: Mapping[str, Any]) -> Intent:
    """Read the SQL in a call's arguments. It never raises."""
    reading = _Reading()
    try:
        for script in find_scripts(arguments):
            bindings = bindings_of(script)
            for piece in script.pieces:
                reading.add(piece, bindings)
    except Exception as error:  # arguments are the user's objects, and may raise anything when looked at
        reraise_signal(error)
        reading.statements.append(Statement("unknown"))
    return Intent(tuple(reading.statements))


class _Reading:
    """The statements so far, and the points to which a ROLLBACK would return."""

    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self._budget = MAX_PARSED
        self._transaction = 0
        self._savepoints: dict[str, int] = {}

    def add(self, piece: Piece, bindings: tuple[Mapping[str, Any], ...]) -> None:
        if shapes.is_control(piece.outline):
            self.statements.append(Statement(self._control(piece.outline.lower())))
        else:
            self.statements += [replace(statement, bindings=bindings) for statement in self._read(piece)]

    def _control(self, outline: str) -> Verb:
        here = len(self.statements)
        if rollback := shapes.ROLLBACK.match(outline):
            start = self._savepoints.get(rollback["name"], self._transaction)
            self.statements[start:] = [replace(statement, undone=True) for statement in self.statements[start:]]
            if not rollback["name"]:
                self._transaction = here
            return "rollback"
        if savepoint := shapes.SAVEPOINT.match(outline):
            self._savepoints[savepoint["name"]] = here
        elif shapes.BEGIN.match(outline) or shapes.COMMIT.match(outline):
            self._transaction = here
        return "commit" if shapes.COMMIT.match(outline) else "other"

    def _read(self, piece: Piece) -> Sequence[Statement]:
        text, outline = piece.text, piece.outline
        if explain := shapes.EXPLAIN.match(text):
            if not re.search(r"analy[sz]e(?!\s+(?:false|off|0))", explain["options"], re.I):
                return [Statement("other")]
            text, outline = text[explain.end() :], shapes.EXPLAIN.sub("", outline, count=1)
        if len(text) <= self._budget:
            from denial_guard.calls.sql._parsing import parse

            self._budget -= len(text)
            # As it was written, in case what looked like a placeholder is an operator, such as jsonb's `?`.
            if statements := parse(text) or (piece.placeholders and not explain and parse(piece.original)):
                return statements
        skimmed = shapes.skim(outline)
        return skimmed if skimmed and skimmed[0].kind else [*skimmed, Statement("unknown")]
