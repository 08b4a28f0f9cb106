"""Evaluates simple SQL expressions against a row. Whatever is not simple comes out as UNKNOWN."""

from __future__ import annotations

import fnmatch
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any

from sqlglot import exp

from denial_guard.calls.sql._script import PLACEHOLDER
from denial_guard.model._redacted import is_redacted
from denial_guard.recording.attribution._tie import Row
from denial_guard.recording.attribution._values import UNKNOWN, equal, less, number

Term = Callable[[Row], Any]

_ORDERINGS: dict[type, Callable[[Any, Any], Any]] = {
    exp.EQ: lambda a, b: _row_equal(a, b),
    exp.NEQ: lambda a, b: _not(_row_equal(a, b)),
    exp.LT: less,
    exp.GT: lambda a, b: less(b, a),
    exp.LTE: lambda a, b: _not(less(b, a)),
    exp.GTE: lambda a, b: _not(less(a, b)),
}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
    exp.Mod: operator.mod,
}


class Constant:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self, row: Row) -> Any:
        return self.value


class Compiler:
    """Turns expressions into functions of a row, whose columns are in lower case."""

    def __init__(self, qualifiers: frozenset[str], binding: Mapping[str, Any]) -> None:
        self._qualifiers = qualifiers
        self._binding = binding

    def compile(self, node: exp.Expr) -> Term:
        term = self._leaf(node) or self._condition(node) or self._calculation(node) or Constant(UNKNOWN)
        return self._apply(_not, term) if node.args.get("negate") else term

    def required_by(self, where: exp.Expr) -> dict[str, Any]:
        """The values that a condition plainly requires of columns, as in `id = 5 AND ...`."""
        return {
            part.this.name.lower(): value.value
            for part in (where.flatten() if isinstance(where, exp.And) else [where])
            if isinstance(part, exp.EQ) and isinstance(part.this, exp.Column) and self._leaf(part.this)
            if isinstance(value := self.compile(part.expression), Constant)
        }

    def _leaf(self, node: exp.Expr) -> Term | None:
        match node:
            case exp.Column() if not node.table or node.table.lower() in self._qualifiers:
                name = node.name.lower()
                return lambda row: row.get(name, UNKNOWN)
            case exp.Literal() if not node.is_string:
                return Constant(int(node.name) if node.name.isdigit() else number(node.name) or Decimal(0))
            case exp.Literal() | exp.RawString() | exp.Boolean():
                return Constant(node.this)
            case exp.Null():
                return Constant(None)
            case exp.Placeholder():
                return Constant(self._binding.get(node.name.removeprefix(PLACEHOLDER), UNKNOWN))
            case exp.Paren():
                return self.compile(node.this)
            case exp.Cast():  # of a constant, it only says how to read it; of a column, it changes the value
                inner = self.compile(node.this)
                return inner if isinstance(inner, Constant) else None
        return None

    def _condition(self, node: exp.Expr) -> Term | None:
        match node:
            case exp.And() | exp.Or():
                combine = _all if isinstance(node, exp.And) else _any
                return self._over(lambda *values: combine(map(_truth, values)), *node.flatten(unnest=False))
            case exp.Not():
                return self._over(lambda value: _not(_truth(value)), node.this)
            case exp.Is():
                return self._over(_is, node.this, node.expression)
            case exp.In() if node.expressions:
                return self._among(node.this, self._over(lambda *items: items, *node.expressions))
            case exp.EQ() if isinstance(node.expression, exp.Any):
                return self._among(node.this, self.compile(node.expression.this))
            case exp.Between() if not node.args.get("symmetric"):
                return self._over(_between, node.this, node.args["low"], node.args["high"])
            case exp.Like() | exp.ILike():
                folds = isinstance(node, exp.ILike)
                return self._over(lambda text, pattern: _like(text, pattern, folds), node.this, node.expression)
        compare = _ORDERINGS.get(type(node))
        return self._over(compare, node.this, node.expression) if compare else None

    def _calculation(self, node: exp.Expr) -> Term | None:
        match node:
            case exp.Tuple() | exp.Array():
                return self._over(
                    lambda *items: (tuple if isinstance(node, exp.Tuple) else list)(items), *node.expressions
                )
            case exp.Neg():
                return self._over(lambda value: _calculate(operator.sub, 0, value), node.this)
            case exp.Lower() | exp.Upper():
                fold = str.lower if isinstance(node, exp.Lower) else str.upper
                return self._over(lambda text: fold(text) if isinstance(text, str) else text and UNKNOWN, node.this)
            case exp.Coalesce():
                return self._over(
                    lambda *all: next((v for v in all if v is not None), None), node.this, *node.expressions
                )
        work = _ARITHMETIC.get(type(node))
        return self._over(lambda a, b: _calculate(work, a, b), node.this, node.expression) if work else None

    def _among(self, subject: exp.Expr, choices: Term) -> Term:
        term = self.compile(subject)
        items = choices.value if isinstance(choices, Constant) else None
        kinds = set(map(type, items)) if isinstance(items, list | tuple) else set()
        quick = frozenset(items or ()) if kinds in ({int}, {str}) else None  # a list of ids may be long

        def among(row: Row) -> Any:
            value = term(row)
            if quick and type(value) in kinds and not is_redacted(value):
                return value in quick
            listed = choices(row)
            return _any(_row_equal(value, item) for item in listed) if isinstance(listed, list | tuple) else UNKNOWN

        return among

    def _over(self, function: Callable[..., Any], *nodes: exp.Expr) -> Term:
        return self._apply(function, *map(self.compile, nodes))

    def _apply(self, function: Callable[..., Any], *terms: Term) -> Term:
        if all(isinstance(term, Constant) for term in terms):
            return Constant(function(*(term({}) for term in terms)))
        return lambda row: function(*[term(row) for term in terms])


def holds(condition: Term, row: Row) -> Any:
    """Whether a WHERE picks a row: True, False or UNKNOWN."""
    return _truth(condition(row)) or False


def _truth(value: Any) -> Any:
    return bool(value) if isinstance(value, int | float | Decimal) else None if value is None else UNKNOWN


def _not(truth: Any) -> Any:
    return not truth if isinstance(truth, bool) else truth


def _all(truths: Iterable[Any]) -> Any:
    seen = set(truths)
    return next((truth for truth in (False, None, UNKNOWN) if truth in seen), True)


def _any(truths: Iterable[Any]) -> Any:
    seen = set(truths)
    return next((truth for truth in (True, UNKNOWN, None) if truth in seen), False)


def _row_equal(left: Any, right: Any) -> Any:
    if type(left) is type(right) is tuple and len(left) == len(right):
        return _all(map(equal, left, right))
    return equal(left, right)


def _is(left: Any, right: Any) -> Any:
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    return left is right if left is None or right is None else equal(left, right)


def _between(value: Any, low: Any, high: Any) -> Any:
    return _all([_not(less(value, low)), _not(less(high, value))])


def _like(text: Any, pattern: Any, folds: bool) -> Any:
    if text is None or pattern is None:
        return None
    if not (isinstance(text, str) and isinstance(pattern, str)) or is_redacted([text, pattern]):
        return UNKNOWN
    if "\\" in pattern:  # the engines differ on escapes
        return UNKNOWN
    glob = re.sub(r"[*?[]", r"[\g<0>]", pattern).replace("%", "*").replace("_", "?")
    loosely = fnmatch.fnmatchcase(text.lower(), glob.lower())
    # SQLite's LIKE ignores case, and PostgreSQL's does not.
    return loosely if folds or loosely == fnmatch.fnmatchcase(text, glob) else UNKNOWN


def _calculate(work: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if left is None or right is None:
        return None
    first, second = number(left), number(right)
    try:
        return UNKNOWN if first is None or second is None else work(first, second)
    except ArithmeticError:
        return UNKNOWN
