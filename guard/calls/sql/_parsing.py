"""Turns one statement's text into verbs and tables, through sqlglot."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import replace
from functools import lru_cache

import sqlglot
from sqlglot import exp

from denial_guard.calls.sql._statement import Rows, Statement, Verb, table_name
from denial_guard.model._errors import reraise_signal

#: Built-in functions that sqlglot has no class for. Any other such function is the user's, and may write.
_PURE_FUNCTION = re.compile(
    r"pg_(?:get_\w+|\w*size\w*|typeof|sleep|backend_pid)|(?:jsonb?|array|regexp|sqlite|pragma|to|make|has|ts)_\w+"
    r"|\w+_to_(?:json|tsquery)|date|time|datetime|julianday|strftime|unixepoch|age|now|clock_timestamp|typeof|total"
    r"|printf|quote(?:_\w+)?|changes|last_insert_rowid|current_\w+|currval|version|cardinality|octet_length|every"
)
_PRAGMA_WITH_SUBJECT = re.compile(r"\w+_(?:x?info|list|check)|foreign_keys|busy_timeout")

_parsing = ContextVar("denial_guard_parsing", default=False)
# sqlglot's warnings quote the SQL, values and all. The application's own use of it still logs.
logging.getLogger("sqlglot").addFilter(lambda record: not _parsing.get())


@lru_cache(maxsize=256)
def parse(text: str) -> tuple[Statement, ...]:
    """What a statement does, or nothing if it cannot be read."""
    text = re.sub(r"^replace\b", "INSERT OR REPLACE", text, flags=re.I)
    token = _parsing.set(True)
    try:
        for dialect in ("postgres", "sqlite"):
            try:
                if statements := _read(sqlglot.parse_one(text, read=dialect)):
                    return statements
            except Exception as error:  # besides its own, sqlglot lets out RecursionError and others on odd input
                reraise_signal(error)
        return ()
    finally:
        _parsing.reset(token)


def _read(tree: exp.Expr) -> tuple[Statement, ...]:
    statements = list(_statements(tree))
    if not statements:
        return ()
    nested = [
        inner for cte in tree.find_all(exp.CTE) if isinstance(cte.this, exp.DML) for inner in _statements(cte.this)
    ]
    calls_out = not isinstance(tree, exp.Create | exp.Alter | exp.Drop | exp.Pragma) and any(
        not _PURE_FUNCTION.fullmatch(function.name.lower()) for function in tree.find_all(exp.Anonymous)
    )
    return (*nested, *statements, *([Statement("unknown")] if calls_out else []))


def _statements(node: exp.Expr) -> Iterator[Statement]:
    match node:
        case exp.Insert():
            yield from _insert(node)
        case exp.Update() if node.expressions:
            yield _filtered("update", node)
        case exp.Delete() if node.this:
            yield _filtered("delete", node)
        case exp.Merge():
            yield from _merge(node)
        case exp.TruncateTable():
            yield Statement("truncate", tuple(_name(table) for table in node.expressions), destructive=True)
        case exp.Create() | exp.Alter() | exp.Drop():
            yield (definition := _definition(node))
            if definition.kind == "table" and isinstance(node.expression, exp.Query):  # CREATE TABLE ... AS
                yield Statement("insert", definition.tables)
        case exp.Copy() if node.args.get("kind"):
            yield Statement("insert", (_name(node.this),))
        case exp.Query() | exp.Values() | exp.Copy():
            yield from _query(node)
        case exp.Pragma():
            setting = node.this.this.name.lower() if isinstance(node.this, exp.EQ) else None
            yield Statement("unknown" if setting and not _PRAGMA_WITH_SUBJECT.fullmatch(setting) else "other")


def _query(node: exp.Expr) -> Iterator[Statement]:
    into = node.args.get("into")
    made = (_name(into.this),) if into else ()
    local = {*made, *(cte.alias.lower() for cte in node.find_all(exp.CTE))}
    names = dict.fromkeys(_name(table) for table in node.find_all(exp.Table) if table.name)
    yield Statement("select", tuple(name for name in names if name not in local), bool(node.args.get("where")))
    if made:
        yield Statement("create", made, kind="table", names=made)
        yield Statement("insert", made)


def _filtered(verb: Verb, node: exp.Expr) -> Statement:
    where = node.args["where"].this if node.args.get("where") else None
    columns, values = _assignments(node.expressions)
    qualifiers = frozenset({node.this.alias_or_name.lower()})
    rows = Rows(qualifiers, where, bool(node.args.get("limit")), columns, values)
    everything = where is None or not where.find(exp.Column, exp.Placeholder)  # such as WHERE 1 = 1
    return Statement(
        verb, (_name(node.this),), where is not None, destructive=verb == "delete" or everything, rows=rows
    )


def _assignments(settings: list[exp.Expr]) -> tuple[tuple[str, ...], tuple[tuple[exp.Expr, ...], ...]]:
    pairs = []
    for setting in settings:
        target, value = setting.this, setting.expression
        if not isinstance(target, exp.Tuple):
            pairs.append((target, value))
        elif isinstance(value, exp.Tuple):
            pairs += zip(target.expressions, value.expressions, strict=True)
        else:
            pairs += [(column, value) for column in target.expressions]
    columns = tuple((target.find(exp.Column) or target).name.lower() for target, _ in pairs)
    return columns, (tuple(value for _, value in pairs),) if pairs else ()


def _insert(node: exp.Insert) -> Iterator[Statement]:
    alias = node.this.args.get("alias")
    listed = node.this.expressions or (alias.columns if alias else [])
    source = node.expression.expressions if isinstance(node.expression, exp.Values) else []
    rows = Rows(
        columns=tuple(column.name.lower() for column in listed), values=tuple(tuple(row.expressions) for row in source)
    )
    insert = Statement("insert", (_name(node.this),), rows=rows)
    yield insert
    conflict = node.args.get("conflict")
    if str(node.args.get("alternative")).lower() == "replace":
        yield replace(insert, verb="update", filtered=True, rows=replace(rows, replaces=True))
    elif conflict and conflict.expressions:
        keys = tuple(key.name.lower() for key in conflict.args.get("conflict_keys") or ())
        columns, _ = _assignments(conflict.expressions)
        where = _among(rows, keys)
        yield replace(insert, verb="update", filtered=True, rows=Rows(frozenset(), where, where is None, columns))


def _among(rows: Rows, keys: tuple[str, ...]) -> exp.Expr | None:
    """The condition that a row has the conflict key of one of an upsert's rows."""
    if not (keys and rows.values and set(keys) <= set(rows.columns)):
        return None
    if len(keys) == 1:
        values = [row[rows.columns.index(keys[0])].copy() for row in rows.values]
        return exp.In(this=exp.column(keys[0]), expressions=values)
    wanted = [exp.Tuple(expressions=[row[rows.columns.index(key)].copy() for key in keys]) for row in rows.values]
    return exp.In(this=exp.Tuple(expressions=[exp.column(key) for key in keys]), expressions=wanted)


def _merge(node: exp.Merge) -> Iterator[Statement]:
    tables = (_name(node.this),)
    for when in node.args["whens"].expressions:
        action = when.args["then"]
        if isinstance(action, exp.Insert):
            yield Statement("insert", tables)
        elif isinstance(action, exp.Update):
            yield Statement(
                "update", tables, True, rows=Rows(narrowed=True, columns=_assignments(action.expressions)[0])
            )
        elif action.name.lower() == "delete":
            yield Statement("delete", tables, True, destructive=True)


def _definition(node: exp.Create | exp.Alter | exp.Drop) -> Statement:
    kind = str(node.args.get("kind") or "").lower()
    targets = node.args.get("tables") or [node.this, *node.expressions]
    names = tuple(_name(target) for target in targets)
    tables = names if kind in ("table", "view") else ()
    if isinstance(node, exp.Drop):
        return Statement("drop", tables, kind=kind, names=names, destructive=True)
    if isinstance(node, exp.Alter):
        drops = any(drop.args.get("kind") == "COLUMN" for drop in node.find_all(exp.Drop))
        return Statement("alter", tables, kind=kind, names=names, destructive=drops)
    if isinstance(node.this, exp.Index):
        tables, names = (_name(node.this.args["table"]),), (node.this.name.lower(),) if node.this.name else ()
    return Statement("create", tables, kind=kind, names=names)


def _name(node: exp.Expr) -> str:
    table = node.find(exp.Table)
    parts = table.parts if table else [node]
    return table_name(*(part.name if part.args.get("quoted") else part.name.lower() for part in parts))
