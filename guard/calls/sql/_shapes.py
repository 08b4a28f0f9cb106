"""Tells SQL from prose by how a statement opens, and reads what it can of one that will not parse.

A parser cannot do the first: it takes "update the user" for an UPDATE of the table "the". Patterns here are matched
against a `Piece.outline`.
"""

from __future__ import annotations

import re

from denial_guard.calls.sql._statement import Statement, Verb, table_name

_WORD = r"""(?:"[^"]+"|`[^`]+`|\[[^\]]{1,128}\]|[^\W\d][\w$]*+)"""
_NAME = rf"(?!(?:the|an|my|your|our|their|its|this|that|these|those)\b){_WORD}(?:\.{_WORD}){{0,2}}"
_NAMES = rf"{_NAME}(?: ?, ?{_NAME})*+"
_KIND = (
    r"(?P<kind>table|(?:materialized )?view|index|trigger|schema|database|sequence|function|procedure|type|domain"
    r"|extension|policy|rule|role)"
)
_EXISTS = r"(?:if (?:not )?exists )?"
_DROP_OPTIONS = r"(?: (?:cascade|restrict|(?:restart|continue) identity))*$"

_WRITES: dict[Verb, re.Pattern[str]] = {
    "insert": re.compile(
        rf"(?:insert(?: or \w+| ignore)?|replace) into (?P<names>{_NAME})(?: as {_WORD})? ?"
        r"(?:\(|(?:values|select|default values|with \S+ as|overriding|table)\b)",
        re.I,
    ),
    "update": re.compile(
        rf"update (?:or \w+ |only )?(?P<names>{_NAME})(?: (?:as )?{_WORD})? set ?(?:\(|{_NAME}(?:\[\w+\])? ?=)", re.I
    ),
    "delete": re.compile(
        rf"delete from (?:only )?(?P<names>{_NAME})(?:(?: as {_WORD})? ?(?:$|\))"
        rf"|(?: (?:as )?{_WORD})? (?:where|using|returning|order by|limit|indexed by)\b)",
        re.I,
    ),
    "truncate": re.compile(rf"truncate (?:table )?(?:only )?(?P<names>{_NAMES}){_DROP_OPTIONS}", re.I),
    "drop": re.compile(
        rf"drop {_KIND} (?:concurrently )?{_EXISTS}(?P<names>{_NAMES})(?: ?\(.*\)| on {_NAME})?{_DROP_OPTIONS}", re.I
    ),
    "create": re.compile(
        rf"create (?:or replace )?(?:(?:temp|temporary|unlogged|unique|virtual|constraint) )?{_KIND} "
        rf"(?:concurrently )?{_EXISTS}(?P<names>{_NAME})"
        rf"(?: ?\(|$| (?:as|on|using|before|after|instead|partition|start|authorization|(?:insert|update|delete) on)\b"
        rf"| {_NAME} ?\()",
        re.I,
    ),
    "alter": re.compile(
        rf"alter {_KIND} {_EXISTS}(?:only )?(?P<names>{_NAME}) "
        r"(?:add|drop|alter|rename|set|reset|owner|enable|disable|attach|detach|restart|validate|force|replica)\b",
        re.I,
    ),
}
_MERGE = re.compile(rf"merge into (?P<names>{_NAME})(?: (?:as )?{_WORD})? using\b", re.I)
_COPY_IN = re.compile(rf"copy (?P<names>{_NAME}) ?(?:\([^)]*\) ?)?from (?:stdin\b|program ''|'')", re.I)
#: Statements that write to the catalogue or to a stored view, and that name no rows.
_UPKEEP = re.compile(
    rf"(?:grant|revoke) (?:all|select|insert|update|delete|usage)\b"
    rf"[\w ,()]{{0,200}} on .{{1,200}} (?:to|from) {_NAMES}$"
    r"|comment on (?:table|column) \S+ is\b|refresh materialized view\b",
    re.I,
)
_QUERY = re.compile(
    rf"""\(*(?:(?-i:SELECT)\b|select ?(?:distinct )?(?:[*(]|''|-?\d+(?:$|,| as | from )|case when\b"""
    rf"""|{_NAME}(?:\(|\.\*|::| ?[=+|]|(?: ?, ?{_NAME})*(?:, ?\w+\(| as {_WORD}(?:,| from )| from {_NAME}))))"""
    rf"""|with (?:recursive )?{_WORD} ?(?:\([^)]*\) ?)?as ?(?:(?:not )?materialized ?)?\("""
    rf"""|pragma {_NAME} ?(?:$|[=(])|do (?:language \w+ )?''(?: language \w+)?$|call {_NAME}\(.*\)$"""
    rf"""|copy (?:\(|{_NAME} ?(?:\([^)]*\) ?)?to (?:stdout|''))""",
    re.I,
)
EXPLAIN = re.compile(r"explain\b(?P<options>\s*\([^)]*\)|(?:\s+(?:analy[sz]e|verbose|query\s+plan)\b)*)\s*", re.I)

#: These are English too, so they count as SQL only beside plainer SQL or in an argument that is named for it.
COMMIT = re.compile(r"(?:commit|end)(?: (?:work|transaction|and chain))?$", re.I)
ROLLBACK = re.compile(r"(?:rollback|abort)(?: work| transaction)?(?: to (?:savepoint )?(?P<name>\S+))?$", re.I)
SAVEPOINT = re.compile(r"savepoint (?P<name>\S+)$", re.I)
BEGIN = re.compile(
    r"(?:begin|start transaction)(?: (?:work|transaction|deferred|immediate|exclusive|isolation .*|read \w+))*$", re.I
)
HARMLESS = re.compile(
    rf"set (?:local |session )?(?:{_NAME} ?(?:=|to )|transaction |role |constraints |time zone )"
    rf"|(?:show|reset|release(?: savepoint)?) {_NAME}$|(?:vacuum|analy[sz]e|reindex)(?: full| analyze)?(?: {_NAME})?$"
    rf"|lock table {_NAME}",
    re.I,
)


def is_plain_sql(outline: str) -> bool:
    if explain := EXPLAIN.match(outline):
        outline = outline[explain.end() :]
    return any(shape.match(outline) for shape in (_QUERY, *_WRITES.values(), _MERGE, _COPY_IN, _UPKEEP))


def is_control(outline: str) -> bool:
    return any(shape.match(outline) for shape in (COMMIT, ROLLBACK, SAVEPOINT, BEGIN, HARMLESS))


def skim(outline: str) -> list[Statement]:
    """The writes that show without parsing: at the start, and in or after the brackets of a WITH or a COPY."""
    if _UPKEEP.match(outline):
        return [Statement("alter")]
    if match := _COPY_IN.match(outline):
        return [_statement("insert", match)]
    if match := _MERGE.match(outline):
        actions = {action.lower() for action in re.findall(r"\bthen (insert|update|delete)\b", outline, re.I)}
        return [_statement(verb, match, filtered=True) for verb in _WRITES if verb in actions]
    starts = [0]
    if re.match(r"with |copy ?\(", outline, re.I):
        starts += [bracket.end() for bracket in re.finditer(r"[()] ?(?=insert|update|delete)", outline, re.I)]
    last_where = outline.lower().rfind(" where")
    return [
        _statement(verb, match, filtered=verb in ("update", "delete") and last_where > start)
        for start in starts
        for verb, shape in _WRITES.items()
        if (match := shape.match(outline, start))
    ]


def _statement(verb: Verb, match: re.Match[str], *, filtered: bool = False) -> Statement:
    names = tuple(_unquoted(name) for name in re.findall(_NAME, match["names"], re.I))
    kind = match.groupdict().get("kind", "").lower().removeprefix("materialized ")
    destructive = (
        verb in ("delete", "truncate", "drop")
        or (verb == "update" and not filtered)
        or (verb == "alter" and bool(re.search(r"\bdrop (?!constraint|default|not null)", match.string, re.I)))
    )
    tables = names if kind in ("", "table", "view") else ()
    return Statement(verb, tables, filtered, kind, names if kind else (), destructive)


def _unquoted(name: str) -> str:
    return table_name(*(word[1:-1] if word[0] in '"`[' else word.lower() for word in re.findall(_WORD, name)))
